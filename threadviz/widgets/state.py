"""What an explorer shows, as plain Python. The widgets follow it, and change it only through its methods."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from threading import RLock
from typing import Any, Literal

from threadviz.analysis.result import ArrayResult, Result
from threadviz.api.problem import Problem, launch_for, problem_of
from threadviz.api.trace import Trace, array_of, result_of
from threadviz.model.errors import ThreadvizError
from threadviz.model.finding import Finding, example_of
from threadviz.model.kernel import Space
from threadviz.model.launch import Dim3, Launch, as_dim3
from threadviz.model.marks import Mark
from threadviz.render.array_cells import ArrayCells, Show
from threadviz.render.coloring import COLORS, Color
from threadviz.widgets.fitting import fitted_grid

Event = Literal["running", "ran", "view", "focus"]
"""A run has begun; it has ended, well or badly; the same run is to be drawn otherwise; a finding is to be shown."""


class State:
    """Every method that changes the launch returns when its run is done, and reports a failed run in `error`."""

    def __init__(self, problems: Sequence[Problem], backend: str = "auto", grid: Any = None, block: Any = None) -> None:
        self.lock = RLock()
        """Jupyter may call back on one thread while a cell runs on another."""
        self.problems = list(problems)
        self.backend = backend
        self.entry = self.problems[0]
        """The chosen one of `problems`. `problem` is it, or one of its variants."""
        self.variant: str | None = None
        self.grid: Any = Dim3(1)
        self.block: Any = Dim3(1)
        """Each is a `Dim3`, or what was asked for where that is none."""
        self.trace: Trace | None = None
        self.error: str | None = None
        self.error_line: int | None = None
        self.drawn: Trace | None = None
        """The last run of this problem that worked. It is out of date unless it is `trace`."""
        self.array: str | None = None
        self.color: Color = "block"
        self.show: Show | None = None
        self.shared_block = 0
        self.focus: Finding | None = None
        self._sizes: dict[str, Any] = {}
        self._pinned = {"grid": _as_size(grid), "block": _as_size(block)}  # None or absent until the user sets them
        self._widths: dict[str, int] = {}
        self._edits: dict[Problem, Problem] = {}
        self._listeners: list[Callable[[Event], None]] = []
        self._run()

    @property
    def problem(self) -> Problem:
        """What runs: `original`, with the kernel that `set_kernel` gave it, if any."""
        return self._edits.get(self.original, self.original)

    @property
    def original(self) -> Problem:
        return self.entry if self.variant is None else (self.entry.variants or {})[self.variant]

    @property
    def sizes(self) -> dict[str, Any]:
        return {name: self._sizes.get(name, default) for name, default in (self.problem.sizes or {}).items()}

    @property
    def width(self) -> int | None:
        """Where the user has asked the array on show to wrap."""
        return self._widths.get(self.array or "") or None

    @property
    def changed(self) -> bool:
        """Whether `reset` has anything to undo."""
        return bool(self._sizes) or any(size is not None for size in self._pinned.values())

    @property
    def result(self) -> Result | None:
        """Of `drawn`."""
        return None if self.drawn is None else result_of(self.drawn)

    def subscribe(self, listener: Callable[[Event], None]) -> None:
        self._listeners.append(listener)

    def unsubscribe(self, listener: Callable[[Event], None]) -> None:
        with suppress(ValueError):
            self._listeners.remove(listener)

    def choose(self, problem: Problem) -> None:
        """Start afresh with one of the problems or their variants, or with a new one, which joins the list."""
        with self._launching():
            known = [(entry, None) for entry in self.problems if entry is problem] + [
                (entry, name)
                for entry in self.problems
                for name, variant in (entry.variants or {}).items()
                if variant is problem
            ]
            if not known:
                self.problems.append(problem)
            self.entry, self.variant = known[0] if known else (problem, None)
            self._sizes, self._pinned, self._widths = {}, {}, {}
            self.drawn = self.array = self.show = None

    def choose_variant(self, name: str | None) -> None:
        """The sizes and the view stay, to compare. The launch does not, because it may be what the variant fixes."""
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

    def set_launch(self, part: Literal["grid", "block"], value: Any) -> None:
        """Until this is called, and after it is given None, the part follows the problem's own rule."""
        with self._launching():
            self._pinned[part] = _as_size(value)

    def set_run(self, grid: Any, block: Any, sizes: Mapping[str, Any] | None = None) -> None:
        """Set all that the sliders set, with one run."""
        with self._launching():
            self._sizes.update(sizes or {})
            self._pinned = {"grid": _as_size(grid), "block": _as_size(block)}

    def set_kernel(self, kernel: Any) -> None:
        """Run another kernel in place of `original`'s, now and whenever that is chosen again. None undoes it."""
        with self._launching():
            self._edits.pop(self.original, None)
            if kernel is not None:
                self._edits[self.original] = replace(self.original, kernel=kernel)

    def fit_grid(self) -> None:
        """Set the grid to the fewest blocks that cover the data."""
        with self._launching():
            if self.result is not None and isinstance(self.block, Dim3):
                self._pinned["grid"] = fitted_grid(self.result, self.block, lambda grid: self._traced(grid, self.block))

    def reset(self) -> None:
        with self._launching():
            self._sizes, self._pinned = {}, {}

    def set_array(self, name: str) -> None:
        with self._viewing():
            names = list(self.result.arrays) if self.result else []
            if name not in names:
                known = ", ".join(f"`{known}`" for known in names) or "none"
                raise ThreadvizError(f"There is no array called `{name}`. This run has: {known}.")
            self.array, self.show = name, self.show if name == self.array else None

    def set_color(self, color: str) -> None:
        with self._viewing():
            found = [key for key, label in COLORS.items() if color in (key, label)]
            if not found:
                raise ThreadvizError(f"The colour is one of {', '.join(map(repr, COLORS))}, not {color!r}.")
            self.color = found[0]

    def set_show(self, show: Show) -> None:
        with self._viewing():
            self.show = show

    def set_width(self, width: int) -> None:
        """Wrap the flat array on show. Below 1, it goes back to its own width."""
        with self._viewing():
            self._widths[self.array or ""] = max(width, 0)

    def set_shared_block(self, block: int) -> None:
        with self._viewing():
            self.shared_block = min(max(block, 0), self.result.launch.blocks - 1 if self.result else 0)

    def set_focus(self, finding: Finding) -> None:
        """Turn to the array, and the block's copy of it, in which a finding's example lies."""
        with self._viewing():
            self.focus = finding
            if self.result and finding.array in self.result.arrays:
                self.array, self.show = finding.array, None
                self._turn_to_block(self.result, finding)
        with self.lock:
            self._tell("focus")

    def cells(self) -> ArrayCells | None:
        """The map of the chosen array in the `drawn` run."""
        result, array = self.result, self._array_result()
        if result is None or array is None:
            return None
        return ArrayCells(result, array, self.color, self.show, self.width)

    def _array_result(self) -> ArrayResult | None:
        if self.drawn is None or self.array is None:
            return None
        array = result_of(self.drawn).arrays[self.array]
        if array.space == Space.SHARED and array.block != self.shared_block:
            return array_of(self.drawn.shared(self.array, self.shared_block))
        return array

    @contextmanager
    def _launching(self) -> Iterator[None]:
        with self.lock:
            yield
            self._run()

    @contextmanager
    def _viewing(self) -> Iterator[None]:
        with self.lock:
            yield
            self._tell("view")

    def _tell(self, event: Event) -> None:
        for listener in list(self._listeners):
            listener(event)

    def _own_block(self) -> Any:
        with suppress(Exception):  # the run reports it
            return _as_size(launch_for(self.problem, 1, None, self.sizes)[1])
        return None

    def _traced(self, grid: Any, block: Any) -> Trace:
        return self.problem.trace(grid, block, self.backend, **self.sizes)

    def _run(self) -> None:
        self.trace = self.error = self.error_line = self.focus = None
        grid, block = self._pinned.get("grid"), self._pinned.get("block")
        try:
            self._tell("running")
            self.grid = self.grid if grid is None else grid
            if block is not None:
                self.block = block
                Launch.checked(1, block)  # before the problem's own rule for the grid divides by it
            self.block = _as_size(launch_for(self.problem, 1, block, self.sizes)[1])
            self.grid = _as_size(launch_for(self.problem, grid, block, self.sizes)[0])
            self.trace = self._traced(self.grid, self.block)
            self._settle_view(result_of(self.trace))
            self.drawn = self.trace
        except ThreadvizError as error:
            self.error, self.error_line = str(error), error.line
        except Exception as error:  # the user's own functions make the arguments, and a callback has no cell to fail in
            self.error = f"The launch could not be made. {type(error).__name__}: {error}"
        except KeyboardInterrupt:
            self.error = "The run was stopped."
            raise
        finally:
            self._tell("ran")

    def _settle_view(self, result: Result) -> None:
        self.shared_block = min(self.shared_block, result.launch.blocks - 1)
        if self.array in result.arrays:
            return
        faults = [found for found in result.findings if found.severity != "note" and found.array in result.arrays]
        by_interest = sorted(result.arrays.values(), key=lambda array: (not array.stored, not array.count(Mark.READ)))
        self.array = faults[0].array if faults else by_interest[0].name if by_interest else None
        self.show, self.shared_block = None, 0
        if faults:
            self._turn_to_block(result, faults[0])

    def _turn_to_block(self, result: Result, finding: Finding) -> None:
        threads = example_of(finding).threads
        if threads and result.arrays[finding.array or ""].space == Space.SHARED:
            self.shared_block = threads[0] // result.launch.block_threads


def state_of(subject: State | Problem | Trace) -> State:
    """A view that is used alone gets a state of its own."""
    if isinstance(subject, State):
        return subject
    if isinstance(subject, Trace):
        return State([problem_of(subject)], subject.backend)
    if isinstance(subject, Problem):
        return State([subject])
    raise ThreadvizError(f"A view is made from a Trace or a Problem, not from {type(subject).__name__}.")


def _as_size(value: Any) -> Any:
    try:
        return as_dim3(value, "size")
    except ThreadvizError:
        return value
