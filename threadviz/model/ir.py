"""The body of a `Kernel`: a typed tree over numbers, in which every access to memory is a statement of its own.

The tree means the same whichever language it came from, because each front end applies its own language's promotion
rules and writes every conversion down as a node. It holds no arrays. An array is a *handle*, an integer that a variable
may hold, and an element is a byte offset from that array's first element. Nor does it hold any of the user's text:
a statement's `site` is a position in `Kernel.sites`, where the names and formats are.

Nodes are frozen. Two are equal if they do the same, wherever in the source they came from.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from typing import Any, Literal, TypeVar

import numpy as np

from threadviz.model.source import NOWHERE, Span

Type = np.dtype[Any]
"""A number's type, or a structured type for a tuple of numbers."""

BOOL, INT32, UINT32, INT64, UINT64 = (np.dtype(name) for name in ("bool", "int32", "uint32", "int64", "uint64"))
FLOAT16, FLOAT32, FLOAT64 = (np.dtype(name) for name in ("float16", "float32", "float64"))
COMPLEX64, COMPLEX128 = np.dtype("complex64"), np.dtype("complex128")
BFLOAT16 = np.dtype("V2")
"""NumPy lacks this type, so it is two plain bytes, as in a CUDA array interface. `model/halves.py` reads them."""
HALVES = (FLOAT16, BFLOAT16)
"""The floats of 16 bits. They are moved and converted, and `fma` takes them; all other arithmetic is in `float32`."""
RNG_STATE = np.dtype([("s0", np.uint64), ("s1", np.uint64)], align=True)
"""An element of the states of `numba.cuda.random`."""
UNTYPED = np.dtype("V0")
"""The type of a node that a front end has not typed yet. No node of a `Kernel` has it."""


def tuple_type(items: Iterable[Type]) -> Type:
    return np.dtype([("", item) for item in items])


def value_type(stored: Type) -> Type:
    """The type that a kernel computes with, for one that lies in memory. Only the `HALVES` differ."""
    return FLOAT32 if stored in HALVES else stored


@dataclass(frozen=True)
class Node:
    span: Span = field(default=NOWHERE, kw_only=True, compare=False, repr=False)
    """The user's code that it stands for. The `Builder` gives a node that has none the span of the node around it."""


# Expressions. None has an effect, so each may be repeated, moved past other expressions, or left out.


@dataclass(frozen=True)
class Expr(Node):
    type: Type = field(default=UNTYPED, kw_only=True)

    @cached_property
    def size(self) -> int:
        """How many nodes it has, itself included."""
        return 1 + sum(child.size for child in children(self) if isinstance(child, Expr))


@dataclass(frozen=True)
class Immediate(Expr):
    """A constant. `value` is one that its type holds exactly."""

    value: bool | int | float | complex = field(compare=False)
    _digits: str = field(init=False, repr=False)  # compared in place of `value`, since -0.0 == 0.0 and nan != nan

    def __post_init__(self) -> None:
        object.__setattr__(self, "_digits", repr(self.value))


@dataclass(frozen=True)
class Local(Expr):
    """A variable of the thread, such as `v3`.

    A Python variable may be given numbers of several types. Where it is read, `type` is then the one that holds all
    that may reach that place, and the value is converted to it.
    """

    name: str


@dataclass(frozen=True)
class SpecialRegister(Expr):
    """`threadIdx`, `blockIdx`, `blockDim` or `gridDim` along one axis, or the thread's lane, as an `int32`."""

    name: Literal["thread", "block", "block_dim", "grid_dim", "lane"]
    axis: int = 0
    type: Type = field(default=INT32, kw_only=True)


@dataclass(frozen=True)
class ScalarArgument(Expr):
    """One of the launch's scalar arguments, by its position in `Kernel.scalars`."""

    number: int


@dataclass(frozen=True)
class ArrayProperty(Expr):
    """An array's length along an axis, its stride in bytes along an axis, or its size in bytes."""

    name: Literal["extent", "stride", "nbytes"]
    handle: Expr
    axis: int = 0
    type: Type = field(default=INT64, kw_only=True)


@dataclass(frozen=True)
class Cast(Expr):
    """A conversion to `type`. An integer keeps its low bits; a NaN, or too large a float, goes as on a GPU."""

    value: Expr


@dataclass(frozen=True)
class Promotion(Cast):
    """A conversion that nobody wrote: Numba's rules, or an intrinsic's signature, make it for the node around it."""


@dataclass(frozen=True)
class Bitcast(Expr):
    """The same bits, read as `type`."""

    value: Expr


@dataclass(frozen=True)
class UnaryOp(Expr):
    """A unary `op`, applied in the operand's own type. The result is widened to `type`, and `not` gives a `bool`."""

    op: Literal["-", "+", "~", "not"]
    operand: Expr


