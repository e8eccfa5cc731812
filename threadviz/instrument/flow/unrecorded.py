"""Loads and stores that leave no record. The first run has recorded them all already."""

from threadviz.instrument import layout
from threadviz.instrument.access import address_of
from threadviz.instrument.jitable import jitable
from threadviz.instrument.layout import WORD, Thread
from threadviz.instrument.primitives.integers import row_of
from threadviz.instrument.primitives.memory import get_bytes, set_bytes
from threadviz.instrument.primitives.values import Bits
from threadviz.model.kernel import OUTSIDE


@jitable
def peek(t: Thread, handle: int, offset: int, status: int, size: int) -> Bits:
    """Carry out a load. One that is out of bounds gives zeros."""
    if status & OUTSIDE:
        return (0, 0)
    address = address_of(t, row_of(t.table, handle), handle & layout.SPACE_MASK, offset)
    return (get_bytes(address, size), get_bytes(address + WORD, WORD) if size > WORD else 0)


@jitable
def poke(t: Thread, handle: int, offset: int, status: int, size: int, bits: Bits) -> None:
    """Carry out a store, unless it is out of bounds."""
    if not status & OUTSIDE:
        address = address_of(t, row_of(t.table, handle), handle & layout.SPACE_MASK, offset)
        set_bytes(address, size, bits[0])
        if size > WORD:
            set_bytes(address + WORD, WORD, bits[1])
