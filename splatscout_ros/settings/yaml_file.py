"""YAML files, within limits that no alias or nesting can get around."""

from itertools import chain, islice
from pathlib import Path
from typing import Any

import yaml

from splatscout_ros.errors import BadInputError

MAX_BYTES, MAX_DEPTH, MAX_VALUES = 1_000_000, 32, 200_000


def read_yaml(path: Path) -> Any:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInputError(f"{path} is larger than {MAX_BYTES:,} bytes, which is the limit for YAML")
    try:
        if not _is_within_limits(yaml.compose(data, yaml.SafeLoader)):
            raise RecursionError
        return yaml.safe_load(data)
    except RecursionError:
        limits = f"{MAX_DEPTH} levels or {MAX_VALUES:,} values"
        raise BadInputError(f"{path} has more than {limits}, once its aliases are written out") from None
    except (yaml.YAMLError, ValueError) as error:  # the second for a date or an integer that cannot be one
        raise BadInputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None


def _is_within_limits(root: yaml.Node | None) -> bool:
    level, room = [root], MAX_VALUES
    for _ in range(MAX_DEPTH):
        nodes = (node for node in level if isinstance(node, yaml.CollectionNode))
        below = (chain.from_iterable(n.value) if isinstance(n, yaml.MappingNode) else n.value for n in nodes)
        level = list(islice(chain.from_iterable(below), room + 1))
        if (room := room - len(level)) < 0:
            return False
    return not level
