import json

import numpy as np
import pytest
from huggingface_hub import constants
from ros.harness import splatscout
from safetensors.numpy import save_file
from support.chat_server import Failure, Reply, call, chat_server

from splatscout_ros.doctor import machine
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import NO_GPU


def model_folder(folder):
    folder.mkdir(parents=True)
    for name in ("config.json", "tokenizer_config.json"):
        (folder / name).write_text("{}")
    save_file({"weight": np.zeros(100)}, folder / "model.safetensors")
    return folder


def check(name):
    return machine.check_model("segmenter.model", str(name), ["config.json"])


def test_a_local_folder_must_be_whole(tmp_path):
    folder = model_folder(tmp_path / "sam")
    weights = folder / "model.safetensors"
    assert check(folder).level == "ok"
    weights.write_bytes(weights.read_bytes()[:-8])
    assert "partial model.safetensors" in check(folder).detail
    weights.unlink()
    assert (check(folder).level, "lacks its weights" in check(folder).detail) == ("fault", True)
    assert "neither a folder nor a name" in check(tmp_path / "absent").detail


def test_a_model_outside_the_cache_is_a_fault_only_offline(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    assert (check("maker/sam").level, "hf download maker/sam" in check("maker/sam").fix) == ("warning", True)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert check("maker/sam").level == "fault"
    model_folder(tmp_path / "models--maker--sam/snapshots/abc")
    (tmp_path / "models--maker--sam/refs").mkdir()
    (tmp_path / "models--maker--sam/refs/main").write_text("abc")
    assert check("maker/sam").level == "ok"


@pytest.mark.parametrize(
    ("values", "fault", "level"),
    [
        ({}, "", "ok"),
        ({}, NO_GPU, "ok"),
        ({}, "gsplat finds no nvcc", "warning"),
        ({"compute.device": "cpu"}, "gsplat finds no nvcc", "ok"),
        ({"compute.device": "cuda"}, NO_GPU, "fault"),
        ({"training.live": True}, NO_GPU, "fault"),
    ],
)
def test_the_gpu_is_a_fault_only_where_the_settings_need_it(monkeypatch, values, fault, level):
    monkeypatch.setattr(machine, "cuda_fault", lambda: fault)
    assert machine.check_gpu(Settings().updated(values)).level == level


@pytest.mark.parametrize(
    ("reply", "level", "told"),
    [
        (call("mark_box", box=[688, 100, 938, 400]), "ok", "sees images"),
        (call("mark_box", box=[100, 688, 400, 938]), "fault", "set vlm.boxes to yxyx_1000"),
        (Reply(text="I see nothing", finish="stop"), "fault", "tool calling"),
        (Failure(503), "fault", "start the server"),
    ],
)
def test_a_chat_model_is_probed(reply, level, told):
    with chat_server(reply) as server:
        values = {"vlm.model": "m", "vlm.base_url": server.url, "vlm.boxes": "xyxy_1000", "vlm.retries": 0}
        finding = machine.check_chat(Settings().updated(values))
    assert finding.level == level
    assert told in finding.detail + finding.fix


def test_the_command_reads_a_config_file_and_exits_by_its_findings(tmp_path):
    folder, config = model_folder(tmp_path / "model"), tmp_path / "node.yaml"
    config.write_text(json.dumps({"segmenter.model": str(folder), "embedded.model": str(folder)}))
    arguments = "doctor", "--no-ros", "--config", config, "--set", "compute.device=cpu"
    well = splatscout(*arguments, "--json")
    assert (well.returncode, json.loads(well.stdout)["ok"]) == (0, True)
    (folder / "tokenizer_config.json").unlink()
    ill = splatscout(*arguments)
    assert ill.returncode == 2
    assert "lacks tokenizer_config.json" in ill.stdout
    assert "fix:" in ill.stdout
