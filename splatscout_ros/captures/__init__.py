"""Readers and writers of datasets, bags and sensor messages. Each reader loads its libraries when it is used."""

from functools import partial
from pathlib import Path
from typing import Literal

from splatscout_ros.captures.capture import Capture
from splatscout_ros.errors import BadInputError
from splatscout_ros.geometry.frame import Correction
from splatscout_ros.settings.sensor import SensorSettings

__all__ = ["Capture", "Correction", "Stream", "open_capture"]

Stream = Literal["dslr", "iphone"]


def open_capture(path: Path, settings: SensorSettings, stream: Stream | None = None) -> Capture:
    """Open a capture of any known layout. `stream` chooses the camera of a ScanNet++ scene."""
    from splatscout_ros.captures.inspection import inspected

    capture = _open_by_layout(path, settings, stream)
    capture.pass_through(partial(inspected, path, settings))
    return capture


def _open_by_layout(path: Path, settings: SensorSettings, stream: Stream | None) -> Capture:
    from splatscout_ros.captures import scannetpp
    from splatscout_ros.captures.folders import colmap, scannet, transforms_json, tum

    if not path.exists():
        raise BadInputError(f"{path}: No such file or directory")
    if (capture := scannetpp.open_if_scene(path, settings, stream)) is not None:
        return capture
    if stream:
        raise BadInputError(f"--stream is for ScanNet++ scenes, and {path} has no dslr or iphone folder")
    if metadata := _first_file(path, "metadata.yaml"):
        return _open_bag(metadata.parent, settings)
    if document := _first_file(path, "transforms.json", "transforms_train.json", suffixes=(".json",)):
        return transforms_json.open_transforms(document, settings)
    if index := _first_file(path, "rgb.txt"):
        return tum.open_tum(index.parent, settings)
    if (path / "color").is_dir() and (path / "pose").is_dir():
        return scannet.open_scannet(path, settings)
    if model := colmap.find_model(path):
        return colmap.open_colmap(model, settings)
    return _open_bag(path, settings)


def _open_bag(path: Path, settings: SensorSettings) -> Capture:
    from splatscout_ros.captures.bags.reader import open_bag
    from splatscout_ros.captures.bags.recording import storage_files

    if not storage_files(path):
        raise BadInputError(f"{path} is not a capture: {_advice(path)}")
    return open_bag(path, settings)


def _first_file(path: Path, *names: str, suffixes: tuple[str, ...] = ()) -> Path | None:
    """`path` itself if it is a file with one of these names or suffixes, or else the first of `names` inside it."""
    if path.is_file():
        return path if path.name in names or path.suffix.lower() in suffixes else None
    return next((path / name for name in names if (path / name).is_file()), None)


def _advice(path: Path) -> str:
    if (path / "metadata.yaml").is_file():
        return "it has a metadata.yaml, but no .mcap or .db3 file"
    if any(path.glob("*.sens")) or path.suffix == ".sens":
        return "export the frames of a .sens file with ScanNet's SensReader"
    if scene := next(
        (s for root in ("*", "data/*") for name in ("dslr", "iphone") for s in path.glob(f"{root}/{name}")), None
    ):
        return f"name one ScanNet++ scene, such as {scene.parent}"
    return "expected a bag, a ScanNet++ scene, or a transforms.json, COLMAP, TUM RGB-D or ScanNet folder"
