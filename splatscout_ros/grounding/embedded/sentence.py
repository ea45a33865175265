"""Reads a referring sentence into conditions that can each be checked, or refuses it. Nothing is ever dropped."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.embedded import lexicon

MAX_NOUNS = 6
_SINGULAR_ENDINGS = ("ss", "us", "is", "gas", "lens", "canvas", "scissors", "glasses", "pliers", "tongs", "headphones")
_PLURAL_ENDINGS = {
    "knives": "knife",
    "lves": "lf",
    "aves": "af",
    "eries": "ery",
    "sses": "ss",
    "xes": "x",
    "ches": "ch",
}
_PLURAL_ENDINGS |= {"shes": "sh", "toes": "to", "feet": "foot", "mice": "mouse", "s": ""}


@dataclass(frozen=True)
class Rank:
    order: str
    """A value of `lexicon.RANKS`."""
    place: int = 0
    """0 is the first in that order."""


@dataclass(frozen=True)
class Relation:
    kind: str
    """A value of `lexicon.RELATIONS`."""
    anchors: tuple["Description", ...]


@dataclass(frozen=True)
class Description:
    noun: str
    """In the singular, with the words that only the VLM can judge: "frying pan"."""
    qualities: tuple[str, ...] = ()
    """A colour, a material or both."""
    plural: bool = False
    count: int = 0
    """0 if the sentence does not say."""
    ranks: tuple[Rank, ...] = ()
    parent: "Description | None" = None
    relations: tuple[Relation, ...] = ()

    @property
    def head(self) -> str:
        """The noun's last word."""
        return self.noun.split()[-1]

    @property
    def is_part(self) -> bool:
        return self.head in lexicon.PARTS

    @property
    def phrase(self) -> str:
        return " ".join([*self.qualities, self.noun])


def parse(sentence: str) -> Description:
    text = sentence.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"(?<=s)'(?= \w)|'s\b", " § ", text)
    reader = _Reader([lexicon.SPELLINGS.get(word, word) for word in re.findall(r"§|\w+(?:-\w+)*|[^\s.,!?\"'“”]", text)])
    while reader.take(lexicon.REQUESTS):
        pass
    description = reader.description()
    reader.take(["please"])
    if reader.words:
        raise _beyond(" ".join(reader.words))
    return description


def _beyond(words: str) -> GoalError:
    return GoalError(
        Code.VLM_CONFIG,
        f"this sentence needs the chat policy (set vlm.model): the embedded policy cannot check '{words}'",
    )


