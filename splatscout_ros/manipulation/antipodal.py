"""Where two fingers can close on a part without touching the map, by height maps along each approach."""

from typing import NamedTuple

import numpy as np

from splatscout_ros.geometry.arrays import Floats
from splatscout_ros.splats.vectors import inline, kernel, turned

EMPTY = 1e3  # metres: the height of a cell that holds nothing
NEAR, OWN_NEAR, OWN_FAR = range(3)
"""The layers of a height map: the first surface that the gripper would meet, and the part's first and last."""


class Search(NamedTuple):
    """The gripper and the margins of the search, in metres."""

    stroke: float
    finger_length: float
    finger_width: float
    finger_thickness: float
    palm_width: float
    palm_thickness: float
    finger_gap: float
    cell: float
    clearance: float
    """That the gripper must keep from the map."""
    room: float
    """That it should keep."""
    skin: float
    """The depth of material that a pad touches."""
    step: float
    """Between the depths that are tried."""


class Holds(NamedTuple):
    """Columns of equal length. Places are along the axes of each hold's own rotation."""

    rotation: Floats
    """An index."""
    seed: Floats
    """An index."""
    x: Floats
    y: Floats
    z: Floats
    """Of the point between the fingertips."""
    width: Floats
    opening: Floats
    ahead: Floats
    """The distance that the gripper could go on before it meets the map."""
    roomy: Floats
    """The same for a gripper that is wider by `room`."""
    skirt: Floats
    """How far the fingertips are below other mapped surface that leans on the part, and that they close through."""
    overhang: Floats
    """How far the part goes on from the middle of the pads along X, the shorter way."""
    engagement: Floats
    """How far the fingertips pass the first place where both pads touch."""
    contact_x: Floats
    contact_z: Floats
    """The sides of the patch that the pads touch."""
    slope: Floats
    """The tangent of the angle between the pads and the material, along X."""
    purity: Floats
    """The share of the material between the fingers that is the part."""
    depth: Floats
    """How far the fingertips pass the first of the material."""
    area: Floats
    """Of the part's surface between the fingers."""


COLUMNS = len(Holds._fields)


def find_holds(own: Floats, others: Floats, rotations: Floats, seeds: Floats, search: Search) -> Holds:
    """Try each of (R, 3, 3) orientations at each of (S, 3) seeds, among (N, 3) points of the part and of the rest."""
    arrays = (np.ascontiguousarray(each, float) for each in (np.vstack([own, others]), rotations.mT, seeds))
    return Holds(*_search(*arrays, len(own), search).T)


@kernel
def _search(points: Floats, turns: Floats, seeds: Floats, own: int, search: Search) -> Floats:
    depths = int(search.finger_length / search.step)
    holds, count, cell = np.empty((len(turns) * len(seeds) * depths, COLUMNS)), 0, search.cell
    wide = max(search.palm_width / 2, search.stroke / 2 + search.finger_thickness) + search.room
    margin_x = max(search.palm_thickness, search.finger_width) / 2 + search.room + 3 * cell
    margin_y = wide + search.stroke / 2 + search.finger_gap + search.finger_thickness + 3 * cell
    local = np.empty_like(seeds)
    for turn in range(len(turns)):
        for seed in range(len(seeds)):
            local[seed] = turned(turns[turn], (seeds[seed, 0], seeds[seed, 1], seeds[seed, 2]))
        x0, y0 = local[:, 0].min() - margin_x, local[:, 1].min() - margin_y
        shape = int((local[:, 0].max() + margin_x - x0) / cell) + 1, int((local[:, 1].max() + margin_y - y0) / cell) + 1
        heights = _height_map(points, own, turns[turn], (x0, y0, cell), shape)
        for seed in range(len(seeds)):
            row, column = int((local[seed, 0] - x0) / cell), int((local[seed, 1] - y0) / cell)
            found = _holds_at(heights, row, column, search, holds[count : count + depths])
            for hold in holds[count : count + found]:
                hold[0], hold[1], hold[2], hold[3] = turn, seed, local[seed, 0], y0 + hold[3] * cell
            count += found
    return holds[:count]


