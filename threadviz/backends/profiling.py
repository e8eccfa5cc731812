"""Runs the profiled build of a kernel, and decodes what instrument/counting/ counted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.runner import NO_BLOCK, Runner
from threadviz.backends.table import Probe, Words
from threadviz.instrument.counting import pricing, requests
from threadviz.instrument.layout import WORD
from threadviz.model.kernel import Array, Site
from threadviz.model.launch import WARP_SIZE
from threadviz.model.limits import require_within

# How many requests one block makes is not known beforehand, so a run that finds no room is made again with more.
_FIRST_CAPACITY = 4096
_GROWTH = 8
_HEADER = -1  # among the sections of a profile


class SiteCost(NamedTuple):
    """What the accesses of one site to one array cost, over the whole launch."""

    site: Site
    array: Array
    requests: int
    units: int
    """Sectors of global memory, or wavefronts of shared memory."""
    fewest: int
    """The units that the same data would need, laid out at best."""
    wanted_bytes: int
    """Of global memory: the bytes that the lanes asked for, each once in a request."""
    full_requests: int
    """The requests in which all 32 lanes were active."""
    widest: int
    """The most bytes that a lane moved in one request."""


class LineVisits(NamedTuple):
    """How many threads and warps ran one line, and how many of those warps had lanes off."""

    site: Site
    threads: int
    warps: int
    divergent_warps: int


class WarpCounts(NamedTuple):
    """The sums of a profiled run, in the order of their sites."""

    costs: list[SiteCost]
    lines: list[LineVisits]
    flops: int
    visits: int
    """How often a warp ran a line."""
    active_lanes: int
    """The sum over those visits."""


@dataclass(frozen=True)
class WarpRequest:
    """One run of a statement by one warp. `array` is None for a visit to a line."""

    site: Site
    array: Array | None
    lanes: NDArray[np.bool_]
    """Which lanes were active."""
    offsets: NDArray[np.int64]
    """For each active lane, bytes from the start of the allocation."""
    size: int
    """The bytes that each lane moves."""
    together: int
    """How many consecutive lanes shared memory serves together."""


def count_warps(runner: Runner) -> WarpCounts:
    """Run the whole launch, and give its sums."""
    program, sections = runner.plan.program, _run(runner, NO_BLOCK)
    sites, arrays, words_per_sum = program.sites, program.kernel.arrays, pricing.SUMS_BYTES // WORD

    by_array = sections[requests.COSTS].reshape(len(arrays) + 1, len(sites), words_per_sum)[1:]  # 0 is the null pointer
    columns = pricing.C_REQUESTS, pricing.C_UNITS, pricing.C_FEWEST, pricing.C_WANTED, pricing.C_FULL, pricing.C_WIDEST
    by_array = by_array[:, :, np.array(columns) // WORD]
    costs = [
        SiteCost(sites[site], arrays[array], *by_array[array, site].tolist())
        for site, array in np.argwhere(by_array[:, :, 0].T)
    ]
    by_site = sections[requests.LINES].reshape(len(sites), words_per_sum)
    by_site = by_site[:, np.array([pricing.L_THREADS, pricing.L_WARPS, pricing.L_DIVERGENT]) // WORD]
    lines = [LineVisits(site, *sums) for site, sums in zip(sites, by_site.tolist(), strict=True) if site.op == "line"]
    totals = sections[_HEADER][np.array([requests.FLOPS, requests.VISITS, requests.ACTIVE_LANES]) // WORD]
    return WarpCounts(costs, lines, *totals.tolist())


def follow_warp(runner: Runner, block: int, warp: int) -> list[WarpRequest]:
    """Run the launch as far as one block, and give the requests of one of its warps."""
    program = runner.plan.program
    rows = _run(runner, block)[requests.REQUESTS].reshape(-1, requests.REQUEST_BYTES // WORD)
    found = []
    for row in rows[(rows[:, requests.WARP // WORD] == warp) & (rows[:, requests.LANES // WORD] != 0)]:
        site, handle = program.sites[row[requests.SITE // WORD]], int(row[requests.ARRAY // WORD])
        array = program.kernel.array(handle) if handle else None
        lanes = (row[requests.LANES // WORD] >> np.arange(WARP_SIZE) & 1).astype(bool)
        offsets = np.where(lanes, row[requests.OFFSETS // WORD :], 0)
        size, together = int(row[requests.SIZE // WORD]), int(row[requests.TOGETHER // WORD])
        found.append(WarpRequest(site, array, lanes, offsets, size, together))
    return found


def _run(runner: Runner, shown_block: int) -> dict[int, Words]:
    """The sections of the profile after a run, by the word of its header that points to each."""
    sites, rows, capacity = len(runner.plan.program.sites), len(runner.plan.views) + 1, _FIRST_CAPACITY
    while True:
        sizes = {
            requests.BUCKETS: 2 * capacity * WORD,
            requests.REQUESTS: capacity * requests.REQUEST_BYTES,
            requests.COSTS: rows * sites * pricing.SUMS_BYTES,
            requests.LINES: sites * pricing.SUMS_BYTES,
            requests.WARP_STATES: sites * WARP_SIZE * WORD,
            requests.SPARE: pricing.SPARE_BYTES,
        }
        require_within("recorded_bytes", sum(sizes.values()), "Following the warps of one block takes {} bytes")
        memory = runner.device.allocate(requests.HEADER_BYTES + sum(sizes.values()))
        words = memory.array.view(np.int64)  # the profiled build runs on the CPU, so this is the memory itself
        starts = requests.HEADER_BYTES + np.cumsum([0, *sizes.values()], dtype=np.int64)
        words[np.array(list(sizes)) // WORD] = memory.address + starts[:-1]
        words[[requests.CAPACITY // WORD, requests.SITES // WORD]] = capacity, sites
        runner.run(shown_block=shown_block, probe=Probe(profile=memory))
        if not words[requests.FULL // WORD]:
            sections = dict(zip([_HEADER, *sizes], np.split(words, starts // WORD), strict=False))
            used_words = words[requests.USED // WORD] * requests.REQUEST_BYTES // WORD
            sections[requests.REQUESTS] = sections[requests.REQUESTS][:used_words]
            return sections
        capacity *= _GROWTH
