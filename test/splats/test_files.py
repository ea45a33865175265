import gzip
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from splatscout_ros.errors import BadInputError
from splatscout_ros.splats.cloud import Cloud
from splatscout_ros.splats.gaussians import Gaussians
from splatscout_ros.splats.io.files import read_splat, write_cloud, write_splat
from splatscout_ros.splats.io.ply import read_tables, write_vertices

COUNT = 20
RANDOM = np.random.default_rng(0)
PLANAR = Gaussians(
    RANDOM.normal(size=(COUNT, 3)),
    Rotation.random(COUNT, 0).as_quat(),
    RANDOM.uniform(0.001, 0.1, (COUNT, 2)),
    np.linspace(0, 1, COUNT),
    RANDOM.random((COUNT, 3)),
    np.arange(COUNT),
)


def covariances(gaussians):
    tangents = gaussians.axes[:, :, :2] * gaussians.scales[:, None]
    return tangents @ tangents.transpose(0, 2, 1)


def assert_planar_is_read(path):
    splat = read_splat(path)
    assert splat.notes == []
    for name, array in PLANAR.arrays().items():
        np.testing.assert_allclose(splat.gaussians.arrays()[name], array, atol=1e-5, err_msg=name)


@pytest.fixture
def path(tmp_path):
    write_splat(PLANAR, tmp_path / "map.ply")
    return tmp_path / "map.ply"


def rewrite(path, edit):
    table = read_tables(path.read_bytes())["vertex"]
    columns = edit({name: table[name].copy() for name in table.dtype.names})
    write_vertices({name: column[:, None] for name, column in columns.items()}, path)
    return path


def test_what_we_write_reads_back_here_and_in_another_reader(path):
    import gsply

    assert_planar_is_read(path)
    other = gsply.plyread(path)
    np.testing.assert_array_equal(other.quats, PLANAR.rotations[:, [3, 0, 1, 2]])
    assert (np.exp(other.scales[:, 2]) < PLANAR.scales.min(axis=1) / 100).all()


def test_two_scales_reordered_fields_and_harmonics(path):
    def edit(columns):
        del columns["scale_2"]
        return dict(reversed(columns.items())) | {f"f_rest_{index}": np.ones(COUNT) for index in range(9)}

    assert_planar_is_read(rewrite(path, edit))


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian"])
def test_other_ply_encodings(path, encoding):
    data = path.read_bytes()
    header = data[: data.index(b"end_header") + 11].replace(b"binary_little_endian", encoding.encode())
    table = read_tables(data)["vertex"]
    text = "\r\n".join(" ".join(map(str, row)) for row in table.tolist()).encode()
    path.write_bytes(header.replace(b"\n", b"\r\n") + (text if encoding == "ascii" else table.byteswap().tobytes()))
    assert_planar_is_read(path)


def test_comments_and_faces_are_not_read(path):
    more = "comment by Zoë\nelement face 9000000000000\nproperty list uchar int vertex_indices\nend_header"
    path.write_bytes(path.read_bytes().replace(b"end_header", more.encode()))
    assert_planar_is_read(path)


@pytest.mark.parametrize("shortest", range(3))
def test_the_shortest_axis_is_the_one_removed(path, shortest):
    scales = np.roll([0.01, 0.05, 0.03], shortest)
    rewrite(path, lambda columns: columns | {f"scale_{i}": np.full(COUNT, np.log(s)) for i, s in enumerate(scales)})
    axes = PLANAR.axes * np.where(np.arange(3) == shortest, 0, scales)
    np.testing.assert_allclose(covariances(read_splat(path).gaussians), axes @ axes.transpose(0, 2, 1), atol=1e-8)


def test_infinite_opacity_is_clamped_and_bad_rows_are_counted(path):
    def edit(columns):
        columns["opacity"][:2] = np.inf, -np.inf
        columns["x"][2], columns["scale_0"][3], columns["opacity"][4] = np.nan, 1000, np.nan
        for index in range(4):
            columns[f"rot_{index}"][5] = 0
        return columns

    splat = read_splat(rewrite(path, edit))
    assert splat.gaussians.opacities[:2].tolist() == [1, 0]
    assert splat.gaussians.ids[:3].tolist() == [0, 1, 6]
    assert splat.notes[0].startswith("dropped 4 ")


def test_a_cloud_is_written_whole_and_is_not_a_splat(tmp_path):
    cloud = Cloud.from_gaussians(PLANAR)
    write_cloud(cloud, tmp_path / "cloud.ply")
    table = read_tables((tmp_path / "cloud.ply").read_bytes())["vertex"]
    np.testing.assert_array_equal(
        table[["x", "y", "z", "red", "green", "blue"]].tolist(), np.hstack([cloud.points, cloud.colors])
    )
    with pytest.raises(BadInputError, match="plain point cloud"):
        read_splat(tmp_path / "cloud.ply")