@kernel
def _height_map(points: Floats, own: int, turn: Floats, grid: tuple, shape: tuple[int, int]) -> Floats:
    """(3, X, Y) for the layers above. The first `own` points are the part's."""
    heights = np.full((3, *shape), EMPTY, np.float32)
    heights[OWN_FAR] = -EMPTY
    for index in range(len(points)):
        x, y, z = turned(turn, (points[index, 0], points[index, 1], points[index, 2]))
        x, y = (x - grid[0]) / grid[2], (y - grid[1]) / grid[2]
        if 0 <= x < shape[0] and 0 <= y < shape[1]:
            row, column = int(x), int(y)
            heights[NEAR, row, column] = min(heights[NEAR, row, column], z)
            if index < own:
                heights[OWN_NEAR, row, column] = min(heights[OWN_NEAR, row, column], z)
                heights[OWN_FAR, row, column] = max(heights[OWN_FAR, row, column], z)
    return heights


@kernel
def _holds_at(heights: Floats, row: int, column: int, search: Search, holds: Floats) -> int:
    """Fill in a hold for each depth that has one, with its Y in cells, and give their number."""
    cell, near, count = search.cell, heights[NEAR], 0
    half = max(round(search.finger_width / 2 / cell - 0.5), 1)
    top = heights[OWN_NEAR, row - half : row + half + 1, column - 1 : column + 2].min()
    if top == EMPTY:
        return 0
    own, everything = _profile(heights[OWN_NEAR], row, half), _profile(near, row, half)
    first, last, passage = column, column, int(search.finger_gap / cell) + 1
    most = int((search.stroke - 2 * search.clearance) / cell)
    for depth in range(len(holds)):
        tips = top + (depth + 2) * search.step
        first, last = _run_end(own, first, -1, tips, passage, most), _run_end(own, last, 1, tips, passage, most)
        if last - first + 1 > most:
            break
        while own[first] >= tips:
            first += 1
        while own[last] >= tips:
            last -= 1
        width, middle = (last - first + 1) * cell, (first + last + 1) / 2
        opening = min(width + 2 * search.finger_gap, search.stroke)
        ahead = _stop(near, row + 0.5, middle, opening, search.clearance, search) - tips
        if ahead < search.clearance:
            continue
        gap = int((opening - width) / 2 / cell)
        left, right = _sweep(everything, first, -1, gap, tips, search), _sweep(everything, last, 1, gap, tips, search)
        contact = _contact(heights, (row - half, row + half + 1, first, last + 1), tips, search)
        if contact[0] > 0 and max(left, right) < EMPTY:
            roomy = _stop(near, row + 0.5, middle, opening, search.room, search) - tips
            overhang = _overhang(heights[OWN_NEAR, :, first : last + 1], row, tips, search)
            holds[count, 3:11] = middle, tips, width, opening, ahead, roomy, max(left, right), overhang
            holds[count, 11:] = contact
            count += 1
    return count


@inline
def _profile(layer: Floats, row: int, half: int) -> Floats:
    """(Y,) the least heights in the rows that a pad spans."""
    profile = layer[row - half].copy()
    for other in range(row - half + 1, row + half + 1):
        for column in range(len(profile)):
            profile[column] = min(profile[column], layer[other, column])
    return profile


@inline
def _sweep(profile: Floats, edge: int, way: int, gap: int, tips: float, search: Search) -> float:
    """The height of the skirt that a finger crosses as it closes on the part's `edge`, or EMPTY for another thing.

    A skirt only falls away from the part. Depth cameras drape one over a thin handle, but it may be real.
    """
    skin = round(search.skin / search.cell)
    skirt, valley = 0.0, -EMPTY
    for step in range(skin + 1, gap + 1):
        at = min(max(edge + way * step, 1), len(profile) - 2)
        height = min(profile[at - 1], profile[at], profile[at + 1], tips)
        if height < valley - search.room:
            return EMPTY
        skirt, valley = max(skirt, tips - height), max(valley, height)
    return skirt


