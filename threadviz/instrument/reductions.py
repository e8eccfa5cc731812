"""Reductions of the records, which run where the records are."""

from threadviz.instrument import layout, races
from threadviz.instrument.handoffs import AMONG_WRITES, IN_LAUNCH, IN_PHASE, may_hand_over
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.primitives.integers import row_of
from threadviz.instrument.primitives.memory import add, fixed, get8, get32, get_bytes, maximum, set8, set_bytes
from threadviz.model.kernel import MAX_AXES
from threadviz.model.marks import Mark

_WRITTEN, _READ, _SEVERAL = int(Mark.WRITTEN), int(Mark.READ), int(Mark.SEVERAL_WRITERS)
_ERROR, _WARNING = int(Mark.RACE_ERROR), int(Mark.RACE_WARNING)
_UNINITIALIZED, _ATOMIC = int(Mark.UNINITIALIZED), int(Mark.ATOMIC)

# A job is a table of words that describes one array's records. A record that no access touched has address 0.
# OWNER_THREADS is how many consecutive threads make one owner of the launch scope. Strides count in records.
# Of an element's HANDOFFS, only the bits in HANDOFFS_RUN count.
SIZE, WRITES, READS, FLAGS, OWNER_THREADS, HANDOFFS, HANDOFFS_RUN, WITHIN_WARP_MARK = range(0, 64, layout.WORD)
OUTPUT, NDIM, DATA, UNIT_BYTES, ITEM_BYTES, CHOSEN, SHAPE = range(64, 120, layout.WORD)
STRIDES = SHAPE + MAX_AXES * layout.WORD
HISTOGRAM = STRIDES + MAX_AXES * layout.WORD
HISTOGRAM_BYTES = 256 * layout.WORD

_STRETCH = 256  # neighbouring elements that the CPU marks in one go, where they are alike


@jitable
def _unit(job: int, flat: int) -> int:
    """Where the `flat`-th element's records are. A contiguous array is described with one axis."""
    unit = 0
    for axis in range(fixed(job + NDIM) - 1, 0, -1):
        flat, position = divmod(flat, fixed(job + SHAPE + axis * layout.WORD))
        unit += position * fixed(job + STRIDES + axis * layout.WORD)
    return unit + flat * fixed(job + STRIDES)


@jitable
def _marks(job: int, writes: int, reads: int, flags: int, unit: int) -> int:
    """An element's byte of marks, given the addresses of its array's records and its place among them."""
    writer = writes and get32(writes + unit * layout.WRITE_BYTES + layout.LOWEST)
    reader = reads and get32(reads + unit * layout.READ_BYTES + layout.LOWEST)
    found = flags and get8(flags + unit)
    marks = (_READ if reader else 0) | (_UNINITIALIZED if found & races.UNINITIALIZED else 0)
    if writer == 0:
        return marks
    first_kind = get32(writes + unit * layout.WRITE_BYTES + layout.KIND)
    only_atomics = first_kind == races.ATOMIC and not found & races.WRITE_KINDS
    marks |= _WRITTEN | (_ATOMIC if only_atomics else 0) | (_SEVERAL if found & races.SEVERAL_WRITERS else 0)
    if found == 0 and (reader == 0 or reader == writer):
        return marks

    several_owners = found & (races.WRITING_OWNERS | races.READING_OWNERS) != 0
    if reader and not several_owners:  # one owner read and one wrote, and they may be two
        threads = fixed(job + OWNER_THREADS)
        several_owners = (layout.ID_CEILING - reader) // threads != (layout.ID_CEILING - writer) // threads
    if several_owners and (reader or found & races.WRITE_KINDS):
        scope = AMONG_WRITES if found & races.WRITING_OWNERS and found & races.WRITE_KINDS else IN_LAUNCH
        unfenced = _ERROR
    elif found & (races.CONFLICT_ACROSS_WARPS | races.CONFLICT_WITHIN_WARP):
        scope = IN_PHASE
        unfenced = _ERROR if found & races.CONFLICT_ACROSS_WARPS else fixed(job + WITHIN_WARP_MARK)
    else:
        return marks | _WARNING if (several_owners and not only_atomics) or found & races.ONE_VALUE else marks
    handoffs = fixed(job + HANDOFFS_RUN) and fixed(job + HANDOFFS_RUN) & get8(fixed(job + HANDOFFS) + unit)
    return marks & ~_UNINITIALIZED | (_WARNING if may_hand_over(handoffs, scope) else unfenced)


@rare_jitable
def _mark_each(job: int, start: int, end: int, step: int) -> None:
    """Mark and count the elements in `range(start, end, step)`, one by one."""
    writes, reads, flags, output = fixed(job + WRITES), fixed(job + READS), fixed(job + FLAGS), fixed(job + OUTPUT)
    stride, one_axis = fixed(job + STRIDES), fixed(job + NDIM) == 1
    last = run = 0
    for flat in range(start, end, step):
        marks = _marks(job, writes, reads, flags, flat * stride if one_axis else _unit(job, flat))
        set8(output + flat, marks)
        if marks != last and run:  # neighbours mostly agree, and counting runs saves a GPU most of its atomics
            add(job + HISTOGRAM + last * layout.WORD, run)
            run = 0
        last = marks
        run += 1
    if run:
        add(job + HISTOGRAM + last * layout.WORD, run)


