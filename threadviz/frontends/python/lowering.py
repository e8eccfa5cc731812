"""The state of one lowering, and the small services that every handler needs."""

import ast
import inspect
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from threadviz.frontends.python.definition import Definition, python_function
from threadviz.frontends.python.outside import Readings
from threadviz.frontends.python.values import (
    VARIABLE,
    ArrayRef,
    Code,
    Const,
    CudaName,
    Items,
    Method,
    Scalar,
    Value,
    describe,
    is_number,
    known_integer,
    map_code,
)
from threadviz.frontends.text_builder import Builder, Line, type_name
from threadviz.model.errors import KernelError, ThreadvizError, UnsupportedError
from threadviz.model.finding import Example, Finding
from threadviz.model.source import Span

_LONGEST_CODE = 600  # Python's parser refuses 200 nested parentheses

_WITH_AXES = ("threadIdx", "blockIdx", "blockDim", "gridDim")
_NAMESPACES = (*_WITH_AXES, "shared", "local", "const", "atomic")

_SYNTAX_NAMES = {
    ast.List: "A list",
    ast.Dict: "A dictionary",
    ast.Set: "A set",
    ast.ListComp: "A list comprehension",
    ast.DictComp: "A dictionary comprehension",
    ast.SetComp: "A set comprehension",
    ast.GeneratorExp: "A generator expression",
    ast.JoinedStr: "An f-string",
    ast.Lambda: "A `lambda`",
    ast.FunctionDef: "A `def` inside a kernel",
    ast.ClassDef: "`class`",
    ast.Delete: "`del`",
    ast.ImportFrom: "`import`",
    ast.YieldFrom: "`yield from`",
    ast.Starred: "`*` in an assignment",
}


@dataclass
class PythonFrame:
    """One function being lowered: the kernel, or one inlined call."""

    function: FunctionType
    definition: Definition
    jitted: bool
    stands_for: str = ""
    """For a function of the prelude: the user's call, which gets the blame for all that it does."""
    variables: dict[str, Value | None] = field(default_factory=dict)
    """None marks a variable that holds different kinds of value on different paths."""
    cells: dict[Hashable, Value] = field(default_factory=dict)
    reads: list[tuple[str, Value]] = field(default_factory=list)
    leaves: dict[ast.AST, str] = field(default_factory=dict)
    """The code of the expressions that a note shows as numbers."""
    loops: list[str | None] = field(default_factory=list)
    """For each open loop, the flag that `break` sets if the loop has an `else`."""
    leave: Callable[[Value | None], None] | None = None
    """Lowers a `return` of an inlined function; None stands for one with no value."""
    returned: str = ""
    """The flag that carries such a `return` out of the loops around it."""


@dataclass(frozen=True)
class CallArguments:
    """A call whose arguments have been evaluated."""

    node: ast.Call
    name: str
    arguments: tuple[Value, ...]
    keywords: Mapping[str, Value]


