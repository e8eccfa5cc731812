"""Works formulas out for all threads and trips at once.

Each `threadIdx`, each `blockIdx` and each depth of loop has an axis of its own, and a value is a NumPy array that is
longer than 1 only along the axes that it depends on. So `row * n + k` in a product takes little room. Integers are
taken not to wrap round.
"""

import math
from collections.abc import Callable, Collection, Mapping
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.causes.what_if.formulas import Applied, Counter, Formula, Given, Mention, Token, Trip
from threadviz.backends.recording import Recording
from threadviz.model import ir

Array = NDArray[Any]
Replacements = Mapping[Token, Callable[[Mention], Formula]]
"""For each token that is changed, what gives the new formula of one of its mentions."""

BLOCK_AXES, THREAD_AXES = (0, 1, 2), (3, 4, 5)
LAUNCH_AXES = BLOCK_AXES + THREAD_AXES
_DEEPEST_LOOP = 6
RANK = len(LAUNCH_AXES) + _DEEPEST_LOOP
MOST_POINTS = 2**21
"""The most elements of one value."""
_PROBED_TRIPS = np.array([0, *(2**power for power in range(18))], np.int64)


def _quotient(dividend: Array, divisor: Array) -> Array:
    """C's division, which rounds towards 0."""
    return np.asarray((dividend - np.fmod(dividend, divisor)) // divisor)


def _power(base: Array | int, exponent: Array) -> Array:
    """It stops growing at a number that no index reaches, so that it cannot wrap round."""
    return np.asarray(np.minimum(np.float_power(base, exponent), 2**32), np.int64)


FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.true_divide, "//": np.floor_divide, "%": np.mod},
    **{"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor},
    **dict.fromkeys(("<<", "shift_left"), np.left_shift),
    **dict.fromkeys((">>", "shift_right"), np.right_shift),
    **{"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal},
    **{"and": np.logical_and, "or": np.logical_or, "unary not": np.logical_not, "select": np.where},
    **{"lesser": np.minimum, "greater": np.maximum, "abs": np.abs, "floor": np.floor, "ceil": np.ceil},
    **{"unary -": np.negative, "quotient": _quotient, "remainder_of": np.fmod},
    "to_int": lambda value: value.astype(np.int64),
    "advance": lambda offset, count, size: offset + count * size,
    "wrapped": lambda index, length: np.where(index < 0, index + length, index),
    "in range": lambda counter, stop, step: np.where(step < 0, counter > stop, counter < stop),
}
PROGRESSIONS: dict[str, Callable[..., Any]] = {
    "+": lambda start, trip, step: start + trip * step,
    "-": lambda start, trip, step: start - trip * step,
    "*": lambda start, trip, step: start * _power(step, trip),
    **dict.fromkeys(("//", "quotient"), lambda start, trip, step: start // _power(step, trip)),
    **dict.fromkeys(("<<", "shift_left"), lambda start, trip, step: start * _power(2, trip * step)),
    **dict.fromkeys((">>", "shift_right"), lambda start, trip, step: start // _power(2, trip * step)),
}
"""A counter's value in some trip, by the operator that each trip applies to it."""
CONDITIONS = ("and", "or", "unary not", "select")
"""The functions of which something can be said though an operand is unknown."""


class TooLargeError(Exception):
    """A value would take too much room or time, or a loop does not end."""


def along(axis: int, values: Array) -> Array:
    return values.reshape([-1 if each == axis else 1 for each in range(RANK)])


def _single(value: int) -> Array:
    return np.full((1,) * RANK, value, np.int64)


_TRUE = np.ones((1,) * RANK, bool)


class Effort:
    """The elements that may still be worked out. Unlike a clock, it gives the same answer on every machine."""

    _PER_OPERATION = 1500  # what the call itself costs, in elements

    def __init__(self, elements: int) -> None:
        self._left = elements

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def spend(self, *arrays: Array) -> tuple[int, ...]:
        """Pay for one operation on these arrays, and give the shape of its result."""
        shape = tuple(map(max, zip(*(array.shape for array in arrays), strict=True)))
        size = math.prod(shape)
        if size > MOST_POINTS or self.is_spent:
            raise TooLargeError
        self._left -= size + self._PER_OPERATION
        return shape


class Values:
    """The formulas' values in one launch. Those of a variant that its changes do not reach are its parent's."""

    def __init__(self, recording: Recording, effort: Effort, *, is_sample: bool = False) -> None:
        """A sample has only the first and the last two blocks along each axis."""
        self.recording, self.effort, self._is_sample = recording, effort, is_sample
        self.changed: frozenset[object] = frozenset()
        """The tokens and loops in which it differs from its parent."""
        self._parent: Values | None = None
        self._replacements: Replacements = {}
        self._known: dict[Formula, Array] = {}

    def variant(self, replacements: Replacements, loops: Collection[Trip]) -> "Values":
        """The values with some tokens changed. `loops` are all of the kernel's, each after those around it."""
        changed: set[object] = set(replacements)
        changed.update(loop for loop in loops if not loop.test.inputs.isdisjoint(changed))
        return self._child(frozenset(changed), replacements)

    def _child(self, changed: frozenset[object], replacements: Replacements) -> "Values":
        child = Values(self.recording, self.effort, is_sample=self._is_sample)
        child._parent, child.changed, child._replacements = self, changed, replacements
        return child

    def of(self, formula: Formula) -> Array:
        """The value of a formula that is known."""
        if formula not in self._known:
            is_inherited = self._parent and formula.inputs.isdisjoint(self.changed)
            self._known[formula] = self._parent.of(formula) if self._parent and is_inherited else self._new(formula)
        return self._known[formula]

    def _new(self, formula: Formula) -> Array:
        match formula:
            case Mention(token=token):
                return self.of(self._replacements[token](formula) if token in self._replacements else formula.value)
            case Applied():
                return self._apply(FUNCTIONS[formula.name], *map(self.of, formula.operands))
            case Counter():
                return self._apply(PROGRESSIONS[formula.operator], *map(self.of, formula.parts))
            case Given():
                return self._given(formula.node)
            case Trip() if formula.depth < _DEEPEST_LOOP and formula.test.is_known:
                return along(len(LAUNCH_AXES) + formula.depth, np.arange(self._trips(formula), dtype=np.int64))
        raise TooLargeError

    def _apply(self, function: Callable[..., Any], *operands: Array) -> Array:
        self.effort.spend(*operands)
        return np.asarray(function(*operands))

    def _given(self, node: ir.Expr) -> Array:
        launch = self.recording.launch
        match node:
            case ir.SpecialRegister(name="thread" | "block"):
                axes, sizes = (THREAD_AXES, launch.block) if node.name == "thread" else (BLOCK_AXES, launch.grid)
                if sizes[node.axis] > MOST_POINTS:
                    raise TooLargeError
                places = np.arange(sizes[node.axis], dtype=np.int64)
                is_sampled = self._is_sample and node.name == "block"
                return along(axes[node.axis], np.union1d(places[:2], places[-2:]) if is_sampled else places)
            case ir.SpecialRegister():
                return _single((launch.block if node.name == "block_dim" else launch.grid)[node.axis])
            case ir.ArrayProperty(handle=ir.Immediate(value=handle)):
                view = self.recording.views[int(handle.real)]
                return _single((view.shape if node.name == "extent" else view.strides)[node.axis])
            case ir.ScalarArgument():
                given = np.asarray(self.recording.scalars[node.number])
            case _:
                assert isinstance(node, ir.Immediate)
                given = np.asarray(node.value, node.type)
        return along(0, given.astype(np.float64 if given.dtype.kind == "f" else np.int64))

    def _trips(self, loop: Trip) -> int:
        """The most trips that any thread makes, and at least 1."""
        length = _PROBED_TRIPS[self._first_idle(loop, _PROBED_TRIPS)]
        return max(self._first_idle(loop, np.arange(length + 1, dtype=np.int64)), 1)

    def _first_idle(self, loop: Trip, trips: Array) -> int:
        """The position of the first of these trips that no thread makes."""
        axis, probe = (
            len(LAUNCH_AXES) + loop.depth,
            self._child(frozenset([loop, *self._replacements]), self._replacements),
        )
        probe._known[loop] = along(axis, trips)  # noqa: SLF001 - it is of this class
        made = probe.of(loop.test).any(axis=tuple(each for each in range(RANK) if each != axis))
        if made.all():
            raise TooLargeError
        return int(made.argmin())

    def may_be(self, condition: Formula, *, wanted: bool = True) -> list[Array]:
        """Masks, all of which are true where a condition may be as `wanted`. What is unknown may be either."""
        match condition:
            case Applied(name="unary not", operands=[inner]):
                return self.may_be(inner, wanted=not wanted)
            case Applied(name="and" | "or", operands=[left, right]):
                sides = self.may_be(left, wanted=wanted), self.may_be(right, wanted=wanted)
                return [*sides[0], *sides[1]] if (condition.name == "and") == wanted else self._either(*sides)
            case Applied(name="select", operands=[test, yes, no]):
                if_true = self.may_be(test) + self.may_be(yes, wanted=wanted)
                return self._either(if_true, self.may_be(test, wanted=False) + self.may_be(no, wanted=wanted))
        if not is_followed(condition):
            return []
        return [self._apply(np.not_equal if wanted else np.equal, self.of(condition), _single(0))]

    def _either(self, one: list[Array], other: list[Array]) -> list[Array]:
        return [self._apply(np.logical_or, self.all_of(one), self.all_of(other))]

    def all_of(self, masks: list[Array]) -> Array:
        return reduce(lambda one, other: self._apply(np.logical_and, one, other), masks or [_TRUE])


def is_followed(formula: Formula) -> bool:
    """Whether a formula can be worked out: it is known, and so is the number of trips of each loop in it."""
    return formula.is_known and all(each.test.is_known for each in formula.inputs if isinstance(each, Trip))
