"""Does it work for every size? The controls that make a sweep, above its map."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import ipywidgets as widgets

from threadviz.analysis.wording.words import counted
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import block_for, grid_for
from threadviz.api.sweep import run_sweep
from threadviz.export.parts import Paragraph, View
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import Dim3, as_dim3, rank
from threadviz.model.limits import require_within
from threadviz.render.case_cells import spelled
from threadviz.widgets import markup
from threadviz.widgets.map.array_map import ArrayMap
from threadviz.widgets.map.case_map import CaseMap, SweptCase
from threadviz.widgets.panel import box, button, hide, html, make_control, offer, show
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.tabs.rerun_view import RerunView, Subject

_LAUNCH = ("grid", "block")
_FIRST_LAUNCHES = 1, 16  # the ends that are first offered for a grid or a block
_FIRST_CASES = 64  # how many values are first offered for a size; half as many where two things vary


def turn_to_case(state: State, case: SweptCase) -> None:
    """Move the sliders to one case of a sweep."""
    state.set_run(case.get("grid"), case.get("block"), {name: case[name] for name in case if name not in _LAUNCH})


class _Basis(NamedTuple):
    """What a sweep took from the explorer. Its result says nothing of the sliders once they have left this."""

    problem: Problem
    held: Mapping[str, Any]
    """Each size, and the grid and the block, if it was not varied. None stands for the problem's rule."""

    def departure(self, state: State) -> str:
        """Why the result is out of date, or "" if it is not."""
        for name, value in self.held.items():
            present = getattr(state, name) if name in _LAUNCH else state.sizes[name]
            if _is_overruled(state, name) if value is None else present != value:
                then = f"the problem's own {name}" if value is None else f"`{spelled({name: value})}`"
                return f"Out of date: the cases ran with {then}, and the sliders have `{spelled({name: present})}`."
        return ""


class _AxisControl:
    """What to vary, and from where to where."""

    def __init__(
        self, label: str, watch: Callable[[Any, Callable[[Any], None]], Any], changed: Callable[[], None]
    ) -> None:
        self.name = make_control(widgets.Dropdown, "tv-swept", description=label)
        self.low, self.high = (make_control(widgets.IntText, f"tv-{end}", description=end) for end in ("from", "to"))
        self.widget = box("tv-row", self.name, self.low, self.high)
        for control in (self.name, self.low, self.high):
            watch(control, lambda _: changed())
        self.filled_for: str | None = None

    def values(self, state: State) -> Sequence[Any]:
        name, numbers = self.name.value, range(self.low.value, self.high.value + 1)
        if steps := _steps(state, name):
            return [step for step in steps if step in numbers]
        require_within("sweep_cases", self.high.value - self.low.value + 1, "That is {} cases")
        if name in _LAUNCH:
            size = getattr(state, name)
            axes = rank(size) if isinstance(size, Dim3) else 1
            return [number if axes == 1 else (number,) * axes for number in numbers]
        return numbers


def _steps(state: State, name: str) -> Sequence[int]:
    """The only values that a size may have, where they are not consecutive."""
    offered = (state.problem.ranges or {}).get(name, ())
    return () if isinstance(offered, range) and offered.step == 1 else offered


