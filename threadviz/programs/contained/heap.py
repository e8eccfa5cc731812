"""A program's memory: every variable and allocation is an array of bytes, with a handle that is never used again."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.cuda_c.refusal import error_at
from threadviz.model.errors import LimitError
from threadviz.model.host_call import HostCall
from threadviz.model.limits import require_within
from threadviz.model.pointers import pointer_bits, unpacked
from threadviz.model.source import Span
from threadviz.programs.contained.instructions import GUARD_HEADER, MOST_HANDLES, NO_LOAD, NO_STORE
from threadviz.programs.contained.machine import Machine

Bytes = NDArray[np.uint8]
MemoryKind = Literal["variable", "heap", "pinned", "managed", "device", "symbol"]
"""A symbol is a `__device__` or `__constant__` variable as host code names it, which is no pointer to it."""

ON_HOST: tuple[MemoryKind, ...] = ("variable", "heap", "pinned", "managed")
ON_DEVICE: tuple[MemoryKind, ...] = ("device", "managed", "pinned")
_WORDS = {
    "variable": "host memory",
    "heap": "host memory",
    "pinned": "pinned host memory",
    "managed": "managed memory",
    "device": "device memory",
}
_NUL = re.compile(b"\0")


@dataclass(frozen=True)
class Allocation:
    space: MemoryKind
    data: Bytes
    origin: str
    """How a message tells it from others: "`a`", or "from line 7"."""
    call: HostCall | None = None
    """The call that allocated it. A variable has none."""

    @property
    def dynamic(self) -> bool:
        """Whether a call allocated it, so that another can free it."""
        return self.call is not None

    def __str__(self) -> str:
        if self.space == "symbol":
            return f"the device variable {self.origin}"
        return f"{_WORDS[self.space]} ({self.origin})"


class Heap:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._live: dict[int, Allocation] = {}
        self._guards: dict[int, Bytes] = {}
        self._handles = 0
        self.nbytes = 0
        self.on_release: Callable[[int], None] = lambda _: None
        """Is given the pointer to each allocation that is about to end."""

    def allocate(self, size: int, space: MemoryKind, origin: str, span: Span, *, call: HostCall | None = None) -> int:
        try:
            require_within("program_bytes", self.nbytes + size, "brings the program's memory to {} bytes")
            data = np.zeros(size, np.uint8)
        except LimitError as error:
            raise error_at(LimitError, span, str(error)) from None
        except (MemoryError, ValueError):  # the second is NumPy's for a size that no machine has
            raise error_at(LimitError, span, f"allocates {size:,} bytes: more than this machine has.") from None
        self.nbytes += size
        return self.add(Allocation(space, data, origin, call))

    def add(self, allocation: Allocation) -> int:
        """Give an allocation a handle, and return the pointer to its start."""
        self._handles += 1
        if self._handles >= MOST_HANDLES:
            raise LimitError(f"The program has allocated memory {MOST_HANDLES:,} times, which is the most.")
        self._live[self._handles] = allocation
        if allocation.space in ON_HOST:
            self._machine.expose(self._handles, allocation.data.ctypes.data, allocation.data.size)
        if allocation.space == "managed":
            self.watch(self._handles)
        return pointer_bits(self._handles)

    def watch(self, handle: int) -> Bytes:
        """Give a flag for each byte of an allocation. Compiled code tells of the accesses that the flags forbid."""
        data = self._live[handle].data
        if handle not in self._guards:
            guard = self._guards[handle] = np.zeros(GUARD_HEADER + 2 * data.size, np.uint8)
            guard[:GUARD_HEADER].view(np.int64)[0] = data.size
            self._machine.expose(handle, data.ctypes.data, -guard.ctypes.data)
        return self._guards[handle][GUARD_HEADER : GUARD_HEADER + data.size]

    def unwatch(self, handle: int) -> None:
        if handle not in self._guards:
            return
        allocation = self._live[handle]
        if allocation.space == "managed":
            self.watch(handle)[:] = 0
        else:
            del self._guards[handle]
            self._machine.expose(handle, allocation.data.ctypes.data, allocation.data.size)

    def host_uses(self, handle: int) -> Bytes | None:
        """For managed memory: a byte for each, in which the host's loads leave `NO_LOAD`, and its stores `NO_STORE`."""
        allocation = self._live.get(handle)
        if allocation is None or allocation.space != "managed":
            return None
        return self._guards[handle][GUARD_HEADER + allocation.data.size :]

    def note_use(self, pointer: int, size: int, *, is_store: bool) -> None:
        """Take note of an access that the runtime makes for host code, inside a live allocation."""
        handle, offset = unpacked(pointer)
        self._machine.note_use(handle, is_store=is_store)
        if (uses := self.host_uses(handle)) is not None:
            uses[offset : offset + size] |= NO_STORE if is_store else NO_LOAD

    def pointers(self) -> list[int]:
        """One to the start of each live allocation."""
        return [pointer_bits(handle) for handle in self._live]

    def release(self, pointer: int) -> None:
        self.on_release(pointer)
        handle, _ = unpacked(pointer)
        self._guards.pop(handle, None)
        self._machine.expose(handle, 0, 0)
        self.nbytes -= self._live.pop(handle).data.size

    def release_all(self, spaces: tuple[MemoryKind, ...]) -> None:
        for handle, allocation in list(self._live.items()):
            if allocation.space in spaces and allocation.dynamic:
                self.release(pointer_bits(handle))

    def device_bytes(self) -> int:
        return sum(each.data.size for each in self._live.values() if each.dynamic and each.space == "device")

    def find(self, pointer: int) -> tuple[Allocation | None, int]:
        """The allocation that a pointer points into, and how many bytes from its start."""
        handle, offset = unpacked(pointer)
        return self._live.get(handle), offset

    def describe(self, pointer: int) -> str:
        handle, _ = unpacked(pointer)
        if handle in self._live:
            return str(self._live[handle])
        if 0 < handle <= self._handles:
            return "memory that has been freed"
        return "no memory (a pointer that is null, or was never set)"

    def rest(self, pointer: int, spaces: tuple[MemoryKind, ...] = ON_HOST) -> Bytes:
        """The bytes from a pointer to the end of the allocation. There are none where the pointer is bad."""
        allocation, offset = self.find(pointer)
        if allocation is None or allocation.space not in spaces or offset < 0:
            return np.zeros(0, np.uint8)
        return allocation.data[offset:]

    def text(self, pointer: int) -> tuple[bytes, bool]:
        """A C string, and whether it ends inside its allocation."""
        data = self.rest(pointer).data
        end = _NUL.search(data)
        return bytes(data[: end.start() if end else None]), end is not None
