"""The shapes that a kernel's guards and strides say its arrays have.

They never come from the addresses that it really reaches, since that would make every kernel look right.
"""

import re
from dataclasses import dataclass
from fractions import Fraction

from threadviz.guessing.terms import Sum, built_in, constant, of, operate, parameter, total
from threadviz.guessing.usage import Usage

_NAMES = {
    "x": r".*(width|cols?|columns)|w|n_?x|.*(size|dim)_?x|x_?(size|dim)",
    "y": r".*(height|rows?)|h|n_?y|m|.*(size|dim)_?y|y_?(size|dim)",
    "z": r".*(depth|slices)|d|n_?z|.*(size|dim)_?z|z_?(size|dim)",
    "length": r"n|n_?(um|elem|item|point).*|.*(size|len|length|count|elements|total)",
    "pitch": r".*(pitch|stride|step).*|ld.?",
    "histogram": r".*(hist|bin|bucket|count).*",
    "bins": r".*(bins?|buckets|classes)(_?count)?",
}


def is_called(name: str, role: str) -> bool:
    return re.fullmatch(_NAMES[role], name, re.IGNORECASE) is not None


@dataclass(frozen=True)
class Axis:
    """How one axis of the launch lies over the data."""

    extent: Sum
    index: Sum
    """The varying part of the index that runs along it."""
    guarded: bool
    """Whether the kernel compares the index with the extent, or takes the extent for no other evident purpose."""


