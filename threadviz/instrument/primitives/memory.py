"""Raw memory by address.

These addresses are not the process's own. Each piece of memory is a *segment*, whose number is the upper part of an
address. So a load or a store that leaves its piece raises an exception, where compiled code would do harm.
"""

import itertools
from collections.abc import Callable
from contextvars import ContextVar
from struct import Struct
from typing import Any

_OFFSET_BITS = 40
_OFFSET = (1 << _OFFSET_BITS) - 1
_LOW_32, _LOW_64 = (1 << 32) - 1, (1 << 64) - 1

_segments: dict[int, Any] = {}
_new_numbers = itertools.count(1)
_free_numbers: list[int] = []

on_signal: ContextVar[Callable[[], None]] = ContextVar("on_signal")
"""What `get_signal` calls first. The kernel runs on the host's own thread, so that is the host's chance to stop it."""


def add_segment(contents: memoryview | list[Any]) -> int:
    """Give an address to some bytes, or to a list with an object at each address."""
    try:
        number = _free_numbers.pop()
    except IndexError:
        number = next(_new_numbers)
    _segments[number] = contents
    return number << _OFFSET_BITS


def remove_segment(address: int) -> None:
    del _segments[address >> _OFFSET_BITS]
    _free_numbers.append(address >> _OFFSET_BITS)


_read_32, _write_32 = Struct("<I").unpack_from, Struct("<I").pack_into
_read_64, _write_64 = Struct("<q").unpack_from, Struct("<Q").pack_into
_READERS = {1: Struct("B").unpack_from, 2: Struct("<H").unpack_from, 4: _read_32}
_WRITERS = {1: Struct("B").pack_into, 2: Struct("<H").pack_into, 4: _write_32}

# Plain loads and stores. Those with no number in their name move a word, which is the only load that has a sign.


def get8(address: int) -> int:
    byte: int = _segments[address >> _OFFSET_BITS][address & _OFFSET]
    return byte


def get32(address: int) -> int:
    value: int = _read_32(_segments[address >> _OFFSET_BITS], address & _OFFSET)[0]
    return value


def get(address: int) -> int:
    value: int = _read_64(_segments[address >> _OFFSET_BITS], address & _OFFSET)[0]
    return value


def set8(address: int, value: int) -> None:
    _segments[address >> _OFFSET_BITS][address & _OFFSET] = value & 0xFF


def put(address: int, value: int) -> None:
    _write_64(_segments[address >> _OFFSET_BITS], address & _OFFSET, value & _LOW_64)


def get_object(address: int) -> Any:
    return _segments[address >> _OFFSET_BITS][address & _OFFSET]


def put_object(address: int, value: Any) -> None:
    _segments[address >> _OFFSET_BITS][address & _OFFSET] = value


class _FixedWords(dict[int, int]):
    """Half of the recorder's loads are of these, and a dictionary answers three times as fast as `get`."""

    def __missing__(self, address: int) -> int:
        value = self[address] = get(address)
        return value


_fixed_words = _FixedWords()

fixed = _fixed_words.__getitem__
"""A word that does not change during the run, so that its load can leave a loop."""

forget_fixed = _fixed_words.clear
"""The host calls this when a run has ended, since its words may then change."""

get_fresh = get
"""A word that other threads of the kernel may be changing."""


def get_signal(address: int) -> int:
    """A word that the host may be changing too."""
    on_signal.get()()
    return get(address)


def get_bytes(address: int, size: int) -> int:
    """Up to 8 bytes of the user's data."""
    value: int = _READERS.get(size, _read_64)(_segments[address >> _OFFSET_BITS], address & _OFFSET)[0]
    return value


def set_bytes(address: int, size: int, value: int) -> None:
    """Store up to 8 bytes of the user's data."""
    if size in _WRITERS:
        _WRITERS[size](_segments[address >> _OFFSET_BITS], address & _OFFSET, value & ((1 << 8 * size) - 1))
    else:
        put(address, value)


# Updates, which are atomic on a GPU. Each gives the old value. The maximum is unsigned.


def add32(address: int, value: int) -> int:
    segment, offset = _segments[address >> _OFFSET_BITS], address & _OFFSET
    old: int = _read_32(segment, offset)[0]
    _write_32(segment, offset, (old + value) & _LOW_32)
    return old


def max32(address: int, value: int) -> int:
    segment, offset = _segments[address >> _OFFSET_BITS], address & _OFFSET
    old: int = _read_32(segment, offset)[0]
    if value > old:
        _write_32(segment, offset, value)
    return old


def add(address: int, value: int) -> int:
    old = get(address)
    put(address, old + value)
    return old


def maximum(address: int, value: int) -> int:
    old = get(address)
    if value & _LOW_64 > old & _LOW_64:
        put(address, value)
    return old


def raise_flags(address: int, flags: int) -> None:
    """Set bits in a byte."""
    _segments[address >> _OFFSET_BITS][address & _OFFSET] |= flags


def swap_if(address: int, size: int, expected: int, value: int) -> int:
    """Compare and swap 4 or 8 bytes, and give the old value."""
    old = get_bytes(address, size)
    if (old ^ expected) & ((1 << 8 * size) - 1) == 0:
        set_bytes(address, size, value)
    return old


def swap_short_if(address: int, expected: int, value: int) -> int:
    """The same for 2 bytes, which a GPU has from compute capability 7.0."""
    return swap_if(address, 2, expected, value)


def fence() -> None:
    """A memory fence for the whole grid. The CPU, which runs one thread at a time, needs none."""
