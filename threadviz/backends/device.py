"""What an engine must do. All else about a run is the same on every one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import ArrayArgument
from threadviz.backends.plan import Plan
from threadviz.instrument.program import Program

Bytes = NDArray[np.uint8]
Reduction = Callable[[int, int, int], None]  # a jitable function of instrument/reductions.py


@dataclass(frozen=True, eq=False)
class Memory:
    """Bytes on a backend, which last as long as this object."""

    address: int
    array: Any


class Device(Protocol):
    """A place where kernels run, with its memory."""

    name: str
    wait: str
    """The statement with which a thread waits for its round to be settled."""

    def require_room(self, nbytes: int) -> None:
        """Raise `LimitError` unless a trace of this size fits."""

    def slots(self, plan: Plan) -> int:
        """How many blocks have scratch memory at once."""

    def allocate(self, nbytes: int, *, zeroed: bool = True) -> Memory: ...

    def reserve(self, nbytes: int) -> Memory:
        """Zeroed memory, most of which may never be touched."""

    def snapshot(self, array: ArrayArgument, start: int, end: int) -> Memory:
        """A copy of the memory between two addresses, in or around `array`."""

    def copy(self, memory: Memory) -> Memory: ...

    def upload(self, memory: Memory, data: NDArray[Any]) -> None: ...

    def download(self, memory: Memory, start: int, nbytes: int) -> Bytes:
        """Bytes for reading only: they may be the memory itself."""

    def compile(self, program: Program) -> Any:
        """The program's code, which is kept for the next call; or a `KernelError` that names the user's line."""

    def run(self, compiled: Any, plan: Plan, table: Memory, slots: Memory, slot_count: int) -> None:
        """Run every block, reporting progress. If that takes too long, it stops the kernel with the table's signal."""

    def reduce(self, reduction: Reduction, job: Memory, size: int) -> None:
        """Run a jitable function over `size` elements."""