class Shapes:
    def __init__(self, usage: Usage) -> None:
        self._usage = usage
        self._integers = [name for name, dtype in usage.scalars.items() if "int" in dtype]
        self.used = [axis for axis in "xyz" if any(name.endswith(f"Idx.{axis}") for name in usage.indices)] or ["x"]
        self.pitches: dict[str, Sum] = {}
        """The values of parameters that are only the distance between rows."""
        self.along: dict[str, str] = {}
        """The axis of the launch that each stride is the length of."""
        self._subscripts = [each for memory in usage.arrays.values() for parts in memory.subscripts for each in parts]
        self._tiles = {
            factor
            for each in self._subscripts
            for product, factor in each.terms
            if [atom.kind for atom in product] == ["block"]
        }
        self._tiles |= {Fraction(side) for memory in usage.shared.values() for side in (memory.shape or ())[1:]}
        self.axes: dict[str, Axis] = {}
        for axis in self.used:
            self.axes[axis] = self._axis(axis)

    def candidates(self, name: str) -> list[list[Sum]]:
        """A shape for each of its accesses. The array must be as large as the largest."""
        memory, found = self._usage.arrays[name], []
        for subscripts in memory.subscripts or [()]:
            if memory.axes == 1 and subscripts and not memory.declared:
                shape = self._flat(subscripts[0])
                binned = subscripts[0].names("data") and is_called(name, "histogram") and shape == [self.extent(None)]
                found.append([parameter("num_bins")] if binned else shape)
            else:
                parts = [*subscripts, *[None] * memory.axes][: memory.axes]
                found.append([memory.declared.get(at) or self.extent(part) for at, part in enumerate(parts)])
        return found if memory.subscripts or memory.axes > 1 or memory.declared else [self._whole()]

    def lanes(self, axis: str) -> int:
        """The block's side, where the kernel writes it out, as in `threadIdx.y * 32 + threadIdx.x`. Otherwise 0."""
        parts = (part for each in self._subscripts for part in self._parts(each.varying))
        sides = (int(stride.number or 0) for index, stride in parts if stride and index == built_in("threadIdx", axis))
        return min(filter(None, sides), default=0)

    def _whole(self) -> list[Sum]:
        return [axis.extent for axis in reversed(self.axes.values())]

    def _leader(self, axis: str) -> str:
        return f"blockIdx.{axis}" if f"blockIdx.{axis}" in self._usage.indices else f"threadIdx.{axis}"

    def _runs_along(self, index: Sum, axis: str) -> bool:
        return self._leader(axis) in {atom.text for atom in index.atoms}

    def _axis(self, axis: str) -> Axis:
        def fits(index: Sum) -> bool:
            return [each for each in "xyz" if self._runs_along(index, each)] == [axis]

        def merit(index: Sum) -> tuple[bool, ...]:
            threads, sized = index.names("thread"), bool((self._usage.bound(index) or Sum()).atoms)
            return f"threadIdx.{axis}" in threads, bool(threads), sized, not index.names("loop")

        for index in sorted(filter(fits, self._usage.bounds), key=merit, reverse=True):
            bound = self._usage.bound(index)
            if bound and (bound.atoms or index.names("block") or not self._usage.shared):
                return Axis(bound, index, True)
        parts = [part for each in self._subscripts for part in self._parts(each.varying) if fits(part[0])]
        parts.sort(key=lambda part: (*merit(part[0]), bool(part[1])), reverse=True)
        plain = built_in("threadIdx", axis) * constant(f"threadIdx.{axis}" in self._usage.indices)
        index, stride = parts[0] if parts else (plain, None)
        if stride and not stride.names("launch") and index.names("thread"):
            return Axis(stride, index, False)
        named = self._named(axis)
        # A kernel that is told its size and ignores it has most likely lost its guard.
        ignored = not self._usage.shared and str(named) in {*self._integers} - self._usage.mentioned
        return Axis(named, index, ignored and "." not in str(named))  # a struct brings its members unasked

    def _named(self, axis: str) -> Sum:
        taken = {name for each in self.axes.values() for name in each.extent.names("parameter")}
        free = [name for name in self._integers if not is_called(name, "bins")]
        roles = [axis, "length"] if len(self.used) > 1 else ["length", "y", axis]
        for role in roles:
            for name in free:
                if is_called(name, role) and (name not in taken or role == "length"):
                    return parameter(name)
        if axis in self._usage.axis_names:
            return parameter(self._usage.axis_names[axis])
        if axis != "x" and "x" in self.axes and not self.axes["x"].guarded and (taken <= {*free}):
            return self.axes["x"].extent  # one size is given, so the data is square
        name = "n" if len(self.used) == 1 else {"x": "cols", "y": "rows", "z": "depth"}[axis]
        return parameter(name if name in free or name not in self._usage.scalars else f"{name}_{axis}")

    def _parts(self, index: Sum) -> list[tuple[Sum, Sum | None]]:
        """`y * width + x` as its subscripts, outermost first. Each but that one comes with the stride after it."""
        strides = []
        for product, factor in () if self._usage.bound(index) else index.terms:
            own = [f"blockDim.{atom.text[-1]}" for atom in product if atom.kind == "block"]
            fixed = tuple(atom for atom in product if not atom.varies and atom.text not in own)
            tiled = own or (factor in self._tiles and any(atom.kind == "loop" for atom in product))
            if own and fixed and not any(atom.kind == "launch" for atom in fixed):
                strides.append(total([(fixed, min(factor, Fraction(1)))] if factor > 0 else []))
            elif factor > 0 and (fixed or (factor > 1 and not tiled)):
                strides.append(total([(fixed, factor)]))
        strides = [stride for stride in strides if stride and index.over(stride)]
        # A number is the innermost stride only if it divides the others, as in `(y * width + x) * 3`.
        strides = [each for each in strides if each.atoms or not (index - index.over(each) * each).names("parameter")]
        if not strides:
            return [(index, None)]
        stride = min(strides, key=lambda each: (len(each.atoms), next(iter(each.terms))[1], str(each)))
        outer = index.over(stride)
        return [*self._parts(outer), (index - outer * stride, stride)]

    def _flat(self, subscript: Sum) -> list[Sum]:
        if any(factor < 0 for _, factor in subscript.varying.terms) and len(self.used) > 1:
            return self._whole()
        (outer, _), *inner = self._parts(subscript.varying)
        if not inner:
            extent = self.extent(subscript)
            factors = [product for product, factor in extent.terms if factor == 1 and len(extent.terms) == 1]
            if factors and len(factors[0]) > 1:
                return [of(atom) for atom in sorted(factors[0], key=lambda atom: not is_called(atom.text, "y"))]
            return [extent]
        shape = [self.extent(outer), *(self._row(index, stride or Sum()) for index, stride in inner)]
        return [shape[0] * shape[1]] if len(shape) == 2 and (shape[1].number or 9) <= 4 else shape

    def _row(self, index: Sum, stride: Sum) -> Sum:
        limits, names = self._usage.bounds.get(index, []), stride.names("parameter")
        bound = self._usage.bound(index)
        compared = {name for each in self._usage.bounds.values() for limit in each for name in limit.names("parameter")}
        if len(names) == 1 and stride not in limits:
            if is_called(names[0], "pitch") and names[0] not in compared and index:
                per_element = stride.over(parameter(names[0])).number or 1
                row = self.extent(index)
                if names[0] not in row.names("parameter"):
                    self.pitches[names[0]] = row * constant(1 / per_element)
            elif bound and bound.atoms and stride == parameter(names[0]) and names[0] in compared:
                return bound  # the guard says how long a row is, and the stride is another size: the usual slip
            self.along.update((names[0], axis) for axis in self.used if self._runs_along(index, axis))
        return stride

    def extent(self, subscript: Sum | None) -> Sum:
        """How many values one subscript is meant to take."""
        if subscript is None:
            return self.axes[self.used[0]].extent
        index = subscript.varying
        offset = (subscript - index).where(lambda product, factor: product and factor > 0)
        if not index:
            return offset or constant(max(subscript.number or 0, 0) + 1)
        if offset and all(factor < 0 for _, factor in index.terms):  # as in `n - 1 - i`
            return offset
        bound = self._usage.bound(index) or self._unguarded(index)
        return bound + offset.where(lambda product, _: all(atom.kind == "parameter" for atom in product))

    def _unguarded(self, index: Sum) -> Sum:
        usage = self._usage
        for axis, found in self.axes.items():
            if self._runs_along(index, axis):
                if index.names("block") and found.index.names("thread") and not index.names("thread"):
                    return built_in("gridDim", axis)
                window = usage.bound(index - found.index) if found.guarded else None
                return found.extent + (window - constant(1) if window and window.atoms else Sum())
        atoms = sorted(index.atoms, key=lambda atom: atom.text)
        for atom in atoms:
            if atom.kind == "loop" and (bound := usage.bound(of(atom))):
                names = bound.names("parameter")
                return parameter(names[0]) if names else bound * (index.over(of(atom)) or constant(1))
            if atom.op in ("%", "&", "min", "//", "max") and atom.kind == "operation":
                moving, fixed = sorted(atom.operands, key=lambda each: not each.varying)
                if fixed.varying:
                    break
                if atom.op == "max":
                    return self.extent(moving)
                if atom.op == "//":
                    return operate("//", self.extent(moving) + fixed - constant(1), fixed)
                return fixed + constant(atom.op != "%")
        if index.names("data") and not index.names("loop"):
            if named := [name for name in self._integers if is_called(name, "bins")]:
                return parameter(named[0])
            sources = [usage.arrays[leaf.op] for leaf in index.leaves if leaf.op in usage.arrays]
            if any(source.dtype.endswith("int8") for source in sources):
                return constant(256)
        if atoms and all(atom.kind == "thread" for atom in atoms):
            return built_in("blockDim", atoms[0].text[-1])
        return self.extent(None)