class Lowering:
    """`handlers` lower the syntax. A statement's says whether control never passes it."""

    def __init__(
        self,
        span: Span,
        handlers: Mapping[type[ast.AST], Callable[["Lowering", Any], Any]],
        constants: Mapping[str, Any],
        traits: dict[Hashable, set[str]],
    ) -> None:
        self.builder = Builder(span)
        self.constants = constants
        self.traits = traits
        self.readings = Readings()
        self.frames: list[PythonFrame] = []
        self.definitions: list[Definition] = []
        self.allocations: dict[Hashable, ArrayRef] = {}
        self.kept: list[object] = []
        """The arrays that `allocations` has by their `id`, which must not be reused."""
        self.invariant: set[str] = set()
        """Variables that are set once, before anything else happens."""
        self.statement: ast.stmt | None = None
        self.warnings: dict[Span, Finding] = {}
        """One for each line, however often it is inlined."""
        self.has_complex = False
        """Whether any number may be complex. Kernels with none are spared the checks that those need."""
        self._handlers = handlers
        self._fresh: set[str] = set()

    @property
    def frame(self) -> PythonFrame:
        return self.frames[-1]

    def value(self, node: ast.expr) -> Value:
        value: Value = self._dispatch(node)
        if isinstance(value, Scalar) and len(value.code) > _LONGEST_CODE:
            return Scalar(self.hold(value.code))
        return value

    def run(self, statements: Sequence[ast.stmt]) -> bool:
        """Lower them, and say whether control never passes their end."""
        outer = self.statement, self._fresh
        ended = False
        for statement in statements:
            self.statement, self._fresh = statement, set()
            if ended := bool(self._dispatch(statement)):
                break
        self.statement, self._fresh = outer
        return ended

    def _dispatch(self, node: ast.expr | ast.stmt) -> Any:
        with self.at(node):
            if handler := self._handlers.get(type(node)):
                return handler(self, node)
            raise self.refusal(_SYNTAX_NAMES.get(type(node), f"`{type(node).__name__.lower()}`"))

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        outer = self.builder.span
        if not self.frame.stands_for:
            self.builder.span = Span(self.frame.definition.listing, node.lineno)
        yield
        self.builder.span = outer

    def text(self, node: ast.expr) -> str:
        return self.frame.stands_for or self.frame.definition.text(node)

    def leaf(self, node: ast.expr, value: Value) -> Value:
        """Mark an expression as one that notes show as a number, and do not look into."""
        if is_number(value):
            self.frame.leaves[node] = self.code(value)
        return value

    # Errors

    def error(self, message: str, kind: type[ThreadvizError] = KernelError) -> ThreadvizError:
        span = self.builder.span
        return kind(f"{self._where()}: {message}\n{span.quote()}", line=span.line)

    def warn(self, message: str, hint: str) -> None:
        """Report code that Numba compiles, but that does not do what it seems to."""
        span, text = self.builder.span, f"{self._where()}: {message}"
        self.warnings[span] = Finding("compiler-warning", "warning", None, 1, span.line, text, hint, Example(span))

    def warn_if_uncalled(self, node: ast.expr, value: Value) -> None:
        """The value of `node` is thrown away. If it is a function, the brackets of its call are missing."""
        if any(map(_is_function, value.items if isinstance(value, Items) else (value,))):
            text = self.text(node).rstrip(",")
            self.warn(f"`{text}` has no brackets, so it is not called and does nothing.", f"Call it: `{text}()`.")

    def _where(self) -> str:
        span = self.builder.span
        inside = span.listing == self.frames[0].definition.listing
        return f"Line {span.line}" if inside else f"Line {span.line} of `{span.listing.name}`"

    def refusal(self, what: str, advice: str = "") -> ThreadvizError:
        return self.error(f"{what} is not supported. {advice}".strip(), UnsupportedError)

    # Code

    def code(self, value: Value, what: str = "this") -> str:
        """The code of a number."""
        if isinstance(value, Scalar):
            return value.code
        if isinstance(value, Const) and is_number(value):
            if isinstance(value.value, int) and not -(2**63) <= value.value < 2**64:
                raise self.error("An integer here does not fit in 64 bits.")
            return _literal(value.value)
        if isinstance(value, ArrayRef):
            raise self.refusal("Using a whole array as a number", "Index it, to work on one element at a time.")
        raise self.error(f"A number is needed, but {what} is {describe(value)}. {_advice(value)}".strip())

    def number(self, node: ast.expr) -> str:
        return self.code(self.value(node), f"`{self.text(node)}`")

    def integer(self, value: Value) -> Code:
        """A subscript or a bound, as an `int64` that is cheap to repeat."""
        known = known_integer(value)
        if known is not None and -(2**63) <= known < 2**63:
            return known
        return self.hold(f"as_index({self.code(value, 'the index')})")

    def truth(self, value: Value) -> bool | str:
        """The condition's code, or its outcome if that is known."""
        # Numba does test a function of the user's, as in `if activation:`, where it might have been None.
        if isinstance(value, Method) or (isinstance(value, Const) and isinstance(value.value, CudaName)):
            raise self.error(f"A condition is needed, but this is {describe(value)}. {_advice(value)}")
        if isinstance(value, Const):
            return bool(value.value)
        return bool(value.items) if isinstance(value, Items) else self.code(value)

    def hold(self, code: str) -> str:
        """Evaluate `code` here and now, into a new variable."""
        name = self.builder.assign(code)
        self._fresh.add(name)
        return name

    def atom(self, code: str) -> str:
        """The same value, as code that is cheap to repeat."""
        return code if code.replace(".", "").isalnum() or code.isidentifier() else self.hold(code)

    def simplify(self, value: Value) -> Value:
        return map_code(value, cache(self.atom))

    def freeze(self, value: Value) -> Value:
        """The value as it is now, whatever is assigned later."""

        @cache
        def keep(code: str) -> str:
            changing = VARIABLE.fullmatch(code) and code not in self._fresh and code not in self.invariant
            return self.hold(code) if changing else self.atom(code)

        return map_code(value, keep)

    # Blocks

    @contextmanager
    def perhaps(self) -> Iterator[list[Line]]:
        """Set aside the statements of an operand that may not be evaluated. Notes must not mention what they set."""
        before = set(self.frame.leaves)
        with self.builder.aside() as lines:
            yield lines
        assigned = {line.text.partition(" = ")[0] for line in lines}
        for node in set(self.frame.leaves) - before:
            if assigned.intersection(VARIABLE.findall(self.frame.leaves[node])):
                del self.frame.leaves[node]

    def fail(self, text: str, detail: str) -> None:
        self.builder.emit(f"fail({self.builder.site('assert', text, detail=detail)})")

    def fail_if(self, condition: str, text: str, detail: str) -> None:
        """Report what Numba would raise an exception for."""
        with self.builder.block(f"if {condition}"):
            self.fail(text, detail)


def _is_function(value: Value) -> bool:
    """Whether it is something to call: a method, or a function of any kind. A type does not count."""
    if not isinstance(value, Const):
        return isinstance(value, Method)
    if isinstance(value.value, CudaName):
        return value.value.path not in _NAMESPACES
    return python_function(value.value) is not None or inspect.isbuiltin(value.value)


def _advice(value: Value) -> str:
    """How to get a number from something that only leads to one."""
    match value:
        case Const(CudaName(path)) if path in _WITH_AXES:
            return f"Name an axis, as in `cuda.{path}.x`."
    return "Call it, with brackets." if _is_function(value) else ""


def has_effect(lines: list[Line]) -> bool:
    return any(not line.text.startswith("note(") for line in lines)


def _literal(number: Any) -> str:
    if isinstance(number, np.generic):
        return f"cast({_literal(number.item())}, {type_name(number.dtype)})"
    if isinstance(number, complex):
        return f"complex({_literal(number.real)}, {_literal(number.imag)})"
    text = "nan" if isinstance(number, float) and math.isnan(number) else repr(number)
    return f"({text})" if text.startswith("-") else text
