"""Prints a kernel's expressions as Python for Numba. Whatever must be known of Numba's own typing is known here.

Numba computes with all integers in 64 bits, and takes every literal for an `int64` or a `float64`. So the text of a
narrower node needs a `cast`, and each cast costs compile time. But the low bits of a sum, a product or a bitwise result
depend only on the low bits of the operands. A chain of those is therefore left *loose*, and cast once, where its value
is needed. LLVM takes an `int64` never to overflow, so a chain is also cast before it could.

Every text is an atom or stands in parentheses, so that it can be put anywhere.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadviz.instrument.text import array_property, call, register_name, scalar_words, tuple_of, type_name
from threadviz.model import ir
from threadviz.model.intrinsics import LARGEST_SQUARED_EXPONENT

_OVERFLOW = 1 << 63
_LONGEST_TUPLE = 16  # Numba's time and memory grow with the square of a tuple's length
_ATTRIBUTES = {"real": "real", "imag": "imag", "conjugate": "conjugate()"}
_SHRINKING = ("quotient", "remainder_of", "shift_right")  # none gives a greater magnitude than its first argument has


@dataclass(frozen=True)
class _Text:
    text: str
    loose: bool = False
    """Whether Numba's type for the text may not be the node's. An integer's low bits are right all the same."""
    reach: int = 0
    """For an integer, the greatest magnitude that the text can have; or 0, if the node's type is all that is known."""


def cast(text: str, dtype: ir.Type) -> str:
    return call("cast", text, type_name(dtype))


def exact(node: ir.Expr) -> str:
    """The text of `node`, to which Numba gives just the node's type."""
    printed = _printed(node)
    return cast(printed.text, node.type) if printed.loose else printed.text


def inexact(node: ir.Expr) -> str:
    """The text of `node`, for a function that converts it to the node's type itself."""
    return _printed(node).text


def converted(node: ir.Expr, dtype: ir.Type) -> str:
    """The text of `node`, converted to `dtype`."""
    return cast(inexact(node) if _keeps_low_bits(node.type, dtype) else exact(node), dtype)


def to_bits(node: ir.Expr, dtype: ir.Type) -> str:
    """The text of the two words that hold `node` in memory, as an element of `dtype`."""
    return call("to_bits", exact(node) if dtype == ir.RNG_STATE else converted(node, dtype))


def from_bits(words: str, dtype: ir.Type) -> str:
    """The text of the value of an element of `dtype`, given that of its two words."""
    return call("bitcast", words, type_name(dtype))


def _printed(node: ir.Expr) -> _Text:
    return _PRINTERS[type(node)](node)


def _is_integer(dtype: ir.Type) -> bool:
    return dtype.kind in "iu"


def _is_narrow(dtype: ir.Type) -> bool:
    return _is_integer(dtype) and dtype.itemsize < ir.INT64.itemsize


def _keeps_low_bits(source: ir.Type, target: ir.Type) -> bool:
    """Whether a conversion needs no more of its operand than a loose text gives."""
    return source == target or (_is_integer(source) and _is_integer(target) and target.itemsize <= source.itemsize)


def _magnitude(printed: _Text, dtype: ir.Type) -> int:
    has_sign_bit = dtype.kind == "i" and not printed.loose
    return printed.reach or 1 << (8 * dtype.itemsize - has_sign_bit)


def _bare(node: ir.Expr) -> ir.Expr:
    """What Numba sees of an operand: it makes the promotions itself."""
    return node.value if isinstance(node, ir.Promotion) else node


def _number(node: ir.Expr) -> str:
    """The text of just this value, in whatever integer type. That is enough to compare it, or to divide by it."""
    is_plain_literal = isinstance(node, ir.Immediate) and _is_narrow(node.type)
    return inexact(node) if is_plain_literal else exact(node)


def _literal(value: complex) -> str:
    if isinstance(value, complex):
        return call("complex", _literal(value.real), _literal(value.imag))
    text = "nan" if isinstance(value, float) and math.isnan(value) else repr(value)
    return f"({text})" if text.startswith("-") else text


def _immediate(node: ir.Immediate) -> _Text:
    loose = node.type not in (ir.BOOL, ir.INT64, ir.FLOAT64, ir.COMPLEX128)
    reach = max(abs(node.value), 1) if isinstance(node.value, int) else 0
    return _Text(_literal(node.value), loose, reach)


def _scalar_argument(node: ir.ScalarArgument) -> _Text:
    return _Text(from_bits(scalar_words(node), node.type))


def _array_property(node: ir.ArrayProperty) -> _Text:
    return _Text(array_property(node, exact(node.handle)))


def _cast(node: ir.Cast) -> _Text:
    if not (_is_integer(node.type) and _keeps_low_bits(node.value.type, node.type)):
        return _Text(converted(node.value, node.type))
    if type(node.value) is ir.Cast and node.value.value.type == node.type:  # there and back, with no bit lost
        return _printed(node.value.value)
    inner = _printed(node.value)
    return _Text(inner.text, loose=True, reach=_magnitude(inner, node.value.type))


def _promotion(node: ir.Promotion) -> _Text:
    """Numba makes it unasked. But its own conversion of a float to an integer is undefined out of range."""
    truncates = node.value.type.kind == "f" and _is_integer(node.type)
    return _Text(converted(node.value, node.type) if truncates else exact(node.value))


def _unfolded(node: ir.Expr) -> str:
    """The text of an operand that Python must not fold, since it would not wrap round, or would go complex."""
    bare = _bare(node)
    return converted(bare, bare.type) if isinstance(bare, ir.Immediate) else exact(node)


def _unary(node: ir.UnaryOp) -> _Text:
    if node.op == "not":
        return _Text(f"(not {exact(node.operand)})")
    return _Text(f"({node.op}{_unfolded(node.operand)})", loose=_is_narrow(node.type))


