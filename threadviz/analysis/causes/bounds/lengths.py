"""The source's own names for the length of an array, of its rows, or of one of its axes."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations
from math import prod

from threadviz.analysis.causes.bounds.formulas import Formula, evaluated, parsed
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.model.kernel import Space

_C_CONSTANT = re.compile(
    r"^[ \t]*#[ \t]*define[ \t]+(\w+)[ \t]+(.+?)[ \t]*(?://.*|/\*.*)?$"
    r"|^(?:static )?const(?:expr)? ([^;]+);",
    re.MULTILINE,
)


@lru_cache(maxsize=8)
def _c_constants(text: str) -> dict[str, Polynomial]:
    """The whole numbers that a file names outside its functions. A kernel need not mention one to have it in reach."""
    values: dict[str, Polynomial] = {}
    for macro, body, declaration in _C_CONSTANT.findall(text):
        for name, code in [(macro, body)] if macro else re.findall(r"(\w+) *= *([^,]+)", declaration):
            if (tree := parsed(code)) and (value := evaluated(tree, values.get)):
                values[name] = value
    return values


def array_code(access: SymbolicAccess) -> str:
    """What the access's own line calls the array."""
    found = re.search(r"(?:atomic[\w.]*\(\W*)?([A-Za-z_]\w*)", access.site.text.removeprefix("cuda."))
    return found[1] if found else access.array.name


def arguments_equal_to(context: HintContext, length: int) -> list[str]:
    """The names of the integer arguments of this value."""
    return list(context.sizes_equal_to(length).values())


def row_length(context: HintContext, formula: Formula, unit: Polynomial, length: int) -> str | None:
    """The code for the length of the rows, or the planes, along which a unit of a flat index runs."""
    factors = [name for name, value in formula.constants.items() if value == length and "Dim." not in name]
    digits = [str(length)] if unit.follows("block") else []  # within one block, it may be the size of a tile
    return next(iter(factors + arguments_equal_to(context, length) + digits), None)


def is_given(context: HintContext, length: int) -> bool:
    """Whether the kernel is told this length, by an argument or by the product of some."""
    return bool(arguments_equal_to(context, length) or next(_products(context, length), None))


def outer_length(context: HintContext, access: SymbolicAccess, formula: Formula, axis: int, stride: int) -> str | None:
    """The code for how many steps of `stride` elements fit on an axis."""
    length = access.extents[axis] // stride
    if access.array.space != Space.GLOBAL:
        return next(_constants(context, access, formula, length), str(length))
    names = (
        *_unpacked_shapes(access, axis, length),
        *_arguments(context, access, formula, length),
        *_variables(access, formula, length),
        *_shape(context, access, formula, axis, stride),
        *_constants(context, access, formula, length),
        *_products(context, length),
    )
    return next(iter(names), None)


def _unpacked_shapes(access: SymbolicAccess, axis: int, length: int) -> Iterator[str]:
    """Variables such as those of `rows, cols = a.shape`, which hold the length of this axis of some array."""
    for name, (value, span) in access.names.items():
        is_here = name.isidentifier() and span.listing == access.site.span.listing
        if is_here and value == Polynomial(length) and len(value.uses) == 1:
            (source,) = value.uses
            if re.fullmatch(rf"extent \d+ {axis}", source.text):
                yield name


def is_in_kernel(context: HintContext, access: SymbolicAccess) -> bool:
    return access.site.span.listing == context.kernel.listings[0]


def _arguments(context: HintContext, access: SymbolicAccess, formula: Formula, length: int) -> list[str]:
    """Of two equal arguments, the one that an index multiplies by is a width, and the other counts the rows."""
    if not is_in_kernel(context, access) or access.extents.count(length) > 1:
        return []

    def is_a_factor(name: str) -> bool:
        return bool(re.search(rf"\* *{re.escape(name)}\b|\b{re.escape(name)} *\*", access.site.span.listing.text))

    return sorted(arguments_equal_to(context, length), key=lambda name: (name in formula.constants, is_a_factor(name)))


def _variables(access: SymbolicAccess, formula: Formula, length: int) -> list[str]:
    """Those that were worked out from the arguments alone, as `total = rows * cols` is."""
    names = [
        name
        for name, (value, span) in access.names.items()
        if name.isidentifier() and span.listing == access.site.span.listing and value == Polynomial(length)
        if value.uses and all(atom.text.startswith("scalar") for atom in value.uses)
    ]
    return sorted(names, key=formula.constants.__contains__) if access.extents.count(length) < 2 else []


def _shape(context: HintContext, access: SymbolicAccess, formula: Formula, axis: int, stride: int) -> Iterator[str]:
    array = array_code(access)
    is_whole_array = array == access.array.name or not is_in_kernel(context, access)
    if not (context.python and is_whole_array):
        return
    if len(access.extents) > 1:
        yield f"{array}.shape[{axis}]"
    elif stride > 1:
        yield f"{array}.size // {formula.number(stride)}"
    else:
        spellings = (f"{array}.size", f"{array}.shape[0]", f"len({array})")
        yield next((each for each in spellings if each in access.site.span.listing.text), spellings[0])


def _constants(context: HintContext, access: SymbolicAccess, formula: Formula, length: int) -> Iterator[str]:
    """Macros and global constants. One that the index is made of is more likely the size of a tile."""
    listing = access.site.span.listing
    known = {name: value for name, (value, _) in access.names.items() if name.isupper() and not value.uses}
    if not context.python:
        before = "\n".join(listing.text.split("\n")[: access.site.span.line - listing.first_line])
        known |= _c_constants(before)
    names = (name for name, value in known.items() if value == Polynomial(length))
    return iter(sorted(names, key=formula.constants.__contains__))


def _products(context: HintContext, length: int) -> Iterator[str]:
    arguments = zip(context.scalar_names, context.recording.scalars, strict=False)
    sizes = {name: int(value) for name, value in arguments if value.dtype.kind in "iu" and 1 < int(value) < length}
    for names in (*combinations(sizes, 2), *combinations(sizes, 3)):
        if prod(sizes[name] for name in names) == length:
            yield " * ".join(names)
