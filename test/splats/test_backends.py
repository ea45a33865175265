"""Which back end is chosen, and what is said about it."""

import pytest

from splatscout_ros.errors import BadInputError
from splatscout_ros.splats import backends
from splatscout_ros.splats.cpu.raster import CpuRaster


@pytest.fixture(autouse=True)
def _fresh_choice():
    caches = backends.choose_renderer, backends.cuda_fault
    for cached in caches:
        cached.cache_clear()
    yield
    for cached in caches:
        cached.cache_clear()


def test_auto_takes_the_cpu_silently_where_there_is_no_gpu(monkeypatch, caplog):
    monkeypatch.setattr(backends, "_has_gpu", lambda: False)
    assert backends.choose_renderer("auto") is CpuRaster
    assert not caplog.records
    with pytest.raises(BadInputError, match="is cuda, but this machine has no NVIDIA GPU"):
        backends.choose_renderer("cuda")


@pytest.mark.parametrize(("usable", "advice"), [(False, "driver's CUDA version"), (True, "splatscout_ros[gpu]")])
def test_auto_says_once_why_a_gpu_is_not_used(monkeypatch, caplog, usable, advice):
    monkeypatch.setattr(backends, "_has_gpu", lambda: True)
    monkeypatch.setattr(backends, "find_spec", lambda name: None)
    monkeypatch.setattr("torch.cuda.is_available", lambda: usable)
    assert backends.choose_renderer("auto") is backends.choose_renderer("auto") is CpuRaster
    (message,) = caplog.messages
    assert advice in message
