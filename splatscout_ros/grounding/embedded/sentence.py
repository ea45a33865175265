"""Finds the thing that a request asks for, among its commands, statements and small talk.

A tagger gives each word a role. What says why the thing is wanted, or what to do with it, is passed over. Every other
word is read by the grammar of noun phrases, or the request is refused.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import takewhile
from pathlib import Path

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.embedded import lexicon, vocabulary
from splatscout_ros.grounding.embedded.calibration import LIMITS
from splatscout_ros.grounding.embedded.description import Description, Relation
from splatscout_ros.grounding.embedded.noun_phrase import NounPhrase
from splatscout_ros.grounding.embedded.words import Words, tokens, unsupported

TAGGER_WEIGHTS = Path(__file__).with_name("tagger.safetensors")
MAX_LETTERS = 500  # so that its tokens fit the text encoder
_UNFINISHED = "the", "a", "its", "of", "on", "in"
_BREAKS = {",", *lexicon.DETERMINERS, *lexicon.RELATIONS, *lexicon.LINKS, *lexicon.UNCHECKABLE}

type Tagger = Callable[[Sequence[str]], Floats]
"""From N words to the (N, 5) probabilities of each `Role`."""


class Role(IntEnum):
    """In "go to the hall, and open the locker by its handle, it's the red one"."""

    TALK = 0
    THING = 1  # the locker
    PART = 2  # its handle
    CONDITION = 3  # the red one
    PLACE = 4  # the hall


def parse(sentence: str, tagger: Tagger) -> Description:
    words = tokens(sentence)
    phrases = [*_phrases(words, tagger)] if 0 < len("".join(words)) <= MAX_LETTERS else []
    if not phrases:
        raise unsupported(words)
    main, _ = max(phrases, key=lambda each: each[1][Role.THING])
    if re.search(f"{lexicon.PROHIBITION}[^,]* {re.escape(' '.join(main))}", " ".join(words)):
        raise unsupported(words)
    others = [(phrase, _role(weights)) for phrase, weights in phrases if phrase is not main]
    thing = NounPhrase(main).whole()
    for phrase, role in sorted(others, key=lambda each: each[1] == Role.PART):
        if role == Role.CONDITION:
            thing = NounPhrase(phrase).said_of(thing)
        elif role == Role.PLACE:
            place = NounPhrase(phrase).whole()
            is_its = vocabulary.is_part(thing.head) and not thing.parent and place.phrase not in vocabulary.PLACES
            thing = thing.within(place) if is_its else thing.related(Relation("around", (place,)))
        elif role == Role.PART:
            phrase[:] = ["the" if word in ("its", "their") else word for word in phrase]
            thing = NounPhrase(phrase).whole().within(thing)
        else:
            raise unsupported(phrase)
    return thing


def _role(weights: Floats) -> Role:
    """Of a phrase beside the thing's own. It is a second thing only if little else is likely."""
    return Role(int((weights * np.where(np.arange(len(Role)) == Role.THING, LIMITS.second_thing, 1)).argmax()))


def _phrases(words: list[str], tagger: Tagger) -> Iterator[tuple[Words, Floats]]:
    """The runs of words that the tagger is not sure are talk, with the weight of each role in them.

    None starts after its article, or ends on an article or a preposition, or before "of" or its number. "On the" joins
    two.
    """
    phrase, weights, chances = Words(), np.zeros(len(Role)), tagger(words)
    is_foreign = [word.isalpha() and not word.isascii() for word in words]  # the tagger knows only English
    is_kept = (chances[:, Role.TALK] < LIMITS.sure_talk) | is_foreign
    for at, word in enumerate(words):
        joins = word == "of" or (words[at : at + 2] == ["on", "the"] and is_kept[at + 1])
        joins |= word.isdigit() and words[at + 1 : at + 2] in ([], [","])  # "tube_03", unlike "knob 90 degrees"
        goes_on = phrase and word != "," and (joins or phrase[-1] in _UNFINISHED)
        if word in lexicon.DEFINITE and not is_kept[at]:  # "this wet coat"
            rest = len([*takewhile(lambda each: each not in _BREAKS, words[at + 1 : at + 4])])
            is_kept[at : at + int(is_kept[at : at + rest + 1].argmax())] = True
        if is_kept[at] or goes_on:
            phrase.append(word)
            weights[1:] += chances[at, 1:]
        elif phrase:
            yield phrase, weights
            phrase, weights = Words(), np.zeros(len(Role))
    if phrase:
        yield phrase, weights
