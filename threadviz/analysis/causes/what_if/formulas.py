"""A kernel's indices and conditions as formulas of the launch, in which each name that the user wrote is a node."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from threadviz.model import ir
from threadviz.model.kernel import Site
from threadviz.model.source import Span


class Token(NamedTuple):
    """A name or a number at one place in the source, such as `tx`, `blockDim.x` or `a.shape[0]`."""

    span: Span
    column: int
    """Counted from the first character of the line that is no blank."""
    text: str


@dataclass(eq=False)
class Formula:
    """A value of every thread, in every trip of the loops around it. Equal formulas are one object."""

    @property
    def parts(self) -> tuple["Formula", ...]:
        return ()

    @cached_property
    def inputs(self) -> frozenset[object]:
        """The tokens, loops and leaves that it depends on."""
        return frozenset().union(*(part.inputs for part in self.parts))

    @property
    def is_known(self) -> bool:
        return UNKNOWN not in self.inputs

    @cached_property
    def varies(self) -> bool:
        """Whether it may differ between threads, or between trips of a loop."""
        return any(part.varies for part in self.parts)

    def walk(self) -> Iterator["Formula"]:
        """Itself and all that it is made of, each once, the nearest first."""
        queue, seen = [self], {self}
        for formula in queue:
            yield formula
            queue += (fresh := [part for part in dict.fromkeys(formula.parts) if part not in seen])
            seen.update(fresh)


@dataclass(eq=False)
class _Opaque(Formula):
    """A value that varies, and is made of no other."""

    @cached_property
    def inputs(self) -> frozenset[object]:
        return frozenset([self])

    @cached_property
    def varies(self) -> bool:
        return True


UNKNOWN: Formula = _Opaque()
"""A value from memory or from another thread, or one that is not followed."""

Leaf = ir.Immediate | ir.SpecialRegister | ir.ScalarArgument | ir.ArrayProperty


@dataclass(eq=False)
class Given(Formula):
    """A value that the source or the launch gives."""

    node: Leaf

    @cached_property
    def inputs(self) -> frozenset[object]:
        return frozenset([self.node])

    @cached_property
    def varies(self) -> bool:
        return isinstance(self.node, ir.SpecialRegister) and self.node.name in ("thread", "block")


@dataclass(eq=False)
class Applied(Formula):
    """An operator or an intrinsic, by its name in the tree."""

    name: str
    operands: tuple[Formula, ...]

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.operands


@dataclass(eq=False)
class Mention(Formula):
    """A token, with the value that it stands for."""

    token: Token
    value: Formula
    scope: Mapping[str, Formula] = field(repr=False)
    """The names that could be written in its place."""

    @property
    def parts(self) -> tuple[Formula, ...]:
        return (self.value,)

    @cached_property
    def inputs(self) -> frozenset[object]:
        return self.value.inputs | {self.token}


@dataclass(eq=False)
class Trip(_Opaque):
    """The number, from 0, of a trip of one loop. It also stands for that loop."""

    span: Span
    depth: int
    """How many loops are around it."""
    test: Formula = UNKNOWN
    """What holds in each trip that is made. It depends on the trip itself, so it is not among its `parts`."""
    waits: bool = False
    """Whether a barrier keeps one trip from the next."""


@dataclass(eq=False)
class Counter(Formula):
    """A variable at the start of a trip. Each trip applies `operator` and `step` to it; or else the step is unknown."""

    start: Formula
    trip: Trip
    step: Formula = UNKNOWN
    operator: str = "+"

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.start, self.trip, self.step


@dataclass(frozen=True, eq=False)
class Access:
    """A load, a store or an atomic on an array that is known."""

    site: Site
    handle: int
    itemsize: int
    offset: Formula
    """In bytes."""
    subscripts: tuple[Formula, ...]
    guards: tuple[Formula, ...]
    """The conditions under which it is reached, with the tests of its loops."""
    loops: tuple[Trip, ...]
    copies: bool
    """Whether it stores a value just as it was loaded."""

    @property
    def indices(self) -> tuple[Formula, ...]:
        return self.subscripts or (self.offset,)

    @cached_property
    def inputs(self) -> frozenset[object]:
        return frozenset().union(*(each.inputs for each in (*self.indices, *self.guards)))


@dataclass(frozen=True)
class KernelFormulas:
    accesses: tuple[Access, ...]
    is_whole: bool
    """Whether these are all. An access through a pointer that may point into several arrays is left out."""
    definitions: Mapping[Formula, Span]
    """The line on which a variable of the user's is given each value."""


def number(value: int) -> Given:
    return Given(ir.integer(value))


def bare(formula: Formula) -> Formula:
    """What a name stands for, through any number of other names."""
    while isinstance(formula, Mention):
        formula = formula.value
    return formula


def operands_of(formula: Formula, name: str) -> list[Formula]:
    """The terms of a sum or the factors of a product, as one expression has them. `name` is the operator."""
    if isinstance(formula, Applied) and formula.name == name:
        return [each for operand in formula.operands for each in operands_of(operand, name)]
    return [formula]


def register_of(formula: Formula) -> ir.SpecialRegister | None:
    """The built-in variable that a formula is, under any name."""
    given = bare(formula)
    return given.node if isinstance(given, Given) and isinstance(given.node, ir.SpecialRegister) else None


def registers_in(formula: Formula, name: str) -> set[int]:
    """The axes of the built-in variables of one name, such as "block", that a formula depends on."""
    return {each.axis for each in formula.inputs if isinstance(each, ir.SpecialRegister) and each.name == name}


def loops_in(formula: Formula) -> set[Trip]:
    return {each for each in formula.inputs if isinstance(each, Trip)}


def sources_of(formula: Formula) -> frozenset[Formula]:
    """The threads' indices and the loops that a value varies with."""
    return frozenset(each for each in formula.walk() if each.varies and not each.parts)


def all_in(accesses: Iterable[Access]) -> Iterator[Formula]:
    """All that the indices and the guards of some accesses are made of."""
    return Applied("", tuple(each for access in accesses for each in (*access.indices, *access.guards))).walk()


def is_constant(formula: Formula) -> bool:
    """Whether the source alone gives a value."""
    return all(isinstance(each, Token | ir.Immediate) for each in formula.inputs)
