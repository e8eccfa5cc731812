"""A kernel's literals and operators, applied to polynomials. No source can make a result grow without bound."""

from collections.abc import Callable
from fractions import Fraction
from operator import add, mul, sub

from threadviz.analysis.causes.symbolic.polynomials import DATA, Atom, Polynomial

UNKNOWN = Polynomial.of(DATA)
"""Any value that is not followed. The guesser treats it as data, of which it knows nothing either."""

# No real subscript comes near these, and repeated squaring must not fill the memory.
_MOST_TERMS = 64
_HIGHEST_DEGREE = 8
_WIDEST_INTEGER = 64  # bits
_LONGEST_TEXT = 400

_POLYNOMIAL_OPERATORS: dict[str, Callable[[Polynomial, Polynomial], Polynomial]] = {"+": add, "-": sub, "*": mul}


def constant(number: float | Fraction) -> Polynomial:
    """The number as a polynomial, or `UNKNOWN` if it is huge or no number at all."""
    return Polynomial(Fraction(number)) if abs(number) <= 2**_WIDEST_INTEGER else UNKNOWN


def operate(operator: str, left: Polynomial, right: Polynomial) -> Polynomial:
    """Apply one of Python's binary operators, or `min` or `max`. A result that is no polynomial becomes an atom."""
    if operator in _POLYNOMIAL_OPERATORS:
        return _bounded(_POLYNOMIAL_OPERATORS[operator](left, right))
    first, second = left.number, right.number
    if operator in ("<<", ">>") and second is not None and 0 <= second < _WIDEST_INTEGER:
        return operate("*" if operator == "<<" else "//", left, Polynomial(2 ** int(second)))
    if operator in ("//", "%") and first is not None and second:
        return constant(first // second if operator == "//" else first % second)
    if operator in ("min", "max"):
        text = f"{operator}({left}, {right})"
    else:
        text = f"({_as_operand(left)} {operator} {_as_operand(right)})"
    if len(text) >= _LONGEST_TEXT:
        return UNKNOWN
    return Polynomial.of(Atom("operation", text, operator=operator, operands=(left, right)))


def _as_operand(value: Polynomial) -> str:
    text = str(value)
    return f"({text})" if " " in text else text


def _bounded(value: Polynomial) -> Polynomial:
    terms = value.all_terms
    too_large = any(len(product) > _HIGHEST_DEGREE or abs(factor) > 2**_WIDEST_INTEGER for product, factor in terms)
    return UNKNOWN if too_large or len(terms) > _MOST_TERMS else value
