"""The cases of a sweep as cells: passed, or marked by their worst finding."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from threadviz.model.finding import Finding
from threadviz.render import palette
from threadviz.render.cells import Cells, Labels, Shading
from threadviz.render.fault_styles import FaultStyle, LegendKey
from threadviz.render.sheet import Ints, Sheet

PASSED = palette.CATEGORIES[1]

# By kind and severity, as on an array's map. With "another error" and "another warning", a map's eight bits are used.
_STYLES = {
    ("unwritten", "warning"): FaultStyle("elements never written", "warning", "rising", "hollow"),
    ("race", "warning"): FaultStyle("race that may be harmless", "warning", "dots", "solid"),
    ("invalid-launch", "error"): FaultStyle("CUDA refuses the launch", "error", "level", "solid"),
    ("out-of-bounds", "error"): FaultStyle("access outside an array", "error", "falling", "hollow"),
    ("wrong-value", "error"): FaultStyle("wrong value", "error", "checked", "solid"),
    ("race", "error"): FaultStyle("race", "error", "crossed", "solid"),
}
# Where the cases of a single axis wrap. A few get short rows, so that their cells have room for labels.
_FEW_CASES, _SHORT_ROW, _LONG_ROW = 128, 16, 32


class CaseCells(Cells):
    """The map of a sweep. `findings` has each case's worst, or None, in the order of `product` over `axes`.

    The first axis that varies runs down and the second across. Any others make a slice each.
    """

    def __init__(self, axes: Mapping[str, Sequence[Any]], findings: Sequence[Finding | None]) -> None:
        self._axes, self._findings = axes, findings
        varied = [name for name, values in axes.items() if len(values) > 1]
        self._names = [*varied[2:], *varied[:2]]
        cases = np.arange(len(findings)).reshape([len(axes[name]) for name in varied] or [1])
        cases = cases.transpose([varied.index(name) for name in self._names] or [0])
        self._case_at = cases.ravel()
        self.sheet = Sheet.of(cases.shape, min(len(findings), _SHORT_ROW if len(findings) <= _FEW_CASES else _LONG_ROW))
        self.title = f"One cell for each {' and '.join(f'`{name}`' for name in varied)}" if varied else "One case"
        if held := {name: values[0] for name, values in axes.items() if name not in varied}:
            self.title += f", with `{spelled(held)}`"

        by_cell = [_style(findings[case]) for case in self._case_at.tolist()]
        styles = sorted(set(filter(None, by_cell)), key=lambda style: (style.severity == "error", style.label))
        bits = {style: 1 << bit for bit, style in enumerate(styles)}
        self.flags = self.sheet.spread(np.array([bits[style] if style else 0 for style in by_cell], np.uint8))
        self.styles = tuple(replace(style, label=f"{style.label} ({by_cell.count(style):,})") for style in styles)
        self._passed = by_cell.count(None)

    def case(self, x: int, y: int) -> dict[str, Any] | None:
        """The swept values of a cell."""
        number = self._number(x, y)
        return None if number is None else self._values(number)

    def cell_of(self, case: Mapping[str, Any]) -> tuple[int, int]:
        index = [self._axes[name].index(case[name]) for name in self._names] or [0]
        x, y = self.sheet.cell_of(np.array([np.ravel_multi_index(index, self.sheet.shape)]))
        return int(x[0]), int(y[0])

    def shade(self, flat: Ints, step: tuple[float, float]) -> Shading:
        return Shading(np.full(flat.shape, PASSED, np.uint8), (LegendKey(f"no faults ({self._passed:,})", (PASSED,)),))

    def labels(self, x: Ints, y: Ints) -> Labels:
        names = self._names[-2:]
        cases = [self.case(*cell) for cell in zip(x.tolist(), y.tolist(), strict=True)]
        texts = [",".join(_short(case[name]) for name in names) if case else "" for case in cases]
        return Labels(texts, ", ".join(f"`{name}`" for name in names))

    def describe(self, x: int, y: int) -> list[str]:
        number = self._number(x, y)
        if number is None:
            return []
        finding = self._findings[number]
        verdict = finding.message.replace("`", "") if finding else "No faults found."
        return [spelled(self._values(number)), verdict, "Click to open this case."]

    def axis_titles(self) -> tuple[str, str]:
        return (self._names[-1], self._names[-2]) if len(self._names) > 1 else ("".join(self._names), "")

    def tick(self, axis: int, at: int) -> str:
        if len(self._names) < 2 and (not self._names or self.sheet.rows > 1):  # wrapped, so a column has no one value
            return ""
        return _short(self._axes[self._names[-1 - axis]][at])

    def slice_title(self, index: tuple[int, ...]) -> str:
        return ", ".join(f"{name} {_short(self._axes[name][at])}" for name, at in zip(self._names, index, strict=False))

    def _number(self, x: int, y: int) -> int | None:
        flat = self.sheet.flat_of(x, y)
        return None if flat is None else int(self._case_at[flat])

    def _values(self, number: int) -> dict[str, Any]:
        case, rest = {}, math.prod(map(len, self._axes.values()))
        for name, values in self._axes.items():
            rest //= len(values)
            case[name] = values[number // rest % len(values)]
        return case


def spelled(case: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_short(value)}" for name, value in case.items()) or "the defaults"


def _short(value: Any) -> str:
    """A swept value as text. A grid or a block loses its trailing ones."""
    if not isinstance(value, tuple):
        return str(value)
    sides = list(value)
    while len(sides) > 1 and sides[-1] == 1:
        sides.pop()
    return "\N{MULTIPLICATION SIGN}".join(map(str, sides))


def _style(finding: Finding | None) -> FaultStyle | None:
    if finding is None:
        return None
    other = FaultStyle(f"another {finding.severity}", finding.severity, "squared", "solid")
    return _STYLES.get((finding.kind, finding.severity), other)
