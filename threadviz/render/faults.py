"""Which fault styles an array's map carries, and on which elements."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.marks import ALL_MARKS
from threadviz.model.finding import Kind, Severity
from threadviz.model.marks import Mark, ValueMark, has
from threadviz.render.coloring import Color
from threadviz.render.fault_styles import FaultStyle

RACED = Mark.RACE_ERROR | Mark.RACE_WARNING

_MOST_LAYERS = 7  # a cell's flags are one byte, and a bit is kept for the places outside the array

# The kind of finding that gives each mark its severity, and its style, mildest first.
_VALUE_STYLES: dict[ValueMark, tuple[Kind, FaultStyle]] = {
    ValueMark.LOST: (
        "lost-value",
        FaultStyle("reaches no result", "note", "dashes", "solid", "Lost: its value reaches no result."),
    ),
    ValueMark.NOT_A_NUMBER: (
        "not-a-number",
        FaultStyle("NaN or infinity", "note", "zigzag", "solid", "This NaN or infinity arose in this launch."),
    ),
    ValueMark.SPOILED: (
        "uninitialized-read",
        FaultStyle(
            "spoiled by garbage",
            "note",
            "squared",
            "solid",
            "Spoiled: it is made from a value that nothing had set, or that was left over in a tile.",
        ),
    ),
    ValueMark.UNSET: (
        "uninitialized-read",
        FaultStyle("read while unset", "note", "upright", "solid", "Nothing had set it when it was read."),
    ),
}


@dataclass(frozen=True)
class Layer:
    """The elements of an array that are marked in one style."""

    style: FaultStyle
    where: NDArray[np.bool_]
    """In the array's shape; or for one that `stays_remote`, by byte of marks."""


def severity_of(result: Result, array: ArrayResult, kind: Kind) -> Severity:
    """The severity that the findings give a fault, so that an allowed one does not look like an error."""
    found = (finding.severity for finding in result.findings if (finding.kind, finding.array) == (kind, array.name))
    return next(found, "note")


def severity_of_any(result: Result, kind: Kind) -> Severity:
    """The severity of the worst finding of a kind, whichever array it is about."""
    return next((finding.severity for finding in result.findings if finding.kind == kind), "note")


def unsure_marks(result: Result) -> Mark:
    """The marks of an element whose value may depend on the schedule.

    A race warning means that threads stored one value, which is then the same in any order. But where the kernel may
    order threads in a way that is not followed, any race is a warning.
    """
    return RACED if result.recording.may_be_ordered else Mark.RACE_ERROR


def race_styles(result: Result, array: ArrayResult) -> dict[Mark, FaultStyle]:
    """The style of each kind of race, mildest first."""
    worst = severity_of(result, array, "race")
    milder: Severity = "note" if worst == "note" else "warning"
    if unsure_marks(result) & Mark.RACE_WARNING:
        label, remark = "race: may be harmless", "Race, unless the kernel has a way of its own to order the threads."
    else:
        label, remark = "race: same value", "Race: threads store the same value, in no fixed order."
    decides = "Race: the result depends on which thread is first."
    return {
        Mark.RACE_WARNING: FaultStyle(label, milder, "dots", "solid", remark),
        Mark.RACE_ERROR: FaultStyle("race: order decides", worst, "crossed", "solid", decides),
    }


def hole_style(result: Result, array: ArrayResult) -> FaultStyle:
    """The style of the elements that no thread wrote."""
    label = "never written" if result.complete else "not written before the stop"
    return FaultStyle(label, severity_of(result, array, "unwritten"), "rising", "hollow")


def wrong_value_style(severity: Severity) -> FaultStyle:
    return FaultStyle("wrong value", severity, "checked", "solid")


def stays_remote(array: ArrayResult) -> bool:
    """Whether an array is drawn without fetching its marks. What was worked out on the host needs them there."""
    on_host = array.wrong, array.copied_elements, array.value_marks
    return array.records.marks.remote and all(each is None for each in on_host)


