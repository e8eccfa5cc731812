"""The state of an explorer whose arguments were guessed: the guesses, and the user's changes and edits on top."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NoReturn

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import joined
from threadviz.api.problem import Problem
from threadviz.api.running import read_kernel
from threadviz.export.subject import ExportedRun
from threadviz.guessing.blame import Guessed, preface
from threadviz.guessing.edited_text import NO_CELL, Cell, kernel_text, launches_after_edit
from threadviz.guessing.edits import Revision, note_on, revised
from threadviz.guessing.proposal import Proposal
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding
from threadviz.widgets.state.drafts import Drafts, kernel_in
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.state.launcher import LEVELS


@dataclass
class _Guesses:
    """All that is known of one kernel of the cell."""

    first: Proposal
    cell: Cell
    changes: dict[tuple[str, bool], dict[str, Any]] = field(default_factory=dict)
    """The fields that the user has set, by a setting's name and whether it is an array's."""
    text: str | None = None
    """The edit that `revision` is for."""
    revision: Revision | None = None

    @property
    def original(self) -> Proposal:
        return self._with_changes(self.first)

    @property
    def current(self) -> Proposal:
        return self._with_changes(self.revision.proposal) if self.revision else self.original

    @property
    def note(self) -> str:
        """What was guessed for the edit, and has not been changed since."""
        if self.revision is None:
            return ""
        settings = self.current.settings
        return note_on(
            {name: settings.get(name) for name in self.revision.guessed if name not in settings or self.is_guess(name)},
            {name: settings[name].dtype for name in self.revision.converted},
        )

    def is_guess(self, name: str) -> bool:
        """Whether a setting's shape or value is one that the user has not typed."""
        setting, first = self.current.settings[name], self.first.settings.get(name)
        typed = "formula" in self.changes.get((name, bool(setting.fill)), ())
        return not typed or (first is not None and first.formula == setting.formula)

    def change(self, name: str, changes: Mapping[str, Any]) -> None:
        if setting := self.current.settings.get(name):
            self.changes.setdefault((name, bool(setting.fill)), {}).update(changes)

    def edit(self, text: str | None) -> None:
        """Carry the guess over to an edited text, or with None go back to the original."""
        self.revision, self.text, first = None, text, self.first.kernel
        if text is not None:
            kernel = kernel_in(kernel_text(text, first), first)
            self.revision = revised(self.original, kernel, launches_after_edit(text, kernel, first, self.cell))
        for name in self.revision.converted if self.revision else ():
            self.changes.get((name, True), {}).pop("dtype", None)  # the kernel no longer takes the user's choice

    def _with_changes(self, proposal: Proposal) -> Proposal:
        for name, setting in proposal.settings.items():
            if changes := self.changes.get((name, bool(setting.fill))):
                proposal = proposal.changed(name, **changes)
        return proposal


