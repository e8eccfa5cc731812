"""Why two threads meet on one element. Each rule gives its hint, or "" where it does not apply."""

import re

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.index_terms import nested_terms, split
from threadviz.analysis.causes.offsets import block_offset, loop_stride, swapped_launch
from threadviz.analysis.causes.polynomials import AXES, DATA, Atom, AtomKind, built_in_atom
from threadviz.analysis.causes.rows import spill
from threadviz.analysis.reruns.witness import Witness
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.cause import Cause
from threadviz.model.kernel import Site, Space

_LONGEST_QUOTE = 60  # characters of code that a hint can show on its line
_NARROWEST_ATOMIC = 4  # bytes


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


def _atomic_form(context: HintContext, site: Site) -> str | None:
    """The `a[i] += v` on the site's line as an atomic call, in backticks. None where that cannot be quoted safely."""
    line = site.span.listing.line_text(site.span.line)
    statement = re.search(rf"{re.escape(site.text)}\s*\+=\s*(?P<amount>[^;#=]+?)\s*(;|#|$)", line)
    target = re.fullmatch(r"(?P<array>\w+)\[(?P<index>.+)\]", site.text)
    if not (statement and target):
        return None
    amount = statement["amount"]
    if amount.count("(") != amount.count(")") or amount[-1] in "\\+-*/":  # it goes on in the next line
        return None
    if not context.python:
        call = f"atomicAdd(&{site.text}, {amount})"
    elif "][" in site.text:
        return None
    else:
        index = f"({target['index']})" if site.axes > 1 else target["index"]
        call = f"cuda.atomic.add({target['array']}, {index}, {amount})"
    return f"`{call}`" if len(call) <= _LONGEST_QUOTE else None


def _lost_update(context: HintContext, access: SymbolicAccess) -> str:
    """The hint for threads that mean to update one element."""
    dtype = access.array.dtype
    if dtype.itemsize < _NARROWEST_ATOMIC or dtype.kind == "c":
        return "An update is a read and then a write. Atomics do both in one step, for types such as int32 and float32."
    if not access.adds:
        family = "those in `cuda.atomic`" if context.python else "`atomicMax` and `atomicCAS`"
        return f"An update is a read and then a write. Atomics, such as {family}, do both in one step."
    call = _atomic_form(context, access.site) or words.atomic_call(context.kernel)
    return f"Adding is a read and then a write, and another thread can come between. Use {call}."