def value_layers(result: Result, array: ArrayResult) -> list[Layer]:
    """What following the values showed of an array's elements. The layers that have no element are left out."""
    if array.value_marks is None:
        return []
    found = []
    for mark, (kind, _) in _VALUE_STYLES.items():
        where = (array.value_marks & np.uint8(mark) != 0).reshape(array.shape)
        if where.any():
            # The finding behind a bad result is about wherever its value came from.
            is_input = mark in (ValueMark.UNSET, ValueMark.LOST)
            severity = severity_of(result, array, kind) if is_input else severity_of_any(result, kind)
            found.append(Layer(value_style(mark, severity), where))
    return found


def value_style(mark: ValueMark, severity: Severity) -> FaultStyle:
    _, style = _VALUE_STYLES[mark]
    return replace(style, severity=severity)


def seen_through(style: FaultStyle, color: Color) -> FaultStyle:
    """An element's style on a map coloured by `color`.

    Counts and values are most wanted where the faults are, so there a pattern lets its cell's colour show. A hole
    has a value, but no count.
    """
    if (color == "value" and style.body in ("solid", "hollow")) or (color == "count" and style.body == "solid"):
        return replace(style, body="over")
    return style


def layers(result: Result, array: ArrayResult, *, writes: bool, color: Color) -> list[Layer]:
    """The layers that have some element, mildest first. Each label ends with their number."""
    remote, found = stays_remote(array), []
    scope = "" if array.block is None else " in this block"
    for layer in _possible_layers(result, array, ALL_MARKS if remote else array.marks, writes=writes):
        if count := array.records.marks.count(layer.where) if remote else np.count_nonzero(layer.where):
            style = replace(layer.style, label=f"{layer.style.label} ({count:,}{scope})")
            found.append(Layer(seen_through(style, color), layer.where))
    return found[-_MOST_LAYERS:]


def _possible_layers(result: Result, array: ArrayResult, marks: NDArray[np.uint8], *, writes: bool) -> Iterator[Layer]:
    """The layers that the array's totals do not rule out, mildest first."""
    races, of_values = race_styles(result, array), value_layers(result, array)

    def race_layer(mark: Mark) -> Layer:
        return Layer(races[mark], has(marks, mark))

    def value_layers_of(severity: Severity) -> list[Layer]:
        return [layer for layer in of_values if layer.style.severity == severity]

    yield from value_layers_of("note")
    if writes:
        yield from _layers_of_writes(result, array, marks)
    yield from value_layers_of("warning")
    if array.count(Mark.RACE_WARNING):
        yield race_layer(Mark.RACE_WARNING)
    if array.wrong is not None:
        severity = severity_of(result, array, "wrong-value")
        wrong = array.wrong
        if writes and array.stored:  # a hole is still to look like one
            written = has(marks, Mark.WRITTEN)
            yield Layer(FaultStyle("wrong value, never written", severity, "rising", "hollow"), wrong & ~written)
            wrong = wrong & written
        yield Layer(wrong_value_style(severity), wrong)
    yield from value_layers_of("error")
    if array.count(Mark.UNINITIALIZED):
        severity = severity_of(result, array, "uninitialized-read")
        remark = "Read before any thread of the block wrote it."
        style = FaultStyle("read before written", severity, "upright", "solid", remark)
        yield Layer(style, has(marks, Mark.UNINITIALIZED))
    if array.count(Mark.RACE_ERROR):
        yield race_layer(Mark.RACE_ERROR)


def _layers_of_writes(result: Result, array: ArrayResult, marks: NDArray[np.uint8]) -> Iterator[Layer]:
    """The possible layers that a map of reads does not have."""
    size = math.prod(array.shape)
    if array.count(Mark.SEVERAL_WRITERS):
        remark = "No race: the writes are atomic, or a barrier orders them."
        style = FaultStyle("several writers, no race", "note", "specks", "over", remark)
        yield Layer(style, has(marks, Mark.SEVERAL_WRITERS) & ~has(marks, RACED))
    if array.stored and array.count(Mark.WRITTEN) < size:
        yield Layer(hole_style(result, array), ~has(marks, Mark.WRITTEN | Mark.UNINITIALIZED))
    if array.copied_elements is not None and array.copied_elements < size:
        severity = severity_of(result, array, "partial-copy")
        remark = "The copy back to the host stops before this element."
        left_behind = np.array(has(marks, Mark.WRITTEN), order="C")
        left_behind.reshape(-1)[: array.copied_elements] = False
        yield Layer(FaultStyle("not copied back", severity, "level", "faded", remark), left_behind)
