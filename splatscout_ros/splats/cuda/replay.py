"""Replays calls as CUDA graphs, where they launch so many small kernels that Python would set their pace."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from splatscout_ros.splats.backends import WHOLE_DEVICE

MOST_GRAPHS = 12


class Replayed:
    """`function`, recorded once for each form of its arguments. It must not wait on the GPU or branch on values."""

    def __init__(self, function: Callable[..., list[Tensor]], device: str) -> None:
        self._function, self._room = function, MOST_GRAPHS if device == "cuda" else 0
        self._graphs: dict[tuple, tuple[Any, dict[str, Tensor], list[Tensor]]] = {}
        self._pool = torch.cuda.graph_pool_handle() if self._room else None

    def __call__(self, **inputs: Tensor) -> list[Tensor]:
        """The next call overwrites the results."""
        form = tuple((name, value.shape, value.dtype) for name, value in inputs.items())
        if form not in self._graphs:
            if len(self._graphs) >= self._room:
                return self._function(**inputs)
            self._graphs[form] = self._record({name: value.clone() for name, value in inputs.items()})
        graph, slots, outputs = self._graphs[form]
        for name, value in inputs.items():
            slots[name].copy_(value)
        graph.replay()
        return outputs

    def _record(self, slots: dict[str, Tensor]) -> tuple[Any, dict[str, Tensor], list[Tensor]]:
        self._function(**slots)  # libraries choose their kernels on a first call, which cannot be recorded
        graph = torch.cuda.CUDAGraph()
        with WHOLE_DEVICE, torch.cuda.graph(graph, self._pool, capture_error_mode="thread_local"):
            return graph, slots, self._function(**slots)
