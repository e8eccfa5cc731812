"""What a mapping costs: each access's sectors or wavefronts, and each line's active and divergent warps."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, cast

from threadviz.backends.profiling import SiteCost, WarpRequest
from threadviz.backends.recording import Recording
from threadviz.backends.replay import Replay
from threadviz.model.errors import LimitError
from threadviz.model.kernel import Array, Space
from threadviz.model.source import Span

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
class Profile:
    """The costs of one launch, by access and by line."""

    accesses: list[WarpStat]
    lines: list[LineStat]


def profile(recording: Recording) -> Profile:
    """Count the warps of a launch, in a second run on the CPU. The first call for a kernel compiles."""
    counts = _replay(recording).warp_counts()
    # A device function that is called twice has two sites for one access in the source.
    by_access: dict[tuple[Span, str, str, Array], list[SiteCost]] = defaultdict(list)
    for cost in counts.costs:
        by_access[cost.site.span, cost.site.text, cost.site.op, cost.array].append(cost)
    lines = [
        LineStat(site.span.line, threads, warps, divergent_warps, site.span.listing.name, site.span)
        for site, threads, warps, divergent_warps in counts.lines
    ]
    lines.sort(key=lambda stat: (span_of(stat).listing != recording.kernel.listings[0], stat.function, stat.line))
    return Profile([_warp_stat(costs) for costs in by_access.values()], lines)


def warp_requests(recording: Recording, block: int, warp: int) -> list[WarpRequest]:
    """All that one warp does, in the order in which a first lane came to each."""
    return _replay(recording).warp_requests(block, warp)


def span_of(stat: WarpStat | LineStat) -> Span:
    """The place in the source that a statistic is about."""
    return stat._span  # noqa: SLF001 - users see these classes, and a `Span` is not public


def _replay(recording: Recording) -> Replay:
    if not recording.complete:
        raise LimitError("The run was stopped by a runaway loop, so its warps cannot be counted.")
    return recording.replay


def _warp_stat(costs: list[SiteCost]) -> WarpStat:
    """The sum over the sites of one access in the source."""
    site, array = costs[0].site, costs[0].array
    requests = sum(cost.requests for cost in costs)
    units, fewest = sum(cost.units for cost in costs), sum(cost.fewest for cost in costs)
    return WarpStat(
        array=array.name,
        line=site.span.line,
        op=cast('Literal["read", "write", "atomic"]', site.op),
        text=site.text,
        requests=requests,
        sectors=None if array.space == Space.SHARED else units,
        wavefronts=units if array.space == Space.SHARED else None,
        fewest=fewest,
        note=_note(array, requests, units, fewest),
        _span=site.span,
    )


def _note(array: Array, requests: int, units: int, fewest: int) -> str:
    if units < _POOR * fewest:
        return ""
    each, best = f"{units / requests:.3g}", f"{fewest / requests:.3g}"
    if array.space == Space.SHARED:
        return f"Bank conflicts: a request takes {each} wavefronts, where {best} would do."
    return f"Not coalesced: a request touches {each} sectors, where {best} would do."
