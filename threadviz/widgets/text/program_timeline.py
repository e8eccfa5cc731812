"""A whole program: what it printed, what was found, and its launches and copies in order."""

from collections.abc import Callable
from functools import partial
from html import escape

from threadviz.analysis.wording.report import printable
from threadviz.analysis.wording.words import counted
from threadviz.model.finding import example_of
from threadviz.programs.report import ProgramReport, ProgramStep
from threadviz.programs.run import Run
from threadviz.widgets.markup import message, prose, span
from threadviz.widgets.panel import Panel, box, button, html, style_sheet, toggle_class

_MOST_CHARACTERS = 20_000
_MOST_FINDINGS = 20


def _tone(account: ProgramReport, step: ProgramStep) -> str:
    """The worst severity of a launch's findings, or of those at a copy's line."""
    if step.failed:
        return "error"
    for reported in account.faults:
        at_copy = reported.finding.kind in ("partial-copy", "copy-overrun")
        if (
            (not at_copy and reported.launch == step.launch)
            if step.is_launch
            else (at_copy and step.span and step.span == example_of(reported.finding).span)
        ):
            return reported.finding.severity
    return "ok"


def _summary(run: Run, account: ProgramReport) -> str:
    parts = [message("error", account.error)] if account.error else []
    for reported in account.faults[:_MOST_FINDINGS]:
        finding = reported.finding
        parts.append(
            message(finding.severity, finding.message, f"{finding.hint} {reported.remark(run.launches)}".strip())
        )
    if not parts:
        parts.append(message("ok", account.verdict))
    if len(account.faults) > _MOST_FINDINGS:
        parts.append(span("tv-remarks", f"{len(account.faults) - _MOST_FINDINGS:,} more are in `run.findings`."))
    return "".join(parts)


def _output(run: Run) -> str:
    cut = "\n[The rest is in run.output.]" * (len(run.output) > _MOST_CHARACTERS)
    text = escape(printable(run.output[:_MOST_CHARACTERS].replace("\r\n", "\n")) + cut)
    return "<b>Output</b>" + (
        f"<pre>{text}</pre>" if text else f"<div>{span('tv-remarks', 'Nothing was printed.')}</div>"
    )


class ProgramTimeline(Panel):
    """`open_launch` is called with a launch's number. Without it, the steps are only listed."""

    _stands_alone = True

    def __init__(self, run: Run, account: ProgramReport, open_launch: Callable[[int], None] | None = None) -> None:
        self._rows = []
        for step in account.steps:
            line = span("tv-remarks", f"line {step.span.place}" if step.span else "")
            text = html("tv-step-text", f"{line}<span>{prose(step.title)}</span>{span('tv-remarks', step.detail)}")
            row = box(f"tv-step tv-step-{_tone(account, step)}{' tv-step-launch' * step.is_launch}", text)
            if open_launch and step.launch in account.traces:
                row.children += (
                    button("Open", "Show this launch below", partial(open_launch, step.launch), "tv-link"),
                )
            self._rows.append((step, row))
        title = html("tv-title", f"<b>{escape(account.name)}</b>: {counted(run.launches, 'launch')}")
        steps = box("tv-steps", *(row for _, row in self._rows))
        halves = box("tv-halves", box("tv-half", title, steps), html("tv-half tv-printed", _output(run)))
        style = style_sheet("timeline.css")
        super().__init__("tv-timeline", style, html("tv-summary", _summary(run, account)), halves)

    def mark(self, launch: int) -> None:
        for step, row in self._rows:
            toggle_class(row, "tv-step-open", step.is_launch and step.launch == launch)
