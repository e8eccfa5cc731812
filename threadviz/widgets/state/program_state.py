"""The state of a whole program's explorer: its report, its launches, and the texts that it is run with."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from threadviz.analysis.stories import Story
from threadviz.analysis.symptoms import causes_first
from threadviz.analysis.wording.report import printable
from threadviz.api.problem import Problem, problem_of
from threadviz.export.subject import ExportedRun
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.finding import Finding
from threadviz.model.kernel import ArgumentType, Kernel, KernelSource
from threadviz.model.source import Listing
from threadviz.programs.exporting import exported_program, in_program
from threadviz.programs.report import ProgramReport, ProgramStep, is_same_file
from threadviz.programs.run import FinishedRun
from threadviz.widgets.state.drafts import Draft, Drafts, UnreadableKernel
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.fix_search import FixSearch, are_small, program_finder
from threadviz.widgets.state.launcher import kernel_name

if TYPE_CHECKING:
    from threadviz.patching.patch import Patch

_EDITS_IN_C = "An edit runs the whole program again."
_EDITS_IN_A_SCRIPT = "Host lines cannot be edited here: change the script, and run it again."


class ProgramState(State):
    """A state whose problems are a program's launches. It opens on the one with the worst finding.

    After an edit, each entry is the first run's nearest launch, and the new launch is the edit of that entry. So
    `original` and `problem` are before and after, as they are for a kernel.
    """

    def __init__(
        self, run: FinishedRun, launches: Sequence[Problem], backend: str, grid: Any = None, block: Any = None
    ) -> None:
        report, self._run_on_show, self._first_run = run.report, run, run
        self.first_report = report
        self.steps_from = report
        """The report whose steps and output are on show. It stays behind while a text does not compile."""
        edits = _EDITS_IN_C if report.invocation else _EDITS_IN_A_SCRIPT
        told = [replace(each, story=f"{each.story} {edits}") for each in launches]
        self.launches = self._first_launches = dict(zip(report.traces, told, strict=True))
        """The entries that are the program's, by the numbers of their launches."""
        self._file: int | None = None
        worst = _worst_launch(report)
        super().__init__([self.launches[worst]], backend, grid, block)
        self.launches[worst] = self.entry
        self.problems = list(self.launches.values())
        self.drafts = _ProgramDrafts(self) if report.invocation else _ScriptDrafts(self)

    @property
    def report(self) -> ProgramReport:
        """That of the texts that last ran."""
        return self._run_on_show.report

    @property
    def launch_number(self) -> int | None:
        """The launch on show. None for a problem from elsewhere, which a user may also set."""
        return next((number for number, entry in self.launches.items() if entry is self.entry), None)

    @property
    def step(self) -> ProgramStep | None:
        """The step of the launch on show, if the timeline has kept it."""
        number = self.launch_number
        return next((step for step in self.report.steps if step.is_launch and step.launch == number), None)

    @property
    def file(self) -> int | None:
        """The position, among a C program's files, of the one to edit. None where only a kernel can be edited."""
        if self.launch_number is None or self.first_report.invocation is None:
            return None
        return _file_of(self.original) if self._file is None else self._file

    def findings_in_program(self) -> tuple[Finding, ...]:
        """The findings of the run on the sliders, with the causes that only the whole program shows.

        A launch that runs by itself knows nothing of an allocation or a copy. What the program's own run of it has
        said holds for as long as the sliders are left alone.
        """
        findings = self.current.findings if self.current else ()
        if not self.is_as_launched:
            return findings
        known = [each.finding for each in self.report.reported if each.launch == self.launch_number]
        return tuple(sorted((_in_program(finding, known) for finding in findings), key=causes_first))

    @property
    def is_as_launched(self) -> bool:
        """Whether the run on the sliders is one that the program makes. A script's kernel is edited by itself."""
        is_own_kernel = self.file is not None or self.problem is self.original
        return self.launch_number is not None and is_own_kernel and not self.changed

    def set_file(self, position: int) -> None:
        with self._viewing():
            self._file = position

    def open_launch(self, number: int) -> None:
        """Turn to the map of a launch, as the program made it."""
        with self.worker.working():
            self.choose(self.launches[number])
            self._tell("focus")

    def error_line_in(self, file: str | None) -> int | None:
        if self.file is None:
            return super().error_line_in(file)
        listing, span = self.first_report.listings[self.file], self.report.error_span
        if self.report.traces:
            return super().error_line_in(listing.file)
        return span.line if span and is_same_file(span.listing, listing) else None

    def worst_story(self) -> Story | None:
        if not self._shows_program:
            return super().worst_story()
        return next((each.story for each in self.report.faulty_stories), None)

    def fix_search(self) -> FixSearch | None:
        """A patch of the whole program comes first. A script may have side effects, so it waits to be asked."""
        report, rerun, for_launch = self.report, self._run_on_show.rerun, super().fix_search()
        if not (self._shows_program and report.faults and rerun):
            return for_launch
        finders = [program_finder(report, rerun), *(for_launch.finders if for_launch else ())]
        results = report.results.values()
        is_quick = (
            not report.error and all(each.complete for each in results) and are_small(*results, times=report.launches)
        )
        return FixSearch(finders, bool(report.invocation) and is_quick)

    @property
    def title(self) -> str | None:
        return super().title if self.launch_number is None else self.report.name

    def framed(self, run: ExportedRun, *, is_on_show: bool = False) -> ExportedRun:
        if self.launch_number is None:
            return run
        run = replace(run, is_edited=run.is_edited or self.report is not self.first_report)
        if not self.report.traces:  # the text does not compile, or launches nothing
            return replace(run, story="", program=exported_program(self.report), is_as_launched=True)
        return in_program(run, self.report, self.launch_number, is_as_launched=is_on_show and self.is_as_launched)

    def in_words(self) -> str:
        if self.error or not self.is_as_launched:
            return super().in_words()
        program = exported_program(self.report)
        said = (f"{each.tone}: {each.message} {each.hint}".rstrip() for each in program.sentences if each.tone != "ok")
        return printable("\n".join([f"{self.report.name}: {program.summary}", *said, program.output]).rstrip())

    @property
    def _shows_program(self) -> bool:
        """Whether the verdict is about the program as written, and not about a launch that the user has changed."""
        return self.is_as_launched or (self.launch_number is not None and not self.report.traces)

    def _takes_patches(self) -> bool:
        """An edit of a C file runs the whole program, which a patch for one launch has not been checked with."""
        return self.file is None and not self._shows_program and super()._takes_patches()

    def run_program(self, texts: Mapping[int, str]) -> None:
        """Run a C program with other texts for some files, and show what it does. No texts give the first run."""
        from threadviz.programs.run_file import follow_edited  # with the front end for C

        invocation = self.first_report.invocation
        assert invocation is not None
        self._run_whole(lambda: follow_edited(invocation, texts).run if texts else self._first_run)

    def run_script(self, texts: Sequence[str] | None) -> None:
        """Run texts in the place of a script and its modules, and show what they do. None gives the first run."""
        rerun = self._first_run.rerun
        self._run_whole(lambda: FinishedRun(rerun(texts), rerun) if texts and rerun else self._first_run)

    def _run_whole(self, run: Callable[[], FinishedRun]) -> None:
        from threadviz.programs.run_file import ProgramInterrupt

        try:
            with self._launching(), self._telling_if_slow():
                self._show_run(self.worker.compute(run))
        except ProgramInterrupt as interrupt:
            with self._launching():
                self._show_run(interrupt.run)
            raise

    def _show_run(self, run: FinishedRun) -> None:
        """Put a run's launches in the place of the last run's. The launch on show stays, if there still is one."""
        number, self._file, self._run_on_show, report = self.launch_number, self.file, run, run.report
        if report.steps or report.output or not report.error:
            self.steps_from = report
        if not report.traces:
            self._halt(KernelError(report.error or "The program launches no kernel."))
            return
        kernel = kernel_name(self.problem)
        others = [entry for entry in self.problems if entry not in self.launches.values()]
        for entry in self.launches.values():
            self._edits.pop(entry, None)
        self.launches = self._first_launches if report is self.first_report else self._edited_launches(report)
        self.problems = [*self.launches.values(), *others]
        self.entry = self.launches[number if number in self.launches else _worst_launch(report)]
        self._forget_launch()
        if kernel_name(self.problem) != kernel:
            self.drawn = None
            super()._forget_view()  # but not the file that is being edited

    def _halt(self, error: ThreadvizError) -> None:
        """Let every launch fail, so that none shows the verdict of a text that is gone. Their maps stay, as stale."""
        for entry in self.launches.values():
            last = self._edits.get(entry, entry)
            failing = UnreadableKernel(last.kernel.listing.text, last.kernel, error)
            self._edits[entry] = replace(last, kernel=failing, story="")

    def _edited_launches(self, report: ProgramReport) -> dict[int, Problem]:
        launches = {}
        for number, trace in report.traces.items():
            story = f"Launch {number + 1:,} of {report.launches:,} of the edited program, by itself."
            edited = replace(problem_of(trace), story=story)
            if report.invocation:
                launches[number] = replace(self._nearest_first_launch(number, edited.name), name=edited.name)
                self._edits[launches[number]] = edited
            else:  # a script's editor holds one kernel, and starts afresh from the patched one
                launches[number] = edited
        return launches

    def _nearest_first_launch(self, number: int, name: str | None) -> Problem:
        first = self._first_launches
        return first[min(first, key=lambda each: (first[each].name != name, abs(each - number)))]

    def _forget_view(self) -> None:
        super()._forget_view()
        if self.report.traces:  # or the text that needs mending must stay on show
            self._file = None


