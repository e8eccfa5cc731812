"""Fit to data: a search, by real runs, for the fewest blocks that cover a kernel's arrays.

Only the kernel knows which array its threads stand for, which way x runs, and how many elements a thread takes. So
the grids that the arrays' shapes suggest are run first. The best is grown for as long as it reaches more elements, and
then shrunk for as long as it loses none.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from threadviz.analysis.result import ArrayResult, Result
from threadviz.backends import progress
from threadviz.model.errors import ThreadvizError
from threadviz.model.launch import MAX_GRID, Dim3, volume
from threadviz.model.marks import Mark
from threadviz.widgets.state.fitting import covering, extents, largest_size
from threadviz.widgets.state.worker import StoppedError

_MOST_GUESSES = 6  # from shapes; each is a run of the kernel
_MOST_THREADS_PER_ELEMENT = 32  # of a guess, which may be far off. A grid that keeps reaching more may grow past this
_FEW_THREADS = 2**16  # a launch of so many is quick enough to try on the off chance


class Fit(NamedTuple):
    grid: Dim3 | None
    """None to keep the grid: the search was stopped, no grid ran, or all fall equally short."""
    remark: str = ""
    """Why the data is not covered. Empty if it is."""


class _Score(NamedTuple):
    """How well a grid did. Of two, the greater is the better."""

    written: int
    touched: int
    faultless: bool

    @property
    def reach(self) -> tuple[int, int]:
        return self.written, self.touched


class _Trial(NamedTuple):
    """What is kept of a run. The run itself may be large."""

    score: _Score
    shortfall: str
    """A sentence on an array that the run left uncovered, if there is one."""


_FAILED = _Trial(_Score(-1, -1, faultless=False), "No grid was found that runs to its end with this block.")


def fit_grid(block: Dim3, known: Iterable[Dim3], run: Callable[[Dim3], Result]) -> Fit:
    """The fewest such blocks that cover the data, or else that reach as much of it as any grid that was tried.

    `known` are grids worth a try, such as the problem's own. Among equals, the first of them is preferred.
    """
    try:
        return _Search(block, run).fit(known)
    except StoppedError:
        return Fit(None, "The search for a grid was stopped.")
    except ThreadvizError:  # not even one block runs, and the explorer's own run will say why
        return Fit(None)


class _Search:
    def __init__(self, block: Dim3, run: Callable[[Dim3], Result]) -> None:
        self._block, self._run, self._best = block, run, Dim3(1)
        first = run(self._best)
        self._trials = {self._best: _trial_of(first)}
        self._axes = sorted({register.axis for register in first.kernel.registers if register.name == "block"})
        """The axes along which the kernel tells blocks apart. More blocks along another only repeat the work."""
        self._elements = largest_size(first)
        self._extents = extents(first, axes=1 + max(self._axes, default=0))

    def fit(self, known: Iterable[Dim3]) -> Fit:
        for grid in sorted([*known, *self._guesses()], key=volume):
            if self._is_covered() and self._score(self._best).faultless:
                break
            if self._score(grid) > self._score(self._best):
                self._best = grid
        while not self._is_covered() and (self._grow(self._doublings()) or self._grow(self._leaps())):
            pass
        for axis in reversed(range(3)):
            self._shrink(axis)
        trial = self._trials[self._best]
        is_futile = trial is _FAILED or (trial.shortfall and not self._axes)
        return Fit(None if is_futile else self._best, trial.shortfall)

    def _is_covered(self) -> bool:
        return not self._trials[self._best].shortfall

    def _score(self, grid: Dim3) -> _Score:
        if grid not in self._trials:
            progress.report(0)  # a quick run would not hear Stop
            try:
                self._trials[grid] = _trial_of(self._run(grid))
            except StoppedError:
                raise
            except ThreadvizError:
                self._trials[grid] = _FAILED
        return self._trials[grid].score

    def _guesses(self) -> list[Dim3]:
        """The grids that give each element of an array a thread, along the axes that the kernel uses."""
        covers = (covering(extent, self._block) for extent in self._extents)
        grids = (Dim3(*(side if axis in self._axes else 1 for axis, side in enumerate(grid))) for grid in covers)
        most_threads = max(_FEW_THREADS, _MOST_THREADS_PER_ELEMENT * self._elements)
        affordable = (grid for grid in grids if volume(grid) * volume(self._block) <= most_threads)
        return list(dict.fromkeys(affordable))[:_MOST_GUESSES]

    def _grow(self, grids: Iterable[Dim3]) -> bool:
        """Take each of the grids that reaches more than the best so far, and say whether any did."""
        before = self._best
        for grid in grids:
            if not self._is_covered() and self._score(grid).reach > self._score(self._best).reach:
                self._best = grid
        return self._best != before

    def _doublings(self) -> Iterator[Dim3]:
        for axis in self._axes:
            yield _scaled(self._best, [axis], 2)

    def _leaps(self) -> Iterator[Dim3]:
        """Far larger grids. Where a kernel leaves its first threads idle, a doubling may reach nothing new."""
        start = self._best
        room = max(_FEW_THREADS // volume(self._block), min(self._elements, _FEW_THREADS // 64)) / volume(start)
        for axes in [self._axes, *([axis] for axis in self._axes)]:
            if axes and (factor := int(room ** (1 / len(axes)))) > 1:
                yield _scaled(start, axes, factor)

    def _shrink(self, axis: int) -> None:
        """Bisect for the shortest side that does as well. It is most often the present one, and next most often 1."""
        too_few, likely = 0, [1, self._best[axis] - 1]
        while self._best[axis] - too_few > 1:
            side = likely.pop() if likely else (too_few + self._best[axis]) // 2
            grid = self._best._replace(**{"xyz"[axis]: side})
            if self._score(grid) >= self._score(self._best):
                self._best = grid
            else:
                too_few = side


def _scaled(grid: Dim3, axes: list[int], factor: int) -> Dim3:
    return Dim3(*(min(side * factor, MAX_GRID[axis]) if axis in axes else side for axis, side in enumerate(grid)))


def _trial_of(result: Result) -> _Trial:
    if not result.complete:
        return _FAILED
    arrays = result.global_arrays
    written = sum(array.count(Mark.WRITTEN) for array in arrays)
    touched = sum(array.count(Mark.WRITTEN | Mark.READ) for array in arrays)
    return _Trial(_Score(written, touched, result.ok), _shortfall(arrays))


def _shortfall(arrays: list[ArrayResult]) -> str:
    """A sentence on the first array that is not covered: an output before an input, and that before one not used."""
    for array in sorted(arrays, key=lambda array: (not array.stored, not array.count(Mark.READ))):
        reached = array.count(Mark.WRITTEN if array.stored else Mark.WRITTEN | Mark.READ)
        if reached < array.size:
            verb = "writes" if array.stored else "reads" if reached else "uses"
            return f"No grid was found that {verb} all of `{array.name}`: at most {reached:,} of {array.size:,}."
    return ""
