"""Tells an output that is larger than it need be from one that a launch falls short of."""

import math
from collections.abc import Iterable, Iterator

from threadviz.analysis.causes.context import HintContext, ruling
from threadviz.analysis.causes.reach import BLOCKS, GRID_SIZES, THREADS, Coverage, Limit, Point, Reach, value_at
from threadviz.analysis.causes.symbolic.flow import ANY_THREAD
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, global_index, guarded
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.analysis.result import ArrayResult
from threadviz.model.marks import Mark

_PITCH_BYTES = 512  # `cudaMallocPitch` makes rows a multiple of this long


@ruling
def spare_room(context: HintContext, output: ArrayResult, arrays: Iterable[ArrayResult]) -> str:
    """The excuse for holes that no larger launch could fill. `arrays` are all the global ones."""
    stores = Coverage(context, output, Mark.WRITTEN)
    sites = context.recording.used_sites(output.view, "write", "atomic")
    are_all_known = {each.access.site for each in stores.reaches} == set(sites)
    if not (are_all_known and stores.count) or output.oob_writes or output.count(Mark.RACE_ERROR):
        return ""
    if all(map(_is_constant, stores.reaches)):
        return "The index is the same for all threads, so no larger launch would write them."
    if stores.is_prefix and all(_packs(context, store) for store in stores.reaches):
        return f"Results are packed into `{output.name}` as they are found, so it may well have room to spare."
    inputs = [Coverage(context, array, Mark.READ) for array in arrays if array.count(Mark.READ) and array is not output]
    excuses = [_excuse_at(stores, end, inputs) for end in _ends(stores)]
    return excuses[0] if excuses and all(excuses) else ""


def _excuse_at(stores: Coverage, end: int, inputs: list[Coverage]) -> str:
    """The first excuse for stores that stop just before the element `end`, or else ""."""
    limited = ((store, limit) for store in stores.reaches for limit in _limits_at(stores, store, end))
    return next(filter(None, (_nothing_more_to_do(stores, store, limit, inputs) for store, limit in limited)), "")


def _ends(stores: Coverage) -> list[int]:
    """The first hole along each axis that has a tail. There are none unless the stores fill the first corner."""
    if stores.is_prefix:
        return [stores.count]
    shape = stores.array.shape
    lines = stores.array.where(Mark.WRITTEN).factors() if stores.context.python and len(shape) > 1 else None
    sides = [int(line.sum()) for line in lines or ()]
    if not lines or not all(line[:side].all() for line, side in zip(lines, sides, strict=True)):
        return []
    return [side * math.prod(shape[axis + 1 :]) for axis, side in enumerate(sides) if side < shape[axis]]


def _is_constant(store: Reach) -> bool:
    """Whether the store goes to one element, as `out[0]` does, or `out[i]` under `if i == 0`."""
    if not store.subscripts:
        return False
    if not store.index.terms:
        return True
    equalities = (guard for guard in store.guards if guard.understood and not guard.written and not guard.of_loop)
    return any(store.index.multiple_of(guard.excess) for guard in equalities)


def _packs(context: HintContext, store: Reach) -> bool:
    """Whether the store is that of a filter, and the launch has all the threads that its guards are ready for.

    A filter takes each place from an atomic counter, or else from memory once a value has passed a test.
    """
    is_tested = any(guard.excess.follows("data") for guard in store.guards)
    if not (store.access.uses >= ANY_THREAD or (is_tested and store.index.follows("data"))):
        return False
    launch = context.launch
    limited = (guarded(IndexTerm(global_index(launch, axis), 1), store.access.guards) for axis in range(len(BLOCKS)))
    return all(
        not term.ceiling or term.allowed <= blocks * threads
        for term, blocks, threads in zip(limited, launch.grid, launch.block, strict=True)
    )


def _limits_at(stores: Coverage, store: Reach, end: int) -> Iterator[Limit]:
    """The limits that keep a store from the element `end`."""
    launch = stores.context.launch
    if not store.is_linear:
        by_block = store.access.uses & set(BLOCKS) == {BLOCKS[0]}
        if by_block and end == stores.count and not store.index.follows("data"):  # such as a result for each warp
            yield Limit(Polynomial.of(BLOCKS[0]), launch.grid.x, 1)
        return
    for limit in (*store.guard_limits(), *store.launch_limits()):
        atom = limit.outermost
        repeats_blocks = atom in THREADS and launch.grid[THREADS.index(atom)] > 1
        ends_there = value_at(store.index, limit.beyond(stores.origin)) == end
        if ends_there and not repeats_blocks and not _may_be_pitched(stores, limit):
            yield limit


def _may_be_pitched(stores: Coverage, limit: Limit) -> bool:
    """Whether the limit counts rows, and the array has as many of a pitched length. The stride may then be wrong."""
    pitch, rest = divmod(stores.array.size * stores.array.view.itemsize, max(limit.count, 1))
    counts_rows = not stores.context.python and limit.guard is not None and limit.stride > 1
    return counts_rows and not rest and pitch % _PITCH_BYTES == 0


def _nothing_more_to_do(stores: Coverage, store: Reach, limit: Limit, inputs: list[Coverage]) -> str:
    """The excuse for stores that end where an input does."""
    point, name = limit.beyond(stores.origin), stores.array.name
    by_thread = store.is_linear and any(map(store.stride, THREADS))
    moving = [
        (each, [read for read in each.reaches if read.is_linear and read.stride(limit.outermost)]) for each in inputs
    ]
    for each, reads in moving:
        if any(_overruns(read, point, limit) for read in reads):
            return f"Going further would overrun `{each.array.name}`, so `{name}` may just be larger than it need be."
    if by_thread and not limit.guard and store.looser_limit(limit):
        return ""
    for each, reads in moving:
        is_past_its_end = not by_thread and all(read.element(point) is None or read.failing(point) for read in reads)
        if reads and (each.count == each.array.size or is_past_its_end or _is_condensed(each, stores, store, limit)):
            return f"Nothing is left to read of `{each.array.name}`, so `{name}` may just be larger than it need be."
    adapts = all(read.access.uses & GRID_SIZES for _, reads in moving for read in reads)
    if adapts and not limit.guard and not store.access.loops and _suits_any_grid(stores.context):
        return f"The kernel shares its work among any number of blocks, so `{name}` may just be larger than it need be."
    return ""


def _is_condensed(reads: Coverage, stores: Coverage, store: Reach, limit: Limit) -> bool:
    """Whether fewer results were made from all the elements that the guard's size stands for, as in summing pairs."""
    per_result = -(-reads.count // stores.count)
    sizes = store.sizes(limit.guard.excess.uses) if limit.guard and per_result > 1 else ()
    return any(0 <= size - reads.count < per_result for size in sizes) and reads.is_prefix


def _overruns(read: Reach, point: Point, limit: Limit) -> bool:
    """Whether the read would be made past the limit, and miss its array in the first or the last trip of its loops."""
    lifted = limit.guard.excess if limit.guard else None
    loops = (each for each in read.guard_limits() if len(each.unit.terms) == 1 and each.outermost.kind == "loop")
    last_trips = {each.outermost: each.count - 1 for each in loops}
    return read.is_plainly_guarded and any(
        read.element(each) is None and all(guard.excess == lifted for guard in read.failing(each))
        for each in (point, {**last_trips, **point})
    )


def _suits_any_grid(context: HintContext) -> bool:
    """Whether some loop steps by the size of the grid."""
    return any(counter.step.uses & GRID_SIZES for counter in context.kernel_accesses.counters.values())
