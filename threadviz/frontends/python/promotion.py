"""Numba's rules for the types of operators: each has a list of overloads, and the cheapest conversion wins.

The tests compare every pair of types with Numba's own answer. The rules stand here so that a kernel can be typed with
no compiler at hand.
"""

from collections.abc import Sequence
from enum import Enum
from functools import cache
from itertools import product

import numpy as np

from threadviz.model.intrinsics import Overload
from threadviz.model.ir import BOOL, COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT32, INT64, UINT64, UNTYPED, Type

_SIGNED = tuple(np.dtype(f"int{bits}") for bits in (8, 16, 32, 64))
_UNSIGNED = tuple(np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64))
_WORDS = (INT64, UINT64)
_FLOATS = (FLOAT32, FLOAT64)
_COMPLEXES = (COMPLEX64, COMPLEX128)


class _Conversion(Enum):
    EXACT = "the same type"
    WIDENING = "a wider type of the same kind"
    SAFE = "another kind that holds the value"
    UNSAFE = "a type that may not hold the value"
    IMPOSSIBLE = "from complex to real"


def _conversion(given: Type, wanted: Type) -> _Conversion:
    if given == wanted:
        return _Conversion.EXACT
    if given.kind == "c" and wanted.kind != "c":
        return _Conversion.IMPOSSIBLE
    # NumPy's idea of safety is Numba's, except that Numba wants double precision for a `uint16`.
    if not np.can_cast(given, wanted) or (given == np.uint16 and wanted in (FLOAT32, COMPLEX64)):
        return _Conversion.UNSAFE
    return _Conversion.WIDENING if given.kind == wanted.kind else _Conversion.SAFE


def _best(overloads: Sequence[Overload], given: tuple[Type, ...]) -> Overload | None:
    """The overload with the fewest unsafe conversions, then safe ones, then widenings. A tie goes to the first."""
    costs: dict[Overload, tuple[int, ...]] = {}
    for overload in overloads:
        needed = list(map(_conversion, given, overload.parameters))
        if _Conversion.IMPOSSIBLE not in needed:
            costs[overload] = tuple(map(needed.count, (_Conversion.UNSAFE, _Conversion.SAFE, _Conversion.WIDENING)))
    return min(costs, key=costs.__getitem__, default=None)


def _on_two(*types: Type) -> list[Overload]:
    return [Overload((each, each), each) for each in types]


def _word_for(*given: Type) -> Type:
    """Numba computes with all integers in 64 bits, and with a sign unless no operand has one."""
    return UINT64 if all(each.kind == "u" for each in given) else INT64


_INTEGER = [Overload(pair, _word_for(*pair)) for pair in product(_WORDS, _WORDS)]
_REAL = [*_INTEGER, *_on_two(*_FLOATS)]
_NUMBER = [*_REAL, *_on_two(*_COMPLEXES)]
_WHOLE_POWERS = [Overload(pair, pair[0]) for pair in product(_FLOATS, (INT32, *_WORDS))]
_ARITHMETIC = {
    **dict.fromkeys(("+", "-", "*"), _NUMBER),
    **dict.fromkeys(("//", "%"), _REAL),
    "/": [*(each._replace(result=FLOAT64) for each in _INTEGER), *_on_two(*_FLOATS, *_COMPLEXES)],
    "**": [*_INTEGER, *_WHOLE_POWERS, *_on_two(*_FLOATS, *_COMPLEXES)],
}
_ORDERED = _on_two(BOOL, *_SIGNED, *_UNSIGNED, *_FLOATS)
_EQUATABLE = [*_ORDERED, *_on_two(*_COMPLEXES)]


@cache
def arithmetic_types(op: str, left: Type, right: Type) -> Overload | None:
    """What an `ir.BinaryOp` converts its operands to, and gives; or None if Numba has no such operation."""
    if op in _ARITHMETIC:
        chosen = _best(_ARITHMETIC[op], (left, right))
        if chosen is None:
            return None
        exponent_is_whole = op == "**" and chosen.parameters[1].kind in "iu"
        return Overload((chosen.result, chosen.parameters[1] if exponent_is_whole else chosen.result), chosen.result)
    if not all(each.kind in "biu" for each in (left, right)):
        return None
    if op in ("<<", ">>"):
        return Overload((_word_for(left), _word_for(right)), _word_for(left))
    result = BOOL if left == right == BOOL else _word_for(left, right)
    return Overload((result, result), result)


@cache
def comparison_type(op: str, left: Type, right: Type) -> Type | None:
    """The type in which two numbers are compared, or None if they cannot be."""
    chosen = _best(_EQUATABLE if op in ("==", "!=") else _ORDERED, (left, right))
    return None if chosen is None else chosen.result


def unary_type(op: str, operand: Type) -> Type | None:
    if op == "not" or (op == "~" and operand == BOOL):
        return BOOL
    if operand.kind in "biu":
        return _word_for(operand)
    return None if op == "~" else operand


@cache
def counter_type(*bounds: Type) -> Type | None:
    """The type of the variable of a loop over `range(*bounds)`."""
    chosen = _best([Overload((each,) * len(bounds), each) for each in (INT32, *_WORDS)], bounds)
    return None if chosen is None else chosen.result


def unified(first: Type, second: Type) -> Type:
    """The type of a variable that gets one of these on one path, and the other on another."""
    if UNTYPED in (first, second):
        return second if first == UNTYPED else first
    return np.promote_types(first, second)
