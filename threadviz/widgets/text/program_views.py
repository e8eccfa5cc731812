"""The views that keep a whole program in sight while one of its launches is explored."""

from dataclasses import replace

import ipywidgets as widgets

from threadviz.model.finding import Finding, example_of
from threadviz.programs.report import ProgramReport, Reported, at_span
from threadviz.widgets.controls.problem_picker import ProblemPicker
from threadviz.widgets.markup import message
from threadviz.widgets.panel import (
    Fold,
    box,
    make_control,
    offer,
    replace_child,
    show,
    style_sheet,
    toggle_class,
)
from threadviz.widgets.state.launcher import StateChange, kernel_name
from threadviz.widgets.state.program_state import ProgramState
from threadviz.widgets.state_view import StateView
from threadviz.widgets.text.program_timeline import ProgramPanel, StepsAndOutput, headline, line_marks
from threadviz.widgets.text.source import SourceView
from threadviz.widgets.text.verdict import VerdictView


class TimelineFold(StateView):
    """A line with the program's verdict, in its colour. A click shows the program's steps and its output."""

    _state: ProgramState

    def __init__(self, state: ProgramState) -> None:
        self._report: ProgramReport | None = None
        self._holder = box("tv-holder")
        self._fold = Fold("tv-program-fold", "Timeline", self._act(self._toggle), self._holder)
        super().__init__(state, "tv-folded tv-program-line", style_sheet("program_timeline.css"), self._fold)

    def _refresh(self, event: StateChange) -> None:
        self._dim_while_slow(event)
        if event == "ran":
            self._fold.line.value = headline(self._state.report)
            self._show_steps()

    def _toggle(self) -> None:
        self._fold.toggle()
        self._show_steps()

    def _show_steps(self) -> None:
        """Fill the fold, but only while it is open, since a timeline may take hundreds of widgets."""
        state = self._state
        if not self._fold.is_open:
            return
        if self._report is not state.steps_from:
            self._report = state.steps_from
            replace_child(self._holder, StepsAndOutput(self._report, self._act(state.open_launch, launches=True)))
        toggle_class(self._holder, "tv-outdated", on=state.steps_from is not state.report)
        self._holder.children[0].mark(state.launch_number)


class ProgramTab(StateView):
    """The Program tab of a program's own explorer: all its findings, steps, output and source."""

    _state: ProgramState

    def __init__(self, state: ProgramState) -> None:
        self._report: ProgramReport | None = None
        self._holder = box("tv-holder")
        super().__init__(state, "tv-program", self._holder)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        self._dim_while_slow(event)
        if event != "ran":
            return
        if self._report is not state.report:
            self._report = state.report
            replace_child(self._holder, ProgramPanel(self._report, self._act(state.open_launch, launches=True)))
        self._holder.children[0].steps.mark(state.launch_number)


class ProgramVerdict(VerdictView):
    """A launch's verdict, with the faults of the call that made it. It is green only if the program's is too."""

    _state: ProgramState

    def _own_findings(self) -> tuple[Finding, ...]:
        step = self._state.step
        return (*(step.host_faults if step and self._state.current else ()), *super()._findings())

    def _stands_for_program(self) -> bool:
        """Whether the launch has nothing to say against itself, or there is none."""
        state = self._state
        if state.launch_number is None or (state.error and state.report.traces):
            return False
        return all(finding.severity == "note" for finding in self._own_findings())

    def _program_faults(self) -> list[Reported]:
        return self._state.report.faults if self._stands_for_program() else []

    def _findings(self) -> tuple[Finding, ...]:
        faults = [self._placed(reported) for reported in self._program_faults()]
        if faults and self._state.current:
            faults[0] = replace(faults[0], message=f"{self._praise()}, but the program is not. {faults[0].message}")
        return (*faults, *self._own_findings())

    def _praise(self) -> str:
        return "This launch is fine so far" if self._state.values.is_pending else "This launch is fine"

    def _placed(self, reported: Reported) -> Finding:
        """A finding of the program, which says whose it is, and has no array of the launch on show."""
        finding, number = reported.finding, reported.launch
        where = "" if number is None else f"Launch {number + 1:,}, as the program makes it: "
        return at_span(replace(finding, array=None, message=where + finding.message), example_of(finding).span)

    def _summary(self) -> str:
        state = self._state
        if self._stands_for_program() and state.report.error and state.current:
            return message("error", f"{self._praise()}, but the program did not finish. {state.report.error}")
        has_faults = any(finding.severity != "note" for finding in self._findings())
        return "" if has_faults and not (state.error and state.report.error) else super()._summary()

    def _focus(self, row: int) -> None:
        state, faults = self._state, self._program_faults()
        number = faults[row].launch if row < len(faults) else None
        if number is None or number not in state.report.traces:
            super()._focus(row)
        else:
            state.open_launch(number)
            state.set_focus(faults[row].finding)


class ProgramSource(SourceView):
    """The source beside the map. A C program's also has marks on its host lines, and a menu of its files."""

    _state: ProgramState

    def __init__(self, state: ProgramState) -> None:
        self._files = make_control(widgets.Dropdown, "tv-program-file", description="File")
        self._on_change(self._files, state.set_file)
        super().__init__(state)
        self.children = self._files, self._editor

    def _refresh(self, event: StateChange) -> None:
        state, editor = self._state, self._editor
        position, before = state.file, editor.shown
        with editor.hold_sync():
            super()._refresh(event)
            if position is not None and editor.shown is not before:
                marks = line_marks(state.report, state.first_report.listings[position], host_only=True)
                on_host = {str(line): css_class for line, css_class in marks.items()}
                editor.shown = editor.shown | {"marks": on_host | editor.shown["marks"]}
        if event in ("ran", "view"):
            files = [(listing.name, at) for at, listing in enumerate(state.first_report.listings)]
            offer(self._files, files, position or 0)
            show(self._files, when=position is not None and len(files) > 1)


class LaunchPicker(ProblemPicker):
    """The menu of a program's launches, which an edit replaces."""

    _state: ProgramState

    def _offer_problems(self) -> None:
        state = self._state
        numbers = {entry: f"{number + 1:,}. " for number, entry in state.launches.items() if len(state.problems) > 1}
        self._labels = [numbers.get(entry, "") + (entry.name or kernel_name(entry)) for entry in state.problems]
        super()._offer_problems()
