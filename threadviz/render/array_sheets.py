"""How an array of a run is laid out: where a flat one wraps, and which regions are drawn apart."""

import math

import numpy as np

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.shared_regions import Region, shared_regions
from threadviz.analysis.widths import indexed_width
from threadviz.model.launch import Launch, rank
from threadviz.render.parted_sheet import PartedSheet, SheetPart
from threadviz.render.sheet import Sheet, default_width

_WIDEST_NATURAL_ROW = 16_384  # elements; the search for a second row goes no further


def sheet_of(result: Result, array: ArrayResult, width: int | None = None) -> Sheet:
    """The sheet of an array's map. A `width`, from the user or from the array's author, wraps all of it."""
    parts = [] if width or array.width else _parts(result, array)
    if len(parts) > 1:
        return PartedSheet.of_parts(parts)
    return Sheet.of(array.shape, width or drawn_width(result, array))


def drawn_width(result: Result, array: ArrayResult) -> int:
    """Where a map wraps a flat array: as its author says, else as its subscripts do, else as the launch suggests."""
    return array.width or indexed_width(result, array) or natural_width(array, result.launch)


def natural_width(array: ArrayResult, launch: Launch) -> int:
    """Where to wrap a flat array: as its author says, else where a 2D launch starts its second row."""
    size = math.prod(array.shape)
    if array.width:
        return array.width
    if len(array.shape) == 1 and size > 2 and max(rank(launch.grid), rank(launch.block)) > 1:
        sample = array.sample(np.arange(min(size // 2, _WIDEST_NATURAL_ROW) + 1))
        ids = sample.writer if array.stored else sample.reader
        below = launch.block.x if launch.block.y > 1 else launch.grid.x * launch.block_threads  # the thread at (0, 1)
        found = np.flatnonzero(ids == below)
        if len(found) and found[0] > 1 and size % found[0] == 0:
            return int(found[0])
    return default_width(size)


def _parts(result: Result, array: ArrayResult) -> list[SheetPart]:
    """A part for each region, and one for each stretch that is in none."""
    starting: dict[int, Region | None] = {}
    for region in shared_regions(result.recording, array.view.array):
        start, stop = (-(-edge // array.dtype.itemsize) for edge in (region.start, region.stop))
        starting |= {start: region, stop: None}
    if not starting:
        return []
    starts = [start for start in sorted({0, *starting}) if start < array.size]
    parts = []
    for start, stop in zip(starts, [*starts[1:], array.size], strict=False):
        sheet = Sheet.of((stop - start,), indexed_width(result, array, range(start, stop)))
        if own := starting.get(start):
            parts.append(SheetPart(own.name, start, sheet, max(own.dtype.itemsize // array.dtype.itemsize, 1)))
        else:
            parts.append(SheetPart(f"{array.name}[{start}:]", start, sheet))
    return parts
