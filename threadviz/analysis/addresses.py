"""A kernel's addresses as sums, in the form in which they were written: `r * BK + c` has steps of `BK` and of 1.

A polynomial would lose that form, since `(row * TM + i) * BK` and `row * TM * BK + i * BK` are equal. The tree is read
once for each kernel, and a launch only works out the few expressions that are the same for all its threads.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from threadviz.analysis.thread_values import ThreadValues
from threadviz.backends.code_cache import KEPT_PROGRAMS
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Site

_LARGEST_FORMULA = 200  # nodes; a variable with a longer one counts as unknown
_LONGEST_SHIFT = 31


class Term(NamedTuple):
    """One part of an address: `value` times a number of bytes, which is negative if the part is subtracted."""

    value: ir.Expr
    unit: int


class Step(NamedTuple):
    """How far an address moves when something that varies grows by one: `unit` bytes times all its `factors`."""

    factors: tuple[ir.Expr, ...]
    unit: int


class Address(NamedTuple):
    """A byte offset: the terms that are the same for the whole launch, and the steps of the others."""

    fixed: tuple[Term, ...]
    steps: tuple[Step, ...]
    is_fixed: bool
    """Whether it has no other terms."""


class KernelAddresses:
    """The address of each access whose array is known, and the first value of each variable."""

    def __init__(self, kernel: Kernel) -> None:
        self.by_array: dict[int, list[tuple[Site, Address]]] = {}
        self._sites = kernel.sites
        self._formulas: dict[str, ir.Expr] = {}
        self._first_formulas: dict[str, ir.Expr] = {}
        self._read(kernel.body)

    def first_value(self, node: ir.Expr) -> ir.Expr:
        """A constant, or the formula that first sets a variable."""
        node = ir.uncast(node)
        return self._first_formulas.get(node.name, node) if isinstance(node, ir.Local) else node

    def _read(self, body: ir.Body) -> None:
        for statement in body:
            if isinstance(statement, ir.Load | ir.Store | ir.Atomic):
                self._read_access(statement.ref)
            if isinstance(statement, ir.Let) and statement.target.type.kind in "iub" and not statement.declares:
                self._assign(statement.target.name, self._spelled_out(statement.value))
            elif isinstance(statement, ir.Assignment):
                self._formulas.pop(statement.target.name, None)
            if isinstance(statement, ir.Repeat):
                self._forget(statement)
            for block in ir.blocks_of(statement):
                self._read(block)
                self._forget(*block)

    def _read_access(self, ref: ir.MemoryRef) -> None:
        if isinstance(handle := self._spelled_out(ref.handle), ir.Immediate):
            offset = self._spelled_out(ref.offset)
            if ref.dtype.itemsize == 1 and ref.subscripts:  # Numba's front end leaves a factor of 1 out
                offset = ir.BinaryOp("*", offset, ir.integer(1), type=ir.INT64)
            access = self._sites[ref.site], address_of(offset)
            self.by_array.setdefault(int(handle.value.real), []).append(access)

    def _assign(self, name: str, formula: ir.Expr) -> None:
        self._formulas[name] = formula if formula.size <= _LARGEST_FORMULA else ir.Local(name)
        self._first_formulas.setdefault(name, self._formulas[name])

    def _forget(self, *statements: ir.Stmt) -> None:
        """Make unknowns of the variables that these statements may set."""
        for statement in ir.statements(statements):
            if isinstance(statement, ir.Assignment):
                self._formulas.pop(statement.target.name, None)
            elif isinstance(statement, ir.ForRange):
                self._formulas.pop(statement.counter.name, None)

    def _spelled_out(self, node: ir.Expr) -> ir.Expr:
        """An expression with its variables' formulas in their places. A variable that is left is unknown."""
        if isinstance(node, ir.Local):
            return self._formulas.get(node.name, node)
        return node if node.size == 1 else ir.with_children(node, self._spelled_out)


addresses_of = lru_cache(maxsize=KEPT_PROGRAMS)(KernelAddresses)


class LaunchValues:
    """Works out expressions that are the same for all threads of one launch."""

    def __init__(self, recording: Recording) -> None:
        self._values = ThreadValues(recording, thread=0)

    def of(self, node: ir.Expr) -> int | None:
        number = self._values.of(node) if _is_fixed(node) else None
        return int(number.exact) if number and isinstance(number.exact, int) else None

    def start(self, address: Address) -> int | None:
        """The bytes that an address has from its fixed terms."""
        total = 0
        for index, unit in address.fixed:
            if (value := self.of(index)) is None:
                return None
            total += value * unit
        return total


def address_of(offset: ir.Expr) -> Address:
    """Take a byte offset apart. A pointer that a loop moves is in it as a variable, and has no step."""
    fixed, steps, is_fixed = [], [], True
    for outer in _terms(offset, 1):
        scaled = _scaled_index(outer)
        for term in _terms(*scaled) if scaled else [outer]:
            if _is_fixed(term.value):
                fixed.append(term)
                continue
            is_fixed = False
            if scaled:
                steps.append(Step(_fixed_factors(term.value), abs(term.unit)))
    return Address(tuple(fixed), tuple(steps), is_fixed)


def _bare(node: ir.Expr) -> ir.Expr:
    """An integer without its conversions, and without Numba's rule for a negative subscript."""
    match node:
        case ir.Cast(value=inner) | ir.Intrinsic("as_index", [inner]) if inner.type.kind in "iu":
            return _bare(inner)
        case ir.Intrinsic("wrapped", [inner, _]):
            return _bare(inner)
    return node


def _terms(node: ir.Expr, unit: int) -> Iterator[Term]:
    """The parts of a sum. One that is the same for all threads stays whole, with its conversions."""
    match _bare(node):
        case _ if _is_fixed(node):
            yield Term(node, unit)
        case ir.BinaryOp("+" | "-" as op, left, right):
            yield from _terms(left, unit)
            yield from _terms(right, unit if op == "+" else -unit)
        case ir.Intrinsic("advance", [start, count, size]):
            yield from _terms(start, unit)
            yield Term(ir.BinaryOp("*", count, size, type=ir.INT64), unit)
        case other:
            yield Term(other, unit)


def _scaled_index(term: Term) -> Term | None:
    """The subscript that a term multiplies by the size of an element."""
    match term.value:
        case _ if _is_fixed(term.value):
            return None
        case ir.BinaryOp("*", index, ir.Immediate(value=int(size))):
            return Term(index, size * term.unit)
    return None


def _fixed_factors(node: ir.Expr) -> tuple[ir.Expr, ...]:
    """What the outermost multiplication scales a varying number by."""
    match _bare(node):
        case ir.BinaryOp("*", left, right) if _is_fixed(left) or _is_fixed(right):
            return tuple(_factors(left if _is_fixed(left) else right))
        case ir.BinaryOp("<<", _, count) | ir.Intrinsic("shift_left", [_, count]):
            if isinstance(count := _bare(count), ir.Immediate) and 0 <= count.value.real <= _LONGEST_SHIFT:
                return (ir.integer(1 << int(count.value.real)),)
    return ()


def _factors(node: ir.Expr) -> Iterator[ir.Expr]:
    if isinstance(product := _bare(node), ir.BinaryOp) and product.op == "*":
        yield from _factors(product.left)
        yield from _factors(product.right)
    else:
        yield node


def _is_fixed(node: ir.Expr) -> bool:
    """Whether a spelled-out expression is the same for all threads of a launch, all the time."""
    return not any(
        isinstance(each, ir.Local) or (isinstance(each, ir.SpecialRegister) and not each.name.endswith("_dim"))
        for each in ir.walk(node)
    )
