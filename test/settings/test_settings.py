from pathlib import Path

import pytest

from scripts.settings_page import page
from splatscout_ros.errors import BadInputError
from splatscout_ros.settings import Settings

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    "data",
    [
        b"map:\n  max_range: 3\n",
        b"map.max_range: '3'\n",
        b"splatscout:\n  ros__parameters:\n    use_sim_time: true\n    map:\n      max_range: 3.0\n",
        b"/**:\n  ros__parameters: {map.max_range: 3}\nother:\n  ros__parameters: {speed: 1}\n",
        b"robot:\n  splatscout:\n    ros__parameters: {map.max_range: 3}\n",
        b"\xef\xbb\xbf# mine\r\nmap:\r\n  max_range: 3  \r\nvlm:\r\n",
        "map: {max_range: 3}".encode("utf-16"),
    ],
)
def test_files_as_people_save_them(tmp_path, data):
    (tmp_path / "a.yaml").write_bytes(data)
    assert Settings.from_file(tmp_path / "a.yaml") == Settings().updated({"map.max_range": 3})


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("map: {max_rnage: 3}", "did you mean 'map.max_range'"),
        ("map: {max_range: -1}", "map.max_range"),
        ("map: {max_range: .nan}", "map.max_range"),
        ("map:\n  max_range: 3,5", "map.max_range"),
        ("map: {min_range: 4, max_range: 3}", "min_range"),
        ("map:\n\tmax_range: 3", "not valid YAML.*line 2.*a tab"),
        ("- 1", "mapping"),
        ("scout:\n  ros__parameters: {map.max_range: 3}", "none for 'splatscout'"),
        ("vlm: {base_url: 'http://me:secret@localhost'}", "vlm.base_url"),
    ],
)
def test_a_bad_file_names_its_fault(tmp_path, text, told):
    (tmp_path / "a.yaml").write_text(text)
    with pytest.raises(BadInputError, match=told) as caught:
        Settings.from_file(tmp_path / "a.yaml")
    assert "secret" not in str(caught.value)


def test_the_reference_page_is_current():
    assert (ROOT / "docs/settings.md").read_text() == page(), "run: python -m scripts.settings_page"


def test_by_default_no_image_leaves_the_machine():
    for settings in (Settings(), *map(Settings.from_file, (ROOT / "config").rglob("*.yaml"))):
        assert not settings.vlm.model
