"""What the run found, in sentences, or why there was no run."""

from functools import partial
from typing import Any, NamedTuple

from threadviz.analysis.stories import Story, stories
from threadviz.analysis.wording.stories import Passage, told
from threadviz.model.finding import Finding, example_of
from threadviz.widgets.controls.fix_button import FixButton
from threadviz.widgets.markup import message, passage_message, story_message
from threadviz.widgets.panel import box, button, html, show, toggle_class
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView

# The style sheet cuts a story off after a few lines. So many characters fit anywhere, and across a whole laptop.
_SURELY_SHOWN, _SHOWN_AT_FULL_WIDTH = 190, 280

_SO_FAR = "No faults found so far. The values are followed once the sliders rest."


class _Paragraph(NamedTuple):
    """One row of the verdict: a story's opening, or a `passage` of its further evidence."""

    story: Story
    passage: Passage | None

    @property
    def finding(self) -> Finding:
        return self.passage.finding if self.passage else self.story.lead


class VerdictView(StateView):
    """The first story, or on a click all, each with a button that goes to its example; and the offer of a fix."""

    def __init__(self, state: State, fix_button: FixButton) -> None:
        self._headline, self._list = html("tv-headline"), box("tv-findings")
        self._rows: list[Any] = []  # kept and refilled, so that a slider makes no widgets
        self._expanded = False
        self._more = button("", "", self._act(self._toggle), "tv-button tv-more")
        sentences = box("tv-sentences", self._headline, self._list)
        super().__init__(state, "tv-verdict", sentences, self._more, fix_button)

    def _stories(self) -> list[Story]:
        return stories(result.findings) if (result := self._state.current) else []

    def _toggle(self) -> None:
        with self._state.lock:
            self._expanded = not self._expanded
            self._follow("ran")

    def _paragraphs(self) -> list[_Paragraph]:
        return [_Paragraph(story, each) for story in self._stories() for each in (None, *told(story).further)]

    def _press_show(self, row: int) -> None:
        with self._state.lock:
            if row < len(paragraphs := self._paragraphs()):
                self._focus(paragraphs[row].finding)

    def _focus(self, finding: Finding) -> None:
        self._state.set_focus(finding)

    def _refresh(self, event: StateChange) -> None:
        self._dim_while_slow(event)
        if event not in ("ran", "followed"):
            return
        toggle_class(self, "tv-unfollowed", on=self._state.values.is_pending)
        paragraphs, self._headline.value = self._paragraphs(), self._summary()
        shown = paragraphs if self._expanded else paragraphs[:1]
        while len(self._rows) < max(len(shown), 1):
            action = button("Show", "Go to an example", self._act(partial(self._press_show, len(self._rows))))
            self._rows.append(box("tv-finding", html("tv-sentence"), action))
        self._list.children = self._rows
        for at, row in enumerate(self._rows):
            sentence, _ = row.children
            sentence.value = self._row(shown[at]) if at < len(shown) else ""
        self._offer_more(paragraphs)

    def _offer_more(self, paragraphs: list[_Paragraph]) -> None:
        """Show the button for the other paragraphs, or for the end of a first that may be cut off."""
        others = len(paragraphs[1:])
        length = self._length(paragraphs[0].story) if paragraphs else 0
        is_long = length > _SURELY_SHOWN
        if others or is_long:
            more = f"{others} more" if others else "Read all"
            self._more.description = "Less" if self._expanded else more
        show(self._more, when=others or is_long)
        toggle_class(self._more, "tv-if-narrow", on=not others and length <= _SHOWN_AT_FULL_WIDTH)
        toggle_class(self, "tv-expanded", on=self._expanded)
        toggle_class(self, "tv-headed", on=self._headline.value)

    def _length(self, story: Story) -> int:
        telling = told(story)
        return len(f"{self._preface(story)}{telling.opening} {telling.rest}")

    def _summary(self) -> str:
        """The line above the stories: why nothing ran, or that all is well. Otherwise there is none."""
        state = self._state
        if state.error is not None:
            return message("error", state.error, state.error_hint)
        if not (state.drawn and state.drawn.ok):
            return ""
        return message("note", _SO_FAR) if state.values.is_pending else message("ok", state.drawn.verdict)

    def _row(self, paragraph: _Paragraph) -> str:
        """A paragraph as HTML. The style sheet shows the row and its button by its classes, so it takes one message."""
        story, passage = paragraph
        css_class = "tv-said tv-showable" if self._can_show(paragraph.finding) else "tv-said"
        said = passage_message(passage) if passage else story_message(story, self._preface(story))
        return f'<div class="{css_class}">{said}</div>'

    def _preface(self, story: Story) -> str:
        """A hook for subclasses: words to put before a story."""
        return ""

    def _can_show(self, finding: Finding) -> bool:
        arrays = self._state.drawn.arrays if self._state.drawn else {}
        return finding.array in arrays or bool(finding.line or example_of(finding).span)
