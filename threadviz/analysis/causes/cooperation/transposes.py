"""A tile that is flipped in shared memory, and then put back in the place that it came from."""

from typing import NamedTuple

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.cooperation.outline import outline_of
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.polynomials import built_in_atom
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space
from threadviz.model.remedies.updates import SwapBlockOffsets


class _TileCopy(NamedTuple):
    """The four accesses of a kernel that does nothing but copy tiles through shared memory."""

    source: SymbolicAccess
    filled: SymbolicAccess
    flipped: SymbolicAccess
    target: SymbolicAccess


def _flipping_copy(context: HintContext) -> _TileCopy | None:
    outline = outline_of(context.kernel)
    steps = [(Space.GLOBAL, ir.Load), (Space.SHARED, ir.Store), (Space.SHARED, ir.Load), (Space.GLOBAL, ir.Store)]
    found = [[context.access(outline.sites[each]) for each in outline.accesses(space, kind)] for space, kind in steps]
    if not all(len(each) == 1 and each[0] for each in found):
        return None
    copy = _TileCopy(*(access for (access,) in found if access))
    return copy if {_x_is_faster(each, "threadIdx") for each in (copy.filled, copy.flipped)} == {True, False} else None


def moves_flipped_tiles(context: HintContext) -> bool:
    """Whether each thread stores another element than the one that it loaded, as in a tiled transpose."""
    return _flipping_copy(context) is not None


@advice
def unmoved_tile(context: HintContext) -> Cause | None:
    """The cause of a wrong value in a transpose that swaps the threads' indices, but not the blocks'."""
    copy = _flipping_copy(context)
    if copy is None:
        return None
    orders = {_x_is_faster(each, name) for each in (copy.source, copy.target) for name in ("threadIdx", "blockIdx")}
    if orders not in ({True}, {False}):
        return None
    store = copy.target.site.span
    return Cause(
        "tile-not-moved",
        (store,),
        f"Each block flips its tile in `{copy.filled.array.name}`, but {context.kernel.where(store)} stores it where "
        "it came from. In a transpose, the tile crosses the diagonal too.",
        "Swap the block's offsets along x and y in that store and its guard, and leave the threads' as they are.",
        (SwapBlockOffsets(store),),
    )


def _x_is_faster(access: SymbolicAccess, name: str) -> bool | None:
    """Whether a step along x moves the address by less than one along y. None unless both move it."""
    x, y = (access.address.terms.get((built_in_atom(name, axis),), 0) for axis in "xy")
    return x < y if x and y else None
