"""What does this mapping cost? Each access's sectors or wavefronts, one warp's lanes, and where warps diverge."""

from collections.abc import Sequence
from dataclasses import replace
from html import escape
from typing import NamedTuple

import ipywidgets as widgets
import numpy as np

from threadviz.analysis.costs.measures import MEASURES, NOT_TIMES
from threadviz.analysis.costs.profile import LineStat, Profile, WarpStat, remark_on, span_of, units_of, warp_requests
from threadviz.analysis.costs.totals import Cost
from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.backends.profiling import WarpRequest
from threadviz.export.parts import Heading, Paragraph, Part, Row, Table, Verdict, View, code
from threadviz.export.spans import prose
from threadviz.export.subject import Sentence
from threadviz.export.warp_part import WarpDiagram
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import SECTOR_BYTES, WARP_SIZE
from threadviz.model.source import Span
from threadviz.render.warp_picture import WarpPicture, warp_picture
from threadviz.widgets import markup
from threadviz.widgets.panel import box, button, hide, html, make_control, offer, show, style_sheet
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.realistic import NONE_FOUND
from threadviz.widgets.tabs.rerun_view import RedrawnView

_WORKING = "Following the warps\N{HORIZONTAL ELLIPSIS} A large launch is compiled again the first time."
_TERMS = (
    "A warp is 32 threads of a block, its lanes. Each time it runs an access it makes one request. Global memory "
    "moves in sectors of 32 bytes; shared memory answers in turns, called wavefronts. "
    "Accesses that a compiler merges into one wider request are listed as their first."
)
_REALISTIC_TIP = "Try the usual blocks on larger data, and keep the first that adds no fault. Reset goes back."
_SECTORS = "Each outlined box is a sector, and is moved whole. Blue is what the lanes want of it."
_BANKS = (
    "A bank serves one 4-byte word in a wavefront. Each blue cell is a word, with the lane that wants it; "
    "+ means that more lanes share it."
)
_COST_HEADS = "Line", "Access", "Bytes a lane", "Requests", "Cost, whole launch", "Fewest possible", ""
_DIVERGENCE_HEADS = "Line", "Source", "Divergent warps"


class _Request(NamedTuple):
    """One request of a warp, drawn."""

    title: str
    picture: WarpPicture
    key: str


