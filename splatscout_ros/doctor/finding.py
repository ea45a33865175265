"""The result of one check."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    area: Literal["models", "gpu", "vlm", "ros", "topics", "qos", "tf", "poses"]
    level: Literal["ok", "warning", "fault"]
    """A fault stops the node from mapping or from answering. A warning does not."""
    detail: str
    fix: str = ""