@jitable
def _are_alike(job: int, first: int) -> bool:
    """True only if a whole stretch of records has the marks of its first. The loops have no branches, and vectorise."""
    writes, reads, flags = fixed(job + WRITES), fixed(job + READS), fixed(job + FLAGS)
    kinds = writes + first * layout.WRITE_BYTES + layout.KIND
    writers = writes + first * layout.WRITE_BYTES + layout.LOWEST
    readers = reads + first * layout.READ_BYTES + layout.LOWEST
    differs = 0
    if flags:
        for n in range(_STRETCH):
            differs |= get8(flags + first + n) ^ get8(flags + first)
    if writes:
        for n in range(_STRETCH):
            kind = min(get32(kinds + n * layout.WRITE_BYTES), races.FIRST_STORE)  # the value stored makes no mark
            differs |= kind ^ min(get32(kinds), races.FIRST_STORE)
    if writes and reads and get32(writers) and get32(readers):
        for n in range(_STRETCH):
            differs |= get32(readers + n * layout.READ_BYTES) ^ get32(writers + n * layout.WRITE_BYTES)
    elif reads:
        for n in range(_STRETCH):
            differs |= min(get32(readers + n * layout.READ_BYTES), 1) ^ min(get32(readers), 1)
    return differs == 0


@jitable
def mark(job: int, start: int, step: int) -> None:
    """Write the marks of every `step`-th element, and count them by value."""
    size = fixed(job + SIZE)
    if step == 1 and fixed(job + NDIM) == 1 and fixed(job + STRIDES) == 1 and not fixed(job + HANDOFFS_RUN):
        while start + _STRETCH <= size:
            if _are_alike(job, start):
                marks = _marks(job, fixed(job + WRITES), fixed(job + READS), fixed(job + FLAGS), start)
                for n in range(_STRETCH):
                    set8(fixed(job + OUTPUT) + start + n, marks)
                add(job + HISTOGRAM + marks * layout.WORD, _STRETCH)
            else:
                _mark_each(job, start, start + _STRETCH, 1)
            start += _STRETCH
    _mark_each(job, start, size, step)


@jitable
def gather(job: int, start: int, step: int) -> None:
    """Copy out one field, of ITEM_BYTES, of every `step`-th chosen element. Its records are UNIT_BYTES apart."""
    size, one_axis = fixed(job + ITEM_BYTES), fixed(job + NDIM) == 1
    for n in range(start, fixed(job + SIZE), step):
        flat = fixed(fixed(job + CHOSEN) + n * layout.WORD)
        unit = flat * fixed(job + STRIDES) if one_axis else _unit(job, flat)
        field, copy = fixed(job + DATA) + unit * fixed(job + UNIT_BYTES), fixed(job + OUTPUT) + n * size
        set_bytes(copy, size, get_bytes(field, size))
        if size > layout.WORD:
            set_bytes(copy + layout.WORD, layout.WORD, get_bytes(field + layout.WORD, layout.WORD))


@rare_jitable
def tally_block(table: int, slot: int, block: int, start: int, step: int) -> None:
    """Add what a finished block found in its shared memory to the launch's tallies, before its slot is used again."""
    for number in range(1, fixed(table + layout.ARRAYS) + 1):
        row = row_of(table, number << layout.SPACE_BITS)
        units = fixed(row + layout.FOLD_UNITS)
        for unit in range(start, units, step):
            found = get8(slot + fixed(row + layout.FLAGS) + unit)
            if found < races.CONFLICT_ACROSS_WARPS:  # the lowest of the verdicts' bits
                continue
            conflict = found & (races.CONFLICT_ACROSS_WARPS | races.CONFLICT_WITHIN_WARP)
            handoffs = fixed(row + layout.HANDOFFS) and get8(slot + fixed(row + layout.HANDOFFS) + unit)
            fenced = layout.FENCED if may_hand_over(handoffs, IN_PHASE) else 0
            for tally, applies in (
                (fenced + layout.ACROSS_WARPS, conflict & races.CONFLICT_ACROSS_WARPS != 0),
                (fenced + layout.WITHIN_WARP, conflict == races.CONFLICT_WITHIN_WARP),
                (layout.ONE_VALUE, conflict == 0 and found & races.ONE_VALUE != 0),
                (layout.UNINITIALIZED, conflict == 0 and found & races.UNINITIALIZED != 0),
            ):
                if applies:
                    count = fixed(row + layout.TALLIES) + tally
                    add(count, 1)
                    maximum(count + layout.WORD, layout.TALLY_CEILING - (block * units + unit))
