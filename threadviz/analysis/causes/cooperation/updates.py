"""Stores that several threads mean to make to one element: they need an atomic, or one thread to make them."""

import re
from typing import Literal

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.cooperation.neutral_values import fate_of_cell, fate_of_result
from threadviz.analysis.causes.cooperation.outline import Outline, outline_of
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.polynomials import AXES, DATA, Atom
from threadviz.analysis.wording import words
from threadviz.backends.placed_array import PlacedArray
from threadviz.model import ir
from threadviz.model.cause import Cause
from threadviz.model.kernel import Site, Space
from threadviz.model.launch import WARP_SIZE
from threadviz.model.marks import Mark
from threadviz.model.remedies.substitution import Substitute
from threadviz.model.remedies.updates import LetOneStore, MakeAtomic

_LONGEST_QUOTE = 60  # characters of code that a hint can show on its line
_NARROWEST_ATOMIC = 4  # bytes

_Holder = Literal["first", "last", "first lane"]
_HOLDERS: dict[_Holder, str] = {"first": "thread 0", "last": "the last thread", "first lane": "lane 0"}


def plain_update(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> Cause | None:
    """The cause where threads read an element and write it back. They differ in the indices `differences`."""
    outline = outline_of(context.kernel)
    store = outline.position(access.site)
    if cause := _result_of_block(context, access, differences, updates=True):
        return cause
    if not _means_to_share(context, access, differences):
        return None
    statement = (
        f"The update of `{access.site.text}` on {outline.where(store)} is not atomic: it is a read and then a write, "
        "and another thread can come between."
    )
    dtype, span = access.array.dtype, access.site.span
    adds_halves = dtype in ir.HALVES and access.adds and not context.python
    if (dtype.itemsize < _NARROWEST_ATOMIC and not adds_halves) or dtype.kind == "c":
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
        unknowns = [atom for atom in atoms if atom.kind == "unknown"]
        is_folded = len(unknowns) == 1 and atoms.isdisjoint([*differences, *context.kernel_accesses.counters])
        return is_folded and access.view is not None and access.view.size < context.launch.threads
    assert access.view is not None
    if (
        access.array.space == Space.GLOBAL
        and access.offset.follows("thread")
        and not _is_mostly_written(context, access.view)
    ):
        return False
    outline = outline_of(context.kernel)
    store = outline.position(access.site)
    if not set(outline.loads_in(store, Space.GLOBAL)) - set(outline.accesses(access.array)):
        return True
    tests = [test for branch in outline.enclosing(store, ir.Branch) for test in outline.operands(branch)]
    tested = [address for source in outline.feeding(tests) for address in outline.address(source)]
    brought = outline.indices(outline.value(store) + tested)
    return any((atom.kind, AXES.index(atom.axis)) in brought for atom in differences)


def _is_mostly_written(context: HintContext, view: PlacedArray) -> bool:
    return 2 * context.recording.records(view).count(Mark.WRITTEN) > view.size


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
    if cause := _result_of_block(context, access, differences, updates=False):
        return cause
    if not agree and (cause := _blocks_overwrite(context, access, differences)):
        return cause
    if not access.subscripts or access.uses.intersection(differences) or DATA in access.uses:
        return None
    combine = "" if agree else ", or combine their values with an atomic"
    store = f"`{access.site.text}` on {context.kernel.where(access.site.span)}"
    if access.offset.follows("thread") or (access.offset.follows("block") and not _in_one_block(differences)):
        ignored = " or ".join(f"`{context.builtin(f'{atom.kind}Idx', AXES.index(atom.axis))}`" for atom in differences)
        statement = f"The index of {store} does not depend on {ignored}, which is all that tells these threads apart."
        return Cause("index-ignores-axis", (access.site.span,), statement)
    who = "all threads of a block" if access.address.terms or access.array.space == Space.SHARED else "every thread"
    remedy = _first_of_equals(context, access) if agree else None
    has_room = access.view is not None and not access.address.terms and access.view.size >= context.launch.block_threads
    return Cause(
        "one-element",
        (access.site.span,),
        f"The index of {store} is the same for {who}.",
        "" if has_room else f"Let only one thread store there{combine}.",  # or else the index may be the slip
        (remedy,) if remedy else (),
    )


def _blocks_overwrite(context: HintContext, access: SymbolicAccess, differences: list[Atom]) -> Cause | None:
    """The cause where one thread of each block stores the block's result, and all of them in one place."""
    outline, site = outline_of(context.kernel), access.site
    store = outline.position(site)
    if (
        access.address.terms
        or not outline.uneven_branches(store)
        or not all(each.kind == "block" for each in differences)
    ):
        return None
    sources = [outline.arrays[load] for load in outline.loads_in(store, Space.SHARED)]
    shuffles = [each for each in sorted(outline.feeding(outline.value(store))) if each in outline.positions(ir.Shuffle)]
    fills = [each for array in sources for each in outline.accesses(array, ir.Store)]
    if not (shuffles or fills) or access.view is None:
        return None
    statement = (
        f"Each block stores its own result in `{site.text}` on {outline.where(store)}, so they overwrite each other."
    )
    if access.view.size == context.launch.grid[0] == context.launch.blocks:
        own = f"{access.array.name}[{context.builtin('blockIdx', 0)}]"
        return Cause(
            "blocks-overwrite",
            (site.span,),
            statement,
            f"Store it in `{own}`.",
            (Substitute(site.span, site.text, own),),
        )
    fate = fate_of_result(outline, shuffles[0]) if shuffles else fate_of_cell(outline, fills[0])
    if access.view.size == 1 and fate.stage == "sum":
        cure = f"Add the results up with {words.atomic_call(context.kernel)}."
        return Cause("blocks-overwrite", (site.span,), statement, cure, (MakeAtomic(site.span, site.text, adds=True),))
    return Cause(
        "blocks-overwrite", (site.span,), statement, "Give each block a place, or combine them with an atomic."
    )


def plain_merge(context: HintContext, access: SymbolicAccess) -> Cause | None:
    """The cause where each block counts in a table of its own, and then stores that over the others'."""
    outline, site = outline_of(context.kernel), access.site
    store = outline.position(site)
    counts = [
        each
        for load in outline.loads_in(store, Space.SHARED)
        for each in outline.accesses(outline.arrays[load], ir.Atomic)
    ]
    if (
        not (counts and access.view)
        or access.offset.follows("block")
        or fate_of_result(outline, counts[0]).stage != "sum"
    ):
        return None
    if not _is_mostly_written(context, access.view):
        return None  # there is room for a table for each block
    return Cause(
        "blocks-overwrite",
        (site.span,),
        f"Each block stores its own counts in `{site.text}` on {outline.where(store)}, so they overwrite each other.",
        f"Add them up with {words.atomic_call(context.kernel)}.",
        (MakeAtomic(site.span, site.text, adds=True),),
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


def _result_of_block(
    context: HintContext, access: SymbolicAccess, differences: list[Atom], *, updates: bool
) -> Cause | None:
    """The cause where all threads store, or add, what they have worked out together."""
    outline = outline_of(context.kernel)
    store = outline.position(access.site)
    if DATA in access.uses or outline.uneven_branches(store) or not any(each.kind == "thread" for each in differences):
        return None
    holder = _holder(context, outline, store)
    if holder is None or any(atom.kind == "thread" for atom in access.address.atoms):
        return None
    if access.offset.follows("thread") and holder != "first lane":
        return None
    group, one = "warp" if holder == "first lane" else "block", _HOLDERS[holder]
    is_shared_out = holder == "first lane" and not access.offset.follows("thread")
    is_shared_out |= (
        context.launch.blocks > 1 and not access.offset.follows("block") and access.array.space == Space.GLOBAL
    )
    atomic = MakeAtomic(access.site.span, access.site.text) if updates and is_shared_out else None
    return Cause(
        "every-thread-stores",
        (access.site.span,),
        f"Every thread of the {group} stores to `{access.site.text}` on {outline.where(store)}, but the {group} has "
        "only one result.",
        f"Let only {one} {'update it, with an atomic' if atomic else 'store it'}.",
        (LetOneStore(access.site.span, _indices("threadIdx", context.launch.block), holder, atomic),),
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
            if stored and read and (away := read.address - stored.address) and not _has_thread(away.atoms):
                return "first" if sum(factor for _, factor in away.all_terms) > 0 else "last"
    return None


def _has_thread(atoms: set[Atom]) -> bool:
    return any(atom.kind == "thread" for atom in atoms)
