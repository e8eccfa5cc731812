"""A kernel as one function that a backend calls for every thread, with what the backend must know of it."""

import re
from dataclasses import dataclass

from threadviz.instrument.compiled.thread import FILE_NAME, NumbaWriter, ThreadCode
from threadviz.instrument.control_flow import ControlFlow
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


def instrument(kernel: Kernel, wait: str, build: Build = "plain") -> Program:
    """Build the program. `wait` is the backend's statement for a thread to wait until its round is settled."""
    writer, flow = NumbaWriter(kernel, wait, build), ControlFlow(kernel)
    scratch = writer.waits or any(array.space in (Space.SHARED, Space.LOCAL) for array in kernel.arrays)
    return Program(
        kernel,
        ThreadCode(writer.source, build, writer.waits, scratch, writer.accessors, retypes=bool(kernel.retyped)),
        writer.origins,
        tuple(writer.sites),
        ordered=writer.ordered,
        loaded=flow.handles(*flow.positions(ir.Load)),
        stored=flow.handles(*flow.positions(ir.Store, ir.Atomic)),
    )
