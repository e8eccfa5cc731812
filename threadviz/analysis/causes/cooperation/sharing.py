"""Why two threads meet on one element. This tells the kinds of race apart, and other modules have their rules."""

from dataclasses import replace

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.cooperation.across_blocks import between_blocks, may_cross_blocks
from threadviz.analysis.causes.cooperation.barriers import way_round
from threadviz.analysis.causes.cooperation.missing_barriers import missing_barrier, missing_between_steps
from threadviz.analysis.causes.cooperation.outline import outline_of
from threadviz.analysis.causes.cooperation.updates import one_element, plain_merge, plain_update
from threadviz.analysis.causes.guards import overlapping_halves
from threadviz.analysis.causes.indexing.offsets import block_offset, loop_stride, swapped_launch
from threadviz.analysis.causes.indexing.rows import spill
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import nested_terms
from threadviz.analysis.causes.symbolic.polynomials import AXES, Atom, AtomKind, built_in_atom
from threadviz.analysis.reruns.witness import Witness
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space
from threadviz.model.remedies.launches import FlattenBlock


@advice
def raced(context: HintContext, witness: Witness) -> Cause | None:
    """The cause of the race between the two threads of `witness`."""
    write, other = context.access(witness.writer.site), context.access(witness.other.site)
    if not (write and other):
        return None
    differences = _differences(context, witness)
    if cause := _idle_axis(context, write, differences) or overlapping_halves(context, write, other):
        return cause
    if write is other or (witness.updates and write.site.span == other.site.span and _same_index(write, other)):
        return _same_store(context, write, witness, updates=witness.updates or _follows_own_read(context, write))
    if _is_own_element(context, write, other):  # so the fault is that two threads have one index
        return _same_store(context, write, witness, updates=other.position < write.position)
    if _both_would_store(context, write, other, witness):
        return None  # neither a barrier nor a second array would keep the two stores apart
    if _in_different_blocks(differences) or may_cross_blocks(context, write, other):
        return between_blocks(context, write, other)
    if write.view and context.recording.invalid_accesses(write.view):
        return None  # an index that leaves the array may as well be what makes the two meet
    if write.site.op == other.site.op and not _is_cleared_first(context, write, other):
        return None  # a barrier would only pick the winner
    return way_round(context) or missing_barrier(context, witness)


def _differences(context: HintContext, witness: Witness) -> list[Atom]:
    """The indices in which the two threads differ, from `blockIdx.x` to `threadIdx.z`."""
    one, other = context.launch.locate(witness.writer.thread), context.launch.locate(witness.other.thread)
    return [
        built_in_atom(name, letter)
        for name, mine, its in zip(("blockIdx", "threadIdx"), one, other, strict=True)
        for axis, letter in enumerate(AXES)
        if mine[axis] != its[axis]
    ]


def _in_different_blocks(differences: list[Atom]) -> bool:
    return any(atom.kind == "block" for atom in differences)


def _index_follows(access: SymbolicAccess, *kinds: AtomKind) -> bool:
    return any(index.follows(*kinds) for index in access.subscripts)


