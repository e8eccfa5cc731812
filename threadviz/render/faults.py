"""Which signs an array's map carries, and on which elements."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.marks import ALL_MARKS
from threadviz.model.finding import Kind, Severity
from threadviz.model.marks import Mark, has
from threadviz.render.coloring import Color
from threadviz.render.fault_styles import Body, FaultStyle

RACED = Mark.RACE_ERROR | Mark.RACE_WARNING


@dataclass(frozen=True)
class Layer:
    sign: FaultStyle
    where: NDArray[np.bool_]
    """In the array's shape; or for one that `stays_remote`, by byte of marks."""
    remark: str
    """What hovering over such an element adds."""


def severity_of(result: Result, array: ArrayResult, kind: Kind) -> Severity:
    """As the findings have it, so that an allowed fault or a harmless hole does not look like an error."""
    found = (finding.severity for finding in result.findings if (finding.kind, finding.array) == (kind, array.name))
    return next(found, "note")


def race_signs(result: Result, array: ArrayResult) -> dict[Mark, FaultStyle]:
    """Mildest first."""
    race = severity_of(result, array, "race")
    return {
        Mark.RACE_WARNING: FaultStyle(
            "race that may be harmless", "note" if race == "note" else "warning", "dots", "solid"
        ),
        Mark.RACE_ERROR: FaultStyle("race: the order of threads decides", race, "crossed", "solid"),
    }


def stays_remote(array: ArrayResult) -> bool:
    """Whether it is drawn without fetching its marks. An expected result or a copy back is a matter for the host."""
    return array.records.marks.remote and array.wrong is None and array.copied_elements is None


def layers(result: Result, array: ArrayResult, *, writes: bool, color: Color) -> Iterator[Layer]:
    """The signs that apply to some element, mildest first.

    Counts and values are most wanted where the faults are, so there the signs let the cells' colours show.
    """
    size = int(np.prod(array.shape))
    scope = "" if array.block is None else " in this block"
    remote = stays_remote(array)
    marks = ALL_MARKS if remote else array.marks
    hollow: Body = "over" if color == "value" else "hollow"

    def layer(where: NDArray[np.bool_], sign: FaultStyle, remark: str = "") -> Iterator[Layer]:
        if count := array.records.marks.count(where) if remote else np.count_nonzero(where):
            body = "over" if color in ("count", "value") and sign.body == "solid" else sign.body
            yield Layer(replace(sign, label=f"{sign.label} ({count:,}{scope})", body=body), where, remark)

    if writes and array.count(Mark.DUPLICATED):
        sign = FaultStyle("written by several threads, safely", "note", "specks", "over")
        safe = has(marks, Mark.DUPLICATED) & ~has(marks, RACED)
        yield from layer(safe, sign, "No race: the writes are atomic, or a barrier orders them.")
    if writes and array.stored and array.count(Mark.WRITTEN) < size:
        label = "never written" if result.complete else "not written when the run was stopped"
        sign = FaultStyle(label, severity_of(result, array, "unwritten"), "rising", hollow)
        yield from layer(~has(marks, Mark.WRITTEN | Mark.UNINITIALIZED), sign)
    if writes and array.copied_elements is not None and array.copied_elements < size:
        sign = FaultStyle("written, but not copied back", severity_of(result, array, "partial-copy"), "level", "faded")
        behind = np.array(has(marks, Mark.WRITTEN), order="C")
        behind.reshape(-1)[: array.copied_elements] = False
        yield from layer(behind, sign, "The copy back to the host stops before this element.")
    races = race_signs(result, array)
    if array.count(Mark.RACE_WARNING):
        sign = races[Mark.RACE_WARNING]
        yield from layer(has(marks, Mark.RACE_WARNING), sign, "Race: threads touch it in no fixed order.")
    if array.wrong is not None:
        severity = severity_of(result, array, "wrong-value")
        missed = array.wrong & ~has(marks, Mark.WRITTEN) & (writes and array.stored)  # still to look like holes
        yield from layer(missed, FaultStyle("wrong value, never written", severity, "rising", hollow))
        yield from layer(array.wrong & ~missed, FaultStyle("wrong value", severity, "checked", "solid"))
    if array.count(Mark.UNINITIALIZED):
        sign = FaultStyle(
            "read before it was written", severity_of(result, array, "uninitialized-read"), "upright", "solid"
        )
        yield from layer(has(marks, Mark.UNINITIALIZED), sign, "Read before any thread of the block wrote it.")
    if array.count(Mark.RACE_ERROR):
        sign = races[Mark.RACE_ERROR]
        yield from layer(has(marks, Mark.RACE_ERROR), sign, "Race: the result depends on which thread is first.")
