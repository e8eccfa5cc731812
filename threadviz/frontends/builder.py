"""Collects the statements, sites and arrays of a `Kernel` as a front end lowers it."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from threadviz.model import ir
from threadviz.model.errors import LimitError
from threadviz.model.finding import Finding
from threadviz.model.kernel import Array, Kernel, Operation, SharedPointer, Site, Space, make_handle
from threadviz.model.source import Language, Listing, Span

# Device functions are inlined, so a short source can grow without bound, and Numba's compile time with it.
MAX_STATEMENTS = 10_000
# Blocks inside one another, with each `else if` inside the last. The passes over the tree recurse this deep.
MAX_DEPTH = 200
# Of those, the loops, switches and inlined functions that return early. Python's bytecode can hold no more.
MAX_LOOP_DEPTH = 20


class Builder:
    """Set `span` to the place being lowered; whatever is emitted, and has no span of its own, is attributed to it.

    A front end that counts lines through several files gives `span_of`, which finds the place of such a line.
    """

    def __init__(self, span: Span, span_of: Callable[[int], Span] | None = None) -> None:
        self.span = span
        self.span_of = span_of or partial(Span, span.listing)
        self.sites: list[Site] = []
        self.arrays: list[Array] = []
        self.scalars: list[ir.Type] = []
        self.variable_names: dict[str, str] = {}
        self.shared_pointers: list[SharedPointer] = []
        self._block: list[ir.Stmt] = []
        self._emitted = 0
        self._numbers = itertools.count()

    # Statements

    def variable(self, dtype: ir.Type = ir.UNTYPED) -> ir.Local:
        """A variable that nothing else in the body has."""
        return ir.Local(f"v{next(self._numbers)}", type=dtype)

    def emit(self, statement: ir.Stmt) -> None:
        self._count()
        self._block.append(ir.located(statement, self.span))

    def assign(self, value: ir.Expr) -> ir.Local:
        """Evaluate `value` here and now, into a new variable."""
        target = self.variable(value.type)
        self.emit(ir.Let(target, value))
        return target

    def _count(self) -> None:
        self._emitted += 1
        if self._emitted > MAX_STATEMENTS:
            raise LimitError(
                f"With its device functions inlined, the kernel has over {MAX_STATEMENTS:,} operations: "
                "too many to trace.",
                line=self.span.line,
            )

    # Blocks. What is emitted inside each `with` goes into its block.

    def branch(self, condition: ir.Expr) -> AbstractContextManager[None]:
        return self._nested(ir.Branch(condition, ()), "then")

    def otherwise(self) -> AbstractContextManager[None]:
        """The `else` of the branch that has just been closed."""
        branch = self._block.pop()
        assert isinstance(branch, ir.Branch)
        return self._nested(branch, "otherwise")

    def once(self) -> AbstractContextManager[None]:
        return self._nested(ir.Once(body=()), "body")

    def forever(self) -> AbstractContextManager[None]:
        return self._nested(ir.Forever(body=()), "body")

    def for_range(
        self, counter: ir.Local, start: ir.Expr, stop: ir.Expr, step: ir.Expr | None = None
    ) -> AbstractContextManager[None]:
        return self._nested(ir.ForRange(counter, start, stop, step, body=()), "body")

    @contextmanager
    def _nested(self, header: ir.Stmt, block_name: str) -> Iterator[None]:
        self._count()
        header = ir.located(header, self.span)
        with self.aside() as inside:
            yield
            if not inside:
                self.emit(ir.NoOp())
        filled: dict[str, Any] = {block_name: tuple(inside)}
        self._block.append(replace(header, **filled))

    @contextmanager
    def aside(self) -> Iterator[list[ir.Stmt]]:
        """Collect what is emitted, to `place` it later: code that runs on one branch, or in two places."""
        outer, self._block = self._block, []
        try:
            yield self._block
        finally:
            self._block = outer

    def place(self, statements: Sequence[ir.Stmt]) -> None:
        self._block += statements

    # Tables

    def site(self, op: Operation, text: str, **details: Any) -> int:
        self.sites.append(Site(op, self.span, text, **details))
        return len(self.sites) - 1

    def scalar(self, dtype: ir.Type) -> ir.ScalarArgument:
        """Declare the next scalar argument, and give the expression that reads it."""
        self.scalars.append(dtype)
        return ir.ScalarArgument(len(self.scalars) - 1, type=dtype)

    def array(
        self,
        name: str,
        space: Space,
        dtype: ir.Type,
        shape: tuple[int, ...] | None = None,
        data: NDArray[Any] | None = None,
        *,
        struct_elements: int = 1,
    ) -> Array:
        """Declare an array. A name that is taken gets a number: `tile`, `tile#2`."""
        taken = {array.name for array in self.arrays}
        names = itertools.chain([name], (f"{name}#{n}" for n in itertools.count(2)))
        free = next(candidate for candidate in names if candidate not in taken)
        handle = make_handle(len(self.arrays) + 1, space)
        self.arrays.append(Array(free, handle, space, dtype, shape, data, struct_elements))
        return self.arrays[-1]

    def is_dynamic_shared(self, handle: object) -> bool:
        """Whether this is the handle of an array in dynamic shared memory."""
        return any(each.handle == handle and each.space == Space.SHARED and each.shape is None for each in self.arrays)

    def finish(
        self, name: str, language: Language, listings: tuple[Listing, ...], warnings: tuple[Finding, ...] = ()
    ) -> Kernel:
        """The kernel. The listings of any other code that was lowered follow those that are given."""
        body = tuple(self._block) or (ir.NoOp(span=self.span),)
        if too_deep := _first_too_deep(body):
            raise LimitError(
                f"`{name}` nests its loops, branches and calls too deeply to trace: at most {MAX_DEPTH} may lie inside "
                f"one another, and {MAX_LOOP_DEPTH} loops.\n{too_deep.span.quote()}",
                line=too_deep.span.line,
            )
        return Kernel(
            name,
            language,
            listings=tuple(dict.fromkeys([*listings, *(each.span.listing for each in ir.statements(body))])),
            body=body,
            sites=tuple(self.sites),
            arrays=tuple(self.arrays),
            scalars=tuple(self.scalars),
            warnings=warnings,
            variable_names=self.variable_names,
            shared_pointers=tuple(self.shared_pointers),
        )


def _first_too_deep(body: ir.Body) -> ir.Stmt | None:
    pending = [(statement, 1, 0) for statement in reversed(body)]
    while pending:
        statement, depth, loops = pending.pop()
        loops += isinstance(statement, ir.Breakable)
        for block in reversed(ir.blocks_of(statement)):
            if depth > MAX_DEPTH or loops > MAX_LOOP_DEPTH:
                return statement
            pending += [(inner, depth + 1, loops) for inner in reversed(block)]
    return None
