"""The editor of a kernel's source, which stands beside the map and in the Edit tab."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import anywidget
import traitlets

from threadviz.frontends.cuda_c import children
from threadviz.model.source import Listing, need_titles
from threadviz.widgets import markup
from threadviz.widgets.panel import look_keywords, static
from threadviz.widgets.state.drafts import Draft
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import kernel_name
from threadviz.widgets.text.source_marks import Marks, split_marks
from threadviz.widgets.text.tokens import tokens

_PLACE = re.compile(r"^.*?(:\d+:\d+: error|line \d+): ")  # needless beside the line itself
_MOST_COLORED_AS_TYPED = 8000  # characters; the new words of a longer text get their colours when it runs


class SourceEditor(anywidget.AnyWidget):
    """Shows the draft of the kernel on show, and lets it be typed in and run.

    The browser sends `{action, of, text}`, where the action is "run" or "swap", and `of` is the draft's number.
    """

    _esm = static("editor.js")
    _css = static("editor.css")
    draft = traitlets.Dict(default_value={"of": -1, "text": ""}).tag(sync=True)
    """The text as it stands. Both sides set it."""
    texts = traitlets.Dict(default_value={"of": -1, "ran": "", "original": "", "first": 1}).tag(sync=True)
    """What changes with a run of a text: that text, its first line's number, and what was guessed for it."""
    colors: Any = traitlets.List().tag(sync=True)
    """A recent text, as pairs of a CSS class and some characters."""
    shown: Any = traitlets.Dict(default_value={"marks": {}, "error": None, "title": "", "others": ""}).tag(sync=True)
    """What changes with a launch: CSS classes by line, any error, and the listings from elsewhere as HTML."""

    def __init__(self, state: State, act: Callable[..., Callable[..., None]]) -> None:
        """`act` is the `_act` of the view that holds the editor."""
        super().__init__(**look_keywords("tv-editor"))
        self._state = state
        self._exchanged = self.draft
        """The draft that was last sent or heard. While the state's is the same, the browser's may be newer."""
        self._colored: str | None = None
        self.observe(self._typed, "draft")
        self.on_msg(lambda _, sent, __: self._asked(act, **sent))

    def show(self, draft: Draft, marked: Mapping[Listing, Marks]) -> None:
        """Bring the editor up to date, with the marks of a run's listings. What has not changed is not sent."""
        listing, name = draft.listing, kernel_name(self._state.original)
        marks, others = split_marks(marked, listing)
        if patched := draft.patch_in_force:
            marks = {listing.first_line + at: "tv-patched" for at in patched.new_lines} | marks
        error = self._error(draft)
        if error:
            marks = {error["line"]: "tv-error"}
        failure = (self._state.error or "") if draft.ran != draft.original else ""
        titled = need_titles(marked)
        with self.hold_sync():
            self.texts = {
                "of": draft.number,
                "ran": draft.ran,
                "original": draft.original,
                "first": listing.first_line,
                "name": name,
                "start": _line_of_kernel(listing, name),
                "aside": draft.set_aside is not None,
                "note": markup.prose(draft.note),
            }
            if (now := {"of": draft.number, "text": draft.text}) != self._exchanged:
                self._exchanged = self.draft = now
            self._color(draft)
            self.shown = {
                "marks": {str(line): css_class for line, css_class in marks.items()},
                "error": error,
                "failure": markup.prose(failure.partition("\n")[0]),
                "title": draft.source.listing.title if titled else "",
                "others": "".join(
                    markup.listing(other, draft.language, lines, titled=titled) for other, lines in others.items()
                ),
            }

    def _error(self, draft: Draft) -> dict[str, Any] | None:
        """The state's error, if it has a line in this text."""
        state = self._state
        file = draft.source.listing.file if draft.ran == draft.original else None  # an edit is in no file
        if not (state.error and (line := state.error_line_in(file))):
            return None
        return {"line": line, "text": _PLACE.sub("", state.error.partition("\n")[0]).replace("`", "")}

    def _color(self, draft: Draft) -> None:
        text = draft.text
        if draft.number == self.texts["of"] and text != self._colored:
            self.colors, self._colored = tokens(text, draft.language), text

    def _typed(self, change: Any) -> None:
        if change.new == self._exchanged:
            return
        draft = self._state.drafts.note_typing(change.new["of"], change.new["text"])
        self._exchanged = change.new
        if draft and draft.language == "c":
            children.expect_reading()
        if draft and len(draft.text) <= _MOST_COLORED_AS_TYPED:
            self._state.worker.thread.post(partial(self._color, draft))

    def _asked(self, act: Callable[..., Callable[..., None]], action: str, of: int, text: str) -> None:
        """Do what a button asks. Its message may overtake the last keystrokes, so it has the text too."""
        drafts = self._state.drafts
        drafts.note_typing(of, text)
        self._exchanged = {"of": of, "text": text}

        def work() -> None:
            if of != drafts.current.number:  # another kernel was picked meanwhile
                return
            if action == "swap":
                drafts.swap()
            else:
                drafts.run_typed(text)

        act(work, launches=True)()


def _line_of_kernel(listing: Listing, name: str) -> int:
    """The line at which to open a text that has no marks: in a C file, the kernel may lie far down."""
    found = re.search(rf"__global__[^;{{]*\b{re.escape(name.partition('<')[0])}\s*\(", listing.text)
    return listing.first_line + (listing.text.count("\n", 0, found.start()) if found else 0)
