"""Arithmetic on floats where Python's differs from compiled code's. A `float32` is rounded after each step."""

import math
from collections.abc import Callable

from threadviz.instrument.interpreted.libm import c_function
from threadviz.instrument.primitives.values import single
from threadviz.model import ir


def part_type(number: ir.Type) -> ir.Type:
    """The type of a float, or of each half of a complex number."""
    return ir.FLOAT32 if number in (ir.FLOAT32, ir.COMPLEX64) else ir.FLOAT64


def rounding(number: ir.Type) -> Callable[[float], float]:
    """The function that rounds a double to the precision of a real or complex type."""
    return single if part_type(number) == ir.FLOAT32 else float


def quotient(x: float, y: float) -> float:
    """`x / y`, which is infinite or not a number where `y` is 0."""
    return x / y if y else x * math.copysign(math.inf, y)


def strict_quotient(x: float, y: float) -> float:
    """`x / y` inside one of Numba's own functions, which raise for a zero although a kernel's `/` does not."""
    if y == 0:
        raise ZeroDivisionError("division by zero")
    return x / y


def floor_division(real: ir.Type) -> Callable[[float, float], tuple[float, float]]:
    """`divmod`, at this precision."""
    rounded, fmod, floor = rounding(real), c_function("fmod", real), c_function("floor", real)

    def divide(x: float, y: float) -> tuple[float, float]:
        rest = fmod(x, y)
        if y == 0:
            return quotient(x, y), rest
        whole = rounded(rounded(x - rest) / y)
        if rest == 0:
            rest = math.copysign(0, y)
        elif (rest < 0) != (y < 0):
            whole, rest = rounded(whole - 1), rounded(rest + y)
        if not (whole < 0 or whole > 0):
            return whole * whole * x / y, rest  # a zero with the quotient's sign, or not a number
        below = floor(whole)
        return rounded(below + 1) if rounded(whole - below) > 0.5 else below, rest

    return divide
