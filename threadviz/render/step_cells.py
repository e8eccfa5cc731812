"""An array during one step of a run, as cells."""

from typing import Literal

import numpy as np

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.model.kernel import Space
from threadviz.model.marks import has
from threadviz.render import palette, phrases
from threadviz.render.array_sheets import drawn_width
from threadviz.render.cells import Cells, Labels, Shading, subscripted
from threadviz.render.coloring import value_text
from threadviz.render.fault_styles import LegendKey
from threadviz.render.faults import race_styles
from threadviz.render.sheet import Bounds, Ints, Sheet
from threadviz.render.time_steps import Mask, TimeSteps, Trust

Text = Literal["value", "thread"]

READ, WRITTEN, UPDATED = palette.CATEGORIES[1], palette.RAMP[62], palette.CATEGORIES[2]
_WAS_READ, _WAS_WRITTEN = map(int, palette.faded(np.array([READ, WRITTEN], np.uint8)))
_STEP_KEYS = (
    LegendKey("read in this step", (READ,)),
    LegendKey("written in this step", (WRITTEN,)),
    LegendKey("both", (UPDATED,)),
)
_EARLIER_KEYS = (LegendKey("read earlier", (_WAS_READ,)), LegendKey("written earlier", (_WAS_WRITTEN,)))
_UNTOUCHED_KEY = LegendKey("not touched", (palette.EMPTY,))
_MEANINGS = {
    "value": "the value last read or written",
    "thread": "`threadIdx` of the thread that last wrote or read it, with \N{HORIZONTAL ELLIPSIS} for several",
}
_MOST_STACKED_STEPS, _MOST_STACKED_ELEMENTS = 16, 64  # with more, the cells are too small for their values
_REMARKS = {
    Trust.DOUBTFUL: "This is one run's value: another schedule may give another.",
    Trust.OPEN: "No value can be promised: there is a race, or nothing has written it yet.",
    Trust.UNKNOWN: "Its value at this step was not recorded.",
}


