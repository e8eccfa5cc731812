"""Arrays as the images that they hold: inputs first, then outputs."""

import re
from base64 import b64encode
from dataclasses import replace
from io import BytesIO

import ipywidgets as widgets

from threadviz.analysis.result import ArrayResult, Result
from threadviz.api.problem import Problem
from threadviz.api.trace import Trace
from threadviz.export.map_parts import ArrayImage, Tiles
from threadviz.export.parts import View
from threadviz.model.errors import ThreadvizError
from threadviz.model.marks import Mark
from threadviz.render.photo import Photo, PhotoFormat, guess_format, photo
from threadviz.widgets import markup
from threadviz.widgets.controls.save_menu import WithPicture
from threadviz.widgets.panel import box, close_all, html, make_control, show, style_sheet, toggle_class
from threadviz.widgets.state.explorer_state import State, state_of
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView
from threadviz.widgets.tabs.offers import images

_CHANNELS = [("guess", 0), ("grey", 1), ("RGB", 3), ("RGBA", 4)]


class PictureView(WithPicture, StateView):
    """Each image array as a picture, outputs beside their inputs, with holes and races hatched.

    >>> import threadviz as tv
    >>> view = PictureView(tv.examples["index-2d"])
    >>> view.close()
    """

    def __init__(self, subject: Trace | Problem | State) -> None:
        self._absent, self._row = html("tv-no-picture"), box("tv-photos")
        self._cards: dict[str, _Card] = {}
        self._entry: Problem | None = None
        super().__init__(state_of(subject), "tv-picture-view", style_sheet("pictures.css"), self._absent, self._row)

    def saved_view(self) -> View:
        pictures = [each for card in self._cards.values() for each in card.pictures]
        if not images(self._state.current):
            raise ThreadvizError("No array has the shape of an image.")
        return View([Tiles(pictures)])

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        self._dim_while_slow(event)
        if event != "ran":
            return
        result, arrays = state.current, images(state.current)
        show(self._absent, when=not arrays)
        show(self._row, when=arrays)
        absent = f"There is no picture. {state.error or 'No array has the shape of an image.'}"
        self._absent.value = "" if arrays else markup.span("tv-hint", absent)
        if self._entry is not state.entry:
            self._entry = state.entry
            self._keep_cards_for([])
        if result and arrays:  # a launch that fails for a moment does not lose what the user has set
            self._keep_cards_for([array.name for array in arrays])
            for array in arrays:
                self._cards[array.name].display(result, array)

    def _keep_cards_for(self, names: list[str]) -> None:
        """Have a card for each of these arrays, and close the others."""
        old = self._cards
        self._cards = {name: old.pop(name) if name in old else self._new_card() for name in names}
        self._row.children = [card.widget for card in self._cards.values()]
        for card in old.values():
            close_all(card.widget)

    def _new_card(self) -> "_Card":
        card = _Card()
        for control in (card.width, card.channels):
            self._on_change(control, lambda _: self._follow("ran"))
        return card


class _Card:
    """One array's pictures. A flat array does not say how it is laid out, so its card has controls for that."""

    def __init__(self) -> None:
        self.width = make_control(widgets.Text, "tv-picture-width", description="Width", continuous_update=False)
        self.channels = make_control(widgets.Dropdown, "tv-channels", description="Pixels", options=_CHANNELS)
        self._figures, self._complaint = html("tv-pictures"), html("tv-photo-complaint")
        self._controls = box("tv-photo-format", self.width, self.channels)
        self.pictures: list[ArrayImage] = []
        self.widget = box("tv-photo-card", self._figures, self._controls, self._complaint)

    def display(self, result: Result, array: ArrayResult) -> None:
        layout, complaint = guess_format(array, result), ""
        if len(array.shape) == 1:
            layout, complaint = self._as_chosen(layout, array.size)
        self.pictures = _pictures(result, array, layout)
        self._figures.value = "".join(_figure(each.title, each.photo) for each in self.pictures)
        self._complaint.value = markup.prose(complaint)
        show(self._controls, when=len(array.shape) == 1)
        show(self._complaint, when=complaint)
        toggle_class(self.widget, "tv-photo-pair", on=len(self.pictures) > 1)

    def _as_chosen(self, guess: PhotoFormat, size: int) -> tuple[PhotoFormat, str]:
        """The layout of a flat array with the user's choices in place of guesses, and what is wrong with those."""
        channels = self.channels.value or guess.channels
        guessed = replace(guess, width=max(guess.width * guess.channels // channels, 1), channels=channels)
        self.width.placeholder = str(guessed.width)
        typed, most = self.width.value.strip(), max(size // channels, 1)
        if not typed:
            return guessed, ""
        if re.fullmatch(r"\d{1,18}", typed) and 1 <= int(typed) <= most:
            return replace(guessed, width=int(typed)), ""
        return guessed, f"A width is a whole number from 1 to {most:,}. The guess is shown."


def _pictures(result: Result, array: ArrayResult, layout: PhotoFormat) -> list[ArrayImage]:
    """An array's picture, after that from before the run if the kernel both reads and writes it."""
    if not array.stored:
        title = f"`{array.name}`, an input" if array.count(Mark.READ) else f"`{array.name}`"
        return [ArrayImage(title, photo(result, array, layout))]
    after = ArrayImage(f"`{array.name}` after the run", photo(result, array, layout))
    if not array.count(Mark.READ):
        return [after]
    names = [each.name for each in result.global_arrays]
    before = result.recording.input_values()[names.index(array.name)]
    return [ArrayImage(f"`{array.name}` before the run", photo(result, array, layout, before)), after]


def _figure(title: str, made: Photo) -> str:
    file = BytesIO()
    made.image.save(file, "png", compress_level=1)
    picture = f'<img alt="" src="data:image/png;base64,{b64encode(file.getvalue()).decode()}">'
    caption = markup.legend(made.keys) + markup.span("tv-remarks", made.caption)
    return f'<div class="tv-photo"><div class="tv-photo-title">{markup.prose(title)}</div>{picture}{caption}</div>'
