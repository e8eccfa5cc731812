"""Merges the requests of scalars into the wide ones that a GPU's compiler makes of them.

Requests belong together if the same lanes make them in one stretch of code, and each lane stays in one aligned unit.
The first of them is their *leader*, and notes which bytes of the unit are wanted, as bits. Those bytes are then cut
into aligned pieces, and the first request in each piece grows to all of it. The others lose their lanes.
"""

from threadviz.instrument.counting.requests import (
    ARRAY,
    BUCKET,
    IS_LOAD,
    LANES,
    LEADER,
    OFFSETS,
    PADDING,
    REQUEST_BYTES,
    SERVED,
    SIZE,
    STRETCH,
    UNIT,
    WANTED,
    WARP,
    bucket_of,
    enter,
)
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import WORD
from threadviz.instrument.primitives.integers import count_bits, mix
from threadviz.instrument.primitives.memory import add, get, put
from threadviz.model.launch import WARP_SIZE


@jitable
def _bytes(start: int, size: int) -> int:
    return ((1 << size) - 1) << start


@jitable
def _start_in_unit(request: int) -> int:
    lanes = get(request + LANES)
    lowest = count_bits((lanes & -lanes) - 1)
    return get(request + OFFSETS + lowest * WORD) & (get(request + UNIT) - 1)


@jitable
def _join_leader(profile: int, request: int) -> None:
    lanes, start, key = get(request + LANES), _start_in_unit(request), get(request + STRETCH)
    for field in (ARRAY, WARP, LANES, IS_LOAD, UNIT):
        key = mix(mix(key, get(request + field)), 0)
    for lane in range(WARP_SIZE):
        if lanes >> lane & 1:
            key = mix(mix(key, get(request + OFFSETS + lane * WORD) - start), 0)
    bucket = bucket_of(profile, key)
    if get(bucket) == 0:
        enter(request, key, bucket)
        put(request + WANTED, 0)
        put(request + SERVED, 0)
    leader = get(bucket)
    put(request + LEADER, leader)
    put(leader + WANTED, get(leader + WANTED) | _bytes(start, get(request + SIZE) + get(request + PADDING)))


@jitable
def _piece_size(request: int, start: int, wanted: int) -> int:
    """The size of the widest piece around `start`. A load may fetch a little more: x, y and z of a `float4` are one."""
    size = get(request + UNIT)
    while size > get(request + SIZE):
        needed = _bytes(start & -size, size // 2 + 1 if get(request + IS_LOAD) else size)
        if wanted & needed == needed:
            break
        size //= 2
    return size


@jitable
def _grow_or_drop(request: int) -> None:
    leader, start = get(request + LEADER), _start_in_unit(request)
    if get(leader + SERVED) >> start & 1:
        put(request + LANES, 0)
        return
    size = _piece_size(request, start, get(leader + WANTED))
    put(leader + SERVED, get(leader + SERVED) | _bytes(start & -size, size))
    put(request + SIZE, size)
    for lane in range(WARP_SIZE):
        add(request + OFFSETS + lane * WORD, (start & -size) - start)


@rare_jitable
def merge(profile: int, first: int, end: int) -> None:
    """Merge the requests that lie from `first` to `end`, and leave the hash table empty."""
    for request in range(first, end, REQUEST_BYTES):
        put(get(request + BUCKET), 0)
        put(request + LEADER, 0)
    for request in range(first, end, REQUEST_BYTES):
        if get(request + UNIT) > get(request + SIZE):
            _join_leader(profile, request)
    for request in range(first, end, REQUEST_BYTES):
        if get(request + LEADER):
            put(get(request + BUCKET), 0)
            _grow_or_drop(request)
