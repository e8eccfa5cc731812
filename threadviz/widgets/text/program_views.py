"""The views that keep a whole program in sight while one of its launches is explored."""

from dataclasses import replace

import ipywidgets as widgets

from threadviz.analysis.stories import Story, stories
from threadviz.export.parts import View
from threadviz.model.finding import Finding, example_of
from threadviz.model.source import Listing
from threadviz.programs.report import ProgramReport, ReportedStory, at_span, is_same_file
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
from threadviz.widgets.text.program_timeline import ProgramPanel, StepsAndOutput, headline, line_marks, program_view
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

    def saved_view(self) -> View:
        return program_view(self._state.report)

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

    def _own_stories(self) -> list[Story]:
        """The launch's. While it is as the program made it, they have the causes that the program has found."""
        state = self._state
        if state.current is None:
            return []
        return stories([*(state.step.host_faults if state.step else ()), *state.findings_in_program()])

    def _stands_for_program(self) -> bool:
        """Whether the launch has nothing to say against itself, or there is none."""
        state = self._state
        if state.launch_number is None or (state.error and state.report.traces):
            return False
        return all(story.severity == "note" for story in self._own_stories())

    def _program_faults(self) -> list[ReportedStory]:
        return self._state.report.faulty_stories if self._stands_for_program() else []

    def _stories(self) -> list[Story]:
        return [*(each.story for each in self._program_faults()), *self._own_stories()]

    def _praise(self) -> str:
        return "This launch is fine so far" if self._state.values.is_pending else "This launch is fine"

    def _preface(self, story: Story) -> str:
        """A story of the program says whose it is."""
        for position, (each, lead) in enumerate(self._program_faults()):
            if each is story:
                praise = f"{self._praise()}, but the program is not. " if self._state.current and not position else ""
                return (
                    praise if lead.launch is None else f"{praise}Launch {lead.launch + 1:,}, as the program makes it: "
                )
        return ""

    def _summary(self) -> str:
        state = self._state
        if self._stands_for_program() and state.report.error and state.current:
            return message("error", f"{self._praise()}, but the program did not finish. {state.report.error}")
        has_faults = any(story.severity != "note" for story in self._stories())
        return "" if has_faults and not (state.error and state.report.error) else super()._summary()

    def _focus(self, finding: Finding) -> None:
        state = self._state
        reported = next((each for each in state.report.reported if each.finding is finding), None)
        if reported is None or not self._stands_for_program():
            super()._focus(finding)
        elif reported.launch is not None and reported.launch in state.report.traces:
            state.open_launch(reported.launch)
            state.set_focus(finding)
        else:  # its array is none of the launch on show
            state.set_focus(at_span(replace(finding, array=None), example_of(finding).span))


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
                listing = state.first_report.listings[position]
                marks = self._causes_in(listing) | line_marks(state.report, listing, host_only=True)
                on_host = {str(line): css_class for line, css_class in marks.items()}
                editor.shown = editor.shown | {"marks": on_host | editor.shown["marks"]}
        if event in ("ran", "view"):
            files = [(listing.name, at) for at, listing in enumerate(state.first_report.listings)]
            offer(self._files, files, position or 0)
            show(self._files, when=position is not None and len(files) > 1)

    def _causes_in(self, listing: Listing) -> dict[int, str]:
        """Marks for the lines of a file, such as an allocation, that are to blame for the launch's faults."""
        faults = (story for story in reversed(stories(self._state.findings_in_program())) if story.severity != "note")
        return {
            story.span.line: f"tv-{story.severity}"
            for story in faults
            if story.span and is_same_file(story.span.listing, listing)
        }


class LaunchPicker(ProblemPicker):
    """The menu of a program's launches, which an edit replaces."""

    _state: ProgramState

    def _offer_problems(self) -> None:
        state = self._state
        numbers = {entry: f"{number + 1:,}. " for number, entry in state.launches.items() if len(state.problems) > 1}
        self._labels = [numbers.get(entry, "") + (entry.name or kernel_name(entry)) for entry in state.problems]
        super()._offer_problems()
