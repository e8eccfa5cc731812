"""The cases of a sweep as cells: passed, or marked by their worst finding."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from threadviz.model.finding import Finding
from threadviz.render import palette
from threadviz.render.cells import Cells, Labels, Shading
from threadviz.render.fault_styles import FaultStyle, LegendKey, Pattern
from threadviz.render.sheet import Ints, Sheet

PASSED = palette.CATEGORIES[1]

# As on an array's map. With "another fault" in two severities, that makes the eight signs that a map can have.
_KINDS: dict[tuple[str, str], tuple[str, Pattern]] = {
    ("unwritten", "warning"): ("elements never written", "rising"),
    ("race", "warning"): ("race that may be harmless", "dots"),
    ("invalid-launch", "error"): ("CUDA refuses the launch", "level"),
    ("out-of-bounds", "error"): ("access outside an array", "falling"),
    ("wrong-value", "error"): ("wrong value", "checked"),
    ("race", "error"): ("race", "crossed"),
}


class CaseCells(Cells):
    """`findings` has each case's worst, or None, in the order of `itertools.product` over `axes`.

    The first axis that varies runs down and the second across. Any others make a slice each.
    """

    def __init__(self, axes: Mapping[str, Sequence[Any]], findings: Sequence[Finding | None]) -> None:
        self._axes, self._findings = axes, findings
        varied = [name for name, values in axes.items() if len(values) > 1]
        self._names = [*varied[2:], *varied[:2]]
        cases = np.arange(len(findings)).reshape([len(axes[name]) for name in varied] or [1])
        cases = cases.transpose([varied.index(name) for name in self._names] or [0])
        self._case_at = cases.ravel()
        self.sheet = Sheet.of(cases.shape, min(len(findings), 16 if len(findings) <= 128 else 32))
        self.title = f"One cell for each {' and '.join(f'`{name}`' for name in varied)}" if varied else "One case"
        if held := {name: values[0] for name, values in axes.items() if name not in varied}:
            self.title += f", with `{spelled(held)}`"

        looks = [_sign(findings[case]) for case in self._case_at.tolist()]
        signs = sorted(set(filter(None, looks)), key=lambda sign: (sign.severity == "error", sign.label))
        bits = {sign: 1 << bit for bit, sign in enumerate(signs)}
        self.flags = self.sheet.spread(np.array([bits[sign] if sign else 0 for sign in looks], np.uint8))
        self.signs = tuple(FaultStyle(f"{s.label} ({looks.count(s):,})", s.severity, s.pattern, s.body) for s in signs)
        self._passed = looks.count(None)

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
        flat = self.sheet.flat_at(np.array([x]), np.array([y]))[0]
        return None if flat < 0 else int(self._case_at[flat])

    def _values(self, number: int) -> dict[str, Any]:
        case, rest = {}, math.prod(map(len, self._axes.values()))
        for name, values in self._axes.items():
            rest //= len(values)
            case[name] = values[number // rest % len(values)]
        return case


def spelled(case: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {_short(value)}" for name, value in case.items()) or "the defaults"


def _short(value: Any) -> str:
    if not isinstance(value, tuple):
        return str(value)
    sides = list(value)
    while len(sides) > 1 and sides[-1] == 1:
        sides.pop()
    return "\N{MULTIPLICATION SIGN}".join(map(str, sides))


def _sign(finding: Finding | None) -> FaultStyle | None:
    if finding is None:
        return None
    other: tuple[str, Pattern] = f"another {finding.severity}", "squared"
    label, pattern = _KINDS.get((finding.kind, finding.severity), other)
    return FaultStyle(label, finding.severity, pattern, "hollow" if pattern in ("rising", "falling") else "solid")
