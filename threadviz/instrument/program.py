"""A kernel as the source of one Python function that a backend compiles and calls for every thread."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba import types

from threadviz.instrument import access, events, layout, library, memory, requests, scheduler, values
from threadviz.instrument.accessors import Accessor, accessor_function
from threadviz.instrument.cache import unique_name
from threadviz.instrument.jitable import numba_type
from threadviz.instrument.lookup import lookup
from threadviz.instrument.rewrite import Build, ThreadWriter
from threadviz.instrument.writer import define
from threadviz.model import ir
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Kernel, Site, Space
from threadviz.model.source import Span

FILE_NAME = "<threadviz kernel>"
THREAD_ARGUMENTS = (numba_type(layout.Thread), *[types.int64] * 6)  # t, then threadIdx and blockIdx

_GLOBALS: dict[str, Any] = {
    **{name: value for module in (memory, values, events, access, scheduler) for name, value in vars(module).items()},
    **{name: getattr(types, name) for name in ("bool_", "float32", "float64", "complex64", "complex128")},
    **{f"{sign}int{bits}": getattr(types, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "lookup": lookup,
    "join": requests.join,
    "mix": requests.mix,
    "rng_state": types.NumberClass(values.RNG_STATE_TYPE),
    **library.NAMES,
}


@dataclass(frozen=True, eq=False)
class Program:
    kernel: Kernel
    source: str
    """Defines `thread`. It can be printed, and two programs with the same source compile to the same code."""
    origins: dict[int, Span]
    """The user's line for each line of `source`."""
    sites: tuple[Site, ...]
    """By the numbers that `source` uses."""
    build: Build
    accessors: dict[Accessor, str]
    """Those that `source` calls, with its names for them."""
    waits: bool
    ordered: bool
    """Whether barriers or syncwarps can order accesses, so that stored-to arrays need order words."""
    fences: bool
    loaded: frozenset[int]
    stored: frozenset[int]
    """The handles of the arrays that it may load from, and store to. Only they get records."""

    @property
    def scratch(self) -> bool:
        """Whether a block needs a slot."""
        return self.waits or any(array.space in (Space.SHARED, Space.LOCAL) for array in self.kernel.arrays)

    @property
    def retypes(self) -> bool:
        """Whether any variable holds numbers of different types in different places."""
        variables = {node for node in ir.walk(*self.kernel.body) if isinstance(node, ir.Local)}
        return len(variables) > len({variable.name for variable in variables})

    def function(self, **names: Any) -> Callable[..., Any]:
        """The Python function that `source` defines, with a backend's own `names` among its globals."""
        accessors = {name: accessor_function(accessor) for accessor, name in self.accessors.items()}
        function = define(self.source, FILE_NAME, _GLOBALS | accessors | names)
        function.__qualname__ = unique_name("thread", self.source)
        return function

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
    writer = ThreadWriter(kernel, wait, build)
    return Program(
        kernel,
        writer.source,
        writer.origins,
        tuple(writer.sites),
        build,
        accessors=writer.accessors,
        waits=writer.waits,
        ordered=writer.ordered,
        fences=any(isinstance(statement, ir.Fence) for statement in ir.statements(kernel.body)),
        loaded=_reachable(kernel, (ir.Load,)),
        stored=_reachable(kernel, (ir.Store, ir.Atomic)),
    )
