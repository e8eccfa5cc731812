"""Changes to a program's allocations and copies, and to what it passes to a launch."""

from dataclasses import dataclass

from threadviz.model.cause import Remedy
from threadviz.model.host_call import HostCall
from threadviz.model.source import Span


@dataclass(frozen=True)
class CountBytes(Remedy):
    """Make a call's size count the bytes of each `element`: add a `sizeof`, or correct the one there."""

    call: HostCall
    element: str


@dataclass(frozen=True)
class MatchSize(Remedy):
    """Give a call the size that another has."""

    call: HostCall
    model: HostCall


@dataclass(frozen=True)
class SizeSharedMemory(Remedy):
    """Give a launch dynamic shared memory for so many `elements` of the kernel's `array`."""

    launch: HostCall
    array: str
    dtype: str
    elements: int
    threads: int
    """In a block."""
    integers: tuple[tuple[int, int], ...]
    """The position and the value of each of the launch's integer arguments."""


@dataclass(frozen=True)
class PassArguments(Remedy):
    """Write other code for the arguments at some positions of a call or a launch."""

    call: HostCall
    arguments: tuple[tuple[int, str], ...]


@dataclass(frozen=True)
class SwapArguments(Remedy):
    call: HostCall
    positions: tuple[int, int]


@dataclass(frozen=True)
class FillBuffer(Remedy):
    """Before `launch`, copy to the memory from `allocation`, or else clear it."""

    allocation: HostCall
    launch: HostCall
    source: str | None
    """The host's variable to copy."""


@dataclass(frozen=True)
class CopyBack(Remedy):
    """After a launch, copy the array that is its argument at `position` to the host's array for it."""

    launch: HostCall
    position: int
    allocation: HostCall
    instead_of: Span | None = None
    """The line that takes one of the launch's inputs, where it should take this."""


@dataclass(frozen=True)
class KeepCopy(Remedy):
    """Keep the array that `copy_to_host()` gives."""

    copy: HostCall


@dataclass(frozen=True)
class PassResults(Remedy):
    """Give a launch, at `position`, the array that an `earlier` one has at `earlier_position`."""

    launch: HostCall
    position: int
    earlier: HostCall
    earlier_position: int


@dataclass(frozen=True)
class WaitForDevice(Remedy):
    """Wait for a launch or a copy before the host's `use` of its memory, or else at once."""

    work: HostCall
    use: Span | None
