"""The explorer that `%%threadviz` opens: it shows each guess as one, and lets it be changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import ipywidgets as widgets

from threadviz.guessing.proposal import FILLS, SHARED, Proposal
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding
from threadviz.widgets.controls.launch_controls import LaunchControls
from threadviz.widgets.explorer import Explorer
from threadviz.widgets.markup import message, prose, span
from threadviz.widgets.panel import Fold, box, close_all, html, show, static, style_sheet, styled, toggle_class
from threadviz.widgets.state.guessed_state import GuessedState
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView
from threadviz.widgets.text.verdict import VerdictView

_DTYPES = ("float32", "float64", "int32", "int64", "uint8", "uint32", "uint64", "bool", "complex64", "complex128")
_SHORT_FORMULA = 13  # characters; a longer one gets a wider box


@dataclass(frozen=True)
class Refusal:
    """The reason why a cell cannot be explored. It is no widget, so it stays in a saved notebook."""

    text: str

    def __repr__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f'<style>{static("explorer.css")}</style><div class="tv">{message("error", self.text)}</div>'


class GuessedExplorer(Explorer):
    """An explorer of a cell's kernels. `found` has, by each one's name, its guesses or why there are none."""

    _state: GuessedState

    def __init__(self, found: Mapping[str, Proposal | ThreadvizError]) -> None:
        super().__init__(GuessedState(found))

    def _around(self) -> Sequence[Any]:
        return _GuessedLaunchControls(self._state), _GuessedVerdictView(self._state)

    def _beside_source(self) -> Sequence[Any]:
        return [_ArgumentControls(self._state)]


class _ArgumentControls(StateView):
    """A row for each argument, in which its guessed shape or value, its type and its contents can be changed."""

    _state: GuessedState

    def __init__(self, state: GuessedState) -> None:
        self._intro, self._list = html("tv-guess-intro"), box("tv-guess-list")
        self._tags: dict[str, Any] = {}
        self._kernel: Any = None
        style = style_sheet("guesses.css")
        fold = Fold("tv-guesses", "Guesses", self._intro, self._list)
        fold.line.value = "The arguments and the launch are guessed."
        super().__init__(state, "tv-folded", style, fold)

    def _refresh(self, event: StateChange) -> None:
        proposal = self._state.proposal
        show(self, when=proposal)
        if event != "ran" or proposal is None:
            return
        if proposal.kernel is not self._kernel:
            old, self._kernel, self._tags = self._list.children, proposal.kernel, {}
            self._list.children = [self._row(proposal, name) for name in proposal.settings]
            for row in old:
                close_all(row)
            text = "The cell does not call the kernel, so its arguments and launch are guessed. Change what differs."
            if "<" in proposal.kernel.name:
                text += " The template's arguments are a guess too; `tv.cuda_c` takes others."
            self._intro.value = span("tv-hint", text)
        for name, tag in self._tags.items():
            guess = self._state.is_guess(name)
            tag.value = span("tv-guess", "guess") if guess else span("tv-guess tv-yours", "yours")

    def _row(self, proposal: Proposal, name: str) -> Any:
        setting, controls = proposal.settings[name], []
        plain = "".join(each if each.isalnum() else " " for each in name)  # ipywidgets 7 takes a description for HTML

        def add(control: Any, field: str, label: str) -> None:
            control.description = f"{label} of {plain}"
            self._on_change(control, lambda value: self._state.change(name, **{field: value}), launches=True)
            controls.append(styled(control, "tv-unlabelled", f"tv-guess-{field}"))

        number = "bytes" if name == SHARED else "value"
        meaning = "shape" if setting.fill else number
        add(widgets.Text(setting.formula, continuous_update=False), "formula", meaning)
        if proposal.kernel.language == "python" and name != SHARED:  # in C, the signature says
            add(widgets.Dropdown(options=sorted({*_DTYPES, setting.dtype}), value=setting.dtype), "dtype", "type")
        if setting.fill:
            add(widgets.Dropdown(options=FILLS, value=setting.fill), "fill", "contents")
        self._tags[name] = html("tv-guess-tag")
        title = "shared" if name == SHARED else f"`{name}`"
        label = html("tv-guess-name", f"{prose(title)} {span('tv-hint', meaning)}")
        css_class = "tv-guess-row tv-long" if len(setting.formula) > _SHORT_FORMULA else "tv-guess-row"
        return box(css_class, label, *controls, self._tags[name])


class _GuessedLaunchControls(LaunchControls):
    """The sliders, with a mark on those that still hold a guess."""

    _state: GuessedState

    def _refresh(self, event: StateChange) -> None:
        super()._refresh(event)
        for slider in ("sizes", "grid", "block"):
            toggle_class(self, f"tv-guessed-{slider}", on=slider in self._state.guessed_sliders())


class _GuessedVerdictView(VerdictView):
    """The verdict, which says of each finding whether a guess may be to blame."""

    _state: GuessedState

    def _sentence(self, finding: Finding, earlier: Sequence[Finding]) -> str:
        if suspect := self._state.suspect(finding):
            finding = replace(finding, message=f"With the guessed {suspect}: {finding.message}")
        return super()._sentence(finding, earlier)

    def _summary(self) -> str:
        state, faults = self._state, [each for each in self._findings() if each.severity != "note"]
        if state.trace is None or state.proposal is None:
            return super()._summary()
        if any(map(state.suspect, faults)):
            text = "A wrong guess can make a right kernel look faulty. Check the guesses before you change the kernel."
            return message("note", text)
        remarks = state.proposal.remarks if not faults and "sizes" in state.guessed_sliders() else ()
        return super()._summary() + "".join(message("note", remark) for remark in remarks)