class WarpView(RedrawnView):
    """The explorer's Warps tab."""

    def __init__(self, state: State) -> None:
        self._access = make_control(widgets.Dropdown, "tv-warp-access", description="Draw")
        self._block = make_control(widgets.BoundedIntText, "tv-warp-block", description="Block")
        self._warp = make_control(widgets.BoundedIntText, "tv-warp-number", description="Warp")
        self._request = make_control(widgets.BoundedIntText, "tv-warp-request", value=1, min=1, description="Request")
        controls = self._access, self._block, self._warp, self._request
        for control in controls:
            self._on_change(control, lambda _: self._follow("ran"))
        self._controls = box("tv-row", *controls)
        self._answer, self._totals, self._costs = html("tv-answer"), html("tv-totals"), html("tv-costs")
        enlarge = self._act(state.make_realistic, launches=True)
        self._realistic = button("Use a realistic launch", _REALISTIC_TIP, enlarge, "tv-button tv-realistic")
        self._picture, self._lines = html("tv-warp-picture"), html("tv-divergence")
        self._requests: list[WarpRequest] = []
        self._accesses: Sequence[object] = []
        self._poorest: int | None = None
        self._drawn: _Request | None = None
        self._loaded: tuple[object, ...] = ()
        top = style_sheet("warps.css"), html("tv-working", markup.prose(_WORKING))
        answer = box("tv-row tv-warp-answer", self._answer, self._realistic)
        parts = answer, self._costs, self._controls, self._picture, self._totals, self._lines
        super().__init__(state, "tv-warps", *top, *parts)

    def saved_view(self) -> View:
        result = self._state.current
        if result is None or not self._loaded:
            raise ThreadvizError("There are no warps to show.")
        profile, chosen = result.profile, self._access.value
        parts: list[Part] = [Verdict([_answer(profile, "")])]
        rows = [
            Row(
                [prose(place), (*prose(f"{op} "), *code(text)), *map(prose, others)], "chosen" if at == chosen else None
            )
            for at, (place, op, text, *others) in enumerate(map(_costs_of, profile.accesses))
        ]
        parts.append(Table(rows, _COST_HEADS, is_detail=self._drawn is not None))
        if self._drawn:
            (title, picture, key), stat = self._drawn, profile.accesses[chosen]
            access = f"`{stat.op} {stat.text.replace('`', '')}`, line {span_of(stat).place}."
            parts += Heading(title, access), WarpDiagram(picture), Paragraph(key, is_remark=True)
        totals = "; ".join(f"{measure.label}: {measure.text(result.cost)}" for measure in MEASURES)
        diverging = [
            Row([prose(place), code(text), prose(share)])
            for place, text, share in (_divergence_of(stat) for stat in profile.lines if stat.divergent_warps)
        ]
        details = (
            Heading("The whole launch.", totals),
            Paragraph(f"{_TERMS} {result.cost.occupancy_note} {NOT_TIMES}", is_remark=True),
            Heading("Where warps diverge" if diverging else "No warp diverges."),
            Table(diverging, _DIVERGENCE_HEADS),
        )
        return View([*parts, *(replace(each, is_detail=True) for each in details)])

    def _show_failure(self, error: ThreadvizError) -> None:
        self._requests, self._loaded = [], ()
        self._answer.value = markup.message("note", f"There are no warps to show. {error}")
        self._totals.value = self._costs.value = self._picture.value = self._lines.value = ""
        hide(self._realistic)
        hide(self._controls)

    def _show_run(self, result: Result) -> None:
        stats, launch = result.profile.accesses, result.launch
        self._block.max, self._warp.max = launch.blocks - 1, (launch.block_threads - 1) // WARP_SIZE
        block, warp = self._block.value, self._warp.value
        if self._loaded != (result, block, warp):
            self._requests = warp_requests(result.recording, block, warp)
            self._loaded = result, block, warp
        threads = min(WARP_SIZE, launch.block_threads - warp * WARP_SIZE)
        name = f"warp {warp} of block {launch.block_label(block)}"
        self._answer.value = markup.sentence_message(_answer(result.profile, self._state.fit_remark))
        show(self._realistic, when=result.profile.too_small and stats and self._state.fit_remark != NONE_FOUND)
        self._totals.value = _totals(result.cost)
        self._lines.value = _divergence(result.profile.lines, self._requests, threads, name)
        self._drawn = None
        show(self._controls)
        show(self._access, when=stats)
        show(self._request, when=stats)
        worst = result.profile.worst
        if worst is None:
            self._costs.value = self._picture.value = ""
            return
        options = [
            (f"{stat.op} {stat.text}, line {span_of(stat).place}".replace("`", ""), at) for at, stat in enumerate(stats)
        ]
        accesses = [(stat.op, stat.text) for stat in stats]  # without their lines, so that a variant keeps the choice
        # The picture goes to an access that has just become the poorest, since the answer above is about that one.
        poorest = stats.index(worst) if worst.note else None
        is_kept = accesses == self._accesses and poorest in (None, self._poorest)
        kept = self._access.value if is_kept else stats.index(worst)
        self._accesses, self._poorest = accesses, poorest
        offer(self._access, options, kept)
        made = [request for request in self._requests if _belongs(request, stats[kept])]
        self._request.max = max(len(made), 1)
        show(self._request, when=len(made) > 1)
        self._costs.value = _table(stats, kept)
        if made:
            self._drawn = title, picture, key = _picture(result, made[self._request.value - 1], threads, name)
            self._picture.value = (
                f"<div><b>{markup.prose(title)}</b></div>{picture.svg}{markup.span('tv-remarks', key)}"
            )
        else:
            self._picture.value = markup.prose(f"No lane of {name} makes this access. Try another warp or block.")


def _belongs(request: WarpRequest, stat: WarpStat) -> bool:
    site, name = request.site, request.array and request.array.name
    return (name, site.span, site.op, site.text) == (stat.array, span_of(stat), stat.op, stat.text)


def _answer(profile: Profile, remark: str) -> Sentence:
    if profile.worst is None:
        return Sentence("note", "No thread touches an element of global or shared memory.")
    if profile.too_small:
        return Sentence("note", profile.too_small, remark if remark == NONE_FOUND else "")
    if units_of(profile.worst) <= profile.worst.fewest and not profile.worst.note:
        return Sentence("note", "Every access takes the fewest sectors or wavefronts possible.")
    if not profile.worst.note:
        return Sentence("note", "No access is poor: each costs less than twice the fewest possible.")
    return Sentence("note", remark_on(profile.worst), "This can cost time. It does not change the result.")


