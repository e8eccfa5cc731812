"""Prices the requests of a block that has ended: in sectors of global memory, and wavefronts of shared memory."""

from threadviz.instrument import layout
from threadviz.instrument.counting.merging import merge
from threadviz.instrument.counting.requests import (
    ACTIVE_LANES,
    ARRAY,
    COSTS,
    IS_LOAD,
    LANES,
    LINES,
    OFFSETS,
    REQUEST_BYTES,
    REQUESTS,
    SITE,
    SITES,
    SIZE,
    SPARE,
    TOGETHER,
    USED,
    VISITS,
    WARP,
    WARP_STATES,
)
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD
from threadviz.instrument.primitives.integers import count_bits
from threadviz.instrument.primitives.memory import add, fixed, get, put
from threadviz.model.kernel import Space
from threadviz.model.launch import BANK_BYTES, BANKS, SECTOR_BYTES, WARP_SIZE

_GLOBAL = int(Space.GLOBAL)

_MOST_PIECES = 4 * WARP_SIZE  # more than the sectors or words that lanes which are served together can touch
SPARE_BYTES = (_MOST_PIECES + BANKS) * WORD

# Sums over the launch: per array and site; and per site of a line.
C_REQUESTS, C_UNITS, C_FEWEST, C_WANTED, C_FULL, C_WIDEST = range(0, 6 * WORD, WORD)
L_THREADS, L_WARPS, L_DIVERGENT = range(0, 3 * WORD, WORD)
SUMS_BYTES = 6 * WORD
_DIVERGED = 1 << WARP_SIZE  # in a warp's state for a line, above the lanes that ran it


@jitable
def _distinct(request: int, lanes: int, spare: int, piece_bytes: int) -> int:
    """List at `spare` the distinct pieces that some lanes touch, and give their number. Their size is a power of 2."""
    count, shift = 0, count_bits(piece_bytes - 1)
    for lane in range(WARP_SIZE):
        if lanes >> lane & 1:
            offset = get(request + OFFSETS + lane * WORD)
            for piece in range(offset >> shift, ((offset + get(request + SIZE) - 1) >> shift) + 1):
                earlier = count - 1
                while earlier >= 0 and get(spare + earlier * WORD) != piece:
                    earlier -= 1
                if earlier < 0:
                    put(spare + count * WORD, piece)
                    count += 1
    return count


@jitable
def _agree_in_pairs(request: int, apart: int) -> bool:
    """Whether no active lane differs in its address from an active lane `lane ^ apart`."""
    lanes, offsets = get(request + LANES), request + OFFSETS
    for lane in range(WARP_SIZE):
        other = lane ^ apart
        if lanes >> lane & lanes >> other & 1 and get(offsets + lane * WORD) != get(offsets + other * WORD):
            return False
    return True


@jitable
def _lanes_together(request: int) -> int:
    """How many consecutive lanes shared memory serves together: as many as could fill the banks once.

    That is a half warp for 8 bytes, and a quarter for 16. A load whose lanes agree in pairs gets twice as many.
    """
    together = BANKS * BANK_BYTES // get(request + SIZE)
    if together < WARP_SIZE and get(request + IS_LOAD) and (_agree_in_pairs(request, 1) or _agree_in_pairs(request, 2)):
        together *= 2
    return min(together, WARP_SIZE)


@jitable
def _wavefronts(request: int, lanes: int, spare: int) -> int:
    """The turns that lanes which are served together take. A bank serves one word in each, to any number of them."""
    words, banks, turns = _distinct(request, lanes, spare, BANK_BYTES), spare + _MOST_PIECES * WORD, 0
    for bank in range(BANKS):
        put(banks + bank * WORD, 0)
    for word in range(words):
        turns = max(turns, add(banks + (get(spare + word * WORD) & (BANKS - 1)) * WORD, 1) + 1)
    return turns


@rare_jitable
def _price(request: int, sums: int, spare: int) -> None:
    """Add a request's cost to its site's sums: in sectors for global memory, and in wavefronts for shared memory."""
    lanes, size = get(request + LANES), get(request + SIZE)
    add(sums + C_REQUESTS, 1)
    put(sums + C_WIDEST, max(get(sums + C_WIDEST), size))
    add(sums + C_FULL, count_bits(lanes) == WARP_SIZE)
    if get(request + ARRAY) & layout.SPACE_MASK == _GLOBAL:
        wanted = _distinct(request, lanes, spare, size) * size
        add(sums + C_WANTED, wanted)
        add(sums + C_UNITS, _distinct(request, lanes, spare, SECTOR_BYTES))
        add(sums + C_FEWEST, (wanted + SECTOR_BYTES - 1) // SECTOR_BYTES)
        return
    together = _lanes_together(request)
    for first in range(0, WARP_SIZE, together):
        turns = _wavefronts(request, lanes & ((1 << together) - 1) << first, spare)
        add(sums + C_UNITS, turns)
        add(sums + C_FEWEST, min(turns, 1))


@rare_jitable
def price_block(table: int, block: int) -> None:
    """Add a finished block's requests to the sums, and forget them. The shown block's stay, and end the run."""
    profile, threads = fixed(table + layout.PROFILE), fixed(table + layout.BLOCK_THREADS)
    sites, first = get(profile + SITES), get(profile + REQUESTS)
    end = first + get(profile + USED) * REQUEST_BYTES
    merge(profile, first, end)
    if block == fixed(table + layout.SHOWN_BLOCK):
        for request in range(first, end, REQUEST_BYTES):
            put(request + TOGETHER, _lanes_together(request) if get(request + ARRAY) else WARP_SIZE)
        put(table + layout.STOP, 1)
        return
    for request in range(first, end, REQUEST_BYTES):
        site, handle, warp = get(request + SITE), get(request + ARRAY), get(request + WARP)
        if get(request + LANES) == 0:  # it was merged into another
            continue
        if handle:
            sums = get(profile + COSTS) + ((handle >> layout.SPACE_BITS) * sites + site) * SUMS_BYTES
            _price(request, sums, get(profile + SPARE))
        else:
            state, lanes = get(profile + WARP_STATES) + (site * WARP_SIZE + warp) * WORD, get(request + LANES)
            all_came = count_bits(lanes) == min(WARP_SIZE, threads - warp * WARP_SIZE)
            put(state, get(state) | lanes | (0 if all_came else _DIVERGED))
            add(profile + VISITS, 1)
            add(profile + ACTIVE_LANES, count_bits(lanes))
    put(profile + USED, 0)
    for site in range(sites):
        for warp in range((threads + WARP_SIZE - 1) // WARP_SIZE):
            state = get(profile + WARP_STATES) + (site * WARP_SIZE + warp) * WORD
            sums = get(profile + LINES) + site * SUMS_BYTES
            add(sums + L_THREADS, count_bits(get(state) & (_DIVERGED - 1)))
            add(sums + L_WARPS, get(state) != 0)
            add(sums + L_DIVERGENT, get(state) >= _DIVERGED)
            put(state, 0)
