"""Gathers the lanes of a warp into the requests that a GPU would make. It runs on the CPU only.

A warp runs a statement once for all the lanes that reach it on the same trip of each loop around it. So a request is
known by its site, its warp and those trips, and lanes can join it one after another, in any order.
"""

# ruff: noqa: PLR0913 - a jitable function takes only numbers and tuples, and takes them by position

from threadviz.instrument import layout
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD, Thread
from threadviz.instrument.primitives.integers import mix, row_of
from threadviz.instrument.primitives.memory import add, fixed, get, put
from threadviz.model.kernel import OUTSIDE, Space
from threadviz.model.launch import WARP_SIZE

Traits = tuple[int, int, int, int, int]
"""The words of a request from SIZE to STRETCH."""

_SHARED = int(Space.SHARED)

# The profile's header. BUCKETS is a hash table, twice CAPACITY long, of the addresses of requests.
CAPACITY, USED, FULL, SITES, BUCKETS, REQUESTS, COSTS, LINES, WARP_STATES, SPARE = range(0, 10 * WORD, WORD)
FLOPS, VISITS, ACTIVE_LANES = range(10 * WORD, 13 * WORD, WORD)  # sums over the launch; a visit is a warp's, to a line
HEADER_BYTES = 13 * WORD

# A request of the running block. One with array 0 is a visit to a line. Offsets count from the start of the buffer.
KEY, BUCKET, SITE, ARRAY, WARP, LANES, SIZE, IS_LOAD = range(0, 8 * WORD, WORD)
PADDING, UNIT, STRETCH = range(8 * WORD, 11 * WORD, WORD)  # as in a `CountRequest`
LEADER, WANTED, SERVED = range(11 * WORD, 14 * WORD, WORD)  # for merging.py
TOGETHER, OFFSETS = range(14 * WORD, 16 * WORD, WORD)  # only the shown block's get TOGETHER, from pricing.py
REQUEST_BYTES = OFFSETS + WARP_SIZE * WORD


@jitable
def bucket_of(profile: int, key: int) -> int:
    """The address of the bucket that holds the request with this key, or of the empty one where it belongs."""
    buckets, last = get(profile + BUCKETS), 2 * get(profile + CAPACITY) - 1
    place = key & last
    while get(buckets + place * WORD) and get(get(buckets + place * WORD) + KEY) != key:
        place = (place + 1) & last
    return buckets + place * WORD


@jitable
def enter(request: int, key: int, bucket: int) -> None:
    """Put a request into the hash table."""
    put(request + KEY, key)
    put(request + BUCKET, bucket)
    put(bucket, request)


@rare_jitable
def join(t: Thread, trips: int, site: int, handle: int, offset: int, status: int, traits: Traits) -> None:
    """Add this thread's lane to a request. `trips` is a hash of where it is in its loops."""
    if status & OUTSIDE or handle & layout.SPACE_MASK > _SHARED:
        return
    profile, warp, lane = fixed(t.table + layout.PROFILE), t.rank // WARP_SIZE, t.rank % WARP_SIZE
    key = mix(mix(trips, handle * WARP_SIZE + warp), 1)
    bucket = bucket_of(profile, key)
    request = get(bucket)
    if request == 0:
        if get(profile + USED) == get(profile + CAPACITY):
            put(profile + FULL, 1)
            put(t.table + layout.STOP, 1)
            return
        request = get(profile + REQUESTS) + add(profile + USED, 1) * REQUEST_BYTES
        enter(request, key, bucket)
        for field, value in ((SITE, site), (ARRAY, handle), (WARP, warp)):
            put(request + field, value)
        for at in range(len(traits)):
            put(request + SIZE + at * WORD, traits[at])
        put(request + LANES, 0)
    put(request + LANES, get(request + LANES) | 1 << lane)
    put(request + OFFSETS + lane * WORD, offset + fixed(row_of(t.table, handle) + layout.ORIGIN))


@jitable
def count_flops(t: Thread, count: int) -> None:
    add(fixed(t.table + layout.PROFILE) + FLOPS, count)