def _same_index(write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Whether both accesses have one index. Where that is not followed to the end, the user's text has to tell."""
    followed = all(atom.kind in ("thread", "block") for index in write.subscripts for atom in index.atoms)
    if write.subscripts and followed:
        return write.subscripts == read.subscripts
    same_inputs = write.uses == read.uses and write.loops[-1:] == read.loops[-1:]
    return write.site.text == read.site.text and same_inputs


def _is_own_element(context: HintContext, write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Whether each thread that stores to an element reads it too, with no barrier between."""
    outline = outline_of(context.kernel)
    store, load = outline.position(write.site), outline.position(read.site)
    if (write.site.op, read.site.op) != ("write", "read") or load not in outline.stretch(store):
        return False
    unshared = [guard for guard in write.guards + read.guards if guard not in write.guards or guard not in read.guards]
    return _same_index(write, read) and all(guard.of_loop or guard.excess.follows("data") for guard in unshared)


def _both_would_store(context: HintContext, write: SymbolicAccess, read: SymbolicAccess, witness: Witness) -> bool:
    """Whether the thread that reads the element has a store to it in the same step, as where two swaps overlap."""
    if read.site.op != "read" or read.position > write.position:
        return False
    barriers = context.kernel_accesses.barriers
    if write.loops and witness.writer.trips != witness.other.trips and all(b.loops != write.loops for b in barriers):
        return False  # they meet in different trips, which a barrier would keep apart
    stores = (each for each in context.kernel_accesses.accesses if each.view is write.view and each.site.op == "write")
    beside = (each for each in stores if each.guards == write.guards and each.subscripts != write.subscripts)
    return any(each.position > read.position and each.subscripts == read.subscripts for each in beside)


def _follows_own_read(context: HintContext, write: SymbolicAccess) -> bool:
    """Whether a store comes after a read of its element, as in `if x > best[0]: best[0] = x`."""
    earlier = (each for each in context.kernel_accesses.accesses if each.position < write.position)
    return any(each.view is write.view and _is_own_element(context, write, each) for each in earlier)


def _is_cleared_first(context: HintContext, *stores: SymbolicAccess) -> bool:
    """Whether the earlier of two stores gives a constant, which the later one is meant to replace."""
    outline = outline_of(context.kernel)
    first = min(outline.position(store.site) for store in stores)
    return not outline.feeding(outline.value(first)) and not outline.indices(outline.value(first))


def _idle_axis(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> Cause | None:
    """The cause where threads differ only along an axis that the kernel never looks at, though it has an index."""
    letter = differences[0].axis
    if any(atom.axis != letter for atom in differences) or context.reads_axis(AXES.index(letter)):
        return None
    if not access.offset.follows("thread"):
        return None
    part = "grid" if _in_different_blocks(differences) else "block"
    statement = (
        f"The launch's {part} has threads along {letter}, but the kernel never reads its {letter} index, so they all "
        "do the same work."
    )
    if part == "block" and letter != "x" and not any(map(context.reads_axis, (1, 2))):
        cure = f"The kernel is written for a flat block: launch all {context.launch.block_threads:,} threads along x."
        return Cause("idle-axis", (), statement, cure, (FlattenBlock(context.kernel.name),), subject=letter)
    return Cause("idle-axis", (), statement, f"Launch only one along {letter}, or use that index.", subject=letter)


def _same_store(context: HintContext, access: SymbolicAccess, witness: Witness, *, updates: bool) -> Cause | None:
    """The cause where two threads get to the element through one store. `updates` says that they read it first."""
    differences, threads = _differences(context, witness), (witness.writer.thread, witness.other.thread)
    if cause := spill(context, access, threads) or swapped_launch(context, access) or loop_stride(context, access):
        return cause
    across_blocks = access.array.space == Space.GLOBAL and _in_different_blocks(differences)
    offset = block_offset(context, access) if across_blocks else None
    if not updates:
        merge = plain_merge(context, access) if across_blocks else None
        return merge or offset or one_element(context, access, differences, agree=not witness.conflicting)
    # Blocks may mean to add into one table. They do not if it has room for more than one block's threads.
    by_thread_alone = _index_follows(access, "thread") and not _index_follows(access, "block", "data")
    roomy = any(term.kind == "thread" and term.wanted > term.launched for term in nested_terms(access, context.launch))
    outline = outline_of(context.kernel)
    merges = outline.loads_in(outline.position(access.site), Space.SHARED) and not roomy
    if offset and not merges and (roomy or not by_thread_alone):
        return offset
    cause = plain_update(context, access, differences)
    if cause and across_blocks and by_thread_alone and not merges:
        doubt = "If instead each thread should have its own element, the index lacks the block's offset."
        return replace(cause, advice=f"{cause.advice} {doubt}")
    is_later_trip = witness.writer.trips != witness.other.trips and not _in_different_blocks(differences)
    if not cause and is_later_trip and access.array.space == Space.SHARED:
        return way_round(context) or missing_between_steps(context, witness)
    return cause or offset
