"""Why two threads meet on one element."""

import re

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.index_terms import layout, split
from threadviz.analysis.causes.linear import AXES, DATA
from threadviz.analysis.causes.offsets import block_offset, loop_stride, swapped_launch
from threadviz.analysis.causes.rows import spill
from threadviz.analysis.reruns.witness import Witness
from threadviz.analysis.wording import words
from threadviz.backends.plan import PlacedArray
from threadviz.model.kernel import Site, Space

_LONGEST_QUOTE = 60


def _differences(context: HintContext, witness: Witness) -> set[str]:
    """The indices in which the two threads differ."""
    one, other = (context.launch.locate(party.thread) for party in (witness.writer, witness.other))
    pairs = zip(("block", "thread"), one, other, strict=True)
    return {f"{kind}_{AXES[axis]}" for kind, a, b in pairs for axis in range(3) if a[axis] != b[axis]}


def _atomic_form(context: HintContext, site: Site) -> str | None:
    """The line's `a[i] += v` as a call."""
    statement = re.search(
        rf"{re.escape(site.text)}\s*\+=\s*([^;#=]+?)\s*(;|#|$)", site.span.listing.line_text(site.span.line)
    )
    target = re.fullmatch(r"(\w+)\[(.+)\]", site.text)
    amount = statement[1] if statement else ""
    if not (target and amount) or amount.count("(") != amount.count(")") or amount[-1] in "\\+-*/":
        return None
    index = f"({target[2]})" if site.axes > 1 else target[2]
    call = (
        f"cuda.atomic.add({target[1]}, {index}, {amount})" if context.python else f"atomicAdd(&{site.text}, {amount})"
    )
    return None if len(call) > _LONGEST_QUOTE or (context.python and "][" in site.text) else f"`{call}`"


def _lost_update(context: HintContext, access: SymbolicAccess) -> str:
    assert access.view is not None
    if access.view.itemsize < 4 or access.view.array.dtype.kind == "c":
        return "An update is a read and then a write. Atomics do both in one step, for types such as int32 and float32."
    if not access.adds:
        family = "those in `cuda.atomic`" if context.python else "`atomicMax` and `atomicCAS`"
        return f"An update is a read and then a write. Atomics, such as {family}, do both in one step."
    call = _atomic_form(context, access.site) or words.atomic_call(context.kernel)
    return f"Adding is a read and then a write, and another thread can come between. Use {call}."


def _idle_axis(context: HintContext, access: SymbolicAccess, differences: set[str]) -> str:
    letters = {name[-1] for name in differences}
    parts = layout(access, context.launch) or []
    if len(letters) > 1 or context.reads_axis(AXES.index(letter := letters.pop())):
        return ""
    if not any(part.kind in ("global", "thread") for part in parts) or DATA in access.uses:
        return ""
    return (
        f"The launch has threads along {letter}, but the kernel never reads its {letter} index, so they all do the "
        f"same work. Launch only one along {letter}, or use that index."
    )


def _one_element(context: HintContext, access: SymbolicAccess, differences: set[str], conflicting: bool) -> str:
    if access.uses & differences or DATA in access.uses:
        return ""
    combine = ", or combine their values with an atomic" * conflicting
    if not any(index.terms for index in access.subscripts):
        return f"The index is the same for every thread. Let only one thread store there{combine}."
    if any(name.startswith("thread") for name in differences) and not any(
        index.follows("thread") for index in access.subscripts
    ):
        return f"The index is the same for all threads of a block. Let only one of them store there{combine}."
    ignored = " or ".join(
        f"`{context.builtin(f'{name[:-2]}Idx', AXES.index(name[-1]))}`" for name in sorted(differences)
    )
    return f"The index does not depend on {ignored}, which is all that tells these threads apart."


def _same_store(context: HintContext, access: SymbolicAccess, witness: Witness, updates: bool) -> str:
    """Both threads get to the element through one store."""
    assert access.view is not None
    differences, threads = _differences(context, witness), (witness.writer.thread, witness.other.thread)
    hint = spill(context, access, threads) or swapped_launch(context, access) or loop_stride(context, access)
    if hint := hint or _idle_axis(context, access, differences):
        return hint
    across = access.view.array.space == Space.GLOBAL and any(name.startswith("block") for name in differences)
    offset = block_offset(context, access) if across else ""
    if not updates:
        return offset or (_one_element(context, access, differences, witness.conflicting) if access.subscripts else "")
    # Blocks may mean to add into one table. They do not if it has room for more than one block's threads.
    local = any(index.follows("thread") for index in access.subscripts) and not any(
        index.follows("block", DATA) for index in access.subscripts
    )
    roomy = any(part.kind == "thread" and part.wanted > part.launched for part in layout(access, context.launch) or ())
    if offset and (roomy or not local):
        return offset
    unsure = " If instead each thread should have its own element, the index lacks the block's offset."
    return _lost_update(context, access) + unsure * (across and local)


