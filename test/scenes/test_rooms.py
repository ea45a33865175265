import json
from collections import Counter
from typing import get_args

import numpy as np
import pytest
from scipy.spatial import KDTree

pytest.importorskip("trimesh")
pytest.importorskip("embreex")

from scripts.scenes import labels, shapes
from scripts.scenes.arrays import unit
from scripts.scenes.cameras import hand_held
from scripts.scenes.caster import Caster
from scripts.scenes.props import appliances, tableware
from scripts.scenes.room import Role
from scripts.scenes.rooms import ROOMS


@pytest.fixture(scope="module", params=ROOMS)
def room(request):
    """A room with a small cube in place of each mesh from the asset wheels."""
    with pytest.MonkeyPatch.context() as patch:
        for module in (appliances, tableware):
            patch.setattr(module, "asset", lambda material, _: shapes.slab(material, (0.02, 0.02, 0.02)))
        return ROOMS[request.param](np.random.default_rng(0))


def test_queries_are_distinct_and_cover_every_role(room):
    roles = Counter(query.role for query in room.queries)
    assert min(roles[role] for role in get_args(Role)) >= 4
    assert len({query.text for query in room.queries}) == len(room.queries) >= 38
    for query in room.queries:
        assert min(len(query.targets), 2) == {"absent": 0, "multi": 2}.get(query.role, 1)


def test_written_labels_resolve_and_one_handle_is_depthless(room, tmp_path):
    labels.write_partref(tmp_path, "room", room)
    asked = json.loads((tmp_path / "queries/room.json").read_text())["queries"]
    parts = {part["part_id"]: part for part in json.loads((tmp_path / "anno/room/parts.json").read_text())["parts"]}
    objects = {
        thing["obj_id"]: thing for thing in json.loads((tmp_path / "anno/room/objects.json").read_text())["objects"]
    }
    for target in (target for query in asked for target in query["targets"]):
        assert (parts[target["part_id"]] if target["kind"] == "part" else objects[target["obj_id"]])["n_verts"] > 0
    asked_parts = [parts[query["targets"][0]["part_id"]] for query in asked if query["role"] == "part_target"]
    assert sum("approach" in part for part in asked_parts) >= 8
    assert all("approach" in part for part in parts.values() if part["label"] in ("handle", "knob"))
    assert sum(query.get("depthless", False) for query in asked) == 1


def test_the_room_is_closed_and_the_scan_stays_clear_of_its_contents(room):
    rng = np.random.default_rng(0)
    eyes = hand_held(room.scan, 500, rng)[:, :3, 3]
    distances, _ = Caster(room.contents).cast(np.repeat(eyes, 20, axis=0), unit(rng.normal(size=(10_000, 3))))
    assert np.isfinite(distances).all()
    assert KDTree(room.contents.vertices).query(eyes)[0].min() > 0.3
