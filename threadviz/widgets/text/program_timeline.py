"""A whole program: what was found, its launches and copies in order, what it printed, and its marked source."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from html import escape
from typing import Any

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.stories import told
from threadviz.analysis.wording.words import counted
from threadviz.export.notebook import Bundle, bundle, static_mode
from threadviz.export.parts import Paragraph, Verdict, View, source
from threadviz.export.program_parts import timeline_parts
from threadviz.export.subject import Look
from threadviz.model.source import Listing
from threadviz.programs.exporting import exported_program, program_run
from threadviz.programs.report import ProgramReport, ProgramStep
from threadviz.programs.run import FinishedRun
from threadviz.widgets.controls.save_menu import widget_output
from threadviz.widgets.markup import listings, message, passage_message, prose, span, story_message
from threadviz.widgets.panel import Panel, box, button, html, style_sheet, toggle_class
from threadviz.widgets.state.fix_search import FixSearch, program_finder
from threadviz.widgets.text.program_patch import ProgramPatch

OpenLaunch = Callable[[int], None]

# The page says where the rest is.
_MOST_CHARACTERS = 20_000
_MOST_STORIES = 20


def headline(report: ProgramReport) -> str:
    """The program's verdict with its worst story's first words, as one message."""
    if report.error:
        verb = "finish" if report.steps or report.output else "run"
        return message("error", f"The program did not {verb}. {report.error.splitlines()[0]}")
    if report.faults:
        worst = report.stories[0].story
        return message(worst.severity, f"The program: {report.verdict} {told(worst).headline.splitlines()[0]}")
    return message("ok", f"The program: {report.verdict}") if report.launches else message("note", report.verdict)


def line_marks(report: ProgramReport, listing: Listing, *, host_only: bool = False) -> dict[int, str]:
    """A CSS class for each line of one of the program's files at which something went wrong."""
    return {line: f"tv-{severity}" for line, severity in report.faulty_lines(listing, host_only=host_only).items()}


def program_view(report: ProgramReport) -> View:
    """What a picture shows of a `ProgramPanel`."""
    program = exported_program(report)
    parts = [Paragraph(f"`{report.name}`: {program.summary}"), Verdict(program.sentences), *timeline_parts(program)]
    for listing in report.listings:
        if (tones := report.faulty_lines(listing)) or not listing.is_header:
            parts.append(replace(source(listing, tones, is_detail=True), title=listing.name))
    return View(parts, is_of_launch=False)


def _summary(report: ProgramReport) -> str:
    """The program's faults as HTML, or its verdict if it has none."""
    messages = [message("error", report.error)] if report.error else []
    found = report.faulty_stories
    for story, lead in found[:_MOST_STORIES]:
        messages.append(story_message(story, remark=lead.remark(report.launches)))
        messages += map(passage_message, told(story).further)
    if len(found) > _MOST_STORIES:
        messages.append(span("tv-remarks", f"{len(found) - _MOST_STORIES:,} more are in `run.findings`."))
    return "".join(messages) or headline(report)


def _output(report: ProgramReport) -> str:
    text = printable(report.output[:_MOST_CHARACTERS].replace("\r\n", "\n"))
    if len(report.output) > _MOST_CHARACTERS:
        text += "\n[The rest is in run.output.]"
    return f"<b>Output</b><pre>{escape(text)}</pre>" if text else span("tv-remarks", "Nothing was printed.")


def _source(report: ProgramReport) -> str:
    """The program's own file as HTML, and each header that has a mark."""
    marked = {listing: line_marks(report, listing) for listing in report.listings}
    shown = {listing: marks for listing, marks in marked.items() if marks or not listing.is_header}
    return listings(shown, "c" if report.invocation else "python")


def _step_row(step: ProgramStep) -> Any:
    line = span("tv-remarks tv-event-line", f"line {step.span.place}") if step.span else ""
    reason = span("tv-host-fault", step.host_faults[0].message) if step.host_faults else ""
    text = f"{line}<span>{prose(step.title)}</span>{span('tv-remarks', step.detail)}{reason}"
    kind = "launch" if step.is_launch else "copy"
    return box(f"tv-event tv-event-{kind} tv-event-{step.severity or 'ok'}", html("tv-event-text", text))


class StepsAndOutput(Panel):
    """A program's launches and copies, over what it printed.

    A launch's button Open calls `open_launch` with its number. Without that, the steps are only listed.
    """

    def __init__(self, report: ProgramReport, open_launch: OpenLaunch | None) -> None:
        self._rows = [(step, _step_row(step)) for step in report.steps]
        for step, row in self._rows:
            if open_launch and step.is_launch and step.launch is not None and step.launch in report.traces:
                row.children += (button("Open", "Show this launch", partial(open_launch, step.launch), "tv-link"),)
        steps = box("tv-events", *(row for _, row in self._rows))
        super().__init__("tv-steps-and-output", steps, html("tv-printed", _output(report)))

    def mark(self, launch: int | None) -> None:
        """Mark the launch with this number as the one that is open."""
        for step, row in self._rows:
            toggle_class(row, "tv-event-open", on=launch is not None and step.is_launch and step.launch == launch)


class ProgramPanel(Panel):
    """A program's findings, steps and output, beside its source."""

    def __init__(self, report: ProgramReport, open_launch: OpenLaunch | None = None) -> None:
        self.steps = StepsAndOutput(report, open_launch)
        title = html("tv-title", f"<b>{escape(report.name)}</b>: {counted(report.launches, 'launch')}")
        source = [html("tv-half tv-program-source", _source(report))] if report.listings else []
        halves = box("tv-halves", box("tv-half", title, html("tv-summary", _summary(report)), self.steps), *source)
        super().__init__("tv-timeline", style_sheet("program_timeline.css"), halves)


class ProgramTimeline(ProgramPanel):
    """The panel as a cell's whole output, for a run that has no launch to explore."""

    children: tuple[Any, ...]
    _stands_alone = True
    _ipython_display_ = None  # ipywidgets 7 has one, which IPython would prefer

    def __init__(self, run: FinishedRun) -> None:
        self._report = run.report
        super().__init__(run.report)
        if run.report.faults and run.rerun:
            self.children += (ProgramPatch(FixSearch([program_finder(run.report, run.rerun)], may_run_unasked=False)),)

    def _repr_mimebundle_(self, **_: Any) -> Bundle:
        run = program_run(self._report)
        data, metadata = bundle(run, Look(), None, program_view(self._report))
        data["text/plain"] = run.error
        return data if static_mode() or not self.is_showable else data | widget_output(self.model_id), metadata
