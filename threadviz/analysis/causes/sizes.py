"""Names a length by the kernel's parameters and constants, which a launch's own line can be matched with."""

from collections.abc import Iterator
from itertools import combinations

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.evaluation import scalar_atom
from threadviz.analysis.causes.symbolic.polynomials import Atom, Polynomial
from threadviz.model.kernel import Space
from threadviz.model.remedies.launches import Size


def size_named(context: HintContext, access: SymbolicAccess, value: int, guard: Guard | None = None) -> Size:
    """A length along which an access runs. `guard` is the one that ends it there, if any does."""
    if guard and not guard.excess.follows("parameter"):
        return constant_named(context, access, value)
    known = [(code, size) for atom, code, size in _parameters(context) if not guard or atom in guard.excess.uses]
    codes = [code for code, size in known if size == value]
    codes += [f"{one} * {other}" for (one, first), (other, second) in combinations(known, 2) if first * second == value]
    if context.python and access.view and access.view.shape.count(value) == 1:
        codes.append(_side(access.array.name, access.view.shape, access.view.shape.index(value)))
    return Size(value, next(iter(codes), ""))


def constant_named(context: HintContext, access: SymbolicAccess, value: int) -> Size:
    """A constant, such as a tile's side, with its name if the kernel has just one for that number."""
    name = context.name(access, Polynomial(value)) or ""
    return Size(value, "" if name.isdigit() else name)


def _parameters(context: HintContext) -> Iterator[tuple[Atom, str, int]]:
    """The integer arguments and the arrays' lengths that the kernel reads, each with its code and its value."""
    codes = {scalar_atom(position): name for position, name in enumerate(context.scalar_names)}
    for handle, view in context.recording.views.items():
        for axis in range(len(view.shape)) if view.array.space == Space.GLOBAL else ():
            codes[Atom("parameter", f"extent {handle} {axis}")] = _side(view.array.name, view.shape, axis)
    return ((atom, codes[atom], size) for atom, size in context.kernel_accesses.sizes.items() if atom in codes)


def _side(array: str, shape: tuple[int, ...], axis: int) -> str:
    return f"{array}.shape[{axis}]" if len(shape) > 1 else f"{array}.size"
