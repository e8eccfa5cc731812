"""What a guess's arrays hold at the start."""

from collections.abc import Mapping
from dataclasses import replace

from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.guessing.formulas import split_formula, substituted
from threadviz.guessing.proposal import COUNT, INDICES, ONES, RANDOM, ZEROS, Proposal, Setting
from threadviz.guessing.roles import is_called
from threadviz.guessing.usage import ArrayUsage, Usage

_FEW_BINS = 8  # indices into a histogram must repeat, or a missing atomic would not show


def usual_fill(usage: Usage, name: str) -> str:
    """An array whose elements are used as subscripts gets values that are valid there."""
    array = usage.arrays[name]
    if not array.read:
        return ZEROS
    subscripts = (each for target in (usage.arrays | usage.shared).values() for each in target.subscripts)
    if any(_comes_from(each, name) and not each.names("loop") for each in subscripts):
        return INDICES if "int" in array.dtype else RANDOM
    if name in usage.divisors:
        return RANDOM if "float" in array.dtype else ONES
    if array.dtype.endswith("float16"):  # counts would soon be rounded, and their sums overflow
        return RANDOM
    return RANDOM if usage.exponentials and "float" in array.dtype else COUNT  # `exp(100)` is too large for a float


def with_index_limits(proposal: Proposal, usage: Usage) -> Proposal:
    """The proposal with the number that each array's shuffled indices stay below, for the shapes that it now has."""
    settings = dict(proposal.settings)
    for name in usage.arrays:
        limit = _limit_as_subscript(usage, name, settings) or _count(settings[name].formula)
        settings[name] = replace(settings[name], below=substituted(limit, {}))
    return replace(proposal, settings=settings)


def _comes_from(subscript: Polynomial, name: str) -> bool:
    return any(leaf.array == name for leaf in subscript.leaves)


def _count(shape: str) -> str:
    return " * ".join(f"({side})" for side in split_formula(shape)) or "1"


def _limit_as_subscript(usage: Usage, name: str, settings: Mapping[str, Setting]) -> str | None:
    """What an array's elements must stay below, if they are used to subscript another array."""
    for target_name, target in usage.arrays.items():
        if length := _length_for(name, target, settings[target_name].formula):
            counts = target.written and (target.read or is_called(target_name, "histogram"))
            return f"min({length}, {_FEW_BINS})" if counts else length
    for target in usage.shared.values():
        if any(_comes_from(subscripts[0], name) for subscripts in target.accesses):
            bins = next((each for each in usage.scalars if is_called(each, "bins")), "blockDim.x")
            return f"min({target.shape[0] if target.shape else bins}, {_FEW_BINS})"
    return None


def _length_for(name: str, target: ArrayUsage, shape: str) -> str | None:
    """The length of that axis of `target` along which the elements of the array `name` are subscripts."""
    sides = split_formula(shape) or ["1"]
    for subscripts in target.accesses:
        for axis, subscript in enumerate(subscripts):
            own = subscript.where(
                lambda product, _: any(leaf.array == name for atom in product for leaf in atom.leaves)
            )
            if not own:
                continue
            if target.axes > 1:
                return sides[min(axis, len(sides) - 1)]
            if own == subscript.varying and len(next(iter(own.terms))) == 1:
                return _count(shape)
            return sides[0] if own.names("parameter") else sides[-1]  # a row of a table, or a place in a row
    return None
