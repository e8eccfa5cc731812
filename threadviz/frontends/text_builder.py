"""Collects the lines, sites and arrays of a `Kernel` as a front end lowers it."""

import ast
import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.python.inference import with_types
from threadviz.model import ir
from threadviz.model.errors import LimitError
from threadviz.model.finding import Finding
from threadviz.model.kernel import RNG_STATE, Array, Kernel, Operation, Site, Space, make_handle
from threadviz.model.source import Language, Listing, Span

# Device functions are inlined, so a short source can grow without bound, and Numba's compile time with it.
MAX_LINES = 10_000


def type_name(dtype: np.dtype[Any]) -> str:
    """How a body spells a type."""
    return "rng_state" if dtype == RNG_STATE else "bool_" if dtype.kind == "b" else dtype.name


@dataclass(frozen=True)
class Line:
    depth: int
    text: str
    origin: Span


class Builder:
    """Set `span` to the place being lowered; whatever is emitted is attributed to it.

    A front end that counts lines through several files gives `span_of`, which finds the place of such a line.
    """

    def __init__(self, span: Span, span_of: Callable[[int], Span] | None = None) -> None:
        self.span = span
        self.span_of = span_of or partial(Span, span.listing)
        self.sites: list[Site] = []
        self.arrays: list[Array] = []
        self.scalars: list[np.dtype[Any]] = []
        self._lines: list[Line] = []
        self._depth = 0
        self._emitted = 0
        self._numbers = itertools.count()

    def variable(self) -> str:
        """A name that nothing else in the body has."""
        return f"v{next(self._numbers)}"

    def emit(self, text: str) -> None:
        self._emitted += 1
        if self._emitted > MAX_LINES:
            raise LimitError(
                f"With its device functions inlined, the kernel has over {MAX_LINES:,} operations: too many to trace.",
                line=self.span.line,
            )
        self._lines.append(Line(self._depth, text, self.span))

    def assign(self, expression: str) -> str:
        """Evaluate `expression` here and now, into a new variable."""
        name = self.variable()
        self.emit(f"{name} = {expression}")
        return name

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """Emit `header`, such as `if v3`, with what follows indented under it."""
        self.emit(f"{header}:")
        self._depth += 1
        before = len(self._lines)
        yield
        if len(self._lines) == before:
            self.emit("pass")
        self._depth -= 1

    @contextmanager
    def aside(self) -> Iterator[list[Line]]:
        """Collect what is emitted, to `place` it later: code that runs on one branch, or in two places."""
        outer, depth = self._lines, self._depth
        self._lines, self._depth = [], 0
        try:
            yield self._lines
        finally:
            self._lines, self._depth = outer, depth

    def place(self, lines: list[Line]) -> None:
        self._lines += [replace(line, depth=line.depth + self._depth) for line in lines]

    def site(self, op: Operation, text: str, **details: Any) -> int:
        self.sites.append(Site(op, self.span, text, **details))
        return len(self.sites) - 1

    def scalar(self, dtype: np.dtype[Any]) -> str:
        """Declare the next scalar argument, and give the expression that reads it."""
        self.scalars.append(dtype)
        return f"scalar({len(self.scalars) - 1}, {type_name(dtype)})"

    def array(
        self,
        name: str,
        space: Space,
        dtype: np.dtype[Any],
        shape: tuple[int, ...] | None = None,
        data: NDArray[Any] | None = None,
    ) -> Array:
        """Declare an array. A name that is taken gets a number: `tile`, `tile#2`."""
        taken = {array.name for array in self.arrays}
        names = itertools.chain([name], (f"{name}#{n}" for n in itertools.count(2)))
        free = next(candidate for candidate in names if candidate not in taken)
        self.arrays.append(Array(free, make_handle(len(self.arrays) + 1, space), space, dtype, shape, data))
        return self.arrays[-1]

    @property
    def text(self) -> str:
        return "\n".join("    " * line.depth + line.text for line in self._lines) or "pass"

    @property
    def origins(self) -> tuple[Span, ...]:
        """Where each line of `text` came from."""
        return tuple(line.origin for line in self._lines) or (self.span,)

    def finish(
        self,
        name: str,
        language: Language,
        listings: tuple[Listing, ...],
        warnings: tuple[Finding, ...] = (),
        *,
        parse: bool = True,
    ) -> Kernel:
        """The listings of any other code that was lowered follow those that are given."""
        origins = self.origins
        listings = tuple(dict.fromkeys([*listings, *(origin.listing for origin in origins)]))
        kernel = Kernel(
            name,
            language,
            listings,
            body=(),
            sites=tuple(self.sites),
            arrays=tuple(self.arrays),
            scalars=tuple(self.scalars),
            warnings=warnings,
        )
        return with_types(replace(kernel, body=_parsed(name, self.text, origins))) if parse else kernel


def _parsed(name: str, text: str, origins: tuple[Span, ...]) -> ir.Body:
    try:
        return _block(ast.parse(text).body, origins)
    except (SyntaxError, RecursionError, MemoryError):
        raise LimitError(f"`{name}` nests its loops, branches, calls or operators too deeply to trace.") from None


