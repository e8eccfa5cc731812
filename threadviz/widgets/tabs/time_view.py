"""Steps or plays through a run: by barrier, by loop trip or by block."""

import anywidget
import ipywidgets as widgets
import traitlets

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import counted
from threadviz.model.errors import ThreadvizError
from threadviz.model.kernel import Space
from threadviz.model.launch import whole_number
from threadviz.model.limits import limits
from threadviz.model.source import Listing
from threadviz.render import palette
from threadviz.render.fault_styles import LegendKey
from threadviz.render.step_cells import StepCells
from threadviz.render.time_steps import By, TimeStep, TimeSteps, Trust
from threadviz.widgets import markup
from threadviz.widgets.panel import box, html, offer, show, static, styled, toggle_class
from threadviz.widgets.state.explorer_state import State, StateChange, state_of
from threadviz.widgets.state.queries import RunQueries
from threadviz.widgets.tabs.rerun_view import Maps, RerunView, Subject

_UNITS: dict[By, str] = {"phase": "barrier", "trip": "loop trip", "block": "block"}
_MOST_MAPS = 4  # of global arrays, and as many of shared ones
_READABLE = 11  # points to a cell
_DOUBTS = {
    Trust.DOUBTFUL: "A number with ? is one run's: a race may change it.",
    Trust.OPEN: "? alone: a race decides the value, or nothing has written it.",
    Trust.UNKNOWN: "\N{HORIZONTAL ELLIPSIS} in place of a value: it was not recorded at this step.",
}


class Stepper(anywidget.AnyWidget):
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
        self._by = styled(widgets.ToggleButtons(description="Step by"), "tv-switch", "tv-step-by")
        self._all = styled(widgets.Checkbox(True, description="all blocks", indent=False), "tv-all-blocks")
        self._block = styled(widgets.IntText(description="Block number"), "tv-time-block")
        texts = [("values", "value"), ("threads", "thread")]
        self._text = styled(widgets.ToggleButtons(description="In cells", options=texts), "tv-switch", "tv-in-cells")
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
        self._timeline: TimeSteps | None = None
        self._loaded: tuple[object, ...] = ()
        self._entry: object = None
        self._too_many = self._refit = False
        super().__init__(state_of(subject), not isinstance(subject, State), "tv-time", self._body, self._notes)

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
            self._stepper.value = number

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
            self._timeline, self._loaded = None, ()
            self._notes.value = markup.message("note", f"There are no steps to show. {error}")
        show(self._body, when=self._timeline is not None)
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
        wanted = queries, by, block, may_join and self._all.value
        if self._timeline is None or wanted != self._loaded:
            self.add_class("tv-busy")
            together = None
            if wanted[-1] and result.launch.threads <= limits.log_length:
                together = TimeSteps(result, result.arrays, by, None)
            self._too_many = wanted[-1] and (together is None or not together.whole)
            if together is None or self._too_many:
                together = TimeSteps(result, {name: queries.array(name, block) for name in result.arrays}, by, block)
            self._refit = by != "block" or self._loaded[1:2] != (by,)
            self._timeline, self._loaded = together, wanted
        show(self._all, when=may_join)
        show(self._block, when=by != "block" and blocks > 1 and self._timeline.block is not None)
        self._stepper.count = blocks if by == "block" else max(len(self._timeline), 1)
        self._stepper.value = min(max(self._stepper.value, 0), self._stepper.count - 1)
        return self._timeline

    def _draw(self, result: Result, timeline: TimeSteps) -> None:
        number = 0 if self._by.value == "block" else self._stepper.value
        step = timeline.step(number) if len(timeline) else None
        names = sorted(timeline.arrays, key=lambda name: timeline.arrays[name].stored)
        left_out = []
        for maps, space in ((self._global, Space.GLOBAL), (self._shared, Space.SHARED)):
            here = [name for name in names if timeline.arrays[name].space == space]
            busy = {*step.reads, *step.writes} if step else set()
            kept = sorted(here, key=lambda name: name not in busy)[:_MOST_MAPS]
            left_out += [name for name in here if name not in kept]
            maps.display([StepCells(result, timeline, name, number, self._text.value) for name in here if name in kept])
        for view in (*self._global.shown, *self._shared.shown) if self._refit else ():
            view.reset()
            small = view.frame and view.frame.view.scale < _READABLE
            if small and self._by.value != "block" and isinstance(view.cells, StepCells):
                view.show_part(view.cells.reach)  # one block's share of a large array would be a speck
        self._refit = False
        self._caption.value = _caption(timeline, step, self._by.value, _loops(result) > 1)
        self._source.value = _listings(result, step)
        keys = self._keys(timeline, number)
        self._legend.value = markup.legend(key for key in keys if key.colors or key.sign)
        self._remarks.value = markup.legend(key for key in keys if not (key.colors or key.sign))
        self._notes.value = "".join(_notes(result, timeline, self._by.value, self._too_many, left_out))
        self._stepper.drawn = self._stepper.value

    def _keys(self, timeline: TimeSteps, number: int) -> list[LegendKey]:
        """One legend for all the maps."""
        frames = [view.frame for view in (*self._global.shown, *self._shared.shown) if view.frame]
        signs = [key for frame in frames for key in frame.legend if key.sign]
        keys = [*StepCells.legend(self._text.value, earlier=len(timeline) > 1), *signs]
        if self._text.value == "value":
            trusts = {trust for visits in timeline.visits.values() for trust in visits.trusts(number)}
            keys += [LegendKey(text) for trust, text in _DOUBTS.items() if trust in trusts]
        touched = [frame for frame in frames if any(key.colors not in ((), (palette.EMPTY,)) for key in frame.legend)]
        keys += [LegendKey("Zoom in for the numbers in the cells.") for frame in touched if not frame.labels.items]
        return list(dict.fromkeys(keys))


