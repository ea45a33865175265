"""A handle on which the camera measures no depth, with scripted stand-ins for SAM and the VLM."""

from dataclasses import replace

import numpy as np
import pytest
from support import room
from support.scripted import ColorSegmenter, painted, scripted_scout

from splatscout_ros.errors import Code
from splatscout_ros.geometry import pose
from splatscout_ros.geometry.camera import Camera
from splatscout_ros.geometry.frame import Frame
from splatscout_ros.models.mask import Mask
from splatscout_ros.perception.lifting.alignment import MaskAligner
from splatscout_ros.perception.lifting.carving import CarvingConfig
from splatscout_ros.perception.lifting.propagation import PropagationConfig
from splatscout_ros.perception.selection import CARVED_ID


def black(frames):
    return [replace(frame, depth=frame.depth * ~painted(frame.color, room.RED)) for frame in frames]


def test_it_is_recovered_from_its_outlines():
    scout = scripted_scout(frames=black(room.frames()))
    [part] = scout.ground("handle").parts
    np.testing.assert_allclose(part.pose[:3, 3], room.HANDLE_BOX_CENTRE, atol=0.01)  # what a gripper allows
    np.testing.assert_allclose(part.pose[:3, :3], [[1, 0, 0], [0, 0, 1], [0, -1, 0]], atol=0.05)
    assert part.depth_support < 0.05
    assert (part.gaussians.ids == CARVED_ID).all()
    np.testing.assert_allclose(scout.refresh(part.id).parts[0].pose, part.pose, atol=0.02)


@pytest.mark.parametrize("hindrance", ["the image's edge", "a post"])
def test_it_is_whole_though_the_first_view_shows_only_some(hindrance):
    aim, post = (
        (-0.17, []) if "edge" in hindrance else (0, [room.block((0.06, 0.62, 0.5), (0.08, 0.01, 0.1), (9, 9, 9))])
    )
    camera = Camera(room.INTRINSICS, pose.look_at((aim, 0.43, 0.52), (aim, 0.8, 0.5)))
    close = Frame("close", 1, camera, *room.shoot(camera, room.furniture() + post))
    [part] = scripted_scout(frames=black([close, *room.frames()])).ground("handle").parts
    assert part.pose[1, 3] == pytest.approx(room.HANDLE_BOX_CENTRE[1], abs=0.01)
    assert part.pose[0, 3] == pytest.approx(0, abs=0.005)
    assert part.size[0] == pytest.approx(0.16, abs=0.015)


def test_views_along_the_bar_leave_its_distance_open():
    cameras = [Camera(room.INTRINSICS, pose.look_at((x, 0.1, 0.5), (x, 0.8, 0.5))) for x in np.arange(-2, 3) * 0.125]
    bar = [*room.furniture(handle=False), room.block(room.HANDLE_CENTRE, (0.3, 0.016, 0.016), room.RED)]
    frames = [Frame(str(n), n, camera, *room.shoot(camera, bar)) for n, camera in enumerate(cameras)]
    assert scripted_scout(frames=black(frames)).ground("handle").code == Code.POOR_GEOMETRY


def test_masks_that_follow_the_drawer_do_not_vouch_for_it():
    class Spilling(ColorSegmenter):
        def segment(self, crop, prompts):
            everything = [[Mask(crop, np.ones(crop.size[::-1], bool))] for _ in prompts]
            return super().segment(crop, prompts) if len(prompts) == 1 else everything

    scout = scripted_scout(frames=black(room.frames()))
    scout.tools.segmenter = Spilling()
    assert scout.ground("handle").code == Code.POOR_GEOMETRY


@pytest.mark.parametrize("pulled", [0.03, 0.15])
def test_its_old_place_is_not_given_once_the_drawer_is_pulled(pulled):
    scout = scripted_scout(frames=black(room.frames()))
    [old] = scout.ground("handle").parts
    for frame in black(room.frames(blocks=room.furniture(pulled), first=8)):
        scout.add(frame)
    outcomes = scout.ground("handle"), scout.refresh(old.id)
    places = np.reshape([part.pose[:3, 3] for outcome in outcomes for part in outcome.parts], (-1, 3))
    assert np.abs(places - room.HANDLE_BOX_CENTRE + (0, pulled, 0)).max(initial=0) < 0.01


def test_it_is_not_given_once_it_is_taken_off():
    scout = scripted_scout(frames=black(room.frames()) + room.frames(blocks=room.furniture(handle=False), first=8))
    assert scout.ground("handle").code in (Code.STALE, Code.NOT_FOUND)


def test_its_thresholds_come_from_the_toolkit():
    scout = scripted_scout(frames=black(room.frames()))
    scout.tools.propagation = PropagationConfig(carving=CarvingConfig(least_views=99))
    assert scout.ground("handle").code == Code.POOR_GEOMETRY


def test_the_aligner_reaches_the_position_error():
    scout = scripted_scout(frames=black(room.frames()))
    [usual] = scout.ground("handle").parts
    scout.tools.propagation = PropagationConfig(aligner=MaskAligner(least_doubt=3, reach=0.5))
    assert scout.ground("handle").parts[0].position_error > 1.5 * usual.position_error


def test_it_is_followed_with_its_drawer_after_a_restart(tmp_path):
    scout = scripted_scout(frames=black(room.frames()))
    [old] = scout.ground("handle").parts
    scout.save(tmp_path / "a.map")
    scout.load(tmp_path / "a.map")
    for frame in black(room.frames(blocks=room.furniture(0.1), first=8)):
        scout.add(frame)
    [new] = scout.refresh(old.id).parts
    assert new.id == old.id
    np.testing.assert_allclose(new.pose[:3, 3], room.HANDLE_BOX_CENTRE - (0, 0.1, 0), atol=0.01)
