"""What the parts of the runtime share while one program runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, TypeVar

import numpy as np

from threadviz.frontends.cuda_c.host.code import Object, RuntimeCall
from threadviz.model.finding import Example, Finding, Kind, Severity
from threadviz.model.source import Span
from threadviz.programs.contained.heap import ON_DEVICE, ON_HOST, Bytes, Heap, Space
from threadviz.programs.contained.kernels import Kernels
from threadviz.programs.contained.machine import Machine
from threadviz.programs.contained.ordering import Clock
from threadviz.programs.contained.pending import Pending
from threadviz.programs.contained.uses import Access
from threadviz.programs.journal import Journal

F = TypeVar("F", bound=Callable[..., Any])

LAUNCH_PREFIX = "<<<"
_FIRST_HANDLE = 16  # CUDA keeps the lowest for streams of its own

SERVICES: dict[str, Callable[..., int | float | None]] = {}
"""By their names in C. Each takes the process and then C's arguments: a pointer is an int, and a struct a tuple."""


def serves(*names: str) -> Callable[[F], F]:
    def register(function: F) -> F:
        SERVICES.update(dict.fromkeys(names, function))
        return function

    return register


class ExitError(Exception):
    """The program has ended with this status."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


@dataclass
class RuntimeStream:
    """The settings of `std::cout` or its like."""

    real: str = "g"
    whole: str = "d"
    left: bool = False
    words: bool = False
    width: int = 0
    precision: int = 6
    fill: str = " "


@dataclass(frozen=True, eq=False)
class Recorded:
    """One `cudaEventRecord`."""

    clock: Clock
    """The work that comes before it."""
    time: int
    waits: int
    """How often the host had waited until then."""
    span: Span


@dataclass
class RuntimeEvent:
    timed: bool
    recorded: Recorded | None = None


@dataclass
class Process:
    machine: Machine
    heap: Heap
    journal: Journal
    pending: Pending
    argv: list[str]
    objects: Sequence[Object]
    kernels: Kernels
    call: RuntimeCall = field(init=False)
    """The one being served."""
    launches: int = 0
    slept: int = 0
    """Nanoseconds. A program that sleeps only moves its clocks on."""
    last_error: int = 0
    lasting_error: int = 0
    """A kernel's fault, which every later call of CUDA returns."""
    handles: Iterator[int] = field(default_factory=lambda: count(_FIRST_HANDLE))
    """For CUDA's streams and events."""
    events: dict[int, RuntimeEvent] = field(default_factory=dict)
    pooled: set[int] = field(default_factory=set)
    """The pointers that `cudaMallocAsync` gave."""
    streams: dict[int, RuntimeStream] = field(default_factory=dict)
    automatic: dict[int, int] = field(default_factory=dict)
    """The arrays of no constant length, by declaration."""
    _strings: dict[bytes, int] = field(default_factory=dict)

    @property
    def line(self) -> int:
        return self.call.span.line

    @property
    def subject(self) -> str:
        """The call being served, to start a sentence with."""
        if self.call.name.startswith(LAUNCH_PREFIX):
            return f"The launch on line {self.place}"
        return f"`{self.call.name}` (line {self.place})"

    @property
    def place(self) -> str:
        """The line as a message gives it."""
        return self.call.span.place

    def argument(self, position: int) -> str:
        """As the user wrote it, in backticks."""
        return f"`{' '.join(self.call.arguments[position].text.split())[:80]}`"

    def found(self, kind: Kind, message: str, hint: str = "", severity: Severity = "error") -> None:
        self.journal.found(Finding(kind, severity, None, 1, self.line, message, hint, Example(self.call.span)))

    def allocate(self, size: int, space: Space) -> int:
        return self.heap.allocate(size, space, f"from line {self.place}", self.call.span, dynamic=True)

    def string(self, text: bytes) -> int:
        """A pointer to a string that lasts."""
        if text not in self._strings:
            self._strings[text] = self.heap.allocate(len(text) + 1, "variable", "a string", self.call.span)
            self.write(self._strings[text], text)
        return self._strings[text]

    def reach(self, pointer: int, size: int, access: Access, kind: Kind = "out-of-bounds") -> Bytes:
        """The host's bytes that this call touches. Those that are not there are left out, and reported."""
        data, (allocation, _) = self.heap.rest(pointer)[:size], self.heap.find(pointer)
        if data.size < size:
            subject, target = f"Line {self.place}", self.heap.describe(pointer)
            if allocation and allocation.space in ON_HOST:
                self.found(
                    kind, f"{subject} touches {size:,} bytes of {target}, which has {data.size:,} from there on."
                )
            else:
                self.found("invalid-pointer", f"{subject} touches {target} on the host.", host_hint(target))
        self.touch(pointer, data.size, access)
        return data

    def touch(self, pointer: int, size: int, access: Access) -> None:
        """This call is about to touch bytes of the host's that are there, and that the device may be using."""
        allocation, _ = self.heap.find(pointer)
        if size and allocation and allocation.space in ON_DEVICE:
            self.pending.touched(pointer, size, access, str(allocation), self.call.span)

    def write(self, pointer: int, data: bytes) -> None:
        target = self.reach(pointer, len(data), "write")
        target[:] = np.frombuffer(data, np.uint8)[: target.size]

    def put(self, pointer: int, value: float, dtype: str = "int64") -> None:
        self.write(pointer, np.array(value).astype(dtype).tobytes())

    def text(self, pointer: int, most: int | None = None) -> bytes:
        """A C string, or its first `most` bytes."""
        text, _ = self.heap.text(pointer)
        size = len(text) + 1 if most is None else min(len(text) + 1, most)
        self.reach(pointer, size, "read")
        return self.heap.text(pointer)[0][:most]  # again, since the host may now see older contents


def host_hint(target: str) -> str:
    if target.startswith("the device variable"):
        return "Use `cudaMemcpyFromSymbol` or `cudaMemcpyToSymbol`."
    return "Host code cannot reach it. Copy it with `cudaMemcpy`, or use `cudaMallocManaged`." * ("device" in target)
