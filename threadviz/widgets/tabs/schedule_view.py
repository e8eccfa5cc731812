"""Why does it change from run to run? One launch under several legal schedules, side by side."""

from html import escape
from typing import NamedTuple

import ipywidgets as widgets
import numpy as np

from threadviz.analysis.reruns.schedules import ScheduleOutcome, other_schedules
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording.words import counted
from threadviz.export.map_parts import Tiles
from threadviz.export.parts import Paragraph, Row, Table, Verdict, View, code
from threadviz.export.spans import prose
from threadviz.export.subject import Sentence
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Severity
from threadviz.model.launch import whole_number
from threadviz.render.array_sheets import drawn_width
from threadviz.render.fault_styles import FaultStyle
from threadviz.render.outcome_cells import Comparison, OutcomeCells, unequal
from threadviz.widgets import markup
from threadviz.widgets.panel import box, button, hide, html, make_control, offer, show
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.tabs.offers import has_sites, worst_race
from threadviz.widgets.tabs.rerun_view import Maps, RedrawnView, Subject

_MOST_COLUMNS = 10
_WORKING = "Running other schedules\N{HORIZONTAL ELLIPSIS} A large launch is compiled again the first time."
_STOPPED = "It did not end, and was stopped."


class _Outcome(NamedTuple):
    """A row of the table. It has no `values` if the kernel did not end."""

    title: str
    description: str
    values: list[str]
    differing: list[int]
    """The positions of the values that are not the first row's."""


class _Outcomes(NamedTuple):
    elements: list[str]
    rows: list[_Outcome]
    remark: str


class ScheduleView(RedrawnView):
    """What one launch computes under five legal orders of its threads. The same `seed` gives the same results.

    >>> import threadviz as tv
    >>> view = ScheduleView(tv.examples["histogram"], seed=7)
    >>> view.close()
    """

    def __init__(self, subject: Subject, seed: int = 0) -> None:
        if whole_number(seed) is None:
            raise ThreadvizError(f"The seed is a whole number, not {seed!r}.")
        self._array = make_control(widgets.Dropdown, "tv-schedule-array", description="Array")
        self._seed = make_control(widgets.IntText, "tv-seed", value=int(seed), description="Seed")
        for control in (self._array, self._seed):
            self._on_change(control, lambda _: self._follow("ran"))
        another = button("Another random order", "Go on to the next seed", self._act(self._next_seed))
        question = html("tv-question", "Why does it change from run to run?")
        self._answer, self._table, self._legend = html("tv-answer"), html("tv-outcomes"), html("tv-legend")
        self._working = html("tv-working", markup.prose(_WORKING))
        self._maps = Maps("tv-schedule-maps", 280)
        self._outcomes: list[ScheduleOutcome] = []
        self._said: tuple[Sentence, _Outcomes, Severity] | None = None
        self._loaded: tuple[object, ...] = ()
        top = box("tv-row", question, self._array, self._seed, another)
        parts = top, self._working, self._answer, self._table, self._maps.widget, self._legend
        super().__init__(state_of(subject), "tv-schedules", *parts, alone=not isinstance(subject, State))

    def saved_view(self) -> View:
        if self._said is None:
            raise ThreadvizError("There are no schedules to compare.")
        (answer, table, severity), maps = self._said, self._maps.saved()
        rows = [
            Row([prose(row.title), *map(code, row.values or [_STOPPED])], severity, [at + 1 for at in row.differing])
            for row in table.rows
        ]
        heads = f"`{self._array.value}`", *(f"`{each.removeprefix(self._array.value)}`" for each in table.elements)
        remark = Paragraph(f"{table.remark} The seed is {self._seed.value}.", is_remark=True, is_detail=True)
        return View(
            [Verdict([answer]), Table(rows, heads, is_detail=bool(maps)), remark, *([Tiles(maps)] if maps else [])]
        )

    def _next_seed(self) -> None:
        self._seed.value += 1

    def _show_run(self, result: Result) -> None:
        self._draw(result, self._compared(result))

    def _show_failure(self, error: ThreadvizError) -> None:
        self._outcomes, self._loaded, self._said = [], (), None
        self._answer.value = markup.message("note", f"There is nothing to compare. {error}")
        self._table.value = self._legend.value = ""
        self._maps.display([])
        hide(self._array)

    def _compared(self, result: Result) -> dict[str, Comparison]:
        if not result.complete:
            raise ThreadvizError("This kernel does not end.")
        if self._loaded != (result, self._seed.value):
            self._outcomes = other_schedules(result.recording, self._seed.value)
            self._loaded = result, self._seed.value
        names = [name for name, values in self._outcomes[0].values.items() if values.size and name in result.arrays]
        if not names:
            raise ThreadvizError("The kernel stores to no global array.")
        if not any(outcome.complete for outcome in self._outcomes):
            raise ThreadvizError("The kernel ended under none of the schedules.")
        return {name: Comparison(self._outcomes, name) for name in names}

    def _draw(self, result: Result, compared: dict[str, Comparison]) -> None:
        names = sorted(compared, key=lambda name: not compared[name].count)
        options = [(f"{name} (differs)" if compared[name].count else name, name) for name in names]
        kept = self._array.value if list(self._array.options) == options else names[0]
        offer(self._array, options, kept)
        show(self._array, when=len(names) > 1)
        comparison, array, severity = compared[kept], result.arrays[kept], worst_race(result) or "note"
        answer = _answer(result, comparison, names[0] if compared[names[0]].count else None)
        table = _table(self._outcomes, comparison, array)
        self._answer.value, self._table.value = markup.sentence_message(answer), _table_markup(table, severity)
        self._said = answer, table, severity

        style = FaultStyle(f"differs between these schedules ({comparison.count:,})", severity, "crossed", "over")
        drawn = range(len(comparison.outcomes) if comparison.differs.size > _MOST_COLUMNS else 0)
        width = drawn_width(result, array)
        self._maps.display([OutcomeCells(comparison, which, width, style) for which in drawn])
        keys = [key for view in self._maps.shown if view.frame for key in view.frame.legend]
        self._legend.value = markup.legend(dict.fromkeys(keys)) if keys else ""


