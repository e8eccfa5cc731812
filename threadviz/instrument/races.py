"""The per-element record, and what it says of races. Every update gives the same verdict in any order.

An access has a *kind*: a read, an atomic, or a store of one particular value. Among accesses that nothing orders,
several owners with several kinds is a conflict, and several owners that store one value is a milder race. That is asked
of three nested scopes:

- the launch, whose owners are blocks (or threads, where the kernel has no barrier);
- a block's phase between two barriers, whose owners are warps;
- a warp's interval between two full-mask syncwarps, whose owners are threads.

The first needs only the read and write records. The other two share one *order* word, which holds one access of the
current phase. Blocks that share an element garble each other's order word, but then the launch scope has the verdict.
"""

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable, rare_jitable, rarely
from threadviz.instrument.layout import Thread
from threadviz.instrument.memory import add32, fixed, get32, get_fresh, max32, put, raise_flags, swap_if
from threadviz.instrument.values import Bits

READ, ATOMIC, FIRST_STORE = 1, 2, 3

# An element's byte of flags.
SEVERAL_WRITERS, WRITING_OWNERS, WRITE_KINDS, READING_OWNERS = 1, 2, 4, 8
CONFLICT_ACROSS_WARPS, CONFLICT_WITHIN_WARP, ONE_VALUE, UNINITIALIZED = 16, 32, 64, 128

# The order word, from its low bits: rank, four flags, kind, epoch.
_RANK_MASK = 1023
_WARPS, _PHASE_KINDS, _THREADS, _INTERVAL_KINDS = 1 << 10, 1 << 11, 1 << 12, 1 << 13
_KIND_SHIFT, _KIND_MASK = 14, 2**26 - 1
_EPOCH_SHIFT, MAX_EPOCH = 40, 2**24 - 1

_COUNT_LIMIT = 2**32 - 1
_MIX = 0x5851F42D4C957F2D  # an odd multiplier whose bits look random


@jitable
def store_kind(bits: Bits) -> int:
    """A fingerprint of the value. Two that collide (one pair in 67 million) make a race a warning, not an error."""
    mixed = (bits[0] ^ (bits[0] >> 32) ^ (bits[1] * _MIX)) * _MIX
    return max((mixed >> 38) & _KIND_MASK, FIRST_STORE)


@jitable
def count_access(t: Thread, row: int, unit: int, flags: int, kind: int, stored: bool, by_block: bool) -> None:
    """Add an access to an element's read or write record. An array has `flags` only if it is `stored` to."""
    if kind == READ:
        record = fixed(row + layout.READS) + unit * layout.READ_BYTES
    else:
        record = fixed(row + layout.WRITES) + unit * layout.WRITE_BYTES
    key, found = layout.ID_CEILING - t.id, 0
    earlier = max32(record + layout.LOWEST, key)
    if rarely(earlier != 0):
        repeats = fixed(row + (layout.REREADS if kind == READ else layout.REWRITES)) + unit * layout.REPEAT_BYTES
        if rarely(add32(repeats, 1) == _COUNT_LIMIT):
            put(t.table + layout.OVERFLOW, 1)
        if stored and earlier != key:
            rank = t.rank + key - earlier
            other_owner = not by_block or rank < 0 or rank >= fixed(t.table + layout.BLOCK_THREADS)
            found = other_owner * READING_OWNERS if kind == READ else SEVERAL_WRITERS | other_owner * WRITING_OWNERS
    if kind != READ:
        first = get32(record + layout.KIND)
        if not rarely(first != 0):
            first = swap_if(record + layout.KIND, 4, 0, kind)
        if first != 0 and first != kind:
            found |= WRITE_KINDS
    if rarely(found != 0):
        raise_flags(flags, found)


@rare_jitable
def _change_order(word: int, flags: int, old: int, mine: int, phase_start: int, needs_value: bool) -> None:
    while True:
        epoch = (old >> _EPOCH_SHIFT) & MAX_EPOCH
        new = mine
        if epoch >= phase_start:
            differs = old ^ mine
            other_kind = (differs >> _KIND_SHIFT) & _KIND_MASK != 0
            new = old | other_kind * _PHASE_KINDS
            if differs & _RANK_MASK >= 32 or old & _WARPS:
                new |= _WARPS
            elif differs >> _EPOCH_SHIFT == 0:
                new |= other_kind * _INTERVAL_KINDS | (differs & _RANK_MASK != 0) * _THREADS
            else:
                new = mine | (new & _PHASE_KINDS)
        if new == old:
            return
        seen = swap_if(word, 8, old, new)
        if seen == old:
            break
        old = seen

    stores = (mine >> _KIND_SHIFT) & _KIND_MASK >= FIRST_STORE
    found = UNINITIALIZED if needs_value and old == 0 else 0
    if new & _WARPS:
        found |= CONFLICT_ACROSS_WARPS if new & _PHASE_KINDS else stores * ONE_VALUE
    elif new & _THREADS:
        found |= CONFLICT_WITHIN_WARP if new & _INTERVAL_KINDS else stores * ONE_VALUE
    if found:
        raise_flags(flags, found)


@jitable
def order_access(t: Thread, word: int, flags: int, kind: int, needs_value: bool) -> None:
    """Add an access to an element's order word. With `needs_value`, being the first is an uninitialised read."""
    mine = t.rank | (kind << _KIND_SHIFT) | (t.epoch << _EPOCH_SHIFT)
    old = get_fresh(word)
    # Most accesses tell the word nothing new. Leaving it alone also spares a GPU's threads from fighting over it.
    known = _RANK_MASK if old & _WARPS else 31 if old & _THREADS else 0
    if rarely((old ^ mine) & ~(known | _WARPS | _PHASE_KINDS | _THREADS | _INTERVAL_KINDS) != 0):
        _change_order(word, flags, old, mine, t.phase_start, needs_value)