def _idle_axis(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> str:
    """The hint for threads that differ only along an axis that the kernel never looks at."""
    letter = differences[0].axis
    if any(atom.axis != letter for atom in differences) or context.reads_axis(AXES.index(letter)):
        return ""
    if DATA in access.uses or not any(
        term.kind in ("global", "thread") for term in nested_terms(access, context.launch)
    ):
        return ""
    return (
        f"The launch has threads along {letter}, but the kernel never reads its {letter} index, so they all do the "
        f"same work. Launch only one along {letter}, or use that index."
    )


def _one_element(context: HintContext, access: SymbolicAccess, witness: Witness) -> str:
    """The hint for an index that depends on nothing in which the two threads differ."""
    differences = _differences(context, witness)
    if not access.subscripts or access.uses.intersection(differences) or DATA in access.uses:
        return ""
    combine = ", or combine their values with an atomic" if witness.conflicting else ""
    if not any(index.terms for index in access.subscripts):
        return f"The index is the same for every thread. Let only one thread store there{combine}."
    if any(atom.kind == "thread" for atom in differences) and not _index_follows(access, "thread"):
        return f"The index is the same for all threads of a block. Let only one of them store there{combine}."
    ignored = " or ".join(f"`{context.builtin(f'{atom.kind}Idx', AXES.index(atom.axis))}`" for atom in differences)
    return f"The index does not depend on {ignored}, which is all that tells these threads apart."


def _about(kind: str, access: SymbolicAccess, statement: str) -> Cause | None:
    return Cause(kind, (access.site.span,), statement) if statement else None


def _same_store(context: HintContext, access: SymbolicAccess, witness: Witness, *, updates: bool) -> Cause | None:
    """The hint for two threads that get to the element through one store. `updates` says that they read it first."""
    differences, threads = _differences(context, witness), (witness.writer.thread, witness.other.thread)
    if hint := (
        spill(context, access, threads)
        or swapped_launch(context, access)
        or loop_stride(context, access)
        or _about("idle-axis", access, _idle_axis(context, access, differences))
    ):
        return hint
    across_blocks = access.array.space == Space.GLOBAL and _in_different_blocks(differences)
    offset_hint = block_offset(context, access) if across_blocks else None
    if not updates:
        return offset_hint or _about("one-element", access, _one_element(context, access, witness))
    # Blocks may mean to add into one table. They do not if it has room for more than one block's threads.
    by_thread_alone = _index_follows(access, "thread") and not _index_follows(access, "block", "data")
    roomy = any(term.kind == "thread" and term.wanted > term.launched for term in nested_terms(access, context.launch))
    if offset_hint and (roomy or not by_thread_alone):
        return offset_hint
    hint = _lost_update(context, access)
    if across_blocks and by_thread_alone:
        hint += " If instead each thread should have its own element, the index lacks the block's offset."
    return _about("plain-update", access, hint)


def _missing_barrier(context: HintContext, write: SymbolicAccess, read: SymbolicAccess, *, same_trip: bool) -> str:
    """The hint for a write and a read by two threads of one block. `same_trip` is about the loops around both."""
    call, where = words.barrier_call(context.kernel), context.kernel.where
    first, second = sorted((write, read), key=lambda access: access.position)
    loop = next((loop for loop in reversed(write.loops) if loop in read.loops), None)  # the innermost around both
    barriers = context.kernel_accesses.barriers
    between = [barrier for barrier in barriers if first.position < barrier.position < second.position]
    trips_overlap = loop is not None and not any(loop in each.loops and each not in between for each in barriers)
    if between and not trips_overlap:  # so some threads do not pass that barrier, or it is only a warp's
        return ""
    if any(guard.excess.follows("thread") and not guard.of_loop for guard in write.guards + read.guards):
        call += " (outside any `if`)"
    reads_last_trip = read is first and write.loops == read.loops and not same_trip
    if loop and trips_overlap and (between or reads_last_trip):
        clash = "overwrites what others still read" if write is first else "reads what others still write"
        return f"A barrier is missing: the next trip of the loop on {where(loop)} {clash}. End each trip with {call}."
    if write.site.span == read.site.span and read is first:
        hint = f"A barrier is missing. Read into a variable, call {call}, and only then write."
    else:
        acts = (f"the {'write' if each is write else 'read'} on {where(each.site.span)}" for each in (first, second))
        hint = f"A barrier is missing. Call {call} between {' and '.join(acts)}."
    if trips_overlap:
        hint += " The loop may need another at the end of each trip."
    return hint


def _same_index(write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Whether both accesses have one index. Where that is not followed to the end, the user's text has to tell."""
    followed = all(atom.kind in ("thread", "block") for index in write.subscripts for atom in index.atoms)
    return write.subscripts == read.subscripts if write.subscripts and followed else write.site.text == read.site.text


def _same_threads(write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Whether no test of an index separates the threads that write from those that read."""
    unshared = [guard for guard in write.guards + read.guards if guard not in write.guards or guard not in read.guards]
    return all(guard.of_loop or guard.excess.follows("data") for guard in unshared)


@advice
def raced(context: HintContext, view: PlacedArray, witness: Witness) -> Cause | None:
    """The cause of the race between the two threads of `witness`."""
    write, other = context.access(witness.writer.site), context.access(witness.other.site)
    if not (write and other):
        return None
    if witness.updates or witness.writer.site is witness.other.site:
        return _same_store(context, write, witness, updates=witness.updates or write.adds)
    if other.site.op != "read":
        return None
    if _same_index(write, other) and _same_threads(write, other):
        # Each thread reads what it stores, so the fault is that two of them have one index.
        return _same_store(context, write, witness, updates=other.position < write.position)
    if _in_different_blocks(_differences(context, witness)):
        return None
    if view.array.space != Space.GLOBAL or context.launch.blocks == 1:
        same_trip = witness.writer.trips == witness.other.trips
        return _about("missing-barrier", write, _missing_barrier(context, write, other, same_trip=same_trip))
    if any(term.kind == "global" for index in other.subscripts for term in split(index, (), context.launch)):
        return _about(
            "in-place",
            write,
            f"Threads read elements of `{view.array.name}` that others write, and no barrier orders different blocks. "
            "Write the result to a second array.",
        )
    return None


@advice
def unset(context: HintContext, view: PlacedArray, site: Site, index: tuple[int, ...]) -> str:
    """The hint for the element of shared memory at `index`, which `site` reads before anything has written it."""
    barrier, name = words.barrier_call(context.kernel), view.array.name
    read, stores = context.access(site), context.used(view, "write")
    if site.op == "atomic" or (read and stores and all(store.adds for store in stores)):
        return f"Give `{name}` its starting values first, then call {barrier}."
    terms = nested_terms(stores[0], context.launch) if len(stores) == 1 else []
    if terms and len(terms) == len(index) and all(term.kind == "thread" and term.stride == 1 for term in terms):
        store = stores[0]
        if not all(0 <= place - term.shift < term.launched for term, place in zip(terms, reversed(index), strict=True)):
            cells = "the halo, the cells around them" if all(term.shift > 0 for term in terms) else "the others"
            return f"`{store.site.text}` fills one cell for each thread, and nothing fills {cells}."
        guard = next((each for each in store.guards if each.excess.follows("thread") and not each.of_loop), None)
        if guard and read and store.position < read.position:
            return (
                f"Threads that fail the guard on {context.kernel.where(guard.span)} leave their cell of "
                f"`{name}` unset. Have them store a neutral value, such as 0 for a sum."
            )
    return f"Write every element that is read, then call {barrier}."
