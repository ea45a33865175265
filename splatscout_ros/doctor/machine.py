"""Checks of the models, the GPU and the chat VLM. No weights are loaded, and nothing is downloaded."""

from collections.abc import Iterator
from pathlib import Path

from huggingface_hub import constants, try_to_load_from_cache
from huggingface_hub.errors import HFValidationError
from safetensors import SafetensorError, safe_open

from splatscout_ros.doctor.finding import Finding
from splatscout_ros.errors import Code, GoalError
from splatscout_ros.grounding.toolkit import Toolkit
from splatscout_ros.settings import Settings
from splatscout_ros.splats.backends import NO_GPU, cuda_fault

VLM_FIXES = {
    Code.VLM_UNAVAILABLE: "start the server, or check vlm.base_url, the network and the account's quota",
    Code.VLM_CONFIG: "correct the vlm settings or the server's options as that says",
}


def check_machine(settings: Settings) -> Iterator[Finding]:
    yield check_model("segmenter.model", settings.segmenter.model, ["config.json"])
    if settings.vlm.is_chat:
        yield check_chat(settings)
    else:
        for setting in ("model", "text_model", "index_model", "detector"):
            if name := getattr(settings.embedded, setting):
                yield check_model(f"embedded.{setting}", name, ["config.json", "tokenizer_config.json"])
        yield Finding("vlm", "ok", "the embedded policy answers, so no image leaves this machine")
    yield check_gpu(settings)


def check_model(setting: str, name: str, files: list[str]) -> Finding:
    """Whether `files` and whole weights are in a local folder or in Hugging Face's cache."""
    if Path(name).is_dir():
        if flaw := _flaw(Path(name), files):
            return Finding("models", "fault", f"{setting}: {name} {flaw}", "copy the model's whole folder there")
        return Finding("models", "ok", f"{setting}: {name} is a local folder")
    try:
        cached = try_to_load_from_cache(name, files[0])
    except HFValidationError:
        detail = f"{setting}: {name} is neither a folder nor a name on Hugging Face"
        return Finding("models", "fault", detail, "give the folder's full path, or a name of the form owner/model")
    flaw = _flaw(Path(cached).parent, files) if isinstance(cached, str) else "has not been downloaded"
    if not flaw:
        return Finding("models", "ok", f"{setting}: {name} is in the cache")
    fix = f"run `hf download {name}`, after `hf auth login` if it is gated; or name a local folder"
    if constants.HF_HUB_OFFLINE:
        return Finding("models", "fault", f"{setting}: {name} {flaw}, and HF_HUB_OFFLINE is set", f"unset it and {fix}")
    return Finding("models", "warning", f"{setting}: {name} {flaw}, so the next start needs the network", fix)


def _flaw(folder: Path, files: list[str]) -> str:
    if missing := [name for name in files if not (folder / name).is_file()]:
        return f"lacks {missing[0]}"
    weights = sorted(folder.glob("[!.]*.safetensors"))
    for path in weights:
        try:
            safe_open(path, "numpy")  # reads the header, and holds the file's length to it
        except (SafetensorError, OSError):
            return f"has a damaged or partial {path.name}"
    return "" if weights or any(folder.glob("pytorch_model*.bin")) else "lacks its weights"


def check_gpu(settings: Settings) -> Finding:
    """On a machine with a GPU, the first call compiles the kernels."""
    device = settings.compute.device
    fault = "compute.device is cpu" if device == "cpu" else cuda_fault()
    if not fault:
        return Finding("gpu", "ok", "the GPU draws a test image rightly")
    if settings.training.live:
        return Finding("gpu", "fault", f"training.live needs the GPU, but {fault}", "mend that, or turn it off")
    if device == "cuda":
        return Finding("gpu", "fault", f"compute.device is cuda, but {fault}", "mend that, or set it to auto")
    if device == "cpu" or fault == NO_GPU:
        return Finding("gpu", "ok", f"everything runs on the CPU, since {fault}")
    return Finding("gpu", "warning", "the machine has a GPU, but rendering falls back to the CPU", fault)


def check_chat(settings: Settings) -> Finding:
    """The policy's own probe: one request, with drawn images and none of the room."""
    try:
        Toolkit(settings).policy.prepare()
    except GoalError as error:
        return Finding("vlm", "fault", str(error), VLM_FIXES.get(error.code, "try again, or use another model"))
    return Finding("vlm", "ok", f"{settings.vlm.model} sees images, calls tools and writes boxes as expected")