class SweepTab(RerunView):
    """The explorer's Sweep tab: controls to try a range of sizes and launches, and the map of which pass."""

    def __init__(self, subject: Subject) -> None:
        self._axes = [_AxisControl(label, self._on_change, lambda: self._follow("ran")) for label in ("Vary", "and")]
        self._start = button("", "Trace each case", self._act(self._sweep, launches=True), "tv-button tv-primary")
        self._plan, self._notes = html("tv-plan"), html("tv-notes")
        self._beside = box("tv-column tv-case")
        self._map = self._case_map()
        self._entry: object = None
        self._basis: _Basis | None = None
        self._open_launch: object = None
        controls = box("tv-row tv-sweep-controls", *(axis.widget for axis in self._axes), self._start)
        question = html("tv-question", "Does it work for every size?")
        children = question, controls, self._plan, self._notes, self._map
        super().__init__(state_of(subject), "tv-sweep", *children, alone=not isinstance(subject, State))
        hide(self._beside)

    def saved_view(self) -> View:
        if not (parts := self._map.saved()) or self._basis is None:
            raise ThreadvizError("No cases have been tried yet.")
        held = {name: value for name, value in self._basis.held.items() if value is not None}
        remark = Paragraph(f"Every case has `{spelled(held)}`." if held else "", is_remark=True)
        return View([*parts, remark], is_of_launch=False)

    def _case_map(self) -> CaseMap:
        return CaseMap(None, self._act(self._turn_to, launches=True), [self._beside])

    def _turn_to(self, case: SweptCase) -> None:
        """Open a case, by moving the sliders to it."""
        self._open_launch = None
        turn_to_case(self._state, case)
        self._open_launch = self._launch()
        if not self._beside.children:
            remark = html(
                "tv-plan", markup.span("tv-remarks", "The sliders, and all the other views, are on this case.")
            )
            self._beside.children = ArrayMap(self._state), remark
        show(self._beside)

    def _launch(self) -> tuple[object, ...]:
        return self._state.problem, self._state.sizes, self._state.grid, self._state.block

    def _refresh(self, event: StateChange) -> None:
        if event != "ran":
            return
        state = self._state
        if self._basis and self._basis.problem is not state.problem:  # another kernel, whose cases may go otherwise
            self._basis = None
            self._map.display_sweep(None)
        if self._open_launch not in (None, self._launch()):  # the sliders have left the case
            self._open_launch = None
            self._map.clear_ring()
            hide(self._beside)
        if self._basis:
            self._map.mark_out_of_date(self._basis.departure(state))
        self._offer_axes()
        self._fill_ends()
        self._show_plan()

    def _offer_axes(self) -> None:
        """List what can be varied, when the problem or its sizes are new."""
        state = self._state
        names = [*state.sizes, *_LAUNCH]
        if self._entry is not state.entry or [name for _, name in self._axes[0].name.options] != names:
            self._entry = state.entry
            free = [name for name in state.sizes if not _steps(state, name)] or list(state.sizes)[:1] or _LAUNCH
            first, second = (*free, "")[:2]
            options = [(name, name) for name in names]
            offer(self._axes[0].name, options, first)
            offer(self._axes[1].name, [("nothing else", ""), *options], second)
            for axis in self._axes:
                axis.filled_for = None

    def _fill_ends(self) -> None:
        for axis in self._axes:
            name = axis.name.value
            if name and axis.filled_for != name:
                axis.filled_for = name
                axis.low.value, axis.high.value = self._ends(name)
            for end in (axis.low, axis.high):
                show(end, when=name)

    def _show_plan(self) -> None:
        try:
            ranges = self._ranges()
            count, self._notes.value = math.prod(map(len, ranges.values())), ""
            self._plan.value = markup.span("tv-remarks", self._held(ranges))
        except ThreadvizError as error:
            count, self._notes.value, self._plan.value = 0, markup.message("note", str(error)), ""
        self._start.description, self._start.disabled = f"Try {counted(count, 'case')}", not count

    def _ends(self, name: str) -> tuple[int, int]:
        if steps := _steps(self._state, name):
            return int(min(steps)), int(max(steps[: _FIRST_CASES // 2]))
        if name in _LAUNCH:
            return _FIRST_LAUNCHES
        offered = (self._state.problem.ranges or {}).get(name) or range(1, _FIRST_CASES + 1)
        count = _FIRST_CASES // 2 if self._axes[1].name.value else _FIRST_CASES
        return int(offered[0]), int(offered[:count][-1])

    def _ranges(self) -> dict[str, Sequence[Any]]:
        """The values to try, with what the sliders hold for all that is not varied."""
        state = self._state
        varied = [axis for axis in self._axes if axis.name.value]
        ranges = {axis.name.value: axis.values(state) for axis in varied}
        if len(ranges) < len(varied):
            raise ThreadvizError("Pick two different things to vary.")
        if empty := [name for name, values in ranges.items() if not len(values)]:
            raise ThreadvizError(f"`{empty[0]}` has no values from the first number to the second.")
        require_within("sweep_cases", math.prod(map(len, ranges.values())), "That is {} cases")
        held = state.sizes | {name: getattr(state, name) for name in _LAUNCH if _is_overruled(state, name)}
        return ranges | {name: [value] for name, value in held.items() if name not in ranges}

    def _held(self, ranges: Mapping[str, Sequence[Any]]) -> str:
        """A remark on where the cases get what is not varied."""
        varied = [axis.name.value for axis in self._axes]
        held = {name: values[0] for name, values in ranges.items() if name not in varied}
        ruled = " and the ".join(name for name in _LAUNCH if name not in ranges)
        remark = f"As on the sliders: `{spelled(held)}`. " if held else ""
        if ruled:
            remark += f"Each case gets the {ruled} that the problem gives it."
        return remark

    def _sweep(self) -> None:
        state, self._basis = self._state, None
        self._map.display_sweep(None)
        hide(self._beside)
        self._start.disabled = True
        self._notes.value = markup.span("tv-hint", "Tracing each case\N{HORIZONTAL ELLIPSIS}")
        try:
            ranges, varied = self._ranges(), [axis.name.value for axis in self._axes]
            self._map.display_sweep(run_sweep(state.problem, state.backend, ranges))
            held = {name: ranges.get(name, [None])[0] for name in (*state.sizes, "block", "grid") if name not in varied}
            self._basis, self._notes.value = _Basis(state.problem, held), ""
        except ThreadvizError as error:
            self._notes.value = markup.message("note", str(error), " ".join(getattr(error, "__notes__", ())))
        finally:
            self._start.disabled = False


def _is_overruled(state: State, level: str) -> bool:
    """Whether the sliders have another grid, or another block, than the problem's own rule gives."""
    if level not in state.pinned:
        return False
    try:
        if level == "grid":
            own = grid_for(state.problem, None, state.block, state.sizes)
        else:
            own = block_for(state.problem, None, state.sizes)
        return bool(getattr(state, level) != as_dim3(own, level))
    except ThreadvizError:  # the rule gives no launch here
        return True
