"""Which accesses and fences some thread of a run came to, and what those could put in order."""

from functools import reduce
from operator import or_

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.runner import RawRun
from threadviz.instrument import layout
from threadviz.instrument.handoffs import Coverage, handoffs_by_site
from threadviz.model.kernel import Site


def cells(run: RawRun, handle: int) -> NDArray[np.int64]:
    """An array's cells: a row of words for each site."""
    width, start = layout.CELL_BYTES // layout.WORD, run.plan.cells_of(handle) // layout.WORD
    return run.table[start : start + len(run.plan.program.sites) * width].reshape(-1, width)


def sites_with(run: RawRun, view: PlacedArray, word: int) -> list[Site]:
    """The sites that set a word of their cell for this array, from the top line down."""
    numbers = np.flatnonzero(cells(run, view.array.handle)[:, word // layout.WORD])
    return sorted((run.plan.program.sites[number] for number in numbers), key=lambda site: site.span.line)


def handoffs_that_ran(run: RawRun, view: PlacedArray) -> int:
    """The bits of instrument/handoffs.py that accesses to an array's memory keep, without the code that never ran."""
    plan = run.plan
    if plan.buffer_of[view].handoffs is None:
        return 0
    used = {each: sites_with(run, each, layout.USED) for each in plan.views.values()}
    fences = np.flatnonzero(run.table.view(np.uint8)[layout.FENCES_RUN :][: layout.FENCE_NUMBERS])
    ran = Coverage(frozenset().union(*used.values()), frozenset(fences.tolist()))
    by_site = handoffs_by_site(plan.program.kernel, ran)
    return reduce(or_, (by_site.get(site, 0) for alias in plan.aliases(view) for site in used[alias]), 0)