@dataclass(frozen=True)
class BinaryOp(Expr):
    """Arithmetic in `type`, which both operands have; a shift's count, and a power's exponent, may be any integer.

    `op` is one of `+ - * / // % ** << >> & | ^`, and means what it does in Python: `/` is for floats, and `//` and `%`
    round down and give 0 for an integer divisor of 0. Integers wrap round, though a GPU's compiler may assume that no
    `int64` sum, difference or product does. A shift's count is from 0 to 63. For C's signed division, and for a count
    that may be larger, there are intrinsics.
    """

    op: str
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Compare(Expr):
    """One of `== != < <= > >=`, on two operands of one type."""

    op: str
    left: Expr
    right: Expr
    type: Type = field(default=BOOL, kw_only=True)


@dataclass(frozen=True)
class Logical(Expr):
    """Python's `and` or `or`, which gives one of its operands. Both have `type`."""

    op: Literal["and", "or"]
    left: Expr
    right: Expr


@dataclass(frozen=True)
class Select(Expr):
    """`yes` where `condition` is not zero, and else `no`. Both have `type`."""

    condition: Expr
    yes: Expr
    no: Expr


@dataclass(frozen=True)
class Intrinsic(Expr):
    """A call of one of the functions that `model/intrinsics.py` lists."""

    name: str
    arguments: tuple[Expr, ...]


@dataclass(frozen=True)
class TupleOf(Expr):
    items: tuple[Expr, ...]


@dataclass(frozen=True)
class TupleItem(Expr):
    """One item of a tuple. `position` is in range, and is a constant unless all items have one type."""

    items: Expr
    position: Expr


@dataclass(frozen=True)
class MemoryRef(Node):
    """The element that a load, a store or an atomic goes to. Its expressions are all `int64`."""

    site: int
    handle: Expr
    offset: Expr
    """In bytes."""
    status: Expr
    """What the language's bounds rule says of the access: `INSIDE`, or the bits `WRAPPED` and `OUTSIDE`."""
    dtype: Type
    subscripts: tuple[Expr, ...] = ()
    """Those of the whole array, `Site.axes` in number, to describe and draw an access that is out of bounds."""


# Statements


@dataclass(frozen=True)
class Stmt(Node):
    pass


Body = tuple[Stmt, ...]


@dataclass(frozen=True)
class Assignment(Stmt):
    """Any statement that sets a variable."""

    target: Local


@dataclass(frozen=True)
class Let(Assignment):
    value: Expr
    declares: bool = field(default=False, kw_only=True)
    """Whether the user gave the variable no value, so that `value` only stands in for garbage."""


@dataclass(frozen=True)
class Lifetime(Stmt):
    """A local array's declaration, or the end of its function. Only a run that follows values takes any notice."""

    handle: int
    begins: bool


@dataclass(frozen=True)
class Load(Assignment):
    """A read of an element. It gives 0 where the access is `OUTSIDE`."""

    ref: MemoryRef


@dataclass(frozen=True)
class Store(Stmt):
    """A write of an element. It converts `value` to the element's type, and is dropped if it is `OUTSIDE`."""

    ref: MemoryRef
    value: Expr


@dataclass(frozen=True)
class Atomic(Assignment):
    """An atomic update. It gives the element's old value, and converts its operands as a store does.

    `op` is `add`, `sub`, `and`, `or`, `xor`, `inc`, `dec`, `exch`, `min`, `max`, `nanmin` or `nanmax`; or `cas`, which
    stores `value` if the element holds `expected`.
    """

    ref: MemoryRef
    op: str
    value: Expr
    expected: Expr | None = None


@dataclass(frozen=True)
class Barrier(Stmt):
    """`__syncthreads`."""

    site: int


@dataclass(frozen=True)
class VotingBarrier(Assignment):
    """A barrier that gives the `count`, the `and` or the `or` of the block's predicates, as an `int32`."""

    site: int
    op: str
    predicate: Expr


@dataclass(frozen=True)
class SyncWarp(Stmt):
    site: int
    mask: Expr


@dataclass(frozen=True)
class ActiveMask(Assignment):
    """The lanes that are active, as a `uint32`, like the masks that the other warp operations take."""

    site: int


@dataclass(frozen=True)
class Shuffle(Assignment):
    """A read of another lane's `value`. `op` says how `argument` names that lane: `idx`, `up`, `down` or `xor`."""

    site: int
    op: str
    mask: Expr
    value: Expr
    argument: Expr
    width: Expr


@dataclass(frozen=True)
class Vote(Assignment):
    """`all`, `any` and `eq` give a `bool`, and `ballot` a `uint32`.

    So does `match`, whose `predicate` is any real number: it gives the lanes that have the same bits there.
    """

    site: int
    op: str
    mask: Expr
    predicate: Expr


@dataclass(frozen=True)
class Fence(Stmt):
    """A memory fence of any scope."""


