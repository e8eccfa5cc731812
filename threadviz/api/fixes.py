"""Other launches for a faulty trace. Each is run, and kept only if it is clean and leaves none of the work undone."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.indexing.rows import spilling
from threadviz.analysis.causes.launch import launches
from threadviz.analysis.causes.launch.launch_causes import LaunchCause
from threadviz.analysis.causes.launch.launches import Candidate, spelled
from threadviz.analysis.result import Result
from threadviz.api.problem_spec import ProblemSpec, run_problem, spec_of
from threadviz.model.errors import LaunchError, LimitError
from threadviz.model.finding import Finding, cause_of, is_symptom
from threadviz.model.launch import MAX_BLOCK_THREADS, Dim3, Launch, rank, volume
from threadviz.model.marks import Mark, has
from threadviz.model.resources import most_block_threads

_MOST_FIXES = 3
_FEWEST_RUNS, _MOST_RUNS = 3, 12
_WORK = 2**25  # threads and elements over all runs, beyond which fewer launches are tried
_MOST_THREADS = 64  # times those of the launch, or the elements of its arrays
_LEAVE_WORK_UNDONE = ("unwritten", "unread", "wrong-value")
_AVOIDING = "Avoid it for this size only, with an exact launch"

Rerun = Callable[[Dim3, Dim3], Result]


@dataclass(frozen=True)
class Fix:
    """A launch that was run and came out clean, with a sentence that says what it changes."""

    grid: Dim3
    block: Dim3
    description: str
    _hides_a_fault: bool = field(default=False, repr=False, compare=False)


def hides_a_fault(fix: Fix) -> bool:
    """Whether the launch only steers round a fault that is in the kernel, and that other sizes would show again."""
    return fix._hides_a_fault  # noqa: SLF001 - users see a `Fix`, and this is not public


class _Verified(NamedTuple):
    fix: Fix
    reached: int
    """How many elements its run wrote or read."""


def _checks_values(result: Result) -> bool:
    return any(array.expected is not None for array in result.global_arrays)


def _reached(result: Result) -> int:
    return sum(array.count(Mark.WRITTEN) + array.count(Mark.READ) for array in result.global_arrays)


def _misfit(result: Result) -> bool:
    """Whether the launch does not match the data."""
    context = HintContext(result.recording)
    faults = (finding.kind for finding in result.findings if finding.severity != "note")
    stores = (access for access in context.kernel_accesses.accesses if access.site.op == "write")
    return any(kind in ("out-of-bounds", "unwritten") for kind in faults) or any(
        spilling(context, access) for access in stores
    )


def _does_the_work(before: Result, after: Result) -> bool:
    """Whether a clean launch does all that the faulty one did.

    One thread never races, and a launch with no threads at the edge never leaves the array. Neither is a fix.
    """
    old, new = before.launch, after.launch
    repeats = (new.grid, new.block) == launches.without_idle_axes(HintContext(before.recording)) and new.threads > 1
    for was, now in zip(before.global_arrays, after.global_arrays, strict=True):
        if was.shape != now.shape or has(was.marks & ~now.marks, Mark.WRITTEN | Mark.READ).any():
            return False
        counted = was.stored and not (repeats and now.count(Mark.WRITTEN) > 1) and not _misfit(before)
        if counted and np.any(now.records.counts(writes=True) < was.records.counts(writes=True)):
            return False
    swapped = (new.grid, new.block) == (old.block, old.grid)
    return _checks_values(before) or swapped or new.block == old.block or not launches.depends_on_block(before.kernel)


def _change(before: Result, grid: Dim3, block: Dim3) -> str:
    """A few words for how a launch differs from the faulty one."""
    old = before.launch
    if (grid, block) == (old.block, old.grid):
        return "Swap the grid and the block"
    dimensions, had = max(rank(grid), rank(block)), max(rank(old.grid), rank(old.block))
    if block == old.block:
        more = {now - was for now, was in zip(grid, old.grid, strict=True)}
        if grid == (old.grid.y, old.grid.x, old.grid.z):
            return "Swap x and y in the grid"
        if more <= {0, 1}:
            return "Round the grid up"
        if dimensions == had and min(more) >= 0:
            return "Use more blocks"
        if dimensions == had:
            return "Use fewer blocks" if max(more) <= 0 else "Reshape the grid"
    if dimensions != had and min(grid.x * block.x, old.grid.x * old.block.x) > 1:
        return f"Launch in {dimensions}D"
    if grid == old.grid and all(finding.kind in _LEAVE_WORK_UNDONE for finding in before.findings):
        return "Change the block"
    return "Change the launch"


def _is_in_the_kernel(fault: Finding) -> bool:
    """Whether a fault is one that no launch is to blame for."""
    cause = cause_of(fault)
    if cause is None:
        return fault.kind not in _LEAVE_WORK_UNDONE
    return not (isinstance(cause, LaunchCause) or is_symptom(fault))


def _fix(change: str, grid: Dim3, block: Dim3) -> Fix:
    blocks = f"{spelled(grid, block)} blocks" if volume(grid) > 1 else "1 block"
    threads = f"{spelled(block, grid)} threads" if volume(block) > 1 else "1 thread"
    return Fix(grid, block, f"{change}: {blocks} of {threads}.", _hides_a_fault=change == _AVOIDING)


def _valid(candidates: Iterable[Candidate]) -> Iterator[Launch]:
    for candidate in candidates:
        with suppress(LaunchError):
            yield Launch.checked(*candidate)


def _worth_trying(before: Result) -> dict[Candidate, bool]:
    """Other launches, likeliest first, each with whether it would only hide a fault of the kernel's.

    The only such fault that a launch may hide is a missing guard, which an exact launch does without.
    """
    context, faults = HintContext(before.recording), [each for each in before.findings if each.severity != "note"]
    in_the_kernel = [cause_of(fault) for fault in faults if _is_in_the_kernel(fault)]
    worth = dict.fromkeys(launches.rearranged(context), False) if in_the_kernel else {}
    if not in_the_kernel or any(cause and cause.kind == "missing-guard" for cause in in_the_kernel):
        for candidate in launches.candidates(context):
            worth.setdefault(candidate, bool(in_the_kernel))
        for candidate in launches.exact_launches(context):
            worth.setdefault(candidate, True)
    return worth


def _search(before: Result, rerun: Rerun) -> list[Fix]:
    """Run the likeliest other launches, and keep the clean ones that reach most elements."""
    old, size = before.launch, sum(array.size for array in before.global_arrays)
    found: dict[Dim3, _Verified] = {}  # one grid is enough for each block
    worth = _worth_trying(before)
    untried = (
        launch
        for launch in _valid(worth)
        if launch.block not in found and (launch.grid, launch.block) != (old.grid, old.block)
        if launch.threads <= _MOST_THREADS * max(size, old.threads)
        if launch.block_threads <= most_block_threads(before.kernel)
    )
    for launch in islice(untried, min(max(_WORK // (size + old.threads), _FEWEST_RUNS), _MOST_RUNS)):
        with suppress(LaunchError, LimitError):
            after = rerun(launch.grid, launch.block)
            if not after.complete:  # and the next might take as long
                break
            if after.ok and _does_the_work(before, after):
                hides = worth[Candidate(launch.grid, launch.block)]
                change = _AVOIDING if hides else _change(before, launch.grid, launch.block)
                found[launch.block] = _Verified(_fix(change, launch.grid, launch.block), _reached(after))
        if old.block in found:  # nothing that also changes the block is better
            break
    most = max((each.reached for each in found.values()), default=0)
    return sorted((each.fix for each in found.values() if each.reached == most), key=hides_a_fault)[:_MOST_FIXES]


def find_fixes(result: Result) -> list[Fix]:
    """What `Trace.fixes` gives."""
    if result.ok or not result.complete:
        return []
    problem = spec_of(result, ProblemSpec)
    return _search(result, lambda grid, block: run_problem(problem, grid, block, result.backend))


def _accepted(grid: Any, block: Any, rerun: Rerun) -> Iterator[tuple[str, Result]]:
    """The runs of launches that CUDA accepts in place of one that it refuses, each with what it changes.

    A kernel's launch bound may allow fewer threads than CUDA does. So while every launch is refused, which takes no
    run, the block is halved.
    """
    most_threads, all_refused = MAX_BLOCK_THREADS, True
    while most_threads and all_refused:
        for change, candidate in launches.for_refused(grid, block, most_threads):
            with suppress(LaunchError):
                with suppress(LimitError):
                    yield change, rerun(*candidate)
                all_refused = False
        most_threads //= 2


def fixes_for_refused(
    problem: ProblemSpec, grid: Any, block: Any, sizes: Mapping[str, int] | None = None, backend: str = "auto"
) -> list[Fix]:
    """The fixes for a launch that CUDA refuses, which leaves no trace to ask."""

    def rerun(grid: Dim3, block: Dim3) -> Result:
        return run_problem(problem, grid, block, backend, sizes)

    for change, result in _accepted(grid, block, rerun):
        if change == launches.SMALLER_BLOCK and launches.depends_on_block(result.kernel) and not _checks_values(result):
            break
        if result.ok and not any(finding.kind in ("unread", "unused-array") for finding in result.findings):
            return [_fix(change, result.launch.grid, result.launch.block)]
        if not result.ok and result.complete and (fixes := _search(result, rerun)):
            return [fix if hides_a_fault(fix) else _fix("Change the launch", fix.grid, fix.block) for fix in fixes]
    return []
