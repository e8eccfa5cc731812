"""Works out whether a loop's counter takes one value in two threads that should share an input out between them."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.what_if.formulas import (
    Access,
    Counter,
    Formula,
    KernelFormulas,
    Mention,
    register_of,
    registers_in,
)
from threadviz.analysis.causes.what_if.reader import formulas_of
from threadviz.analysis.causes.what_if.rewrites import global_axis
from threadviz.analysis.causes.what_if.values import Array, Effort, TooLargeError, Values, is_followed
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.cause import Cause
from threadviz.model.kernel import Site, Space
from threadviz.model.remedies.substitution import Change, Reword
from threadviz.model.source import Span

_EFFORT = 30_000_000  # elements, which take about a tenth of a second


class Recount(NamedTuple):
    """A read that comes to some elements in several threads."""

    view: PlacedArray
    site: Site
    loop: Span
    first: int
    """The least value of the counter that two threads take."""
    cause: Cause


def recount_in(context: HintContext, loops: Collection[Span]) -> Recount | None:
    """The first such read in some loops. One with a barrier is left alone: its block may share each tile."""
    recording, formulas = context.recording, formulas_of(context.kernel, tuple(context.scalar_names))
    if not (formulas and formulas.is_whole):
        return None
    values = Values(recording, Effort(_EFFORT), is_sample=True)
    for read in formulas.accesses:
        view = recording.views.get(read.handle)
        if not (view and view.array.space == Space.GLOBAL and read.site in recording.used_sites(view, "read")):
            continue
        counters = (each for index in read.indices for each in index.walk() if isinstance(each, Counter))
        for counter in (each for each in counters if each.trip.span in loops and not each.trip.waits):
            with suppress(TooLargeError), np.errstate(all="ignore"):
                cause = _cause(context, counter)
                if cause and (first := _first_repeat(values, formulas, read, counter)) is not None:
                    return Recount(view, read.site, counter.trip.span, first, cause)
    return None


def _first_repeat(values: Values, formulas: KernelFormulas, read: Access, counter: Counter) -> int | None:
    """Where each block has data or results of its own, they may be meant to overlap, as sums of suffixes do.

    But the grid then has a thread for each element.
    """
    if not all(map(is_followed, (counter, *read.guards))):
        return None
    taken = _taken(values, read, counter)
    if (axis := global_axis(counter.start)) is not None and taken.size:
        launch = values.recording.launch
        indices = (index for access in formulas.accesses for index in access.indices)
        has_own_part = any(_has_block(index, counter) for index in indices)
        if _has_block(read.offset, counter) or (has_own_part and taken.max() < launch.grid[axis] * launch.block[axis]):
            return None
    places, counts = np.unique(taken, return_counts=True)
    return int(places[counts > 1][0]) if (counts > 1).any() else None


def _taken(values: Values, read: Access, counter: Counter) -> Array:
    """The counter's value in each trip that makes the read, for each thread that the counter tells apart."""
    places = values.of(counter)
    made = values.all_of([mask for guard in read.guards for mask in values.may_be(guard)])
    idle = tuple(axis for axis, length in enumerate(places.shape) if length == 1)
    return np.asarray(places[np.broadcast_to(made.any(axis=idle, keepdims=True), places.shape)])


def _has_block(formula: Formula, counter: Counter) -> bool:
    """Whether the `blockIdx` that a counter starts from also goes into a formula by another way."""
    if formula is counter or registers_in(formula, "block").isdisjoint(registers_in(counter.start, "block")):
        return False
    return not formula.parts or any(_has_block(part, counter) for part in formula.parts)


def _cause(context: HintContext, counter: Counter) -> Cause | None:
    """That of a loop from the global index in steps of `blockDim`, or from `threadIdx` in steps of `gridDim`."""
    start, step, written = register_of(counter.start), register_of(counter.step), counter.step
    if not (step and counter.operator == "+" and isinstance(written, Mention)):
        return None
    threads, blocks = (context.builtin(name, step.axis) for name in ("blockDim", "gridDim"))
    if step.name == "block_dim" and global_axis(counter.start) == step.axis:
        slip = f"starts at the global index but steps by `{written.token.text}`, the number of threads in one block"
        new, meaning = f"{threads} * {blocks}", "the whole grid"
    elif step.name == "grid_dim" and start and (start.name, start.axis) == ("thread", step.axis):
        slip = f"steps by `{written.token.text}`, the number of blocks"
        new, meaning = threads, "a block"
    else:
        return None
    token = _place_to_change(written).token
    statement = f"The loop on {context.kernel.where(counter.trip.span)} {slip}, so threads count the same elements."
    remedy = Reword("Correct the step", (Change(*token, new),))
    return Cause(
        "wrong-step", (token.span,), statement, f"Step by `{new}`, the number of threads in {meaning}.", (remedy,)
    )


def _place_to_change(step: Mention) -> Mention:
    """The step in the loop itself, or its definition where that serves nothing else."""
    token = step.token
    is_used_once = len(re.findall(rf"\b{re.escape(token.text)}\b", token.span.listing.text)) == 2
    return step.value if isinstance(step.value, Mention) and token.text.isidentifier() and is_used_once else step
