"""What a sentence says of a thing, and the other ways in which it may be meant."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from splatscout_ros.grounding.embedded import vocabulary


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
    landmarks: tuple["Description", ...] = ()
    """None stands for the robot."""
    side: str = ""
    """A value of `lexicon.SIDES`, as in "at the back of the shelf"."""

    def __str__(self) -> str:
        kind = f"at the {self.side} of" if self.side else self.kind
        return f"{kind}: {' and '.join(map(str, self.landmarks)) or 'the robot'}"

    @property
    def is_attachment(self) -> bool:
        return self.kind in ("of", "on") and bool(self.landmarks) and not self.place and not self.side

    @property
    def place(self) -> str:
        """The one of `vocabulary.PLACES` that it puts a thing in or on, if that is all it says."""
        landmark = self.landmarks[0] if self.landmarks and self.kind in ("on", "inside", "near", "touching") else None
        is_bare = landmark and landmark == Description(landmark.phrase) and not self.side
        return landmark.phrase if landmark and is_bare and landmark.phrase in vocabulary.PLACES else ""


@dataclass(frozen=True)
class Description:
    phrase: str
    """The noun in the singular, with the words that the models judge: "blue frying pan"."""
    plural: bool = False
    count: int = 0
    """0 if the sentence does not say."""
    is_any: bool = False
    """Any one will do."""
    ranks: tuple[Rank, ...] = ()
    relations: tuple[Relation, ...] = ()

    @property
    def least(self) -> int:
        """How many things must fit it."""
        return self.count or 1 + self.plural

    @property
    def is_open_ended(self) -> bool:
        """Whether more than `least` may."""
        return self.is_any or (self.plural and not self.count)

    @property
    def head(self) -> str:
        return self.phrase.partition(" of ")[0].split()[-1]

    @property
    def parent(self) -> "Description | None":
        return next((each.landmarks[0] for each in self.relations if each.kind == "of" and each.landmarks), None)

    @property
    def landmarks(self) -> list["Description"]:
        """The things that it is placed by, which have to be searched for."""
        return [landmark for each in self.relations if not each.place for landmark in each.landmarks]

    @property
    def wholes(self) -> list["Description"]:
        """What it is a part of, or fixed to, and what those are parts of in turn."""
        named = [each.landmarks[0] for each in self.relations if each.is_attachment]
        return [*named, *(further for whole in named if whole.parent for further in whole.wholes)]

    @property
    def involves_the_robot(self) -> bool:
        """Whether it, or any landmark of it, is placed by where the robot is."""
        is_ranked = any(each.order in ("nearest", "farthest") for each in self.ranks)
        is_placed = any(not each.landmarks for each in self.relations)
        return is_ranked or is_placed or any(each.involves_the_robot for each in self.landmarks)

    def __str__(self) -> str:
        """For an operator: "handle (of: top drawer)"."""
        amount = "any" if self.is_any else str(self.count or "") or "every" * self.plural
        ranks = [f"{each.order} #{each.place + 1}" if each.place else each.order for each in self.ranks]
        return " ".join(filter(None, [amount, *ranks, self.phrase, *(f"({each})" for each in self.relations)]))

    def related(self, *relations: Relation) -> "Description":
        return replace(self, relations=(*self.relations, *relations))

    def within(self, whole: "Description") -> "Description":
        """As a part of `whole`. If it already has a parent, that is what belongs to `whole`."""
        is_said_twice = self.parent == Description(whole.head)  # "the door handle of the black door"
        return self.reparented(self.parent.within(whole) if self.parent and not is_said_twice else whole)

    def reparented(self, parent: "Description") -> "Description":
        others = [each for each in self.relations if each.kind != "of"]
        side = next((each.side for each in self.relations if each.kind == "of"), "")
        return replace(self, relations=(Relation("of", (parent,), side), *others))


def readings(thing: Description) -> Iterator[Description]:
    """The description itself, and those of the same part that ask less of the detector's view of its parent."""
    parent = thing.parent
    if parent and parent.head in vocabulary.FLUSH and parent.ranks and not thing.ranks:
        # Flush drawers and doors hardly show, but the top drawer has the top handle.
        thing = replace(thing, ranks=parent.ranks, count=thing.count or parent.count * thing.plural)
        parent = replace(parent, ranks=(), plural=False, count=0)
        thing = thing.reparented(parent)
    yield thing
    if parent and (trailing := [each for each in parent.relations if each.kind not in ("of", "has")]):
        # "The armrest of the sofa next to the lamp" may say which armrest.
        kept = tuple(each for each in parent.relations if each not in trailing)
        yield from readings(thing.reparented(replace(parent, relations=kept)).related(*trailing))
    elif (
        parent
        and parent.parent
        and parent.phrase in vocabulary.FLUSH
        and len(parent.relations) + len(parent.ranks) == 1
    ):
        yield from readings(thing.reparented(parent.parent))
