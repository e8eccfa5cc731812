"""Which element the Flow tab asks about, and the runs that answer it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.element_flow import ElementFlow
from threadviz.analysis.flow.questions import destinations_of, origins_of
from threadviz.analysis.result import ArrayResult, Result
from threadviz.model.finding import example_of
from threadviz.model.marks import Mark, ValueMark, has
from threadviz.render.flow.board import FlowScene
from threadviz.render.flow.panels import MOST_BLOCKS, is_input, is_output
from threadviz.widgets.state.selection import Element, Selection

Direction = Literal["origins", "destinations"]

_SAMPLED = 4096  # elements in the middle of an output, among which a typical one is looked for
# To show where the inputs that never arrive are dropped takes a run for each. Of many, the first stands for all.
_MOST_MISSING, _MOST_MISSING_THREADS = 8, 2048


class FlowQuestion(NamedTuple):
    """Where an element of a global array comes from, or where it goes."""

    element: Element
    direction: Direction


def directions_for(result: Result, selection: Selection | None) -> list[Direction]:
    """The ways in which a selection can be followed: none, unless it is an element of an input or an output."""
    if not (isinstance(selection, Element) and selection.is_inside(result)):
        return []
    array = result.arrays[selection.array]
    if array.block is not None:
        return []
    ways: dict[Direction, bool] = {"origins": is_output(array), "destinations": is_input(result, array)}
    return [direction for direction, is_open in ways.items() if is_open]


def telling_element(result: Result) -> Element | None:
    """The result to begin with: one that shows a fault, or else a typical one. None if nothing is stored."""
    outputs = [array for array in result.global_arrays if is_output(array)]
    for array in outputs:
        if (faulty := _faulty(array)) is not None and faulty.any():
            return _element(array, int(faulty.argmax()))
    for finding in result.findings:
        example, source = example_of(finding), result.arrays.get(finding.array or "")
        if finding.kind == "lost-value" and source and example.index is not None:
            reader = source.sample(np.array([np.ravel_multi_index(example.index, source.shape)])).reader[0]
            for array in outputs:
                blocks = array.records.lowest_threads(writes=True) // result.launch.block_threads
                if (by_same_block := blocks == reader // result.launch.block_threads).any():
                    return _element(array, int(by_same_block.argmax()))
    return _typical(result, outputs[0]) if outputs else None


def starting_values(result: Result) -> dict[str, NDArray[Any]]:
    """The global arrays as they were before the run."""
    return dict(zip((array.name for array in result.global_arrays), result.recording.input_values(), strict=False))


def answered(result: Result, question: FlowQuestion, starting: dict[str, NDArray[Any]]) -> FlowScene:
    """The scene that answers a question. This runs the launch again."""
    (element, direction), missing = question, []
    flow = (origins_of if direction == "origins" else destinations_of)(result, element.array, element.index)
    if result.launch.threads <= _MOST_MISSING_THREADS:
        lost = [(name, tuple(index)) for name, mask in flow.missing.items() for index in np.argwhere(mask).tolist()]
        missing = [destinations_of(result, *each) for each in (lost if len(lost) <= _MOST_MISSING else lost[:1])]
    return FlowScene(result, flow, starting, missing, _unset_shared(result, flow))


def unanswered(result: Result, question: FlowQuestion, starting: dict[str, NDArray[Any]]) -> FlowScene:
    """A scene of the arrays alone, for as long as there is no answer."""
    element, direction = question
    flow = ElementFlow(element.array, element.index, direction, {}, {}, (), (), has_all_stops=True, formula="")
    return FlowScene(result, flow, starting, is_answered=False)


def _unset_shared(result: Result, flow: ElementFlow) -> dict[tuple[str, int], NDArray[np.bool_]]:
    """The cells that are read before they are written, in the copies of shared arrays that a flow goes through."""
    faulty = {finding.array for finding in result.findings if finding.kind == "uninitialized-read"}
    stops = (stop for stop in flow.stops if stop.role == "shared" and stop.array in faulty)
    copies = sorted({(stop.thread // result.launch.block_threads, stop.array) for stop in stops})[:MOST_BLOCKS]
    return {(name, block): has(result.array_in_block(name, block).marks, Mark.UNINITIALIZED) for block, name in copies}


def _faulty(array: ArrayResult) -> NDArray[np.bool_] | None:
    """The elements of an output whose values are known to be bad."""
    if array.wrong is not None or array.value_marks is None:
        return array.wrong
    return np.asarray(array.value_marks & np.uint8(ValueMark.SPOILED | ValueMark.NOT_A_NUMBER) != 0)


def _typical(result: Result, array: ArrayResult) -> Element:
    """An element near the middle that is stored to as often as any.

    With several blocks it is a block's first, whose inputs may lie in a halo.
    """
    middle = array.size // 2
    flat = np.arange(max(middle - _SAMPLED // 2, 0), min(middle + _SAMPLED // 2, array.size))
    sample = array.sample(flat)
    most_written = (sample.writes == sample.writes.max()) & (sample.writes > 0)
    flat, writers = flat[most_written], sample.writer[most_written]
    if not len(flat):
        return _element(array, int(has(array.marks, Mark.WRITTEN).argmax()))
    ranks = writers % result.launch.block_threads * (result.launch.blocks > 1)
    from_middle = np.abs(np.array(np.unravel_index(flat, array.shape or (1,))).T - np.array(array.shape or (1,)) // 2)
    return _element(array, int(flat[np.lexsort((from_middle.sum(axis=1), ranks))[0]]))


def _element(array: ArrayResult, flat: int) -> Element:
    return Element(array.name, tuple(map(int, np.unravel_index(flat, array.shape))))
