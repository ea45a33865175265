"""Asks for things in the demo kitchen, alone and as one of 13 rooms, with the default policy.

python -m benchmarks.building KITCHEN.map OTHER.map [OTHER.map ...]. The others are repeated in a grid around it.
"""

import argparse
from dataclasses import replace
from itertools import cycle, product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import heading, row
from splatscout_ros.mapping.mapper import Mapper
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.store import load_map, save_map
from splatscout_ros.scout import Scout
from splatscout_ros.settings import Settings

PITCH = 8.0  # metres between rooms
OTHERS = 12
QUESTIONS = (
    "the kettle",
    "the toaster",
    "the microwave",
    "the handle of the kettle",
    "the blue mug nearest the kettle",
    "the frying pan on the stove",
    "the leftmost knob of the stove",
    "the handle of the mug nearest the toaster",
)


def joined(kitchen: Path, others: list[Path]) -> MapSnapshot:
    """Side by side as they are, so that only the search is put to the test and not the map's limits."""
    rooms = [load_map(kitchen)]
    places = [place for place in product((0, 1, -1, 2), repeat=2) if any(place)][:OTHERS]
    for place, path in zip(places, cycle(others)):
        mapper, shift = Mapper(Settings().map, load_map(path)), np.eye(4)
        shift[:2, 3] = np.multiply(place, PITCH)
        mapper.move(shift)
        named = (replace(each, name=f"{place} {each.name}") for each in mapper.snapshot().keyframes)
        rooms.append(replace(mapper.snapshot(), keyframes=tuple(named)))
    chunks, keyframes = (sum((getattr(room, name) for room in rooms), ()) for name in ("chunks", "keyframes"))
    return replace(rooms[0], chunks=chunks, keyframes=keyframes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kitchen", type=Path)
    parser.add_argument("others", type=Path, nargs="+")
    arguments, settings = (
        parser.parse_args(),
        Settings().updated({"map.max_gaussians": 20_000_000, "map.max_keyframes": 5000}),
    )
    with TemporaryDirectory() as folder:
        save_map(joined(arguments.kitchen, arguments.others), path := Path(folder, "building.map"))
        alone, building = Scout.open(arguments.kitchen, settings), Scout.open(path, settings)
    building.tools = alone.tools
    alone.index()
    print(f"{building.index()} of {len(building.snapshot().keyframes)} keyframes are indexed")
    heading("Question", "Among 13", "Alone", "Apart")
    for question in QUESTIONS:
        outcomes = building.ground(question), alone.ground(question)
        places = [each.parts[0].pose[:3, 3] for each in outcomes if each.parts]
        apart = f"{1000 * np.linalg.norm(places[0] - places[1]):.0f} mm" if len(places) == 2 else ""
        row(question, *(f"{each.code.name}, {each.seconds:.1f} s" for each in outcomes), apart)


if __name__ == "__main__":
    main()
