"""Loading pretrained models, and the precision that they run in."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from splatscout_ros.errors import BadInputError


def torch_device(setting: str) -> str:
    import torch

    if setting == "cuda" and not torch.cuda.is_available():
        raise BadInputError("compute.device is cuda, but PyTorch finds no usable GPU")
    return "cuda" if setting != "cpu" and torch.cuda.is_available() else "cpu"


@cache
def has_bfloat16(device: str) -> bool:
    """Whether the hardware multiplies in it. A processor that only emulates it is quicker in float32."""
    import torch

    return device == "cuda" or bool(torch.cpu._is_avx512_bf16_supported())


@contextmanager
def inference(device: str) -> Iterator[None]:
    """Scope for one model call. bfloat16 ends with it, so that it never reaches geometry."""
    import torch

    with torch.inference_mode(), torch.autocast(device, torch.bfloat16, has_bfloat16(device), cache_enabled=False):
        yield


def round_matrices(model: Any, device: str) -> None:
    """Round to bfloat16 once what `inference` would round on every call: the same results in half the memory."""
    import torch

    for module in model.modules() if has_bfloat16(device) else ():
        if isinstance(module, torch.nn.Linear):
            module.to(torch.bfloat16)


def load_pretrained(kind: Any, name: str, **options: Any) -> Any:
    """`kind.from_pretrained`, from the local cache if the model is there, with failures as one line."""
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        return _with_vocabulary(kind.from_pretrained(name, local_files_only=True, **options))
    except (OSError, ValueError):
        transformers.logging.enable_progress_bar()
    try:
        return _with_vocabulary(kind.from_pretrained(name, **options))
    except (OSError, ValueError) as error:
        raise BadInputError(
            f"cannot load the model {name}: {str(error).splitlines()[0]} If it is gated, as SAM 3 is, accept its terms "
            f"at https://huggingface.co/{name} and run `hf auth login`. A local folder can stand in for the name."
        ) from None


def _with_vocabulary(loaded: Any) -> Any:
    """Where it finds only a model's config, transformers makes a tokenizer that knows no word, and goes on."""
    tokenizer = getattr(loaded, "tokenizer", loaded)
    if hasattr(tokenizer, "all_special_tokens") and len(tokenizer) <= len(tokenizer.all_special_tokens):
        raise OSError("its tokenizer's files are missing.")
    return loaded


def load_weights(kind: Any, name: str, **options: Any) -> Any:
    """A whole float32 model. transformers itself fills the weights that a checkpoint lacks at random, and goes on."""
    model, report = load_pretrained(kind, name, output_loading_info=True, dtype="float32", **options)
    if missing := report["missing_keys"]:
        raise BadInputError(f"{name} lacks {len(missing)} weights of {kind.__name__}, such as {min(missing)}")
    return model
