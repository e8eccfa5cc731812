"""Takes an index apart: `x + y * cols` is `x` in steps of 1 and `y` in steps of `cols`, each with its range."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.linear import AXES, Guard, Linear, unknown
from threadviz.model.launch import Launch

Kind = Literal["global", "thread", "block", "other"]


@dataclass(frozen=True)
class IndexTerm:
    """A number that counts in ones: a thread's place along one axis of the grid or of its block, or anything else."""

    unit: Linear
    stride: int
    kind: Kind = "other"
    axis: int = 0
    launched: float = math.inf
    """How many values the launch gives it."""
    low: float = -math.inf
    high: float = math.inf
    """The least and the most that the launch and the guards allow."""
    ceiling: Guard | None = None
    allowed: float = math.inf
    """How many values, from 0, its `ceiling` allows."""
    room: int = 0
    """How many values the array has room for."""
    shift: int = 0
    """What is added to it, as in `a[y - 1, x]`."""

    @property
    def wanted(self) -> int:
        """How many values the kernel is ready for."""
        return int(min(self.allowed, self.room))


def guarded(part: IndexTerm, guards: tuple[Guard, ...]) -> IndexTerm:
    for guard in guards:
        factor = guard.excess.multiple_of(part.unit)
        if factor > 0 and (allowed := -guard.excess.constant // factor + 1) < part.allowed:
            part = replace(part, ceiling=guard, allowed=allowed, high=min(part.high, allowed - 1))
        elif factor < 0:
            part = replace(part, low=max(part.low, -(guard.excess.constant // factor)))
    return part


def global_index(launch: Launch, axis: int) -> Linear:
    return unknown(f"thread_{AXES[axis]}") + unknown(f"block_{AXES[axis]}").times(launch.block[axis])


def _counting(unit: Linear, stride: int, kind: Kind, axis: int, launched: int) -> IndexTerm:
    return IndexTerm(unit, stride, kind, axis, launched, low=0, high=launched - 1)


def split(index: Linear, guards: tuple[Guard, ...], launch: Launch) -> list[IndexTerm]:
    """Smallest stride first."""
    terms, parts = dict(index.terms), []
    for axis, letter in enumerate(AXES):
        threads, blocks = launch.block[axis], launch.grid[axis]
        by_thread, by_block = terms.pop(f"thread_{letter}", 0), terms.pop(f"block_{letter}", 0)
        if by_thread and by_block == by_thread * threads:
            parts.append(_counting(global_index(launch, axis), by_thread, "global", axis, threads * blocks))
            continue
        if by_thread:
            parts.append(_counting(unknown(f"thread_{letter}"), by_thread, "thread", axis, threads))
        if by_block:
            parts.append(_counting(unknown(f"block_{letter}"), by_block, "block", axis, blocks))
    parts += [IndexTerm(unknown(name), factor) for name, factor in terms.items()]
    return sorted((guarded(part, guards) for part in parts), key=lambda part: abs(part.stride))


def nest(index: Linear, extent: int, guards: tuple[Guard, ...], launch: Launch) -> list[IndexTerm] | None:
    """The parts with their room, if they read as the column, the row and so on of an array of this extent."""
    parts = split(index, guards, launch)
    if not parts:
        return []
    strides, rest, nested = [part.stride for part in parts], index.constant, []
    if min(strides) < 0 or len(set(strides)) < len(strides):
        return None
    for part, outer in reversed(list(zip(parts, [*strides[1:], extent], strict=True))):
        if outer % part.stride:
            return None
        shift = rest // part.stride if part is parts[0] else round(rest / part.stride)
        rest -= shift * part.stride
        nested.append(replace(part, room=outer // part.stride, shift=shift))
    return nested[::-1]


def layout(access: SymbolicAccess, launch: Launch) -> list[IndexTerm] | None:
    """The parts of all its subscripts, fastest first, if each subscript nests."""
    if not access.subscripts:
        return None
    each = [nest(*pair, access.guards, launch) for pair in zip(access.subscripts, access.extents, strict=True)]
    return None if None in each else [part for parts in reversed(each) for part in parts or ()]


def plainly_guarded(access: SymbolicAccess, parts: list[IndexTerm]) -> bool:
    """Whether the parts' ranges tell the whole story of which threads get there."""
    return all(
        any(guard.excess.multiple_of(part.unit) for part in parts)
        if guard.excess.terms
        else guard.understood or not guard.excess.follows("thread", "block", "data")
        for guard in access.guards
        if not guard.of_loop
    )
