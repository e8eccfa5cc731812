"""A thread's function as plain Python, which calls the recorder as it stands."""

from collections.abc import Callable
from typing import Any

from threadviz.instrument import layout, races
from threadviz.instrument.atomics import atomic_update
from threadviz.instrument.interpreted import operators
from threadviz.instrument.interpreted.printer import Printer
from threadviz.instrument.rewrite import RECORDER_NAMES, Build, ThreadWriter
from threadviz.instrument.text import call, tuple_of
from threadviz.instrument.writer import define
from threadviz.model import ir
from threadviz.model.kernel import Kernel

_FILE_NAME = "<threadviz kernel, interpreted>"


class PythonWriter(ThreadWriter):
    """Writes a thread whose accesses are calls of `access.py`."""

    def __init__(self, kernel: Kernel, wait: str, build: Build) -> None:
        self._printer = Printer(kernel.retyped)
        super().__init__(kernel, wait, build)

    def function(self) -> Callable[..., Any]:
        return define(self.source, _FILE_NAME, RECORDER_NAMES | self._printer.names)

    def prologue(self) -> None:
        self.call("get_signal", f"t.table + {layout.STOP}")  # or the host would not be heard until the block ends
        for name, types in self.kernel.variables.items():  # in compiled code, one that was never set is 0
            self.assign(name, self._printer.zero(next(iter(types)) if len(types) == 1 else ir.INT64))
        super().prologue()

    def exact(self, node: ir.Expr) -> str:
        return self._printer.exact(node)

    def bits(self, node: ir.Expr) -> str:
        return self._printer.to_bits(node, node.type)

    def to_bits(self, node: ir.Expr, dtype: ir.Type) -> str:
        return self._printer.to_bits(node, dtype)

    def from_bits(self, words: str, dtype: ir.Type) -> str:
        return self._printer.from_bits(words, dtype)

    def counted_range(self, loop: ir.ForRange) -> str:
        bounds = map(self.exact, (loop.start, loop.stop, loop.step or ir.integer(1)))
        return self._printer.call(operators.counter, "range", [loop.start.type], *bounds)

    def access(self, operation: str, site: int, ref: ir.MemoryRef, *operands: ir.Expr) -> str:
        where = self.recorder_arguments(site, ref)
        bits = [self._printer.to_bits(operand, ref.dtype) for operand in operands]
        if operation == "load":
            return self._printer.from_bits(call("load", *where), ref.dtype)
        if operation == "store":
            return call("store", *where, *bits)
        value, expected = bits
        self.assign("operand", value)
        self.assign("address", call("touch", *where, races.ATOMIC, operation != "exch", "operand", 0))
        update = self._printer.named(f"atomic_{operation}_{ref.dtype}", atomic_update(operation, ref.dtype))
        return self._printer.from_bits(tuple_of(call(update, "address", "operand[0]", f"{expected}[0]"), 0), ref.dtype)
