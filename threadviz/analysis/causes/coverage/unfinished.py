"""A launch that was meant to store to more of an array than it did, whatever other launches do to that array."""

from collections.abc import Iterable, Iterator

from threadviz.analysis.causes.context import HintContext, first_cause, ruling
from threadviz.analysis.causes.coverage.remainders import dropped_remainder
from threadviz.analysis.causes.coverage.short_launches import shortfall_cause, shortfalls
from threadviz.analysis.causes.indexing.offsets import grid_for_block
from threadviz.analysis.causes.indexing.overflow import overflow_leaves
from threadviz.analysis.causes.indexing.rows import wrong_stride
from threadviz.analysis.causes.reach import Coverage
from threadviz.analysis.result import ArrayResult
from threadviz.model.cause import Cause
from threadviz.model.marks import Mark


@ruling
def unfinished(context: HintContext, output: ArrayResult, arrays: Iterable[ArrayResult]) -> Cause | None:
    """The cause of holes that the kernel's own guards and sizes show to be a slip. `arrays` are all the global ones."""
    stores = Coverage(context, output, Mark.WRITTEN)
    if not stores.count:
        return None
    accesses = [each.access for each in stores.reaches]
    regular = (each for each in stores.reaches if each.is_regular)
    return (
        overflow_leaves(stores)
        or first_cause(grid_for_block(context, access) or wrong_stride(context, access) for access in accesses)
        or first_cause(dropped_remainder(stores, reach) for reach in regular)
        or first_cause(map(_too_few_threads, _witnesses(stores, arrays)))
    )


@ruling
def has_too_few_threads(context: HintContext, output: ArrayResult) -> bool:
    """Whether the guard of a store, or of an atomic, is ready for more threads, from the array's start on."""
    stores = Coverage(context, output, Mark.WRITTEN)
    return bool(stores.count) and any(not each.reach.is_offset for each in shortfalls(stores))


def _witnesses(stores: Coverage, arrays: Iterable[ArrayResult]) -> Iterator[Coverage]:
    """The accesses whose guards tell how many threads the stores need.

    With a result for each block, those are the reads of the inputs. Where a value decides whether its element is
    updated, they are the reads of the array itself.
    """
    context, launch = stores.context, stores.context.launch
    by_block = stores.count == launch.blocks < launch.threads
    for array in arrays:
        if (by_block or array is stores.array) and 0 < array.count(Mark.READ) < array.size:
            yield Coverage(context, array, Mark.READ)
    yield stores


def _too_few_threads(coverage: Coverage) -> Cause | None:
    # A window that an argument places need not reach the array's end.
    meant = (each for each in shortfalls(coverage) if coverage.has(0) or not each.reach.is_offset)
    return first_cause(shortfall_cause(coverage, shortfall) for shortfall in meant)
