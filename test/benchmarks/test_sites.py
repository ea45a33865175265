from collections import Counter
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("trimesh")
pytest.importorskip("embreex")

from benchmarks.sites import HELD_OUT, TUNING, Site
from scripts.scenes import shapes
from scripts.scenes.cameras import hand_held
from scripts.scenes.caster import Caster
from scripts.scenes.props import appliances
from scripts.scenes.rough import RoughScan
from splatscout_ros.geometry import pose


@pytest.fixture(scope="module")
def sites():
    """With a small cube in place of each mesh from the asset wheels."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(appliances, "asset", lambda material, _: shapes.slab(material, (0.02, 0.02, 0.02)))
        return {scene: Site(Path("unwritten"), scene) for scene in (*TUNING, *HELD_OUT)}


def test_the_held_out_rooms_have_enough_of_each_kind_and_no_sentence_twice(sites):
    kinds = Counter(target.kind for scene in HELD_OUT for target in sites[scene].targets)
    assert kinds == {"drawer": 27, "door": 26, "thing": 16, "sliding door": 4, "decoy": 4, "surface": 3}
    for site in sites.values():
        assert (
            len({each.text for each in site.targets}) == len({each.path for each in site.targets}) == len(site.targets)
        )


def test_the_true_joint_carries_each_pull_to_where_its_follow_up_has_it(sites):
    pairs = [pair for site in sites.values() for pair in site.follow_ups()]
    assert len(pairs) == 24
    for before, visit in pairs:
        joint, after = before.joint, visit.target
        assert after.joint.position - joint.position == pytest.approx(np.radians(20) if before.kind == "door" else 0.1)
        assert np.allclose(pose.apply(joint.motion(after.joint.position), before.prop.vertices), after.prop.vertices)
        assert np.array_equal(before.room.without(before.panel).vertices, after.room.without(before.panel).vertices)


@pytest.mark.parametrize("scene", [*TUNING, *HELD_OUT])
def test_every_joint_opens_outwards_for_a_whole_trial_and_hits_nothing(sites, scene):
    site = sites[scene]
    caster, paths = Caster(site.contents), np.array([f"{piece.path}/" for piece in site.contents.pieces])
    for target in (each for each in site.targets if each.joint.moves):
        joint, pull = target.joint, target.prop.vertices
        end = joint.position + (np.radians(60) if target.kind == "door" else 0.15)
        assert end <= joint.limits[1]
        track = np.array([pose.apply(joint.motion(each), pull) for each in np.linspace(joint.position, end, 7)])
        distances, pieces = caster.cast(track[:-1].reshape(-1, 3), np.diff(track, axis=0).reshape(-1, 3) + 1e-9)
        assert np.char.startswith(paths[pieces[distances < 1]], f"{target.panel}/").all()
        outwards = (track[1] - track[0]).mean(axis=0) @ -target.prop.pieces[0].grip.approach
        assert outwards == pytest.approx(0) if target.kind == "sliding door" else outwards > 0.02


@pytest.mark.parametrize("frames", [1, 8])
def test_a_revisit_has_the_scans_mount_and_errors_of_its_size(sites, frames):
    rng = np.random.default_rng(0)
    path = hand_held(sites["galley"].room.scan, 100, rng)
    scan = RoughScan.of(path, rng)
    again = scan.revisit(path[:frames], rng)
    assert np.array_equal(again.hand_eye, scan.hand_eye)
    assert np.allclose(again.true[:, :3, 2:], path[:frames, :3, 2:])
    assert len(again.colour_poses()) == frames
    assert 0.001 < np.linalg.norm((again.reported - again.true)[:, :3, 3], axis=1).max() < 0.06
