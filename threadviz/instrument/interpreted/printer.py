"""Prints a kernel's expressions as plain Python. Each text has just the value that compiled code would give its node.

Python's integers have no end, and its floats are doubles. So a result is wrapped or rounded to its type, and what
Python does otherwise than a processor is a call of `operators.py` or `library.py`. The low bits of a sum, a product or
a bitwise result depend only on those of the operands, so a chain of them is wrapped once.

Every text is an atom or stands in parentheses, so that it can be put anywhere.
"""

import math
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from threadviz.instrument.halves import HALF_FUNCTIONS
from threadviz.instrument.interpreted import library, operators
from threadviz.instrument.interpreted.conversions import conversion
from threadviz.instrument.primitives.values import decoder, encoder, single, wrapper
from threadviz.instrument.text import array_property, call, register_name, scalar_words, tuple_of, type_name
from threadviz.model import ir

_KEEPING_LOW_BITS = ("+", "-", "*", "&", "|", "^", "<<")
_STAYING_IN_RANGE = ("&", "|", "^", ">>")
_OF_THE_RECORDER = ("wrapped", "axis_status", *HALF_FUNCTIONS)
_HOLDERS = {"f": "float", "c": "complex"}  # Python's types for the kinds of number that are not integers


def _is_integer(dtype: ir.Type) -> bool:
    return dtype.kind in "iu"


def _has_same_bits(first: ir.Type, second: ir.Type) -> bool:
    return _is_integer(first) and _is_integer(second) and first.itemsize == second.itemsize


def _literal(value: complex) -> str:
    if isinstance(value, complex):
        return call("complex", _literal(value.real), _literal(value.imag))
    text = "nan" if isinstance(value, float) and math.isnan(value) else repr(value)
    return f"({text})" if text.startswith("-") else text


