"""Asks the VLM by contrast: does this look more like the phrase than like anything else it could be?"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, logsumexp

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.grounding.embedded import lexicon
from splatscout_ros.grounding.embedded.sentence import Description
from splatscout_ros.grounding.embedded.vision import Vision

WORDS = tuple(dict.fromkeys(lexicon.SURFACES + lexicon.THINGS + lexicon.PARTS))
FAMILIES = lexicon.COLORS, lexicon.MATERIALS, (*lexicon.FINISHES, "black", "white", "wooden")
SYNONYMS = 0.925  # cosine of two phrases' vectors
SYNONYM_HANDICAP = 3.0  # logits by which a word that near must win to count as something else
PLACE_HANDICAP = 1.5  # the same for "top" and its like
PATCH_SOFTNESS = 0.5  # a patch alone is a noisy witness


@dataclass(frozen=True, eq=False)
class Question:
    """One noun against its rivals."""

    names: Floats
    """(A, D) ways to say it."""
    rivals: Floats
    """(R, D)."""
    rival_words: list[str]
    handicaps: Floats
    """(R,) logits taken off each rival."""

    def heat(self, patches: Floats) -> Floats:
        """(...) from 0 to 1, for (..., D) patches."""
        own = (patches @ self.names.T).max(axis=-1) * PATCH_SOFTNESS
        return expit(own - logsumexp((patches @ self.rivals.T - self.handicaps) * PATCH_SOFTNESS, axis=-1))

    def verdict(self, region: Floats) -> tuple[float, str]:
        """The logits by which it beats its best rival for a (D,) region, and that rival."""
        rivals = self.rivals @ region - self.handicaps
        return float((self.names @ region).max() - rivals.max()), self.rival_words[int(rivals.argmax())]


class Judge:
    def __init__(self, vision: Vision) -> None:
        self.vision = vision

    @cached_property
    def vocabulary(self) -> Floats:
        return self.vision.vocabulary(WORDS)

    def question(self, thing: Description, whole: str = "") -> Question:
        """Whether something is a `thing`. For a part, `whole` is the noun of what it belongs to."""
        head = thing.noun.partition(" of ")[0].split()[-1]
        own = [thing.noun, *(each for group in lexicon.SYNONYMS if thing.noun in group for each in group)]
        names, heads = self.vision.texts([*own, *lexicon.KINDS.get(thing.noun, ())]), {head, thing.noun.split()[-1]}
        # "Lamp" is no rival to "desk lamp", nor "bread" to "loaf of bread"; but "desk" is.
        same = np.array([word.split()[-1] in heads for word in WORDS])
        kin = np.array([_is_kin(word, thing.noun, head) for word in WORDS])
        others = np.isin(WORDS, (lexicon.PARTS if whole and thing.is_part else lexicon.THINGS) + lexicon.SURFACES)
        others &= ~same & ~kin
        if not thing.is_part:  # a cabinet is no less one for showing drawers and handles
            others &= ~np.isin(WORDS, lexicon.PARTS)
        rivals, words = self.vocabulary[others], np.array(WORDS)[others]
        alike = (rivals @ names[0] > SYNONYMS) & (not whole)
        handicaps = alike * SYNONYM_HANDICAP + np.isin(words, lexicon.PLACES) * PLACE_HANDICAP
        names = np.vstack([names, self.vocabulary[same]]) if head == thing.noun else names
        return Question(names, rivals, list(words), handicaps)

    def quality_margin(self, region: Floats, quality: str, noun: str) -> float:
        """Logits by which a (D,) region is a `noun` of this colour or material rather than of another."""
        family = next(family for family in FAMILIES if quality in family)
        logits = self.vision.texts([f"{each} {noun}" for each in family]) @ region
        return float(logits[family.index(quality)] - np.delete(logits, family.index(quality)).max())


def _is_kin(word: str, noun: str, head: str) -> bool:
    """Whether a word is another name for a noun, names one of its members, or names the kind that it is of."""
    is_synonym = any(word in group and (noun in group or head in group) for group in lexicon.SYNONYMS)
    return is_synonym or word in lexicon.KINDS.get(noun, ()) or head in lexicon.KINDS.get(word.split()[-1], ())
