"""The state of an explorer whose arguments were guessed, and which findings may be the guesses' fault."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NoReturn

from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.guessing.proposal import SHARED, Proposal
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding
from threadviz.model.kernel import Space
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import LEVELS

# The kinds of finding that a wrong guess at an array's shape, or at the arguments' values, can bring about.
_FROM_SHAPES = ("out-of-bounds", "negative-index", "unwritten", "unread")
_FROM_VALUES = ("division-by-zero", "assertion", "runaway-loop")


class GuessedState(State):
    """The state of a cell's kernels. `found` has, by each one's name, its guesses or why there are none."""

    def __init__(self, found: Mapping[str, Proposal | ThreadvizError]) -> None:
        self._first_proposals = [each if isinstance(each, Proposal) else None for each in found.values()]
        self._proposals = list(self._first_proposals)
        problems = [
            each.problem() if isinstance(each, Proposal) else _failing(name, each) for name, each in found.items()
        ]
        self._opening: Problem | None = problems[next(at for at, each in enumerate(self._first_proposals) if each)]
        super().__init__(problems)

    def _run(self) -> None:
        if self._opening:  # the picker keeps the cell's order, and opens on a kernel that works
            self.entry, self._opening = self._opening, None
        super()._run()

    def _settle_view(self, result: Result) -> None:
        """Choose what to show of a new run.

        With nothing to point out, the first map is of the kernel's output, not of a shared tile.
        """
        if self.array is None and result.ok:
            self.array = next((array.name for array in result.global_arrays if array.stored), None)
        super()._settle_view(result)

    @property
    def proposal(self) -> Proposal | None:
        """The guesses for the kernel on show. None if it does not compile, or is not from the cell."""
        return dict(zip(self.problems, self._proposals, strict=False)).get(self.entry)

    def is_guess(self, name: str) -> bool:
        """Whether the user has left a setting's shape or value as it was."""
        first = dict(zip(self.problems, self._first_proposals, strict=False)).get(self.entry)
        now = self.proposal.settings.get(name) if self.proposal else None
        return bool(first and now and first.settings[name].formula == now.formula)

    def guessed_sliders(self) -> list[str]:
        """The names of the sliders that still hold a guess, out of "sizes", "grid" and "block"."""
        if self.proposal is None:
            return []
        guessed = ["sizes"] if self.sizes.keys() - self._sizes.keys() else []
        return guessed + [level for level in LEVELS if level not in self.pinned]

    def change(self, name: str, **changes: Any) -> None:
        """Change a setting. The sliders stay, and an edited kernel is the one to compare with from now on."""
        with self._launching():
            if self.proposal is None:
                return
            at = self.problems.index(self.entry)
            self._proposals[at] = changed = replace(self.proposal.changed(name, **changes), kernel=self.problem.kernel)
            self._edits.pop(self.entry, None)
            self.problems[at] = self.entry = changed.problem()

    def suspect(self, finding: Finding) -> str | None:
        """The guess that a finding may come from, in words."""
        proposal, name = self.proposal, finding.array or ""
        if proposal is None or self.drawn is None or finding.kind == "compiler-warning":
            return None
        array = self.drawn.arrays.get(name)
        if finding.kind in _FROM_SHAPES and self.is_guess(name):
            return f"shape of `{name}`"
        if finding.kind == "out-of-bounds" and array and array.space == Space.SHARED and self.is_guess(SHARED):
            return "shared memory"
        if name in proposal.indirect or finding.kind in _FROM_VALUES:
            return "values" if any(map(self.is_guess, proposal.settings)) else None
        sliders = self.guessed_sliders()
        return "launch" if "grid" in sliders or "block" in sliders else None


def _failing(name: str, error: ThreadvizError) -> Problem:
    """A problem whose run raises `error`, so that a kernel that does not compile can be picked and says why."""

    def block() -> NoReturn:
        raise error

    return Problem(None, 1, block, name=name)
