"""The elements that a thread, a warp or a block reads and writes, in every array."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from threadviz.analysis.reruns.touches import Touches, TouchesByArray, touches
from threadviz.analysis.result import Result
from threadviz.analysis.selected_threads import Threads
from threadviz.backends.logs import Ints
from threadviz.backends.placed_array import Indices, PlacedArray
from threadviz.backends.replay import Reached
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import linear


class ArrayFootprint(NamedTuple):
    """What some threads touch in one array. An atomic is a write."""

    reads: Ints
    writes: Ints
    """C-order indices, each once."""
    missed_reads: Indices
    missed_writes: Indices
    """Where the accesses that were out of bounds aimed, as far as a log holds them."""

    @property
    def is_empty(self) -> bool:
        return not any(map(len, self))


@dataclass(frozen=True, eq=False)
class Footprint:
    """What the threads called `who` touch in the global arrays, and in the shared ones of their `block`."""

    who: str
    block: int
    by_name: dict[str, ArrayFootprint]


def footprint(result: Result, selected: Threads, logged: TouchesByArray | None = None) -> Footprint:
    """This runs the kernel again, unless the threads' accesses are `logged` already and that log tells all."""
    if not result.complete:
        raise ThreadvizError("A footprint takes a second run, and this kernel does not end.")
    recording, threads = result.recording, selected.ids(result.launch)
    logs, is_whole = logged or touches(recording, threads)
    views = {name: array.view for name, array in result.arrays.items()}
    if is_whole and not any(_spans_elements(result, view) for view in views.values()):
        reached = {view: _reached_in(logs[name], view) for name, view in views.items()}
    else:
        reached = recording.replay.reached(threads)
    by_name = {name: ArrayFootprint(*reached[view], *_missed_in(logs[name])) for name, view in views.items()}
    return Footprint(selected.name(result.launch), linear(selected.block, result.launch.grid), by_name)


def _spans_elements(result: Result, view: PlacedArray) -> bool:
    """Whether some access is wider than an element. A log names only the first that it covers."""
    return any(
        site.dtype is not None and site.dtype.itemsize > view.itemsize for site in result.recording.used_sites(view)
    )


def _reached_in(log: Touches, view: PlacedArray) -> Reached:
    index, is_read = log.index[log.in_bounds], log.op[log.in_bounds] == "read"
    flat = index @ np.array([np.prod(view.shape[axis + 1 :]) for axis in range(len(view.shape))], np.int64)
    return Reached(np.unique(flat[is_read]), np.unique(flat[~is_read]))


def _missed_in(log: Touches) -> tuple[Indices, Indices]:
    index, is_read = log.index[~log.in_bounds], log.op[~log.in_bounds] == "read"
    return index[is_read], index[~is_read]
