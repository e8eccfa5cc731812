"""The switch between a gallery entry's Python kernel and its CUDA C twin."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets

from threadviz.api.problem import Problem
from threadviz.gallery import examples
from threadviz.gallery.twins import c_twin, has_c_twin
from threadviz.model.source import Language
from threadviz.widgets.panel import make_control, offer, show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange
from threadviz.widgets.state_view import StateView


class BilingualState(State):
    """A state that can run the gallery's entries in Python or in CUDA C.

    In C, the twin takes the place of the entry on show, so that every view and every edit follows by itself.
    """

    def __init__(self, problems: Sequence[Problem], backend: str = "auto", grid: Any = None, block: Any = None) -> None:
        self.language: Language = "python"
        """The language that was asked for. It holds for the next entry too."""
        self._twins: dict[Problem, Problem] = {}  # made once, since edits are kept by problem
        super().__init__(problems, backend, grid, block)

    @property
    def has_twin(self) -> bool:
        entry = self._in_python(self.entry)
        return entry in examples.values() and has_c_twin(entry)

    def set_language(self, language: Language) -> None:
        """Run the entry in this language. The sliders, the variant and the view stay. Each has its own edit."""
        with self._launching():
            self.language, self.drawn = language, None

    def choose(self, problem: Problem) -> None:
        with self.worker.working():
            self._replace_entry(self._in_python(self.entry))
            super().choose(self._in_python(problem))

    def _in_python(self, problem: Problem) -> Problem:
        return next((entry for entry, twin in self._twins.items() if twin is problem), problem)

    def _replace_entry(self, entry: Problem) -> None:
        self.problems[self.problems.index(self.entry)] = entry
        self.entry = entry

    def _run(self) -> None:
        entry = self._in_python(self.entry)
        if self.language == "c" and self.has_twin:
            if entry not in self._twins:
                self._twins[entry] = c_twin(entry)
            entry = self._twins[entry]
        self._replace_entry(entry)
        super()._run()


class LanguageSwitch(StateView):
    """The buttons Python and CUDA C, shown for an entry that exists in both."""

    _state: BilingualState

    def __init__(self, state: BilingualState) -> None:
        self._buttons = make_control(widgets.ToggleButtons, "tv-languages tv-switch")
        self._on_change(self._buttons, state.set_language, launches=True)
        super().__init__(state, "tv-language", self._buttons)

    def _refresh(self, event: StateChange) -> None:
        if event in ("running", "ran"):
            offer(self._buttons, [("Python", "python"), ("CUDA C", "c")], self._state.language)
            show(self, when=self._state.has_twin)


def language_switch(state: State) -> list[StateView]:
    """A list of the switch alone, or an empty one if the state has only one language."""
    return [LanguageSwitch(state)] if isinstance(state, BilingualState) else []