def _binary(node: ir.BinaryOp) -> _Text:
    if _is_narrow(node.type):
        return _narrow_binary(node)
    left, right = node.left, node.right
    if node.op == "**" and _is_integer(node.type):
        return _integer_power(left, right)
    if node.op == "**" and right.type.kind == "f":
        return _Text(call("pow", _in_own_type(left), _in_own_type(right)))
    if node.type == ir.INT64 and node.op not in ("<<", ">>", "**"):
        left, right = _without_widening(left, right)
    folds = isinstance(_bare(right), ir.Immediate) and (node.type == ir.INT64 or node.op == "**")
    return _Text(f"({_unfolded(left) if folds else exact(left)} {node.op} {exact(right)})")


def _in_own_type(node: ir.Expr) -> str:
    """The text of `node`, with its promotion made."""
    return converted(node.value, node.type) if isinstance(node, ir.Promotion) else exact(node)


def _integer_power(base: ir.Expr, exponent: ir.Expr) -> _Text:
    """A small constant exponent is spared the code for the others, which takes Numba long to compile."""
    bare = _bare(exponent)
    if isinstance(bare, ir.Immediate) and bare.value in range(LARGEST_SQUARED_EXPONENT + 1):
        return _Text(call("wrapping_power", exact(base), exact(exponent)), loose=True)
    return _Text(call("integer_power", exact(base), exact(exponent)))


def _without_widening(*operands: ir.Expr) -> tuple[ir.Expr, ...]:
    """The operands of `int64` arithmetic, less their casts from narrow integers if Numba would widen those alike."""
    bare = tuple(each.value if isinstance(each, ir.Cast) and _is_narrow(each.value.type) else each for each in operands)
    return bare if any(_bare(each).type.kind == "i" for each in bare) else operands


def _narrow_binary(node: ir.BinaryOp) -> _Text:
    if node.op in ("//", "%", ">>"):  # these need all of their operands' bits
        return _Text(f"({_number(node.left)} {node.op} {_number(node.right)})", loose=True)
    left = _printed(node.left)
    if node.op == "<<":
        count = node.right.value if isinstance(node.right, ir.Immediate) else None
        reach = _magnitude(left, node.type) << (count if isinstance(count, int) else 63)
        return _Text(f"({left.text} << {_number(node.right)})", loose=True, reach=reach)
    right = _printed(node.right)
    if node.op in ("+", "-", "*") and _chain_reach(node, left, right) >= _OVERFLOW:
        left, right = (_within_int32(each, node.type) for each in (left, right))
    return _Text(f"({left.text} {node.op} {right.text})", loose=True, reach=_chain_reach(node, left, right))


def _chain_reach(node: ir.BinaryOp, left: _Text, right: _Text) -> int:
    x, y = _magnitude(left, node.type), _magnitude(right, node.type)
    if node.op == "*":
        return x * y
    return x + y if node.op in ("+", "-") else 2 * max(x, y)


def _within_int32(printed: _Text, dtype: ir.Type) -> _Text:
    """The same low bits, in a text so small that a product of two cannot overflow."""
    most = 1 << 31
    return _Text(cast(printed.text, ir.INT32), loose=True, reach=most) if _magnitude(printed, dtype) > most else printed


def _intrinsic(node: ir.Intrinsic) -> _Text:
    arguments = [_argument(argument) for argument in node.arguments]
    if node.name in _ATTRIBUTES:
        return _Text(f"({arguments[0]}).{_ATTRIBUTES[node.name]}")
    if node.name == "pointer_status":
        arguments.insert(0, "t.table")
    first = _bare(node.arguments[0]).type
    reach = 1 << 8 * first.itemsize if node.name in _SHRINKING and _is_narrow(first) else 0
    return _Text(call(node.name, *arguments), reach=reach)


def _argument(node: ir.Expr) -> str:
    """The text of an intrinsic's argument. A signed literal that is promoted to `int64` is one to Numba already."""
    bare = _bare(node)
    return _number(bare) if node.type == ir.INT64 and bare.type.kind == "i" else exact(node)


def _tuple_item(node: ir.TupleItem) -> _Text:
    items = node.items.items if isinstance(node.items, ir.TupleOf) else ()
    constants = [item.value for item in items if isinstance(item, ir.Immediate)]
    if len(constants) == len(items) > _LONGEST_TUPLE:
        digits = np.array(constants, node.type).tobytes().hex()
        return _Text(call("lookup", repr(digits), exact(node.position), type_name(node.type)))
    return _Text(f"{exact(node.items)}[{exact(node.position)}]")


_PRINTERS: dict[type[ir.Expr], Callable[[Any], _Text]] = {
    ir.Immediate: _immediate,
    ir.Local: lambda node: _Text(node.name),
    ir.SpecialRegister: lambda node: _Text(register_name(node)),
    ir.ScalarArgument: _scalar_argument,
    ir.ArrayProperty: _array_property,
    ir.Cast: _cast,
    ir.Promotion: _promotion,
    ir.Bitcast: lambda node: _Text(call("bitcast", exact(node.value), type_name(node.type))),
    ir.UnaryOp: _unary,
    ir.BinaryOp: _binary,
    ir.Compare: lambda node: _Text(f"({_number(node.left)} {node.op} {_number(node.right)})"),
    ir.Logical: lambda node: _Text(f"({exact(node.left)} {node.op} {exact(node.right)})"),
    ir.Select: lambda node: _Text(f"({exact(node.yes)} if {exact(node.condition)} else {exact(node.no)})"),
    ir.Intrinsic: _intrinsic,
    ir.TupleOf: lambda node: _Text(tuple_of(*map(exact, node.items))),
    ir.TupleItem: _tuple_item,
}