class _ProgramFile(KernelSource):
    """One file of a C program, as the source of a draft."""

    language = "c"

    def __init__(self, listing: Listing, kernel: str) -> None:
        self.name, self.parameters, self.listing = kernel, (), listing

    def lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        raise KernelError("A program's file runs only as a part of the program.")


class _ProgramDrafts(Drafts):
    """A draft for each file of a C program, which all its launches share."""

    _state: ProgramState

    @property
    def current(self) -> Draft:
        position = self._state.file
        if position is not None and position not in self._drafts:
            listing = self._state.first_report.listings[position]
            source = _ProgramFile(listing, kernel_name(self._state.original))
            self._drafts[position] = Draft(len(self._drafts), source, listing.text, listing.text)
        return super().current

    def _key(self) -> Hashable:
        return super()._key() if self._state.file is None else self._state.file

    @property
    def has_text_to_run(self) -> bool:
        return any(draft.text != draft.ran for draft in self._drafts.values())

    def apply_patch(self, patch: "Patch") -> None:
        if self._state.file is None:
            super().apply_patch(patch)
            return
        position = [listing.file for listing in self._state.report.listings].index(patch.file)
        self._state.set_file(position)
        self._run_patched(_texts_after(patch)[position])

    def run_text(self, text: str) -> None:
        if self._state.file is None:
            super().run_text(text)
            return
        files = {key: draft for key, draft in self._drafts.items() if isinstance(key, int)}
        self._state.run_program({key: draft.ran for key, draft in files.items() if draft.ran != draft.original})