class Printer:
    """Prints the expressions of one kernel. `retyped` are its variables that may hold a narrower type than is read."""

    def __init__(self, retyped: Collection[str]) -> None:
        self.names: dict[str, Any] = {"inf": math.inf, "nan": math.nan, "single": single}
        """The globals that the texts so far need, apart from the recorder's."""
        self._retyped = retyped
        self._printers: dict[type[ir.Expr], Callable[[Any], str]] = {
            ir.Immediate: lambda node: _literal(node.type.type(node.value).item()),
            ir.Local: self._local,
            ir.SpecialRegister: register_name,
            ir.ScalarArgument: lambda node: self.from_bits(scalar_words(node), node.type),
            ir.ArrayProperty: lambda node: array_property(node, self.exact(node.handle)),
            ir.Cast: self._cast,
            ir.Promotion: self._cast,
            ir.Bitcast: self._bitcast,
            ir.UnaryOp: self._unary,
            ir.BinaryOp: self._binary,
            ir.Compare: self._infix,
            ir.Logical: self._infix,
            ir.Select: self._select,
            ir.Intrinsic: self._intrinsic,
            ir.TupleOf: lambda node: tuple_of(*map(self.exact, node.items)),
            ir.TupleItem: lambda node: f"{self.exact(node.items)}[{self.exact(node.position)}]",
        }

    def exact(self, node: ir.Expr) -> str:
        return self._printers[type(node)](node)

    def zero(self, dtype: ir.Type) -> str:
        return repr(np.zeros((), dtype).item())

    def named(self, name: str, function: Callable[..., Any]) -> str:
        """Make `function` a global of this name."""
        self.names[name] = function
        return name

    def call(self, make: Callable[..., Any], name: str, types: Sequence[ir.Type], *arguments: str) -> str:
        """The text of a call of the function that `make` gives for these types."""
        return call(self.named("_".join([name, *map(type_name, types)]), make(*types)), *arguments)

    def to_bits(self, node: ir.Expr, dtype: ir.Type) -> str:
        """The text of the two words that hold `node` in memory, as an element of `dtype`."""
        value = self.exact(node) if dtype == ir.RNG_STATE else self._converted(node, dtype)
        return self.call(encoder, "bits_of", [dtype], value)

    def from_bits(self, words: str, dtype: ir.Type) -> str:
        """The text of the value of an element of `dtype`, given that of its two words."""
        return self.call(decoder, "bits_as", [dtype], words)

    def _local(self, node: ir.Local) -> str:
        is_widened = node.name in self._retyped and node.type.kind in _HOLDERS
        return call(_HOLDERS[node.type.kind], node.name) if is_widened else node.name

    def _cast(self, node: ir.Cast) -> str:
        return self._converted(node.value, node.type)

    def _converted(self, node: ir.Expr, dtype: ir.Type) -> str:
        source = node.type
        if isinstance(node, ir.Cast) and node.value.type == dtype and _has_same_bits(source, dtype):
            return self.exact(node.value)  # there and back
        if source == dtype or (source.kind in "biu" and _is_integer(dtype) and np.can_cast(source, dtype)):
            return self.exact(node)
        return self.call(conversion, "convert", [source, dtype], self.exact(node))

    def _bitcast(self, node: ir.Bitcast) -> str:
        return self.from_bits(self.to_bits(node.value, node.value.type), node.type)

    def _wrapped(self, text: str, dtype: ir.Type) -> str:
        return self.call(wrapper, "wrap", [dtype], text)

    def _unary(self, node: ir.UnaryOp) -> str:
        operand, given = self.exact(node.operand), node.operand.type
        if node.op == "not" or node.type == ir.BOOL:
            return f"(not {operand})"
        # An integer may be held as a `bool`, whose `~` Python warns of.
        text = f"(-1 - {operand})" if node.op == "~" else f"({node.op}{operand})"
        return self._wrapped(text, given) if _is_integer(given) else text

    def _infix(self, node: ir.BinaryOp | ir.Compare | ir.Logical) -> str:
        return f"({self.exact(node.left)} {node.op} {self.exact(node.right)})"

    def _select(self, node: ir.Select) -> str:
        return f"({self.exact(node.yes)} if {self.exact(node.condition)} else {self.exact(node.no)})"

    def _low_bits(self, node: ir.Expr, dtype: ir.Type) -> str:
        """The text of an integer that has as many low bits in common with `node` as `dtype` holds."""
        if not (isinstance(node, ir.BinaryOp) and node.type == dtype and node.op in _KEEPING_LOW_BITS):
            return self.exact(node)
        right = self.exact(node.right) if node.op == "<<" else self._low_bits(node.right, dtype)
        return f"({self._low_bits(node.left, dtype)} {node.op} {right})"

    def _binary(self, node: ir.BinaryOp) -> str:
        if node.type == ir.BOOL or node.op in _STAYING_IN_RANGE:
            return self._infix(node)
        if _is_integer(node.type) and node.op in _KEEPING_LOW_BITS:
            return self._wrapped(self._low_bits(node, node.type), node.type)
        if node.type.kind == "f" and node.op in ("+", "-", "*"):  # a double is exact enough to be rounded a second time
            return call("single", self._infix(node)) if node.type == ir.FLOAT32 else self._infix(node)
        make, types = partial(operators.binary, node.op), [node.type, node.right.type]
        return self.call(make, operators.NAMES[node.op], types, self.exact(node.left), self.exact(node.right))

    def _intrinsic(self, node: ir.Intrinsic) -> str:
        arguments = [self.exact(argument) for argument in node.arguments]
        if node.name == "as_index" and node.arguments[0].type != ir.UINT64:
            return arguments[0]
        if node.name in _OF_THE_RECORDER:
            return call(node.name, *arguments)
        if node.name == "pointer_status":
            return call(node.name, "t.table", *arguments)
        types = [argument.type for argument in node.arguments]
        return self.call(partial(library.function, node.name), node.name, types, *arguments)
