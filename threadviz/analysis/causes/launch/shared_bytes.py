"""A launch that gives a kernel less dynamic shared memory than the kernel lays out."""

from dataclasses import dataclass

import numpy as np

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.wording.words import counted
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import SiteEvent
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space

_LEAST_FILL = 0.75  # of a stretch that is stored to. Padded rows leave less out than that, and a wrong stride more


@dataclass(frozen=True, kw_only=True)
class SharedBytesCause(Cause):
    """It has no `places` and no `remedies` until a program, which knows the launch's line, gives it some."""

    predicate: str
    """The statement without its subject, which is the launch."""
    array: str
    elements: int
    """How many the kernel lays out, or 0 if that is not known."""


def too_few_shared_bytes(context: HintContext, view: PlacedArray, event: SiteEvent) -> Cause | None:
    """The cause of an access past the end of dynamic shared memory, where the launch is at fault and not the index."""
    if view.array.space != Space.SHARED or view.array.shape is not None or event.offset < 0:
        return None
    given, name, threads = context.launch.shared_bytes, view.array.name, context.launch.block_threads
    elements = _laid_out(context, view, event.thread // threads)
    room = f"gives `{name}` {counted(given, 'byte')} of shared memory, room for {counted(view.size, 'element')}"
    if given == 0:
        place = "after the stream, as in `kernel[grid, block, 0, nbytes]`" if context.python else "after the block"
        predicate = f"gives `{name}` no memory: the size of dynamic shared memory is left out."
        advice = f"Pass it in bytes, {place}."
    elif view.size < given and (given == elements or (given % threads == 0 and view.size < threads)):
        predicate = f"{room}. The size of dynamic shared memory is in bytes, not elements."
        advice = f"Multiply it by {'the size of' if context.python else '`sizeof`'} one element."
    elif elements > view.size + 1 and view.size not in context.recording.scalars:  # or else a guard may be at fault
        predicate = f"{room}, and the kernel uses {elements:,}, which take {elements * view.itemsize:,} bytes."
        advice = "Give the launch more shared bytes."
    else:
        return None
    statement, subject = f"The launch {predicate}", (context.kernel.name, context.launch)
    return SharedBytesCause(
        "shared-bytes", (), statement, advice, subject=subject, predicate=predicate, array=name, elements=elements
    )


def _laid_out(context: HintContext, view: PlacedArray, block: int) -> int:
    """How many elements, from the first, one block's stores reach. 0 if they are too scattered to be meant so.

    A store whose index follows the block or the data may itself be the slip, and does not count.
    """
    recording = context.recording
    stores = filter(None, map(context.access, recording.used_sites(view, "write")))
    planned = [recording.sites.index(each.site) for each in stores if not each.offset.follows("block", "data")]
    log = recording.replay.accesses(recording.threads_of(block), view=view)
    indices = np.unique(log.where(np.isin(log.site, planned)).landed_indices(view))
    if log.truncated or not indices.size or indices.size < _LEAST_FILL * (indices[-1] - indices[0] + 1):
        return 0
    return int(indices[-1]) + 1
