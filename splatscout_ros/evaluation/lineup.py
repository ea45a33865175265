"""From a run's options to its variants."""

from collections.abc import Sequence
from itertools import product
from typing import Any

from splatscout_ros.errors import BadInputError
from splatscout_ros.evaluation.case import Benchmark
from splatscout_ros.evaluation.variants import Oracle, Recipe


def recipes(
    benchmark: Benchmark,
    oracle: Oracle | None,
    lifters: Sequence[Any],
    models: Sequence[str],
    tools: Sequence[Any],
    ablations: Sequence[str],
    baselines: Sequence[Any],
) -> list[Recipe]:
    """Every combination of the choices, and then the baselines. The ablation `none` is the whole loop."""
    if oracle and (tools or ablations):
        raise BadInputError("--oracle takes the place of the VLM, so it cannot go with --tools or --ablate")
    if oracle == "masks" and not benchmark.has_true_masks:
        raise BadInputError(f"{benchmark.name} has no true masks in its training frames, so no --oracle masks")
    if baselines and not oracle:
        raise BadInputError("--baseline one-frame starts from a true box, so it needs --oracle boxes")
    if (tools or ablations) and not models:
        raise BadInputError("--tools and --ablate vary the chat policy, so they need --model")
    choices = product(models or [""], tools or ["ours"], ablations or ["none"], lifters or ["ours"])
    chosen = [
        Recipe(oracle, lifter, model, tool_set, None if ablation == "none" else ablation)
        for model, tool_set, ablation, lifter in choices
    ]
    return list(dict.fromkeys([*chosen, *(Recipe(oracle, baseline) for baseline in baselines)]))
