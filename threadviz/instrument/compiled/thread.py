"""A thread's function as source for Numba. Writing it needs no Numba."""

from collections import Counter
from dataclasses import dataclass, field

from threadviz.instrument.compiled import printer
from threadviz.instrument.compiled.accessors import Accessor, accessor_for
from threadviz.instrument.compiled.pinning import pinned
from threadviz.instrument.compiled.printer import exact
from threadviz.instrument.rewrite import Build, ThreadWriter
from threadviz.instrument.text import call, tuple_of, type_name
from threadviz.model import ir
from threadviz.model.kernel import Kernel

FILE_NAME = "<threadviz kernel>"

# The most accesses of one kernel at which the recorder is inlined. Each runs several times as fast as a call, but takes
# LLVM about 50 ms, and more the more there are.
_INLINED_ACCESSES = 32


@dataclass(frozen=True)
class ThreadCode:
    """All that a compiler needs of a program. Two that are equal give the same code, though their kernels differ."""

    source: str
    """Defines `thread`. It can be printed."""
    build: Build
    waits: bool
    """Whether a thread ever stops for the others of its block."""
    scratch: bool
    """Whether a block needs a slot."""
    accessors: dict[Accessor, str] = field(compare=False)
    """Those that `source` calls, with its names for them."""
    retypes: bool = field(compare=False)
    """Whether any variable holds numbers of different types in different places."""


def _inlining_depth(body: ir.Body) -> int:
    """How many loops an access must be in for the recorder to be inlined there. The deepest are likely to run most."""
    accesses: Counter[int] = Counter()
    pending = [(statement, 0) for statement in body]
    while pending:
        statement, depth = pending.pop()
        if isinstance(statement, ir.Load | ir.Store | ir.Atomic):
            accesses[depth] += 1
        inner_depth = depth + 1 if isinstance(statement, ir.Repeat) else depth
        pending += [(inner, inner_depth) for block in ir.blocks_of(statement) for inner in block]
    least = 0
    while accesses.total() > _INLINED_ACCESSES:
        del accesses[least]
        least += 1
    return least


class NumbaWriter(ThreadWriter):
    """Writes a thread whose accesses are calls of accessors."""

    def __init__(self, kernel: Kernel, wait: str, build: Build) -> None:
        self.accessors: dict[Accessor, str] = {}
        """Those that the function calls, with its names for them."""
        self._inlining_depth = _inlining_depth(kernel.body)
        super().__init__(kernel, wait, build)

    def adapted(self, kernel: Kernel) -> Kernel:
        return pinned(kernel)

    def exact(self, node: ir.Expr) -> str:
        return exact(node)

    def bits(self, node: ir.Expr) -> str:
        return call("to_bits", exact(node))

    def to_bits(self, node: ir.Expr, dtype: ir.Type) -> str:
        return printer.to_bits(node, dtype)

    def from_bits(self, words: str, dtype: ir.Type) -> str:
        return printer.from_bits(words, dtype)

    def condition(self, node: ir.Expr) -> str:
        # Numba prunes a branch on a constant, and then cannot type a generator that had a variable in it.
        return call("truth", exact(node))

    def counted_range(self, loop: ir.ForRange) -> str:
        if loop.step is None or (isinstance(loop.step, ir.Immediate) and loop.step.value not in (-1, 2**64 - 1)):
            return super().counted_range(loop)
        start, stop, step = (printer.converted(bound, bound.type) for bound in (loop.start, loop.stop, loop.step))
        return call("range", start, stop, call("safe_step", start, stop, step))

    def access(self, operation: str, site: int, ref: ir.MemoryRef, *operands: ir.Expr) -> str:
        inline = len(self.open_loops) >= self._inlining_depth
        accessor, arguments = accessor_for(operation, ref, ordered=self.ordered, inline=inline)
        return call(self._accessor_name(accessor), "t", "steps", site, *map(exact, (*arguments, *operands)))

    def _accessor_name(self, accessor: Accessor) -> str:
        """The function's name for an accessor. Above its first call, a comment says what a shared one works out."""
        if accessor not in self.accessors:
            element, operation = accessor.element, accessor.operation
            if operation not in ("load", "store"):
                operation = f"atomic_{operation}"
            name = self.accessors[accessor] = f"{operation}_{type_name(element.dtype)}_{len(self.accessors)}"
            if not accessor.inline:
                self.line(
                    f"# {name} takes {tuple_of(*map(exact, accessor.parameters))} for array {exact(element.handle)}, "
                    f"offset {exact(element.offset)}, status {exact(element.status)}, "
                    f"subscripts {tuple_of(*map(exact, element.subscripts))}"
                )
        return self.accessors[accessor]
