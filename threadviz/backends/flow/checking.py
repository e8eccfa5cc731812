"""Follows all of a launch's values, to find garbage that is used, inputs that are lost, and the origins of NaNs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.flow.memory import FlowMemory, highest_in, lowest_in
from threadviz.backends.placed_array import Index, PlacedArray
from threadviz.backends.runner import Runner
from threadviz.instrument.flow import graph
from threadviz.instrument.flow.expressions import FlowSite
from threadviz.instrument.flow.tagging import TaggedKernel
from threadviz.model.kernel import Space
from threadviz.model.marks import ValueMark
from threadviz.model.mask import Bools

_SHARE_FOR_FAULTS = 4  # one in so many nodes is kept for values that have a fault


class Source(Enum):
    """How a faulty value begins."""

    UNSET_GLOBAL = graph.UNSET_GLOBAL
    UNSET_SHARED = graph.UNSET_SHARED
    UNSET_LOCAL = graph.UNSET_LOCAL
    ENDED_LOCAL = graph.ENDED_LOCAL
    UNSET_VARIABLE = graph.UNSET_VARIABLE
    ABSENT_LANE = graph.ABSENT_LANE
    LEFT_OVER = graph.LEFT_OVER_READ
    NOT_FINITE = graph.FIRST_NOT_FINITE


class Use(Enum):
    """Where a value arrives. Of several, the first is the one to tell of."""

    RESULT = graph.TO_RESULT
    INDEX = graph.TO_INDEX
    BRANCH = graph.TO_BRANCH
    PRINT = graph.TO_PRINT


@dataclass(frozen=True)
class Element:
    view: PlacedArray
    index: Index


@dataclass(frozen=True)
class ValueFault:
    """The faulty values that began at one place in the source, and mattered. The lowest thread's first is described."""

    source: Source
    site: FlowSite
    count: int
    thread: int
    use: Use
    element: Element | None
    """The one that was read, if it was in an array."""
    result: Element | None
    """The first that the value reached."""
    operands: tuple[float, ...] = ()
    is_nan: bool = False
    """`operands` and `is_nan` are for a value that is not finite."""


@dataclass(frozen=True)
class InputFates:
    """What became of the starting values of one array, in its shape."""

    used: Bools
    """It reached a result, an index, a branch or a print."""
    added: Bools
    """It was added to another input."""
    staged: Bools
    """It was put in shared memory, or passed to another lane."""
    beside_sum: Bools
    """It is not used, in a launch where each block makes one sum of all the others that it reads."""
    results: NDArray[np.uint64]
    """A key that is equal for inputs which reach the same results. For one `beside_sum`, that of the block's sum."""


