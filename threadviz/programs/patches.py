"""Patches for a whole program, in its host code and in its kernels."""

from collections.abc import Iterator, Sequence

from threadviz.model.limits import limits
from threadviz.model.source import Language
from threadviz.patching.budget import Budget
from threadviz.patching.patch import Patches, patch_of
from threadviz.patching.search import search
from threadviz.patching.trial import OtherSize, Trial
from threadviz.programs.report import ProgramReport, Rerun


def find_program_patches(report: ProgramReport, rerun: Rerun, seconds: float | None = None) -> Patches:
    """What `Run.patches` gives for a program that was run from its source."""
    if not (report.faults and report.listings):
        return Patches()
    subject, budget = _ProgramSubject(report, rerun), Budget(limits.patch_seconds if seconds is None else seconds)
    mends = search(subject, budget)
    return Patches((patch_of(subject.original, mend) for mend in mends), ran_out_of_time=budget.fell_short)


def _trial(report: ProgramReport) -> Trial:
    faults = tuple(each.finding for each in report.faults)
    language: Language = "c" if report.invocation else "python"
    return Trial(language, report.listings, faults, report.results, report.output, report.status, report.error)


class _ProgramSubject:
    def __init__(self, report: ProgramReport, rerun: Rerun) -> None:
        self.original, self._rerun = _trial(report), rerun

    def run(self, texts: Sequence[str]) -> Trial:
        return _trial(self._rerun(texts))

    def run_at_other_sizes(self, texts: Sequence[str]) -> Iterator[tuple[OtherSize, Trial]]:
        """A program sets its own sizes."""
        return iter(())
