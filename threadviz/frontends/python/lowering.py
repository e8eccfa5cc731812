"""The state of one lowering, and the small services that every handler needs."""

import ast
import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

from threadviz.frontends.builder import Builder
from threadviz.frontends.python.definition import Definition, python_function
from threadviz.frontends.python.outside import OutsideValues
from threadviz.frontends.python.values import (
    ArrayRef,
    Code,
    Const,
    CudaName,
    Items,
    Method,
    Scalar,
    Value,
    describe,
    intrinsic,
    is_number,
    known_integer,
    map_code,
)
from threadviz.model import ir
from threadviz.model.errors import KernelError, ThreadvizError, UnsupportedError
from threadviz.model.finding import Example, Finding
from threadviz.model.source import Span

_LARGEST_EXPRESSION = 64  # nodes. A larger one goes into a variable, so that no pass over the tree recurses far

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
    partly_set: set[str] = field(default_factory=set)
    """The variables that only some of the paths so far have assigned."""
    local_arrays: list[int] = field(default_factory=list)
    """The handles of those that it has declared."""
    cells: dict[Hashable, Value] = field(default_factory=dict)
    reads: list[tuple[str, Value]] = field(default_factory=list)
    leaves: dict[ast.AST, ir.Expr] = field(default_factory=dict)
    """The code of the expressions that a note shows as numbers."""
    loops: list[ir.Local | None] = field(default_factory=list)
    """For each open loop, the flag that `break` sets if the loop has an `else`."""
    leave: Callable[[Value | None], None] | None = None
    """Lowers a `return` of an inlined function; None stands for one with no value."""
    returned: ir.Local | None = None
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
        self.outside = OutsideValues()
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
        with self.at(node):
            value = _placed(self._handler(node)(self, node), self.builder.span)
        if isinstance(value, Scalar) and value.code.size > _LARGEST_EXPRESSION:
            return Scalar(self.hold(value.code))
        return value

    def run(self, statements: Sequence[ast.stmt]) -> bool:
        """Lower them, and say whether control never passes their end."""
        outer = self.statement, self._fresh
        ended = False
        for statement in statements:
            self.statement, self._fresh = statement, set()
            with self.at(statement):
                ended = bool(self._handler(statement)(self, statement))
            if ended:
                break
        self.statement, self._fresh = outer
        return ended

    def _handler(self, node: ast.expr | ast.stmt) -> Callable[["Lowering", Any], Any]:
        if type(node) not in self._handlers:
            raise self.refusal(_SYNTAX_NAMES.get(type(node), f"`{type(node).__name__.lower()}`"))
        return self._handlers[type(node)]

    @contextmanager
    def at(self, node: ast.expr | ast.stmt) -> Iterator[None]:
        """Attribute what is lowered inside to `node`."""
        outer = self.builder.span
        if not self.frame.stands_for:
            self.builder.span = self.frame.definition.span(node)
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

    def code(self, value: Value, what: str = "this") -> ir.Expr:
        """The code of a number."""
        if isinstance(value, Scalar):
            return value.code
        if isinstance(value, Const) and is_number(value):
            if isinstance(value.value, int) and not -(2**63) <= value.value < 2**64:
                raise self.error("An integer here does not fit in 64 bits.")
            return ir.located(_immediate(value.value), value.span)
        if isinstance(value, ArrayRef):
            raise self.refusal("Using a whole array as a number", "Index it, to work on one element at a time.")
        raise self.error(f"A number is needed, but {what} is {describe(value)}. {_advice(value)}".strip())

    def number(self, node: ast.expr) -> ir.Expr:
        return self.code(self.value(node), f"`{self.text(node)}`")

    def integer(self, value: Value) -> Code:
        """A subscript or a bound, as an `int64` that is cheap to repeat."""
        known = known_integer(value)
        if known is not None and -(2**63) <= known < 2**63:
            return known
        return self.hold(intrinsic("as_index", self.code(value, "the index")))

    def truth(self, value: Value) -> bool | ir.Expr:
        """The condition's code, or its outcome if that is known."""
        # Numba does test a function of the user's, as in `if activation:`, where it might have been None.
        if isinstance(value, Method) or (isinstance(value, Const) and isinstance(value.value, CudaName)):
            raise self.error(f"A condition is needed, but this is {describe(value)}. {_advice(value)}")
        if isinstance(value, Const):
            return bool(value.value)
        return bool(value.items) if isinstance(value, Items) else self.code(value)

    def hold(self, code: ir.Expr) -> ir.Local:
        """Evaluate `code` here and now, into a new variable."""
        return self.hold_result(lambda target: ir.Let(target, code))

    def hold_result(self, statement: Callable[[ir.Local], ir.Assignment]) -> ir.Local:
        """Emit the statement that `statement` makes for a new variable, and give that variable."""
        target = self.builder.variable()
        self.builder.emit(statement(target))
        self._fresh.add(target.name)
        return target

    def atom(self, code: ir.Expr) -> ir.Expr:
        """The same value, as code that is cheap to repeat."""
        return code if isinstance(code, ir.Immediate | ir.Local | ir.SpecialRegister) else self.hold(code)

    def simplify(self, value: Value) -> Value:
        return map_code(value, cache(self.atom))

    def freeze(self, value: Value) -> Value:
        """The value as it is now, whatever is assigned later."""

        @cache
        def keep(code: ir.Expr) -> ir.Expr:
            changing = isinstance(code, ir.Local) and code.name not in self._fresh and code.name not in self.invariant
            return self.hold(code) if changing else self.atom(code)

        return map_code(value, keep)

    # Blocks

    @contextmanager
    def perhaps(self) -> Iterator[list[ir.Stmt]]:
        """Set aside the statements of an operand that may not be evaluated. Notes must not mention what they set."""
        before = set(self.frame.leaves)
        with self.builder.aside() as statements:
            yield statements
        assigned = {each.target.name for each in ir.statements(statements) if isinstance(each, ir.Assignment)}
        for node in set(self.frame.leaves) - before:
            if assigned & variables_in(self.frame.leaves[node]):
                del self.frame.leaves[node]

    def fail(self, text: str, detail: str) -> None:
        self.builder.emit(ir.Fail(self.builder.site("assert", text, detail=detail)))

    def fail_if(self, condition: ir.Expr, text: str, detail: str) -> None:
        """Report what Numba would raise an exception for."""
        with self.builder.branch(condition):
            self.fail(text, detail)


def _placed(value: Value, span: Span) -> Value:
    """A number, as the value of the user's expression at `span`."""
    if isinstance(value, Scalar):
        return replace(value, code=ir.with_children(value.code, lambda child: ir.located(child, span), span=span))
    return replace(value, span=span) if isinstance(value, Const) and is_number(value) else value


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


def variables_in(*nodes: ir.Node) -> set[str]:
    return {node.name for node in ir.walk(*nodes) if isinstance(node, ir.Local)}


def has_effect(statements: Sequence[ir.Stmt]) -> bool:
    return any(not isinstance(statement, ir.Note) for statement in statements)


def _immediate(number: Any) -> ir.Expr:
    """A constant, with the type that Numba gives it."""
    if isinstance(number, np.float16):
        return ir.Cast(_immediate(float(number)), type=ir.FLOAT16)
    if isinstance(number, np.generic):
        return ir.Immediate(number.item(), type=number.dtype)
    if isinstance(number, int) and not isinstance(number, bool):
        return ir.Immediate(number, type=ir.UINT64 if number >= 2**63 else ir.INT64)
    return ir.Immediate(number, type=np.dtype(type(number)))