class _ScriptDrafts(Drafts):
    """A draft for each kernel of a script. A patch of the whole script runs that again, though no editor holds it."""

    _state: ProgramState

    @property
    def _is_script_patched(self) -> bool:
        return self._state.report is not self._state.first_report

    @property
    def can_undo_patch(self) -> bool:
        return self.holds_patch or self._is_script_patched

    def apply_patch(self, patch: "Patch") -> None:
        if patch.problem is None:
            self._state.run_script(_texts_after(patch))
        else:
            super().apply_patch(patch)

    def undo_patch(self) -> None:
        if self.holds_patch:
            super().undo_patch()
        elif self._is_script_patched:
            self._state.run_script(None)


def _texts_after(patch: "Patch") -> list[str]:
    """The program's texts with a patch. Unlike its `source`, they have plain line ends, as an editor does."""
    from threadviz.patching.patch import texts_of  # slow to import, and loaded by now

    return list(texts_of(patch).values())


def _in_program(finding: Finding, known: Iterable[Finding]) -> Finding:
    """A launch's finding as the program has it. One with no line in the kernel has the host's there."""
    for other in known:
        is_alike = (other.kind, other.severity, other.array) == (finding.kind, finding.severity, finding.array)
        if is_alike and finding.line in (None, other.line):
            return other
    return finding


def _worst_launch(report: ProgramReport) -> int:
    """The number of the kept launch that has the worst finding, or else the worst step, or else of the first."""
    found = (each.launch for each in report.faults)
    marked = (step.launch for step in report.steps if step.is_launch and step.severity)
    return next(
        number for number in (*found, *marked, *report.traces) if number is not None and number in report.traces
    )


def _file_of(launch: Problem) -> int:
    """The position of the file that has a C launch's kernel."""
    return int(launch.kernel.file_position)
