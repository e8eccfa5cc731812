"""The controls that decide what runs: the kernel picker with the sizes, and the grid and block sliders."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import ipywidgets as widgets

from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.analysis.wording.words import counted
from threadviz.api.problem import Problem
from threadviz.model.launch import Dim3, as_dim3, whole_number
from threadviz.widgets.controls.language_switch import language_switch
from threadviz.widgets.controls.number_slider import NumberSlider
from threadviz.widgets.markup import prose, span
from threadviz.widgets.panel import box, button, close_all, html, offer, show, styled
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.fitting import block_reach, grid_reach, largest_size
from threadviz.widgets.state.launcher import LEVELS, Level, StateChange, block_for, grid_for, kernel_name
from threadviz.widgets.state_view import StateView

_MOST_STEPS = 1000  # of a slider whose values are listed, since each is sent to the browser
_SIZE_REACH, _LEAST_SIZE_REACH = 4, 32  # a size with no range goes up to so many times its default, or to the least
_MOST_TYPED = 2**53  # a browser holds no larger whole number


class ProblemPicker(StateView):
    """The choice of a kernel and of its variant, with its story and where it ran."""

    def __init__(self, state: State) -> None:
        self._picker = styled(widgets.Dropdown(description="Kernel"), "tv-kernel")
        self._on_change(self._picker, lambda at: state.choose(state.problems[at]), launches=True)
        self._variants = styled(widgets.ToggleButtons(), "tv-variants", "tv-switch")
        self._on_change(self._variants, self._choose_variant, launches=True)
        self._name, self._backend, self._story = html("tv-name"), html("tv-backend"), html("tv-story")
        self._labels: list[str] = []
        top = box("tv-row", self._picker, self._name, self._variants, *language_switch(state), self._backend)
        super().__init__(state, "tv-picker", top, self._story)

    def _choose_variant(self, at: int) -> None:
        self._state.choose_variant([None, *(self._state.entry.variants or {})][at])

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        first_run_begins = event == "running" and state.drawn is None
        if event != "ran" and not first_run_begins:
            return
        self._offer_problems()
        self._offer_variants()
        self._story.value = prose(state.problem.story or "")
        show(self._story, when=state.problem.story)
        if result := state.drawn:
            where = f"Ran on the {'GPU' if result.backend == 'cuda' else 'CPU'}"
            self._backend.value = f"{span('tv-badge', where)} {span('tv-hint', result.backend_note)}"
        elif event == "ran":
            self._backend.value = ""

    def _offer_problems(self) -> None:
        """Fill the menu of kernels. Where there is only one, its name takes the menu's place."""
        state = self._state
        self._labels += [problem.name or kernel_name(problem) for problem in state.problems[len(self._labels) :]]
        repeats = len(set(self._labels)) < len(self._labels)
        options = [(f"{at + 1}. {label}" if repeats else label, at) for at, label in enumerate(self._labels)]
        offer(self._picker, options, state.problems.index(state.entry))
        show(self._picker, when=len(options) > 1)
        self._name.value = prose(self._labels[0])
        show(self._name, when=len(options) == 1)

    def _offer_variants(self) -> None:
        names = list(self._state.entry.variants or {})
        options = [(name, at) for at, name in enumerate(["faulty" if "fixed" in names else "original", *names])]
        offer(self._variants, options, [None, *names].index(self._state.variant))
        show(self._variants, when=names)