@kernel
def _overhang(band: Floats, row: int, tips: float, search: Search) -> float:
    """Up to a pad's width, in the (X, Y) cells between the fingers."""
    most = min(int(search.finger_width / search.cell) + 1, row, len(band) - row - 1)
    profile = np.array([band[other].min() for other in range(row - most, row + most + 1)])
    passage = int(search.room / search.cell)
    low, high = _run_end(profile, most, -1, tips, passage, most), _run_end(profile, most, 1, tips, passage, most)
    return (min(most - low, high - most) + 0.5) * search.cell


@inline
def _run_end(profile: Floats, start: int, way: int, tips: float, passage: int, most: int) -> int:
    """The last cell of material, going one `way` until there is a gap of more than `passage` cells."""
    end, at = start, start + way
    while 0 <= at < len(profile) and abs(at - end) <= passage and abs(end - start) <= most:
        if profile[at] < tips:
            end = at
        at += way
    return end


@inline
def _least(near: Floats, x: float, half: float, low: float, high: float) -> np.float32:
    """Over a rectangle, in cells."""
    least = np.float32(EMPTY)
    for row in range(max(int(x - half), 0), min(int(x + half) + 1, near.shape[0])):
        for value in near[row, max(int(low), 0) : int(high) + 1]:
            least = min(least, value)
    return least


@kernel
def _stop(near: Floats, x: float, y: float, opening: float, margin: float, search: Search) -> float:
    """Where the fingertips are when a gripper that is wider by `margin` first meets the map."""
    cell, inner = search.cell, opening / 2 / search.cell
    half, outer = (search.finger_width / 2 + margin) / cell, inner + (search.finger_thickness + margin) / cell
    fingers = min(_least(near, x, half, y - outer, y - inner), _least(near, x, half, y + inner, y + outer))
    wide = max((search.palm_width / 2 + margin) / cell, outer)
    palm = _least(near, x, max((search.palm_thickness / 2 + margin) / cell, half), y - wide, y + wide)
    return min(float(fingers), float(palm) + search.finger_length)


@kernel
def _contact(heights: Floats, cells: tuple[int, int, int, int], tips: float, search: Search) -> tuple:
    """The columns of `Holds` from `engagement` on, for a rectangle of cells."""
    (top, bottom, first, last), cell = cells, search.cell
    skin, middle = max(round(search.skin / cell), 1), (top + bottom - 1) / 2
    ends = np.array([[last, -1], [last, -1]])  # the material's first and last column, under each half of the pads
    patches = np.array([[EMPTY, -EMPTY, EMPTY, -EMPTY]] * 2)  # on each pad: the least and most x, and z
    material = own = area = 0.0
    summit = EMPTY
    for row in range(top, bottom):
        for column in range(first, last):
            material += heights[NEAR, row, column] < tips
            start, end = heights[OWN_NEAR, row, column], min(heights[OWN_FAR, row, column], tips)
            if start >= tips:
                continue
            own += 1
            area += cell * (cell + end - start)
            summit = min(summit, start)
            for side in range(2):
                if row <= middle if side == 0 else row >= middle:
                    ends[side, 0], ends[side, 1] = min(ends[side, 0], column), max(ends[side, 1], column)
                if column < first + skin if side == 0 else column >= last - skin:
                    patch = patches[side]
                    patch[0], patch[1] = min(patch[0], row * cell), max(patch[1], (row + 1) * cell)
                    patch[2], patch[3] = min(patch[2], start), max(patch[3], end)
    if min(ends[0, 1], ends[1, 1]) < 0:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    slope = max(abs(ends[0, 0] - ends[1, 0]), abs(ends[0, 1] - ends[1, 1])) / ((bottom - top) / 2)
    along_x = (patches[0, 1] - patches[0, 0] + patches[1, 1] - patches[1, 0]) / 2
    along_z = (patches[0, 3] - patches[0, 2] + patches[1, 3] - patches[1, 2]) / 2
    return tips - max(patches[0, 2], patches[1, 2]), along_x, along_z, slope, own / material, tips - summit, area
