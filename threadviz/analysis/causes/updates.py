"""Stores that several threads mean to make to one element: they need an atomic, or one thread to make them."""

import re
from typing import Literal

from threadviz.analysis.causes.accesses import SymbolicAccess
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.outline import Outline, outline_of
from threadviz.analysis.causes.polynomials import AXES, DATA, Atom
from threadviz.analysis.wording import words
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Site, Space
from threadviz.model.launch import WARP_SIZE
from threadviz.model.remedies.updates import LetOneStore, MakeAtomic

_LONGEST_QUOTE = 60  # characters of code that a hint can show on its line
_NARROWEST_ATOMIC = 4  # bytes

_Holder = Literal["first", "last", "first lane"]


def plain_update(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> Cause | None:
    """The cause where threads read an element and write it back. They differ in the indices `differences`."""
    outline = outline_of(context.kernel)
    store = outline.position(access.site)
    if cause := _result_of_block(context, access, differences):
        return cause
    if not _means_to_share(context, access, differences):
        return None
    statement = (
        f"The update of `{access.site.text}` on {outline.where(store)} is not atomic: it is a read and then a write, "
        "and another thread can come between."
    )
    dtype, span = access.array.dtype, access.site.span
    if dtype.itemsize < _NARROWEST_ATOMIC or dtype.kind == "c":
        cure = "Atomics do both in one step, for types such as int32 and float32."
        return Cause("plain-update", (span,), statement, cure)
    if access.adds:
        cure = f"Use {_atomic_form(context, access.site) or words.atomic_call(context.kernel)}."
    else:
        family = "those in `cuda.atomic`" if context.python else "`atomicMax` and `atomicCAS`"
        cure = f"Atomics, such as {family}, do both in one step."
    return Cause("plain-update", (span,), statement, cure, (MakeAtomic(span, access.site.text),))


def _means_to_share(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> bool:
    """Whether the threads bring different things to one element by design. If not, an atomic would hide a slip."""
    if DATA in access.uses:
        return True
    if access.uses.intersection(differences):  # only an index such as `i % bins` folds threads together on purpose
        atoms = {atom for index in access.subscripts for atom in index.atoms}
        is_folded = (
            len(atoms) == 1 and min(atoms).kind == "unknown" and min(atoms) not in context.kernel_accesses.counters
        )
        return is_folded and access.view is not None and access.view.size < context.launch.threads
    outline = outline_of(context.kernel)
    store = outline.position(access.site)
    if not set(outline.loads_in(store, Space.GLOBAL)) - set(outline.accesses(access.array)):
        return True
    tests = [test for branch in outline.enclosing(store, ir.Branch) for test in outline.operands(branch)]
    brought = outline.indices(outline.value(store) + tests)
    return any((atom.kind, AXES.index(atom.axis)) in brought for atom in differences)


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


def one_element(context: HintContext, access: SymbolicAccess, differences: list[Atom], *, agree: bool) -> Cause | None:
    """The cause where threads only store to one element. They `agree` if they store one value."""
    if cause := _result_of_block(context, access, differences):
        return cause
    if not access.subscripts or access.uses.intersection(differences) or DATA in access.uses:
        return None
    combine = "" if agree else ", or combine their values with an atomic"
    store = f"`{access.site.text}` on {context.kernel.where(access.site.span)}"
    if access.offset.follows("thread") or (access.offset.follows("block") and not _in_one_block(differences)):
        ignored = " or ".join(f"`{context.builtin(f'{atom.kind}Idx', AXES.index(atom.axis))}`" for atom in differences)
        statement = f"The index of {store} does not depend on {ignored}, which is all that tells these threads apart."
        return Cause("index-ignores-axis", (access.site.span,), statement)
    who = "all threads of a block" if access.offset.terms or access.array.space == Space.SHARED else "every thread"
    remedy = _first_of_equals(context, access) if agree else None
    return Cause(
        "one-element",
        (access.site.span,),
        f"The index of {store} is the same for {who}.",
        f"Let only one thread store there{combine}.",
        (remedy,) if remedy else (),
    )


def _in_one_block(differences: list[Atom]) -> bool:
    return all(atom.kind == "thread" for atom in differences)


def _indices(name: str, sides: tuple[int, ...]) -> tuple[str, ...]:
    """Such as `threadIdx.x`, for each axis that has more than one."""
    return tuple(f"{name}.{letter}" for letter, side in zip(AXES, sides, strict=True) if side > 1)


def _first_of_equals(context: HintContext, access: SymbolicAccess) -> LetOneStore | None:
    """The remedy for a store that all threads get to, and that has one value for all of them whatever the data."""
    outline, launch = outline_of(context.kernel), context.launch
    store = outline.position(access.site)
    if any(guard.excess.follows("thread") for guard in access.guards) or outline.may_differ(outline.value(store)):
        return None
    indices = _indices("threadIdx", launch.block)
    if access.array.space == Space.GLOBAL and not access.offset.follows("block") and launch.blocks > 1:
        by_block = outline.follows(outline.value(store), "block") or outline.loads_in(store, Space.SHARED)
        if by_block or any(guard.excess.follows("block") for guard in access.guards):
            return None
        indices = _indices("blockIdx", launch.grid) + indices
    return LetOneStore(access.site.span, indices)


def _result_of_block(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> Cause | None:
    """The cause where all threads store, or add, what they have worked out together."""
    outline = outline_of(context.kernel)
    store = outline.position(access.site)
    if DATA in access.uses or outline.uneven_branches(store) or not any(each.kind == "thread" for each in differences):
        return None
    holder = _holder(context, outline, store)
    if holder is None or any(atom.kind == "thread" for atom in access.offset.atoms):
        return None
    if access.offset.follows("thread") and holder != "first lane":
        return None
    group, one = ("warp", "lane 0") if holder == "first lane" else ("block", "thread 0")
    return Cause(
        "every-thread-stores",
        (access.site.span,),
        f"Every thread of the {group} stores to `{access.site.text}` on {outline.where(store)}, but the {group} has "
        "only one result.",
        f"Let only {'the last thread' if holder == 'last' else one} store it.",
        (LetOneStore(access.site.span, _indices("threadIdx", context.launch.block), holder),),
    )


def _holder(context: HintContext, outline: Outline, store: int) -> _Holder | None:
    """Which thread has the total, if a stored value is what a reduction or a scan has left with each thread."""
    shared = [
        load for load in outline.loads_in(store, Space.SHARED) if outline.arrays[load] is not outline.arrays.get(store)
    ]
    feeding = (outline.statements[each] for each in outline.feeding(outline.value(store)) if each < store)
    if any(isinstance(each, ir.Shuffle) and each.op in ("down", "xor") for each in feeding):
        return "first" if shared or context.launch.block_threads <= WARP_SIZE else "first lane"
    if not shared:
        return None
    if not outline.may_differ(outline.value(store)):
        return "first"
    array = outline.arrays[shared[-1]]
    for step in outline.accesses(array, ir.Store):
        for load in outline.loads_in(step, array):
            stored, read = (context.access(outline.sites[each]) for each in (step, load))
            if stored and read and (away := read.offset - stored.offset) and not _has_thread(away.atoms):
                return "first" if sum(factor for _, factor in away.all_terms) > 0 else "last"
    return None


def _has_thread(atoms: set[Atom]) -> bool:
    return any(atom.kind == "thread" for atom in atoms)