class StepCells(Cells):
    """The map of one array at one step.

    A short, flat shared array is `stacked`: it gets a row for each step, so that a reduction draws its tree.
    """

    def __init__(
        self,
        result: Result,
        time_steps: TimeSteps,
        name: str,
        step: int,
        text: Text = "value",
        width: int | None = None,
    ) -> None:
        self._array, self._visits = time_steps.arrays[name], time_steps.visits[name]
        self._launch, self._step, self._text = time_steps.launch, step, text
        self._one_block = time_steps.block is not None
        array, steps = self._array, len(time_steps)
        shared = array.space == Space.SHARED
        short_and_flat = len(array.shape) == 1 and array.shape[0] <= _MOST_STACKED_ELEMENTS
        self.stacked = shared and short_and_flat and 1 < steps <= _MOST_STACKED_STEPS
        if self.stacked:
            self.sheet = Sheet.of((steps, array.shape[0]))
        else:
            self.sheet = Sheet.of(array.shape, width or drawn_width(result, array))
        where = "shared" if shared else "global"
        self.title = f"`{name}` in {where} memory"

        elements, steps_of = np.divmod(self._visits.key, steps)
        lit = steps_of <= step if self.stacked else steps_of == step
        self._lit = (elements + steps_of * self.sheet.columns if self.stacked else elements)[lit]
        """The C-order indices of the cells that the step touches, or if `stacked`, any step up to it."""
        if (raced := self._visits.raced[lit]).any():
            marks, flags = array.sample(elements[lit][raced]).marks, np.zeros(self.sheet.size, np.uint8)
            for mark, style in race_styles(result, array).items():
                if (places := self._lit[raced][has(marks, mark)]).size:
                    flags[places] = 1 << len(self.styles)
                    self.styles += (style,)
            self.flags = self.sheet.spread(flags)

    @staticmethod
    def legend(text: Text, *, earlier: bool) -> list[LegendKey]:
        """One legend for the maps of all arrays. It is the same at each step, so it holds still while they play."""
        keys = [*_STEP_KEYS, *_EARLIER_KEYS] if earlier else _STEP_KEYS
        return [*keys, _UNTOUCHED_KEY, LegendKey(phrases.IN_EACH_CELL.format(meaning=_MEANINGS[text]))]

    @property
    def reach(self) -> Bounds:
        """The part of the sheet that any step touches."""
        if self.stacked or not len(self._visits.key):
            return self.sheet.bounds
        x, y = self.sheet.cell_of(self._visits.key // self._visits.steps)
        return Bounds(int(x.min()), int(y.min()), int(np.ptp(x)) + 1, int(np.ptp(y)) + 1)

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        colors = self._colors(flat)
        if min(step) <= 1 and (flat >= 0).any() and len(self._lit):  # a point stands for many cells, lit ones first
            x, y = (np.where(flat >= 0, along, -1) for along in self.sheet.cell_of(flat))
            columns, rows = np.maximum.accumulate(x.max(axis=0)), np.maximum.accumulate(y.max(axis=1))
            at_x, at_y = self.sheet.cell_of(self._lit)
            seen = _within(columns, at_x) & _within(rows, at_y)
            places = _place(rows, at_y[seen]), _place(columns, at_x[seen])
            colors[places] = self._colors(self._lit[seen])
        return Shading(colors, (*_STEP_KEYS, *_EARLIER_KEYS, _UNTOUCHED_KEY))

    def labels(self, x: Ints, y: Ints) -> Labels:
        rows, _ = self._rows(self.sheet.flat_at(x, y))
        if self._text == "thread":
            threads = [self._thread_text(row) if row >= 0 else "" for row in rows]
            blocks = None if self._one_block else [self._block_text(row) if row >= 0 else "" for row in rows]
            return Labels(threads, _MEANINGS["thread"], blocks, phrases.THREAD_PREFIX)
        values = [self._value(row) if row >= 0 else "" for row in rows]
        return Labels(values, _MEANINGS["value"])

    def describe(self, x: int, y: int) -> list[str]:
        flat = self.sheet.flat_of(x, y)
        if flat is None or (self.stacked and y > self._step):
            return []
        name = subscripted(self._array.name, (x,) if self.stacked else np.unravel_index(flat, self._array.shape))
        rows, _ = self._rows(np.array([flat]))
        row = int(rows[0])
        if row < 0:
            return [name, "Not touched so far by this block" if self._one_block else "Not touched so far"]
        trust, value = Trust(self._visits.trust[row]), str(self._visits.value[row])
        if trust == Trust.SURE:
            return [f"{name} = {value}", *self._describe_accesses(row)]
        heading = f"{name} = {phrases.UNSURE.format(value=value)}" if trust == Trust.DOUBTFUL else name
        return [heading, *self._describe_accesses(row), _REMARKS[trust]]

    def axis_titles(self) -> tuple[str, str]:
        return ("index", "step") if self.stacked else super().axis_titles()

    def slice_title(self, index: tuple[int, ...]) -> str:
        return subscripted(self._array.name, index)

    def _describe_accesses(self, row: int) -> list[str]:
        """Who read and who wrote an element in one visit."""
        visits = self._visits
        when = f"Step {visits.key[row] % visits.steps}: " if visits.steps > 1 else ""
        lines = []
        for noun, counts, threads in (("read", visits.reads, visits.reader), ("write", visits.writes, visits.writer)):
            if count := int(counts[row]):
                who = "by" if count == 1 else "in all; the lowest thread is"
                lines.append(f"{when}{counted(count, noun)} {who} {self._launch.describe(threads[row])}")
        return lines

    def _rows(self, flat: Ints) -> tuple[Ints, Mask]:
        """The row of the last visit to each cell, or -1; and whether that is in the cell's own step."""
        if not self.stacked:
            return self._visits.latest(flat, self._step)
        step, element = np.divmod(flat, self.sheet.columns)
        return self._visits.latest(np.where((flat < 0) | (step > self._step), -1, element), step)

    def _colors(self, flat: Ints) -> palette.Pixels:
        visits, (rows, now) = self._visits, self._rows(flat)
        active = np.where(visits.writes == 0, READ, np.where(visits.reads == 0, WRITTEN, UPDATED))
        past = np.where(visits.written, _WAS_WRITTEN, _WAS_READ)
        active, past = (np.append(colors, palette.EMPTY).astype(np.uint8) for colors in (active, past))
        return np.where(now, active[rows], past[rows])

    def _value(self, row: int) -> str:
        trust = Trust(self._visits.trust[row])
        if trust > Trust.DOUBTFUL:
            return "?" if trust == Trust.OPEN else "\N{HORIZONTAL ELLIPSIS}"
        text = value_text(self._visits.value[row])
        return phrases.UNSURE.format(value=text) if trust == Trust.DOUBTFUL else text

    def _thread(self, row: int) -> int:
        """The thread that stands for a visit: its lowest writer, or else its lowest reader."""
        return int(self._visits.writer[row] if self._visits.writes[row] else self._visits.reader[row])

    def _thread_text(self, row: int) -> str:
        text = self._launch.thread_label(self._thread(row)).strip("()")
        return phrases.AMONG_OTHERS.format(thread=text) if self._visits.crowded[row] else text

    def _block_text(self, row: int) -> str:
        block = self._thread(row) // self._launch.block_threads
        return phrases.BLOCK.format(block=self._launch.block_label(block).strip("()"))


def _place(starts: Ints, cells: Ints) -> Ints:
    """Which of the points that start at `starts` holds each cell. Those in a gap repeat the start before them."""
    return np.searchsorted(starts, starts[np.searchsorted(starts, cells, "right") - 1])


def _within(starts: Ints, cells: Ints) -> Mask:
    """Which cells lie in one of the points that start at `starts`. The last point is taken to be like the others."""
    real = starts[starts >= 0]
    cells_to_a_point = max(1, np.median(np.diff(real, prepend=real[0])))
    return np.asarray((cells >= real[0]) & (cells < real[-1] + cells_to_a_point))
