"""Follows the names of an outline back to the numbers that the program's author wrote or typed."""

import ast
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from threadviz.programs.progress.outline import UNKNOWN, Outline, OutlinedDefinition

_ARITHMETIC: dict[type[ast.operator], Callable[[float, float], float]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Pow: operator.pow,
    ast.LShift: lambda value, bits: value * 2**bits,
}
_CONVERSIONS = {"int", "float", "atoi", "atol", "atoll", "stoi", "stol", "stoul", "strtol", "strtoul", "strtoull"}
# Which arguments of a call give the size of its result. Of any other function, the first is taken to.
_SIZE_ARGUMENTS = {
    **dict.fromkeys(("dim3", "rand", "randn", "reshape"), slice(None)),
    **dict.fromkeys(("integers", "linspace", "normal", "randint", "uniform"), slice(2, 3)),
    **dict.fromkeys(("default_rng", "RandomState"), slice(0)),
}


@dataclass(frozen=True)
class Size:
    """A number that can be changed in one place: a definition, or the command line."""

    name: str
    value: int
    where: str

    def __str__(self) -> str:
        return f"`{self.name}` ({self.value:,}, {self.where})"


class OutlineNames:
    """The values of an outline's names, with the program's command line in `argv`."""

    def __init__(self, outline: Outline, argv: Sequence[str]) -> None:
        self._outline, self._argv = outline, argv
        self._by_name: dict[str, list[OutlinedDefinition]] = {}
        for each in outline.definitions:
            self._by_name.setdefault(each.name, []).append(each)
        self._values: dict[tuple[str, str], float | None] = {}

    def value(self, node: ast.expr, scope: str) -> float | None:
        """The number that an expression always has, if the outline shows it."""
        try:
            match node:
                case ast.Constant(int(number) | float(number) | str(number)):
                    return float(number)
                case ast.BinOp(left, op, right) if type(op) in _ARITHMETIC:
                    one, other = self.value(left, scope), self.value(right, scope)
                    return None if one is None or other is None else float(_ARITHMETIC[type(op)](one, other))
                case ast.Call(func=ast.Name(function), args=[argument, *_]) if function in _CONVERSIONS:
                    return self.value(argument, scope)
                case ast.Subscript() if position := _argv_position(node):
                    return float(self._argv[position - 1])
                case ast.Name(name):
                    return self._value_of(name, scope)
                case ast.Attribute(attr=attribute):
                    return self._value_of(f".{attribute}", scope)
        except (ArithmeticError, IndexError, TypeError, ValueError):  # no number, or an argument that was not given
            return None
        return None

    def sizes(self, node: ast.expr, scope: str, fits: Callable[[int], bool]) -> list[Size]:
        """The sizes that an expression grows with, whose values fit. Of `area = n * n`, that is `n` if it fits."""
        found: dict[tuple[str, str], list[Size]] = {}

        def behind(name: str, scope: str) -> list[Size]:
            if (name, scope) not in found:
                found[name, scope] = []  # a name may be defined in terms of itself
                sources = self._sources(name, scope)
                deeper = [size for value, where in sources for size in within(value, where)]
                own = self._size(name, scope)
                found[name, scope] = deeper or ([own] if own and fits(own.value) else [])
            return found[name, scope]

        def within(node: ast.expr, scope: str) -> list[Size]:
            return list(dict.fromkeys(size for name in _growing(node) for size in behind(name, scope)))

        return within(node, scope)

    def _definitions(self, name: str, scope: str) -> list[OutlinedDefinition]:
        """The definitions that are in force. One from the command line replaces the default, if it was given."""
        named = self._by_name.get(name, [])
        local = [each for each in named if each.scope == scope]
        if not local and name not in self._outline.parameters.get(scope, ()):
            local = [each for each in named if not each.scope]
        typed = [each for each in local if 0 < _argv_position(each.value) <= len(self._argv)]
        return typed or [each for each in local if not _argv_position(each.value)]

    def _passed(self, name: str, scope: str) -> list[tuple[ast.expr, str]]:
        """What each call gives a parameter, with the caller's scope."""
        parameters = self._outline.parameters.get(scope, [])
        if name not in parameters:
            return []
        at, calls = parameters.index(name), [call for call in self._outline.calls if call.callee == scope]
        return [(call.arguments[at] if at < len(call.arguments) else UNKNOWN, call.scope) for call in calls]

    def _sources(self, name: str, scope: str) -> list[tuple[ast.expr, str]]:
        return [(each.value, each.scope) for each in self._definitions(name, scope)] + self._passed(name, scope)

    def _value_of(self, name: str, scope: str) -> float | None:
        if (name, scope) not in self._values:
            self._values[name, scope] = None  # a name may be defined in terms of itself
            values = {self.value(node, where) for node, where in self._sources(name, scope)}
            self._values[name, scope] = values.pop() if len(values) == 1 else None
        return self._values[name, scope]

    def _size(self, name: str, scope: str) -> Size | None:
        """The name as a size, if it has one definition and that gives a whole number."""
        definitions, value = self._definitions(name, scope), self._value_of(name, scope)
        if len(definitions) != 1 or value is None or not value.is_integer():
            return None
        (definition,) = definitions
        if definition.option:
            return Size(definition.option, int(value), "set on the command line")
        if position := _argv_position(definition.value):
            return Size(name, int(value), f"argument {position} on the command line")
        return Size(name, int(value), f"at {definition.place}")


def _argv_position(node: ast.expr) -> int:
    """The `k` of an `argv[k]` in an expression, or 0."""
    for inner in ast.walk(node):
        match inner:
            case ast.Subscript(value=ast.Name("argv") | ast.Attribute(attr="argv"), slice=ast.Constant(int(position))):
                return position
    return 0


def _growing(node: ast.expr) -> Iterator[str]:
    """The names that an expression grows with: `n`, and not `tile`, in `(n + tile - 1) / tile`."""
    operands: Sequence[ast.expr] = ()
    match node:
        case ast.Name(name):
            yield name
        case ast.BinOp(left, ast.Div() | ast.FloorDiv() | ast.Sub() | ast.RShift(), right):
            shrinking = set(_growing(right))
            yield from (name for name in _growing(left) if name not in shrinking)
        case ast.BinOp(left, ast.Add() | ast.Mult() | ast.Pow() | ast.LShift(), right):
            operands = left, right
        case ast.Attribute(value, attribute):
            yield f".{attribute}"
            operands = (value,)
        case ast.Subscript(value) | ast.UnaryOp(operand=value):  # `-(-n // tile)` rounds up
            operands = (value,)
        case ast.Tuple(items) | ast.List(items):
            operands = items
        case ast.Call(ast.Name(name) | ast.Attribute(attr=name) as function, arguments, keywords):
            named = [each.value for each in keywords if each.arg in ("shape", "size")]
            receiver = [function.value] if isinstance(function, ast.Attribute) else []
            operands = [*receiver, *arguments[_SIZE_ARGUMENTS.get(name, slice(1))], *named]
    for operand in operands:
        yield from _growing(operand)
