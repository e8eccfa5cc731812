"""An array after a run, as cells: one per element, and one per place outside it that was stored to."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.reruns.writers import Writers, WriterSearch
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.shared_regions import element_name, holds_other_type, shared_regions
from threadviz.analysis.wording.words import counted, joined_code
from threadviz.backends.records import Sample
from threadviz.model.finding import Finding
from threadviz.model.launch import WARP_SIZE, Launch
from threadviz.model.marks import Mark, Strays, has
from threadviz.render import coloring, palette, phrases
from threadviz.render.array_sheets import sheet_of
from threadviz.render.cells import Cells, Labels, Owners, Shading, Splits, subscripted
from threadviz.render.coloring import Color
from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.faults import layers, severity_of, stays_remote, unsure_marks
from threadviz.render.meetings import split_between
from threadviz.render.phrases import Show
from threadviz.render.sheet import Ints
from threadviz.render.strays import DrawnStrays

_OVERVIEW = 20_000  # elements that settle a colour scale, so that it holds still while the user pans


class ArrayCells(Cells):
    """The map of one array. `show` defaults to the writes of one that was stored to, and `width` wraps a flat one.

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
        self.sheet = sheet_of(result, array, width)
        self.unsure = unsure_marks(result)
        self.regions = shared_regions(result.recording, array.view.array)
        self.title = _title(array, result.launch, self.unsure)
        if self.regions:
            self.title += f", as {joined_code(region.name for region in self.regions)}"
        self.writers = WriterSearch(result, array)
        self._phrases = phrases.ACCESSES[self.show]
        self._complete, self._recording = result.complete, result.recording
        self._remote = stays_remote(array) and not self.regions

        self._layer_bits: NDArray[np.uint8] | None = None
        """A bit for each layer, shaped like a layer's `where`."""
        for bit, layer in enumerate(layers(result, array, writes=self.show == "writes", color=color)):
            bits = np.asarray(layer.where).view(np.uint8) * np.uint8(1 << bit)
            self._layer_bits = bits if self._layer_bits is None else self._layer_bits | bits
            self.styles += (layer.style,)

        if self.show == "writes":
            self._overruns, outside = array.oob_writes, array.strays if array.oob_writes else None
        else:
            self._overruns, outside = array.oob_reads, stray_reads
        self.strays: DrawnStrays | None = None
        self.stray_bit = len(self.styles)
        """The bit of the flags that marks `strays`."""
        if outside is not None and array.shape and len(outside.index):
            self.sheet, x, y, far = self.sheet.with_outside(outside.index)
            self.strays = DrawnStrays(outside, x, y, far)
            scope = " in all blocks" if self._counts_other_blocks else ""
            label = f"outside the array ({counted(self._overruns, self._phrases.noun)}{scope})"
            self.styles += (FaultStyle(label, severity_of(result, array, "out-of-bounds"), "falling", "hollow"),)

    @cached_property
    def flags(self) -> NDArray[np.uint8] | None:  # type: ignore[override]
        if not self.styles:
            return None
        bits, bounds = self._layer_bits, self.sheet.bounds
        plane = self.sheet.spread(bits[self.array.marks] if self._remote and bits is not None else bits)
        if self.strays:
            plane[self.strays.y - bounds.top, self.strays.x - bounds.left] = 1 << self.stray_bit
        return plane

    def flags_in(self, columns: Ints, rows: Ints) -> NDArray[np.uint8]:
        if not (self._remote and self.styles):
            return super().flags_in(columns, rows)
        flags = np.zeros((len(rows) - 1, len(columns) - 1), np.uint8)
        if self._layer_bits is not None:
            self._flag_remote_layers(flags, self._layer_bits, columns, rows)
        if self.strays:
            self._flag_strays(flags, self.strays, columns, rows)
        return flags

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        remarks = map(LegendKey, self.stray_remarks() + (self.value_remarks() if self.color == "value" else []))
        if not self.sheet.size:
            empty = LegendKey(phrases.NO_ELEMENTS.format(name=self.array.name))
            return Shading(np.zeros(flat.shape, np.uint8), (empty, *remarks))
        gaps = flat < 0
        has_gaps = gaps.any()
        sample = self.array.sample(np.where(gaps, 0, flat) if has_gaps else flat)
        ids = np.where(gaps, -1, self._ids(sample)) if has_gaps else self._ids(sample)
        shading = self._shade_all(sample, ids, step)
        colors, keys = shading.colors, shading.keys
        if self.color != "value":  # an element that no thread touched still has a value
            touched = self.array.count(Mark.WRITTEN if self.show == "writes" else Mark.READ)
            if not touched:
                keys = ()
            colors[ids < 0 if touched < self.sheet.size else gaps] = palette.EMPTY
            untouched_are_holes = self.show == "writes" and self.array.stored  # which have a style of their own
            if touched < self.sheet.size and not untouched_are_holes:
                keys += (LegendKey(self._phrases.untouched, (palette.EMPTY,)),)
        keys += (LegendKey(phrases.OTHER_WRITERS, (palette.OTHERS,)),)
        return Shading(colors, (*keys, *remarks), self._owners(ids))

    def labels(self, x: Ints, y: Ints) -> Labels:
        flat = self.sheet.flat_at(x, y)
        inside = np.flatnonzero(flat >= 0)
        sample = self.array.sample(flat[inside])
        if self.color == "value":
            return _value_labels(sample, inside, len(flat), self.unsure)

        ids, counts = np.full(len(flat), -1), np.zeros(len(flat), np.int64)
        ids[inside], counts[inside] = self._ids(sample), self._counts(sample)
        for at in np.flatnonzero(flat < 0):
            if self.strays and (row := self.strays.row_at(x[at], y[at])) is not None:
                ids[at], counts[at] = self.strays.places.writer[row], self.strays.places.writes[row]
        if self.color == "count":
            return Labels([str(count or "") for count in counts], self._phrases.count_meaning)
        return self._thread_labels(ids, counts)

    def splits(self, x: Ints, y: Ints) -> Splits:
        if self.show != "writes" or self.color in ("count", "value") or not (writers := self._writers_in(x, y)):
            return Splits({})
        return split_between(writers, self.color, self.launch, self._shade_threads)

    def describe(self, x: int, y: int) -> list[str]:
        flat = self.sheet.flat_of(x, y)
        if flat is None:
            return self._describe_stray(x, y)
        array, sample = self.array, self.array.sample(np.array([flat]))
        index = np.unravel_index(flat, array.shape)
        name, value = self.name_at(flat), str(sample.values[0])
        if holds_other_type(self._recording, array.view, flat):
            lines = [name]
        elif has(sample.marks, self.unsure)[0]:
            lines = [f"{name} = {phrases.UNSURE.format(value=value)}", phrases.RACED_VALUE]
        else:
            lines = [f"{name} = {value}"]
        if name != (plain := subscripted(array.name, index)):
            lines.append(phrases.IN_REGION.format(element=plain))
        lines += self._describe_accesses(sample, flat)
        if array.wrong is not None and array.expected is not None and array.wrong[index]:
            lines.append(phrases.EXPECTED.format(value=str(np.broadcast_to(array.expected, array.shape)[index])))
        bits = int(self.flags_in(np.array([x, x + 1]), np.array([y, y + 1]))[0, 0])
        return lines + [style.remark for bit, style in enumerate(self.styles) if style.remark and bits >> bit & 1]

    def name_at(self, flat: int) -> str:
        """The element with this C-order index, as code."""
        return element_name(self._recording, self.array.view, self.array.view.unravel(flat)).strip("`")

    def threads_in(self, x: Ints, y: Ints) -> Ints:
        """For each cell, its lowest writer, or else its lowest reader, or else -1."""
        flat = self.sheet.flat_at(x, y)
        threads, sample = np.full(len(flat), -1, np.int64), self.array.sample(flat[flat >= 0])
        threads[flat >= 0] = np.where(sample.writer < 0, sample.reader, sample.writer)
        for at in np.flatnonzero(flat < 0):
            if self.strays and (row := self.strays.row_at(x[at], y[at])) is not None:
                threads[at] = self.strays.places.writer[row]
        return threads

    def slice_title(self, index: tuple[int, ...]) -> str:
        return subscripted(self.array.name, index)

    def cell_of(self, index: tuple[int, ...]) -> tuple[int, int] | None:
        """Where these subscripts are drawn, inside the array or out, if they are."""
        if len(index) != len(self.array.shape):
            return None
        x, y = self.cells_of(np.array(index, np.int64).reshape(1, -1))
        return (int(x[0]), int(y[0])) if len(x) else None

    def cells_of(self, indices: Ints) -> tuple[Ints, Ints]:
        """The x and y of each row of subscripts in `indices`. Those that are not drawn are left out."""
        shape = self.array.shape
        inside = ((indices >= 0) & (indices < shape)).all(axis=1)
        strides = np.array([math.prod(shape[axis + 1 :]) for axis in range(len(shape))], np.int64)
        x, y = self.sheet.cell_of(indices[inside] @ strides)
        if inside.all() or not self.strays:
            return x, y
        wanted = set(map(tuple, indices[~inside].tolist()))
        drawn = [tuple(index) in wanted for index in self.strays.places.index.tolist()]
        return np.append(x, self.strays.x[drawn]), np.append(y, self.strays.y[drawn])

    def index_at(self, x: int, y: int) -> tuple[int, ...] | None:
        """The subscripts that are drawn in a cell, if any: the inverse of `cell_of`."""
        if (flat := self.sheet.flat_of(x, y)) is not None:
            return tuple(map(int, np.unravel_index(flat, self.array.shape)))
        if self.strays and (row := self.strays.row_at(x, y)) is not None:
            return tuple(self.strays.places.index[row].tolist())
        return None

    def stray_remarks(self) -> list[str]:
        """What the legend says of accesses outside the array that are not drawn, or not in their place."""
        remarks = []
        drawn = int(self.strays.places.writes.sum()) if self.strays else 0
        if drawn < self._overruns:
            remarks.append(self._not_drawn(self._overruns - drawn, self._overruns, self._phrases.noun))
        if self.strays and self.strays.far.any():
            remarks.append(self._phrases.far_strays)
        if self.array.oob_reads and self.show == "writes":
            remarks.append(self._not_drawn(self.array.oob_reads, self.array.oob_reads, "read"))
        return remarks

    def value_remarks(self) -> list[str]:
        """What the legend says of the values, where they colour the map."""
        others = [region.name for region in self.regions if region.dtype != self.array.dtype]
        return [phrases.OTHER_TYPE.format(regions=joined_code(others), dtype=self.array.dtype)] if others else []

    @property
    def _counts_other_blocks(self) -> bool:
        """Whether the array's counts of accesses outside it include those to other blocks' copies."""
        return self.array.block is not None and self.launch.blocks > 1

    def _not_drawn(self, count: int, total: int, noun: str) -> str:
        """The remark that `count` accesses outside the array, of a `total`, are not on the map."""
        if self._counts_other_blocks:
            return f"Not drawn: {count:,} of all blocks' {counted(total, noun)} outside the array."
        return f"Not drawn: {counted(count, noun)} outside the array."

    def _writers_in(self, x: Ints, y: Ints) -> dict[int, Writers]:
        """The writers of those of some cells that several threads stored to, by their places in `x` and `y`."""
        found: dict[int, Writers] = {}
        flat = self.sheet.flat_at(x, y)
        if self.array.count(Mark.SEVERAL_WRITERS):
            inside = np.flatnonzero(flat >= 0)
            sample = self.array.sample(flat[inside])
            several = has(sample.marks, Mark.SEVERAL_WRITERS)
            writers = self.writers.of_elements(flat[inside[several]], sample.writer[several])
            found.update(zip(inside[several].tolist(), writers, strict=True))
        if self.strays and self.show == "writes":
            outside = np.flatnonzero(flat < 0)
            rows = map(self.strays.row_at, x[outside].tolist(), y[outside].tolist())
            stored = self.strays.places.writes
            repeated = {
                at: row for at, row in zip(outside.tolist(), rows, strict=True) if row is not None and stored[row] > 1
            }
            met = self.writers.of_strays.look_up(np.array(list(repeated.values()))) if repeated else []
            found.update((at, writers) for at, writers in zip(repeated, met, strict=True) if writers)
        return found

    def _flag_remote_layers(self, flags: NDArray[np.uint8], bits: NDArray[np.uint8], columns: Ints, rows: Ints) -> None:
        """Set in `flags` the layers of each patch's first cell, and the faults of all, found by the backend."""
        marks, fault_bits = self.array.records.marks, bits & np.uint8(self.fault_bits)
        x, y = self.sheet.offsets(columns[:-1], rows[:-1])
        flags |= marks.pooled(bits, y, np.arange(len(rows)), x, np.arange(len(columns)))
        x, y = self.sheet.offsets(np.arange(columns[0], columns[-1]), np.arange(rows[0], rows[-1]))
        if len(x) * len(y) > flags.size and fault_bits.any():
            flags |= marks.pooled(fault_bits, y, rows - rows[0], x, columns - columns[0])

    def _flag_strays(self, flags: NDArray[np.uint8], strays: DrawnStrays, columns: Ints, rows: Ints) -> None:
        """Set in `flags` the patches that hold a stray. If that is allowed, only a patch's first cell counts."""
        across, down = np.searchsorted(columns, strays.x, "right") - 1, np.searchsorted(rows, strays.y, "right") - 1
        seen = (across >= 0) & (across < flags.shape[1]) & (down >= 0) & (down < len(flags))
        if not self.styles[self.stray_bit].is_fault:
            seen &= (columns[across] == strays.x) & (rows[down] == strays.y)
        flags[down[seen], across[seen]] |= np.uint8(1 << self.stray_bit)

    def _owners(self, ids: Ints) -> Owners:
        """An element has a lowest reader, but may have many, so only writers have tiles."""
        return Owners(ids, self.launch.block_threads, may_have_tiles=self.show == "writes")

    def _shade_all(self, sample: Sample, ids: Ints, step: tuple[float, float]) -> Shading:
        """Colours for the sampled elements, as if some thread had touched each."""
        if self.color == "value":
            numbers = coloring.as_numbers(sample.values)
            what = "magnitude" if self.array.dtype.kind == "c" else phrases.VALUE
            return coloring.by_number(numbers, *self._range(numbers), what)
        if self.color == "count":
            numbers = coloring.as_numbers(self._counts(sample))
            return coloring.by_number(numbers, *self._range(numbers), self._phrases.count_scale)
        return self._shade_threads(ids, step)

    def _shade_threads(self, ids: Ints, step: tuple[float, float]) -> Shading:
        if self.color == "block" and self.array.block is not None:
            key = coloring.block_key(self.launch, self.array.block)
            return Shading(np.full(ids.shape, key.colors[0], np.uint8), (key,))
        return coloring.by_thread(ids, self.color, self.launch, step)

    @cached_property
    def _overview(self) -> Sample:
        size = self.sheet.size
        return self.array.sample(np.linspace(0, size - 1, min(size, _OVERVIEW)).astype(np.int64))

    def _range(self, visible: NDArray[np.float64]) -> tuple[float, float]:
        """The ends of the colour scale, which holds the `visible` numbers and those of the overview."""
        overview = self._overview.values if self.color == "value" else self._counts(self._overview)
        numbers = np.append(coloring.as_numbers(overview), visible)
        numbers = numbers[np.isfinite(numbers) if self.color == "value" else numbers > 0]
        return (float(numbers.min()), float(numbers.max())) if len(numbers) else (0, 0)

    def _ids(self, sample: Sample) -> Ints:
        return sample.writer if self.show == "writes" else sample.reader

    def _counts(self, sample: Sample) -> Ints:
        return sample.writes if self.show == "writes" else sample.reads

    def _thread_labels(self, ids: Ints, counts: Ints) -> Labels:
        """Each cell's thread. Over that of several reads stands their number, since the other readers are not known."""
        labels = coloring.thread_labels(ids, self.color, self.launch)
        meaning = self._phrases.thread_meaning.format(what=labels.meaning)
        if self.show == "writes" or not (counts > 1).any():
            return replace(labels, meaning=meaning)
        main, minor = list(labels.main), list(labels.minor or [""] * len(ids))
        for at in np.flatnonzero(counts > 1):
            main[at] = phrases.AMONG_OTHERS.format(thread=main[at])
            minor[at] = phrases.READ_COUNT.format(count=f"{counts[at]:,}")
        return replace(labels, main=main, minor=minor, meaning=phrases.SEVERAL_READS_MEANING.format(meaning=meaning))

    def _describe_accesses(self, sample: Sample, flat: int) -> list[str]:
        """Who wrote and who read the one element of `sample`, which has this C-order index."""
        lines, writes, writer = [], sample.writes[0], int(sample.writer[0])
        if has(sample.marks, Mark.SEVERAL_WRITERS)[0]:
            lines += self._describe_writers(self.writers.of_elements(np.array([flat]), sample.writer)[0], writes)
        elif writes:
            lines.append(phrases.WRITTEN_BY_ONE.format(times=_times(writes), thread=self._thread(writer)))
        elif self.array.stored:
            lines.append(phrases.NEVER_WRITTEN if self._complete else phrases.NOT_YET_WRITTEN)
        if reads := sample.reads[0]:
            phrase = phrases.READ_ONCE if reads == 1 else phrases.READ_OFTEN
            lines.append(phrase.format(times=_times(reads), thread=self._thread(sample.reader[0])))
        elif not self.array.stored:
            lines.append(phrases.NEVER_READ)
        return lines

    def _describe_writers(self, writers: Writers, writes: int) -> list[str]:
        """Who met at a place that had so many `writes`."""
        if writers.total is None:
            return [phrases.WRITTEN_BY_SEVERAL.format(times=_times(writes), thread=self._thread(writers.named[0]))]
        lines = [phrases.WRITTEN_BY_THESE.format(times=_times(writes), count=f"{writers.total:,}")]
        lines += map(self._thread, writers.named)
        if more := writers.total - len(writers.named):
            lines.append(phrases.AND_MORE.format(count=f"{more:,}"))
        return lines

    def _describe_stray(self, x: int, y: int) -> list[str]:
        if not self.strays or (row := self.strays.row_at(x, y)) is None:
            return []
        places = self.strays.places
        phrase = self._phrases.stray_once if places.writes[row] == 1 else self._phrases.stray_often
        lines = [phrases.OUTSIDE.format(element=subscripted(self.array.name, places.index[row]))]
        if writers := self._writers_in(np.array([x]), np.array([y])).get(0):
            lines += self._describe_writers(writers, places.writes[row])
        else:
            lines.append(phrase.format(times=_times(places.writes[row]), thread=self._thread(places.writer[row])))
        if self.strays.far[row]:
            lines.append(phrases.FAR_OUTSIDE)
        return lines

    def _thread(self, thread_id: int) -> str:
        block, thread = divmod(int(thread_id), self.launch.block_threads)
        return phrases.THREAD.format(
            thread=self.launch.thread_label(thread),
            block=self.launch.block_label(block),
            warp=thread // WARP_SIZE,
            id=thread_id,
        )


