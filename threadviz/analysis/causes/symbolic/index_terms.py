"""Takes an index apart: `x + y * cols` is `x` in steps of 1 and `y` in steps of `cols`, each with its range."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.polynomials import AXES, Polynomial, built_in, built_in_atom
from threadviz.model.launch import Launch

TermKind = Literal["global", "thread", "block", "other"]


@dataclass(frozen=True)
class IndexTerm:
    """`stride * (unit + shift)`, as one of the terms of an index. The ranges are those of `unit`."""

    unit: Polynomial
    """A number that counts in ones."""
    stride: int
    kind: TermKind = "other"
    """Whether `unit` is a thread's place in the whole grid, a `threadIdx`, a `blockIdx`, or anything else."""
    axis: int = 0
    launched: float = math.inf
    """How many values the launch gives the unit."""
    low: float = -math.inf
    high: float = math.inf
    """The least and the greatest value that the launch and the guards allow."""
    ceiling: Guard | None = None
    """The tightest guard that limits the unit from above."""
    allowed: float = math.inf
    """How many values, from 0, the `ceiling` allows."""
    room: int = 0
    """How many values the array has room for."""
    shift: int = 0
    """What is added to the unit, such as -1 in `a[y - 1, x]`."""

    @property
    def wanted(self) -> int:
        """How many values the kernel is ready for."""
        return int(min(self.allowed, self.room))

    @property
    def unbounded(self) -> bool:
        """Whether one end of the unit's range is not known."""
        return math.inf in (self.high, -self.low)

    @property
    def stopped_by_ceiling(self) -> bool:
        """Whether it is a guard, and not the launch, that sets the unit's greatest value."""
        return self.ceiling is not None and self.high == self.allowed - 1

    @property
    def least(self) -> float:
        """The least that `stride * unit` can be."""
        return min(self.low * self.stride, self.high * self.stride)

    @property
    def greatest(self) -> float:
        """The most that `stride * unit` can be."""
        return max(self.low * self.stride, self.high * self.stride)


def guarded(term: IndexTerm, guards: tuple[Guard, ...]) -> IndexTerm:
    """The term, with its range narrowed by the guards that test its unit alone."""
    for guard in guards:
        factor = guard.excess.multiple_of(term.unit)
        if factor > 0 and (allowed := -guard.excess.constant // factor + 1) < term.allowed:
            term = replace(term, ceiling=guard, allowed=allowed, high=min(term.high, allowed - 1))
        elif factor < 0:
            term = replace(term, low=max(term.low, -(guard.excess.constant // factor)))
    return term


def global_index(launch: Launch, axis: int) -> Polynomial:
    """A thread's place in the whole grid, along one axis."""
    return built_in("threadIdx", AXES[axis]) + built_in("blockIdx", AXES[axis]).times(launch.block[axis])


def _launched_term(unit: Polynomial, stride: int, kind: TermKind, axis: int, launched: int) -> IndexTerm:
    return IndexTerm(unit, stride, kind, axis, launched, low=0, high=launched - 1)


def split(index: Polynomial, guards: tuple[Guard, ...], launch: Launch) -> list[IndexTerm]:
    """The terms of an index, smallest stride first. They have no `room` or `shift` yet."""
    strides = {atom: int(factor) for (atom,), factor in index.terms.items()}
    terms = []
    for axis, letter in enumerate(AXES):
        threads, blocks = launch.block[axis], launch.grid[axis]
        by_thread = strides.pop(built_in_atom("threadIdx", letter), 0)
        by_block = strides.pop(built_in_atom("blockIdx", letter), 0)
        if by_thread and by_block == by_thread * threads:
            terms.append(_launched_term(global_index(launch, axis), by_thread, "global", axis, threads * blocks))
            continue
        if by_thread:
            terms.append(_launched_term(built_in("threadIdx", letter), by_thread, "thread", axis, threads))
        if by_block:
            terms.append(_launched_term(built_in("blockIdx", letter), by_block, "block", axis, blocks))
    terms += [IndexTerm(Polynomial.of(atom), stride) for atom, stride in strides.items()]
    return sorted((guarded(term, guards) for term in terms), key=lambda term: abs(term.stride))


def nest(index: Polynomial, extent: int, guards: tuple[Guard, ...], launch: Launch) -> list[IndexTerm] | None:
    """The terms of an index with their `room` and `shift`, as the column, the row and so on of `extent` elements.

    It is None where the strides do not nest: each must be positive, and divide the next.
    """
    terms = split(index, guards, launch)
    if not terms:
        return []
    strides = [term.stride for term in terms]
    if min(strides) < 0 or len(set(strides)) < len(strides):
        return None
    outer_strides = [*strides[1:], extent]
    unshared, nested = int(index.constant), []
    for term, outer_stride in reversed(list(zip(terms, outer_strides, strict=True))):
        if outer_stride % term.stride:
            return None
        # The nearest row takes the constant, so that `y * cols + x - 1` is a step left, and not a row up.
        shift = unshared // term.stride if term is terms[0] else round(unshared / term.stride)
        unshared -= shift * term.stride
        nested.append(replace(term, room=outer_stride // term.stride, shift=shift))
    return nested[::-1]


def nested_terms(access: SymbolicAccess, launch: Launch) -> list[IndexTerm]:
    """The terms of all the subscripts of an access, fastest first. There are none unless every subscript nests."""
    if not access.subscripts:
        return []
    terms: list[IndexTerm] = []
    for index, extent in zip(access.subscripts, access.extents, strict=True):
        nested = nest(index, extent, access.guards, launch)
        if nested is None:
            return []
        terms = nested + terms
    return terms


def plainly_guarded(access: SymbolicAccess, terms: list[IndexTerm]) -> bool:
    """Whether the terms' ranges are all that decides which threads reach the access."""

    def accounted_for(guard: Guard) -> bool:
        if guard.excess.terms:
            return any(guard.excess.multiple_of(term.unit) for term in terms)
        return guard.understood or not guard.excess.follows("thread", "block", "data")

    return all(accounted_for(guard) for guard in access.guards if not guard.of_loop)
