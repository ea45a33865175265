"""Opens a map's file. Only the submaps that were fused last are read at once."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from splatscout_ros.errors import BadInputError, DamagedMapError
from splatscout_ros.mapping.keyframe import Keyframe
from splatscout_ros.mapping.pages import Page, PageFile
from splatscout_ros.mapping.snapshot import MapSnapshot, ObjectPages
from splatscout_ros.mapping.store import format_1
from splatscout_ros.mapping.store.entries import Identity, Index, KeyframeEntries, Layout, Place, SubmapEntry
from splatscout_ros.mapping.store.header import DAMAGE, Header, is_map
from splatscout_ros.mapping.submaps.submap import Keyframes, Submap

READ_AT_ONCE = 200_000_000  # bytes, and the rest of the submap that they end in
LARGE = 1_000_000  # bytes of the pages that are read on a thread of their own


def load_map(path: Path) -> MapSnapshot:
    if not path.exists():
        raise BadInputError(f"{path}: no such map")
    if not is_map(path):
        raise BadInputError(f"{path} is not a SplatScout map; `splatscout map` makes one from a capture")
    file = PageFile(opened := path.open("rb"), str(path))
    try:
        header = Header.read(opened)
        snapshot = format_1.read(file, header) if header.version == 1 else _read(file, header, path)
    except DAMAGE as error:
        raise DamagedMapError(str(path), str(error).splitlines()[0]) from None
    snapshot.lineage.revisions[header.checksums] = snapshot.revision
    return snapshot


def _read(file: PageFile, header: Header, path: Path) -> MapSnapshot:
    index = Index.model_validate_json(Page.stored(file, *header.index_place, int(header.checksums, 16)).read())
    page_at = cache(partial(_page, file, header))  # an answer shares its parts with the objects
    named = ({name: tuple(map(page_at, at)) for name, at in each.items()} for each in (index.objects, index.answers))
    objects = ObjectPages(index.next_object, *named)
    layout = Layout(header, sum(entry.size for entry in index.submaps) + objects.size, file)
    names, submaps = iter(index.keyframes), []
    for entry in index.submaps:
        own = [(each["name"], each["stamp"]) for each in islice(names, entry.keyframe_count)]
        shape = np.array(entry.world_from_submap), np.array(entry.start), np.array(entry.bounds)
        contents = _page(file, header, entry.gaussians), Keyframes(own, partial(_keyframes, file, header, entry))
        submaps.append(Submap(entry.number, entry.revision, *shape, *contents))
        layout.submaps[submaps[-1]] = entry
    budget, pages = READ_AT_ONCE, list[Page]()
    for submap in sorted(submaps, key=lambda each: -each.revision):
        if budget > 0:
            budget -= layout.submaps[submap].size
            pages += [submap.gaussians, *(page for each in submap.keyframes for page in each.pages())]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(_page_in, ([each for each in pages if (each.size > LARGE) == kind] for kind in (True, False))))
    identity = {name: getattr(index, name) for name in Identity.model_fields}
    snapshot = MapSnapshot(**identity, origin=index.origin, submaps=tuple(submaps), objects=objects)
    snapshot.lineage.layouts[path.resolve()] = layout
    return snapshot


def _page_in(pages: Iterable[Page]) -> None:
    for page in pages:
        page.page_in()


def _keyframes(file: PageFile, header: Header, entry: SubmapEntry) -> tuple[Keyframe, ...]:
    page = partial(_page, file, header)
    try:
        entries = KeyframeEntries.model_validate_json(page(entry.keyframes).read()).root
        return tuple(each.keyframe(entry.number, page) for each in entries)
    except DAMAGE as error:
        raise DamagedMapError(file.name, str(error).splitlines()[0]) from None


def _page(file: PageFile, header: Header, place: Place) -> Page:
    if place.offset + place.size > header.sizes[0]:
        raise ValueError("a page lies beyond its end")
    return Page.stored(file, header.start + place.offset, place.size, place.crc32)
