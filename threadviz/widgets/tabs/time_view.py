"""Steps or plays through a run: by barrier, by loop trip or by block."""

import anywidget
import ipywidgets as widgets
import traitlets

from threadviz.analysis.result import Result
from threadviz.export.map_parts import Tiles
from threadviz.export.parts import Heading, Paragraph, Part, Verdict, View, source
from threadviz.model.errors import ThreadvizError
from threadviz.model.kernel import Space
from threadviz.model.launch import whole_number
from threadviz.model.limits import limits
from threadviz.model.source import Listing
from threadviz.render import palette, phrases
from threadviz.render.fault_styles import LegendKey
from threadviz.render.step_cells import StepCells
from threadviz.render.time_steps import By, TimeStep, TimeSteps, Trust
from threadviz.widgets import markup
from threadviz.widgets.panel import box, html, make_control, offer, show, static, styled
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.tabs.rerun_view import Maps, RerunView, Subject
from threadviz.widgets.text.time_captions import caption, notes

_UNITS: dict[By, str] = {"phase": "barrier", "trip": "loop trip", "block": "block"}
_MOST_MAPS = 4  # of global arrays, and as many of shared ones
_READABLE = 11  # points to a cell
_DOUBTS = {
    Trust.DOUBTFUL: "A number with ? is one run's: a race may change it.",
    Trust.OPEN: "? alone: a race decides the value, or nothing has written it.",
    Trust.UNKNOWN: "\N{HORIZONTAL ELLIPSIS} in place of a value: it was not recorded at this step.",
}


class Stepper(anywidget.AnyWidget):
    """Buttons and a slider to step or play. Playing goes on when `drawn` has caught up with `value`."""

    _esm = static("stepper.js")
    value = traitlets.Int(0).tag(sync=True)
    count = traitlets.Int(1).tag(sync=True)
    drawn = traitlets.Int(-1).tag(sync=True)


