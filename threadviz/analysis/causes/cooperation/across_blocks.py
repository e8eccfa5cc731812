"""Races in global memory that no barrier can mend, since they are between blocks, or would be in a larger launch."""

from collections import defaultdict

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.cooperation.outline import Outline, outline_of
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.index_terms import split
from threadviz.analysis.causes.symbolic.polynomials import Polynomial
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import Index
from threadviz.model import ir
from threadviz.model.cause import Cause, Remedy
from threadviz.model.kernel import Space
from threadviz.model.remedies.updates import ReadFromCopy, UseOtherArray


def may_cross_blocks(context: HintContext, write: SymbolicAccess, other: SymbolicAccess) -> bool:
    """Whether the two accesses would also meet for threads of different blocks, given a launch that has several."""
    if write.array.space != Space.GLOBAL:
        return False
    if not (write.offset.follows("block") and other.offset.follows("block")):
        return any(access.offset.follows("block") for access in (write, other)) or _picks_one_of_all(write, other)
    tests = [guard.excess for guard in write.guards + other.guards if not guard.of_loop]
    stays_in_block = any(test.follows("thread") and not test.follows("block") for test in tests)
    return not stays_in_block and _runs_over_grid(context, other)


def _picks_one_of_all(*accesses: SymbolicAccess) -> bool:
    """Whether a guard for one of the accesses tests a thread's place in the grid, as `if i == 0` does."""
    return any(guard.excess.follows("block") for access in accesses for guard in access.guards)


def _runs_over_grid(context: HintContext, access: SymbolicAccess) -> bool:
    """Whether an index comes from a thread's place in the grid, and not from a part that its block has to itself."""
    counters, index = context.kernel_accesses.counters, access.address
    first_trip = Polynomial()
    for (atom,), factor in index.terms.items():
        first_trip += (counters[atom].start if atom in counters else Polynomial.of(atom)).times(factor)
    kinds = {term.kind for term in split(first_trip, (), context.launch)}
    return "global" in kinds or "block" not in kinds


def between_blocks(context: HintContext, write: SymbolicAccess, other: SymbolicAccess) -> Cause | None:
    """The cause of a race between a store and a different access, by threads that may be in different blocks."""
    outline = outline_of(context.kernel)
    store, access = outline.position(write.site), outline.position(other.site)
    first, second = sorted((store, access))
    if {write.site.op, other.site.op} == {"write", "atomic"}:
        return _cleared_in_kernel(outline, first, second)
    if other.site.op != "read":
        return None
    if access == first and write.site.op == "write" and not _is_own_element(outline, access, store):
        return _in_place(context, write, other)
    if store == first and any(first < barrier < second for barrier in outline.barriers):
        return Cause(
            "barrier-for-grid",
            (other.site.span, write.site.span),
            words.sentence(
                f"{outline.where(second)} reads what other blocks write to `{write.array.name}` on "
                f"{outline.where(first)}, but {words.barrier_call(context.kernel)} waits only for its own block"
            ),
            "Do the rest in a second launch, which starts once all blocks have ended.",
        )
    return None


def _is_own_element(outline: Outline, load: int, store: int) -> bool:
    return outline.sites[load].text == outline.sites[store].text


def _cleared_in_kernel(outline: Outline, first: int, second: int) -> Cause | None:
    if outline.sites[first].op != "write" or outline.feeding(outline.value(first)):
        return None
    return Cause(
        "cleared-in-kernel",
        (outline.span(first), outline.span(second)),
        words.sentence(
            f"{outline.where(first)} resets `{outline.sites[first].text}` while other blocks may already be updating "
            f"it on {outline.where(second)}: no barrier orders different blocks"
        ),
        "Set it before the launch instead.",
    )


def _in_place(context: HintContext, write: SymbolicAccess, read: SymbolicAccess) -> Cause:
    name, where = write.array.name, context.kernel.where(write.site.span)
    statement = f"{where} updates `{name}` in place, while other threads still have to read its old values"
    if read.array is not write.array:
        statement += f": `{read.array.name}` is the same memory in this launch"
    cure = "Write the result to a second array, since no barrier orders different blocks."
    remedies: tuple[Remedy, ...] = ()
    if read.array is write.array and (other := _other_array(context, write, read)):
        cure += f" The kernel has one: `{other.text}` should use `{other.name}`."
        remedies = (other,)
    elif read.array is write.array and _is_lone_stencil(context, write):
        remedies = (ReadFromCopy(write.site.span, name),)
    return Cause("in-place", (write.site.span,), words.sentence(statement), cure, remedies)


def _is_lone_stencil(context: HintContext, write: SymbolicAccess) -> bool:
    """Whether threads read on both sides of what they store. A recurrence reads on one, and wants the new values."""
    outline, view = outline_of(context.kernel), write.view
    assert view is not None
    is_unused = (not outline.accesses(each) for each in context.kernel.arrays if each.space == Space.GLOBAL)
    if outline.barriers or any(is_unused) or len(outline.accesses(view.array, ir.Store)) > 1:
        return False
    read: dict[int, list[Index]] = defaultdict(list)
    for access in context.recording.replay.accesses(context.recording.threads_of(0), view=view):
        if access.site.op == "read":
            read[access.thread].append(access.landed_index)
        elif (earlier := read.pop(access.thread, None)) and min(earlier) < access.landed_index < max(earlier):
            return True
    return False


def _other_array(context: HintContext, write: SymbolicAccess, read: SymbolicAccess) -> UseOtherArray | None:
    """The one access that names the wrong one of two like arrays, where all the stencil's other reads agree."""
    outline, view = outline_of(context.kernel), write.view
    assert view is not None
    alike = [
        each.array
        for each in context.recording.views.values()
        if each is not view
        and (each.array.space, each.array.dtype, each.shape) == (Space.GLOBAL, view.array.dtype, view.shape)
    ]
    own_reads = len(outline.accesses(view.array, ir.Load))
    unused = [array for array in alike if not outline.accesses(array)]
    if len(unused) == 1 and own_reads > 1:
        return UseOtherArray(write.site.span, write.site.text, unused[0].name)
    sources = [array for array in alike if len(outline.accesses(array, ir.Load)) > 1]
    if len(sources) == 1 and own_reads == 1:
        return UseOtherArray(read.site.span, read.site.text, sources[0].name)
    return None
