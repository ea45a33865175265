"""Finds the thing that an utterance asks for, among its commands, statements and small talk.

What says which thing is meant is checked or refused, never dropped. What says why it is wanted, or what to do with it,
is passed over.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from splatscout_ros.errors import GoalError
from splatscout_ros.grounding.embedded import lexicon, vocabulary
from splatscout_ros.grounding.embedded.description import Description, Relation
from splatscout_ros.grounding.embedded.noun_phrase import ADJECTIVES, NounPhrase
from splatscout_ros.grounding.embedded.words import Words, singular, tokens, unsupported

_GOES_ON = ("that is", "that s", "that has", "which", *lexicon.RELATIONS.keys() - {"have", "has", "holding"})
_OBJECTS = ("(", *lexicon.DEFINITE, *lexicon.INDEFINITE, "all", "every", "its", "their", "it", "them", "there")


def parse(sentence: str) -> Description:
    utterance = _Utterance()
    clauses = [*_clauses(Words(tokens(sentence)))]
    for clause in clauses:
        if len(clause) != 1 or clause is clauses[-1] or singular(clause[0]) in vocabulary.NOUNS:  # "Morning!", "Goal:"
            utterance.read(clause)
    if not utterance.thing or (utterance.refusal and not utterance.verb):
        raise utterance.refusal or unsupported(tokens(sentence))
    return utterance.thing


def _clauses(words: Words) -> Iterator[Words]:
    clause = Words()
    while words:
        if clause and words.peek([","]) and _goes_on(clause, Words(words[1:])):
            words[:1] = ["("] * bool(words.peek(["the"], 1))
        elif words.take(lexicon.CONJUNCTIONS) or _runs_on(clause, words):
            words.take(["and"])
            yield clause
            clause = Words()
        else:
            clause.append(words.pop(0))
    yield clause


def _goes_on(clause: Words, rest: Words) -> bool:
    """Whether a comma is within a description: "the tall, white jug, the one by the sink"."""
    is_apposition = rest.peek(["the"]) and {"one", "ones"} & set(rest[1:4])
    return bool((clause[-1] in ADJECTIVES and clause[-1] not in lexicon.RANKS) or is_apposition or rest.peek(_GOES_ON))


def _runs_on(clause: Words, rest: Words) -> bool:
    """Whether speech goes on without a pause: "shut the door I left it open". "The cup I left out" has no "it"."""
    if rest.peek(["and"]):
        return clause not in (["go"], ["try"]) and _starts_clause(Words(rest[1:]))
    is_new = rest.peek(["it s", "it is", "careful", "can you", "could you"]) or (
        rest.peek(["i", "we", "give"]) and "it" in rest[1:4]
    )
    return bool(is_new) and len(clause) > 2 and clause[-1] not in ("if", "where", "think", "that")


def _starts_clause(words: Words) -> bool:
    is_bare = len(words) == 1 and words[0] in set(lexicon.VERBS) - vocabulary.NOUNS  # "and pull"
    return bool(words.peek((*lexicon.COURTESIES, *lexicon.SUBJECTS, *lexicon.ASIDES)) or _verb(words) or is_bare)


class _Utterance:
    def __init__(self) -> None:
        self.thing: Description | None = None
        """What is asked for or, while there is no `verb`, what has been spoken of."""
        self.verb = ""
        self.refusal: GoalError | None = None
        """Of the last statement, if it could not be read. That matters only if nothing else names the thing."""

    def read(self, words: Words) -> None:
        while not words.peek(["robot arm", "robot 's"]) and words.take(lexicon.COURTESIES):
            pass
        if not words or words.peek(lexicon.ASIDES):
            return
        is_wish = words.take(lexicon.WISHES) and not words.take(["to", "you to"])
        is_question = words.peek(lexicon.INTRODUCTIONS) or words.peek(["it", "they"])
        if not is_question and (verb := _verb(words) or ("find" if is_wish or _lead_in(words) else "")):
            self._command(verb, words)
        elif self.verb or (self.thing and (words.peek(["it", "they"]) or _restricts(words))):
            self._afterthought(words)
        else:
            try:
                self._statement(words)
            except GoalError as error:
                self.refusal = error if not self.thing or _restricts(words) else self.refusal

    def _command(self, verb: str, words: Words) -> None:
        if self.thing and self.thing.is_any and self.verb not in ("", *lexicon.VERBS) and words.peek(lexicon.DEFINITE):
            self.thing, self.verb = None, ""  # "Fancy a drink? Fetch the jug."
        known, is_open = self.thing, self.verb in ("", *lexicon.GOING)
        if verb in (*lexicon.GOING, "look", "search"):
            words.take(lexicon.RELATIONS)
        if words.peek(["a go", "a look", "a try"]) and len(words) == 2:
            words = Words(["it"])
        if (verb in lexicon.PLACING or words.peek(["this in", "this on"])) and not (
            known and words.peek(["it", "them"])
        ):
            words = _without_destination(words)
        if words.peek(["it", "them"]) or words in (["one"], ["that"], ["those"]):
            if self.refusal or not known:
                raise self.refusal or unsupported(words)
            self.thing = _grip(known, Words(words[1:]))
        elif known and words.peek(["its", "their"]):
            self.thing = _object(verb, Words(words[1:])).within(known)
        elif is_open or self.verb in lexicon.FINDING:
            thing = _object(verb, words)
            if known and vocabulary.is_part(thing.head) and not thing.parent and known.phrase not in vocabulary.PLACES:
                self.thing = thing.within(known)  # "the kettle has boiled, lift the lid"
            elif is_open:
                is_there = known and self.verb
                self.thing = thing.related(Relation("around", (known,))) if known and is_there else thing
        else:
            return
        self.verb, self.refusal = verb, None

    def _statement(self, words: Words) -> None:
        """A thing that is spoken of is one particular thing, even if it is "a drawer"."""
        said = Words(words)
        is_told = bool(said.take(lexicon.INTRODUCTIONS))
        if not is_told and said.peek(lexicon.SUBJECTS):  # "I left my bag on the sofa"
            del said[: next((at for at in range(len(said)) if said.peek(lexicon.DETERMINERS, at)), len(said))]
            is_told = True
        at = next((at for at in range(1, len(said)) if _is_predicate(said, at)), len(said))
        if at < len(said):
            predicate = Words(said[at:])
            while predicate.take((*lexicon.AUXILIARIES, "'s", *lexicon.POSTURES)):
                pass
            is_checked = predicate.peek(lexicon.RELATIONS) or (predicate and set(predicate) <= set(ADJECTIVES))
            said[at:] = ["is", *predicate] if is_checked else []
        thing = _object("find" if is_told else "", said)
        if self.thing and vocabulary.is_part(thing.head) and not thing.parent:
            thing = thing.within(self.thing)
        if not self.thing or thing.head in vocabulary.NOUNS:
            self.thing, self.refusal = replace(thing, is_any=thing.is_any and not is_told and at == len(words)), None

    def _afterthought(self, words: Words) -> None:
        """Reads "it's on the desk" and "I left it by the sink", which say which. "It's dirty" only says why."""
        if not (thing := self.thing) or (words.peek(["not the"]) and _is_another(thing, words[-1])):
            return
        at = next((at for at, word in enumerate(words) if word in ("it", "they", "them", thing.head)), None)
        is_clause = words.peek(lexicon.SUBJECTS) or any(_is_predicate(words, at) for at in range(1, len(words)))
        if at is not None and is_clause and not words.peek(lexicon.RESTRICTIONS):
            del words[: at + 1]
            while words.take((*lexicon.AUXILIARIES, "'s", "s", "re", *lexicon.POSTURES)):
                pass
            if words.peek((*lexicon.RELATIONS, *lexicon.DEFINITE, *ADJECTIVES)) and not words.peek(["in the way"]):
                words.insert(0, "is")
                self.thing = _rest("find", NounPhrase(words).conditions(thing), words)
        elif _restricts(words) or (not is_clause and {*vocabulary.NOUNS, *ADJECTIVES, "the"} & set(words)):
            raise unsupported(words)


def _restricts(words: Words) -> bool:
    return bool(words.peek(lexicon.RESTRICTIONS) or {"one", "ones"} & set(words))


def _is_another(thing: Description, noun: str) -> bool:
    """Whether "not the ruler" speaks of another kind of thing, and so takes nothing away."""
    return (
        noun not in ("one", "ones")
        and singular(noun) != thing.head
        and not set(vocabulary.kin(noun)) & set(vocabulary.kin(thing.head))
    )


def _is_predicate(words: Words, at: int) -> bool:
    """Whether a statement's verb is there. An "'s" is one unless a noun follows."""
    if words[at] == "'s":
        return bool(words.peek((*lexicon.AUXILIARIES, *lexicon.RELATIONS, *lexicon.DETERMINERS), at + 1)) or (
            (words[-1].endswith(("ing", "ed")) or words[-1] in lexicon.STATES)
            and not {*vocabulary.NOUNS, "is", "are"} & set(words[at:])
        )
    return bool(words.peek(lexicon.PREDICATES, at)) and words[at - 1] not in ("that", "which", *lexicon.DETERMINERS)


