"""One array as several schedules leave it."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.reruns.schedules import ScheduleOutcome
from threadviz.render import coloring, phrases
from threadviz.render.cells import Cells, Labels, Shading, subscripted
from threadviz.render.fault_styles import FaultStyle
from threadviz.render.sheet import Ints, Sheet


class Comparison:
    """The values of one array under each schedule that ran to the end, and where they differ."""

    def __init__(self, outcomes: Sequence[ScheduleOutcome], name: str) -> None:
        self.name, self.outcomes = name, [outcome for outcome in outcomes if outcome.complete]
        self.shape = outcomes[0].values[name].shape
        self.values = [outcome.values[name].reshape(-1) for outcome in self.outcomes]
        self.differs = np.zeros(int(np.prod(self.shape)), np.bool_)
        for other in self.values[1:]:
            self.differs |= unequal(self.values[0], other)
        self.count = int(np.count_nonzero(self.differs))

    def element(self, flat: int) -> str:
        return subscripted(self.name, np.unravel_index(flat, self.shape))

    def seen(self, flat: int) -> list[str]:
        """The distinct values of one element, lowest first, with every digit: they may differ only in the last."""
        values = np.array([values[flat] for values in self.values])
        return list(dict.fromkeys(str(value) for value in np.sort(values)))

    @cached_property
    def range(self) -> tuple[float, float]:
        """One colour scale for all the schedules."""
        finite = (numbers[np.isfinite(numbers)] for numbers in map(coloring.as_numbers, self.values))
        ends = [float(end) for numbers in finite if len(numbers) for end in (numbers.min(), numbers.max())]
        return min(ends, default=0), max(ends, default=0)


class OutcomeCells(Cells):
    """The values that one schedule leaves. Elements on which the schedules differ are marked in `style`."""

    def __init__(self, comparison: Comparison, which: int, width: int, style: FaultStyle) -> None:
        self._comparison, self._values = comparison, comparison.values[which]
        self.title = comparison.outcomes[which].title
        self.sheet = Sheet.of(comparison.shape, width)
        if comparison.count:
            self.styles, self.flags = (style,), self.sheet.spread(comparison.differs.view(np.uint8))

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        numbers = coloring.as_numbers(self._values[np.maximum(flat, 0)])
        return coloring.by_number(numbers, *self._comparison.range, phrases.VALUE)

    def labels(self, x: Ints, y: Ints) -> Labels:
        texts = [coloring.value_text(self._values[flat]) if flat >= 0 else "" for flat in self.sheet.flat_at(x, y)]
        return Labels(texts, phrases.VALUE_MEANING)

    def describe(self, x: int, y: int) -> list[str]:
        comparison, flat = self._comparison, self.sheet.flat_of(x, y)
        if flat is None:
            return []
        first = f"{comparison.element(flat)} = {self._values[flat]!s}"
        if not comparison.differs[flat]:
            return [first, "The same under each of these schedules"]
        pairs = zip(comparison.outcomes, comparison.values, strict=True)
        return [first, *(f"{outcome.title}: {values[flat]!s}" for outcome, values in pairs)]


def unequal(one: NDArray[Any], other: NDArray[Any]) -> NDArray[np.bool_]:
    """Where two arrays differ. One NaN is as good as another."""
    return np.asarray((one != other) & ((one == one) | (other == other)))