class TimeView(RerunView):
    """Steps or plays through a run, with shared memory beside global.

    `by` is `"barrier"`, `"loop trip"` or `"block"`; the default is the finest that the kernel has. `step` can be read
    and set.

    >>> import threadviz as tv
    >>> view = TimeView(tv.examples["tree-reduction"].variants["fixed"], by="barrier")
    >>> view.step = 2
    >>> view.close()
    """

    def __init__(self, subject: Subject, by: str | None = None) -> None:
        if by is not None and by not in _UNITS.values():
            raise ThreadvizError(f"`by` is one of {', '.join(map(repr, _UNITS.values()))}, not {by!r}.")
        self._wanted = next((unit for unit, label in _UNITS.items() if label == by), None)
        self._by = make_control(widgets.ToggleButtons, "tv-switch tv-step-by", description="Step by")
        self._all = make_control(widgets.Checkbox, "tv-all-blocks", value=True, description="all blocks", indent=False)
        self._block = make_control(widgets.IntText, "tv-time-block", description="Block number")
        texts = [("values", "value"), ("threads", "thread")]
        self._text = make_control(widgets.ToggleButtons, "tv-switch tv-in-cells", description="In cells", options=texts)
        self._stepper = styled(Stepper(), "tv-stepper")
        self._on_change(self._by, self._choose_unit)
        for control in (self._all, self._block):
            self._on_change(control, lambda _: self._follow("ran"))
        for control in (self._text, self._stepper):
            self._on_change(control, lambda _: self._follow("view"))

        self._caption, self._notes, self._legend = html("tv-caption"), html("tv-notes"), html("tv-legend")
        self._source, self._remarks = html("tv-code"), html("tv-cell-remarks")
        self._global, self._shared = Maps("tv-global", 240), Maps("tv-shared", 260)
        self._body = box(
            "tv-column",
            box("tv-row", self._by, self._all, self._block, self._text),
            self._stepper,
            self._caption,
            self._legend,
            box(
                "tv-memories",
                self._global.widget,
                box("tv-column", self._shared.widget, box("tv-listed", self._source)),
            ),
            self._remarks,
        )
        self._steps: TimeSteps | None = None
        self._loaded: tuple[object, ...] = ()
        self._entry: object = None
        self._too_many = self._refit = False
        self._left_out: list[str] = []
        super().__init__(state_of(subject), "tv-time", self._body, self._notes, alone=not isinstance(subject, State))

    @property
    def step(self) -> int:
        """The step on show, from 0."""
        return int(self._stepper.value)

    @step.setter
    def step(self, step: int) -> None:
        with self._state.worker.working():
            number = whole_number(step)
            if number is None or not 0 <= number < self._stepper.count:
                raise ThreadvizError(f"The steps are 0 to {self._stepper.count - 1}, and {step!r} is not one of them.")
            self._act(setattr)(self._stepper, "value", number)

    def saved_view(self) -> View:
        steps, result, by = self._steps, self._state.current, self._by.value
        if steps is None or result is None:
            raise ThreadvizError("There are no steps to show.")
        number = 0 if by == "block" else self.step
        step = steps.step(number) if len(steps) else None
        when, deeds, outside = caption(result, steps, step, by)
        said, remarks = notes(result, steps, by, self._left_out, too_many=self._too_many)
        parts: list[Part] = [Heading(when, f"{deeds} {outside}"), *(Verdict([each]) for each in said)]
        if maps := [*self._global.saved(), *self._shared.saved()]:
            parts.append(Tiles(maps, tuple(self._keys(steps, number))))
        parts.append(Paragraph(remarks, is_remark=True, is_detail=not self._left_out))
        for listing, lines in _marked(result, step).items():
            parts.append(source(listing, dict.fromkeys(lines, "chosen"), is_detail=True))
        return View(parts)

    def _choose_unit(self, by: By) -> None:
        with self._quietly():
            self._wanted, self._stepper.value = by, 0
        self._follow("ran")

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event == "slow":
            self.add_class("tv-busy")
        if event not in ("ran", "view"):
            return
        try:
            if state.trace is None or state.queries is None:
                raise ThreadvizError(state.error or "Nothing ran.")
            if not state.queries.result.complete:
                raise ThreadvizError("That takes a second run, and this kernel does not end.")
            if event == "ran":
                self._offer(state.queries.result)
            self._draw(state.queries.result, self._load(state.queries))
        except ThreadvizError as error:
            self._steps, self._loaded = None, ()
            self._notes.value = markup.message("note", f"There are no steps to show. {error}")
        show(self._body, when=self._steps is not None)
        self.remove_class("tv-busy")

    def _offer(self, result: Result) -> None:
        if self._entry not in (None, self._state.entry):
            self._wanted, self._stepper.value, self._block.value, self._all.value = None, 0, 0, True
        self._entry = self._state.entry
        ops = {site.op for site in result.recording.sites}
        has = {"phase": "barrier" in ops, "trip": "loop" in ops, "block": True}
        units = [unit for unit in _UNITS if has[unit]]
        by = self._wanted if self._wanted in units else "trip" if has["trip"] else units[0]
        offer(self._by, [(_UNITS[unit], unit) for unit in units], by)
        self._block.value = min(max(self._block.value, 0), result.launch.blocks - 1)

    def _load(self, queries: RunQueries) -> TimeSteps:
        result, by = queries.result, self._by.value
        blocks = result.launch.blocks
        block = min(max(self._stepper.value, 0), blocks - 1) if by == "block" else self._block.value
        may_join = by != "block" and blocks > 1 and all(a.space == Space.GLOBAL for a in result.arrays.values())
        joined = may_join and self._all.value
        wanted = queries, by, block, joined
        if self._steps is None or wanted != self._loaded:
            self.add_class("tv-busy")
            together = None
            if joined and result.launch.threads <= limits.log_length:
                together = TimeSteps(result, result.arrays, by, None)
            self._too_many = joined and (together is None or not together.whole)
            if together is None or self._too_many:
                together = TimeSteps(result, {name: queries.array(name, block) for name in result.arrays}, by, block)
            self._refit = by != "block" or self._loaded[1:2] != (by,)
            self._steps, self._loaded = together, wanted
        show(self._all, when=may_join)
        show(self._block, when=by != "block" and blocks > 1 and self._steps.block is not None)
        self._stepper.count = blocks if by == "block" else max(len(self._steps), 1)
        self._stepper.value = min(max(self._stepper.value, 0), self._stepper.count - 1)
        return self._steps

    def _draw(self, result: Result, steps: TimeSteps) -> None:
        number = 0 if self._by.value == "block" else self._stepper.value
        step = steps.step(number) if len(steps) else None
        names = sorted(steps.arrays, key=lambda name: steps.arrays[name].stored)
        left_out = []
        for maps, space in ((self._global, Space.GLOBAL), (self._shared, Space.SHARED)):
            here = [name for name in names if steps.arrays[name].space == space]
            busy = {*step.reads, *step.writes} if step else set()
            kept = sorted(here, key=lambda name: name not in busy)[:_MOST_MAPS]
            left_out += [name for name in here if name not in kept]
            maps.display([StepCells(result, steps, name, number, self._text.value) for name in here if name in kept])
        for view in (*self._global.shown, *self._shared.shown) if self._refit else ():
            view.reset()
            small = view.frame and view.frame.view.scale < _READABLE
            if small and self._by.value != "block" and isinstance(view.cells, StepCells):
                view.zoom_to(view.cells.reach)  # one block's share of a large array would be a speck
        self._refit = False
        when, deeds, outside = caption(result, steps, step, self._by.value)
        self._caption.value = f"<b>{markup.prose(when)}</b> {markup.prose(deeds)} {markup.span('tv-outside', outside)}"
        self._source.value = markup.listings(_marked(result, step), result.kernel.language)
        keys = self._keys(steps, number)
        self._legend.value = markup.legend(key for key in keys if not key.is_remark)
        self._remarks.value = markup.legend(key for key in keys if key.is_remark)
        said, remarks = notes(result, steps, self._by.value, left_out, too_many=self._too_many)
        self._notes.value = "".join(map(markup.sentence_message, said)) + markup.span("tv-remarks", remarks)
        self._left_out = left_out
        self._stepper.drawn = self._stepper.value

    def _keys(self, steps: TimeSteps, number: int) -> list[LegendKey]:
        """One legend for all the maps."""
        frames = [view.frame for view in (*self._global.shown, *self._shared.shown) if view.frame]
        faults = [key for frame in frames for key in frame.legend if key.style]
        keys = [*StepCells.legend(self._text.value, earlier=len(steps) > 1), *faults]
        if self._text.value == "value":
            trusts = {trust for visits in steps.visits.values() for trust in visits.trusts(number)}
            keys += [LegendKey(text) for trust, text in _DOUBTS.items() if trust in trusts]
        touched = [frame for frame in frames if any(key.colors not in ((), (palette.EMPTY,)) for key in frame.legend)]
        keys += [LegendKey(phrases.ZOOM_IN, on_paper="") for frame in touched if not frame.labels.items]
        return list(dict.fromkeys(keys))


def _marked(result: Result, step: TimeStep | None) -> dict[Listing, dict[int, str]]:
    """The kernel's source, with the step's lines marked."""
    marked: dict[Listing, dict[int, str]] = {listing: {} for listing in result.kernel.listings}
    for span in step.spans if step else ():
        marked.setdefault(span.listing, {})[span.line] = "tv-now"
    return marked