def _loops(result: Result) -> int:
    return sum(site.op == "loop" for site in result.recording.sites)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _caption(timeline: TimeSteps, step: TimeStep | None, by: By, several_loops: bool) -> str:
    launch = timeline.launch
    whose = "all blocks" if timeline.block is None else f"block {launch.block_label(timeline.block)}"
    if by == "block":
        head = f"{whose.capitalize()}, one of {launch.blocks:,}." if launch.blocks > 1 else "The only block."
    elif step is None:
        head = f"{whose.capitalize()}."
    else:
        parts = [f"after barrier {step.phase}" if step.phase else "before any barrier"] * timeline.has_barriers
        if step.trip is not None:
            parts.append(
                "before any loop" if not step.trip else f"loop trip {step.trip}" if step.looping else "after a loop"
            )
            parts[-1] += " (counting all loops)" * (several_loops and step.looping)
        head = f"{whose.capitalize()}{': ' * bool(parts)}{', '.join(parts)}."
    if step is None:
        return f"<b>{markup.prose(head)}</b> No thread touches an array."
    deeds = [
        f"{verb}{'s' * (step.threads == 1)} " + _listed([f"`{name}`" for name in counts])
        for verb, counts in (("read", step.reads), ("write", step.writes))
        if counts
    ]
    if len(deeds) == 2 and step.reads.keys() == step.writes.keys():
        deeds = [f"{deeds[0].split()[0]} and {deeds[1]}"]
    threads = launch.threads if timeline.block is None else launch.block_threads
    text = f"{step.threads:,} of {counted(threads, 'thread')} {', and '.join(deeds)}." * bool(deeds)
    outside = " ".join(
        f"{counted(total, 'access', 'falls', 'fall')} outside `{name}`, not drawn."
        for name, total in step.outside.items()
    )
    return f"<b>{markup.prose(head)}</b> {markup.prose(text)} {markup.span('tv-outside', outside)}"


def _listings(result: Result, step: TimeStep | None) -> str:
    marked: dict[Listing, dict[int, str]] = {listing: {} for listing in result.kernel.listings}
    for span in step.spans if step else ():
        marked.setdefault(span.listing, {})[span.line] = "tv-now"
    return markup.listings(marked, result.kernel.language)


def _notes(result: Result, timeline: TimeSteps, by: By, too_many: bool, left_out: list[str]) -> list[str]:
    notes = []
    if not timeline.whole:
        cut = (
            f"This block makes more than {limits.log_length:,} accesses, and only that many were kept. Cells and "
            "steps are missing, and no values are shown."
        )
        notes.append(markup.message("warning", cut, "Use smaller sizes, or raise `threadviz.limits.log_length`."))
    if too_many:
        notes.append(markup.message("note", "All blocks together make too many accesses to keep, so one is shown."))
    remarks = []
    if any(array.space == Space.SHARED for array in timeline.arrays.values()):
        remarks.append("Each block has its own shared memory.")
    if result.launch.blocks > 1:
        remarks.append("A GPU runs blocks in no fixed order, and many at once.")
    if by == "trip":
        remarks.append("Threads wait for each other only at a barrier: without one, a thread may be trips ahead.")
    if any(site.op == "atomic" for site in result.recording.sites):
        remarks.append("Atomics come in any order, so what they return is one run's.")
    if left_out:
        remarks.append(f"Not drawn: {', '.join(f'`{name}`' for name in left_out)}.")
    return [*notes, markup.span("tv-remarks", " ".join(remarks))]
