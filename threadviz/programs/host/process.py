"""What the parts of the runtime share while one program runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from threadviz.frontends.cuda_c.host.code import RuntimeCall
from threadviz.model.finding import Example, Finding, Kind
from threadviz.programs.host.heap import ON_HOST, Bytes, Heap, Space
from threadviz.programs.host.machine import Machine
from threadviz.programs.host.pending import Pending
from threadviz.programs.journal import Journal

F = TypeVar("F", bound=Callable[..., Any])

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
class Stream:
    """The settings of `std::cout` or its like."""

    real: str = "g"
    whole: str = "d"
    left: bool = False
    words: bool = False
    width: int = 0
    precision: int = 6
    fill: str = " "


@dataclass
class Process:
    machine: Machine
    heap: Heap
    journal: Journal
    pending: Pending
    argv: list[str]
    call: RuntimeCall = field(init=False)
    """The one being served."""
    launches: int = 0
    slept: int = 0
    """Nanoseconds. A program that sleeps only moves its clocks on."""
    last_error: int = 0
    lasting_error: int = 0
    """A kernel's fault, which every later call of CUDA returns."""
    events: dict[int, int | None] = field(default_factory=dict)
    """When each was recorded."""
    streams: dict[int, Stream] = field(default_factory=dict)
    automatic: dict[int, int] = field(default_factory=dict)
    """The arrays of no constant length, by declaration."""
    _strings: dict[bytes, int] = field(default_factory=dict)

    @property
    def line(self) -> int:
        return self.call.span.line

    def argument(self, position: int) -> str:
        """As the user wrote it, in backticks."""
        return f"`{' '.join(self.call.arguments[position].text.split())[:80]}`"

    def found(self, kind: Kind, message: str, hint: str = "") -> None:
        self.journal.found(Finding(kind, "error", None, 1, self.line, message, hint, Example(self.call.span)))

    def allocate(self, size: int, space: Space) -> int:
        return self.heap.allocate(size, space, f"from line {self.line}", self.line)

    def string(self, text: bytes) -> int:
        """A pointer to a string that lasts."""
        if text not in self._strings:
            self._strings[text] = self.heap.allocate(len(text) + 1, "variable", "a string", self.line)
            self.write(self._strings[text], text)
        return self._strings[text]

    def reach(self, pointer: int, size: int, kind: Kind = "out-of-bounds") -> Bytes:
        """The host's bytes that this call touches. Those that are not there are left out, and reported."""
        data, (allocation, _) = self.heap.rest(pointer)[:size], self.heap.find(pointer)
        if data.size < size:
            subject, target = f"Line {self.line}", self.heap.describe(pointer)
            if allocation and allocation.space in ON_HOST:
                self.found(
                    kind, f"{subject} touches {size:,} bytes of {target}, which has {data.size:,} from there on."
                )
            else:
                self.found("invalid-pointer", f"{subject} touches {target} on the host.", host_hint(target))
        return data

    def write(self, pointer: int, data: bytes) -> None:
        target = self.reach(pointer, len(data))
        target[:] = np.frombuffer(data, np.uint8)[: target.size]

    def put(self, pointer: int, value: float, dtype: str = "int64") -> None:
        self.write(pointer, np.array(value, dtype).tobytes())

    def text(self, pointer: int, most: int | None = None) -> bytes:
        text, ended = self.heap.text(pointer)
        if not ended and (most is None or most > len(text)):
            self.reach(pointer, len(text) + 1)
        return text[:most]


def host_hint(target: str) -> str:
    if target.startswith("the device variable"):
        return "Use `cudaMemcpyFromSymbol` or `cudaMemcpyToSymbol`."
    return "Host code cannot reach it. Copy it with `cudaMemcpy`, or use `cudaMallocManaged`." * ("device" in target)
