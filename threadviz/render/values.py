"""Maps of values that are meant to be compared: a target, and a run's result in the target's colours."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.model.marks import Mark
from threadviz.render import coloring, phrases
from threadviz.render.array_cells import ArrayCells
from threadviz.render.cells import Cells, Labels, Shading, subscripted
from threadviz.render.faults import wrong_value_style
from threadviz.render.sheet import Ints, Sheet


class ValueCells(Cells):
    """Values that no run has made. `role` says what they are, such as "Target"."""

    def __init__(self, role: str, name: str, values: NDArray[Any], width: int | None) -> None:
        self.name, self.values = name, values.ravel()
        self.title = f"{role}: `{name}`"
        self.sheet = Sheet.of(values.shape, width)
        numbers = coloring.as_numbers(self.values)
        numbers = numbers[np.isfinite(numbers)]
        self.range = (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 0.0)

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        if not self.values.size:
            return Shading(np.zeros(flat.shape, np.uint8), ())
        return coloring.by_number(coloring.as_numbers(self.values[np.maximum(flat, 0)]), *self.range, phrases.VALUE)

    def labels(self, x: Ints, y: Ints) -> Labels:
        texts = [coloring.value_text(self.values[at]) if at >= 0 else "" for at in self.sheet.flat_at(x, y)]
        return Labels(texts, phrases.VALUE_MEANING)

    def describe(self, x: int, y: int) -> list[str]:
        return [text for text in self.labels(np.array([x]), np.array([y])).main if text]

    def slice_title(self, index: tuple[int, ...]) -> str:
        return subscripted(self.name, index)


class LeftCells(ValueCells):
    """Values that host code has left, on the sheet and the colour scale of `target`, with the `wrong` ones marked."""

    def __init__(self, values: NDArray[Any], wrong: NDArray[np.bool_], target: ValueCells) -> None:
        super().__init__("Yours", target.name, values, None)
        self.sheet, self.range = target.sheet, target.range
        if count := np.count_nonzero(wrong):
            style = wrong_value_style("error")
            self.styles = (replace(style, label=f"{style.label} ({count:,})"),)
            self.flags = self.sheet.spread(wrong.ravel().view(np.uint8))


class ResultCells(ArrayCells):
    """A run's values and faults, on the sheet and the colour scale of `target`."""

    def __init__(self, result: Result, array: ArrayResult, target: ValueCells) -> None:
        # Styles made for a map by block cover their cells, so a faulty cell stands out and needs no place on the scale.
        super().__init__(result, array, "block", "writes", target.sheet.columns)
        self.color, self.title, self._target = "value", f"Yours: `{array.name}`", target
        if self.flags is not None:
            self._drop_hidden_styles(self.flags)

    def _drop_hidden_styles(self, flags: NDArray[np.uint8]) -> None:
        """Keep each cell's top style alone, so that the legend names no pattern that is covered everywhere.

        Holes and races are mostly wrong values too.
        """
        seen = [bit for bit in range(len(self.styles)) if (flags >> bit == 1).any()]
        self.styles = tuple(self.styles[bit] for bit in seen)
        self.flags, self._remote = np.zeros_like(flags), False
        for place, bit in enumerate(seen):
            self.flags[flags >> bit == 1] = 1 << place

    def labels(self, x: Ints, y: Ints) -> Labels:
        """The values in these cells. A hole stays empty, as on other maps."""
        labels, flat = super().labels(x, y), self.sheet.flat_at(x, y)
        holes = [at >= 0 and self.array.stored and not self.array.marks.flat[at] & Mark.WRITTEN for at in flat]
        return replace(labels, main=["" if hole else text for text, hole in zip(labels.main, holes, strict=True)])

    def _range(self, visible: NDArray[np.float64]) -> tuple[float, float]:
        return self._target.range
