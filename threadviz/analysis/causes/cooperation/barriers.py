"""Why only some threads of a block reach a barrier, or do their share of the work before it."""

import re

from threadviz.analysis.causes.context import HintContext, advice
from threadviz.analysis.causes.cooperation.neutral_values import fate_of_cell, fate_of_result
from threadviz.analysis.causes.cooperation.outline import Outline, outline_of
from threadviz.analysis.causes.cooperation.transposes import moves_flipped_tiles
from threadviz.analysis.wording import words
from threadviz.model import ir
from threadviz.model.cause import Cause, Remedy
from threadviz.model.kernel import Space
from threadviz.model.remedies.barriers import KeepSpareThreads, SplitBranches, WaitAfterLoop


@advice
def way_round(context: HintContext) -> Cause | None:
    """The cause of a run's divergence at a barrier, where it is plain which branch or jump keeps threads from it."""
    places = (site for each in context.recording.divergences() for site in (each.other_site, each.event.site))
    sites = [site for site in places if site and site.op == "barrier"]
    if not sites:
        return None
    outline = outline_of(context.kernel)
    suspects: dict[int, int] = {}  # for each, a barrier that it keeps threads from
    for barrier in sorted(map(outline.position, sites), reverse=True):
        jumps = [jump for loop in outline.loops(barrier) for jump in outline.uneven_jumps(loop)]
        suspects |= dict.fromkeys(outline.uneven_branches(barrier) + jumps, barrier)
    branches = sorted((each for each in suspects if isinstance(outline.statements[each], ir.Branch)), reverse=True)
    if branches and len(branches) == len(suspects) and set(branches[1:]) <= set(outline.around[branches[0]]):
        return _in_branch(outline, suspects[branches[0]], branches)
    if len(suspects) != 1:
        return None
    ((jump, barrier),) = suspects.items()
    if isinstance(outline.statements[jump], ir.Continue) or _ends_only_idle_trips(outline, jump):
        return _skipped_by_jump(outline, barrier, jump)
    return _in_uneven_loop(outline, barrier, jump)


def _in_branch(outline: Outline, barrier: int, branches: list[int]) -> Cause:
    """The cause of a barrier within some `branches`, of which the innermost is the first."""
    outer, call = branches[-1], words.barrier_call(outline.kernel)
    statement = (
        f"The barrier on {outline.where(barrier)} is inside the `if` on {outline.where(outer)}, which only some "
        "threads of a block enter."
    )
    cure = f"Move {call} out of the branch, to where every thread passes."
    remedy: Remedy = SplitBranches(tuple(map(outline.span, branches)))
    if len(branches) == 1 and _keeps_spare_threads_out(outline, outer):
        cure += " The others must fill their cells of shared memory too, so guard only the accesses to global memory."
        remedy = keep_spare_threads(outline, outer)
    return Cause("barrier-in-branch", (outline.span(barrier), outline.span(outer)), statement, cure, (remedy,))


def _keeps_spare_threads_out(outline: Outline, branch: int) -> bool:
    """Whether a branch is a guard for the data's edge, with the filling of shared memory inside it."""
    inside = set(outline.extent(branch))
    reads_global = not inside.isdisjoint(outline.accesses(Space.GLOBAL, ir.Load))
    stores = inside.intersection(outline.accesses(Space.SHARED, ir.Store, ir.Atomic))
    fills = any(not outline.neighbours_read(store) and (reads_global or len(stores) == 1) for store in stores)
    return fills and outline.follows(outline.operands(branch), "block")


def _ends_only_idle_trips(outline: Outline, jump: int) -> bool:
    """Whether a jump is a `break` for an index that has passed its limit, in a loop that has an end of its own."""
    if not isinstance(outline.statements[jump], ir.Break):
        return False
    loop, test = outline.left_by(jump), outline.operands(outline.uneven_branches(jump)[0])
    breaks = [each for each in outline.positions(ir.Break) if outline.left_by(each) == loop]
    has_own_end = isinstance(outline.statements[loop], ir.ForRange) or jump != breaks[0]
    is_limit = isinstance(test[0], ir.Compare) and test[0].op not in ("==", "!=")
    return has_own_end and is_limit and outline.feeding(test).isdisjoint(outline.sites)


def _skipped_by_jump(outline: Outline, barrier: int, jump: int) -> Cause:
    word = "continue" if isinstance(outline.statements[jump], ir.Continue) else "break"
    is_for_edge = outline.follows(outline.operands(outline.uneven_branches(jump)[0]), "block")
    return Cause(
        "barrier-after-jump",
        (outline.span(jump), outline.span(barrier)),
        f"The `{word}` on {outline.where(jump)} takes some threads past the barrier on {outline.where(barrier)}.",
        f"Put their work under an `if` instead, and keep {words.barrier_call(outline.kernel)} outside that.",
        (keep_spare_threads(outline, jump) if is_for_edge else SplitBranches((outline.span(jump),)),),
    )


