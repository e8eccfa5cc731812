"""An output of which each block takes one row, one tile or one result, however its threads then share that."""

import math

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.launch.launch_causes import short_grid
from threadviz.analysis.causes.sizes import size_named
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import IndexTerm, nested_terms
from threadviz.model.cause import Cause
from threadviz.model.remedies.launches import Cover, Covers


def block_terms(context: HintContext, store: SymbolicAccess) -> dict[int, IndexTerm]:
    """The terms by which each block picks its part, by their axes."""
    return {term.axis: term for term in nested_terms(store, context.launch) if term.kind == "block"}


def tile_covers(context: HintContext, store: SymbolicAccess) -> Covers:
    """What the grid has to cover along each axis."""
    terms = block_terms(context, store)
    return tuple(_cover(context, store, terms[axis]) if axis in terms else None for axis in range(max(terms) + 1))


def _cover(context: HintContext, store: SymbolicAccess, term: IndexTerm) -> Cover:
    """The parts in terms of a size of the kernel's, where one fits: `N` in tiles of 64, and not 4 tiles."""
    sizes, tiles = set(context.kernel_accesses.sizes.values()), term.wanted
    fitting = (size for unit in (1, *sorted(sizes)) for size in sizes if size * unit == term.stride * tiles)
    length = next((size for size in fitting if size % tiles == 0), tiles)
    return Cover(size_named(context, store, length), length // tiles, int(term.launched))


def too_few_tiles(context: HintContext, store: SymbolicAccess) -> Cause | None:
    """The cause for a store whose array has more parts along some axis than the grid has blocks."""
    short = next((term for term in block_terms(context, store).values() if term.launched < term.wanted), None)
    if short is None:
        return None
    name = context.term_name(store, short)
    effect = f"`{name}` stops at {short.launched - 1:,}, and should reach {short.wanted - 1:,}"
    return short_grid(context, tile_covers(context, store), effect)


def whole_tiles_left(context: HintContext, store: SymbolicAccess, reached: int) -> Cause | None:
    """The same, where the `reached` elements are just those of the parts that have a block."""
    terms = block_terms(context, store).values()
    launched, room = math.prod(term.launched for term in terms), math.prod(term.room for term in terms)
    is_all_there = store.view is not None and reached * room == store.view.size * launched
    return too_few_tiles(context, store) if is_all_there else None
