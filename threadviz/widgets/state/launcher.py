"""Which launch an explorer runs, and how it went, as plain Python."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import block_for, grid_for, run_problem, with_own_inputs
from threadviz.api.progress_bar import in_notebook
from threadviz.api.running import read_kernel
from threadviz.api.trace import Trace
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import Dim3, as_dim3
from threadviz.render.faults import value_layers
from threadviz.widgets.state.following import ValueFollower
from threadviz.widgets.state.grid_search import fit_grid
from threadviz.widgets.state.outcome import Outcome, as_size, followed, launched, worded
from threadviz.widgets.state.realistic import NONE_FOUND, realistic_launch
from threadviz.widgets.state.worker import StoppedError, Worker

StateChange = Literal["running", "slow", "picture", "ran", "followed", "view", "focus", "selection", "explain"]
"""What a state tells its listeners, always on its widget thread.

- "running": a run has begun.
- "slow": it is taking long enough to mark what is on show as out of date.
- "picture": it has worked, and is `drawn`. Maps can be sent, but its findings are not yet in words.
- "ran": it has ended, well or badly. Its values may be yet to follow. It is told again if they change the findings.
- "followed": the values that were yet to follow have been.
- "view": the same run is to be drawn in another way.
- "focus": a finding is to be shown.
- "selection": the selection has changed.
- "explain": all that is quick has been drawn, so slow work on the selection may begin.
"""

Level = Literal["grid", "block"]
"""One of the two sizes that make a launch."""
LEVELS: tuple[Level, ...] = ("grid", "block")

_SLOW_SECONDS = 0.1  # to mark every run would cost the browser more than it takes to draw a quick one
_PAINT_SECONDS = 0.025  # a frame or two, in which any other message would hold up the picture in the browser


class Launcher:
    """The chosen problem, its sizes and launch, and its last run.

    Every method that changes the launch returns when its run is done, and reports a failed run in `error`.
    """

    def __init__(self, problems: Sequence[Problem], backend: str = "auto", grid: Any = None, block: Any = None) -> None:
        self.worker = Worker()
        self.lock = self.worker.lock
        """Guards the state, since Jupyter may call back on one thread while a cell runs on another."""
        self.values = ValueFollower(self.worker, self._apply_followed)
        """Follows the values of the run on the sliders, once those rest."""
        self._own: dict[Problem, Problem] = {}  # by each problem or variant that was given, the one that runs
        self.problems = self._take(problems)
        """The problems, with copies of their arrays: the user may change those that were given."""
        self.backend = backend
        self.entry = self.problems[0]
        """The chosen one of `problems`. `problem` is it, or one of its variants."""
        self.variant: str | None = None
        self.outcome = Outcome(Dim3(1), Dim3(1))
        """The launch on the sliders, and how it went."""
        self.drawn: Result | None = None
        """The last run of this problem that worked. It is out of date while `outcome` has no result."""
        self.fit_remark = ""
        """Why `fit_grid` or `make_realistic` found nothing. It lasts until the launch is changed again."""
        self._sizes: dict[str, Any] = {}
        self._pinned = {"grid": as_size(grid), "block": as_size(block)}  # None or absent until the user sets them
        self._edits: dict[Problem, Problem] = {}
        self._listeners: list[Callable[[StateChange], None]] = []
        with self.worker.patron.asking():
            self._run()

    @property
    def grid(self) -> Any:
        return self.outcome.grid

    @property
    def block(self) -> Any:
        return self.outcome.block

    @property
    def trace(self) -> Trace | None:
        """The launch on the sliders, as a user gets it. None if it did not run."""
        return self.outcome.trace

    def complete_trace(self) -> Trace | None:
        """`trace`, after its values have been followed, if they were yet to be."""
        with self.worker.working():
            self.values.finish()
            return self.trace

    @property
    def error(self) -> str | None:
        return self.outcome.error

    @property
    def error_hint(self) -> str:
        return self.outcome.error_hint

    @property
    def refused(self) -> bool:
        return self.outcome.refused

    def error_line_in(self, file: str | None) -> int | None:
        """The line to mark in a listing of this file: none, if the error is known to lie in another."""
        return self.outcome.error_line if self.outcome.error_file in (None, file) else None

    @property
    def problem(self) -> Problem:
        """The problem that runs: `original`, with the kernel that `set_kernel` gave it, if any."""
        return self.as_run(self.original)

    def as_run(self, original: Problem) -> Problem:
        """An entry or a variant, with the kernel that `set_kernel` gave it, if any."""
        return self._edits.get(original, original)

    def is_edited(self, original: Problem) -> bool:
        """Whether another text runs in the place of an entry's or a variant's."""
        return self.as_run(original).kernel is not original.kernel

    @property
    def given_problem(self) -> Problem:
        """`problem` as the user gave it, with the user's own arrays. It is not the one to run."""
        return next((given for given, own in self._own.items() if own is self.problem), self.problem)

    @property
    def original(self) -> Problem:
        """The chosen entry or variant, without any edit."""
        return self.entry if self.variant is None else (self.entry.variants or {})[self.variant]

    @property
    def sizes(self) -> dict[str, Any]:
        return {name: self._sizes.get(name, default) for name, default in (self.problem.sizes or {}).items()}

    @property
    def changed(self) -> bool:
        """Whether `reset` has anything to undo."""
        return bool(self._sizes or self.pinned)

    @property
    def current(self) -> Result | None:
        """The run of the launch that is on the sliders. None while that is under way, or if it failed."""
        return self.drawn if self.trace else None

    @property
    def pinned(self) -> dict[str, Any]:
        """The grid and the block by name, where the user has set them. The others follow the problem's rule."""
        return {level: size for level, size in self._pinned.items() if size is not None}

    def subscribe(self, listener: Callable[[StateChange], None], *, first: bool = False) -> None:
        self._listeners.insert(0 if first else len(self._listeners), listener)

    def unsubscribe(self, listener: Callable[[StateChange], None]) -> None:
        with suppress(ValueError):
            self._listeners.remove(listener)

    def choose(self, problem: Problem) -> None:
        """Start afresh with one of the problems or their variants, or with a new one, which joins the list."""
        with self._launching():
            self.entry, self.variant = self._entry_and_variant(self._own.get(problem, problem))
            if self.entry not in self.problems:
                (self.entry,) = self._take([problem])
                self.problems.append(self.entry)
            self.drawn = None
            self._forget_launch()
            self._forget_view()

    def choose_variant(self, name: str | None) -> None:
        """Run a variant of the entry, or with None the entry itself.

        The sizes and the view stay, to compare. The launch does not, because it may be what the variant fixes.
        """
        with self._launching():
            self.variant, self.drawn, self._pinned = name, None, {}

    def set_sizes(self, sizes: Mapping[str, Any]) -> None:
        with self._launching():
            if unknown := [name for name in sizes if name not in self.sizes]:
                known = ", ".join(f"`{name}`" for name in self.sizes) or "none"
                raise ThreadvizError(f"There is no size called `{unknown[0]}`. This problem has: {known}.")
            before = self._own_block()
            self._sizes.update(sizes)
            if self._own_block() != before:  # a tile width must take its block along
                self._pinned.pop("block", None)

    def set_launch(self, level: Level, value: Any) -> None:
        """Set the grid or the block. Until then, and after it is set to None, it follows the problem's own rule."""
        with self._launching():
            self._pinned[level] = as_size(value)

    def set_run(self, grid: Any, block: Any, sizes: Mapping[str, Any] | None = None) -> None:
        """Set all that the sliders set, with one run."""
        with self._launching():
            self._sizes.update(sizes or {})
            self._pinned = {"grid": as_size(grid), "block": as_size(block)}

    def set_kernel(self, kernel: Any, **fields: Any) -> None:
        """Run another kernel in place of `original`'s, now and whenever that is chosen again. None undoes it.

        `fields` are those of the problem that must change with the kernel, such as `args`.
        """
        with self._launching():
            self._edits.pop(self.original, None)
            if kernel is not None:
                self._edits[self.original] = replace(self.original, kernel=kernel, **fields)

    def fit_grid(self) -> None:
        """Set the grid to the fewest blocks that cover the data, or say in `fit_remark` that none was found."""
        with self._launching(), self._telling_if_slow():
            if isinstance(self.block, Dim3):
                known = [self.grid] if self.trace else []
                with suppress(ThreadvizError):  # the problem's own rule may give no grid for this block
                    known.insert(0, as_dim3(grid_for(self.problem, None, self.block, self.sizes), "grid"))
                grid, self.fit_remark = fit_grid(self.block, known, lambda grid: self._traced(grid, self.block))
                if grid:
                    self._pinned["grid"] = grid

    def make_realistic(self) -> None:
        """Set sizes and a launch by which costs can be judged, or say in `fit_remark` that none was found."""
        with self._launching(), self._telling_if_slow():
            if small := self.current:
                found = self.worker.compute(partial(realistic_launch, self.problem, self.sizes, small, self.backend))
                if found:
                    self._sizes, self._pinned = found.sizes, {"grid": found.grid, "block": found.block}
                else:
                    self.fit_remark = NONE_FOUND

    def reset(self) -> None:
        with self._launching():
            self._sizes, self._pinned = {}, {}

    def _take(self, problems: Sequence[Problem]) -> list[Problem]:
        """The problems with copies of their arrays, as those are now."""
        taken = with_own_inputs(problems)
        for given, own in zip(problems, taken, strict=True):
            if given is not own:
                self._own[given] = own
                self._own.update(zip((given.variants or {}).values(), (own.variants or {}).values(), strict=True))
        return taken

    def _entry_and_variant(self, problem: Problem) -> tuple[Problem, str | None]:
        """The entry that has `problem` as a variant, and its name there. Any other problem is its own entry."""
        if problem not in self.problems:
            for entry in self.problems:
                for name, variant in (entry.variants or {}).items():
                    if variant is problem:
                        return entry, name
        return problem, None

    def _forget_launch(self) -> None:
        """Drop what the user has set on the sliders, when another problem has been chosen."""
        self._sizes, self._pinned = {}, {}

    def _forget_view(self) -> None:
        """A hook for subclasses, called when another problem has been chosen."""

    def _settle_view(self, result: Result) -> None:
        """A hook for subclasses, called when a run has worked and is about to be announced."""

    @contextmanager
    def _launching(self) -> Iterator[None]:
        """Wraps a change of the launch, and then runs it."""
        with self.worker.working():
            self.fit_remark = ""
            yield
            self._run()

    @contextmanager
    def _telling_if_slow(self) -> Iterator[None]:
        timer = self.worker.thread.post(partial(self._tell, "slow"), after=_SLOW_SECONDS)
        try:
            yield
        finally:
            timer.cancel()

    def _tell(self, *events: StateChange) -> None:
        def tell() -> None:
            for event in events:
                for listener in list(self._listeners):
                    listener(event)

        self.worker.call(tell)

    def _own_block(self) -> Any:
        with suppress(Exception):  # the run reports it
            return as_size(block_for(self.problem, None, self.sizes))
        return None

    def _traced(self, grid: Any, block: Any) -> Result:
        return self.worker.compute(partial(run_problem, self.problem, grid, block, self.backend, self.sizes))

    def _run(self) -> None:
        """Compute the launch's outcome, and show it: first its picture, and then the rest.

        Neither a notebook's control nor its first picture waits for the values to be followed. A cell does.
        """
        worker, pinned = self.worker, self.pinned
        is_chosen = self.drawn is None and bool(self._listeners)  # from a menu or a switch, which is not dragged
        follows_later = in_notebook() and (worker.thread.is_current or not self._listeners)
        self.values.forget()
        self.outcome = outcome = Outcome(pinned.get("grid", self.grid), pinned.get("block", self.block))
        try:
            self._tell("running")
            if worker.superseded and worker.thread.is_current:
                raise StoppedError("A later launch is waiting.")
            with self._telling_if_slow():
                outcome = worker.compute(partial(launched, self.problem, self.backend, self.sizes, pinned, outcome))
                worker.call(partial(self._apply_picture, outcome))
                if outcome.result and worker.thread.is_current and in_notebook():  # a control waits, and not a cell
                    time.sleep(_PAINT_SECONDS)
                outcome = worker.compute(partial(worded, outcome))
                if not follows_later:
                    outcome = worker.compute(partial(followed, outcome))
        except (Exception, KeyboardInterrupt) as error:
            outcome = outcome.failed(error)
        if outcome.stopped and worker.superseded:  # to announce it would pull the slider back from the dragging hand
            self.outcome = outcome
            worker.thread.enqueue(partial(self._announce_if_last, outcome))
        else:
            if follows_later and outcome.trace:
                self.values.expect(outcome, after_rest=not is_chosen)
            worker.call(partial(self._apply, outcome))
            self.values.schedule()
        if outcome.interrupted:
            raise KeyboardInterrupt

    def _apply_picture(self, outcome: Outcome) -> None:
        if outcome.result:
            self._settle_view(outcome.result)
            self.outcome, self.drawn = outcome, outcome.result
            self._tell("picture")

    def _apply(self, outcome: Outcome) -> None:
        self.outcome = outcome
        if outcome.result:
            self._take_words(outcome.result)
        self._tell("ran", "explain")

    def _apply_followed(self, outcome: Outcome) -> None:
        """Show what following the values has added. Mostly that is only a surer verdict, and no map is drawn again."""
        before = self.drawn
        if outcome.result and before and not _shows_more(outcome.result, before):
            self.outcome = outcome
            self._take_words(outcome.result)
        else:
            self._apply(outcome)
        self._tell("followed")

    def _take_words(self, result: Result) -> None:
        """Put in the place of the run that is drawn the same run, with its findings in full words, or more of them."""
        self.drawn = result

    def _announce_if_last(self, outcome: Outcome) -> None:
        """Say that a run was stopped, if what took its place has run no launch after all."""
        with self.worker.working():
            if self.outcome is outcome:
                self._apply(outcome)


def _shows_more(result: Result, before: Result) -> bool:
    """Whether a run whose values were followed has other findings than it had before, or marks for its maps."""
    return result.findings != before.findings or any(value_layers(result, array) for array in result.global_arrays)


def kernel_name(problem: Problem) -> str:
    try:
        return read_kernel(problem.kernel).name
    except ThreadvizError:
        return "kernel"