@dataclass(frozen=True)
class CheckDivisor(Stmt):
    """A check that reports a division by zero, if both operands are integers and `divisor` is 0."""

    site: int
    dividend: Expr
    divisor: Expr


@dataclass(frozen=True)
class Fail(Stmt):
    """A failed assertion, which is reported and ends the thread."""

    site: int


@dataclass(frozen=True)
class Print(Stmt):
    """A print. It logs the values, which `Site.format` turns into text on the host."""

    site: int
    values: tuple[Expr, ...]


@dataclass(frozen=True)
class Note(Stmt):
    """The numbers behind an assignment, a condition or a subscript. Only the view of a thread's arithmetic runs it."""

    site: int
    result: Expr
    operands: tuple[Expr, ...] = ()


@dataclass(frozen=True)
class Branch(Stmt):
    """An `if`, which runs `then` where `condition` is not zero."""

    condition: Expr
    then: Body
    otherwise: Body = ()


@dataclass(frozen=True)
class Breakable(Stmt):
    """Any statement that a `Break` inside it leaves."""

    body: Body = field(kw_only=True)


@dataclass(frozen=True)
class Once(Breakable):
    """A block that runs once and ends in a `Break`: an inlined function or a `switch`. It is no loop."""


@dataclass(frozen=True)
class Repeat(Breakable):
    """A loop. Each trip counts against the thread's budget of steps."""


@dataclass(frozen=True)
class Forever(Repeat):
    """A loop whose test, if it has one, is a `Branch` in its body."""


@dataclass(frozen=True)
class ForRange(Repeat):
    """Python's `for counter in range(start, stop, step)`. The bounds have the counter's type."""

    counter: Local
    start: Expr
    stop: Expr
    step: Expr | None = None


@dataclass(frozen=True)
class Break(Stmt):
    returns: bool = field(default=False, kw_only=True)
    """Whether it is part of a `return` from an inlined function."""


@dataclass(frozen=True)
class Continue(Stmt):
    pass


@dataclass(frozen=True)
class Exit(Stmt):
    """The end of the thread."""


@dataclass(frozen=True)
class NoOp(Stmt):
    """A line that does nothing, but that threads can be counted on."""


# Making and walking nodes

AnyNode = TypeVar("AnyNode", bound=Node)


def integer(value: int) -> Immediate:
    """An `int64` constant."""
    return Immediate(int(value), type=INT64)


TRUE, FALSE = Immediate(value=True, type=BOOL), Immediate(value=False, type=BOOL)


def promoted(value: Expr, wanted: Type) -> Expr:
    return value if value.type == wanted else Promotion(value, type=wanted, span=value.span)


@cache
def _child_fields(kind: type) -> tuple[str, ...]:
    """The fields that may hold nodes, in the order in which they run: a loop's bounds come before its body."""
    names = [each.name for each in fields(kind) if each.init and each.name not in ("span", "type")]
    return tuple(sorted(names, key=lambda name: name == "body"))


def children(node: Node) -> Iterator[Node]:
    """The nodes directly under `node`, an assignment's target among them."""
    kind: type = type(node)
    for name in _child_fields(kind):
        held = getattr(node, name)
        if isinstance(held, Node):
            yield held
        elif isinstance(held, tuple):
            yield from held


def walk(*roots: Node) -> Iterator[Node]:
    """The roots and all nodes under them, each before its children, in the order of the source."""
    pending = list(reversed(roots))
    while pending:
        node = pending.pop()
        yield node
        pending += reversed(list(children(node)))


def statements(body: Sequence[Stmt]) -> Iterator[Stmt]:
    """The statements of `body` and of all blocks in it, in the order of the source."""
    pending = list(reversed(body))
    while pending:
        statement = pending.pop()
        yield statement
        for block in reversed(blocks_of(statement)):
            pending += reversed(block)


def blocks_of(statement: Stmt) -> tuple[Body, ...]:
    if isinstance(statement, Branch):
        return statement.then, statement.otherwise
    return (statement.body,) if isinstance(statement, Breakable) else ()


def with_children(node: AnyNode, change: Callable[[Any], Node], **others: Any) -> AnyNode:
    """A copy of `node` with each child put through `change`, and with the fields in `others` set as given."""
    kind: type = type(node)
    for name in _child_fields(kind):
        held = getattr(node, name)
        if name not in others and isinstance(held, Node | tuple):
            others[name] = change(held) if isinstance(held, Node) else tuple(map(change, held))
    return replace(node, **others)


def located(node: AnyNode, span: Span) -> AnyNode:
    """`node`, with `span` on it and on each node under it, down to those that have a span of their own."""
    if node.span is not NOWHERE:
        return node
    return with_children(node, lambda child: located(child, span), span=span)


def uncast(node: Expr) -> Expr:
    """An expression without the conversions around it."""
    while isinstance(node, Cast):
        node = node.value
    return node
