"""Shapes, mesh files and where they are found, and descriptions that must not be trusted."""

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.robots import link, urdf

from splatscout_ros.errors import BadInputError
from splatscout_ros.sensors.self_filter import limits
from splatscout_ros.sensors.self_filter.distance_field import distance_field
from splatscout_ros.sensors.self_filter.urdf import read_urdf

SIZE = np.array([0.1, 0.2, 0.3])
BALL = link("ball", 'sphere radius="0.05"')


def solid(field):
    """The least and the greatest corner of the voxels inside."""
    points = field.corner + (np.argwhere(field.distances == 0) + 0.5) * field.voxel
    return np.array([points.min(axis=0), points.max(axis=0)])


def assert_spans(text, size, centre=(0, 0, 0), folders=()):
    model = read_urdf(text, folders)
    assert model.faults == {}
    (field,) = model.links.values()
    np.testing.assert_allclose(solid(field), np.add(centre, [[-0.5], [0.5]] * np.array(size)), atol=field.voxel)


def write_box(path, gain=1.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.creation.box(SIZE * gain).export(path)
    return path


@pytest.mark.parametrize(
    ("geometry", "origin", "size"),
    [
        ('box size="0.1 0.2 0.3"', "", SIZE),
        ('box size="0.1 0.2 0.3"', 'rpy="1.5708 0 1.5708"', (0.3, 0.1, 0.2)),
        ('cylinder radius="0.05" length="0.4"', "", (0.1, 0.1, 0.4)),
        ('sphere radius="0.07"', "", (0.14, 0.14, 0.14)),
    ],
)
def test_a_primitive_lies_at_its_origin(geometry, origin, size):
    assert_spans(urdf(link("a", geometry, origin=f'xyz="1 2 3" {origin}')), size, (1, 2, 3))


@given(st.integers(0, 1000))
def test_the_field_gives_the_distance_to_a_turned_box(seed):
    random = np.random.default_rng(seed)
    size, turn = random.uniform(0.002, 0.08, 3), Rotation.random(rng=random).as_matrix()
    field = distance_field(trimesh.creation.box(size).triangles @ turn.T)
    centres = field.corner + (np.moveaxis(np.indices(field.distances.shape), 0, -1) + 0.5) * field.voxel
    true = np.linalg.norm((np.abs(centres @ turn) - size / 2).clip(0), axis=-1)
    assert np.abs(field.distances * field.voxel - true).max() < field.voxel


@pytest.mark.parametrize("name", ["a.stl", "a.obj", "a.dae", "with space.stl"])
def test_a_mesh_is_scaled(tmp_path, name):
    uri = write_box(tmp_path / name, 1000).as_uri()
    assert_spans(urdf(link("a", f'mesh filename="{uri}" scale="0.001 -0.002 0.001"')), SIZE * (1, 2, 1))


def test_collada_has_its_unit_and_its_nodes_transforms(tmp_path):
    path = write_box(tmp_path / "a.dae", 100)
    text = path.read_text().replace("</asset>", '<unit name="cm" meter="0.01"/></asset>', 1)
    path.write_text(text.replace("<instance_geometry", "<translate>50 0 0</translate><instance_geometry"))
    assert_spans(urdf(link("a", f'mesh filename="{path}"')), SIZE, (0.5, 0, 0))


def test_a_package_is_found_in_its_workspace_or_in_a_copy(tmp_path, monkeypatch):
    text = urdf(link("a", 'mesh filename="package://arm/meshes/a.stl"'))
    assert "sensor.mesh_folders" in read_urdf(text).faults["a"]
    write_box(tmp_path / "copy/meshes/a.stl", 2)
    write_box(tmp_path / "copy/a.stl", 3)
    assert_spans(text, 2 * SIZE, folders=[tmp_path / "copy"])
    assert_spans(text.replace("package://", "file:///opt/robot/share/"), 2 * SIZE, folders=[tmp_path / "copy"])
    write_box(tmp_path / "install/share/arm/meshes/a.stl")
    monkeypatch.setenv("AMENT_PREFIX_PATH", f"{tmp_path}/other:{tmp_path}/install")
    assert_spans(text, SIZE, folders=[tmp_path / "copy"])


def test_the_collision_shape_stands_in_for_a_missing_visual_one():
    collision = '<collision><geometry><box size="0.1 0.2 0.3"/></geometry></collision></link>'
    assert_spans(urdf(link("a", 'mesh filename="package://arm/a.dae"').replace("</link>", collision)), SIZE)
    assert_spans(urdf(BALL.replace("</link>", collision)), (0.1, 0.1, 0.1))


def test_what_ros_tolerates_is_read():
    extra = '<!-- é --><gazebo><sensor:camera name="c"/></gazebo><joint name="j"/><link name="empty"/>'
    assert_spans("\n" + urdf(BALL, extra).replace("<robot", '<robot xmlns="urn:robot"'), (0.1, 0.1, 0.1))


@pytest.mark.parametrize(
    ("geometry", "words"),
    [
        ('mesh filename="https://example.invalid/a.stl"', "not fetched"),
        ('mesh filename="file://FOLDER/a.txt"', "not an STL"),
        ('mesh filename="FOLDER/folder.stl"', "not found"),
        ('mesh filename="FOLDER/damaged.dae"', "not XML"),
        ('mesh filename="FOLDER/damaged.stl"', "damaged.stl"),
        ('mesh filename="FOLDER/entities.dae"', "DOCTYPE"),
        ('mesh filename="FOLDER/instances.dae"', "too large"),
        ('mesh filename="FOLDER/millimetres.stl"', "check its scale"),
        ("mesh", "malformed"),
        ('capsule radius="1" length="1"', "capsule"),
        ('box size="1 1"', "malformed"),
        ('sphere radius="nan"', "not finite"),
    ],
)
def test_a_bad_link_is_named_and_the_others_are_kept(tmp_path, geometry, words):
    (tmp_path / "folder.stl").mkdir()
    for name in ("damaged.dae", "damaged.stl"):
        (tmp_path / name).write_text("nonsense")
    (tmp_path / "entities.dae").write_text('<!DOCTYPE a [<!ENTITY b "c">]><COLLADA>&b;</COLLADA>')
    write_box(tmp_path / "millimetres.stl", 1000)
    twice = (f'<node id="n{i + 1}">{f"""<instance_node url="#n{i}"/>""" * 2}</node>' for i in range(40))
    library = f'<library_nodes><node id="n0"/>{"".join(twice)}</library_nodes><library_visual_scenes>'
    text = write_box(tmp_path / "instances.dae").read_text().replace("<library_visual_scenes>", library)
    text = text.replace("<instance_geometry", '<instance_node url="#n40"/><instance_geometry')
    (tmp_path / "instances.dae").write_text(text)
    model = read_urdf(urdf(link("bad", geometry.replace("FOLDER", str(tmp_path))), BALL))
    assert list(model.links) == ["ball"]
    assert words in model.faults["bad"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<!DOCTYPE robot [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><robot name="&b;"/>', "DOCTYPE"),
        ("arm.urdf", "not XML"),
        (urdf(BALL)[:-20], "not XML"),
        ("<sdf/>", "not a URDF"),
        (urdf(BALL * (limits.MOST_LINKS + 1)), "links"),
        (urdf(" " * limits.MOST_CHARACTERS), "characters"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_description_is_refused(text, words):
    with pytest.raises(BadInputError, match=words):
        read_urdf(text)


def test_a_mesh_has_limits(tmp_path, monkeypatch):
    text = urdf(link("a", f'mesh filename="{write_box(tmp_path / "a.stl")}"'))
    monkeypatch.setattr(limits, "MOST_TRIANGLES", 11)
    assert "triangles" in read_urdf(text).faults["a"]
    monkeypatch.setattr(limits, "MOST_MESH_BYTES", 100)
    assert "bytes" in read_urdf(text).faults["a"]
