"""A block that suits a kernel's tiles and warps, and the part of the data that one block covers."""

import math
from collections.abc import Iterator
from fractions import Fraction

from threadviz.guessing.shapes import Axis, Shapes
from threadviz.guessing.terms import Sum, built_in, constant, of, operate
from threadviz.guessing.usage import Usage
from threadviz.model.launch import MAX_BLOCK, Dim3


def guess_block(usage: Usage, shapes: Shapes) -> tuple[Dim3, bool]:
    """Also whether the kernel demands it. If not, it is small, so that every cell can show its thread."""
    sides, demanded = dict.fromkeys("xyz", 1), False
    for axis, found in shapes.axes.items():
        if f"threadIdx.{axis}" not in usage.indices:
            continue
        flat = len(shapes.used) == 1
        side = _tile(usage, found, axis) or (0 if flat else shapes.lanes(axis))
        side = side or min(_shared_sides(usage, axis), default=0)
        if not side and axis == "x":  # an unrolled reduction compares the thread with half of the block
            half = usage.bound(built_in("threadIdx", axis)) if usage.shared else None
            side = max(2 * int(half.number or 0) if half else 0, (64 if flat else 32) * usage.warps)
        large = (found.extent.number or 0) > (256 if flat else 32)
        demanded |= bool(side)
        usual = (256 if large else 8) if flat else 16 if large and len(shapes.used) == 2 else 4
        sides[axis] = min(side or usual, getattr(MAX_BLOCK, axis))
    while math.prod(sides.values()) > usage.most_threads:
        sides[max("zyx", key=sides.__getitem__)] //= 2
    return Dim3(*sides.values()), demanded


def covered(found: Axis, axis: str) -> Sum:
    """The elements along an axis that one block takes."""
    step, threads = found.index.over(built_in("blockIdx", axis)), built_in("blockDim", axis)
    if not found.index.names("thread"):
        return step if step and not step.varying else constant(1)
    # A step of 1 is `blockIdx.x + threadIdx.x`: a slip, which the grid must not make up for.
    return threads if step.varying or not step or step.number == 1 else step


def grid_formula(usage: Usage, shapes: Shapes) -> str:
    sides = dict.fromkeys("xyz", "1")
    for axis, found in shapes.axes.items():
        if f"blockIdx.{axis}" in usage.indices:
            step = operate("max", covered(found, axis), constant(1))
            sides[axis] = str(operate("//", found.extent + step - constant(1), step))
    return ", ".join(sides.values())


def _tile(usage: Usage, found: Axis, axis: str) -> int:
    """As in `blockIdx.x * 16 + threadIdx.x`. A loop that goes on through the tile steps by the block."""
    side, thread = found.index.over(built_in("blockIdx", axis)).number, built_in("threadIdx", axis)
    per_thread = found.index.over(thread).number
    if not (side and per_thread and side > per_thread > 0):
        return 0
    for counter, step in usage.steps.items():
        through = usage.bound(of(counter)) == constant(side)
        if through and 1 < (step.number or 0) < side and (axis == "y" or "threadIdx.y" not in usage.indices):
            return int(step.number or 0)
    return min([int(side / per_thread), *_shared_sides(usage, axis)] if side > 32 else [int(side / per_thread)])


def _shared_sides(usage: Usage, axis: str) -> Iterator[int]:
    """For each access to a static shared array, the block that it leaves room for."""
    thread, threads = built_in("threadIdx", axis), built_in("blockDim", axis)
    for memory in usage.shared.values():
        for subscripts in memory.subscripts if memory.shape else ():
            shape = memory.shape or ()
            # C's subscripts are flat here, so each axis is found again by its stride.
            flat = len(subscripts) != len(shape)
            for at, length in enumerate(shape):
                stride = math.prod(shape[at + 1 :]) if flat else 1
                index = subscripts[0 if flat else at]
                step = (index.over(thread).number or Fraction()) / stride
                if step < 1 or step.denominator > 1 or step >= length:
                    continue
                others = index.names("thread") != [f"threadIdx.{axis}"] and len(shape) == 1
                room = length // (step + (index.over(threads).number or Fraction()) / stride)
                room = math.isqrt(room) if others else room
                halo = any(each.where(lambda product, _: not product) for parts in memory.subscripts for each in parts)
                if room > 0:
                    yield 1 << (room.bit_length() - 1) if halo or (room > 8 and room % 8 == 1) else room
