"""Patches for the kernel of one launch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from threadviz.analysis.result import Result
from threadviz.api.editing import edited_kernel
from threadviz.api.other_sizes import other_sizes
from threadviz.api.problem_spec import ProblemSpec, run_problem
from threadviz.model.errors import ThreadvizError
from threadviz.model.kernel import KernelSource
from threadviz.model.limits import limits
from threadviz.model.source import Listing
from threadviz.patching.budget import Budget
from threadviz.patching.patch import Patch, Patches, patch_of
from threadviz.patching.search import Mend, search
from threadviz.patching.trial import OtherSize, Trial


def find_patches(result: Result, problem: ProblemSpec, seconds: float | None = None) -> Patches:
    """What `Trace.patches` gives. `result` is the run of `problem`, with its own launch and sizes."""
    if result.ok:
        return Patches()
    subject, budget = _KernelSubject(result, problem), Budget(limits.patch_seconds if seconds is None else seconds)
    mends = search(subject, budget)
    return Patches(map(subject.patch, mends), ran_out_of_time=budget.fell_short)


def _listings(result: Result) -> tuple[Listing, ...]:
    """The texts that can be edited: the kernel's own, and in Python those of its device functions."""
    if result.kernel.language == "c":
        return (result.request.source.listing,)
    own, *called = dict.fromkeys(result.kernel.listings)
    return own, *sorted(called, key=lambda listing: listing.name)


def _trial(result: Result) -> Trial:
    faults = tuple(finding for finding in result.findings if finding.severity != "note")
    return Trial(result.kernel.language, _listings(result), faults, {0: result}, result.output)


class _KernelSubject:
    """A problem whose kernel is replaced."""

    def __init__(self, result: Result, problem: ProblemSpec) -> None:
        self.original = _trial(result)
        self._problem, self._result = problem, result
        self._kernels: dict[str, KernelSource] = {}

    def run(self, texts: Sequence[str]) -> Trial:
        try:
            return self._run(texts, {})
        except ThreadvizError as error:
            return Trial(self.original.language, self.original.listings, error=str(error))

    def run_at_other_sizes(self, texts: Sequence[str]) -> Iterator[tuple[OtherSize, Trial]]:
        for size in other_sizes(self._problem):
            with suppress(ThreadvizError):  # the problem's own functions may not take these sizes
                yield size, self._run(texts, {size.name: size.value})

    def patch(self, mend: Mend) -> Patch:
        texts = mend.trial.texts
        return patch_of(self.original, mend, source=self._source(texts), problem=self._patched(texts))

    def _run(self, texts: Sequence[str], sizes: Mapping[str, int]) -> Trial:
        result = run_problem(self._patched(texts), backend=self._result.backend, sizes=sizes, following="always")
        return _trial(result)

    def _source(self, texts: Sequence[str]) -> str:
        """The text for an editor. Device functions are in it only if one of them is edited."""
        own, *called = texts
        return own if tuple(called) == self.original.texts[1:] else "\n\n\n".join([*called, own])

    def _patched(self, texts: Sequence[str]) -> ProblemSpec:
        source = self._source(texts)
        if source not in self._kernels:
            self._kernels[source] = edited_kernel(source, self._result.request.source)
        return replace(self._problem, kernel=self._kernels[source], story="", variants=None)