def _verb(words: Words) -> str:
    """Takes a command's verb. Any word is one if an article follows it, but for a noun: "handle on the door"."""
    if words.peek(["go", "come"]) and words.peek(lexicon.VERBS, 1):
        del words[0]
    if words.peek(["please"], 1) and words.peek(lexicon.VERBS):
        del words[1]
    at, first = 1, "".join(words[:1])
    first = next((verb for verb in lexicon.VERBS if first == f"{verb}ing" and words.peek(lexicon.PARTICLES, 1)), first)
    while particle := words.peek(lexicon.PARTICLES, at):
        at += len(particle.split())
    is_noun = singular(first) in vocabulary.NOUNS
    is_known = first in lexicon.VERBS and not (is_noun and words.peek(lexicon.RELATIONS, 1) not in ("", "off"))
    if is_noun and any(words.peek([f"on the {place}"], 1) for place in vocabulary.PLACES):
        return ""  # "switch on the wall"
    has_object = words.peek(_OBJECTS, at) and not words.peek(["that is", "that s", "that has"], at)
    is_new = not words.peek((*lexicon.DETERMINERS, *lexicon.UNCHECKABLE, *lexicon.RELATIONS, *ADJECTIVES))
    is_placed = words.peek(lexicon.RELATIONS, at - 1) and not words.peek(["switch", "turn"])
    if at >= len(words) or not (is_known or (has_object and is_new and not is_placed)):
        return ""
    if (is_noun or first in ("lower", "clean", "empty")) and not (
        is_known and (has_object or at > 1)
    ):  # "hammer handle"
        return ""
    del words[:at]
    words.take("(")
    return first


