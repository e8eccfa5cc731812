"""Puts a `Proposal` together from how a kernel uses its parameters."""

import math
from collections.abc import Mapping
from contextlib import suppress

from threadviz.analysis.causes.symbolic.polynomials import AXES, Polynomial, built_in, parameter
from threadviz.guessing.contents import usual_fill, with_index_limits
from threadviz.guessing.dense import with_dense_shapes
from threadviz.guessing.formulas import number_of
from threadviz.guessing.host.values import HostLaunch
from threadviz.guessing.launched import with_launch
from threadviz.guessing.launches import GuessedBlock, covered_by_block, grid_formula, guess_block
from threadviz.guessing.proposal import SHARED, ParameterType, Proposal, Setting, flattened, sides_of
from threadviz.guessing.roles import is_called, usual_float, usual_integer
from threadviz.guessing.shapes import Shape, Shapes
from threadviz.guessing.sizes import element_count, guess_sizes
from threadviz.guessing.usage import KernelUsage, Usage
from threadviz.model.errors import KernelError
from threadviz.model.halves import dtype_named
from threadviz.model.kernel import KernelSource
from threadviz.model.launch import MAX_BLOCK_THREADS, Dim3

_PLAIN_INTEGER = 2  # for a parameter of which nothing is known. With 0 or 1, its effect might not show
_SOME_GRID = Dim3(2, 2, 2)  # enough to compare shapes that mention `gridDim`


def propose(
    kernel: KernelSource, found: KernelUsage, macros: Mapping[str, int], launch: HostLaunch | None = None
) -> Proposal:
    """The guess for a kernel. `macros` has values for those that its source leaves undefined."""
    usage, shapes = found.usage, Shapes(found.usage)
    proposal = _from_kernel(kernel, found, shapes, macros)
    if launch:
        proposal = with_launch(proposal, launch, usage, shapes)
    return with_index_limits(with_dense_shapes(proposal, usage), usage)


def is_reached(proposal: Proposal) -> bool:
    """Whether the host code comes to the proposal's launch, for its first sizes."""
    with suppress(KernelError):
        known = proposal.numbers(proposal.sizes)
        return all(number_of(each, known) != 0 for each in proposal.conditions)
    return False


def _from_kernel(kernel: KernelSource, found: KernelUsage, shapes: Shapes, macros: Mapping[str, int]) -> Proposal:
    usage = found.usage
    block = guess_block(usage, shapes)
    candidates = {name: shapes.candidates(name) for name in usage.arrays}
    sizes = guess_sizes(usage, shapes, block.sides, _size_names(usage, shapes, candidates))

    known = sizes | sides_of("blockDim", block.sides) | sides_of("gridDim", _SOME_GRID)
    known |= {name: element_count([pitch], known) for name, pitch in shapes.pitches.items()}
    chosen = {name: _largest(each, known) or [shapes.default_extent] for name, each in candidates.items()}
    largest = max(chosen.values(), key=lambda shape: element_count(shape, known), default=[shapes.default_extent])

    # A Numba kernel that works out a flat index needs a flat array, which is then drawn at its width.
    flat = [name for name in chosen if kernel.language == "python" and len(chosen[name]) > usage.arrays[name].axes]
    settings = {name: _array_setting(usage, name, chosen, flat=name in flat) for name in chosen}
    for name, dtype in usage.scalars.items():
        if name not in sizes:
            settings[name] = Setting(_scalar_formula(name, usage, shapes, largest), dtype)
    settings |= {name: Setting(str(value), "int32") for name, value in macros.items()}
    if shared_bytes := _shared_bytes_formula(usage, shapes):
        settings[SHARED] = Setting(shared_bytes, "int64")

    unguarded = _unguarded_extents(usage, shapes)
    return Proposal(
        kernel,
        found.argument_names,
        sizes,
        settings,
        grid=grid_formula(usage, shapes),
        block=_block_formula(usage, shapes, block, known),
        macros=tuple(macros),
        widths={name: str(_product(chosen[name][1:])) for name in flat},
        types={name: _parameter_type(usage, name) for name in flattened(found.argument_names)},
        axes="".join(shapes.used_axes),
        unguarded=tuple(dict.fromkeys(name for each in unguarded.values() for name in each.names("parameter"))),
        ends_inside=_ending_inside(shapes, unguarded, known, macros),
        one_block=bool(usage.built_ins) and not any(name.startswith("blockIdx") for name in usage.built_ins),
        subscript_names={
            name: tuple(sorted({scalar for each in array.subscripts for scalar in each.names("parameter")}))
            for name, array in (usage.arrays | usage.shared).items()
        },
        indirect=tuple(
            name for name, array in usage.arrays.items() if any(each.names("data") for each in array.subscripts)
        ),
    )


def _product(shape: Shape) -> Polynomial:
    return math.prod(shape, start=Polynomial(1))


