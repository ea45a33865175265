"""Reads a noun phrase into conditions that can each be checked, or refuses it."""

import re
from dataclasses import replace
from itertools import product

from splatscout_ros.grounding.embedded import lexicon, vocabulary
from splatscout_ros.grounding.embedded.colors import COLORS
from splatscout_ros.grounding.embedded.description import Description, Rank, Relation
from splatscout_ros.grounding.embedded.words import Words, singular, unsupported

MAX_NOUNS = 6
_ADJECTIVES = (*COLORS, *lexicon.RANKS, *lexicon.SIZES)
_FROM_THE_ROBOT = {"left": "left of", "right": "right of"}
_ABOUT_THE_ROBOT = "nearest", "farthest", "near", "left of", "right of", "in front of", "behind"
_PLACINGS = {
    f"{the}{ordinal}{one}": place
    for (ordinal, place), (the, one) in product(lexicon.ORDINALS.items(), [("the ", " one"), ("the ", ""), ("", "")])
}
_STOPS = "'s", "(", ",", "to", "where", *lexicon.RELATIONS, *lexicon.LINKS, *lexicon.POSTURES, *lexicon.NAMINGS
_STOPS += tuple(f"{ordinal} from" for ordinal in lexicon.ORDINALS)


class NounPhrase:
    """Recursive descent. A trailing phrase belongs to the nearest noun: "the handle of (the mug next to the sink)"."""

    def __init__(self, words: Words) -> None:
        self.words, self.peek, self.take = words, words.peek, words.take
        self._nouns: list[str] = []

    def whole(self) -> Description:
        if self._starts_article(1):
            self.take(lexicon.LINKS)  # "just the lid"
        self.take(["'s"])  # of an owner, who is passed over as "my" is
        return self._finished(self.description())

    def said_of(self, thing: Description) -> Description:
        """For "on the desk" or "the white one", said apart from the thing's own phrase."""
        self.words.insert(0, "is")
        return self._finished(self.conditions(thing))

    def _finished(self, thing: Description) -> Description:
        if self.words:
            raise unsupported(self.words)
        return thing

    def description(self) -> Description:
        thing = self._noun_phrase()
        while self.take(["'s"]):
            thing = self._noun_phrase().within(thing)
        return self.conditions(thing)

    def conditions(self, thing: Description) -> Description:
        """A room or the floor takes none: in "the box on the floor by the door", it is the box that is by the door."""
        while self.words and thing.phrase not in vocabulary.PLACES:
            before = list(self.words)
            if not (more := self._condition(thing, self._links())):
                self.words[:] = before
                break
            thing = more
        return thing

    def _links(self) -> set[str]:
        links = set()
        while not self.peek(lexicon.RELATIONS) and (link := self.take((*lexicon.LINKS, *lexicon.POSTURES, *"(,"))):
            links.add(link)
        return links

    def _condition(self, thing: Description, links: set[str]) -> Description | None:
        """The thing with what the next phrase says of it."""
        is_said_of_it = bool({"is", "are", "s", "(", ","} & links)  # "that is open", "(the blue one)", "(top drawer)"
        if fronted := self.take(lexicon.FRONTED):
            subject, _ = self.description(), self._links()
            return thing.related(Relation(lexicon.FRONTED[fronted], (subject,)))
        if self._starts_article(0) and links <= {"that", "which"}:
            subject = self.description()
            if not (self._links() and (kind := self._stranded())):  # a verb that it does not know may say anything
                raise unsupported([subject.phrase, *self.words])
            return thing.related(Relation(kind, (subject,)))
        if not self.words or self._is_stranded():
            return None
        if ordinal := self.take(_PLACINGS):
            return replace(thing, ranks=(*thing.ranks, self._counted(_PLACINGS[ordinal])))
        if self._ends_noun(3) and not self.peek(["of"], 3) and self.take(["in the corner", "in a corner"]):
            return thing.related(Relation("inside", (Description("corner"),)))
        if vocabulary.is_part(thing.head) and self.take(["on top of"]):
            return self._on_side(thing, "top")
        for lead in ("on", "at", "in", "to", "near"):
            for side, order in lexicon.SIDES.items():
                for tail in (f"{side} side", f"{side} end", side):
                    if order in _FROM_THE_ROBOT and self.take(f"{lead} {who} {tail}" for who in lexicon.ROBOT):
                        return thing.related(Relation(_FROM_THE_ROBOT[order]))
                    if not self.peek(lexicon.RELATIONS).endswith(" of") and self.take([f"{lead} the {tail} of"]):
                        return self._on_side(thing, order)
                    words = f"{lead} the {tail}"
                    is_last = self._ends_noun(at := len(words.split())) and not self.peek(["of"], at)
                    if order != "edge" and is_last and self.take([words]):
                        return replace(thing, ranks=(*thing.ranks, Rank(order)))
        if self.take(["the nearest", "the closest"]):
            self.words.insert(0, "nearest")
        if phrase := self.take(lexicon.RELATIONS):
            kind, landmarks = lexicon.RELATIONS[phrase], self._landmarks()
            if kind == "has":
                kind = self._stranded() or kind
            if kind == "between" and not (landmarks and landmarks[0].plural and not self.peek(["and the"])):
                landmarks += self._landmarks() if self.take(["and"]) else ()
                if len(landmarks) < 2:
                    raise unsupported(["between"])
            if not landmarks and kind not in _ABOUT_THE_ROBOT:
                raise unsupported([phrase, "the robot"])
            is_its = kind == "of" or (
                kind in ("on", "inside") and vocabulary.is_part(thing.head) and thing.head != "tray"
            )
            if phrase in ("on the left of", "on the right of") and vocabulary.is_part(thing.head) and landmarks:
                return replace(thing, ranks=(*thing.ranks, Rank(kind.split()[0]))).within(landmarks[0])
            if is_its and not (thing.parent and kind != "of") and landmarks[0].phrase not in vocabulary.PLACES:
                return thing.within(landmarks[0])
            return thing.related(Relation(kind, landmarks))
        if self.take(lexicon.NAMINGS):
            return replace(thing, phrase=" ".join([*self._noun(), thing.phrase]))
        if is_said_of_it:
            self._nouns.append(thing.phrase)
            said = self._noun_phrase(thing if "(" not in links or self._is_all_adjectives() else None)
            if "(" in links and not said.phrase.endswith(thing.phrase):
                return thing.within(said)
            return replace(thing, phrase=said.phrase, ranks=(*thing.ranks, *said.ranks))
        return None

    def _on_side(self, thing: Description, side: str) -> Description:
        if not (landmarks := self._landmarks()):
            raise unsupported([side, "of the robot"])
        return thing.related(
            Relation("of" if vocabulary.is_part(thing.head) and not thing.parent else "on", landmarks, side)
        )

    def _is_all_adjectives(self) -> bool:
        end = next(at for at in range(1, len(self.words) + 2) if self._ends_noun(at))
        return all(word in (*_ADJECTIVES, "the", "one") for word in self.words[:end])

    def _landmarks(self) -> tuple[Description, ...]:
        who = self.peek(lexicon.ROBOT[1:2] + lexicon.ROBOT[3:])
        return () if self._ends_noun(len(who.split())) and self.take([who]) else (self.description(),)

    def _counted(self, place: int) -> Rank:
        if not (end := self.take(lexicon.ENDS)):
            raise unsupported(self.words or ["an ordinal with no end to count from"])
        return Rank(lexicon.ENDS[end], place)

    def _stranded(self) -> str:
        """The relation that the end of a clause gives, if one of `lexicon.STRANDED` comes next."""
        before, _ = list(self.words), self._links()
        if not self._is_stranded():
            self.words[:] = before
            return ""
        if (phrase := self.take(lexicon.STRANDED)) == "on its":
            self._noun()
        return lexicon.STRANDED[phrase]

    def _is_stranded(self) -> bool:
        length = len((phrase := self.peek(lexicon.STRANDED)).split())
        if length < len(self.peek(lexicon.RELATIONS).split()) or self.peek(["of", "round", "that"], length):
            return False
        return phrase == "on its" or (length > 0 and self._ends_noun(length))

    def _ends_noun(self, at: int) -> bool:
        return at >= len(self.words) or bool(self.peek(_STOPS, at))

    def _noun_phrase(self, said_of: Description | None = None) -> Description:
        if len(self._nouns) >= MAX_NOUNS:
            raise unsupported([f"more than {MAX_NOUNS} things"])
        if self.peek(["the one"]) and not self._ends_noun(2) and not self._starts_article(2):  # "the one full jar"
            del self.words[1]
        if self.peek(["one"]) and not self._ends_noun(1):
            self.words[0] = "a"
        is_any, every = bool(self.take(lexicon.INDEFINITE)), self.take(lexicon.EVERY)
        self.take(lexicon.DEFINITE)
        if "".join(self.words[:1]).isdigit() and not self._ends_noun(2) and not self._is_plural(1):
            self.words[:2] = ["".join(self.words[:2])]  # "the 2 litre bottle"
        count = lexicon.COUNTS.get(self.take(lexicon.COUNTS) or every, 0)
        ordinal, words = self.take(lexicon.ORDINALS), self._noun()
        if (words[-1] == "one" or words[-1] in lexicon.RANKS) and self.peek(["of the"]) and self._is_plural(2):
            self.take(["of the"]), self.take(lexicon.COUNTS)  # "the bigger of the two mugs"
            words = [word for word in words if word != "one"] + self._noun()
            words[-1] = singular(words[-1])
        elif words[-1] in ("one", "ones") and self._nouns:
            words[-1] = self._nouns[-1].split()[-1] if not said_of else said_of.phrase
        elif words[-1] == "one" and self.words:
            words[-1] = "thing"
        elif said_of and words == [said_of.head]:
            words = [said_of.phrase]
        elif said_of:
            if singular(words[-1]) in vocabulary.NOUNS - vocabulary.MATERIALS:
                raise unsupported(words)  # "the book, top shelf" names no kind of book
            words.append(said_of.phrase)
        orders = [lexicon.RANKS[word] for word in words[:-1] if word in lexicon.RANKS]
        if ordinal and (end := self.take(lexicon.ENDS)):
            orders.insert(0, lexicon.ENDS[end])
        elif orders[:1] in (["nearest"], ["farthest"]) and self.peek(["to" if orders[0] == "nearest" else "from"]):
            self.words.insert(0, orders.pop(0))  # "the closest chair to the door"
        if ordinal and (len(orders) != 1 or orders == ["middle"]):
            raise unsupported([ordinal, *words])
        ranks = tuple(Rank(order, lexicon.ORDINALS.get(ordinal, 0)) for order in orders)
        thing = _compound([word for word in words[:-1] if word not in lexicon.RANKS] + words[-1:], ranks)
        self._nouns.append(thing.phrase)
        plural = (thing.plural or bool(every or count)) and not (is_any and not count)
        return replace(thing, plural=plural, count=count, is_any=is_any and not count)

    def _noun(self) -> list[str]:
        """Up to the next preposition. "A loaf of bread" and "a red and white mug" are each one phrase."""
        words: list[str] = []
        while self.words:
            word, after, last = self.words[0], "".join(self.words[1:2]), "".join(words[-1:])
            joins = word == "and" and last in COLORS and (after in COLORS or not self._ends_noun(3))
            contains = word == "of" and not vocabulary.is_part(singular(last)) and not self.peek(lexicon.DETERMINERS, 1)
            qualifies = not self._ends_noun(1) and (last in _ADJECTIVES or not words) and not self._starts_article(1)
            qualifies |= last in vocabulary.PLACES and not self._ends_noun(1)  # "wall mounted phone"
            is_adjective = qualifies and word in (*lexicon.POSTURES, *lexicon.RANKS, "up", "down", "on", "off", "round")
            if word == "the" and words and last != "of":  # "the table the lamp stands on"
                break
            if word == "," and last in _ADJECTIVES and qualifies:  # "the tall, white jug"
                del self.words[0]
            elif not self._ends_noun(0) or joins or (contains and words and after) or is_adjective:
                words.append(self.words.pop(0))
            else:
                break
        odd = (*lexicon.UNCHECKABLE, *lexicon.DETERMINERS, *lexicon.COUNTS, *lexicon.ORDINALS)
        if not words or any(word in odd or not re.fullmatch(r"[a-z]\w*|\d+[a-z]+", word, re.A) for word in words):
            raise unsupported(words or self.words or ["the end of it"])
        return words

    def _is_plural(self, start: int) -> bool:
        last = next(at for at in range(start, len(self.words) + 1) if self._ends_noun(at + 1))
        return last < len(self.words) and singular(self.words[last]) != self.words[last]

    def _starts_article(self, at: int) -> bool:
        return bool(self.peek(lexicon.DETERMINERS, at))


def _compound(words: list[str], ranks: tuple[Rank, ...]) -> Description:
    """In "top drawer handle", the handle is the part and the drawer is the top one."""
    head = words.index("of") - 1 if "of" in words else len(words) - 1
    noun, before = singular(words[head]), words[:head]
    if head < 0 or (noun in lexicon.NAMELESS and len(words) == 1):
        raise unsupported(words)
    thing = Description(" ".join([*before, noun, *words[head + 1 :]]), noun != words[head], ranks=ranks)
    is_known = " ".join([*before[-1:], noun]) in vocabulary.NOUNS
    owner = before and any(" ".join(before[-length:]) in vocabulary.NOUNS - vocabulary.MATERIALS for length in (1, 2))
    if not (vocabulary.is_part(noun) and owner and not is_known):
        return thing
    # A rank goes with the part unless the owner is itself a part, of which there are usually several.
    passed = ranks if vocabulary.is_part(before[-1]) else ()
    own = [word for word in before if word in ("brass", "silver", "chrome", "metal")]
    parent = _compound([word for word in before if word not in own], passed)
    part = replace(thing, phrase=" ".join([*own, noun]), ranks=() if passed else ranks)
    return part.within(replace(parent, plural=thing.plural and not passed))
