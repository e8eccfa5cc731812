"""A flow in words, for above its picture. Code is in backticks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.flow.element_flow import ElementFlow
from threadviz.analysis.wording.words import counted, joined, number
from threadviz.model.marks import ValueMark
from threadviz.render.cells import subscripted
from threadviz.render.faults import severity_of_any
from threadviz.render.flow.board import FlowScene
from threadviz.render.flow.panels import flat_index
from threadviz.render.flow.placing import when

_MOST_NAMED = 3  # elements; more are counted

_HOW_TO = "Click a result to see where it comes from, or an input to see where it goes."
_NO_STOPS = "The places on the way are too many to draw."


def headline(scene: FlowScene) -> str:
    """What the element comes from or goes into, and what is amiss with that."""
    return _origins(scene) if scene.flow.direction == "origins" else _destinations(scene)


def second_line(scene: FlowScene) -> str:
    """The element's value written out in terms of its inputs, if that is short. Otherwise, what to do next."""
    flow = scene.flow
    if flow.formula and flow.counts:
        return f"`{subscripted(flow.array, flow.index)} = {flow.formula}`"
    return _HOW_TO if flow.has_all_stops else f"{_NO_STOPS} {_HOW_TO}"


def _origins(scene: FlowScene) -> str:
    flow, array = scene.flow, scene.result.arrays[scene.flow.array]
    sample = array.sample(np.array([flat_index(flow.index, array.shape)]))
    subject = f"`{subscripted(flow.array, flow.index)}` ends as {number(sample.values[0].item())}"
    if array.wrong is not None and array.expected is not None and array.wrong[flow.index]:
        subject += f", not {number(np.broadcast_to(array.expected, array.shape)[flow.index].item())}"
    if not sample.writes[0] and _is_unset(scene):
        return (
            f"`{subscripted(flow.array, flow.index)}` ends as garbage: nothing had set it, and no thread stores to it."
        )
    if not sample.writes[0]:
        return f"{subject}. No thread stores to it, so that is its starting value."
    if array.value_marks is not None and int(array.value_marks[flow.index]) & ValueMark.SPOILED:
        subject += ", spoiled by garbage"
    elif severity_of_any(scene.result, "race") == "error":
        subject += " in this order of threads"
    if not flow.counts:
        return f"{subject}. No input goes into it: indices, conditions and constants are not followed."
    sentences = [f"{subject}. It comes from {_sources(flow)}."]
    if set(flow.counts) == {flow.array} and any(panel.stage.array != flow.array for panel in scene.panels.inputs):
        sentences.append("Indices and conditions are not followed.")
    repeated = {name: counts > 1 for name, counts in flow.counts.items()}
    if count := _count(repeated):
        sentences.append(f"{_elements(repeated)} {'is' if count == 1 else 'are'} counted more than once.")
    if count := _count(flow.missing):
        sentences.append(f"{_elements(flow.missing)} never {'arrives' if count == 1 else 'arrive'}.")
    return " ".join(sentences)


def _sources(flow: ElementFlow) -> str:
    """The origins of an element. Its own starting value is set apart, if nothing else in its array is one."""
    own = flow.counts.get(flow.array)
    if own is None or np.count_nonzero(own) > 1 or not own[flow.index]:
        return _elements(flow.counts)
    others = {name: counts for name, counts in flow.counts.items() if name != flow.array}
    return (
        f"{_elements(others)}, and from its own starting value"
        if others
        else "its own starting value, and from no other input"
    )


def _destinations(scene: FlowScene) -> str:
    flow = scene.flow
    array = scene.result.arrays[flow.array]
    value = "garbage" if _is_unset(scene) else number(scene.starting[flow.array][flow.index].item())
    subject = f"`{subscripted(flow.array, flow.index)}` starts as {value}"
    if flow.counts:
        return f"{subject}. It goes into {_elements(flow.counts)}."
    if not (ends := [spot for spot in scene.route.dead_ends if spot in scene.route.stops]):
        if not array.sample(np.array([flat_index(flow.index, array.shape)])).reads[0]:
            return f"{subject}. No thread reads it."
        return f"{subject}. It is read, but goes into no result. A use as an index or in a condition is not followed."
    stop = scene.route.stops[ends[-1]]
    if stop.role == "lane":
        place = f"thread {scene.result.launch.thread_label(stop.thread)}, by the shuffle on line {stop.line}"
    else:
        place = f"`{subscripted(stop.array, stop.index)}` (line {stop.line}, {when(ends[-1].stage)})"
    return f"{subject}. It reaches no result: it gets as far as {place}."


def _is_unset(scene: FlowScene) -> bool:
    """Whether nothing had set the chosen element before the launch."""
    flow, result = scene.flow, scene.result
    unset = result.request.unset.get(flow.array, np.False_)
    return bool(np.broadcast_to(unset, result.arrays[flow.array].shape)[flow.index])


def _count(masks: Mapping[str, NDArray[Any]]) -> int:
    return sum(int(np.count_nonzero(mask)) for mask in masks.values())


def _elements(masks: Mapping[str, NDArray[Any]]) -> str:
    """Some elements by name if they are few, and else by how many each array has."""
    if _count(masks) <= _MOST_NAMED:
        return joined([f"`{subscripted(name, index)}`" for name, mask in masks.items() for index in np.argwhere(mask)])
    (name, count), *others = [(name, int(np.count_nonzero(mask))) for name, mask in masks.items() if mask.any()]
    return joined([f"{counted(count, 'element')} of `{name}`", *(f"{more:,} of `{other}`" for other, more in others)])