def _size_names(usage: Usage, shapes: Shapes, candidates: Mapping[str, list[Shape]]) -> list[str]:
    """The names that the launch and the shapes depend on. The kernel's own parameters come first, in their order."""
    formulas = [each for axis, found in shapes.axes.items() for each in (found.extent, covered_by_block(found, axis))]
    formulas += [side for array_shapes in candidates.values() for shape in array_shapes for side in shape]
    formulas += shapes.pitches.values()
    wanted = [name for formula in formulas for name in formula.names("parameter")]
    ordered = dict.fromkeys([*(name for name in usage.scalars if name in wanted), *wanted])
    return [name for name in ordered if name not in shapes.pitches]


def _largest(candidates: list[Shape], known: Mapping[str, int]) -> Shape | None:
    """The shape with the most elements, and then the most axes. None if none is a formula, as with a bit mask."""
    shape = max(candidates, key=lambda shape: (element_count(shape, known), len(shape)))
    return shape if element_count(shape, known) else None


def _scalar_formula(name: str, usage: Usage, shapes: Shapes, largest: Shape) -> str:
    """The value of a scalar parameter that no shape depends on. `largest` is the shape of the largest array."""
    if name in shapes.pitches:
        return str(shapes.pitches[name])
    for found in shapes.axes.values():
        if parameter(name) in usage.bounds.get(found.index, ()):  # a second limit of the same index
            return str(found.extent)
    if "int" not in (dtype := usage.scalars[name]):
        return "1" if dtype == "bool" else str(usual_float(name))
    if is_called(name, "threads") and "tile" not in name.lower():
        return "blockDim.x"
    if "x" in shapes.axes and "y" in shapes.axes:
        for role, axis in (("pitch", "x"), ("y", "y"), ("x", "x")):
            if is_called(name, role):
                return str(shapes.axes[axis].extent)
    return str(_product(largest) if is_called(name, "length") else usual_integer(name, _PLAIN_INTEGER))


def _block_formula(usage: Usage, shapes: Shapes, block: GuessedBlock, known: Mapping[str, int]) -> str:
    """The block's three sides. A kernel that never asks for its block gets one, with a thread for each element."""
    extents = {
        axis: found.extent
        for axis, found in shapes.axes.items()
        if not block.demanded and _needs_a_thread_per_element(usage, axis, found.extent)
    }
    if element_count(list(extents.values()), known) > usage.most_threads:
        extents = {}
    return ", ".join(str(extents.get(axis, side)) for axis, side in zip(AXES, block.sides, strict=True))


def _needs_a_thread_per_element(usage: Usage, axis: str, extent: Polynomial) -> bool:
    one_block = f"threadIdx.{axis}" in usage.built_ins and f"blockIdx.{axis}" not in usage.built_ins
    loops_by_block = any(f"blockDim.{axis}" in step.names("launch") for step in usage.steps.values())
    return one_block and not loops_by_block and (extent.number or 0) <= MAX_BLOCK_THREADS


def _array_setting(usage: Usage, name: str, chosen: Mapping[str, Shape], *, flat: bool) -> Setting:
    shape = [_product(chosen[name])] if flat else chosen[name]
    return Setting(", ".join(map(str, shape)), usage.arrays[name].dtype, usual_fill(usage, name))


def _shared_bytes_formula(usage: Usage, shapes: Shapes) -> str:
    """The size of dynamic shared memory, or "" if the kernel has none. It errs on the large side."""
    dynamic = [array for array in usage.shared.values() if array.shape is None]
    if not dynamic:
        return ""
    item = max(dtype_named(array.dtype).itemsize for array in dynamic)
    threads = " * ".join(f"blockDim.{axis}" for axis in shapes.used_axes)
    subscripts = [subscript for array in dynamic for subscript in array.subscripts]
    limits = sorted({name for each in subscripts for name in (usage.bound(each.varying) or each).names("parameter")})
    if limits:
        return f"{item} * (2 * {threads} + {' + '.join(limits)})"
    one_per_thread = all(each.names("loop") or not each or each == built_in("threadIdx", "x") for each in subscripts)
    return f"{item} * {threads}" if one_per_thread else f"{item} * 4 * {threads}"


def _parameter_type(usage: Usage, name: str) -> ParameterType | None:
    if array := usage.arrays.get(name):
        return ParameterType(array.dtype, array.axes, usage.declared)
    return ParameterType(usage.scalars[name], 0, usage.declared) if usage.declared or name in usage.mentioned else None


def _unguarded_extents(usage: Usage, shapes: Shapes) -> dict[str, Polynomial]:
    """The extent of each axis along which the threads of the last block could overshoot the data."""
    return {
        axis: found.extent
        for axis, found in shapes.axes.items()
        if not found.guarded and found.index.names("thread") and f"blockIdx.{axis}" in usage.built_ins
    }


def _ending_inside(
    shapes: Shapes, extents: Mapping[str, Polynomial], known: Mapping[str, int], macros: Mapping[str, int]
) -> dict[str, int]:
    """The sizes and the macros in those of the `extents` that do not fill whole blocks."""
    found: dict[str, int] = {}
    for axis, extent in extents.items():
        step = element_count([covered_by_block(shapes.axes[axis], axis)], known)
        if step and element_count([extent], known) % step:
            found |= {name: known[name] for name in extent.names("parameter") if name in known}
            found |= {name: value for name, value in macros.items() if value == extent.number}
    return found
