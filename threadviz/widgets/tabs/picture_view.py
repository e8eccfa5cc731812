"""Arrays as the images that they hold: inputs first, then outputs."""

from base64 import b64encode
from dataclasses import replace
from io import BytesIO

import ipywidgets as widgets

from threadviz.analysis.result import ArrayResult, Result
from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.model.marks import Mark
from threadviz.render.photo import Photo, PhotoFormat, guess_format, may_be_image, photo
from threadviz.widgets import markup
from threadviz.widgets.controls.save_menu import WithPicture
from threadviz.widgets.panel import box, html, show, styled
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView

_MOST_IMAGES = 6
_CHANNELS = [("as guessed", 0), ("grey", 1), ("RGB", 3), ("RGBA", 4)]


def images(result: Result | None) -> list[ArrayResult]:
    """The first few arrays that may be images: inputs, and then outputs."""
    found = [array for array in result.arrays.values() if may_be_image(array, result)] if result else []
    return sorted(found[:_MOST_IMAGES], key=lambda array: array.stored)


class PictureView(WithPicture, StateView):
    """Each image array as a picture, outputs beside their inputs, with holes and races hatched.

    >>> import threadviz as tv
    >>> view = PictureView(tv.examples["index-2d"])
    >>> view.close()
    """

    def __init__(self, subject: Trace | Problem | State) -> None:
        self._pictures = html("tv-pictures")
        self._width = styled(widgets.IntText(description="Width in pixels"), "tv-picture-width")
        self._channels = styled(widgets.Dropdown(description="Pixels are", options=_CHANNELS), "tv-channels")
        for control in (self._width, self._channels):
            self._on_change(control, lambda _: self._follow("ran"))
        advice = markup.span("tv-hint", "A flat array does not say how it is laid out. A width of 0 means a guess.")
        self._controls = box("tv-row", self._width, self._channels, html("tv-advice", advice))
        self._entry: Problem | None = None
        super().__init__(state_of(subject), "tv-picture-view", self._pictures, self._controls)

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        self._dim_while_slow(event)
        if event != "ran":
            return
        if self._entry is not state.entry:
            self._entry, self._width.value, self._channels.value = state.entry, 0, 0
        result = state.current
        arrays = images(result)
        show(self._controls, when=any(len(array.shape) == 1 for array in arrays))
        figures = "".join(self._figures(result, array) for array in arrays) if result else ""
        absent = f"There is no picture. {state.error or 'No array has the shape of an image.'}"
        self._pictures.value = f'<div class="tv-figures">{figures}</div>' if figures else markup.span("tv-hint", absent)

    def _figures(self, result: Result, array: ArrayResult) -> str:
        layout = self._format(result, array)
        if not array.stored:
            title = f"`{array.name}`, an input" if array.count(Mark.READ) else f"`{array.name}`"
            return _figure(title, photo(result, array, layout))
        after = _figure(f"`{array.name}` after the run", photo(result, array, layout))
        if not array.count(Mark.READ):
            return after
        names = [each.name for each in result.global_arrays]
        before = result.recording.input_arrays()[names.index(array.name)]
        return _figure(f"`{array.name}` before the run", photo(result, array, layout, before)) + after

    def _format(self, result: Result, array: ArrayResult) -> PhotoFormat:
        guess = guess_format(array, result)
        if len(array.shape) > 1:
            return guess
        channels = self._channels.value or guess.channels
        width = self._width.value if self._width.value > 0 else guess.width * guess.channels // channels
        return replace(guess, width=max(min(width, array.shape[0] // channels), 1), channels=channels)


def _figure(title: str, made: Photo) -> str:
    file = BytesIO()
    made.image.save(file, "png", compress_level=1)
    picture = f'<img alt="" src="data:image/png;base64,{b64encode(file.getvalue()).decode()}">'
    caption = markup.legend(made.keys) + markup.span("tv-remarks", made.caption)
    return f'<div class="tv-figure"><div class="tv-title">{markup.prose(title)}</div>{picture}{caption}</div>'
