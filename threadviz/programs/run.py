"""`Run`: the public view of a program's report."""

from collections import Counter
from os import PathLike
from typing import TYPE_CHECKING, NamedTuple

from threadviz.api.trace import Trace
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import SEVERITIES, Finding
from threadviz.programs.report import ProgramReport, Rerun

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch


class Run:
    """What the launches of a program did.

    >>> import threadviz as tv
    >>> with tv.emulate() as run:
    ...     pass
    >>> run.launches, run.traces, run.findings, run.output
    (0, [], [], '')
    """

    @property
    def launches(self) -> int:
        """How many launches ran, whether or not their traces were kept."""
        return self._report().launches

    @property
    def traces(self) -> list[Trace]:
        """The launches in order. A long program keeps the latest, and the first to show each fault."""
        return list(self._report().traces.values())

    @property
    def findings(self) -> list[Finding]:
        """The findings of all launches, worst first. One that repeats word for word is listed once."""
        return list(dict.fromkeys(each.finding for each in self._report().reported))

    @property
    def output(self) -> str:
        """What was printed, up to a million characters."""
        return self._report().output

    def patches(self) -> list["Patch"]:
        """Small edits of the program that were run, came out clean and do all the work, best first.

        This runs the whole program again for each edit that it tries, for at most `limits.patch_seconds`. No file is
        changed. Under `emulate` there is no program to run, so these are the patches of the first faulty launch.

        >>> import threadviz as tv
        >>> "sizeof" in tv.run(tv.example_programs["short-copy"]).patches()[0].diff
        True
        """
        faulty = next((trace for trace in self.traces if not trace.ok), None)
        return faulty.patches() if faulty else []

    def save(
        self,
        path: str | PathLike[str],
        *,
        array: str | None = None,
        color: str = "block",
        show: str | None = None,
        slide: bool = False,
    ) -> None:
        """Write the program's verdict, timeline and output, with the map of its first faulty launch, or of its last.

        The formats and the keywords are those of `Trace.save`.

        >>> import tempfile, threadviz as tv
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     tv.run(tv.example_programs["comma-dim3"]).save(f"{folder}/program.svg")
        """
        from threadviz.export.saving import save_run  # running needs none of the libraries that draw
        from threadviz.programs.exporting import program_run

        report = self._report()
        save_run(program_run(report), path, report.name or None, slide=slide, array=array, color=color, show=show)

    def __repr__(self) -> str:
        found = Counter(finding.severity for finding in self.findings)
        counts = ", ".join(f"{severity}s: {found[severity]:,}" for severity in SEVERITIES)
        return f"<Run, launches: {self.launches:,}, {counts}{', on guesses' if self._report().guesses else ''}>"

    def _report(self) -> ProgramReport:
        """Each way of running a program has a subclass that gives its report."""
        return ProgramReport()


class FinishedRun(Run):
    """The `Run` of a script or a C program."""

    def __init__(self, report: ProgramReport, rerun: Rerun | None = None) -> None:
        self.report, self.rerun = report, rerun

    def patches(self) -> list["Patch"]:
        from threadviz.programs.patches import find_program_patches  # slow to import, and most runs never ask

        return find_program_patches(self.report, self.rerun) if self.rerun else []

    def _report(self) -> ProgramReport:
        return self.report


class RunOutcome(NamedTuple):
    run: FinishedRun
    """As far as the program got."""
    error: ThreadvizError | None = None
    """What stopped it."""


def report_of(run: Run) -> ProgramReport | None:
    """The report with a whole program's timeline, for threadviz's own views. An emulation has none."""
    return run.report if isinstance(run, FinishedRun) else None
