"""What a mapping costs: each access's sectors or wavefronts, and each line's active and divergent warps."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Literal, cast

from threadviz.analysis.costs.small_launches import why_too_small
from threadviz.backends.profiling import SiteCost, WarpCounts, WarpRequest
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
    width: int
    """The bytes that a lane moves in one request. Where a compiler merges accesses, they count as their first."""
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
    too_small: str
    """A sentence if the launch is too small to judge, and else nothing."""
    counts: WarpCounts

    @property
    def worst(self) -> WarpStat | None:
        """The access with the most sectors or wavefronts to spare. One with a remark comes before any without."""
        return max(self.accesses, key=lambda stat: (bool(stat.note), units_of(stat) - stat.fewest), default=None)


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
    reason = why_too_small(recording, counts)
    accesses = [_warp_stat(costs, reason) for costs in by_access.values()]
    return Profile(accesses, lines, reason and f"This launch is too small to judge: {reason}.", counts)


def warp_requests(recording: Recording, block: int, warp: int) -> list[WarpRequest]:
    """All that one warp does, in the order in which a first lane came to each."""
    return _replay(recording).warp_requests(block, warp)


def units_of(stat: WarpStat) -> int:
    """An access's cost: sectors for global memory, and wavefronts for shared."""
    return stat.sectors or stat.wavefronts or 0


def remark_on(stat: WarpStat) -> str:
    """An access's note, after words that name the access."""
    return f"The {stat.op} `{stat.text}`, line {span_of(stat).place}. {stat.note.replace(': ', ': on average, ', 1)}"


def span_of(stat: WarpStat | LineStat) -> Span:
    """The place in the source that a statistic is about."""
    return stat._span  # noqa: SLF001 - users see these classes, and a `Span` is not public


def _replay(recording: Recording) -> Replay:
    if not recording.complete:
        raise LimitError("The run was stopped by a runaway loop, so its warps cannot be counted.")
    return recording.replay


def _warp_stat(costs: list[SiteCost], too_small: str) -> WarpStat:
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
        note=_note(array, requests, units, fewest, too_small),
        width=max(cost.widest for cost in costs),
        _span=site.span,
    )


def _note(array: Array, requests: int, units: int, fewest: int, too_small: str) -> str:
    if units < _POOR * fewest:
        return ""
    if too_small:
        return f"Too small to judge: {too_small}."
    each, best = f"{units / requests:.3g}", f"{fewest / requests:.3g}"
    if array.space == Space.SHARED:
        return f"Bank conflicts: a request takes {each} wavefronts, where {best} would do."
    return f"Not coalesced: a request touches {each} sectors, where {best} would do."
