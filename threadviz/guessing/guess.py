"""Puts a `Proposal` together from how a kernel uses its parameters."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from threadviz.guessing.formulas import evaluate
from threadviz.guessing.launches import covered, grid_formula, guess_block
from threadviz.guessing.proposal import COUNT, INDICES, RANDOM, SHARED, ZEROS, Proposal, Setting, sides_of
from threadviz.guessing.shapes import Shapes, is_called
from threadviz.guessing.terms import Sum, built_in, constant, operate
from threadviz.guessing.usage import ArrayUsage, Usage
from threadviz.model.errors import KernelError
from threadviz.model.kernel import KernelSource
from threadviz.model.launch import Dim3

_FEW = 8
_USUAL = {r"c|ch|.*channels?": 3, r".*(bins?|buckets)(_?count)?": 8, r"r|.*(radius|offset|pad|shift|stride|step).*": 2}


def propose(kernel: KernelSource, usage: Usage, names: tuple[Any, ...], macros: Mapping[str, int]) -> Proposal:
    shapes = Shapes(usage)
    block, demanded = guess_block(usage, shapes)
    candidates = {name: shapes.candidates(name) for name in usage.arrays}
    sides = [side for found in candidates.values() for shape in found for side in shape]
    sides = [each for axis, found in shapes.axes.items() for each in (found.extent, covered(found, axis))] + sides
    wanted = [name for side in (*sides, *shapes.pitches.values()) for name in side.names("parameter")]
    ordered = dict.fromkeys([*(name for name in usage.scalars if name in wanted), *wanted])
    sizes = _sizes(usage, shapes, block, [name for name in ordered if name not in shapes.pitches])

    known = sizes | sides_of("blockDim", block) | sides_of("gridDim", Dim3(2, 2, 2))
    known |= {name: _count([pitch], known) for name, pitch in shapes.pitches.items()}
    chosen = {
        name: max(found, key=lambda shape: (_count(shape, known), len(shape))) for name, found in candidates.items()
    }
    for name, shape in chosen.items():
        if not _count(shape, known):  # it is no formula, such as one with a bit mask
            chosen[name] = [shapes.extent(None)]
    largest = max(chosen.values(), key=lambda shape: _count(shape, known), default=[shapes.extent(None)])

    settings = {name: _array(usage, name, chosen, kernel.language == "python") for name in chosen}
    for name, dtype in usage.scalars.items():
        if name not in sizes:
            length = _product(largest) if "int" in dtype and is_called(name, "length") else None
            for role, axis in (("x", "x"), ("y", "y"), ("pitch", "x")):
                if "int" in dtype and is_called(name, role) and {"x", "y"} <= shapes.axes.keys():
                    length = shapes.axes[axis].extent
            plain = "1" if dtype == "bool" else str(_usual(name, 2)) if "int" in dtype else _real(name)
            settings[name] = Setting(str(shapes.pitches.get(name) or length or plain), dtype)
    settings |= {name: Setting(str(value), "int32") for name, value in macros.items()}
    if shared := _shared_bytes(usage, shapes):
        settings[SHARED] = Setting(shared, "int64")

    # A kernel that never asks for its block is launched as one, with a thread for each element.
    alone = {axis: f.extent for axis, f in shapes.axes.items() if not demanded and _is_alone(usage, axis, f.extent)}
    if _count(list(alone.values()), known) > usage.most_threads:
        alone = {}
    flat = [name for name, shape in chosen.items() if len(shape) > usage.arrays[name].axes]
    return Proposal(
        kernel,
        names,
        sizes,
        settings,
        grid_formula(usage, shapes),
        ", ".join(str(alone.get(axis, side)) for axis, side in zip("xyz", block, strict=True)),
        tuple(macros),
        {name: str(_product(chosen[name][1:])) for name in flat if kernel.language == "python"},
        _remarks(usage, shapes),
        tuple(
            name
            for name, memory in usage.arrays.items()
            if any(each.names("data") for subscripts in memory.subscripts for each in subscripts)
        ),
    )


def _is_alone(usage: Usage, axis: str, extent: Sum) -> bool:
    only_threads = f"threadIdx.{axis}" in usage.indices and f"blockIdx.{axis}" not in usage.indices
    strides = any(f"blockDim.{axis}" in step.names("launch") for step in usage.steps.values())
    return only_threads and not strides and (extent.number or 0) <= 1024


def _usual(name: str, otherwise: int) -> int:
    return next((value for names, value in _USUAL.items() if re.fullmatch(names, name, re.IGNORECASE)), otherwise)


def _real(name: str) -> str:
    """The ends of a range must differ, and hold the random values."""
    return "0.0" if re.search(r"min|^lo", name, re.I) else "1.0" if re.search(r"max|^hi", name, re.I) else "2.0"


def _product(shape: list[Sum]) -> Sum:
    return math.prod(shape, start=constant(1))


def _count(shape: list[Sum], known: Mapping[str, int]) -> int:
    try:
        return max(int(math.prod(evaluate(str(side), known, "")[0] for side in shape)), 0)
    except KernelError:
        return 0


def _sizes(usage: Usage, shapes: Shapes, block: Dim3, names: list[str]) -> dict[str, int]:
    """A guard is put to work by a size that ends inside a block. With no guard, the kernel may rely on whole blocks."""
    tiled = bool(usage.shared) and len(shapes.used) > 1
    sizes = {name: _usual(name, 2 * block.x if tiled else 5 if len(shapes.used) > 1 else 7) for name in names}
    by_axis: dict[str, int] = {}
    settled: set[str] = set()
    for axis, found in shapes.axes.items():
        step = _count([covered(found, axis)], sizes | sides_of("blockDim", block)) or 1
        if not usage.indices:
            size = 16
        elif f"blockIdx.{axis}" not in usage.indices:
            exact = usage.shared or usage.warps or len(shapes.used) > 1 or 2 * block.x > usage.most_threads
            size = step if exact else 2 * step
        elif step == 1:
            size = 6
        elif found.guarded:
            size = step * (5 if axis == "x" else 3) // 2
        else:
            size = step * (4 if len(shapes.used) == 1 and step < 64 else 2)
        by_axis[axis], mentioned = size, found.extent.names("parameter")
        if len(mentioned) == 1 and mentioned[0] not in settled:
            # For a guard such as `i < n / 4`.
            share = _count([found.extent], {mentioned[0]: 1024}) / 1024
            sizes[mentioned[0]] = round(size / share) if 0 < share < 0.9 else size
        elif len(mentioned) > 1:
            sizes |= {name: _usual(name, 6 if is_called(name, "y") else 10) for name in {*mentioned} - settled}
        settled.update(mentioned)
    return sizes | {name: by_axis[axis] for name, axis in shapes.along.items() if name in sizes.keys() - settled}


def _array(usage: Usage, name: str, chosen: Mapping[str, list[Sum]], exact_axes: bool) -> Setting:
    memory, shape = usage.arrays[name], chosen[name]
    shape = [_product(shape)] if exact_axes and len(shape) > memory.axes else shape
    subscripted = [
        _reach(other, target, chosen[other][at] if target.axes > 1 else _product(chosen[other]))
        for other, target in usage.arrays.items()
        for subscripts in target.subscripts
        for at, subscript in enumerate(subscripts)
        if any(leaf.op == name for leaf in subscript.leaves) and not subscript.names("loop")
    ]
    subscripted += [
        constant(min(target.shape[0], _FEW)) if target.shape else built_in("blockDim", "x")
        for target in usage.shared.values()
        for subscripts in target.subscripts
        if not subscripted and any(leaf.op == name for leaf in subscripts[0].leaves)
    ]
    whole = "int" in memory.dtype
    fill = ZEROS if not memory.read else COUNT if not subscripted else INDICES if whole else RANDOM
    below = str(subscripted[0] if subscripted else _product(shape))
    return Setting(", ".join(map(str, shape)), memory.dtype, fill, below)


def _reach(name: str, target: ArrayUsage, length: Sum) -> Sum:
    """Indices into a histogram must repeat, or a missing atomic would not show."""
    counts = target.written and (target.read or is_called(name, "histogram"))
    return operate("min", length, constant(_FEW)) if counts else length


def _shared_bytes(usage: Usage, shapes: Shapes) -> str:
    dynamic = [memory for memory in usage.shared.values() if memory.shape is None]
    if not dynamic:
        return ""
    item = max(np.dtype(memory.dtype).itemsize for memory in dynamic)
    threads = " * ".join(f"blockDim.{axis}" for axis in shapes.used)
    subscripts = [each for memory in dynamic for parts in memory.subscripts for each in parts]
    own = [each for each in subscripts if each.names("loop") or each.number == 0]
    own += [each for each in subscripts if each == built_in("threadIdx", "x")]
    limits = sorted({name for each in subscripts for name in (usage.bound(each.varying) or each).names("parameter")})
    if limits:
        return f"{item} * (2 * {threads} + {' + '.join(limits)})"
    return f"{item} * {threads}" if {*own} == {*subscripts} else f"{item} * 4 * {threads}"


def _remarks(usage: Usage, shapes: Shapes) -> tuple[str, ...]:
    loose = {
        f"`{name}`": None
        for axis, found in shapes.axes.items()
        if not found.guarded and found.index.names("thread") and f"blockIdx.{axis}" in usage.indices
        for name in found.extent.names("parameter")
    }
    if loose:
        return (
            f"No guard on {' or '.join(loose)} was seen, so the guess fills whole blocks. Try a size that does not.",
        )
    if usage.indices and not any(name.startswith("blockIdx") for name in usage.indices):
        return ("The kernel does not use `blockIdx`, so the guess is one block.",)
    return ()
