"""Follows the values that go into one element, or that come from one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.flow.memory import FlowMemory, several_in
from threadviz.backends.placed_array import Index, PlacedArray
from threadviz.backends.runner import Runner
from threadviz.instrument.flow import graph, passes
from threadviz.instrument.flow.expressions import FlowSite
from threadviz.instrument.flow.tagging import TaggedKernel
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Space

StepKind = Literal["input", "shared", "stored", "lane", "operation", "garbage"]

_KINDS: dict[int, StepKind] = {
    graph.INPUT: "input",
    graph.SHARED_STORE: "shared",
    graph.GLOBAL_STORE: "stored",
    graph.SHUFFLE: "lane",
    **dict.fromkeys(range(graph.UNSET_GLOBAL, graph.ABSENT_LANE + 1), "garbage"),
}
_MOST_STEPS = 2**17  # that are brought into Python


class Step(NamedTuple):
    """One thing that a thread did with a value."""

    kind: StepKind
    site: FlowSite
    thread: int
    phase: int
    left: int | None
    right: int | None
    """`left` and `right` are the positions of the steps that made its operands, or None where no input feeds one."""
    constant: float
    """For an operation: the value of such an operand."""
    view: PlacedArray | None
    offset: int
    """`view` and `offset` name the element that was read or written."""


@dataclass(frozen=True)
class Slice:
    """The part of a launch's work that concerns one element."""

    counts: dict[str, NDArray[np.uint8]]
    """For each global array that has any: 1 at the far ends, or 2 at an origin that is counted twice."""
    steps: list[Step] | None
    """Each after those that feed it. None where there are too many."""


def origins(runner: Runner, tagged: TaggedKernel, handle: int, index: Index, block: int | None) -> Slice:
    """What feeds an element's last value. With a `block`, the others are followed only if it reads what they store."""
    view, memory = runner.plan.views[handle], FlowMemory(runner, len(tagged.sites))
    only_block = graph.EVERY_BLOCK if block is None else block
    memory.set({graph.END_SOURCE: len(memory.global_cells), graph.ONLY_BLOCK: only_block, graph.TAGS_GARBAGE: True})
    _run(memory)
    cell = memory.first_cell(view) + view.offset_of(index) // view.itemsize
    held = int(memory.cells[cell])
    if held & graph.FOREIGN or memory.word(graph.MET_FOREIGN):
        return origins(runner, tagged, handle, index, None)
    counts, numbers = np.zeros(len(memory.global_cells), np.uint8), np.zeros(0, np.int64)
    if not held & graph.STORED:
        counts[cell] = 1
    elif root := held & graph.NODE:
        memory.set({graph.ROOT: root})
        runner.device.reduce(passes.trace_back, memory.header, root)
        numbers = 1 + np.flatnonzero(memory.nodes["found"][1 : root + 1] & passes.FEEDS_ROOT)
        _count_inputs(runner, memory, memory.nodes[numbers], counts)
    return _slice(runner, tagged, memory, counts, numbers)


def destinations(runner: Runner, tagged: TaggedKernel, handle: int, index: Index) -> Slice:
    """What an element's starting value feeds. It is the only input that gets a tag, so every node comes from it."""
    view, memory = runner.plan.views[handle], FlowMemory(runner, len(tagged.sites))
    cell = memory.first_cell(view) + view.offset_of(index) // view.itemsize
    memory.set({graph.FIRST_SOURCE: cell, graph.END_SOURCE: cell + 1})
    _run(memory)
    counts = (memory.cells[: len(memory.global_cells)] & graph.NODE != 0).astype(np.uint8)
    return _slice(runner, tagged, memory, counts, np.arange(1, memory.word(graph.NODE_COUNT) + 1))


def _run(memory: FlowMemory) -> None:
    memory.run()
    if memory.word(graph.LOST_INPUTS):
        raise LimitError(
            f"Following that element takes over {memory.capacity:,} steps, which is the limit. "
            "Use a smaller launch, or raise `threadviz.limits.flow_nodes`."
        )


def _count_inputs(runner: Runner, memory: FlowMemory, nodes: NDArray[Any], counts: NDArray[np.uint8]) -> None:
    """Set the counts of the cells that `nodes` read. One that is in several terms, by any reads, is counted twice."""
    inputs = nodes[nodes["head"] & graph.KIND_MASK == graph.INPUT]
    cells = np.zeros(len(inputs), np.int64)
    for handle in np.unique(inputs["handle"]):
        view, own = runner.plan.views[handle], inputs["handle"] == handle
        cells[own] = memory.first_cell(view) + inputs["payload"][own] // view.itemsize
    memory.reaches[cells] = inputs["reach"]  # of several reads of one cell, the last stays
    counts[cells] = 1
    counts[cells[several_in(inputs["reach"]) | (memory.reaches[cells] != inputs["reach"])]] = 2


def _slice(
    runner: Runner, tagged: TaggedKernel, memory: FlowMemory, counts: NDArray[np.uint8], numbers: NDArray[np.int64]
) -> Slice:
    views = (view for view in runner.plan.views.values() if view.array.space == Space.GLOBAL and view.size)
    by_name = {view.array.name: memory.of_elements(counts, view) for view in views}
    steps = list(_steps(runner, tagged, memory, numbers)) if len(numbers) <= _MOST_STEPS else None
    return Slice({name: own.copy() for name, own in by_name.items() if own.any()}, steps)


def _steps(runner: Runner, tagged: TaggedKernel, memory: FlowMemory, numbers: NDArray[np.int64]) -> Iterator[Step]:
    positions = {number: position for position, number in enumerate(numbers.tolist())}
    nodes = memory.nodes[numbers]
    constants = nodes["payload"].view(np.float64).tolist()
    for (head, handle, thread, phase, left, right, offset, *_), constant in zip(nodes.tolist(), constants, strict=True):
        kind, site = _KINDS.get(head & graph.KIND_MASK, "operation"), tagged.sites[head >> graph.SITE_SHIFT]
        operands = positions.get(left & graph.NODE), positions.get(right & graph.NODE)
        yield Step(kind, site, thread, phase, *operands, constant, runner.plan.views.get(handle), offset)
