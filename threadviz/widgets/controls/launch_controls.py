"""The sliders for a problem's sizes and for the grid and the block, and the launch as code."""

import re
from collections.abc import Callable
from typing import Any

from threadviz.analysis.wording.launches import launch_code, launch_sum
from threadviz.analysis.wording.words import counted
from threadviz.api.problem import Problem
from threadviz.model.kernel import Space
from threadviz.model.launch import Dim3
from threadviz.widgets.controls.number_slider import NumberSlider
from threadviz.widgets.markup import prose, span
from threadviz.widgets.panel import box, button, close_all, html, show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.fitting import launch_reach, sides_in, size_values, typeable
from threadviz.widgets.state.launcher import LEVELS, Level, StateChange
from threadviz.widgets.state_view import StateView

_AXES = "xyz"
_HEADINGS = {
    "sizes": "The sizes of the data",
    "grid": "The grid, in blocks",
    "block": "Each block, in threads",
}


class LaunchControls(StateView):
    """A row of sliders each for the sizes, the grid and the block. Axes that are not in use are folded away."""

    def __init__(self, state: State) -> None:
        self._axes = {level: self._axis_sliders(level) for level in LEVELS}
        self._sizes: dict[str, NumberSlider] = {}
        self._sizes_of: Problem | None = None
        self._entry: Problem | None = None
        self._axes_in_use = 1
        """How many axes have been in use since the entry was chosen. It never falls, or a drag would fold its own."""
        self._unfolded = False
        self._in_hand: NumberSlider | None = None
        """The slider that asked for the run under way."""

        self._size_box = box("tv-sliders")
        self._size_row = _row("sizes", self._size_box)
        rows = [_row(level, box("tv-sliders", *(each.widget for each in self._axes[level]))) for level in LEVELS]
        fit, reset = (self._act(action, launches=True) for action in (state.fit_grid, state.reset))
        self._fit = button("Fit to data", "Use the fewest blocks that cover the data", fit)
        self._reset = button("Reset", "Go back to this kernel's own sizes and launch", reset)
        self._fold = button("", "Show or hide the unused axes", self._act(self._toggle_axes), "tv-button tv-axes")
        self._code = html("tv-launch-code")
        tools = box("tv-tools", self._fold, self._fit, self._reset)
        super().__init__(state, "tv-launch", self._size_row, *rows, box("tv-launch-foot", self._code, tools))

    def _axis_sliders(self, level: Level) -> list[NumberSlider]:
        """The sliders for x, y and z of the grid or the block."""
        return [
            NumberSlider(axis, f"{level} {axis}", f"tv-{level}-{axis}", self._watcher(self._set_axis, level, at))
            for at, axis in enumerate(_AXES)
        ]

    def _watcher(self, action: Callable[..., None], *arguments: Any) -> Callable[[Any], Any]:
        """A function that connects a control, so that each new value calls `action(*arguments, value)`."""

        def changed(value: float) -> None:
            action(*arguments, int(value) if float(value).is_integer() else value)  # the run refuses a fraction

        return lambda control: self._on_change(control, changed, launches=True)

    def _set_axis(self, level: Level, axis: int, value: float) -> None:
        sides = sides_in(getattr(self._state, level))
        sides[axis], self._in_hand = value, self._axes[level][axis]
        self._state.set_launch(level, tuple(sides))

    def _set_size(self, name: str, value: float) -> None:
        self._in_hand = self._sizes.get(name)
        self._state.set_sizes({name: value})

    def _toggle_axes(self) -> None:
        self._unfolded = not self._unfolded
        self._show_axes()

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        self._dim_while_slow(event)
        if event == "view":
            self._code.value = _launch_line(state)
        if event != "ran":
            return
        self._refresh_sizes(state.problem)
        self._refresh_axes()
        self._in_hand = None
        self._code.value = _launch_line(state)
        self._fit.disabled = not (state.drawn and state.drawn.arrays and isinstance(state.block, Dim3))
        self._reset.disabled = not state.changed

    def _refresh_axes(self) -> None:
        state = self._state
        reach = launch_reach(state.problem, state.sizes, state.block, state.drawn)
        if self._entry is not state.entry:
            self._entry, self._axes_in_use = state.entry, 1
        read = [register.axis + 1 for register in state.drawn.kernel.registers] if state.drawn else []
        self._axes_in_use = max(self._axes_in_use, 1 if self._unfolded else _axes_launched(state), *read)
        for level, sliders in self._axes.items():
            sides = sides_in(getattr(state, level))
            for slider, side, most in zip(sliders, sides, reach[level], strict=True):
                slider.update(side, range(1, most + 1), in_hand=slider is self._in_hand)
        self._show_axes()

    def _show_axes(self) -> None:
        """Show the axes in use, or all. One whose side is not 1 is never hidden."""
        needed = max(self._axes_in_use, _axes_launched(self._state))
        for sliders in self._axes.values():
            for axis, slider in enumerate(sliders):
                show(slider.widget, when=self._unfolded or axis < needed)
        unused = " ".join(_AXES[needed:])
        self._fold.description = f"\N{MINUS SIGN} {unused}" if self._unfolded else f"+ {unused}"
        show(self._fold, when=unused)

    def _refresh_sizes(self, problem: Problem) -> None:
        offered = {name: size_values(problem, name) for name in self._state.sizes}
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
            slider, values = self._sizes[name], offered[name]
            ends = values if isinstance(values, range) else range(1)
            slider.update(typeable(value), ends, in_hand=slider is self._in_hand)


def _row(name: str, sliders: Any) -> Any:
    heading = html("tv-heading", f'<b title="{_HEADINGS[name]}">{name}</b>')
    return box(f"tv-launch-row tv-{name}-row", heading, sliders)


def _axes_launched(state: State) -> int:
    """How many axes, from x on, it takes to show every side of the grid and the block that is not 1."""
    launch = (sides_in(getattr(state, level)) for level in LEVELS)
    return max((axis + 1 for sides in launch for axis, side in enumerate(sides) if side != 1), default=1)


def _launch_line(state: State) -> str:
    """The launch as the kernel's language writes it, its threads, and the elements on the map, as HTML."""
    result = state.current
    if result is None:
        return ""
    code = launch_code(result.kernel.name, result.kernel.language, result.launch)
    text = launch_sum(result.launch)
    if (array := result.arrays.get(state.array or "")) and array.space == Space.GLOBAL:
        text += f"; `{array.name}` has {counted(array.size, 'element')}"
    first = span("tv-sum tv-fit-remark", state.fit_remark) if state.fit_remark else span("tv-sum", text)
    return first + prose(f"`{code}`")
