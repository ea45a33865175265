"""A generated room as the benchmarks use it: its meshes, its trials with their truth, its map and its follow-ups.

Importing this loads no Mesa, beside which SAM crashes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from scripts.scenes import moves, truth
from scripts.scenes.prop import Prop
from scripts.scenes.rooms import furnished
from splatscout_ros.captures.scannetpp import Mesh
from splatscout_ros.evaluation.benchmarks.partref import PartRefCase
from splatscout_ros.evaluation.benchmarks.partref_labels import MeshQuery
from splatscout_ros.evaluation.case import Sources
from splatscout_ros.evaluation.maps import MapSource, SceneMap
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.geometry.joint import Joint
from splatscout_ros.grounding.goal import Hint
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.settings import Settings

TUNING, HELD_OUT = ("galley",), ("canteen", "studio")
SURFACES = ("countertop", "desk", "table")

Kind = Literal["drawer", "door", "sliding door", "decoy", "thing", "surface"]


@dataclass(frozen=True, eq=False)
class Target:
    """A handle or knob, a loose thing, or a surface."""

    room: Prop
    path: str
    text: str
    """A sentence that names it and nothing else."""

    @cached_property
    def prop(self) -> Prop:
        return self.room.only(self.path)

    @property
    def panel(self) -> str:
        """The path of what carries a pull. A whole object's is its own."""
        return self.path.rpartition("/")[0] or self.path

    @property
    def kind(self) -> Kind:
        if self.panel == self.path:
            return "surface" if self.path in SURFACES else "thing"
        if not self.joint.moves:
            return "decoy"
        if self.joint.type == "revolute":
            return "door"
        return "drawer" if truth.label(self.panel) == "drawer" else "sliding door"

    @property
    def joint(self) -> Joint:
        """The truth, in the product's conventions. A hinge lies in the door's front face, along its edge."""
        if (true := self.prop.pieces[0].joint) is None:
            return Joint("none")
        if true.pivot is None:
            return Joint(
                "prismatic", true.axis, self.prop.vertices.mean(axis=0), true.opening * true.travel, (0, true.travel)
            )
        swing = float(np.radians(abs(true.travel)))
        return Joint("revolute", np.sign(true.travel) * true.axis, true.pivot, true.opening * swing, (0, swing))

    @cached_property
    def query(self) -> MeshQuery:
        role = "object" if self.panel == self.path else "part_target"
        return MeshQuery(self.path, self.text, role, vertices=(truth.vertex_indices(self.room, self.path),))


@dataclass(frozen=True, eq=False)
class Visit:
    """A few later frames, which show a target in the room as it is by then."""

    target: Target
    folder: Path
    """Holds `iphone/`."""

    def frames(self) -> Iterator[Frame]:
        """Named `FOLDER/frame_000000` and so on, unlike those of the scan."""
        for frame in self._case.capture(Settings()):
            assert isinstance(frame, Frame)
            yield replace(frame, name=f"{self.folder.name}/{frame.name}")

    def hints(self, keyframes: Sequence[Keyframe]) -> list[Hint]:
        """The box oracle, in the best of these frames that became a keyframe."""
        prefix = f"{self.folder.name}/"
        own = [replace(each, name=each.name.removeprefix(prefix)) for each in keyframes if each.name.startswith(prefix)]
        return [replace(hint, frame=prefix + hint.frame) for hint in self._case.true_boxes(self.target.query, own)]

    @cached_property
    def _case(self) -> PartRefCase:
        case = PartRefCase(self.folder.name, Sources(self.folder.parent, self.folder))
        case.scan.mesh = _mesh_of(self.target.room)
        case.queries = [self.target.query]
        return case


class Site:
    """One room of `python -m scripts.scenes doors -o ROOT`."""

    def __init__(self, root: Path, scene: str) -> None:
        self.root, self.scene, self.room = root, scene, furnished(scene)
        self.contents = self.room.contents
        self.targets = [
            Target(self.contents, query.targets[0], query.text)
            for query in self.room.queries
            if len(query.targets) == 1
        ]

    @cached_property
    def case(self) -> PartRefCase:
        """Its queries are those of `targets`."""
        case = PartRefCase(self.scene, Sources(self.root, self.root / "partref", "iphone"))
        written, made = case.scan.mesh.vertices, self.contents.vertices
        if written.shape != made.shape or not np.allclose(written, made, atol=1e-5):
            raise ValueError(f"the {self.scene} in {self.root} is not the one that scripts/scenes makes")
        case.queries = [target.query for target in self.targets]
        return case

    def map(self, folder: Path, settings: Settings, tools: Toolkit) -> SceneMap:
        """From `folder/SCENE.map`, or built into `folder` when first used."""
        return SceneMap(self.case, MapSource(folder), settings, tools)

    def hints(self, target: Target, keyframes: Sequence[Keyframe]) -> list[Hint]:
        """The box oracle, among keyframes of the scan."""
        return self.case.true_boxes(target.query, keyframes)

    def follow_ups(self) -> Iterator[tuple[Target, Visit]]:
        """Each pull as it was scanned, and frames in which its panel alone is 10 cm or 20 degrees further open."""
        for panel in self.room.moved:
            before = next(target for target in self.targets if target.panel == panel)
            after = replace(before, room=moves.after_move(self.contents, panel))
            yield before, Visit(after, moves.follow_up_folder(self.root, self.scene, panel))


@lru_cache(2)
def _mesh_of(room: Prop) -> Mesh:
    vertices = room.vertices.astype(np.float32)
    return Mesh(vertices, room.faces.astype(np.int32), np.zeros(vertices.shape, np.uint8))