class GuessedState(State):
    """The state of a cell's kernels. `found` has, by each one's name, its guesses or why there are none."""

    def __init__(self, found: Mapping[str, Proposal | ThreadvizError], cell: Cell = NO_CELL) -> None:
        self._all_guesses = [_Guesses(each, cell) if isinstance(each, Proposal) else None for each in found.values()]
        self._texts: dict[Hashable, str] = {}
        """The edits that have run, by the `_text_key` of their originals."""
        self._as_guessed: tuple[Problem | None, set[tuple[str, str | None]]] = None, set()
        """The last problem that ran with its own grid and block, and the kind and array of each finding then."""
        problems = [
            each.problem() if isinstance(each, Proposal) else _failing(name, each) for name, each in found.items()
        ]
        self._opening: Problem | None = problems[next(at for at, each in enumerate(self._all_guesses) if each)]
        super().__init__(problems)
        self.drafts = _CellDrafts(self)

    @property
    def _guesses(self) -> _Guesses | None:
        return dict(zip(self.problems, self._all_guesses, strict=False)).get(self.entry)

    @property
    def proposal(self) -> Proposal | None:
        """The guesses for the kernel on show. None if it does not compile, or is not from the cell."""
        return self._guesses.current if self._guesses else None

    @property
    def guessed(self) -> Guessed:
        """What the user has left as it was guessed."""
        guesses = self._guesses
        if guesses is None:
            return Guessed((), (), ())
        given = guesses.current.given
        return Guessed(
            [name for name in guesses.current.settings if guesses.is_guess(name) and name not in given],
            [name for name in self.sizes if name not in self._sizes and name not in given],
            [level for level in LEVELS if level not in self.pinned and level not in given],
        )

    def change(self, name: str, **changes: Any) -> None:
        """Change a setting, for the original and its edit alike. The sliders stay."""
        with self._launching():
            if guesses := self._guesses:
                guesses.change(name, changes)
                self._install(guesses)

    def set_text(self, text: str) -> None:
        """Run a text in place of the kernel's on show. In C that is the whole cell, so it holds for all its kernels."""
        with self._launching():
            self._texts[_text_key(self.original)] = text

    def preface(self, finding: Finding) -> str:
        """What to put before a finding's message, to say which guess it may come from."""
        proposal = self.proposal
        if proposal is None or self.drawn is None or self._comes_from_sliders(finding, proposal):
            return ""
        return preface(finding, self.drawn, proposal, self.guessed)

    def framed(self, run: ExportedRun, *, is_on_show: bool = False) -> ExportedRun:
        guessed = self.guessed
        names = [
            *(f"the {level}" for level in guessed.levels),
            *(f"`{n}`" for n in (*guessed.sizes, *guessed.settings)),
        ]
        if not names:
            return run
        blame = self.preface(run.result.findings[0]) if is_on_show and run.result and not run.result.ok else ""
        return replace(
            run, caveat=f"Guessed from the kernel's text: {joined(list(dict.fromkeys(names)))}. {blame}".strip()
        )

    def _comes_from_sliders(self, finding: Finding, proposal: Proposal) -> bool:
        """Whether a finding came only with the user's own launch, in an array whose shape does not depend on that."""
        problem, found = self._as_guessed
        if problem is not self.problem or (finding.kind, finding.array) in found:
            return False
        return not proposal.depends_on_launch(finding.array or "")

    def _install(self, guesses: _Guesses) -> None:
        """Make the entry on show, and its edit, afresh from their guesses."""
        self._edits.pop(self.entry, None)
        at = self.problems.index(self.entry)
        self.problems[at] = self.entry = guesses.original.problem()
        if guesses.revision:
            self._edits[self.entry] = guesses.current.problem()

    def _run(self) -> None:
        if self._opening:  # the picker keeps the cell's order, and opens on a kernel that works
            self.entry, self._opening = self._opening, None
        guesses = self._guesses
        if guesses and (text := self._texts.get(_text_key(self.original))) is not None:
            edit = None if text == guesses.first.kernel.listing.text else text
            if edit != guesses.text:
                self.worker.compute(partial(guesses.edit, edit))
                self._install(guesses)
            self.drafts.current.note = guesses.note
        super()._run()

    def _forget_launch(self) -> None:
        """Keep the sizes and the block for the cell's next kernel. Its grid follows from them.

        A kernel that the cell launches starts from that launch.
        """
        if self._guesses and self._guesses.current.launch_line is None:
            self._pinned.pop("grid", None)
        else:
            super()._forget_launch()

    def _settle_view(self, result: Result) -> None:
        """Choose what to show of a new run.

        With nothing to point out, the first map is of the kernel's output, not of a shared tile.
        """
        if self.array is None and result.ok:
            self.array = next((array.name for array in result.global_arrays if array.stored), None)
        super()._settle_view(result)

    def _take_words(self, result: Result) -> None:
        if not self.pinned:
            self._as_guessed = self.problem, {(finding.kind, finding.array) for finding in result.findings}
        super()._take_words(result)


class _CellDrafts(Drafts):
    """A draft for each text of the cell. It outlasts the problems, which are made afresh when a guess changes."""

    _state: GuessedState

    def _key(self) -> Hashable:
        return _text_key(self._state.original) if self._state.proposal else super()._key()

    def run_text(self, text: str) -> None:
        if self._state.proposal:
            self._state.set_text(text)
        else:
            super().run_text(text)


def _text_key(problem: Problem) -> Hashable:
    """What the kernels that stand in one listing have in common."""
    listing = read_kernel(problem.kernel).listing
    return listing.first_line, listing.text


def _failing(name: str, error: ThreadvizError) -> Problem:
    """A problem whose run raises `error`, so that a kernel that does not compile can be picked and says why."""

    def block() -> NoReturn:
        raise error

    return Problem(None, 1, block, name=name)
