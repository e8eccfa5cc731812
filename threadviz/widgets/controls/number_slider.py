"""A slider with a box to type in."""

from collections.abc import Callable, Sequence
from typing import Any

import ipywidgets as widgets

from threadviz.widgets.markup import span
from threadviz.widgets.panel import box, html, offer, styled


class NumberSlider:
    """A slider and a box that hold one number.

    The box takes any whole number, so that an impossible one can be tried, and the slider grows to reach it.
    `steps` are the only values to offer, where they are not consecutive. `watch(control)` connects a control.
    """

    def __init__(
        self, label: str, name: str, css_class: str, watch: Callable[[Any], Any], steps: Sequence[int] | None = None
    ) -> None:
        self._steps = steps
        self._offered: range | None = None
        slider = widgets.SelectionSlider(options=list(steps)) if steps else widgets.IntSlider(min=1)
        slider.readout = False
        self.slider = watch(styled(slider, css_class))
        self.typed = watch(styled(widgets.IntText(description=name), f"{css_class}-box", "tv-unlabelled"))
        self.widget = box("tv-number-control", html("tv-label", span("", label)), self.slider, self.typed)

    def update(self, value: int, offered: range) -> None:
        """Show `value`, on a slider that covers at least `offered`.

        A slider that has grown stays so until `offered` changes, or it would shrink under the hand that drags it.
        """
        if (self._steps or offered == self._offered) and self.typed.value == self.slider.value == value:
            return
        self.typed.value = value
        if self._steps:
            steps = sorted({*self._steps, value})
            offer(self.slider, [(str(step), step) for step in steps], value)
            self._steps = steps
            return
        low, high = offered[0], max(offered[-1], value, self.slider.max if offered == self._offered else 0)
        self._offered = offered
        # One message each, in this order: a browser clamps a value to the ends that it has, and sends that back.
        self.slider.min, self.slider.max = min(low, self.slider.min), max(high, self.slider.max)
        self.slider.value = max(value, low)
        self.slider.min, self.slider.max = low, high
