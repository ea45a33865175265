"""Writes a map's file: all of it, or only the pages that the file lacks."""

import math
import os
import re
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from splatscout_ros.atomic import check_replaceable, extending, replacing, sync
from splatscout_ros.errors import BadInputError
from splatscout_ros.mapping.pages import Page
from splatscout_ros.mapping.snapshot import MapSnapshot
from splatscout_ros.mapping.store.entries import (
    Identity,
    Index,
    KeyframeEntries,
    KeyframeEntry,
    Layout,
    Name,
    Place,
    SubmapEntry,
)
from splatscout_ros.mapping.store.header import DAMAGE, SECTOR, VERSION, Header, is_map
from splatscout_ros.mapping.submaps.submap import Submap

MOST_WASTE = 0.5  # share of a file that replaced pages may fill before it is written afresh


def check_target(path: Path) -> None:
    """Refuse a path that holds something other than a map, or a read-only one."""
    if path.exists() and not is_map(path):
        raise BadInputError(f"{path} exists and is not a SplatScout map, so it is left as it is; choose another name")
    check_replaceable(path)


def is_unchanged(snapshot: MapSnapshot, path: Path) -> bool:
    """Whether `path` is in today's format, and holds just what this map last read from it or wrote to it."""
    layout = snapshot.lineage.layouts.get(path.resolve())
    with path.open("rb") as file:
        return bool(layout and file.read(SECTOR) == layout.header.encode())


def save_map(snapshot: MapSnapshot, path: Path, force: bool = False) -> Path | None:
    """Write a map. Whatever happens, `path` afterwards holds the whole old map or the whole new one.

    An old map that this one does not continue is kept under another name, which is returned, unless `force`.
    """
    check_target(path)
    if _extend(snapshot, path):
        return None
    aside, layout = None, Layout(Header(VERSION, (0, 0), ""))

    def keep_the_old() -> None:
        nonlocal aside
        snapshot.lineage.revisions[layout.header.checksums] = snapshot.revision
        if path.exists() and not force:
            aside = _set_aside(path.resolve(), snapshot)

    with replacing(path, keep_the_old) as file:
        _Writer(file, layout).write(snapshot)
    snapshot.lineage.layouts[path.resolve()] = layout
    return aside


def _extend(snapshot: MapSnapshot, path: Path) -> bool:
    """Add what is new to a file that holds an earlier state of the map, if `path` is one, and say whether it was."""
    if not path.exists() or path.stat().st_nlink > 1:  # its other name must keep the earlier state
        return False
    with extending(path) as file:
        # It is put back only after a whole save, so the layout of a failed one is never trusted.
        layout = snapshot.lineage.layouts.pop(path.resolve(), None)
        if not layout or file.read(SECTOR) != layout.header.encode() or path.stat().st_size < layout.header.end:
            return False
        if snapshot.lineage.revisions[layout.header.checksums] > snapshot.revision or layout.waste > MOST_WASTE:
            return False
        try:
            _Writer(file, layout).write(snapshot)
        finally:
            os.ftruncate(file.fileno(), layout.header.end)
        snapshot.lineage.revisions[layout.header.checksums] = snapshot.revision
        snapshot.lineage.layouts[path.resolve()] = layout
    return True


class _Writer:
    """The new pages and the index go after all that the file holds. Only then does its header point to them."""

    def __init__(self, file: BinaryIO, layout: Layout) -> None:
        self._file, self._layout = file, layout
        self._placed = 0

    def write(self, snapshot: MapSnapshot) -> None:
        self._file.seek(self._layout.header.end)
        index = Index(
            **{name: getattr(snapshot, name) for name in Identity.model_fields},
            origin=snapshot.origin,
            submaps=[self._entry(each) for each in snapshot.submaps],
            keyframes=[Name(name=name, stamp=t) for each in snapshot.submaps for name, t in each.keyframes.names],
            next_object=snapshot.objects.next_number,
            objects={name: (self._place(a), self._place(b)) for name, (a, b) in snapshot.objects.objects.items()},
            answers={name: tuple(map(self._place, pages)) for name, pages in snapshot.objects.answers.items()},
        )
        offset, size, checksum = self._place(Page(index.model_dump_json().encode()))
        header = Header(VERSION, (offset, size), f"{checksum:08x}")
        sync(self._file)
        self._file.seek(0)
        self._file.write(header.encode())
        self._layout.header = header
        self._layout.live = sum(each.size for each in index.submaps) + snapshot.objects.size
        sync(self._file)

    def _entry(self, submap: Submap) -> SubmapEntry:
        layout = self._layout
        if submap in layout.submaps and all(layout.offset_of(page) is not None for page in submap.pages()):
            return layout.submaps[submap]
        start = self._placed
        keyframes = KeyframeEntries([KeyframeEntry.of(each, self._place) for each in submap.keyframes])
        layout.submaps[submap] = entry = SubmapEntry(
            number=submap.number,
            revision=submap.revision,
            world_from_submap=submap.world_from_submap.tolist(),
            start=submap.start.tolist(),
            bounds=submap.bounds.tolist(),
            gaussians=self._place(submap.gaussians),
            keyframes=self._place(Page(keyframes.model_dump_json().encode())),
            keyframe_count=len(keyframes.root),
            size=self._placed - start,
        )
        return entry

    def _place(self, page: Page) -> Place:
        if (offset := self._layout.offset_of(page)) is None:
            offset = self._layout.offsets[page] = self._file.tell()
            self._file.writelines(page.pieces())
        self._placed += page.size
        return Place(offset - SECTOR, page.size, page.checksum)


def _set_aside(path: Path, successor: MapSnapshot) -> Path | None:
    """Give the map at `path` a second name, unless `successor` continues it."""
    label = "unreadable"
    with suppress(BadInputError, *DAMAGE), path.open("rb") as file:
        header = Header.read(file)
        if successor.lineage.revisions.get(header.checksums, math.inf) <= successor.revision:
            return None
        file.seek(header.index_place[0])
        index = Identity.model_validate_json(file.read(header.index_place[1]))
        label = f"{re.sub(r'[^0-9a-z]', '', index.map_id)[:32]}-{index.revision}"
    names = (path.with_stem(f"{path.stem}-{label}{f'-{number}' if number else ''}") for number in count())
    aside = next(name for name in names if not name.exists() or name.samefile(path))
    try:
        aside.hardlink_to(path)
    except FileExistsError:  # A save that was killed got this far.
        pass
    except PermissionError:  # FAT has no hard links, so there `path` is missing until the new map takes its place.
        path.rename(aside)
    return aside