class LaunchControls(StateView):
    """Sliders for the problem's sizes and for the grid and the block, and the launch as code."""

    def __init__(self, state: State) -> None:
        self._axes = {level: self._axis_sliders(level) for level in LEVELS}
        self._sizes: dict[str, NumberSlider] = {}
        self._sizes_of: Problem | None = None
        self._size_box = box("tv-sliders")
        self._size_row = box("tv-launch-row", html("tv-heading", "<b>sizes</b> of the data"), self._size_box)
        fit, reset = (self._act(action, launches=True) for action in (state.fit_grid, state.reset))
        self._fit = button("Fit to data", "Use the fewest blocks that cover the data", fit)
        self._reset = button("Reset", "Go back to this kernel's own sizes and launch", reset)
        self._code = html("tv-launch-code")
        rows = self._row("grid", "<b>grid</b> in blocks"), self._row("block", "<b>block</b> in threads")
        last = box("tv-row", self._code, box("tv-tools", self._fit, self._reset))
        super().__init__(state, "tv-launch", self._size_row, *rows, last)

    def _axis_sliders(self, level: Level) -> list[NumberSlider]:
        """The sliders for x, y and z of the grid or the block."""
        return [
            NumberSlider(axis, f"{level} {axis}", f"tv-{level}-{axis}", self._watcher(self._set_axis, level, at))
            for at, axis in enumerate("xyz")
        ]

    def _row(self, level: Level, heading: str) -> Any:
        sliders = box("tv-sliders", *(slider.widget for slider in self._axes[level]))
        return box("tv-launch-row", html("tv-heading", heading), sliders)

    def _watcher(self, action: Callable[..., None], *arguments: Any) -> Callable[[Any], Any]:
        """A function that connects a control, so that each new value calls `action(*arguments, value)`."""
        return lambda control: self._on_change(control, partial(action, *arguments), launches=True)

    def _set_axis(self, level: Level, axis: int, value: int) -> None:
        sides = _sides(getattr(self._state, level))
        sides[axis] = value
        self._state.set_launch(level, tuple(sides))

    def _set_size(self, name: str, value: int) -> None:
        self._state.set_sizes({name: value})

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        self._dim_while_slow(event)
        if event != "ran":
            return
        self._refresh_sizes(state.problem)
        own_grid = own_block = block = Dim3(1)
        with suppress(Exception):  # the run has reported it
            block = own_block = as_dim3(block_for(state.problem, None, state.sizes), "block")
            block = state.block if isinstance(state.block, Dim3) else own_block
            own_grid = as_dim3(grid_for(state.problem, None, block, state.sizes), "grid")
        reach = {"grid": grid_reach(own_grid, block, state.drawn), "block": block_reach(own_block, state.drawn)}
        for level, sliders in self._axes.items():
            for slider, side, most in zip(sliders, _sides(getattr(state, level)), reach[level], strict=True):
                slider.update(side, range(1, most + 1))
        self._code.value = _launch_line(state)
        self._fit.disabled = not (state.drawn and state.drawn.arrays and isinstance(state.block, Dim3))
        self._reset.disabled = not state.changed

    def _refresh_sizes(self, problem: Problem) -> None:
        offered = {name: _offered(problem, name) for name in self._state.sizes}
        if problem is not self._sizes_of:
            old, self._sizes, self._sizes_of = self._sizes, {}, problem
            for name, values in offered.items():
                plain = re.sub(r"\W", "_", name)  # ipywidgets 7 takes a description for HTML
                watch = self._watcher(self._set_size, name)
                steps = None if isinstance(values, range) else values
                self._sizes[name] = NumberSlider(name, plain, f"tv-size-{plain}", watch, steps)
            self._size_box.children = [slider.widget for slider in self._sizes.values()]
            show(self._size_row, when=self._sizes)
            for slider in old.values():
                close_all(slider.widget)
        for name, value in self._state.sizes.items():
            values = offered[name]
            self._sizes[name].update(_typeable(value), values if isinstance(values, range) else range(1))


def _offered(problem: Problem, name: str) -> Sequence[int]:
    """The values on the slider of one size."""
    values = (problem.ranges or {}).get(name)
    if values is None or not len(values):
        default = _typeable((problem.sizes or {})[name])
        return range(min(1, default), max(_SIZE_REACH * default, _LEAST_SIZE_REACH) + 1)
    if isinstance(values, range) and values.step == 1:
        return values
    return sorted(map(int, values[:: 1 + len(values) // _MOST_STEPS]))


def _typeable(value: Any) -> int:
    """The nearest number that a box can hold, or 1 for what is no whole number."""
    number = whole_number(value)
    return 1 if number is None else min(max(number, -_MOST_TYPED), _MOST_TYPED)


def _sides(size: Any) -> list[int]:
    """The x, y and z of a grid or a block, as near as sliders can come to them."""
    given = list(size) if isinstance(size, tuple | list) else [size]
    return [_typeable(side) for side in [*given, 1, 1, 1][:3]]


def _launch_line(state: State) -> str:
    """The launch as the kernel's language writes it, and how many threads that makes, as HTML."""
    result = state.current
    if result is None:
        return ""
    launch = result.launch
    code = launch_code(result.kernel.name, result.kernel.language, launch)
    text = launch_sum(launch)
    if elements := largest_size(result):
        text += f", for {counted(elements, 'element')}"
    return prose(f"`{code}`") + span("tv-sum", text)
