"""A slider with a box to type in."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from threadviz.widgets.markup import span
from threadviz.widgets.panel import box, html, make_control, offer


class NumberSlider:
    """A slider and a box that hold one number.

    The box takes any number, so that an impossible one can be tried, and the slider grows to reach it.
    `steps` are the only values to offer, where they are not consecutive. `watch(control)` connects a control.
    """

    def __init__(
        self, label: str, name: str, css_class: str, watch: Callable[[Any], Any], steps: Sequence[int] | None = None
    ) -> None:
        self._steps = steps
        if steps:
            options = [(str(step), step) for step in steps]
            slider = make_control(widgets.SelectionSlider, css_class, options=options, readout=False)
        else:
            slider = make_control(widgets.IntSlider, css_class, min=1, readout=False)
        self.slider = watch(slider)
        self.typed = watch(
            make_control(widgets.FloatText, f"{css_class}-box tv-unlabelled", description=name, value=1, step=1)
        )
        self.widget = box("tv-number-control", html("tv-label", span("", label)), self.slider, self.typed)

    def update(self, value: float, offered: range, *, in_hand: bool = False) -> None:
        """Show `value`, on a slider that covers it and `offered`.

        A slider that is `in_hand` keeps its ends if they hold the value, or its handle would jump under the pointer.
        """
        self.typed.value = value
        nearest = round(value)
        if self._steps:
            steps = self.slider.options if in_hand else [(str(step), step) for step in self._steps]
            offer(self.slider, sorted({*steps, (str(nearest), nearest)}, key=lambda option: option[1]), nearest)
            return
        low, high = (self.slider.min, self.slider.max) if in_hand else (offered[0], offered[-1])
        high = max(high, nearest)
        # One message each, in this order: a browser clamps a value to the ends that it has, and sends that back.
        self.slider.min, self.slider.max = min(low, self.slider.min), max(high, self.slider.max)
        self.slider.value = max(nearest, low)
        self.slider.min, self.slider.max = low, high
