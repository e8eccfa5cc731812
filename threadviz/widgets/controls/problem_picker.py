"""The choice of a kernel, with its story and where it ran."""

import ipywidgets as widgets

from threadviz.api.launch_set import version_names
from threadviz.api.problem import ExerciseProblem
from threadviz.widgets.controls.language_switch import language_switch
from threadviz.widgets.markup import prose
from threadviz.widgets.panel import html, make_control, offer, show
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import StateChange, kernel_name
from threadviz.widgets.state_view import StateView


class ProblemPicker(StateView):
    """The menu of kernels, the switches for variant and language, and a badge that says where the kernel ran."""

    def __init__(self, state: State) -> None:
        self._picker = make_control(widgets.Dropdown, "tv-kernel tv-unlabelled", description="Kernel")
        self._on_change(self._picker, lambda at: state.choose(state.problems[at]), launches=True)
        self._variants = make_control(widgets.ToggleButtons, "tv-variants tv-switch")
        self._on_change(self._variants, self._choose_variant, launches=True)
        self._name, self._backend = html("tv-name"), html("tv-backend")
        self._labels: list[str] = []
        choices = self._picker, self._name, self._variants, *language_switch(state)
        super().__init__(state, "tv-picker", *choices, self._backend)

    def _choose_variant(self, at: int) -> None:
        self._state.choose_variant([None, *(self._state.entry.variants or {})][at])

    def _refresh(self, event: StateChange) -> None:
        state = self._state
        if not _may_be_another_problem(state, event):
            return
        self._offer_problems()
        self._offer_variants()
        if result := state.drawn:
            where = f"On the {'GPU' if result.backend == 'cuda' else 'CPU'}"
            if result.backend_note:
                badge = f"<details><summary>{where}</summary><div>{prose(result.backend_note)}</div></details>"
            else:
                badge = f'<span class="tv-badge">{where}</span>'
            self._backend.value = badge
        elif event == "ran":
            self._backend.value = ""

    def _offer_problems(self) -> None:
        """Fill the menu of kernels. Where there is only one, its name takes the menu's place."""
        state = self._state
        self._labels += [problem.name or kernel_name(problem) for problem in state.problems[len(self._labels) :]]
        repeats = len(set(self._labels)) < len(self._labels)
        options = [(f"{at + 1}. {label}" if repeats else label, at) for at, label in enumerate(self._labels)]
        offer(self._picker, options, state.problems.index(state.entry))
        show(self._picker, when=len(options) > 1)
        self._name.value = prose(self._labels[0])
        show(self._name, when=len(options) == 1)

    def _offer_variants(self) -> None:
        names = list(self._state.entry.variants or {})
        options = [(name, at) for at, name in enumerate(version_names(self._state.entry))]
        offer(self._variants, options, [None, *names].index(self._state.variant))
        show(self._variants, when=names)


class StoryView(StateView):
    """The start of the problem's story. A click shows the rest."""

    def __init__(self, state: State) -> None:
        self._text = html("tv-story")
        super().__init__(state, "tv-about", self._text)

    def _refresh(self, event: StateChange) -> None:
        if _may_be_another_problem(self._state, event):
            story = _story(self._state)
            self._text.value = f"<details><summary>{prose(story)}</summary></details>" if story else ""
            show(self, when=story)


def _story(state: State) -> str:
    """The problem's story, marked if its kernel has since been edited. An exercise's task still holds."""
    story, original = state.problem.story, state.original
    is_outdated = state.is_edited(original) and story == original.story and not isinstance(original, ExerciseProblem)
    return f"Before the edit: {story}" if story and is_outdated else story


def _may_be_another_problem(state: State, event: StateChange) -> bool:
    """Whether a run has ended, or a problem's first has begun, which may have to wait for the compiler."""
    return event == "ran" or (event == "running" and state.drawn is None)
