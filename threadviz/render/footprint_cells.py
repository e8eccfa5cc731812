"""What a thread, a warp or a block touches in one array: outlined on the array's map, or on a map of its own."""

import numpy as np

from threadviz.analysis.reruns.footprint import Footprint
from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.placed_array import Indices
from threadviz.model.marks import Strays
from threadviz.render import palette
from threadviz.render.array_cells import ArrayCells
from threadviz.render.cells import Labels, Shading, Splits
from threadviz.render.fault_styles import LegendKey
from threadviz.render.highlight import Fill, Highlight
from threadviz.render.sheet import Ints

_UNTOUCHED = LegendKey("neither", (palette.OTHERS,))


def outlines(cells: ArrayCells, footprint: Footprint) -> tuple[Highlight, ...]:
    """Outlines for what is read and what is written on a map. If that is nothing, all of it grows pale."""
    own, who = footprint.by_name[cells.array.name], footprint.who
    nowhere = np.zeros(0, np.int64), np.zeros(0, np.int64)
    if own.is_empty:
        return (Highlight(f"Nothing here is touched by {who}.", "solid", *nowhere),)
    both = (
        Highlight(f"read by {who}", "dashed", *_places(cells, own.reads, own.missed_reads)),
        Highlight(f"written by {who}", "solid", *_places(cells, own.writes, own.missed_writes)),
    )
    is_their_copy = cells.array.block in (None, footprint.block)
    lit = tuple(highlight for highlight in both if is_their_copy and len(highlight.x))
    return lit or (Highlight(f"The accesses of {who} are not drawn.", "solid", *nowhere),)


class FootprintCells(ArrayCells):
    """An array in grey, with its faults, and a colour for what the footprint's threads read, write, or both."""

    def __init__(
        self,
        result: Result,
        array: ArrayResult,
        footprint: Footprint,
        width: int | None = None,
        stray_reads: Strays | None = None,
    ) -> None:
        super().__init__(result, array, width=width, stray_reads=stray_reads)
        own = footprint.by_name[array.name]
        is_written, is_read = np.isin(own.reads, own.writes), np.isin(own.writes, own.reads)
        self.fills = (
            Fill("read", palette.READ, *self.sheet.cell_of(own.reads[~is_written])),
            Fill("written", palette.WRITTEN, *self.sheet.cell_of(own.writes[~is_read])),
            Fill("both", palette.READ_AND_WRITTEN, *self.sheet.cell_of(own.writes[is_read])),
        )
        counts = (("reads", own.reads), ("writes", own.writes))
        deeds = [f"{verb} {len(flat):,}" for verb, flat in counts if len(flat)]
        if len(own.missed_reads) or len(own.missed_writes):
            deeds.append("out of bounds")
        self.summary = ", ".join(deeds) or "not touched"
        """The counts of the elements that are read and written."""
        if self.fault_bits and self.flags is not None:  # a fault covers the colour
            missed = np.concatenate([own.missed_reads, own.missed_writes])
            x, y = _places(self, np.union1d(own.reads, own.writes), missed)
            is_faulty = self.flags[y - self.sheet.bounds.top, x - self.sheet.bounds.left] & self.fault_bits != 0
            if is_faulty.any():
                self.highlights = (Highlight("a fault that it touches", "solid", x[is_faulty], y[is_faulty]),)

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        """The lines stay where they show who has which results."""
        shading = super().shade(flat, step)
        remarks = (key for key in shading.keys if key.is_remark)
        owners = shading.owners if self.array.stored and self.array.block is None else None
        return Shading(np.full(flat.shape, palette.OTHERS, np.uint8), (_UNTOUCHED, *remarks), owners)

    def labels(self, x: Ints, y: Ints) -> Labels:
        names = (self.name_at(int(flat)) if flat >= 0 else "" for flat in self.sheet.flat_at(x, y))
        return Labels([name.rpartition("[")[2].rstrip("]").replace(" ", "") for name in names], "its index")

    def splits(self, x: Ints, y: Ints) -> Splits:
        return Splits({})


def _places(cells: ArrayCells, flat: Ints, missed: Indices) -> tuple[Ints, Ints]:
    """The x and y of some elements, and of those places outside the array that are drawn."""
    outside = missed[~cells.array.view.contains_each(missed)]
    (x, y), (outside_x, outside_y) = cells.sheet.cell_of(flat), cells.cells_of(outside)
    return np.append(x, outside_x), np.append(y, outside_y)
