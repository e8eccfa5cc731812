"""Many accesses at once, as columns: for lighting up a selection, and for stepping through time."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.recording import Recording
from threadviz.model.kernel import Space


@dataclass(frozen=True)
class Touches:
    """The accesses to one array, by block, phase and thread, and within a thread in order. A row for each."""

    thread: NDArray[np.int64]
    index: NDArray[np.int64]
    """The element, in the shape (accesses, ndim). It lies outside the array where the access did."""
    in_bounds: NDArray[np.bool_]
    op: NDArray[np.str_]
    value: NDArray[Any]
    """What was read or stored, or an atomic's operand, as the array's dtype."""
    site: NDArray[np.int64]
    """The site, as a position in the recording's `sites`."""
    phase: NDArray[np.int64]
    """The barriers that the thread had passed."""
    trip: NDArray[np.int64]
    """The loop trips that the thread had begun, over all its loops."""


class TouchesByArray(NamedTuple):
    """The accesses to each global and shared array."""

    by_name: dict[str, Touches]
    complete: bool
    """False where there were more accesses than `limits.log_length` keeps."""


def touches(recording: Recording, threads: range, element: tuple[str, tuple[int, ...]] | None = None) -> TouchesByArray:
    """What these threads did to all arrays, or to one `element`, which is an array's name and an index."""
    recorded = (view for view in recording.views.values() if view.array.space in (Space.GLOBAL, Space.SHARED))
    views = {view.array.name: view for view in recorded}
    if element is None:
        log = recording.replay.accesses(threads)
    else:
        name, index = element
        log = recording.replay.accesses_at(views[name], index, threads)
        if views[name].contains(index):  # an access that overran a slice may aim at it, but was not made
            log = log.where(log.in_bounds)
    by_name = {}
    for name, view in views.items():
        own = log.where(log.is_to(view))
        by_name[name] = Touches(
            thread=own.thread,
            index=own.landed_indices(view),
            in_bounds=own.in_bounds,
            op=own.op,
            value=own.values(view.array.dtype),
            site=own.site,
            phase=own.phase,
            trip=own.trips,
        )
    return TouchesByArray(by_name, complete=not log.truncated)
