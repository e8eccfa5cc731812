"""A launch whose shape is not the one that its kernel was written for.

That leaves overruns, races and holes, each of which could be taken for a slip in the kernel. So these rules look at the
launch as a whole, and come before those for single findings.
"""

from collections.abc import Iterator, Sequence

from threadviz.analysis.causes.context import HintContext, advice, first_cause
from threadviz.analysis.causes.launch.launch_causes import is_transposed, launch_cause, swapped_grid_and_block
from threadviz.analysis.causes.launch.launches import looks_like_a_block, spelled
from threadviz.analysis.causes.launch.tiled_outputs import block_terms, tile_covers, too_few_tiles
from threadviz.analysis.causes.reach import BLOCKS, GRID_SIZES, THREADS, Coverage, Reach
from threadviz.analysis.causes.sizes import constant_named
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.symbolic.index_terms import nested_terms
from threadviz.analysis.causes.symbolic.polynomials import AXES, built_in_atom
from threadviz.analysis.result import ArrayResult
from threadviz.model.cause import Cause, Remedy
from threadviz.model.finding import Finding, with_cause
from threadviz.model.kernel import Space
from threadviz.model.launch import MAX_BLOCK_THREADS, Dim3, rank, volume
from threadviz.model.marks import Mark
from threadviz.model.remedies.launches import FitArrayToBlock, FlattenBlock, ResizeBlock

_CAUSED_KINDS = ("out-of-bounds", "race", "uninitialized-read", "unwritten", "unread", "lost-value", "wrong-value")
_OF_ROWS = {built_in_atom(name, letter) for name in ("threadIdx", "blockDim") for letter in "yz"}
_PADDING = 1  # a tile's rows may be this much longer, against bank conflicts


def with_launch_blamed(context: HintContext, findings: Sequence[Finding], arrays: list[ArrayResult]) -> list[Finding]:
    """The findings, with the launch as their cause if it does not suit the kernel. `arrays` are the global ones."""
    suspects = [each for each in findings if each.kind in _CAUSED_KINDS and each.severity != "note"]
    cause = _unsuited(context, suspects, arrays) if suspects else None
    return [with_cause(each, cause) if each in suspects else each for each in findings]


@advice
def _unsuited(context: HintContext, faults: list[Finding], arrays: list[ArrayResult]) -> Cause | None:
    stores = context.made("write")
    return (
        first_cause(_block_for_grid(context, store) for store in stores)
        or first_cause(_other_tile(context, store, faults) for store in _tile_stores(context))
        or first_cause(_transposed_tiles(context, store) for store in stores)
        or first_cause(_flat_kernel(context, array) for array in arrays)
    )


# The grid


def _block_for_grid(context: HintContext, store: SymbolicAccess) -> Cause | None:
    """An output with a place for each block, which has as many places as a block has threads."""
    grid, block, terms = context.launch.grid, context.launch.block, block_terms(context, store)
    if list(terms) != [0] or rank(grid) > 1 or rank(block) > 1 or not looks_like_a_block(grid.x):
        return None
    if not grid.x != terms[0].room == block.x > 1 or looks_like_a_block(block.x) or store.uses & GRID_SIZES:
        return None
    name = context.term_name(store, terms[0])
    return swapped_grid_and_block(context, f"`{name}` stops at {grid.x - 1:,}, and should stop at {block.x - 1:,}")


def _transposed_tiles(context: HintContext, store: SymbolicAccess) -> Cause | None:
    """An output that the blocks take in tiles, with as many along y as there should be along x."""
    terms = block_terms(context, store)
    if sorted(terms) != [0, 1] or any(term.ceiling for term in terms.values()):
        return None
    return too_few_tiles(context, store) if is_transposed(tile_covers(context, store)) else None


# A block that is not the size of its tile


def _tile_stores(context: HintContext) -> Iterator[SymbolicAccess]:
    """The stores by which each thread fills one cell of a shared array, where nothing else fills that array."""
    for view in context.recording.views.values():
        is_tile = view.array.space == Space.SHARED and view.array.shape is not None
        stores = context.used(view, "write") if is_tile else []
        if stores and all(_own_cell(context, store) for store in stores):
            picks_threads = any(guard.excess.follows("thread") and not guard.understood for guard in stores[0].guards)
            yield from () if picks_threads else stores[:1]


