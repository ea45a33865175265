"""Writes docs/settings.md from the declarations of the settings."""

import json
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from splatscout_ros.settings import Settings

INTRODUCTION = """\
# Settings

Each setting is a ROS parameter of the node, an entry of the YAML file that `--config` and `params_file` take, and a
`--set NAME=VALUE` on the command line. Later ones win: the defaults, the file, `--set`, then flags such as `--model`.
`python -m scripts.settings_page` writes this page.

```yaml
splatscout:
  ros__parameters:
    map:
      max_range: 3.0
```
"""
BOUNDS = {"gt": ">", "ge": "≥", "lt": "<", "le": "≤"}


def allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{value}`" for value in get_args(field.annotation))
    limits = ((sign, getattr(rule, name, None)) for rule in field.metadata for name, sign in BOUNDS.items())
    return ", ".join(f"{sign} {limit:,}" for sign, limit in limits if limit is not None)


def page() -> str:
    lines = [INTRODUCTION]
    for section, settings in groupby(Settings().declared(), lambda setting: setting[0].partition(".")[0]):
        lines += [f"## `{section}`", "", "| Name | Default | Allowed | Meaning |", "|---|---|---|---|"]
        for name, field, value in settings:
            meaning = " ".join((field.description or "").split())
            lines.append(f"| `{name}` | `{json.dumps(value)}` | {allowed(field)} | {meaning} |")
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    (Path(__file__).parents[1] / "docs/settings.md").write_text(page())