def _answer(result: Result, comparison: Comparison, differing: str | None) -> Sentence:
    """Whether the schedules agree on one array, and why. `differing` is any array on which they do not."""
    name, race = comparison.name, worst_race(result)
    if comparison.count:
        first = int(np.argmax(comparison.differs))
        *some, last = comparison.seen(first)
        text = f"`{comparison.element(first)}` ends as {', '.join(some)} or {last}, depending on the order of threads."
        if comparison.count > 1:
            text += f" In all, {counted(comparison.count, 'element')} of `{name}` differ."
        if race:
            why = "A GPU promises no order, so a kernel with a race may give any of these results, or another."
        elif has_sites(result, "atomic"):
            why = (
                "There is no race, but atomics take their turns in any order. That changes what they return, which "
                "exchange comes last, and how a sum of floats is rounded."
            )
        else:
            why = "No race was found. Look for a read of memory that nothing has written."
        return Sentence(race or "note", text, why)
    text = f"These {len(comparison.outcomes)} schedules all leave the same values in `{name}`."
    if differing:
        return Sentence("note", text, f"They differ in `{differing}`.")
    if race:
        return Sentence("note", text, "The kernel still has a race, and a few orders cannot show it to be harmless.")
    return Sentence("ok", text, "No race was found.")


def _table(outcomes: list[ScheduleOutcome], comparison: Comparison, array: ArrayResult) -> _Outcomes:
    """A row for each schedule, and a column for each element, or for the first few that differ."""
    size = comparison.differs.size
    few = size <= _MOST_COLUMNS or not comparison.count
    columns = (
        np.arange(min(size, _MOST_COLUMNS)) if few else np.flatnonzero(comparison.differs)[:_MOST_COLUMNS]
    ).tolist()

    def row(title: str, description: str, values: np.typing.NDArray[np.generic], *, marked: bool) -> _Outcome:
        changed = unequal(values.flat[columns], comparison.values[0][columns]) & marked
        return _Outcome(title, description, [str(values.flat[at]) for at in columns], np.flatnonzero(changed).tolist())

    rows = [
        row(each.title, each.description, each.values[comparison.name], marked=True)
        if each.complete
        else _Outcome(each.title, each.description, [], [])
        for each in outcomes
    ]
    if array.expected is not None:
        rows.append(row("Expected", "", np.broadcast_to(array.expected, array.shape), marked=False))
    remark = "Shaded values differ from the first row. Every row is a legal outcome. " if comparison.count else ""
    if len(columns) < size:
        remark += f"The table has the first {len(columns)} {'elements' if few else 'that differ'}. "
    remark += "All ran on the CPU. From the second on, a warp's threads go in step, which CUDA does not promise."
    return _Outcomes([comparison.element(at) for at in columns], rows, remark)


def _table_markup(table: _Outcomes, severity: Severity) -> str:
    stopped, rows = f'<td colspan="{len(table.elements)}">{_STOPPED}</td>', []
    for row in table.rows:
        tones = (f"tv-{severity}" if at in row.differing else "" for at in range(len(row.values)))
        cells = "".join(f'<td class="{tone}">{escape(text)}</td>' for tone, text in zip(tones, row.values, strict=True))
        title = markup.prose(row.title) + markup.span("tv-hint", row.description)
        rows.append(f'<tr><th scope="row">{title}</th>{cells or stopped}</tr>')
    head = "".join(f'<th scope="col"><code>{escape(element)}</code></th>' for element in table.elements)
    whole = f'<table><tr><th scope="col">Schedule</th>{head}</tr>{"".join(rows)}</table>'
    return f'<div class="tv-scrolled">{whole}</div>{markup.span("tv-remarks", table.remark)}'
