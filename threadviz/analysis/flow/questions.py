"""Where one element's value came from, and where it goes. Each question runs the launch again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.element_flow import ElementFlow, Stop
from threadviz.analysis.flow.formula import formula
from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends.flow.slicing import Slice, Step
from threadviz.backends.placed_array import Index
from threadviz.model.errors import KernelError
from threadviz.model.launch import Launch
from threadviz.model.limits import limits
from threadviz.model.marks import Mark, has

Links = tuple[tuple[int, int], ...]


def slice_back(result: Result, name: str, index: Index) -> Slice:
    """All that feeds an element of a global array."""
    array = _finished(result).arrays[name]
    return result.recording.replay.values.origins(array.view, index, _only_block(result, array, index))


def slice_forward(result: Result, name: str, index: Index) -> Slice:
    """All that an element of a global array feeds."""
    return result.recording.replay.values.destinations(_finished(result).arrays[name].view, index)


def origins_of(result: Result, name: str, index: Index) -> ElementFlow:
    """The flow into an element of a global array. It has `missing` inputs only if the result's values were followed."""
    array, found = result.arrays[name], slice_back(result, name, index)
    stops, links, is_whole = _route(found, result.launch)
    text = formula(found.steps or ())
    return ElementFlow(
        name, index, "origins", found.counts, _missing(result, array, index), stops, links, is_whole, text
    )


def destinations_of(result: Result, name: str, index: Index) -> ElementFlow:
    """The flow out of an element of a global array, with the stops of any way that leads nowhere."""
    found = slice_forward(result, name, index)
    return ElementFlow(name, index, "destinations", found.counts, {}, *_route(found, result.launch), formula="")


def _finished(result: Result) -> Result:
    if not result.complete:
        raise KernelError("The run was stopped before its end, so its values cannot be followed.")
    return result


def _only_block(result: Result, array: ArrayResult, index: Index) -> int | None:
    """The block of the one thread that wrote an element, or any block if none did."""
    sample = array.sample(np.array([np.ravel_multi_index(index, array.shape) if index else 0]))
    if has(sample.marks, Mark.SEVERAL_WRITERS)[0]:
        return None
    return max(int(sample.writer[0]), 0) // result.launch.block_threads


def _missing(result: Result, array: ArrayResult, index: Index) -> dict[str, NDArray[np.bool_]]:
    check = result.followed.check
    if check is None:
        return {}
    losses = result.followed.losses.items()
    masks = {name: loss.mask & check.reaches(loss.results, array.view, index) for name, loss in losses}
    return {name: mask for name, mask in masks.items() if mask.any()}


def _route(found: Slice, launch: Launch) -> tuple[tuple[Stop, ...], Links, bool]:
    """The stops, the links between them, and whether there were few enough to give."""
    steps = found.steps
    if steps is None or sum(step.kind not in ("operation", "garbage") for step in steps) > limits.flow_stops:
        return (), (), False
    stops: list[Stop] = []
    inputs: dict[tuple[str, Index], int] = {}  # an input is one stop, however often it is read
    stop_of: dict[int, int] = {}
    links: list[tuple[int, int]] = []
    for position, step in enumerate(steps):
        if step.kind == "operation" or step.kind == "garbage":
            continue
        place = step.view.index_at(step.offset) if step.view else (step.thread % launch.block_threads,)
        name = step.view.array.name if step.view else ""
        stop_of[position] = inputs.setdefault((name, place), len(stops)) if step.kind == "input" else len(stops)
        if stop_of[position] == len(stops):
            links += [(feeder, len(stops)) for feeder in _feeders(steps, step, stop_of)]
            stops.append(Stop(step.kind, name, place, step.thread, step.phase, step.site.span.line))
    return tuple(stops), tuple(links), True


def _feeders(steps: Sequence[Step], step: Step, stop_of: dict[int, int]) -> list[int]:
    """The stops whose values went into a step, with only operations between."""
    pending, seen = [step.left], set()
    while pending:
        position = pending.pop()
        if position is not None and position not in seen:
            seen.add(position)
            if position not in stop_of:
                pending += steps[position].left, steps[position].right
    return sorted({stop_of[position] for position in seen & stop_of.keys()})