def _block(nodes: list[ast.stmt], origins: tuple[Span, ...]) -> ir.Body:
    return tuple(ir.located(_statement(node, origins), origins[node.lineno - 1]) for node in nodes)


def _statement(node: Any, origins: tuple[Span, ...]) -> ir.Stmt:
    match node:
        case ast.If():
            return ir.Branch(_value(node.test), _block(node.body, origins), _block(node.orelse, origins))
        case ast.While():
            return (ir.Once if isinstance(node.test, ast.Name) else ir.Forever)(body=_block(node.body, origins))
        case ast.For(iter=ast.Call(args=given)):
            bounds = [*map(_value, given)] if len(given) > 1 else [ir.integer(0), _value(given[0])]
            return ir.ForRange(_value(node.target), *bounds, body=_block(node.body, origins))
        case ast.Assign([target], value):
            return _operation(_value(target), value) or ir.Let(_value(target), _value(value))
        case ast.Expr(value):
            return _operation(None, value) or ir.NoOp()
    return {ast.Break: ir.Break, ast.Continue: ir.Continue, ast.Return: ir.Exit, ast.Pass: ir.NoOp}[type(node)]()


def _dtype(node: Any) -> ir.Type:
    return RNG_STATE if node.id == "rng_state" else np.dtype(node.id.rstrip("_"))


def _operation(target: Any, node: Any) -> ir.Stmt | None:
    name = getattr(getattr(node, "func", None), "id", "")
    if name == "fence":
        return ir.Fence()
    if name in ("load", "store", "atomic"):
        site, handle, offset, status, kind, index, *rest = node.args
        ref = ir.MemoryRef(
            site.value, _value(handle), _value(offset), _value(status), _dtype(kind), _value(index).items
        )
        if name == "atomic":
            return ir.Atomic(target, ref, *map(_value, rest))
        return ir.Load(target, ref) if name == "load" else ir.Store(ref, _value(rest[0]))
    makers: dict[str, Any] = {
        "barrier": ir.Barrier if target is None else partial(ir.VotingBarrier, target),
        "syncwarp": ir.SyncWarp,
        "activemask": partial(ir.ActiveMask, target),
        "shuffle": partial(ir.Shuffle, target),
        "vote": partial(ir.Vote, target),
        "divisor": ir.CheckDivisor,
        "fail": ir.Fail,
        "output": lambda site, *values: ir.Print(site, values),
        "note": lambda site, result, *operands: ir.Note(site, result, operands),
    }
    return makers[name](node.args[0].value, *map(_value, node.args[1:])) if name in makers else None


_SYMBOLS = dict(
    zip(
        "Add Sub Mult Div FloorDiv Mod Pow LShift RShift BitAnd BitOr BitXor Eq NotEq Lt LtE Gt GtE".split()  # noqa: SIM905
        + "USub UAdd Invert Not And Or".split(),  # noqa: SIM905
        "+ - * / // % ** << >> & | ^ == != < <= > >= - + ~ not and or".split(),  # noqa: SIM905
        strict=True,
    )
)


def _symbol(op: ast.AST) -> Any:
    return _SYMBOLS[type(op).__name__]


def _constant(value: Any) -> Any:
    if isinstance(value, str):
        return value
    return ir.Immediate(value, type=ir.UINT64 if isinstance(value, int) and value >= 2**63 else np.dtype(type(value)))


def _value(node: Any) -> Any:
    match node:
        case ast.Constant(value):
            return _constant(value)
        case ast.UnaryOp(ast.USub(), ast.Constant(int(value) | float(value))):
            return _constant(-value)
        case ast.Name("inf" | "nan" as name):
            return _constant(float(name))
        case ast.Name("lane"):
            return ir.SpecialRegister("lane")
        case ast.Name(name):
            register: Any = name[:-2]
            return ir.Local(name) if name[0] == "v" else ir.SpecialRegister(register, "xyz".index(name[-1]))
        case ast.UnaryOp(op, operand):
            return ir.UnaryOp(_symbol(op), _value(operand))
        case ast.BinOp(left, op, right):
            return ir.BinaryOp(_symbol(op), _value(left), _value(right))
        case ast.Compare(left, [op], [right]):
            return ir.Compare(_symbol(op), _value(left), _value(right))
        case ast.BoolOp(op, values):
            return reduce(partial(ir.Logical, _symbol(op)), map(_value, values))
        case ast.IfExp(test, yes, no):
            return ir.Select(_value(test), _value(yes), _value(no))
        case ast.Tuple(items):
            return ir.TupleOf(tuple(map(_value, items)))
        case ast.Subscript(items, position):
            return ir.TupleItem(_value(items), _value(position))
        case ast.Attribute(value, name) | ast.Call(ast.Attribute(value, name)):
            return ir.Intrinsic(name, (_value(value),))
    name, given = node.func.id, node.args
    if name in ("cast", "bitcast"):
        return (ir.Cast if name == "cast" else ir.Bitcast)(_value(given[0]), type=_dtype(given[1]))
    if name == "scalar":
        return ir.ScalarArgument(given[0].value, type=_dtype(given[1]))
    if name in ("extent", "stride", "nbytes"):
        return ir.ArrayProperty(name, _value(given[0]), given[1].value if given[1:] else 0)
    return ir.Intrinsic(name, tuple(map(_value, given)))
