"""Finds the loops of reductions and scans, whose stride halves or doubles, and works out the strides that they take."""

from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from threadviz.analysis.causes.symbolic.evaluation import Evaluator
from threadviz.analysis.causes.symbolic.flow import ANY_THREAD, flow_of
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.kernel import Space
from threadviz.model.source import Span

_MOST_TRIPS = 40  # no stride halves or doubles more often
_MOST_STATEMENTS = 1500  # a longer kernel is left unread, as it is for its accesses
_READS = (ir.Load, ir.Shuffle)
_EXCHANGES = (*_READS, ir.Barrier)


@dataclass
class StrideLoop:
    span: Span
    strides: list[int]
    """In the order of the trips."""
    halves: bool
    shuffles: bool
    """Whether it combines the lanes of a warp, and not the cells of an array."""
    reads_after: int = 0
    """The shuffles and the reads of shared memory between it and the next such loop, or the end."""
    takes_new_input: bool = True
    """Whether global memory was read since the last such loop. If not, it goes on with that one's work."""


class _Trip(NamedTuple):
    numbers: dict[str, int]
    """The variables that are the same for all threads, at the trip's first exchange between threads."""
    distances: set[int]
    """For each of its reads, the part of the index that is the same for all threads. For a shuffle, its lanes."""


def stride_loops(recording: Recording) -> list[StrideLoop]:
    """Those whose strides are the same for all threads, in the order of the kernel's body."""
    reader = _Reader(recording)
    if flow_of(recording.kernel).statement_count <= _MOST_STATEMENTS:
        reader.read(recording.kernel.body)
    return reader.loops


class _Reader:
    def __init__(self, recording: Recording) -> None:
        self.loops: list[StrideLoop] = []
        self._kernel, self._evaluator = recording.kernel, Evaluator(recording)
        self._has_read_input = True

    def read(self, body: ir.Body) -> None:
        for statement in body:
            if isinstance(statement, ir.Forever) and (loop := self._as_stride_loop(statement)):
                self.loops.append(loop)
                self._has_read_input = False
                self._forget(statement)
            elif blocks := ir.blocks_of(statement):
                if isinstance(statement, ir.Repeat):
                    self._forget(statement)
                for block in blocks:
                    self.read(block)
                if not isinstance(statement, ir.Once):
                    self._forget(statement)
            else:
                self._assign(statement)
                self._count(statement)

    def _count(self, statement: ir.Stmt) -> None:
        space = self._space_read(statement)
        self._has_read_input |= space == Space.GLOBAL
        if self.loops and (space == Space.SHARED or isinstance(statement, ir.Shuffle)):
            self.loops[-1].reads_after += 1

    def _space_read(self, statement: ir.Stmt) -> Space | None:
        handle = self._evaluator.number(statement.ref.handle) if isinstance(statement, ir.Load) else None
        return self._kernel.array(int(handle.constant)).space if handle and not handle.terms else None

    def _assign(self, statement: ir.Stmt) -> None:
        if isinstance(statement, ir.Let):
            self._evaluator.variables[statement.target.name] = self._evaluator.value(statement.value)
        else:
            self._forget(statement)

    def _forget(self, statement: ir.Stmt) -> None:
        for each in ir.statements((statement,)):
            if isinstance(each, ir.Assignment | ir.ForRange):
                name = each.target.name if isinstance(each, ir.Assignment) else each.counter.name
                self._evaluator.variables[name] = self._evaluator.unknown(ANY_THREAD)

    def _numbers(self) -> dict[str, int]:
        values = self._evaluator.variables.items()
        return {name: int(each.constant) for name, each in values if isinstance(each, Polynomial) and not each.terms}

    def _as_stride_loop(self, loop: ir.Forever) -> StrideLoop | None:
        """Run the loop on the numbers that all threads share, and see whether one of them halves or doubles."""
        before, starts = dict(self._evaluator.variables), self._numbers()
        trips = self._trips(loop.body)
        ends, self._evaluator.variables = self._numbers(), before
        for name in starts.keys() & ends.keys() if trips else ():
            strides = [trip.numbers.get(name, 0) for trip in trips]
            values = list(dict.fromkeys([starts[name], *strides, ends[name]]))
            halves = all(after == value // 2 for value, after in pairwise(values))
            doubles = all(after == value * 2 for value, after in pairwise(values))
            if len(values) > 1 and min(strides) > 0 and (halves or doubles):
                shuffles = any(isinstance(each, ir.Shuffle) for each in ir.statements(loop.body))
                return StrideLoop(
                    loop.span, _as_used(strides, trips), halves, shuffles, takes_new_input=self._has_read_input
                )
        return None

    def _trips(self, body: ir.Body) -> list[_Trip]:
        """The trips that a loop makes, or none if it cannot be followed to its end.

        The trip that leaves the loop counts if it has done its reads, as it has in a `do` loop.
        """
        trips: list[_Trip] = []
        while len(trips) < _MOST_TRIPS:
            numbers, has_read, distances = None, False, set[int]()
            for statement in body:
                inner = list(ir.statements((statement,)))
                if numbers is None and any(isinstance(each, _EXCHANGES) for each in inner):
                    numbers = self._numbers()
                if not (isinstance(statement, ir.Branch) and _only_leaves(statement)):
                    distances |= self._distances(inner)
                    self._assign(statement)
                    has_read |= any(isinstance(each, _READS) for each in inner)
                elif (leaves := self._leaves(statement)) is None:
                    return []
                elif leaves:
                    return [*trips, _Trip(numbers, distances)] if numbers is not None and has_read else trips
            if numbers is None:
                break
            trips.append(_Trip(numbers, distances))
        return []

    def _distances(self, statements: list[ir.Stmt]) -> set[int]:
        """How far these statements reach for a value, in a thread that takes all of their branches."""
        evaluator, found = self._evaluator, set()
        before = dict(evaluator.variables)
        for statement in statements:
            if isinstance(statement, ir.Load):
                found.add(abs(int(evaluator.number(statement.ref.offset).constant)) // statement.ref.dtype.itemsize)
                # Python's offset hides the index, which may wrap round from the end.
                found.update(abs(int(evaluator.number(each).constant)) for each in statement.ref.subscripts)
            elif isinstance(statement, ir.Shuffle):
                found.add(int(evaluator.number(statement.argument).constant))
            if isinstance(statement, ir.Assignment):
                self._assign(statement)
        evaluator.variables = before
        return found

    def _leaves(self, test: ir.Branch) -> bool | None:
        """Whether the loop's test ends it here, if that is the same for all threads."""
        guards = self._evaluator.condition(test.condition).if_true
        if not all(guard.understood and not guard.excess.terms for guard in guards):
            guards, test = self._evaluator.condition(test.condition).if_false, _negated(test)
        if not all(guard.understood and not guard.excess.terms for guard in guards):
            return None
        return bool(test.then if all(guard.excess.constant <= 0 for guard in guards) else test.otherwise)


def _as_used(values: list[int], trips: list[_Trip]) -> list[int]:
    """The strides of a loop whose variable takes these values. Where that counts what is left, they are its halves."""
    pairs = list(zip(values, trips, strict=True))
    is_count = all(value > 1 and value // 2 in trip.distances for value, trip in pairs)
    is_stride = all(value in trip.distances for value, trip in pairs)
    return [value // 2 for value in values] if is_count and not is_stride else values


def _only_leaves(branch: ir.Branch) -> bool:
    return any(isinstance(each, ir.Break) for each in (*branch.then, *branch.otherwise))


def _negated(test: ir.Branch) -> ir.Branch:
    return ir.Branch(test.condition, test.otherwise, test.then)
