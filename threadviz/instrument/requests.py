"""Gathers the lanes of a warp into the requests that a GPU would make, and prices them. It runs on the CPU only.

A warp runs a statement once for all the lanes that reach it on the same trip of each loop around it. So a request is
known by its site, its warp and those trips, and lanes can join it one after another, in any order.
"""

# ruff: noqa: PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD, Thread
from threadviz.instrument.primitives.integers import count_bits, mix, row_of
from threadviz.instrument.primitives.memory import add, fixed, get, put
from threadviz.model.kernel import OUTSIDE, Space
from threadviz.model.launch import BANK_BYTES, BANKS, SECTOR_BYTES, WARP_SIZE

GLOBAL, SHARED = int(Space.GLOBAL), int(Space.SHARED)

# The profile's header. BUCKETS is a hash table, twice CAPACITY long, of the addresses of requests.
CAPACITY, USED, FULL, SITES, BUCKETS, REQUESTS, COSTS, LINES, WARP_STATES, SPARE = range(0, 10 * WORD, WORD)
HEADER_BYTES = 10 * WORD
_MOST_PIECES = 4 * WARP_SIZE  # a lane moves at most four of the banks' words
SPARE_BYTES = (_MOST_PIECES + BANKS) * WORD

# A request of the running block. One with array 0 is a visit to a line. Offsets count from the start of the buffer.
KEY, BUCKET, SITE, ARRAY, WARP, LANES, SIZE, OFFSETS = range(0, 8 * WORD, WORD)
REQUEST_BYTES = OFFSETS + WARP_SIZE * WORD

# Sums over the launch: per array and site; and per site of a line.
C_REQUESTS, C_UNITS, C_FEWEST, C_LANES = L_THREADS, L_WARPS, L_DIVERGENT, _ = range(0, 4 * WORD, WORD)
SUMS_BYTES = 4 * WORD
_DIVERGED = 1 << WARP_SIZE  # in a warp's state for a line, above the lanes that ran it


@rare_jitable
def join(t: Thread, trips: int, site: int, handle: int, offset: int, status: int, size: int) -> None:
    """Add this thread's lane to a request. `trips` is a hash of where it is in its loops."""
    if status & OUTSIDE or handle & layout.SPACE_MASK > SHARED:
        return
    profile, warp, lane = fixed(t.table + layout.PROFILE), t.rank // WARP_SIZE, t.rank % WARP_SIZE
    key, last = mix(mix(trips, handle * WARP_SIZE + warp), 1), 2 * get(profile + CAPACITY) - 1
    place = key & last
    request = get(get(profile + BUCKETS) + place * WORD)
    while request and get(request + KEY) != key:
        place = (place + 1) & last
        request = get(get(profile + BUCKETS) + place * WORD)
    if request == 0:
        if get(profile + USED) == get(profile + CAPACITY):
            put(profile + FULL, 1)
            put(t.table + layout.STOP, 1)
            return
        request = get(profile + REQUESTS) + add(profile + USED, 1) * REQUEST_BYTES
        put(get(profile + BUCKETS) + place * WORD, request)
        for field, value in ((KEY, key), (BUCKET, place), (SITE, site), (ARRAY, handle), (WARP, warp), (SIZE, size)):
            put(request + field, value)
        put(request + LANES, 0)
    put(request + LANES, get(request + LANES) | 1 << lane)
    put(request + OFFSETS + lane * WORD, offset + fixed(row_of(t.table, handle) + layout.ORIGIN))


@jitable
def _distinct(request: int, spare: int, piece_bytes: int) -> int:
    """List at `spare` the distinct pieces that a request touches, and give their number. Their size is a power of 2."""
    count, shift = 0, count_bits(piece_bytes - 1)
    for lane in range(WARP_SIZE):
        if get(request + LANES) >> lane & 1:
            offset = get(request + OFFSETS + lane * WORD)
            for piece in range(offset >> shift, ((offset + get(request + SIZE) - 1) >> shift) + 1):
                earlier = count - 1
                while earlier >= 0 and get(spare + earlier * WORD) != piece:
                    earlier -= 1
                if earlier < 0:
                    put(spare + count * WORD, piece)
                    count += 1
    return count


@rare_jitable
def _price(request: int, sums: int, spare: int) -> None:
    """Add a request's cost to its site's sums: in sectors for global memory, and in wavefronts for shared memory."""
    size = get(request + SIZE)
    if get(request + ARRAY) & layout.SPACE_MASK == GLOBAL:
        units = _distinct(request, spare, SECTOR_BYTES)
        fewest = (_distinct(request, spare, size) * size + SECTOR_BYTES - 1) // SECTOR_BYTES
    else:  # a bank serves one word in a wavefront, to any number of lanes
        words, banks, units = _distinct(request, spare, BANK_BYTES), spare + _MOST_PIECES * WORD, 0
        for bank in range(BANKS):
            put(banks + bank * WORD, 0)
        for word in range(words):
            units = max(units, add(banks + (get(spare + word * WORD) & (BANKS - 1)) * WORD, 1) + 1)
        fewest = (words + BANKS - 1) // BANKS
    add(sums + C_REQUESTS, 1)
    add(sums + C_UNITS, units)
    add(sums + C_FEWEST, fewest)
    add(sums + C_LANES, count_bits(get(request + LANES)))


@rare_jitable
def price_block(table: int, block: int) -> None:
    """Add a finished block's requests to the sums, and forget them. The shown block's stay, and end the run."""
    profile, threads = fixed(table + layout.PROFILE), fixed(table + layout.BLOCK_THREADS)
    if block == fixed(table + layout.SHOWN_BLOCK):
        put(table + layout.STOP, 1)
        return
    sites, first = get(profile + SITES), get(profile + REQUESTS)
    for request in range(first, first + get(profile + USED) * REQUEST_BYTES, REQUEST_BYTES):
        put(get(profile + BUCKETS) + get(request + BUCKET) * WORD, 0)
        site, handle, warp = get(request + SITE), get(request + ARRAY), get(request + WARP)
        if handle:
            sums = get(profile + COSTS) + ((handle >> layout.SPACE_BITS) * sites + site) * SUMS_BYTES
            _price(request, sums, get(profile + SPARE))
        else:
            state, lanes = get(profile + WARP_STATES) + (site * WARP_SIZE + warp) * WORD, get(request + LANES)
            all_came = count_bits(lanes) == min(WARP_SIZE, threads - warp * WARP_SIZE)
            put(state, get(state) | lanes | (0 if all_came else _DIVERGED))
    put(profile + USED, 0)
    for site in range(sites):
        for warp in range((threads + WARP_SIZE - 1) // WARP_SIZE):
            state = get(profile + WARP_STATES) + (site * WARP_SIZE + warp) * WORD
            sums = get(profile + LINES) + site * SUMS_BYTES
            add(sums + L_THREADS, count_bits(get(state) & (_DIVERGED - 1)))
            add(sums + L_WARPS, get(state) != 0)
            add(sums + L_DIVERGENT, get(state) >= _DIVERGED)
            put(state, 0)
