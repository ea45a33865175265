"""A dataclass as a page: its arrays as safetensors, and the rest as JSON. It holds data and no code."""

import json
from contextlib import suppress
from dataclasses import is_dataclass
from functools import cache
from typing import Any

import numpy as np
from pydantic import ConfigDict, TypeAdapter
from safetensors import SafetensorError
from safetensors.numpy import load, save

from splatscout_ros.errors import DamagedMapError
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.store.header import DAMAGE

ARRAY = "tensor"


def encode(value: object) -> Page:
    """The page is kept on disk, if there is room."""
    tensors: dict[str, np.ndarray] = {}

    def plain(item: Any) -> object:
        if is_dataclass(item):
            return {name: getattr(item, name) for name in item.__dataclass_fields__}
        if isinstance(item, np.generic):
            return item.item()
        tensors[name := str(len(tensors))] = np.ascontiguousarray(item)
        return {ARRAY: name}

    text = json.dumps(value, default=plain)
    page = Page(save({**tensors, "json": np.frombuffer(text.encode(), np.uint8)}))
    with suppress(OSError):
        page.page_out()
    return page


def decode[T](page: Page, kind: type[T], name: str) -> T:
    """Raises `DamagedMapError`, with the `name` of what the page holds."""
    source = page.home[0].name if page.home else "in memory"
    try:
        tensors = load(page.read())
        fields = json.loads(tensors["json"].tobytes(), object_hook=lambda x: tensors[x[ARRAY]] if ARRAY in x else x)
        return _adapter(kind).validate_python([fields])[0]  # type: ignore[arg-type]
    except DamagedMapError:
        raise DamagedMapError(source, f"the checksum of {name} does not match") from None
    except (SafetensorError, *DAMAGE) as error:
        raise DamagedMapError(source, f"{name}: {str(error).splitlines()[0]}") from None


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    """For a list of them, since a dataclass itself takes no configuration."""
    return TypeAdapter(list[kind], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[valid-type]