def _lead_in(words: Words) -> bool:
    """Takes "do we still have" or "any chance you could find": words before an article that name and place nothing."""
    at = next((at for at in range(1, len(words)) if words.peek(("the", "a", "an", "my", "our"), at)), 0)
    lead = set(words[:at])
    if not lead & {"you", "we", "me"} or words[0] in lexicon.SUBJECTS or lead & set(lexicon.RESTRICTIONS) - {"if"}:
        return False
    if lead & {*vocabulary.NOUNS, *lexicon.RELATIONS, "what", "which"}:
        return False
    del words[:at]
    return True


def _without_destination(words: Words) -> Words:
    """Of "put the cup on the tray". If the robot already holds the thing, it is the destination that must be found."""
    places = [at for at in range(1, len(words)) if words.peek(lexicon.DESTINATIONS, at)]
    if places and words.peek(lexicon.IN_HAND):
        rest = Words(words[places[0] :])
        rest.take(lexicon.DESTINATIONS)
        return rest
    is_marked = any(words[at] in ("to", "into", "onto") and not words.peek(lexicon.RELATIONS, at - 1) for at in places)
    return Words(words[: places[-1]]) if places and not is_marked else words


def _object(verb: str, words: Words) -> Description:
    return _rest(verb, NounPhrase(words).description(), words)


def _grip(thing: Description, words: Words) -> Description:
    """The part that "by its handle" names, if that comes before long."""
    for at in range(3):
        if grip := words.peek(lexicon.GRIPS, at):
            del words[: at + len(grip.split())]
            return NounPhrase(words).description().within(thing)
    return thing


def _rest(verb: str, thing: Description, words: Words) -> Description:
    """Reads what follows the thing's description. In a command, that may say what to do with it."""
    while words:
        if words.peek(lexicon.GRIPS):
            thing = _grip(thing, words)
        elif words.take(lexicon.COURTESIES) or (
            verb and not words.peek(lexicon.PURPOSES) and words.take(lexicon.PARTICLES[:10])
        ):
            continue
        elif verb in ("look", "search") and words.take(["for"]):
            thing = NounPhrase(words).description().related(Relation("around", (thing,)))
        elif (
            verb
            and not (verb in lexicon.STAYING and words.peek(["to the", "for the"]))
            and (words.peek(lexicon.PURPOSES) or words[0].endswith("ly") or words in (["on"], ["off"]))
        ):
            break
        else:
            raise unsupported(words)
    if vocabulary.is_part(thing.head) and not thing.relations and words.take(["to open", "to close", "to lift"]):
        with suppress(GoalError):  # "pull the handle to open the top drawer"
            return thing.within(NounPhrase(words).description())
    return thing
