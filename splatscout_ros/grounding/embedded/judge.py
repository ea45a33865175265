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
SYNONYMS = 0.935  # cosine of two phrases' vectors
PATCH_SOFTNESS = 0.5  # a patch alone is a noisy witness


@dataclass(frozen=True, eq=False)
class Question:
    """One noun against its rivals."""

    names: Floats
    """(A, D) ways to say it."""
    rivals: Floats
    """(R, D)."""
    rival_words: list[str]

    def heat(self, patches: Floats) -> Floats:
        """(...) from 0 to 1, for (..., D) patches."""
        own = (patches @ self.names.T).max(axis=-1) * PATCH_SOFTNESS
        return expit(own - logsumexp(patches @ self.rivals.T * PATCH_SOFTNESS, axis=-1))

    def margin(self, regions: Floats) -> Floats:
        """(M,) logits by which it beats its best rival, for (M, D) regions."""
        return (regions @ self.names.T).max(axis=-1) - (regions @ self.rivals.T).max(axis=-1)

    def best_rival(self, region: Floats) -> str:
        return self.rival_words[int((self.rivals @ region).argmax())]


class Judge:
    def __init__(self, vision: Vision) -> None:
        self.vision = vision

    @cached_property
    def vocabulary(self) -> Floats:
        return self.vision.vocabulary(WORDS)

    def question(self, thing: Description, whole: str = "") -> Question:
        """Whether something is a `thing`. For a part, `whole` is the noun of what it belongs to."""
        name = self.vision.texts([thing.noun])
        head = thing.noun.partition(" of ")[0].split()[-1]
        # "Mug" is no rival to "cup", nor "lamp" to "desk lamp"; but "desk" is.
        same = np.array([word == head or word.endswith(f" {head}") for word in WORDS])
        alike = (
            (not whole)
            & (self.vocabulary @ name[0] > SYNONYMS)
            & np.array([w not in thing.noun.split() for w in WORDS])
        )
        others = np.isin(WORDS, (lexicon.PARTS if whole else lexicon.THINGS) + lexicon.SURFACES) & ~same & ~alike
        names = np.vstack([name, self.vocabulary[same]]) if head == thing.noun else name
        return Question(names, self.vocabulary[others], list(np.array(WORDS)[others]))

    def quality_margin(self, region: Floats, quality: str, noun: str) -> float:
        """Logits by which a (D,) region is a `noun` of this colour or material rather than of another."""
        family = lexicon.COLORS if quality in lexicon.COLORS else lexicon.MATERIALS
        logits = self.vision.texts([f"{each} {noun}" for each in family]) @ region
        return float(logits[family.index(quality)] - np.delete(logits, family.index(quality)).max())