def _own_cell(context: HintContext, store: SymbolicAccess) -> dict[int, int]:
    """The cells along each of the block's axes, if every thread stores to that of its own `threadIdx`."""
    terms = nested_terms(store, context.launch)
    is_plain = all(term.kind == "thread" and not (term.shift or term.ceiling) for term in terms)
    is_plain &= bool(terms) and terms[0].stride == 1
    return {term.axis: term.room for term in terms} if is_plain else {}


def _other_tile(context: HintContext, store: SymbolicAccess, faults: list[Finding]) -> Cause | None:
    block = context.launch.block
    cells = _own_cell(context, store)
    steps = {axis: _constant_step(context, axis, extent) for axis, extent in cells.items()}
    sides = {axis: steps[axis] or extent - extent % 2 * _PADDING for axis, extent in cells.items()}
    wanted = Dim3(*(sides.get(axis, side) for axis, side in enumerate(block)))
    if wanted == block or not 0 < volume(wanted) <= MAX_BLOCK_THREADS:
        return None
    is_shown_by_index = any(step and block[axis] not in (step, cells[axis]) for axis, step in steps.items())
    is_larger = all(block[axis] > extent for axis, extent in cells.items()) and looks_like_a_block(volume(wanted))
    is_smaller = len(cells) > 1 and all(side % block[axis] == 0 for axis, side in sides.items())
    is_smaller &= any((fault.kind, fault.array) == ("uninitialized-read", store.array.name) for fault in faults)
    if not (is_shown_by_index or is_larger or is_smaller):
        return None
    named = tuple(constant_named(context, store, side) for side in wanted[: rank(wanted)])
    remedies: list[Remedy] = [ResizeBlock(context.kernel.name, block, named)]
    if is_larger and not is_shown_by_index and rank(block) == 1:
        remedies.insert(0, FitArrayToBlock(context.kernel.name, store.array.name, wanted.x, block.x))
    effect = (
        f"it has {spelled(block, wanted)} threads, and {context.kernel.where(store.site.span)} gives each one cell "
        f"of `{store.array.name}`, which is made for {spelled(wanted, block)}"
    )
    cure = "Size the block and the tile by the same constant."
    return launch_cause(context, "block-not-tile", "The block does not match the tile", effect, cure, *remedies)


def _constant_step(context: HintContext, axis: int, extent: int) -> int | None:
    """The `TILE` of an index `blockIdx.x * TILE + threadIdx.x`, if a tile's side of this `extent` is made for it."""
    for access in context.made():
        reach = Reach(context, access)
        by_thread, by_block = reach.stride(THREADS[axis]), reach.stride(BLOCKS[axis])
        if by_thread > 0 and built_in_atom("blockDim", AXES[axis]) not in access.uses:
            for step in (extent, extent - _PADDING):
                if by_block == step * by_thread:
                    return step
    return None


# A flat kernel


def _flat_kernel(context: HintContext, array: ArrayResult) -> Cause | None:
    """A block of rows for a kernel that reads only x, where all its threads in one row would just cover an array."""
    launch = context.launch
    registers = flow_of(context.kernel).registers
    if rank(launch.block) == 1 or not registers.isdisjoint(_OF_ROWS):
        return None
    rows = launch.block_threads // launch.block.x
    touched = Coverage(context, array, Mark.WRITTEN if array.stored else Mark.READ)
    spare = touched.count * rows - array.size
    if not (touched.count < array.size and 0 <= spare < launch.block_threads):
        return None
    # An index that takes `threadIdx.x` twice, for the row too, covers as many elements: those of a diagonal.
    is_flat = (not each.is_linear or each.stride(THREADS[0]) == 1 == rank(launch.grid) for each in touched.reaches)
    if not (touched.reaches and all(is_flat)):
        return None
    effect = (
        f"it never reads `{context.builtin('threadIdx', 1)}`, so the block's {rows:,} rows of {launch.block.x:,} "
        "threads all do the same work"
    )
    slip = f"The kernel is 1D and the block is {spelled(launch.block, launch.block)}"
    cure = f"Give the block all its {launch.block_threads:,} threads along x."
    return launch_cause(context, "idle-axis", slip, effect, cure, FlattenBlock(context.kernel.name))
