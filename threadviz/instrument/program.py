"""A kernel as one function that a backend calls for every thread, with what the backend must know of it."""

import re
from collections import defaultdict
from dataclasses import dataclass

from threadviz.instrument.compiled.thread import FILE_NAME, NumbaWriter, ThreadCode
from threadviz.instrument.rewrite import Build
from threadviz.model import ir
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Kernel, Site, Space
from threadviz.model.source import Span


@dataclass(frozen=True, eq=False)
class Program:
    kernel: Kernel
    code: ThreadCode
    origins: dict[int, Span]
    """The user's line for each line of the code's source."""
    sites: tuple[Site, ...]
    """By the numbers that the function uses, on every engine."""
    ordered: bool
    """Whether barriers or syncwarps can order accesses, so that stored-to arrays need order words."""
    fences: bool
    loaded: frozenset[int]
    stored: frozenset[int]
    """The handles of the arrays that it may load from, and store to. Only they get records."""

    def compile_error(self, error: Exception) -> KernelError:
        """Numba's complaint about the generated code, as one about the user's line."""
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        numbers = re.findall(rf"{FILE_NAME}\"?(?:, line | \()(\d+)", text)
        span = next((self.origins[int(n)] for n in numbers if int(n) in self.origins), None)
        if span is None:
            return KernelError(f"`{self.kernel.name}` does not compile: {_reason(text)}.")
        message = f"`{self.kernel.name}` does not compile, at {self.kernel.where(span)}: {_reason(text)}."
        return KernelError(f"{message}\n{span.quote()}", line=span.line)


def _reason(text: str) -> str:
    """The first line of a Numba error that says anything, less the names of the generated variables."""
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in")]
    return re.sub(r"'?\$?\bv\d+[\w.]*'?", "a variable", lines[0] if lines else "unknown error").rstrip(".")


def _reachable(kernel: Kernel, accesses: tuple[type[ir.Load | ir.Store | ir.Atomic], ...]) -> frozenset[int]:
    """The arrays that these kinds of access may touch, following handles through plain copies."""
    values: dict[str, list[ir.Expr | None]] = defaultdict(list)  # None is a value that cannot be followed
    pending: list[ir.Expr | None] = []
    for statement in ir.statements(kernel.body):
        if isinstance(statement, ir.Assignment):
            values[statement.target.name].append(statement.value if isinstance(statement, ir.Let) else None)
        if isinstance(statement, accesses):
            pending.append(statement.ref.handle)
    found = set()
    while pending:
        match pending.pop():
            case ir.Immediate(int(handle)):
                found.add(handle)
            case ir.Local(name):
                pending += values.pop(name, [])
            case _:
                return frozenset(array.handle for array in kernel.arrays)
    return frozenset(found)


def instrument(kernel: Kernel, wait: str, build: Build = "plain") -> Program:
    """Build the program. `wait` is the backend's statement for a thread to wait until its round is settled."""
    writer = NumbaWriter(kernel, wait, build)
    scratch = writer.waits or any(array.space in (Space.SHARED, Space.LOCAL) for array in kernel.arrays)
    return Program(
        kernel,
        ThreadCode(writer.source, build, writer.waits, scratch, writer.accessors, retypes=bool(kernel.retyped)),
        writer.origins,
        tuple(writer.sites),
        ordered=writer.ordered,
        fences=any(isinstance(statement, ir.Fence) for statement in ir.statements(kernel.body)),
        loaded=_reachable(kernel, (ir.Load,)),
        stored=_reachable(kernel, (ir.Store, ir.Atomic)),
    )
