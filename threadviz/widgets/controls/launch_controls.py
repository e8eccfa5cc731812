"""The controls that decide what runs: the kernel picker with the sizes, and the grid and block sliders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Literal

import ipywidgets as widgets

from threadviz.api.problem import Problem
from threadviz.api.problem_spec import launch_for
from threadviz.export.subject import launch_code, launch_sum
from threadviz.model.launch import Dim3, as_dim3, whole_number
from threadviz.widgets.controls.language_switch import language_switch
from threadviz.widgets.controls.number_slider import NumberSlider
from threadviz.widgets.markup import prose, span
from threadviz.widgets.panel import box, button, close_all, html, offer, show, styled, toggle_class
from threadviz.widgets.state.explorer_state import State, StateChange
from threadviz.widgets.state.fitting import block_reach, grid_reach, largest_size
from threadviz.widgets.state.launcher import kernel_name
from threadviz.widgets.state_view import StateView

_MOST_STEPS = 1000
_MOST_TYPED = 2**53  # a browser holds no larger whole number


class ProblemPicker(StateView):
    """Which kernel and which variant of it, its story, and where it runs."""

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
        if event != "ran" and not (event == "running" and state.drawn is None):
            return
        self._labels += [problem.name or kernel_name(problem) for problem in state.problems[len(self._labels) :]]
        repeats = len(set(self._labels)) < len(self._labels)
        options = [(f"{at + 1}. {label}" if repeats else label, at) for at, label in enumerate(self._labels)]
        offer(self._picker, options, next(at for at, entry in enumerate(state.problems) if entry is state.entry))
        show(self._picker, len(options) > 1)
        self._name.value = prose(options[0][0])
        show(self._name, len(options) == 1)

        names = list(state.entry.variants or {})
        options = [(name, at) for at, name in enumerate(["faulty" if "fixed" in names else "original", *names])]
        offer(self._variants, options, [None, *names].index(state.variant))
        show(self._variants, names)
        self._story.value = prose(state.problem.story or "")
        show(self._story, state.problem.story)
        if result := state.result:
            where = f"Ran on the {'GPU' if result.backend == 'cuda' else 'CPU'}"
            self._backend.value = f"{span('tv-badge', where)} {span('tv-hint', result.backend_note)}"
        elif event == "ran":
            self._backend.value = ""


class LaunchControls(StateView):
    """Sliders for the problem's sizes and for the grid and the block, and the launch as code."""

    def __init__(self, state: State) -> None:
        self._axes = {
            part: [
                NumberSlider(
                    axis, f"{part} {axis}", f"tv-{part}-{axis}", self._watcher(partial(self._set_axis, part, at))
                )
                for at, axis in enumerate("xyz")
            ]
            for part in ("grid", "block")
        }
        self._sizes: dict[str, NumberSlider] = {}
        self._sizes_of: Problem | None = None
        self._size_box = box("tv-sliders")
        self._size_row = box("tv-launch-row", html("tv-heading", "<b>sizes</b> of the data"), self._size_box)
        fit, reset = (self._act(action, launches=True) for action in (state.fit_grid, state.reset))
        self._fit = button("Fit to data", "Use the fewest blocks that cover the data", fit)
        self._reset = button("Reset", "Go back to this kernel's own sizes and launch", reset)
        self._code = html("tv-launch-code")
        rows = [
            box("tv-launch-row", html("tv-heading", heading), box("tv-sliders", *(a.widget for a in self._axes[part])))
            for part, heading in (("grid", "<b>grid</b> in blocks"), ("block", "<b>block</b> in threads"))
        ]
        last = box("tv-row", self._code, box("tv-tools", self._fit, self._reset))
        super().__init__(state, "tv-launch", self._size_row, *rows, last)

    def _watcher(self, action: Any) -> Any:
        return lambda control: self._on_change(control, action, launches=True)

    def _set_axis(self, part: Literal["grid", "block"], axis: int, value: int) -> None:
        sides = _sides(getattr(self._state, part))
        sides[axis] = value
        self._state.set_launch(part, tuple(sides))

    def _set_size(self, name: str, value: int) -> None:
        self._state.set_sizes({name: value})

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if event in ("slow", "ran"):
            toggle_class(self, "tv-busy", event == "slow")
        if event != "ran":
            return
        self._refresh_sizes(state.problem)
        own_grid = own_block = block = Dim3(1)
        with suppress(Exception):  # the run has reported it
            block = own_block = as_dim3(launch_for(state.problem, 1, None, state.sizes)[1], "block")
            block = state.block if isinstance(state.block, Dim3) else own_block
            own_grid = as_dim3(launch_for(state.problem, None, block, state.sizes)[0], "grid")
        reach = {"grid": grid_reach(own_grid, block, state.result), "block": block_reach(own_block, state.result)}
        for part, numbers in self._axes.items():
            for number, side, most in zip(numbers, _sides(getattr(state, part)), reach[part], strict=True):
                number.update(side, range(1, most + 1))
        self._code.value = _launch_line(state)
        self._fit.disabled = not (state.result and state.result.arrays and isinstance(state.block, Dim3))
        self._reset.disabled = not state.changed

    def _refresh_sizes(self, problem: Problem) -> None:
        offered = {name: _offered(problem, name) for name in self._state.sizes}
        if problem is not self._sizes_of:
            old, self._sizes, self._sizes_of = self._sizes, {}, problem
            for name, values in offered.items():
                plain = re.sub(r"\W", "_", name)  # ipywidgets 7 takes a description for HTML
                watch = self._watcher(partial(self._set_size, name))
                steps = None if isinstance(values, range) else values
                self._sizes[name] = NumberSlider(name, plain, f"tv-size-{plain}", watch, steps)
            self._size_box.children = [number.widget for number in self._sizes.values()]
            show(self._size_row, self._sizes)
            for number in old.values():
                close_all(number.widget)
        for name, value in self._state.sizes.items():
            values = offered[name]
            self._sizes[name].update(_typeable(value), values if isinstance(values, range) else range(1))


def _offered(problem: Problem, name: str) -> Sequence[int]:
    values = (problem.ranges or {}).get(name)
    if values is None or not len(values):
        default = _typeable((problem.sizes or {})[name])
        return range(min(1, default), max(4 * default, 32) + 1)
    if isinstance(values, range) and values.step == 1:
        return values
    return sorted(map(int, values[:: 1 + len(values) // _MOST_STEPS]))


def _typeable(value: Any) -> int:
    number = whole_number(value)
    return 1 if number is None else min(max(number, -_MOST_TYPED), _MOST_TYPED)


def _sides(size: Any) -> list[int]:
    """x, y and z of a grid or a block, as near as sliders can come to it."""
    parts = list(size) if isinstance(size, tuple | list) else [size]
    return [_typeable(part) for part in [*parts, 1, 1, 1][:3]]


def _launch_line(state: State) -> str:
    result = state.result
    if result is None or state.trace is None:
        return ""
    launch = result.launch
    code = launch_code(result.kernel.name, result.kernel.language, launch)
    text = launch_sum(launch)
    if elements := largest_size(result):
        text += f", for {elements:,} element{'s' * (elements != 1)}"
    return prose(f"`{code}`") + span("tv-sum", text)
