"""The per-element record, and what it says of races. Every update gives the same verdict in any order.

An access has a *kind*: a read, an atomic, or a store of one particular value. Among accesses that nothing orders,
several owners with several kinds is a conflict, and several owners that store one value is a milder race. That is asked
of three nested scopes:

- the launch, whose owners are blocks (or threads, where the kernel has no barrier);
- a block's phase between two barriers, whose owners are warps;
- a warp's interval between two full-mask syncwarps, whose owners are threads.

The first needs only the read and write records. The other two share one *order* word, which holds one access of the
current phase. Blocks that share an element garble each other's order word, but then the launch scope has the verdict.

The order word is a state machine. Its state is four flags: for each of the two scopes, whether it has seen several
owners, and whether it has seen several kinds. `_Transition` tabulates what an access does to them. They mean:

    several warps | kinds in the phase | several threads | kinds in the interval | verdict
    yes           | several            |                 |                       | CONFLICT_ACROSS_WARPS
    yes           | one                |                 |                       | ONE_VALUE, if that kind is a store
    no            |                    | yes             | several               | CONFLICT_WITHIN_WARP
    no            |                    | yes             | one                   | ONE_VALUE, if that kind is a store
    no            |                    | no              |                       | no race
"""

# ruff: noqa: FBT001, PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from typing import NamedTuple

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import SCRAMBLER, Thread
from threadviz.instrument.primitives.integers import as_word, rarely
from threadviz.instrument.primitives.memory import add32, fixed, get32, get_fresh, max32, put, raise_flags, swap_if
from threadviz.instrument.primitives.values import Bits
from threadviz.model.launch import MAX_BLOCK_THREADS, WARP_SIZE

# The kinds of access. Each number from FIRST_STORE on is a store of some value.
READ, ATOMIC, FIRST_STORE = 1, 2, 3

# An element's byte of flags: what the launch scope has seen, and then the order word's verdicts.
SEVERAL_WRITERS, WRITING_OWNERS, WRITE_KINDS, READING_OWNERS = 1, 2, 4, 8
CONFLICT_ACROSS_WARPS, CONFLICT_WITHIN_WARP, ONE_VALUE, UNINITIALIZED = 16, 32, 64, 128

# The order word, from its low bits: the held access's rank, the four flags, and that access's kind and epoch.
_LANE, _RANK = WARP_SIZE - 1, MAX_BLOCK_THREADS - 1
_WARP = _RANK & ~_LANE
_SEVERAL_WARPS, _PHASE_KINDS, _SEVERAL_THREADS, _INTERVAL_KINDS = 1 << 10, 1 << 11, 1 << 12, 1 << 13
_FLAGS = _SEVERAL_WARPS | _PHASE_KINDS | _SEVERAL_THREADS | _INTERVAL_KINDS
_KIND_SHIFT, _KIND_BITS = 14, 26
_KIND_MASK = 2**_KIND_BITS - 1
_EPOCH_SHIFT, MAX_EPOCH = _KIND_SHIFT + _KIND_BITS, 2**24 - 1

_COUNT_LIMIT = 2**32 - 1


class _Transition(NamedTuple):
    """What an access does to the order word. That depends on how it stands to the access which the word holds."""

    keeps: int
    """The bits of the old word that stay."""
    takes: int
    """The bits of the new access that go in."""
    sets: int
    """The flag of the scope that has gained an owner."""
    sets_for_other_kind: int
    """The flags of the scopes that the two accesses share, which are set if their kinds differ."""


_ALL = -1
# fmt: off
#                           keeps         takes  sets              sets_for_other_kind
_NEW_PHASE    = _Transition(0,            _ALL,  0,                0)
_OTHER_WARP   = _Transition(_ALL,         0,     _SEVERAL_WARPS,   _PHASE_KINDS)
_NEW_INTERVAL = _Transition(_PHASE_KINDS, _ALL,  0,                _PHASE_KINDS)
_OTHER_LANE   = _Transition(_ALL,         0,     _SEVERAL_THREADS, _PHASE_KINDS | _INTERVAL_KINDS)
_SAME_THREAD  = _Transition(_ALL,         0,     0,                _PHASE_KINDS | _INTERVAL_KINDS)
# fmt: on


@jitable
def store_kind(bits: Bits) -> int:
    """A fingerprint of the value. Two that collide (one pair in 67 million) make a race a warning, not an error."""
    mixed = (bits[0] ^ (bits[0] >> 32) ^ (bits[1] * SCRAMBLER)) * SCRAMBLER
    fingerprint = (mixed >> (64 - _KIND_BITS)) & _KIND_MASK
    return fingerprint if fingerprint > FIRST_STORE else FIRST_STORE


