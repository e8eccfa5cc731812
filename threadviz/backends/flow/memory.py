"""Lays out and fills the memory that instrument/flow/graph.py describes, and runs a launch in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.plan import row_number
from threadviz.backends.runner import NO_BLOCK, Runner
from threadviz.backends.table import Probe
from threadviz.instrument.flow import graph
from threadviz.instrument.layout import WORD
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Space
from threadviz.model.limits import limits, require_within

NODE = np.dtype(
    {
        "names": ["head", "handle", "thread", "phase", "left", "right", "payload", "reach", "found"],
        "formats": ["u4", "u4", "u4", "u4", "u4", "u4", "i8", "u8", "i8"],
        "offsets": [
            *(graph.HEAD, graph.HEAD + 4, graph.WHO, graph.WHO + 4, graph.LEFT, graph.RIGHT),
            *(graph.PAYLOAD, graph.REACH, graph.FOUND),
        ],
    }
)
"""A node. Its `head` holds its kind and its site."""
SITE = np.dtype({"names": ["faults", "example"], "formats": ["i8", NODE], "offsets": [0, graph.EXAMPLE]})

_CELL_BYTES = graph.TAG_BYTES + 1 + WORD  # a tag, marks and a reach


def several_in(reach: NDArray[np.uint64]) -> NDArray[np.bool_]:
    """Which reaches hold more than one number."""
    return np.asarray(highest_in(reach) > lowest_in(reach))


def lowest_in(reach: Any) -> Any:
    return np.uint64(graph.NUMBER_CEILING) - (reach & np.uint64(graph.NUMBER_CEILING))


def highest_in(reach: Any) -> Any:
    return reach >> np.uint64(graph.HALF)


class FlowMemory:
    """The memory of one run. The run is on the CPU, so the arrays here are that memory itself."""

    def __init__(self, runner: Runner, sites: int) -> None:
        self._runner, self._plan = runner, runner.plan
        self._first_cells: dict[int, int] = {}
        first_shared, first_local, cells = self._number_cells()
        require_within("recorded_bytes", cells * _CELL_BYTES, "Following the values of these arrays takes {} bytes")
        if cells >= graph.NUMBER_CEILING:
            raise LimitError(f"The values of {cells:,} elements are too many to follow.")
        self.capacity = min(int(limits.flow_nodes), graph.NODE)
        self.header = runner.device.allocate(graph.HEADER_BYTES)
        self._words = self.header.array.view(np.int64)
        self._sections: list[Any] = []
        self.nodes = self._section(graph.NODES, self.capacity + 1, NODE)
        self.cells = self._section(graph.CELLS, cells, np.uint32)
        self.marks = self._section(graph.MARKS, cells, np.uint8)
        self.reaches = self._section(graph.REACHES, cells, np.uint64)
        self.sites = self._section(graph.SITES, sites, SITE)
        self._section(graph.THREADS, self._plan.launch.block_threads, np.int64)
        words_per_array = graph.ARRAY_BYTES // WORD
        self._arrays = self._section(graph.ARRAYS, len(self._plan.views) + 1, (np.int64, words_per_array))
        for view in self._plan.views.values():
            if view.array.space != Space.CONSTANT:
                self.set_for(view, graph.FIRST_CELL, self.first_cell(view))
                self.set_for(view, graph.THREAD_CELLS, view.size if view.array.space == Space.LOCAL else 0)
        self.set(
            {
                graph.CAPACITY: self.capacity,
                graph.INPUT_CAPACITY: self.capacity,
                graph.ONLY_BLOCK: graph.EVERY_BLOCK,
                graph.FIRST_SHARED: first_shared,
                graph.FIRST_LOCAL: first_local,
                graph.END_LOCAL: cells,
            }
        )
        self.cells[first_shared:first_local] = graph.BLANK
        self.global_cells = range(first_shared)

    def set(self, words: Mapping[int, int]) -> None:
        """Set words of the header."""
        for offset, value in words.items():
            self._words[offset // WORD] = value

    def word(self, offset: int) -> int:
        return int(self._words[offset // WORD])

    def set_for(self, view: PlacedArray, offset: int, value: int) -> None:
        """Set one of an array's words."""
        self._arrays[row_number(view.array.handle), offset // WORD] = value

    def first_cell(self, view: PlacedArray) -> int:
        """The cell of an array's first element."""
        buffer = self._plan.buffer_of[view]
        return self._first_cells[id(buffer)] + view.offset // buffer.unit

    def of_elements(self, section: NDArray[Any], view: PlacedArray) -> NDArray[Any]:
        """What a section that has an entry for each cell holds for a global array, in its shape."""
        size = section.itemsize
        strides = [stride // view.itemsize * size for stride in view.strides]
        return np.ndarray(view.shape, section.dtype, section, self.first_cell(view) * size, strides)

    def run(self) -> None:
        if not self._runner.run(shown_block=NO_BLOCK, probe=Probe(profile=self.header)).complete:
            raise LimitError("The run that follows the values was stopped as a runaway.")

    def _number_cells(self) -> list[int]:
        """Give each buffer its cells. Gives where those of global, of shared and of local memory end."""
        count, ends = 0, []
        for space in Space.GLOBAL, Space.SHARED, Space.LOCAL:
            for buffer in self._plan.buffers:
                if buffer.space == space:
                    self._first_cells[id(buffer)] = count
                    count += buffer.units * (self._plan.launch.block_threads if space == Space.LOCAL else 1)
            ends.append(count)
        return ends

    def _section(self, pointer: int, length: int, dtype: DTypeLike) -> NDArray[Any]:
        memory = self._runner.device.reserve(length * np.dtype(dtype).itemsize)
        self._sections.append(memory)
        self.set({pointer: memory.address})
        return np.ndarray(length, dtype, memory.array)