class ValueCheck:
    """What one run showed. It keeps what concerns global arrays, and lets the graph go."""

    def __init__(self, memory: FlowMemory, views: Collection[PlacedArray], sites: tuple[FlowSite, ...]) -> None:
        self._views = {view.array.handle: view for view in views}
        self._globals = [view for view in views if view.array.space == Space.GLOBAL]
        self._first_cells = {view.array.name: memory.first_cell(view) for view in self._globals}
        self.has_all_inputs = not memory.word(graph.LOST_INPUTS)
        """False where a block took more than `limits.flow_nodes`, so that nothing is known of lost inputs."""
        self.faults = sorted(self._decode_faults(memory, sites), key=lambda fault: (fault.site.span.line, fault.thread))
        self.marks = {view.array.name: _value_marks(memory, view) for view in self._globals}
        """The `ValueMark` bits of each global array, but for LOST."""
        self.fates = {
            view.array.name: fates for view in self._globals if self.has_all_inputs and (fates := _fates(memory, view))
        }
        """Only for the arrays in which some input was added or staged, and yet not used."""

    def reaches(self, results: NDArray[np.uint64], view: PlacedArray, index: Index) -> Bools:
        """Which keys of `InputFates.results` may stand for this element."""
        cell = np.uint64(self._first_cells[view.array.name] + view.offset_of(index) // view.itemsize)
        return np.asarray((results != 0) & (lowest_in(results) <= cell) & (cell <= highest_in(results)))

    def first_result(self, results: Any) -> Element | None:
        """The first element that a key of `InputFates.results` stands for."""
        for view in self._globals if results else ():
            offset = (int(lowest_in(results)) - self._first_cells[view.array.name]) * view.itemsize
            if view.contains(index := view.index_at(offset)) and view.offset_of(index) == offset:
                return Element(view, index)
        return None

    def _decode_faults(self, memory: FlowMemory, sites: tuple[FlowSite, ...]) -> Iterator[ValueFault]:
        for number in np.flatnonzero(memory.sites["faults"]):
            count, node = memory.sites[number]
            source, element, operands = Source(node["head"] & graph.KIND_MASK), None, []
            if source == Source.NOT_FINITE:
                operands = np.array([node["payload"]]).view(np.float32)[::-1].tolist()
            elif view := self._views.get(node["handle"]):
                element = Element(view, view.index_at(int(node["payload"])))
            yield ValueFault(
                source,
                sites[number],
                int(count),
                int(node["thread"]),
                next(use for use in Use if node["found"] & use.value),
                element,
                self.first_result(node["reach"]),
                tuple(operands[: sites[number].operands]),
                is_nan=source == Source.NOT_FINITE and bool(node["handle"]),
            )


def _value_marks(memory: FlowMemory, view: PlacedArray) -> NDArray[np.uint8]:
    cells, marks = memory.of_elements(memory.cells, view), np.zeros(view.shape, np.uint8)
    marks[memory.of_elements(memory.marks, view) & graph.WAS_UNSET != 0] = ValueMark.UNSET
    present = int(np.bitwise_or.reduce(cells, axis=None))
    for traits, mark in (
        (graph.UNSET | graph.LEFT_OVER, ValueMark.SPOILED),
        (graph.NOT_FINITE, ValueMark.NOT_A_NUMBER),
        (graph.SUM, ValueMark.SUM),
    ):
        if present & traits:
            marks[cells & traits != 0] |= np.uint8(mark)
    return marks


def _fates(memory: FlowMemory, view: PlacedArray) -> InputFates | None:
    marks = memory.of_elements(memory.marks, view)

    def having(bits: int) -> Bools:
        return np.asarray(marks & bits != 0)

    if not (having(graph.ADDED | graph.STAGED) & ~having(graph.USED)).any():
        return None
    used, added, staged, beside_sum = map(having, (graph.USED, graph.ADDED, graph.STAGED, graph.BESIDE_SUM))
    beside_sum &= ~used & (not memory.word(graph.MIXED_SUMS))
    return InputFates(used, added, staged, beside_sum, memory.of_elements(memory.reaches, view).copy())


@dataclass(frozen=True)
class CheckRequest:
    """What a run that checks should look for."""

    unset: Mapping[str, Bools]
    """The elements that nothing has set, by the array's name."""
    follows_inputs: bool
    """Whether every input gets a tag, as lost inputs and left-over tiles need. It is much quicker without."""
    watches_floats: bool
    inputs_finite: bool
    scratch: Collection[str]
    """The global arrays whose stores may be only the steps of a sum, which ends in another array."""


def check_values(runner: Runner, tagged: TaggedKernel, request: CheckRequest) -> ValueCheck:
    memory, views = FlowMemory(runner, len(tagged.sites)), runner.plan.views.values()
    memory.set(
        {
            graph.CHECKING: True,
            graph.TAGS_GARBAGE: True,
            graph.INPUTS_FINITE: request.inputs_finite,
            graph.INPUT_CAPACITY: memory.capacity - memory.capacity // _SHARE_FOR_FAULTS,
            graph.END_SOURCE: len(memory.global_cells) if request.follows_inputs else 0,
        }
    )
    for view in views:
        if view.array.name in request.unset:
            unset = np.broadcast_to(request.unset[view.array.name], view.shape)
            memory.of_elements(memory.cells, view)[unset] = graph.BLANK
        memory.set_for(view, graph.MAY_BE_SCRATCH, view.array.name in request.scratch)
    memory.run()
    return ValueCheck(memory, views, tagged.sites)
