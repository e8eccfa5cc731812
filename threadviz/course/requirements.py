"""What an exercise asks of an answer beside right values: caps on its traffic, shared memory and coalescing."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadviz.analysis.costs.profile import WarpStat, span_of, units_of
from threadviz.analysis.costs.small_launches import SMALLEST_ARRAY
from threadviz.analysis.flow.questions import slice_back
from threadviz.analysis.reruns.activity import thread_stats
from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.api.problem_spec import evaluate
from threadviz.course.attempt import Attempt
from threadviz.course.case import Case
from threadviz.model.errors import KernelError, LimitError
from threadviz.model.kernel import Space
from threadviz.model.launch import WARP_SIZE, Dim3, whole_number
from threadviz.model.marks import Mark, has

_RULES = {
    "shared": "The threads of a block must pass data to one another through shared memory.",
    "coalescing": "Accesses to global memory must be coalesced.",
    "launcher": "",  # the form of an answer says so
}
_MOST_BLOCKS = 64  # that are searched for a use of shared memory
_REUSE = 4  # reads of shared memory for each of global memory, from which on it plainly carries the data
_SAMPLES = 8  # results whose way from the inputs is followed; those at the edges may rightly go another way
# A warp that spans two rows of a matrix touches two sectors where one would do, and nobody calls that uncoalesced.
_POOR_FACTOR, _SPARE_SECTORS = 2, 2


@dataclass(frozen=True)
class Requirements:
    """Each objection is a clause that can follow "the values are right, but"."""

    caps: Mapping[str, Any]
    """A number or a function of the sizes, for "read" and for "write"."""
    required: tuple[str, ...]

    @classmethod
    def of(cls, most_reads: Any, most_writes: Any, require: Any) -> "Requirements":
        required = tuple(require) if isinstance(require, Iterable) and not isinstance(require, str) else (require,)
        for each in required:
            if not isinstance(each, str) or each not in _RULES:
                raise KernelError(f"require holds any of {', '.join(map(repr, _RULES))}, not {each!r}.")
        caps = {op: cap for op, cap in (("read", most_reads), ("write", most_writes)) if cap is not None}
        return cls(caps, required)

    def rules(self, case: Case) -> list[str]:
        """The sentences for the task, which pictures this case."""
        rules = [_RULES[each] for each in self.required]
        for op, cap in self.caps.items():
            rule = f"A thread may make at most {counted(self.cap(op, case, case.block), op)} of global memory"
            rules.append(f"{rule} for {case.spelled}: that depends on the sizes." if callable(cap) else f"{rule}.")
        return rules

    def cap(self, op: str, case: Case, block: Dim3) -> int:
        value = evaluate(f"most_{op}s", self.caps[op], {**case.sizes, "block": block})
        most = whole_number(value)
        if most is None or most < 0:
            raise KernelError(f"most_{op}s must be a whole number from 0 up, or give one, not {value!r}.")
        return most

    def check_judgeable(self, largest: Case) -> None:
        """Refuse an exercise in whose largest case no answer could show whether it coalesces."""
        if "coalescing" not in self.required:
            return
        nbytes = max(array.span.end - array.span.start for array in largest.arguments().arrays)
        if np.prod(largest.block) < WARP_SIZE or nbytes < SMALLEST_ARRAY:
            raise KernelError(
                f"Coalescing cannot be judged for {largest.spelled}, the largest case. That takes blocks of "
                f"{WARP_SIZE} threads or more, and an array of {SMALLEST_ARRAY:,} bytes or more."
            )

    def over_cap(self, case: Case, launches: Sequence[Result]) -> str | None:
        """Several launches must also keep within what the exercise's own threads may do together."""
        totals = Counter[str]()
        for result in launches if self.caps else ():
            stats = thread_stats(result)
            for op in self.caps:
                counts, most = stats.reads if op == "read" else stats.writes, self.cap(op, case, result.launch.block)
                if counts.max() > most:
                    who, made = result.launch.describe(int(counts.argmax())), counted(int(counts.max()), op)
                    return f"{who} makes {made} of global memory, and the limit is {most}"
                totals[op] += int(counts.sum())
        for op, total in totals.items() if len(launches) > 1 else ():
            if total > (most := self.cap(op, case, case.block) * case.threads):
                made = counted(total, op)
                return f"the {len(launches):,} launches make {made} of global memory, and the limit for all is {most:,}"
        return None

    def unmet(self, attempt: Attempt) -> str | None:
        """What is required of an answer as a whole. A small case may give it no chance, so this is for a large one."""
        objection = _no_sharing(attempt.launches) if "shared" in self.required else None
        return objection or (_not_coalesced(attempt.launches) if "coalescing" in self.required else None)


