"""The state of one pass of lowering, and the services that every handler needs."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal, NamedTuple, NoReturn, Protocol

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.notes import Notes
from threadviz.frontends.cuda_c.lowering.passes import LoweringPass
from threadviz.frontends.cuda_c.lowering.places import InMemory, InRegisters, Place
from threadviz.frontends.cuda_c.lowering.storage import AddressSpace, Storage
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Value, map_scalars
from threadviz.model import ir
from threadviz.model.source import Span

_LARGEST_EXPRESSION = 64  # nodes; a larger one goes into a variable, since the passes over an expression recurse

JumpKind = Literal["break", "continue"]


class Need(Enum):
    """What is wanted of an expression. `a = b` and `c ? a : b` name objects too, but only if one is asked for."""

    VALUE = auto()
    OBJECT = auto()
    EFFECTS = auto()


class Target(Protocol):
    """All that differs between device code and host code."""

    @property
    def memory(self) -> AddressSpace:
        """Where objects lie that have an address, and how they are accessed."""

    @property
    def wants_notes(self) -> bool:
        """Whether a view may step through this code."""

    def static_place(self, lowering: "CLowering", variable: tree.Variable) -> Place:
        """Where a variable lives that outlives its function."""

    def declare_static(self, lowering: "CLowering", variable: tree.Variable) -> None:
        """Lower the declaration of such a variable."""

    def call_built_in(self, lowering: "CLowering", node: tree.Call, need: Need, /) -> Value:
        """Call a function that our headers declare and do not define."""

    def start_trip(self) -> None:
        """Emit whatever must come first in each trip of a loop."""

    def leave(self, lowering: "CLowering", node: tree.Return) -> None:
        """Return from the outermost function."""


@dataclass(eq=False)
class CFrame:
    """The variables of one inlined call. Its `path` of calls from the kernel tells them from those of other calls."""

    path: tuple[Hashable, ...] = ()
    variables: dict[tree.Variable, Place] = field(default_factory=dict)
    this: Place | None = None


class Crossing(NamedTuple):
    """A jump that leaves one scope on its way to another further out. It sets `flag` as it starts."""

    flag: CScalar
    target: "JumpScope"
    kind: JumpKind


@dataclass(eq=False)
class JumpScope:
    """What one `break` of the lowered body leaves: a loop, a `switch`, the code before a label, or a call."""

    kind: Literal["loop", "switch", "label", "function"]
    label: str = ""
    before_continue: list[ir.Stmt] = field(default_factory=list)
    """A loop's step, and the test of a `do`."""
    crossings: list[Crossing] = field(default_factory=list)


@dataclass
class InlinedCall:
    """A function that is being inlined. It has a `scope` and a `result` only if it returns before its end."""

    function: tree.Function
    span: Span | None = None
    """Where it is called. A kernel and `main` have none."""
    scope: JumpScope | None = None
    result: Place | None = None
    declared: list[Address] = field(default_factory=list)
    """Where those of its variables lie that live in memory."""


class Handlers(NamedTuple):
    """The function that lowers each kind of node."""

    expressions: Mapping[type[tree.Expression], Callable[["CLowering", Any, Need], Value | Place]]
    statements: Mapping[type[tree.Statement], Callable[["CLowering", Any], None]]


class CLowering:
    """Side effects become statements, in C's order; what is left of an expression is a value without effects."""

    def __init__(self, emitter: Emitter, target: Target, this_pass: LoweringPass, handlers: Handlers) -> None:
        self.emitter = emitter
        self.builder = emitter.builder
        self.target = target
        self.storage = Storage(emitter, target.memory, this_pass)
        self.notes = Notes(emitter, wanted=target.wants_notes)
        self.frame = CFrame()
        self.scopes: list[JumpScope] = []
        """Those that are open, the outermost first."""
        self.calls: list[InlinedCall] = []
        """Those that are being inlined, the outermost first."""
        self.call_count = 0
        self.pointed_to: dict[int, tree.Function] = {}
        """The functions that pointers lead to, by the values of those pointers."""
        self._handlers = handlers

    def refuse(self, what: str) -> NoReturn:
        self.emitter.refuse(what)

    def statement(self, node: tree.Statement) -> None:
        self.emitter.move_to(node.at)
        with self.notes.collecting():
            self._handlers.statements[type(node)](self, node)

    def evaluate(self, node: tree.Expression, need: Need) -> Value | Place:
        """The object that `node` names, without loading it, or else its value."""
        self.emitter.move_to(node.at)
        found = self._handlers.expressions[type(node)](self, node, need)
        if isinstance(found, InMemory):
            return replace(found, address=self.emitter.located(found.address, node.at))
        return found if isinstance(found, InRegisters) else self.emitter.located(found, node.at)

    def value(self, node: tree.Expression) -> Value:
        found = self.evaluate(node, Need.VALUE)
        value = self.storage.load(found) if isinstance(found, InRegisters | InMemory) else found
        value = self.emitter.used_at(map_scalars(value, self._of_bounded_size), node.at)
        self.notes.offer(node, value)
        return value

    def _of_bounded_size(self, scalar: CScalar) -> CScalar:
        return self.emitter.copy(scalar) if scalar.node.size > _LARGEST_EXPRESSION else scalar

    def scalar(self, node: tree.Expression) -> CScalar:
        value = self.value(node)
        assert isinstance(value, CScalar)
        return value

    def pointer(self, node: tree.Expression) -> Address:
        value = self.value(node)
        assert isinstance(value, Address)
        return value

    def values_of(self, nodes: Sequence[tree.Expression]) -> list[Value]:
        """The nodes' values, evaluated from left to right."""
        if any(node.changes_variables for node in nodes[1:]):
            return [self.emitter.pinned(self.value(node)) for node in nodes]
        return [self.value(node) for node in nodes]

    def place(self, node: tree.Expression, *, writable: bool = True) -> Place:
        """The object that `node` names, or a temporary that holds its value."""
        found = self.evaluate(node, Need.OBJECT if writable else Need.VALUE)
        if isinstance(found, InRegisters | InMemory):
            return found
        return self.storage.new_object((self.frame.path, node), "temporary", node.type, found, node.at)

    def referent(self, reference: tree.Variable, node: tree.Expression) -> Place:
        """The object that a reference refers to once it is bound to `node`."""
        return self.storage.pinned(self.place(node, writable=reference.reference == "mutable"))