def _totals(cost: Cost) -> str:
    figures = "".join(f"<div><dt>{measure.label}</dt><dd>{measure.text(cost)}</dd></div>" for measure in MEASURES)
    remarks = markup.span("tv-remarks", f"{_TERMS} {cost.occupancy_note} {NOT_TIMES}")
    return f"<b>The whole launch</b><dl>{figures}</dl>{remarks}"


def _grid(heads: tuple[str, ...], rows: list[str]) -> str:
    head = "".join(f'<th scope="col">{title}</th>' for title in heads)
    return f'<div class="tv-scrolled"><table><tr>{head}</tr>{"".join(rows)}</table></div>'


def _row(*cells: str, css_class: str = "") -> str:
    return f'<tr class="{css_class}">{"".join(f"<td>{cell}</td>" for cell in cells)}</tr>'


def _costs_of(stat: WarpStat) -> tuple[str, ...]:
    """The texts of an access's row: its place, its operation, its code, its numbers, and a remark."""
    cost = counted(units_of(stat), "wavefront" if stat.sectors is None else "sector")
    numbers = str(stat.width), f"{stat.requests:,}", cost, f"{stat.fewest:,}"
    return span_of(stat).place, stat.op, stat.text, *numbers, stat.note.partition(":")[0]


def _table(stats: list[WarpStat], chosen: int) -> str:
    rows = [
        _row(
            markup.prose(place),
            f"{op} <code>{escape(text)}</code>",
            *numbers,
            markup.span("tv-hint", note),
            css_class="tv-chosen" if at == chosen else "",
        )
        for at, (place, op, text, *numbers, note) in enumerate(map(_costs_of, stats))
    ]
    return _grid(_COST_HEADS, rows)


def _picture(result: Result, request: WarpRequest, threads: int, name: str) -> _Request:
    picture, active = warp_picture(request, threads), int(request.lanes.sum())
    array = result.arrays.get(request.array.name) if request.array else None
    text = f"One request of {name}: {counted(active, 'active lane')}, "
    if array and array.block is not None:
        text, key = f"{text}{counted(picture.units, 'wavefront')}.", _BANKS
        if request.together < WARP_SIZE:
            key += f" With {request.size} bytes a lane, the warp is served {request.together} lanes at a time."
    else:
        moved = f"{picture.units * SECTOR_BYTES:,} bytes moved, {picture.used_bytes:,} wanted."
        text, key = f"{text}{counted(picture.units, 'sector')}. {moved}", _SECTORS
        if picture.has_gaps:
            key += " A dash stands for sectors that are not touched."
    if active < threads:
        strays = array and array.oob_reads + array.oob_writes
        key += " Grey lanes are idle" + (", or reach outside the array and are not counted." if strays else ".")
    if threads < WARP_SIZE:
        key += f" Dotted lanes have no thread: the block leaves this warp only {threads}."
    return _Request(text, picture, key)


def _divergence_of(stat: LineStat) -> tuple[str, str, str]:
    """A line's place, its text, and how many warps diverge on it."""
    span = span_of(stat)
    return span.place, span.listing.line_text(stat.line).strip(), f"{stat.divergent_warps:,} of {stat.warps:,}"


def _divergence(stats: list[LineStat], requests: list[WarpRequest], threads: int, name: str) -> str:
    shown: dict[Span, np.typing.NDArray[np.bool_]] = {}
    for request in requests:
        span = request.site.span
        if request.array is None and (span not in shown or shown[span].sum() == threads):
            shown[span] = request.lanes
    rows = []
    for stat in stats:
        if stat.divergent_warps:
            place, text, share = _divergence_of(stat)
            lanes = _lanes(shown.get(span_of(stat), np.zeros(WARP_SIZE, bool)), threads)
            rows.append(_row(markup.prose(place), f"<code>{escape(text)}</code>", share, lanes))
    if not rows:
        return "<b>No warp diverges.</b> The threads of each warp all take the same branches."
    title = "<b>Where warps diverge.</b> Some lanes run a line, or a branch on it (blue), while the others wait (grey)."
    return title + _grid((*_DIVERGENCE_HEADS, f"Lanes of {name}"), rows)


def _lanes(active: np.typing.NDArray[np.bool_], threads: int) -> str:
    marks = "".join('<i class="tv-w-on"></i>' if on else "<i></i>" for on in active[:threads])
    return f'<span class="tv-lanes" role="img" aria-label="{active.sum()} of {threads} lanes">{marks}</span>'
