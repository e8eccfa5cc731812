"""Many accesses at once, as columns: for lighting up a selection, and for stepping through time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis import places
from threadviz.analysis.reruns import log
from threadviz.backends.recording import Recording
from threadviz.backends.runner import Probe
from threadviz.model.kernel import OUTSIDE, Space


@dataclass(frozen=True)
class Touches:
    """The accesses to one array, by block, phase and thread, and within a thread in order. A row for each."""

    thread: NDArray[np.int64]
    index: NDArray[np.int64]
    """Shape (accesses, ndim). It lies outside the array where the access did."""
    in_bounds: NDArray[np.bool_]
    op: NDArray[np.str_]
    value: NDArray[Any]
    """What was read or stored, or an atomic's operand, as the array's dtype."""
    site: NDArray[np.int64]
    """A position in the recording's `sites`."""
    phase: NDArray[np.int64]
    """Barriers that the thread had passed."""
    trip: NDArray[np.int64]
    """Loop trips that the thread had begun, over all its loops."""


def touches(
    recording: Recording, threads: range, element: tuple[str, tuple[int, ...]] | None = None
) -> tuple[dict[str, Touches], bool]:
    """What these threads did, by array, or to one element only; and whether the log held it all."""
    views = {view.array.name: view for view in recording.views.values() if view.array.space <= Space.SHARED}
    ranges = dict.fromkeys((view.array.handle for view in views.values()), log.EVERYWHERE)
    if element:
        ranges = dict(log.element_ranges(recording, views[element[0]], views[element[0]].offset_of(element[1])))
    run = recording.runner.run(probe=Probe(ranges, threads))
    everything = log.entries(recording, run.log)
    ops = np.array([site.op for site in recording.sites], np.str_)
    found = {}
    for name, view in views.items():
        rows = everything[everything["array"] == view.array.handle]
        in_bounds, index = rows["status"] & OUTSIDE == 0, places.landed(recording.sites, view, rows)
        if element:  # a[0, 9] may have the offset of a[1, 1]
            exists = places.inside(views[element[0]], np.array([element[1]]))[0]
            keep = in_bounds & exists if exists or name != element[0] else (index == element[1]).all(axis=1)
            rows, in_bounds, index = rows[keep], in_bounds[keep], index[keep]
        bits = np.stack([rows["low"], rows["high"]], axis=1)
        value = np.ndarray(len(rows), view.array.dtype, bits, 0, (bits.itemsize * 2,))
        site = rows["site"]
        found[name] = Touches(rows["thread"], index, in_bounds, ops[site], value, site, rows["phase"], rows["steps"])
    return found, run.log_is_whole