def _in_uneven_loop(outline: Outline, barrier: int, jump: int) -> Cause:
    loop = jump if isinstance(outline.statements[jump], ir.ForRange) else outline.left_by(jump)
    inside, call = outline.extent(loop), words.barrier_call(outline.kernel)
    statement = (
        f"The barrier on {outline.where(barrier)} is inside the loop on {outline.where(loop)}, which some threads "
        "leave sooner than others."
    )
    read, stored = (
        {outline.arrays[each] for each in outline.accesses(Space.SHARED, kind) if each in inside}
        for kind in (ir.Load, ir.Store)
    )
    remedies: tuple[Remedy, ...] = ()
    if read.isdisjoint(stored):  # so no trip waits for another
        cure, remedies = f"Move {call} out of the loop, to after it.", (WaitAfterLoop(outline.span(loop)),)
    else:
        cure = f"Give them all the same number of trips, put the work under an `if`, and keep {call} outside that."
        remedies = (keep_spare_threads(outline, loop),) if outline.span(jump) == outline.span(loop) else ()
    return Cause("barrier-in-uneven-loop", (outline.span(barrier), outline.span(loop)), statement, cure, remedies)


@advice
def early_return(context: HintContext) -> Cause | None:
    """The cause of an unset value in a run where threads return, and the others then wait for work that those skip."""
    outline, (jump, last_wait) = outline_of(context.kernel), _return_and_wait(context)
    shares = sorted(outline.accesses(Space.SHARED, ir.Store) + outline.positions(ir.Shuffle))
    share = next((each for each in shares if jump < each <= last_wait), None)
    if share is None:
        return None
    if share in outline.arrays:
        work = f"they store their cells of `{outline.arrays[share].name}` on {outline.where(share)}"
    else:
        work = f"the shuffle on {outline.where(share)} reads from them"
    return _returned(outline, jump, share, f"{work}, and the rest of the block needs those values")


@advice
def skipped_share(context: HintContext) -> Cause | None:
    """The cause of a wrong or missing result, where threads return before they hand in cells that others filled.

    That is so where a block merges its own table into one for all, and where it stores a tile that it has flipped.
    """
    outline, (jump, last_wait) = outline_of(context.kernel), _return_and_wait(context)
    for store in outline.accesses(Space.GLOBAL, ir.Store, ir.Atomic) if jump < last_wait else ():
        address, is_atomic = outline.address(store), isinstance(outline.statements[store], ir.Atomic)
        merges = is_atomic and outline.follows(address, "thread") and not outline.follows(address, "block")
        if store > jump and outline.loads_in(store, Space.SHARED) and (merges or moves_flipped_tiles(context)):
            work = f"they hand in their share of the block's results on {outline.where(store)}"
            return _returned(outline, jump, store, work)
    return None


def _return_and_wait(context: HintContext) -> tuple[int, int]:
    """The first `return` that only some threads take, and the last wait that went on without them; or else (0, 0)."""
    outline = outline_of(context.kernel)
    waits = [outline.position(each.event.site) for each in context.recording.skipped_barriers() if each.returned]
    exits = [each for each in outline.positions(ir.Exit) if outline.uneven_branches(each)]
    return (exits[0], max(waits)) if exits and waits else (0, 0)


def _returned(outline: Outline, jump: int, share: int, work: str) -> Cause:
    return Cause(
        "early-return",
        (outline.span(jump), outline.span(share)),
        f"The early return on {outline.where(jump)} ends some threads before {work}.",
        "Take the `return` out, so that every thread does its share. Guard the loads instead, with a neutral value "
        "past the edge, and guard the store of the result.",
        (keep_spare_threads(outline, jump),),
        subject=outline.span(jump),
    )


def keep_spare_threads(outline: Outline, position: int) -> KeepSpareThreads:
    """The remedy for the jump, the branch or the loop at `position`, which keeps spare threads from shared work."""
    stores = [each for each in outline.accesses(Space.SHARED, ir.Store) if each > position]
    neutrals = {each: fate_of_cell(outline, each).neutral(outline.arrays[each].dtype) for each in stores}
    stored = tuple((outline.span(each), neutral) for each, neutral in neutrals.items() if neutral)
    passed = stored[0][1] if stored else None
    for at, statement in enumerate(outline.statements):
        if at > position and isinstance(statement, ir.Shuffle):
            passed = fate_of_result(outline, at).neutral(statement.value.type)
            break
    shared, outside = (_names(outline, space) for space in (Space.SHARED, Space.GLOBAL))
    return KeepSpareThreads(outline.span(position), shared, outside, stored, passed)


def _names(outline: Outline, space: Space) -> frozenset[str]:
    """The arrays of a space, and the pointers or views through which the kernel's own text reaches them."""
    own = (each for each in outline.accesses(space) if outline.span(each).listing == outline.kernel.listings[0])
    firsts = (re.match(r"\W*(\w+)", outline.sites[each].text) for each in own)
    arrays = (array.name for array in outline.kernel.arrays if array.space == space)
    return frozenset([*arrays, *(found[1] for found in firsts if found)])
