from dataclasses import replace

import numpy as np
from support import room
from support.scripted import painted, scripted_scout

from splatscout_ros.mapping.change import ChangeConfig, gone_surfaces
from splatscout_ros.mapping.keyframe import Label
from splatscout_ros.mapping.store import load_map
from splatscout_ros.settings import Settings

KEEP_ALL = Settings().updated({"map.keep_all_frames": True})


def labelled_share(keyframe):
    return np.mean(keyframe.labels()[painted(keyframe.photograph(), room.GREEN)] == Label.CHANGED)


def test_a_thing_that_goes_is_labelled_and_one_that_comes_back_is_whole_again(tmp_path):
    scout = scripted_scout(KEEP_ALL, room.frames())
    first = scout.snapshot().keyframes[3]
    for frame in room.frames(blocks=room.furniture(cube=False), first=8):
        scout.add(frame)
    scout.save(tmp_path / "a.map")
    gone = load_map(tmp_path / "a.map").keyframes[3]
    assert (gone.jpeg.read(), gone.depth_png.read()) == (first.jpeg.read(), first.depth_png.read())
    assert labelled_share(gone) > 0.95
    assert not gone.sees(room.CUBE_CENTRE[None])[0]

    scout.load(tmp_path / "a.map")
    for frame in room.frames(first=16):
        scout.add(frame)
    np.testing.assert_array_equal(scout.snapshot().keyframes[3].color(), first.color())


def test_another_thing_in_the_same_place_does_not_take_the_label_back():
    other = [*room.furniture(cube=False), room.block(room.CUBE_CENTRE, (0.08,) * 3, (240, 20, 230))]
    frames = room.frames() + room.frames(blocks=room.furniture(cube=False), first=8) + room.frames(8, other, 16)
    assert labelled_share(scripted_scout(KEEP_ALL, frames).snapshot().keyframes[3]) > 0.95


def test_a_thing_that_depth_sees_past_but_colour_still_shows_has_not_gone():
    bare = room.frames(blocks=room.furniture(cube=False), first=8)
    later = [replace(frame, color=whole.color) for frame, whole in zip(bare, room.frames(), strict=True)]
    assert not any(k.changed.any() for k in scripted_scout(KEEP_ALL, room.frames() + later).snapshot().keyframes)


def test_the_robot_is_told_from_what_gave_no_return(tmp_path):
    [frame] = room.frames(1)
    robot = np.zeros(frame.depth.shape, bool)
    robot[200:, :50] = True
    frame.depth[200:, :50] = frame.depth[:20, :20] = 0
    scripted_scout(frames=[replace(frame, robot=robot)]).save(tmp_path / "a.map")
    labels = load_map(tmp_path / "a.map").keyframes[0].labels()
    assert (labels[220, 20], labels[10, 10], labels[120, 160]) == (Label.ROBOT, Label.NO_RETURN, Label.MEASURED)


def test_the_least_change_can_be_set():
    camera, vanished = room.frames(1)[0].camera, np.zeros((3, room.INTRINSICS.height, room.INTRINSICS.width))
    vanished[:, 100:104, 100:104] = 1
    assert len(gone_surfaces(vanished, camera)[0]) == 0
    assert len(gone_surfaces(vanished, camera, ChangeConfig(least_cells=(1, 1)))[0]) == 16
