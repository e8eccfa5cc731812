"""An array during one step of a timeline, as cells."""

from typing import Literal

import numpy as np

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.model.kernel import Space
from threadviz.model.marks import has
from threadviz.render import palette
from threadviz.render.array_cells import natural_width
from threadviz.render.cells import Cells, Labels, Shading
from threadviz.render.coloring import value_text
from threadviz.render.fault_styles import LegendKey
from threadviz.render.faults import race_signs
from threadviz.render.sheet import Bounds, Ints, Sheet
from threadviz.render.time_steps import Mask, TimeSteps, Trust

Text = Literal["value", "thread"]

READ, WRITTEN, UPDATED = palette.CATEGORIES[1], palette.RAMP[62], palette.CATEGORIES[2]
_WAS_READ, _WAS_WRITTEN = map(int, palette.faded(np.array([READ, WRITTEN], np.uint8)))
_KEYS = (
    LegendKey("read in this step", (READ,)),
    LegendKey("written in this step", (WRITTEN,)),
    LegendKey("both", (UPDATED,)),
    LegendKey("read earlier", (_WAS_READ,)),
    LegendKey("written earlier", (_WAS_WRITTEN,)),
    LegendKey("not touched", (palette.EMPTY,)),
)
_MEANINGS = {
    "value": "the value last read or written",
    "thread": "`threadIdx` of the thread that last wrote or read it, with \N{HORIZONTAL ELLIPSIS} for several",
}
_MOST_STACKED = 16, 64  # steps and elements
_REMARKS = {
    Trust.SURE: "",
    Trust.DOUBTFUL: "This is one run's value: another schedule may give another.",
    Trust.OPEN: "No value can be promised: there is a race, or nothing has written it yet.",
    Trust.UNKNOWN: "Its value at this step was not recorded.",
}


class StepCells(Cells):
    """A short, flat shared array is `stacked`: it gets a row for each step, so that a reduction draws its tree."""

    def __init__(
        self, result: Result, timeline: TimeSteps, name: str, step: int, text: Text = "value", width: int | None = None
    ) -> None:
        self._array, self._visits = timeline.arrays[name], timeline.visits[name]
        self._launch, self._step, self._text, self._alone = timeline.launch, step, text, timeline.block is not None
        array, steps = self._array, len(timeline)
        shared = array.space == Space.SHARED
        self.stacked = (
            shared and len(array.shape) == 1 and 1 < steps <= _MOST_STACKED[0] and array.shape[0] <= _MOST_STACKED[1]
        )
        if self.stacked:
            self.sheet = Sheet.of((steps, array.shape[0]))
        else:
            self.sheet = Sheet.of(array.shape, width or natural_width(array, result.launch))
        where = "shared" if shared else "global"
        self.title = f"`{name}` in {where} memory"

        elements, steps_of = np.divmod(self._visits.key, steps)
        lit = steps_of <= step if self.stacked else steps_of == step
        self._lit = (elements + steps_of * self.sheet.columns * self.stacked)[lit]
        if (raced := self._visits.raced[lit]).any():
            marks, flags = array.sample(elements[lit][raced]).marks, np.zeros(self.sheet.size, np.uint8)
            for mark, sign in race_signs(result, array).items():
                if (places := self._lit[raced][has(marks, mark)]).size:
                    flags[places] = 1 << len(self.signs)
                    self.signs += (sign,)
            self.flags = self.sheet.spread(flags)

    @staticmethod
    def legend(text: Text, *, earlier: bool) -> list[LegendKey]:
        """For all the maps of a timeline. It is the same at each step, so that it holds still while they play."""
        return [
            *(key for key in _KEYS if earlier or "earlier" not in key.label),
            LegendKey(f"In each cell: {_MEANINGS[text]}."),
        ]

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
        return Shading(colors, _KEYS)

    def labels(self, x: Ints, y: Ints) -> Labels:
        rows, _ = self._rows(self.sheet.flat_at(x, y))
        if self._text == "thread":
            who = [self._who(row) if row >= 0 else ("", "") for row in rows]
            blocks = None if self._alone else [block for block, _ in who]
            return Labels([thread for _, thread in who], _MEANINGS["thread"], blocks, "thread ")
        values = [self._value(row) if row >= 0 else "" for row in rows]
        return Labels(values, _MEANINGS["value"])

    def describe(self, x: int, y: int) -> list[str]:
        flat = self.sheet.flat_at(np.array([x]), np.array([y]))
        if flat[0] < 0 or (self.stacked and y > self._step):
            return []
        index = (x,) if self.stacked else np.unravel_index(flat[0], self._array.shape)
        name = f"{self._array.name}[{', '.join(map(str, index)) or '()'}]"
        visits, row = self._visits, int(self._rows(flat)[0][0])
        if row < 0:
            return [name, "Not touched so far" + " by this block" * self._alone]
        trust, step = Trust(visits.trust[row]), visits.key[row] % visits.steps
        lines = [name if trust > Trust.DOUBTFUL else f"{name} = {visits.value[row]!s}" + "?" * trust]
        for verb, count, thread in (("read", visits.reads, visits.reader), ("write", visits.writes, visits.writer)):
            if count[row]:
                who = "by" if count[row] == 1 else "in all; the lowest thread is"
                when = f"Step {step}: " * (visits.steps > 1)
                lines.append(f"{when}{counted(int(count[row]), verb)} {who} {self._launch.describe(thread[row])}")
        return lines + [_REMARKS[trust]] * (trust != Trust.SURE)

    def axis_titles(self) -> tuple[str, str]:
        return ("index", "step") if self.stacked else super().axis_titles()

    def slice_title(self, index: tuple[int, ...]) -> str:
        return f"{self._array.name}[{', '.join(map(str, index))}]"

    def _rows(self, flat: Ints) -> tuple[Ints, Mask]:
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
        return value_text(self._visits.value[row]) + "?" * trust

    def _who(self, row: int) -> tuple[str, str]:
        visits, launch = self._visits, self._launch
        thread = int(visits.writer[row] if visits.writes[row] else visits.reader[row])
        label = launch.thread_label(thread).strip("()") + "\N{HORIZONTAL ELLIPSIS}" * bool(visits.crowded[row])
        return f"block {launch.block_label(thread // launch.block_threads).strip('()')}", label


def _place(starts: Ints, cells: Ints) -> Ints:
    """Which of the points that start at `starts` holds each cell. Those in a gap repeat the start before them."""
    return np.searchsorted(starts, starts[np.searchsorted(starts, cells, "right") - 1])


def _within(starts: Ints, cells: Ints) -> Mask:
    real = starts[starts >= 0]
    return np.asarray((cells >= real[0]) & (cells < real[-1] + max(1, np.median(np.diff(real, prepend=real[0])))))
