"""PartRef-ScanNet++: masks cast from the mesh into the DSLR's test frames. Also boxes in space, on the same labels."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from splatscout_ros.atomic import write_whole
from splatscout_ros.captures.folders.text_files import Matrix, as_array, read_json, rigid
from splatscout_ros.captures.scannetpp import ScanNetPPScene, View
from splatscout_ros.evaluation import keys
from splatscout_ros.evaluation.answer import Answer, Region, Vertices, checked_rows
from splatscout_ros.evaluation.benchmarks.partref_labels import Labels, MeshQuery
from splatscout_ros.evaluation.case import Case, Comparison, Query, Score, Sources
from splatscout_ros.evaluation.patch import Patch, bounds_of
from splatscout_ros.evaluation.surface import Surface
from splatscout_ros.geometry.arrays import Bools, Floats, Ints
from splatscout_ros.geometry.box import Box
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.grounding.goal import Hint
from splatscout_ros.mapping.crop import Crop
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.settings import Settings

LEAST_TRUE_PIXELS = 300  # for a test frame to count
LEAST_HINT_PIXELS = 4
TRUE_POSES = "iphone/true_poses.json"
"""In a generated scene whose poses are noisy: where each image was really taken, by frame name."""


def scene_ids(sources: Sources) -> list[str]:
    return sorted(path.stem for path in (sources.labels / "queries").glob("[!.]*.json"))


class PartRefCase(Case):
    @property
    def folder(self) -> Path:
        root = self.sources.scenes
        return (root / "data" if (root / "data").is_dir() else root) / self.id

    @cached_property
    def scan(self) -> ScanNetPPScene:
        return ScanNetPPScene(self.folder)

    @cached_property
    def queries(self) -> Sequence[MeshQuery]:
        return list(Labels(self.sources.labels, self.id, self.scan).queries(self.notes))

    def depth_from_mesh(self, settings: Settings) -> bool:
        return self.capture(settings).depth_from_mesh

    def score(self, query: Query, answer: Answer) -> Score:
        comparisons = []
        for name, truth in self.truth(query).items():
            if truth.area >= LEAST_TRUE_PIXELS:
                view = self._views[name]
                prediction = answer.seen(view.camera).keeping(view.keep)
                comparisons.append(Comparison(name, partial(np.asarray, view.color), truth, prediction))
        return Score.of_masks(comparisons)

    def truth(self, query: Query) -> dict[str, Patch]:
        """The true mask in each test frame, less the anonymised pixels."""
        if not query.targets:
            return {}
        vertices = np.unique(np.concatenate(self._vertices(query)))
        key = keys.digest(self._scan_key, vertices.tobytes())
        path = self.sources.kept / f"{key}.npz" if self.sources.kept else None
        if path and path.is_file():
            with np.load(path) as kept:
                return {name: Patch(Box(*kept[f"box {name}"].tolist()), kept[name]) for name in self._views}
        surface = Surface(self.scan.mesh, vertices)
        truth = {name: surface.seen(view.camera).keeping(view.keep) for name, view in self._views.items()}
        if path:
            _keep(truth, path)
        return truth

    def true_boxes(self, query: Query, keyframes: Sequence[Keyframe]) -> list[Hint]:
        cameras, hints = [self._true_camera(keyframe.name, keyframe.camera) for keyframe in keyframes], []
        for vertices in self._vertices(query) if keyframes else ():
            surface = Surface(self.scan.mesh, vertices)
            best = int(np.argmax([surface.rough_area(camera) for camera in cameras]))
            if (patch := surface.seen(cameras[best])).area >= LEAST_HINT_PIXELS:
                hints.append(Hint(keyframes[best].name, patch.box))
        return hints

    def true_masks(self, query: Query, crop: Crop) -> list[Bools]:
        camera = self._true_camera(crop.keyframe.name, crop.camera.turned(-crop.turns)).turned(crop.turns)
        surfaces = (Surface(self.scan.mesh, vertices) for vertices in self._vertices(query))
        return [surface.seen(camera).within(camera.intrinsics.box) for surface in surfaces]

    def region_of_vertices(self, vertices: Ints) -> Region:
        return Vertices(self.scan.mesh, checked_rows(vertices, len(self.scan.mesh.vertices), "vertices"))

    def _vertices(self, query: Query) -> tuple[Ints, ...]:
        return next(own.vertices for own in self.queries if own is query)

    def _true_camera(self, name: str, camera: Camera) -> Camera:
        return replace(camera, world_from_camera=self._true_poses.get(name, camera.world_from_camera))

    @cached_property
    def _true_poses(self) -> dict[str, Floats]:
        if not (self.folder / TRUE_POSES).is_file():
            return {}
        poses = read_json(self.folder / TRUE_POSES, dict[str, Matrix])
        return {name: rigid(as_array(matrix), name) for name, matrix in poses.items()}

    @cached_property
    def _views(self) -> dict[str, View]:
        return {view.name: view for view in self.scan.test_views()}

    @cached_property
    def _scan_key(self) -> str:
        return keys.files_digest(self.folder / "scans", self.folder / "dslr") + keys.code_digest(keys.TRUTH_CODE)


class BoxCase(PartRefCase):
    """IoU of the upright boxes around the true vertices and around the answer, as OpenTarget is scored."""

    def score(self, query: Query, answer: Answer) -> Score:
        if not query.targets:
            return Score({})
        true = bounds_of(self.scan.mesh.vertices[np.concatenate(self._vertices(query))])
        return Score({"box": box_iou(true, bounds_of(answer.region.points)) if answer.region else 0.0})


def box_iou(first: Floats, second: Floats) -> float:
    """Of two boxes with (2, 3) low and high corners. One without volume gives 0."""
    shared = (np.minimum(first[1], second[1]) - np.maximum(first[0], second[0])).clip(0).prod()
    return float(shared and shared / (np.ptp(first, axis=0).prod() + np.ptp(second, axis=0).prod() - shared))


def _keep(truth: dict[str, Patch], path: Path) -> None:
    arrays = {name: patch.pixels for name, patch in truth.items()}
    arrays |= {f"box {name}": np.array(patch.box) for name, patch in truth.items()}
    np.savez_compressed(data := io.BytesIO(), allow_pickle=False, **arrays)
    write_whole(path, data.getvalue())