class _Reader:
    """Recursive descent. A trailing phrase belongs to the nearest noun: "the handle of (the mug next to the sink)"."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        self._nouns = 0

    def peek(self, phrases: Iterable[str], start: int = 0) -> str:
        return next((each for each in phrases if self.words[start:][: len(each.split())] == each.split()), "")

    def take(self, phrases: Iterable[str]) -> str:
        phrase = self.peek(phrases)
        del self.words[: len(phrase.split())]
        return phrase

    def description(self) -> Description:
        thing = self._noun_phrase()
        while self.take("§"):
            thing = _within(self._noun_phrase(), thing)
        while self.words:
            if side := self.take(f"{lead} the {side}" for lead in ("on", "at", "in") for side in self._bare_sides()):
                thing = replace(thing, ranks=(*thing.ranks, Rank(lexicon.RANKS[side.split()[-1]])))
            elif self.peek(["of"]) or (thing.is_part and not thing.parent and self._leads_to_parent()):
                del self.words[0]
                thing = _within(thing, self.description())
            elif relation := self._relation():
                thing = replace(thing, relations=(*thing.relations, relation))
            else:
                break
        return thing

    def _bare_sides(self) -> list[str]:
        """The sides that may end "on the ..." here, which they do only if no noun or "of" follows."""
        is_bare = len(self.words) == 3 or (self._ends_phrase(3) and not self.peek(["of"], 3))
        return ["left", "right", "top", "bottom", "middle", "centre", "center"] if is_bare else []

    def _leads_to_parent(self) -> bool:
        """The knob on a door is the door's."""
        return self.peek(lexicon.RELATIONS) == "on"

    def _relation(self) -> Relation | None:
        filler = self.peek(lexicon.FILLERS)
        if not self.peek(lexicon.RELATIONS, len(filler.split())):
            return None
        self.take([filler])
        kind = lexicon.RELATIONS[self.take(lexicon.RELATIONS)]
        anchors = [self.description()]
        if kind == "between":
            if not self.take(["and"]):
                raise _beyond("between")
            anchors.append(self.description())
        return Relation(kind, tuple(anchors))

    def _ends_phrase(self, at: int) -> bool:
        stops = ("§", "of", "from the", "please", *lexicon.FILLERS, *lexicon.RELATIONS)
        return at >= len(self.words) or bool(self.peek(stops, at))

    def _noun_phrase(self) -> Description:
        self._nouns += 1
        if self._nouns > MAX_NOUNS:
            raise _beyond(f"more than {MAX_NOUNS} things")
        every = self.take(lexicon.EVERY)
        if every:
            self.take(["of"])
        self.take(lexicon.DETERMINERS)
        count = lexicon.COUNTS.get(self.take(lexicon.COUNTS) or every, 0)
        ordinal = self.take(lexicon.ORDINALS)
        words = self._words()
        orders = [lexicon.RANKS[word] for word in words[:-1] if word in lexicon.RANKS]
        if ordinal and (end := self.take(f"from the {side}" for side in ("top", "bottom", "left", "right"))):
            orders.insert(0, end.split()[-1])
        if ordinal and (len(orders) != 1 or orders == ["middle"]):
            raise _beyond(f"{ordinal} {' '.join(words)}")
        ranks = tuple(Rank(order, lexicon.ORDINALS.get(ordinal, 0)) for order in orders)
        thing = _compound([word for word in words[:-1] if word not in lexicon.RANKS] + words[-1:], ranks)
        return replace(thing, plural=thing.plural or bool(every or count), count=count)

    def _words(self) -> list[str]:
        """Up to the next preposition. "A loaf of bread" and "a red and white mug" are each one phrase."""
        words: list[str] = []
        while self.words:
            word, after = self.words[0], "".join(self.words[1:2])
            joins = word == "and" and after in lexicon.COLORS and words[-1:] and words[-1] in lexicon.COLORS
            contains = word == "of" and words and _singular(words[-1]) not in lexicon.PARTS
            contains = contains and after not in (*lexicon.DETERMINERS, *lexicon.EVERY, "")
            if not (joins or contains) and (word == "and" or (words and self._ends_phrase(0))):
                break
            words.append(self.words.pop(0))
        unknown = (*lexicon.DETERMINERS, *lexicon.EVERY, *lexicon.COUNTS, *lexicon.ORDINALS, *lexicon.RELATIONS)
        odd = [
            w for w in words if w in lexicon.FUNCTION_WORDS or w in unknown or not re.fullmatch(r"[a-z][a-z0-9-]*", w)
        ]
        if odd or not words or "can" in words[:-1]:
            raise _beyond(" ".join(words or self.words) or "the end of it")
        return words


def _compound(words: list[str], ranks: tuple[Rank, ...]) -> Description:
    """A noun with its qualities. In "top drawer handle", the handle is the part and the drawer is the top one."""
    head = words.index("of") - 1 if "of" in words else len(words) - 1
    if head < 0:
        raise _beyond(" ".join(words))
    noun = _singular(words[head])
    known = (*lexicon.COLORS, *lexicon.MATERIALS, *lexicon.FINISHES) if "and" not in words[:head] else ()
    qualities = tuple(word for word in words[:head] if word in known)
    before = [word for word in words[:head] if word not in known]
    if (noun in lexicon.VAGUE and not before) or (noun in lexicon.RANKS and noun not in lexicon.PARTS) or noun == "and":
        raise _beyond(" ".join(words))
    thing = Description(" ".join([*before, noun, *words[head + 1 :]]), qualities, noun != words[head], ranks=ranks)
    owners = (*lexicon.THINGS, *lexicon.PARTS, *lexicon.ALIASES)
    if thing.is_part and before and any(before[-1] == owner.split()[-1] for owner in owners):
        # A rank goes with the part unless the owner is itself a part, of which there are usually several.
        passed = ranks if before[-1] in lexicon.PARTS else ()
        own = tuple(word for word in qualities if word in lexicon.FINISHES)
        parent = _compound([word for word in words[:head] if word not in own], passed)
        parent = replace(parent, plural=thing.plural and not passed)
        return replace(thing, noun=noun, qualities=own, ranks=() if passed else ranks, parent=parent)
    return thing


def _within(part: Description, whole: Description) -> Description:
    """`part` as a part of `whole`. If it already has a parent, that is what belongs to `whole`."""
    return replace(part, parent=_within(part.parent, whole) if part.parent else whole)


def _singular(word: str) -> str:
    if word.endswith(_SINGULAR_ENDINGS):
        return word
    return next((word.removesuffix(end) + new for end, new in _PLURAL_ENDINGS.items() if word.endswith(end)), word)