def _missing_barrier(context: HintContext, write: SymbolicAccess, read: SymbolicAccess, same_trip: bool) -> str:
    barrier, where = words.barrier_call(context.kernel), context.kernel.where
    first, second = sorted((write, read), key=lambda access: access.step)
    loop = next((loop for loop in reversed(write.loops) if loop in read.loops), None)
    waits = [(first.step < step < second.step, loop in loops) for step, loops in context.kernel_accesses.barriers]
    between, around = any(inside for inside, _ in waits), (False, True) in waits
    if between and (around or not loop):  # so some threads do not pass it, or it is only a warp's
        return ""
    if any(guard.excess.follows("thread") and not guard.of_loop for guard in write.guards + read.guards):
        barrier += " (outside any `if`)"
    if loop and not around and (between or (read is first and write.loops == read.loops and not same_trip)):
        then = "overwrites what others still read" if write is first else "reads what others still write"
        return f"A barrier is missing: the next trip of the loop on {where(loop)} {then}. End each trip with {barrier}."
    again = " The loop may need another at the end of each trip." * bool(loop and not around)
    if write.site.span == read.site.span and read is first:
        return f"A barrier is missing. Read into a variable, call {barrier}, and only then write.{again}"
    acts = (f"the {'write' if each is write else 'read'} on {where(each.site.span)}" for each in (first, second))
    return f"A barrier is missing. Call {barrier} between {' and '.join(acts)}.{again}"


def _same_index(write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Where the index is not followed to the end, its text has to tell."""
    followed = all(name.startswith(("thread", "block")) for index in write.subscripts for name in index.terms)
    return write.subscripts == read.subscripts if write.subscripts and followed else write.site.text == read.site.text


def _same_threads(write: SymbolicAccess, read: SymbolicAccess) -> bool:
    """Whether no test of an index parts the threads that write from those that read."""
    parting = [guard for guard in write.guards + read.guards if guard not in write.guards or guard not in read.guards]
    return all(guard.of_loop or DATA in guard.excess.uses for guard in parting)


@advice
def raced(context: HintContext, view: PlacedArray, witness: Witness) -> str:
    write, other = context.access(witness.writer.site), context.access(witness.other.site)
    if not (write and other):
        return ""
    if witness.updates or witness.writer.site is witness.other.site:
        return _same_store(context, write, witness, witness.updates or write.adds)
    if other.site.op != "read":
        return ""
    if _same_index(write, other) and _same_threads(write, other):
        # Each thread reads what it stores, so the fault is that two of them have one index.
        return _same_store(context, write, witness, other.step < write.step)
    if any(name.startswith("block") for name in _differences(context, witness)):
        return ""
    if view.array.space == Space.GLOBAL and context.launch.blocks > 1:
        return (
            f"Threads read elements of `{view.array.name}` that others write, and no barrier orders different blocks. "
            "Write the result to a second array."
        ) * any(part.kind == "global" for index in other.subscripts for part in split(index, (), context.launch))
    return _missing_barrier(context, write, other, witness.writer.trips == witness.other.trips)


@advice
def unset(context: HintContext, view: PlacedArray, site: Site, index: tuple[int, ...]) -> str:
    """Why an element of shared memory is read before it is written."""
    barrier, name = words.barrier_call(context.kernel), view.array.name
    read, stores = context.access(site), context.used(view, "write")
    if site.op == "atomic" or (read and all(store.adds for store in stores) and stores):
        return f"Give `{name}` its starting values first, then call {barrier}."
    parts = layout(stores[0], context.launch) if len(stores) == 1 else None
    if parts and len(parts) == len(index) and all(part.kind == "thread" and part.stride == 1 for part in parts):
        store, places = stores[0], zip(parts, reversed(index), strict=True)
        if not all(0 <= place - part.shift < part.launched for part, place in places):
            cells = "the halo, the cells around them" if all(part.shift > 0 for part in parts) else "the others"
            return f"`{store.site.text}` fills one cell for each thread, and nothing fills {cells}."
        guard = next((each for each in store.guards if each.excess.follows("thread") and not each.of_loop), None)
        if guard and read and store.step < read.step:
            return (
                f"Threads that fail the guard on {context.kernel.where(guard.span)} leave their cell of "
                f"`{name}` unset. "
                "Have them store a neutral value, such as 0 for a sum."
            )
    return f"Write every element that is read, then call {barrier}."
