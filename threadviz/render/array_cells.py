"""An array after a run, as cells: one per element, and one per place outside it that was stored to."""

from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.records import Sample
from threadviz.model.launch import WARP_SIZE, Launch, rank
from threadviz.model.marks import Mark, Strays, has
from threadviz.render import coloring, palette
from threadviz.render.cells import Cells, Labels, Shading
from threadviz.render.coloring import Color
from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.faults import RACED, layers, severity_of, stays_remote
from threadviz.render.sheet import Ints, Sheet, default_width

Show = Literal["writes", "reads"]

_OVERVIEW = 20_000  # elements that settle a colour scale, so that it holds still while the user pans


class ArrayCells(Cells):
    """`show` defaults to the writes of an array that was stored to, and `width` wraps a flat array.

    A run does not keep where reads outside the array went. They are drawn if given as `stray_reads`.
    """

    def __init__(
        self,
        result: Result,
        array: ArrayResult,
        color: Color = "block",
        show: Show | None = None,
        width: int | None = None,
        stray_reads: Strays | None = None,
    ) -> None:
        self.launch, self.array, self.color = result.launch, array, color
        self.show: Show = show or default_show(array)
        self.sheet = Sheet.of(array.shape, width or natural_width(array, result.launch))
        self.title = _title(array, result.launch)
        self._complete = result.complete
        self._remarks: list[str] = []
        self._remote = stays_remote(array)
        self._bits: NDArray[np.uint8] | None = None
        """Shaped like a layer's `where`."""
        for bit, layer in enumerate(layers(result, array, writes=self.show == "writes", color=color)):
            bits = np.asarray(layer.where).view(np.uint8) * np.uint8(1 << bit)
            self._bits = bits if self._bits is None else self._bits | bits
            self.signs += (layer.sign,)
            self._remarks.append(layer.remark)
        self._stray_x = self._stray_y = np.empty(0, np.int64)
        self._noun, self._overruns = ("store", array.oob_writes) if self.show == "writes" else ("read", array.oob_reads)
        outside = stray_reads if self.show == "reads" else array.strays if array.oob_writes else None
        self._outside = outside or Strays(np.empty((0, len(array.shape)), np.int64), self._stray_x, self._stray_x)
        if array.shape and len(self._outside.index):
            self.sheet, self._stray_x, self._stray_y, self._far = self.sheet.with_outside(self._outside.index)
        self._stray_bit = 1 << len(self.signs)
        if len(self._stray_x):
            label = f"outside the array ({_counted(self._overruns, self._noun)})"
            self.signs += (FaultStyle(label, severity_of(result, array, "out-of-bounds"), "falling", "hollow"),)
            self._remarks.append("")

    @cached_property
    def flags(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        if not self.signs:
            return None
        bits, bounds = self._bits, self.sheet.bounds
        plane = self.sheet.spread(bits[self.array.marks] if self._remote and bits is not None else bits)
        if len(self._stray_x):
            plane[self._stray_y - bounds.top, self._stray_x - bounds.left] = self._stray_bit
        return plane

    def flags_in(self, columns: Ints, rows: Ints) -> NDArray[np.uint8]:
        if not (self._remote and self.signs):
            return super().flags_in(columns, rows)
        flags, faults = np.zeros((len(rows) - 1, len(columns) - 1), np.uint8), np.uint8(self.fault_bits)
        if self._bits is not None:
            marks = self.array.records.marks
            x, y = self.sheet.offsets(columns[:-1], rows[:-1])
            flags |= marks.pooled(self._bits, y, np.arange(len(rows)), x, np.arange(len(columns)))
            x, y = self.sheet.offsets(np.arange(columns[0], columns[-1]), np.arange(rows[0], rows[-1]))
            if len(x) * len(y) > flags.size and (self._bits & faults).any():
                flags |= marks.pooled(self._bits & faults, y, rows - rows[0], x, columns - columns[0])
        x, y = self._stray_x, self._stray_y
        across, down = np.searchsorted(columns, x, "right") - 1, np.searchsorted(rows, y, "right") - 1
        seen = (across >= 0) & (across < flags.shape[1]) & (down >= 0) & (down < len(flags))
        if not self._stray_bit & self.fault_bits:
            seen &= (columns[across] == x) & (rows[down] == y)
        flags[down[seen], across[seen]] |= np.uint8(self._stray_bit)
        return flags

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        if not self.sheet.size:
            empty = LegendKey(f"`{self.array.name}` has no elements.")
            return Shading(np.zeros(flat.shape, np.uint8), (empty, *self._stray_keys()))
        gaps = flat < 0
        sample = self.array.sample(np.where(gaps, 0, flat) if gaps.any() else flat)
        ids = np.where(gaps, -1, self._ids(sample)) if gaps.any() else self._ids(sample)
        if self.color in ("count", "value"):
            numbers = coloring.as_numbers(sample.values if self.color == "value" else self._counts(sample))
            colors, keys = coloring.by_number(numbers, *self._range(numbers), self._quantity)
        else:
            colors, keys = coloring.by_thread(ids, self.color, self.launch, step)
        if self.array.block is not None and self.color == "block":
            colors[...] = palette.CATEGORIES[self.array.block % len(palette.CATEGORIES)]
            keys = [LegendKey(f"block {self.launch.block_label(self.array.block)}", (int(colors.flat[0]),))]
        if self.color != "value":
            touched = self.array.count(Mark.WRITTEN if self.show == "writes" else Mark.READ)
            colors[ids < 0 if touched < self.sheet.size else gaps] = palette.EMPTY
            keys = keys if touched else []
            if touched < self.sheet.size and not (self.show == "writes" and self.array.stored):
                keys.append(LegendKey("not written" if self.show == "writes" else "not read", (palette.EMPTY,)))
        blocks = ids // self.launch.block_threads if min(step) > 1 else None  # cells of a pixel get no outlines
        return Shading(colors, (*keys, *self._stray_keys()), blocks)

    def labels(self, x: Ints, y: Ints) -> Labels:
        flat = self.sheet.flat_at(x, y)
        inside = np.flatnonzero(flat >= 0)
        ids, counts = np.full(len(flat), -1), np.zeros(len(flat), np.int64)
        sample = self.array.sample(flat[inside])
        ids[inside], counts[inside] = self._ids(sample), self._counts(sample)
        if self.color == "value":
            texts, raced = [""] * len(flat), has(sample.marks, RACED).tolist()
            for at, value, unsure in zip(inside, sample.values, raced, strict=True):
                texts[at] = coloring.value_text(value) + "?" * unsure
            return Labels(texts, "the value" + "; with ?, it depends on the schedule" * any(raced))
        for at in np.flatnonzero(flat < 0):
            if (stray := self._strays.get((x[at], y[at]))) is not None:
                ids[at], counts[at] = self._outside.writer[stray], self._outside.writes[stray]
        if self.color == "count":
            return Labels([str(count or "") for count in counts], f"number of {self.show}")
        labels = coloring.thread_labels(ids, self.color, self.launch, "wrote" if self.show == "writes" else "read")
        several = counts > 1  # of reads and of strays, only the number is known, and not how many threads made them
        if self.show == "writes":
            several[inside] = has(sample.marks, Mark.DUPLICATED)
        if not several.any():
            return labels
        main, minor = list(labels.main), list(labels.minor or [""] * len(flat))
        for at in np.flatnonzero(several):
            main[at], minor[at] = f"{main[at]}\N{HORIZONTAL ELLIPSIS}", f"{counts[at]:,} {self.show}"
        meaning = f"{labels.meaning} (before \N{HORIZONTAL ELLIPSIS}, the lowest thread of several {self.show})"
        return replace(labels, main=main, minor=minor, meaning=meaning)

    def describe(self, x: int, y: int) -> list[str]:
        flat = self.sheet.flat_at(np.array([x]), np.array([y]))
        if flat[0] < 0:
            return self._describe_stray(x, y)
        array, sample = self.array, self.array.sample(flat)
        index = np.unravel_index(flat[0], array.shape)
        lines = [f"{self._element(index)} = {sample.values[0]!s}"]
        if has(sample.marks, RACED)[0]:
            lines[0] += "?"
            lines.append("The value depends on the schedule: this is one run's.")
        if sample.writes[0]:
            several = has(sample.marks, Mark.DUPLICATED)[0]
            who = "by different threads, among them" if several else "by"
            lines.append(f"Written {_times(sample.writes[0])} {who} {self._thread(sample.writer[0])}")
        elif array.stored:
            lines.append("Never written" if self._complete else "Not written when the run was stopped")
        if sample.reads[0]:
            who = "by" if sample.reads[0] == 1 else "in all; the lowest reader is"
            lines.append(f"Read {_times(sample.reads[0])} {who} {self._thread(sample.reader[0])}")
        elif not array.stored:
            lines.append("Never read")
        if array.wrong is not None and array.expected is not None and array.wrong[index]:
            lines.append(f"Wrong value: expected {np.broadcast_to(array.expected, array.shape)[index]!s}")
        bits = int(self.flags_in(np.array([x, x + 1]), np.array([y, y + 1]))[0, 0])
        return lines + [remark for bit, remark in enumerate(self._remarks) if remark and bits >> bit & 1]

    def slice_title(self, index: tuple[int, ...]) -> str:
        return f"{self.array.name}[{', '.join(map(str, index))}]"

    def cell_of(self, index: tuple[int, ...]) -> tuple[int, int] | None:
        """Where these subscripts are drawn, inside the array or out, if they are."""
        if len(index) != len(self.array.shape):
            return None
        x, y = self.cells_of(np.array(index, np.int64).reshape(1, -1))
        return (int(x[0]), int(y[0])) if len(x) else None

    def cells_of(self, indices: Ints) -> tuple[Ints, Ints]:
        """As `cell_of`, for a row of subscripts each. Those that are not drawn are left out."""
        shape = self.array.shape
        inside = ((indices >= 0) & (indices < shape)).all(axis=1)
        x, y = self.sheet.cell_of(indices[inside] @ np.cumprod((1, *shape[::-1]))[-2::-1])
        if inside.all() or not len(self._stray_x):
            return x, y
        wanted = set(map(tuple, indices[~inside].tolist()))
        drawn = [tuple(index) in wanted for index in self._outside.index.tolist()]
        return np.append(x, self._stray_x[drawn]), np.append(y, self._stray_y[drawn])

    def index_at(self, x: int, y: int) -> tuple[int, ...] | None:
        """The inverse of `cell_of`."""
        flat = self.sheet.flat_at(np.array([x]), np.array([y]))[0]
        if flat >= 0:
            return tuple(map(int, np.unravel_index(flat, self.array.shape)))
        stray = self._strays.get((x, y))
        return None if stray is None else tuple(self._outside.index[stray].tolist())

    @cached_property
    def _strays(self) -> dict[tuple[int, int], int]:
        return {cell: row for row, cell in enumerate(zip(self._stray_x.tolist(), self._stray_y.tolist(), strict=True))}

    @cached_property
    def _overview(self) -> Sample:
        size = self.sheet.size
        return self.array.sample(np.linspace(0, size - 1, min(size, _OVERVIEW)).astype(np.int64))

    @property
    def _quantity(self) -> str:
        if self.color == "count":
            return f"{self.show} per element:"
        return "magnitude" if self.array.dtype.kind == "c" else "value"

    def _range(self, visible: np.typing.NDArray[np.float64]) -> tuple[float, float]:
        overview = self._overview.values if self.color == "value" else self._counts(self._overview)
        numbers = np.append(coloring.as_numbers(overview), visible)
        numbers = numbers[np.isfinite(numbers) if self.color == "value" else numbers > 0]
        return (float(numbers.min()), float(numbers.max())) if len(numbers) else (0, 0)

    def _ids(self, sample: Sample) -> Ints:
        return sample.writer if self.show == "writes" else sample.reader

    def _counts(self, sample: Sample) -> Ints:
        return sample.writes if self.show == "writes" else sample.reads

    def _stray_keys(self) -> list[LegendKey]:
        drawn = int(self._outside.writes.sum()) if len(self._stray_x) else 0
        missing = self._overruns - drawn
        keys = [LegendKey(f"Not drawn: {_counted(missing, self._noun)} outside the array.")] if missing > 0 else []
        if drawn and self._far.any():
            keys.append(LegendKey(f"{self._noun.title()}s far outside are drawn closer than they are."))
        if self.array.oob_reads and self.show == "writes":
            keys.append(
                LegendKey(f"Not drawn with the writes: {_counted(self.array.oob_reads, 'read')} outside the array.")
            )
        return keys

    def _describe_stray(self, x: int, y: int) -> list[str]:
        stray = self._strays.get((x, y))
        if stray is None:
            return []
        strays = self._outside
        verb, doer = ("Stored to", "writer") if self.show == "writes" else ("Read", "reader")
        who = "by" if strays.writes[stray] == 1 else f"in all; the lowest {doer} is"
        lines = [
            f"{self._element(tuple(strays.index[stray]))} is outside the array",
            f"{verb} {_times(strays.writes[stray])} {who} {self._thread(strays.writer[stray])}",
        ]
        return lines + ["It lies further out than it is drawn."] * bool(self._far[stray])

    def _element(self, index: tuple[object, ...]) -> str:
        return f"{self.array.name}[{', '.join(map(str, index)) or '()'}]"

    def _thread(self, thread_id: int) -> str:
        warp = thread_id % self.launch.block_threads // WARP_SIZE
        return f"{self.launch.describe(int(thread_id))}: warp {warp}, global ID {thread_id}"


def default_show(array: ArrayResult) -> Show:
    return "writes" if array.stored or not (array.count(Mark.READ) or array.oob_reads) else "reads"


def natural_width(array: ArrayResult, launch: Launch) -> int:
    """Where to wrap a flat array: as its author says, else where a 2D launch starts its second row."""
    size = int(np.prod(array.shape))
    if array.width:
        return array.width
    if len(array.shape) == 1 and size > 2 and max(rank(launch.grid), rank(launch.block)) > 1:
        sample = array.sample(np.arange(min(size // 2 + 1, 16_385)))
        ids = sample.writer if array.stored else sample.reader
        below = launch.block.x if launch.block.y > 1 else launch.grid.x * launch.block_threads  # the thread at (0, 1)
        found = np.flatnonzero(ids == below)
        if len(found) and found[0] > 1 and size % found[0] == 0:
            return int(found[0])
    return default_width(size)


def _title(array: ArrayResult, launch: Launch) -> str:
    shape = " \N{MULTIPLICATION SIGN} ".join(f"{extent:,}" for extent in array.shape) or "1"
    owner = "" if array.block is None else f", shared in block {launch.block_label(array.block)}"
    if shape != "1":
        return f"`{array.name}`: {shape} elements{owner}"
    value = array.sample(np.zeros(1, np.int64)).values[0]  # a counter's value is what its reader came for
    ending = (
        "depends on the schedule"
        if array.count(RACED)
        else f"is {value:,}"
        if array.dtype.kind in "iu"
        else f"is {value!s}"
    )
    return f"`{array.name}`: 1 element{owner}, whose value {ending}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(int(count), f"{count:,} times")