@pytest.mark.parametrize(
    ("name", "edit", "words"),
    [
        ("a.ply", lambda data: data[:-10], "truncated: 19 of its 20 vertex rows"),
        ("a.ply", lambda data: data[:100], "header"),
        ("a.ply", lambda data: data.replace(b"vertex 20", b"vertex 9000000000000"), "20 of its 9000000000000 vertex"),
        ("a.ply", lambda data: data.replace(b"vertex 20", b"vertex -20"), "damaged at or before 'element vertex -20'"),
        ("a.ply", lambda data: data.replace(b"float nx", b"text nx"), "damaged at or before 'property text nx'"),
        ("a.ply", lambda data: data.replace(b"float nx", b"float x"), "header is damaged"),
        ("a.ply", lambda data: b"", "empty"),
        ("a.ply", lambda data: b"<html>", "does not start like one"),
        ("a.ply", lambda data: data.replace(b"opacity", b"density"), "no opacity"),
        ("a.splat", lambda data: data, r"starts like a \.ply file"),
        ("a.spz", lambda data: data, r"starts like a \.ply file"),
        ("a.spz", gzip.compress, "damaged SPZ"),
        ("a.splat", lambda data: data[-100:], "truncated"),
        ("a.splat", lambda data: data[-320:], r"not a \.splat file"),
        ("a.ksplat", lambda data: data, r"'\.ksplat' files are not supported"),
    ],
)
def test_faults_are_named(path, name, edit, words):
    path.with_name(name).write_bytes(edit(path.read_bytes()))
    with pytest.raises(BadInputError, match=words):
        read_splat(path.with_name(name))


def test_any_damage_gives_valid_gaussians_or_a_clear_error(path):
    data = path.read_bytes()

    @given(st.integers(0, 600), st.integers(0, 30), st.binary(max_size=8))
    def check(start, length, patch):
        path.write_bytes(data[:start] + patch + data[start + length :])
        try:
            found = read_splat(path).gaussians
        except BadInputError:
            return
        assert all(np.isfinite(array).all() for array in found.arrays().values())

    check()


@pytest.mark.parametrize("suffix", ["splat", "spz"])
def test_three_formats_give_one_answer(test_data, suffix):
    stem = test_data / "splats/three-points/test-splat.3-points-from-train"
    truth, found = (read_splat(stem.with_name(f"{stem.name}.{each}")).gaussians for each in ("ply", suffix))
    np.testing.assert_allclose(found.means, truth.means, atol=2e-4)
    np.testing.assert_allclose(found.scales, truth.scales, rtol=0.04)
    np.testing.assert_allclose(found.axes, truth.axes, atol=0.03)
    np.testing.assert_allclose(found.colors, truth.colors, atol=0.005)
    np.testing.assert_allclose(found.opacities, truth.opacities, atol=0.005)


@pytest.mark.parametrize(
    ("name", "z"), [("minimal.splat", -1), ("minimal-v2.spz", 1), ("minimal-v3.spz", -1), ("minimal-v4.spz", -1)]
)
def test_minimal_files(test_data, name, z):
    """The version 2 sample stores z with the other sign, as its bytes show."""
    found = read_splat(test_data / "splats/minimal" / name).gaussians
    np.testing.assert_allclose(found.means, [[-1, 0, z], [0, 0, z], [-1, 0, 0], [0, 0, 0]])
    np.testing.assert_allclose(found.scales, 0.1, rtol=0.02)
    np.testing.assert_allclose(found.opacities, 0.9, atol=0.005)


def test_spz_that_declares_the_axes_of_ply_is_not_turned(test_data, tmp_path):
    plain = bytearray(gzip.decompress((test_data / "splats/minimal/minimal-v3.spz").read_bytes()))
    plain[14] |= 2
    (tmp_path / "rdf.spz").write_bytes(gzip.compress(plain + struct.pack("<III", 0xADBE0003, 4, 6)))
    assert read_splat(tmp_path / "rdf.spz").gaussians.means[0, 2] == 1


def test_compressed_ply_equals_the_standard_one(test_data):
    truth, found = (
        read_splat(test_data / f"splats/robot/playbot_lod3{end}").gaussians for end in (".ply", ".compressed.ply")
    )
    distances, rows = KDTree(truth.means).query(found.means)
    assert len(found) == len(truth) == 31000
    assert np.percentile(distances, 99) < 0.001
    assert np.percentile(np.abs((found.normals * truth.normals[rows]).sum(axis=1)), 5) > 0.999
    assert np.percentile(np.abs(found.colors - truth.colors[rows]), 95) < 0.01


def test_the_plant_loads_whole(test_data):
    assert len(read_splat(test_data / "splats/plant/plant.splat").gaussians) == 113648


@pytest.mark.parametrize(
    "name", ["minimal/minimal-v3.spz", "minimal/minimal-v4.spz", "robot/playbot_lod3.compressed.ply"]
)
def test_truncated_samples(test_data, tmp_path, name):
    source = test_data / "splats" / name
    (tmp_path / source.name).write_bytes(source.read_bytes()[:-20])
    with pytest.raises(BadInputError, match="truncated"):
        read_splat(tmp_path / source.name)
