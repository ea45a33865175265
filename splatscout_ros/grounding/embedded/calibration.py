"""Every threshold and weight of the embedded policy. docs/models.md says how they are used and fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Limits:
    """Set by hand, and not fitted."""

    sure_talk: float = 0.7
    """The tagger's probability above which a word is taken to say nothing of which thing is meant."""
    second_thing: float = 0.3
    """The prior odds of a request that names two things, against one whose other phrase is a part or a place."""
    least_logit: float = -6.0
    """A box that the detector scores lower is ignored."""
    same_box: float = 0.4
    """The IoU above which two boxes of one image are one."""
    same_thing: float = 0.35
    """The IoU above which a box and the projection of another view's box show one thing."""
    misfit: float = 0.02
    """Radians by which such boxes may be off."""
    wrong_depth: float = 0.2
    """The share of its range by which a box may be placed too near or too far."""
    least_measured: float = 0.4
    unmeasured_depth: float = 2.0
    """The same for being placed too near, if less than `least_measured` of the box has depth."""
    boxes_per_image: int = 16
    boxes: int = 600
    """The most that are placed for one noun."""
    candidates: int = 40
    """The most that are weighed for one noun."""
    enough_pixels: float = 200.0
    """Across a box, beyond which a closer view shows the models no more."""
    detector_context: float = 3.5
    """A close crop's side over its candidate's."""
    tight_context: float = 1.15
    wide_context: float = 3.0
    """The same for the classifier's looks at the thing, and at what it is on."""
    usual_match: float = 12.0
    """The classifier's logit for a right name, less its bias."""
    doubtful: tuple[float, float] = -7.0, 3.0
    """The margins over other names between which the classifier takes a second view."""
    wholes: int = 2
    """Close crops that are searched for a part."""
    verifications: int = 10
    """The most candidates that are looked at closely, beyond those of the answer."""
    least_influence: float = 0.03
    """A candidate that counts for a smaller share of the answer is not verified."""
    plausible: float = 0.1
    """A candidate with a lower score is not offered to an operator, and does not stand in the way of NOT_FOUND."""
    convincing: float = 0.45
    """An answer whose own probability is lower loses in proportion, even if nothing competes with it."""
    own_depth: float = 0.12
    """The share of a thing's size within which a pixel's depth makes it the thing's, when its colour is measured."""
    contact: float = 0.06
    """Metres within which boxes may be of things that touch."""
    beside: float = 0.25
    """Metres within which small things are next to each other."""
    wall: float = 0.7
    """Square metres of an upright plane near a thing that are as likely as not to be one side of a corner."""
    room: float = 4.5
    """Metres beyond which things have nothing to do with each other."""
    missing: float = 0.25
    """The prior odds of a sentence whose landmark is not there."""
    other_reading: float = 0.6
    """What a less literal reading of the sentence is worth."""
    unboxed_whole: float = 0.3
    """What it is worth that a part's surroundings look like its whole, where the detector gives no box for that."""
    only_whole: float = 0.8
    """The share of that which is lost once another whole has surely been boxed, where the sentence names one."""
    peer: float = 0.3
    """The share of a candidate's score at which another is as likely as not to count in its row."""
    fellow: float = 0.45
    """The same for being one of the several that a plural names."""
    unlike: float = 1.9
    """The ratio of sizes at which a part is as likely as not to be another's fellow."""
    longest_pull: float = 0.8
    """Metres across a box, beyond which no pull is sought about it."""
    pull: tuple[float, float] = 0.5, 0.85
    """The least probability that a pull of the named shape has: without a box of the detector's on it, and with one."""
    contrast: float = 30.0
    """Grey levels by which a pull that has no box, and is in no stack, must differ from its face."""
    least_piece: float = 0.3
    """The share of a box's size from which such a pull in it is taken for a piece of the box's thing."""
    other_shape: float = 0.3
    """The share of `pull` that is left to a knob, where a handle is named."""
    like_pull: float = 0.3
    """The share of its size by which a pull may differ from the next in its stack."""
    unjointed: tuple[float, float] = 0.25, 0.75
    """The least and the most chance that a front whose joint is unknown is a drawer."""
    highest_drawer: float = 0.4
    """Metres: such a front of this height is as likely a door."""
    centred: float = 0.125
    """The share of its width from its middle, beyond which a pull makes it a door."""
    upright_bar: float = 2.0
    """How many times higher than wide or deep a lifted pull is, to be an upright bar."""
    misread_front: float = 0.08
    """What is left to a pull whose front has the wrong kind or colour, or lies outside its whole."""
    fronts: int = 4
    """The most that are outlined for one goal, beyond those of the answer."""
    front_views: int = 4
    """The keyframes that a front is outlined from."""
    like_its_whole: float = 0.6
    """The classifier's probability for a part's surroundings, under which it loses to another part in the same box."""
    front_influence: float = 0.15
    """The front of a pull that counts for a smaller share of the answer is not outlined."""
    lifts: int = 2
    """Views that an answer is lifted from in turn, until it passes the last look."""
    least_agreement: float = 0.3
    """The IoU of the lifted thing's box with the detector's, under which it is something else."""
    most_growth: float = 1.5
    """The lifted thing's size over the detected one, beyond which the classifier has to look at it again."""
    overlap: float = 0.2
    """The share of another candidate, both on the lifted thing and beyond it, which shows that the thing goes on."""
    least_color: float = 0.6
    """`colors.fit` of the lifted thing's mask, under which it is something else."""


_UNVERIFIED = {"bias": 0.94, "part": 0.69, "views": 0.36, "lead": 1.13, "local_lead": 1.54, "negatives": 0.72}
_VERIFIED = {"bias": 1.74, "part": 0.38, "views": 0.14, "lead": 0.17, "local_lead": 0.99, "name": 0.29, "match": 0.21}


@dataclass(frozen=True)
class Calibration:
    """Fitted by `scripts/calibrate.py`. A candidate's log odds are the sum of its evidence times these weights.

    `views` is the detector's mean logit in the best views, and `negatives` its margin over other names. `lead` is the
    best logit less that of any candidate, and `local_lead` the same among those on the same wholes. `match` is the
    classifier's logit, and `name` its margin over other names.
    """

    unverified: Mapping[str, float] = field(default_factory=_UNVERIFIED.copy)
    verified: Mapping[str, float] = field(default_factory=_VERIFIED.copy)
    sharpness: float = 1.25
    """The power of each candidate's odds, when they compete."""
    absent: float = 0.03
    """The prior odds of a sentence that names more than is there."""
    surplus: float = 0.05
    """The same for one that fits more things than it names."""
    threshold: float = 0.6
    """The least probability of an answer that is returned."""


LIMITS = Limits()