@jitable
def count_access(t: Thread, row: int, unit: int, flags: int, kind: int, stored: bool, by_block: bool) -> None:
    """Add an access to an element's read or write record, which is the launch scope.

    An array has `flags` only if it is `stored` to. With `by_block`, the threads of a block are one owner.
    """
    if kind == READ:
        record = fixed(row + layout.READS) + unit * layout.READ_BYTES
    else:
        record = fixed(row + layout.WRITES) + unit * layout.WRITE_BYTES
    key = layout.ID_CEILING - t.id
    earlier_key = max32(record + layout.LOWEST, key)
    if rarely(earlier_key != 0):
        repeats = fixed(row + (layout.REREADS if kind == READ else layout.REWRITES)) + unit * layout.REPEAT_BYTES
        if rarely(add32(repeats, 1) == _COUNT_LIMIT):
            put(t.table + layout.OVERFLOW, 1)
        if stored and earlier_key != key:
            its_rank = t.rank + key - earlier_key  # out of range if that thread is of another block
            if not by_block or its_rank < 0 or its_rank >= fixed(t.table + layout.BLOCK_THREADS):
                raise_flags(flags, READING_OWNERS if kind == READ else SEVERAL_WRITERS | WRITING_OWNERS)
            elif kind != READ:
                raise_flags(flags, SEVERAL_WRITERS)
    if kind != READ:
        first_kind = get32(record + layout.KIND)
        if not rarely(first_kind != 0):
            first_kind = swap_if(record + layout.KIND, 4, 0, kind)
        if rarely(first_kind != 0) and first_kind != kind:
            raise_flags(flags, WRITE_KINDS)


@jitable
def _next_state(old: int, mine: int, phase_start: int) -> int:
    """The order word after the access `mine`, in a phase that began at the epoch `phase_start`."""
    differs = old ^ mine
    if (old >> _EPOCH_SHIFT) & MAX_EPOCH < phase_start:
        transition = _NEW_PHASE
    elif (differs & _WARP) | (old & _SEVERAL_WARPS):  # where several warps have been, every access has another's rival
        transition = _OTHER_WARP
    elif differs >> _EPOCH_SHIFT:
        transition = _NEW_INTERVAL
    elif differs & _LANE:
        transition = _OTHER_LANE
    else:
        transition = _SAME_THREAD
    new = (old & transition.keeps) | (mine & transition.takes) | transition.sets
    return new | transition.sets_for_other_kind if (differs >> _KIND_SHIFT) & _KIND_MASK else new


@rare_jitable
def _change_order(word: int, flags: int, old: int, mine: int, phase_start: int, needs_value: bool) -> None:
    """Move an order word from the state `old` to its next, and raise the element's flags for the verdict there."""
    while True:
        new = _next_state(old, mine, phase_start)
        if new == old:
            return
        seen = swap_if(word, layout.WORD, old, new)
        if seen == old:
            break
        old = seen  # another of a GPU's threads came first

    found = UNINITIALIZED if needs_value and old == 0 else 0
    if_one_kind = ONE_VALUE if (mine >> _KIND_SHIFT) & _KIND_MASK >= FIRST_STORE else 0
    if new & _SEVERAL_WARPS:
        found |= CONFLICT_ACROSS_WARPS if new & _PHASE_KINDS else if_one_kind
    elif new & _SEVERAL_THREADS:
        found |= CONFLICT_WITHIN_WARP if new & _INTERVAL_KINDS else if_one_kind
    if found:
        raise_flags(flags, found)


@jitable
def order_access(t: Thread, word: int, flags: int, kind: int, needs_value: bool) -> None:
    """Add an access to an element's order word. With `needs_value`, being the first is an uninitialised read."""
    mine = as_word(t.rank | (kind << _KIND_SHIFT) | (t.epoch << _EPOCH_SHIFT))
    old = get_fresh(word)
    # Most accesses tell the word nothing new: they differ from the held one only in an owner, of a scope that has
    # several already. Leaving the word alone also spares a GPU's threads from fighting over it.
    may_differ = _RANK if old & _SEVERAL_WARPS else _LANE if old & _SEVERAL_THREADS else 0
    if rarely((old ^ mine) & ~(may_differ | _FLAGS) != 0):
        _change_order(word, flags, old, mine, t.phase_start, needs_value)
