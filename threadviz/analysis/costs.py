"""What a mapping costs: each access's sectors or wavefronts, and each line's active and divergent warps."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, cast

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.recording import Recording
from threadviz.backends.runner import Probe, Runner
from threadviz.instrument import requests as layout
from threadviz.instrument.layout import WORD
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Array, Site, Space
from threadviz.model.launch import WARP_SIZE
from threadviz.model.limits import require_within
from threadviz.model.source import Span

_FIRST_CAPACITY = 4096
_POOR = 2  # times the fewest; a row that merely starts in the middle of a sector stays below it


@dataclass(frozen=True)
class WarpStat:
    """One access in the source, over the whole launch. Global memory has `sectors`, and shared memory `wavefronts`."""

    array: str
    line: int
    op: Literal["read", "write", "atomic"]
    text: str
    requests: int
    """How often a warp ran it."""
    sectors: int | None
    wavefronts: int | None
    fewest: int
    """The sectors or wavefronts that the same data would need, laid out at best."""
    note: str
    """A remark on a poor pattern, or nothing."""
    _span: Span = field(repr=False, compare=False)


@dataclass(frozen=True)
class LineStat:
    """One line: the threads and warps that ran it, and the warps that ran it, or a branch on it, with lanes off."""

    line: int
    threads: int
    warps: int
    divergent_warps: int
    function: str
    _span: Span = field(repr=False, compare=False)


@dataclass(frozen=True)
class WarpRequest:
    """One run of a statement by one warp. `array` is None for a visit to a line."""

    site: Site
    array: Array | None
    lanes: NDArray[np.bool_]
    offsets: NDArray[np.int64]
    """For each active lane, bytes from the start of the allocation."""
    size: int


@dataclass(frozen=True)
class Profile:
    accesses: list[WarpStat]
    lines: list[LineStat]


def _run(runner: Runner, shown_block: int) -> dict[int, NDArray[np.int64]]:
    """The profile's parts after a run, by the header word that points to each."""
    sites, arrays, capacity = len(runner.plan.program.sites), len(runner.plan.views) + 1, _FIRST_CAPACITY
    while True:
        sizes = {
            layout.BUCKETS: 2 * capacity * WORD,
            layout.REQUESTS: capacity * layout.REQUEST_BYTES,
            layout.COSTS: arrays * sites * layout.SUMS_BYTES,
            layout.LINES: sites * layout.SUMS_BYTES,
            layout.WARP_STATES: sites * WARP_SIZE * WORD,
            layout.SPARE: layout.SPARE_BYTES,
        }
        require_within("recorded_bytes", sum(sizes.values()), "Following the warps of one block takes {} bytes")
        memory = runner.device.allocate(layout.HEADER_BYTES + sum(sizes.values()))
        words, starts = memory.array.view(np.int64), layout.HEADER_BYTES + np.cumsum([0, *sizes.values()])
        words[np.array(list(sizes)) // WORD] = memory.address + starts[:-1]
        words[[layout.CAPACITY // WORD, layout.SITES // WORD]] = capacity, sites
        runner.run(shown_block=shown_block, probe=Probe({}, range(0), profile=memory))
        if not words[layout.FULL // WORD]:
            parts = dict(zip(sizes, np.split(words, starts // WORD)[1:], strict=False))
            parts[layout.REQUESTS] = parts[layout.REQUESTS][: words[layout.USED // WORD] * layout.REQUEST_BYTES // WORD]
            return parts
        capacity *= 8


def _runner(recording: Recording) -> Runner:
    if not recording.complete:
        raise LimitError("The run was stopped by a runaway loop, so its warps cannot be counted.")
    return recording.runner.profiled


def _note(array: Array, requests: int, units: int, fewest: int) -> str:
    if units < _POOR * fewest:
        return ""
    each, best = f"{units / requests:.3g}", f"{fewest / requests:.3g}"
    if array.space == Space.SHARED:
        return f"Bank conflicts: a request takes {each} wavefronts, where {best} would do."
    return f"Not coalesced: a request touches {each} sectors, where {best} would do."


def profile(recording: Recording) -> Profile:
    """From a run on the CPU. The first call for a kernel compiles."""
    runner = _runner(recording)
    sites, parts = runner.plan.program.sites, _run(runner, -1)
    costs = parts[layout.COSTS].reshape(len(runner.plan.views) + 1, len(sites), layout.SUMS_BYTES // WORD)
    # A device function that is called twice has two sites for one access in the source.
    totals: dict[tuple[Span, str, str, Array], NDArray[np.int64]] = defaultdict(lambda: np.zeros(3, np.int64))
    for number, row in np.argwhere(costs[:, :, 0].T):
        site = sites[number]
        totals[site.span, site.text, site.op, recording.kernel.arrays[row - 1]] += costs[row, number, :3]
    accesses = []
    for (span, text, op, array), total in totals.items():
        requests, units, fewest = total.tolist()
        sectors, wavefronts = (None, units) if array.space == Space.SHARED else (units, None)
        kind, note = cast('Literal["read", "write", "atomic"]', op), _note(array, requests, units, fewest)
        accesses.append(WarpStat(array.name, span.line, kind, text, requests, sectors, wavefronts, fewest, note, span))
    sums = parts[layout.LINES].reshape(len(sites), layout.SUMS_BYTES // WORD).tolist()
    lines = [
        LineStat(site.span.line, threads, warps, divergent, site.span.listing.name, site.span)
        for site, (threads, warps, divergent, _) in zip(sites, sums, strict=True)
        if site.op == "line"
    ]
    lines.sort(key=lambda stat: (stat._span.listing != recording.kernel.listings[0], stat.function, stat.line))
    return Profile(accesses, lines)


def span_of(stat: WarpStat | LineStat) -> Span:
    """For threadviz's own views."""
    return stat._span


def warp_requests(recording: Recording, block: int, warp: int) -> list[WarpRequest]:
    """All that one warp does, in the order in which a first lane came to each."""
    runner = _runner(recording)
    rows = _run(runner, block)[layout.REQUESTS].reshape(-1, layout.REQUEST_BYTES // WORD)
    found = []
    for row in rows[rows[:, layout.WARP // WORD] == warp]:
        site, handle, mask, size = (
            int(row[at // WORD]) for at in (layout.SITE, layout.ARRAY, layout.LANES, layout.SIZE)
        )
        lanes = (mask >> np.arange(WARP_SIZE) & 1).astype(bool)
        array = recording.kernel.array(handle) if handle else None
        found.append(
            WarpRequest(runner.plan.program.sites[site], array, lanes, row[layout.OFFSETS // WORD :] * lanes, size)
        )
    return found
