"""Ids such as `handle_3`. No number is given twice in one map."""

import re
import zlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_state_path

from splatscout_ros.atomic import write_whole
from splatscout_ros.mapping.snapshot import MapSnapshot

UNNAMED = "part"
"""The label of a thing that has only been pointed at."""
_QUALIFIER = re.compile(r" (of|on|in|at|by|to|from|with|under|below|above|near|next|beside|behind|that|which) .*")


class IdSource:
    """The numbers of a saved map are also noted outside its file, since a process may end before it saves again."""

    def __init__(self, snapshot: MapSnapshot, next_number: int) -> None:
        self._lineage, self.next_number = snapshot.lineage, next_number
        self._note: Path = user_state_path("splatscout") / "ids" / f"{zlib.crc32(snapshot.map_id.encode()):08x}"

    def new(self, label: str) -> str:
        number = self.next_number
        if self._lineage.revisions:
            with suppress(OSError, ValueError):
                number = max(number, int(self._note.read_text()))
            with suppress(OSError):
                self._note.parent.mkdir(parents=True, exist_ok=True)
                write_whole(self._note, str(number + 1).encode())
        self.next_number = number + 1
        return f"{noun_of(label)}_{number}"


def noun_of(label: str) -> str:
    """A word that reminds a reader of the thing. Nothing depends on it."""
    words = _QUALIFIER.sub("", " ".join(re.findall("[a-z]+", label.lower()))).split()
    return words[-1][:24] if words else UNNAMED
