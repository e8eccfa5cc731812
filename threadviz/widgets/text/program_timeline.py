"""A whole program: what it printed, what was found, and its launches and copies in order."""

from collections.abc import Callable
from functools import partial
from html import escape

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.model.finding import example_of
from threadviz.programs.report import ProgramReport, ProgramStep, Reported
from threadviz.programs.run import Run
from threadviz.widgets.markup import message, prose, span
from threadviz.widgets.panel import Panel, box, button, html, style_sheet, toggle_class

# The page says where the rest is.
_MOST_CHARACTERS = 20_000
_MOST_FINDINGS = 20


def _tone(report: ProgramReport, step: ProgramStep) -> str:
    """The worst severity of the findings that belong to a step, or "ok"."""
    if step.failed:
        return "error"
    return next((reported.finding.severity for reported in report.faults if _belongs(reported, step)), "ok")


def _belongs(reported: Reported, step: ProgramStep) -> bool:
    """Whether a finding is about this step: a launch by its number, a copy by its line."""
    about_a_copy = reported.finding.kind in ("partial-copy", "copy-overrun")
    if step.is_launch:
        return not about_a_copy and reported.launch == step.launch
    return about_a_copy and step.span is not None and step.span == example_of(reported.finding).span


def _summary(run: Run, report: ProgramReport) -> str:
    """The program's faults as HTML, or its verdict if it has none."""
    messages = [message("error", report.error)] if report.error else []
    for reported in report.faults[:_MOST_FINDINGS]:
        finding = reported.finding
        messages.append(
            message(finding.severity, finding.message, f"{finding.hint} {reported.remark(run.launches)}".strip())
        )
    if not messages:
        messages.append(message("ok", report.verdict))
    if len(report.faults) > _MOST_FINDINGS:
        messages.append(span("tv-remarks", f"{len(report.faults) - _MOST_FINDINGS:,} more are in `run.findings`."))
    return "".join(messages)


def _output(run: Run) -> str:
    text = printable(run.output[:_MOST_CHARACTERS].replace("\r\n", "\n"))
    if len(run.output) > _MOST_CHARACTERS:
        text += "\n[The rest is in run.output.]"
    body = f"<pre>{escape(text)}</pre>" if text else f"<div>{span('tv-remarks', 'Nothing was printed.')}</div>"
    return f"<b>Output</b>{body}"


class ProgramTimeline(Panel):
    """A program's findings, over its steps and its output.

    A launch's button Open calls `open_launch` with its number. Without that, the steps are only listed.
    """

    _stands_alone = True

    def __init__(self, run: Run, report: ProgramReport, open_launch: Callable[[int], None] | None = None) -> None:
        self._rows = []
        for step in report.steps:
            line = span("tv-remarks", f"line {step.span.place}" if step.span else "")
            text = html("tv-step-text", f"{line}<span>{prose(step.title)}</span>{span('tv-remarks', step.detail)}")
            row = box(f"tv-step tv-step-{_tone(report, step)}{' tv-step-launch' if step.is_launch else ''}", text)
            if open_launch and step.launch in report.traces:
                row.children += (
                    button("Open", "Show this launch below", partial(open_launch, step.launch), "tv-link"),
                )
            self._rows.append((step, row))
        title = html("tv-title", f"<b>{escape(report.name)}</b>: {counted(run.launches, 'launch')}")
        steps = box("tv-steps", *(row for _, row in self._rows))
        halves = box("tv-halves", box("tv-half", title, steps), html("tv-half tv-printed", _output(run)))
        style = style_sheet("program_timeline.css")
        super().__init__("tv-timeline", style, html("tv-summary", _summary(run, report)), halves)

    def mark(self, launch: int | None) -> None:
        """Mark the launch with this number as the one that is open."""
        for step, row in self._rows:
            toggle_class(row, "tv-step-open", on=launch is not None and step.is_launch and step.launch == launch)
