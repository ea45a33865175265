"""A scripted tagger, for tests of the grammar and the scores that need no model."""

import numpy as np

from splatscout_ros.grounding.embedded.sentence import Role, parse


def described(phrase):
    """Every word is taken to describe the thing."""
    return parse(phrase, lambda words: np.eye(len(Role))[[Role.THING] * len(words)])