def default_show(array: ArrayResult) -> Show:
    """The reads of an array that was only read, and else the writes."""
    return "writes" if array.stored or not (array.count(Mark.READ) or array.oob_reads) else "reads"


def show_for(finding: Finding, array: ArrayResult) -> Show | None:
    """The reads, for a finding that only they show. None leaves it to `default_show`."""
    return "reads" if finding.kind == "out-of-bounds" and not array.oob_writes else None


def _title(array: ArrayResult, launch: Launch, unsure: Mark) -> str:
    owner = "" if array.block is None else f", shared in block {launch.block_label(array.block)}"
    if array.shape not in ((), (1,)):
        shape = " \N{MULTIPLICATION SIGN} ".join(f"{extent:,}" for extent in array.shape)
        return f"`{array.name}`: {shape} elements{owner}"
    value = array.sample(np.zeros(1, np.int64)).values[0]  # a counter's value is what its reader came for
    if array.count(unsure):
        ending = "may depend on the schedule"
    elif array.dtype.kind in "iu":
        ending = f"is {value:,}"
    else:
        ending = f"is {value!s}"
    return f"`{array.name}`: 1 element{owner}, whose value {ending}"


def _value_labels(sample: Sample, places: Ints, count: int, unsure: Mark) -> Labels:
    """Texts for `count` cells, of which those at `places` show the values of `sample`."""
    texts, raced = [""] * count, has(sample.marks, unsure).tolist()
    for at, value, is_raced in zip(places, sample.values, raced, strict=True):
        text = coloring.value_text(value)
        texts[at] = phrases.UNSURE.format(value=text) if is_raced else text
    return Labels(texts, phrases.UNSURE_VALUE_MEANING if any(raced) else phrases.VALUE_MEANING)


def _times(count: int) -> str:
    return {1: phrases.ONCE, 2: phrases.TWICE}.get(int(count), phrases.TIMES.format(count=f"{count:,}"))