def _no_sharing(launches: Sequence[Result]) -> str | None:
    with_shared = [each for each in launches if len(each.arrays) > len(each.global_arrays)]
    if not with_shared:
        return "no shared memory is used, and the task asks for it"
    sharing = list(filter(_exchanges, with_shared))
    if not sharing:
        return "no thread reads from shared memory what another has stored there"
    if not any(map(_reads_mostly_shared, sharing)) and all(map(_bypasses_shared_memory, sharing)):
        return "the inputs reach the results without passing through shared memory"
    return None


def _exchanges(result: Result) -> bool:
    """Whether, in some block, one thread stores to a place in shared memory and another reads it."""
    recording, blocks = result.recording, result.launch.blocks
    for block in range(0, blocks, -(-blocks // _MOST_BLOCKS)):
        views = (view for view in recording.views.values() if view.array.space == Space.SHARED)
        writers: dict[tuple[int, int], set[int]] = {}
        reads = set()
        for view in views:
            memory = min(alias.array.handle for alias in recording.aliases(view))
            log = recording.replay.accesses(recording.threads_of(block), view=view)
            for start, thread, op in zip(log.byte_ranges()[0].tolist(), log.thread.tolist(), log.op, strict=True):
                if op != "read":
                    writers.setdefault((memory, start), set()).add(thread)
                if op != "write":
                    reads.add(((memory, start), thread))
            if any(writers.get(place, set()) - {thread} for place, thread in reads):
                return True
    return False


def _reads_mostly_shared(result: Result) -> bool:
    """Whether the first block reads shared memory several times as often as global memory. This takes no new build."""
    recording = result.recording
    threads = recording.threads_of(0)
    views = (view for view in recording.views.values() if view.array.space == Space.SHARED)
    shared = sum(np.count_nonzero(recording.replay.accesses(threads, view=view).op == "read") for view in views)
    return bool(shared >= _REUSE * thread_stats(result).reads[: len(threads)].sum())


def _bypasses_shared_memory(result: Result) -> bool:
    """Whether results combine data from every input, and none of that has been in shared memory.

    Indices and conditions are not followed, and shared memory may rightly hold those. So where an input is not among
    the origins, as in a histogram, nothing is concluded.
    """
    stored = [array for array in result.global_arrays if array.count(Mark.WRITTEN)]
    inputs = {array.name for array in result.global_arrays if array.count(Mark.READ) and array not in stored}
    combines = False
    for array in stored:
        written = np.flatnonzero(has(array.marks, Mark.WRITTEN))
        for flat in np.unique(written[np.linspace(0, len(written) - 1, _SAMPLES).astype(int)]).tolist():
            try:
                found = slice_back(result, array.name, array.view.unravel(flat))
            except LimitError:
                return False
            if found.steps is None or any(step.kind == "shared" for step in found.steps):
                return False
            origins = sum(int(np.count_nonzero(each)) for each in found.counts.values())
            combines |= origins > len(found.counts) and inputs <= found.counts.keys()
    return combines


def _not_coalesced(launches: Sequence[Result]) -> str | None:
    """Judges all reads of an array together, and all writes, so that a tile's halo does not decide."""
    by_traffic = sorted(launches, key=lambda result: -result.cost.sectors)
    if by_traffic and (too_small := by_traffic[0].profile.too_small):
        return f"it cannot be shown that the accesses are coalesced. {too_small.removesuffix('.')}"
    for result in (each for each in by_traffic if not each.profile.too_small):
        groups: dict[tuple[str, str], list[WarpStat]] = {}
        for stat in result.profile.accesses:
            if stat.sectors is not None:
                groups.setdefault((stat.array, stat.op), []).append(stat)
        for stats in groups.values():
            sectors, fewest = sum(map(units_of, stats)), sum(stat.fewest for stat in stats)
            requests = sum(stat.requests for stat in stats)
            if sectors >= _POOR_FACTOR * fewest and sectors - fewest > _SPARE_SECTORS * requests:
                worst = max(stats, key=lambda stat: units_of(stat) - stat.fewest)
                each, best = units_of(worst) / worst.requests, worst.fewest / worst.requests
                return (
                    f"the {worst.op} `{worst.text}` on line {span_of(worst).place} is not coalesced: on average, a "
                    f"request touches {each:.3g} sectors, where {best:.3g} would do"
                )
    return None
