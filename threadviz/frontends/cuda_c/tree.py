"""A typed tree of C, in which every conversion is written out. It is plain data, and the same for host and device."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from threadviz.frontends.cuda_c.ctype import CType

Storage = Literal["automatic", "static", "shared", "constant", "external"]
Reference = Literal["", "const", "mutable"]


@dataclass(frozen=True)
class Extent:
    """A stretch of the user's text, in UTF-8 bytes. Nodes from our own headers have none.

    Lines and bytes count through the text of the whole `Source`, and not in one of its files.
    """

    line: int
    start: int
    end: int

    def contains(self, other: "Extent") -> bool:
        return self.start <= other.start and other.end <= self.end


@dataclass(eq=False)
class Variable:
    """A variable or a parameter. A reference has the type of what it refers to."""

    name: str
    type: CType
    at: Extent | None
    storage: Storage = "automatic"
    reference: Reference = ""
    initial: "Expression | None" = field(default=None, repr=False)
    unit: int = field(default=0, repr=False)
    """The position of the translation unit that defines it. Two units may each have a variable of one name."""


@dataclass(eq=False)
class Function:
    """One function or template instance. `body` is None for a built-in, which is known by its name."""

    name: str
    result: CType
    reference: Reference
    parameters: tuple[Variable, ...]
    at: Extent | None
    body: "Block | None" = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Expression:
    type: CType
    at: Extent | None

    @cached_property
    def changes_variables(self) -> bool:
        """Whether evaluating it may assign to a variable that another operand of the expression around it reads."""
        if isinstance(self, Assign | Increment | Construct | IndirectCall):
            return True
        if isinstance(self, Call) and (self.this or any(p.reference == "mutable" for p in self.function.parameters)):
            return True
        return any(map(_changes_variables, vars(self).values()))


def _changes_variables(attribute: object) -> bool:
    if isinstance(attribute, tuple):
        return any(map(_changes_variables, attribute))
    return isinstance(attribute, Expression) and attribute.changes_variables


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    """A number that clang has worked out, or a null pointer."""

    value: int | float


@dataclass(frozen=True, eq=False)
class StringLiteral(Expression):
    value: bytes


@dataclass(frozen=True, eq=False)
class Name(Expression):
    variable: Variable


@dataclass(frozen=True, eq=False)
class Self(Expression):
    """The object that `this` points to."""


@dataclass(frozen=True, eq=False)
class Member(Expression):
    """The member of a struct, or the element of an array, that starts at a known byte."""

    base: Expression
    offset: int


@dataclass(frozen=True, eq=False)
class Index(Expression):
    pointer: Expression
    subscript: Expression
    is_volatile: bool = False


@dataclass(frozen=True, eq=False)
class Dereference(Expression):
    pointer: Expression
    is_volatile: bool = False


@dataclass(frozen=True, eq=False)
class AddressOf(Expression):
    """`&operand`, and an array's decay to a pointer."""

    operand: Expression


@dataclass(frozen=True, eq=False)
class Convert(Expression):
    """A conversion to `type`, written or implicit."""

    operand: Expression


@dataclass(frozen=True, eq=False)
class Unary(Expression):
    op: str
    operand: Expression


@dataclass(frozen=True, eq=False)
class Binary(Expression):
    """Any operator with two operands, `&&`, `||` and the comma among them, other than an assignment."""

    op: str
    left: Expression
    right: Expression


@dataclass(frozen=True, eq=False)
class Assign(Expression):
    """An assignment. `op` is empty for `=`, and `+` for `+=`."""

    op: str
    target: Expression
    value: Expression


@dataclass(frozen=True, eq=False)
class Increment(Expression):
    """`++` or `--`, with `op` as `+` or `-`."""

    op: str
    target: Expression
    postfix: bool


@dataclass(frozen=True, eq=False)
class Conditional(Expression):
    condition: Expression
    yes: Expression
    no: Expression


@dataclass(frozen=True, eq=False)
class Call(Expression):
    """A call. For a method, `this` names the object."""

    function: Function
    arguments: tuple[Expression, ...]
    this: Expression | None = None


@dataclass(frozen=True, eq=False)
class FunctionName(Expression):
    """A function that is named and not called, which gives a pointer to it."""

    function: Function


@dataclass(frozen=True, eq=False)
class IndirectCall(Expression):
    """A call through a pointer to a function."""

    pointer: Expression
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Construct(Expression):
    """A call of a constructor that the user wrote. Its value is the new object."""

    constructor: Function
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Aggregate(Expression):
    """A struct or array that is zero but for `items`, each at its byte offset."""

    items: tuple[tuple[int, Expression], ...]


@dataclass(frozen=True, eq=False)
class Lambda(Expression):
    """A lambda. Its body names the outer variables directly; those in `copied` stand for copies that are made here."""

    copied: tuple[Variable, ...]


@dataclass(frozen=True, eq=False)
class Statement:
    at: Extent | None


@dataclass(frozen=True, eq=False)
class Block(Statement):
    statements: tuple[Statement, ...] = ()


@dataclass(frozen=True, eq=False)
class Evaluate(Statement):
    """An expression that stands alone, for its effects."""

    expression: Expression


@dataclass(frozen=True, eq=False)
class Declare(Statement):
    variable: Variable


@dataclass(frozen=True, eq=False)
class If(Statement):
    condition: Expression
    yes: Statement
    no: Statement | None


@dataclass(frozen=True, eq=False)
class Loop(Statement):
    """`for`, `while` or, with `test_first` off, `do`."""

    condition: Expression | None
    body: Statement
    step: Expression | None = None
    test_first: bool = True


class SwitchSection(NamedTuple):
    """The statements that follow some `case` labels. None stands for `default`."""

    labels: tuple[int | None, ...]
    body: Block


@dataclass(frozen=True, eq=False)
class Switch(Statement):
    """A `switch`. Each section runs on into the next. The first has no labels: it is what comes before any."""

    subject: Expression
    sections: tuple[SwitchSection, ...]


@dataclass(frozen=True, eq=False)
class Jump(Statement):
    kind: Literal["break", "continue"]


@dataclass(frozen=True, eq=False)
class Skippable(Statement):
    """All of a block that comes before `label`."""

    label: str
    body: Block


@dataclass(frozen=True, eq=False)
class Goto(Statement):
    """A `goto`, which leaves the `Skippable` of its label."""

    label: str


@dataclass(frozen=True, eq=False)
class Return(Statement):
    value: Expression | None
