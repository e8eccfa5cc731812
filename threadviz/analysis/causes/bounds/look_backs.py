"""Loads such as `tile[t - d]` that go below 0, where no range is known for them, or the array is a block's own."""

from threadviz.analysis.causes.bounds.missing_guards import KIND, quoted_access, tile_names
from threadviz.analysis.causes.bounds.survey import Survey
from threadviz.analysis.causes.bounds.written import as_written, guard_words, quoted, tested
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.conditions import Guard
from threadviz.analysis.causes.symbolic.polynomials import Polynomial, built_in
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.kernel import Space
from threadviz.model.remedies.guarding import AddGuards, Comparison, CorrectTests, NewGuard


def look_back(survey: Survey, access: SymbolicAccess, index: Polynomial) -> Cause | None:
    """The cause for a negative index `t - d`. Its guard is put as `t >= d`, which suits unsigned numbers too."""
    if cause := _block_before(survey, access, index):
        return cause
    context, own = survey.context, Polynomial(max(index.constant, 0), index.added.terms)
    minuend, subtrahend = context.name(access, own), context.name(access, own - index)
    if not (minuend and subtrahend and own.terms and access.view and access.site.op == "read"):
        return None
    if not any(other.subscripts == (own,) for other in context.used(access.view)):
        return None  # it is no neighbour, so the index itself may be the slip
    needed = Comparison(minuend, ">=", subtrahend)
    for guard in reversed(access.guards):
        if cause := _on_the_global_index(survey, access, guard, needed, own - index):
            return cause
        is_on_own = tested(guard) == own or guard.excess.atoms == index.atoms
        if is_on_own and guard.excess.subtracted.atoms == own.atoms:
            return _too_low(survey, access, guard, needed)
    places, where = (access.site.span,), context.kernel.where(access.site.span)
    statement = words.sentence(f"{where} has no guard for the edge: `{minuend} - {subtrahend}` has no lower bound")
    if not index.subtracted:  # the neighbour of a block's first thread may lie in the block before, and be wanted
        return Cause(KIND, places, statement, f"Guard `{needed}`, or load a halo.")
    guards = (NewGuard((needed,), (quoted_access(access),), for_accesses_alone=True),)
    return Cause(KIND, places, statement, f"Guard `{needed}`.", (AddGuards(guards, tile_names(survey), "narrows"),))


def _block_before(survey: Survey, access: SymbolicAccess, index: Polynomial) -> Cause | None:
    """A load of `totals[blockIdx.x - 1]`, from an array with a place for each block, that block 0 makes too."""
    context, block = survey.context, built_in("blockIdx", "x")
    if index != block - Polynomial(1) or access.site.op != "read" or access.array.space != Space.GLOBAL:
        return None
    if access.extents != (context.launch.grid[0],) or any(each.excess.atoms == block.atoms for each in access.guards):
        return None
    name = context.name(access, block) or context.builtin("blockIdx", 0)
    needed = Comparison(name, ">", "0")
    statement = words.sentence(
        f"{context.kernel.where(access.site.span)} has no guard for the first block: block 0 has no block before it, "
        f"so the index of `{access.site.text}` is -1"
    )
    if _starts_with_zero(survey, access):  # as an exclusive scan does, in which each block wants its own place
        advice = f"Guard `{needed}`, or index with `{name}` if each block's own place holds what it needs."
        return Cause(KIND, (access.site.span,), statement, advice)
    guards = (NewGuard((needed,), (quoted_access(access),), for_accesses_alone=True),)
    remedy = AddGuards(guards, tile_names(survey), "changes")  # the last place rightly stays unread
    return Cause(KIND, (access.site.span,), statement, f"Guard `{needed}`.", (remedy,))


def _starts_with_zero(survey: Survey, access: SymbolicAccess) -> bool:
    """Whether block 1 finds 0 in the first element."""
    recording = survey.context.recording
    made = recording.replay.accesses(recording.threads_of(1), view=access.view) if access.extents[0] > 1 else ()
    return all(each.value == 0 for each in made if each.site == access.site)


def _on_the_global_index(
    survey: Survey, access: SymbolicAccess, guard: Guard, needed: Comparison, distance: Polynomial
) -> Cause | None:
    """A guard `i >= d` for a block's own `tile[t - d]`."""
    subject = distance - guard.excess
    is_local = access.array.space == Space.SHARED and not any(each.follows("block") for each in access.subscripts)
    if not (is_local and subject.follows("block") and (name := survey.context.name(access, subject))):
        return None
    statement = (
        f"The {guard_words(survey.context, access, guard)} tests the wrong variable: `{name}`, "
        f"though the index uses `{needed.left}`, which starts from 0 in every block."
    )
    test = quoted(survey.context, guard)
    # A scan's doubling steps stay within the block. A window of fixed steps does need the block before.
    stays_in_block = distance.terms and not distance.atoms & survey.context.kernel_accesses.counters.keys()
    if test and stays_in_block:
        new = as_written(test, guard, needed)
        remedy = CorrectTests(((test, new),), "narrows")
        return Cause("wrong-variable-in-guard", (guard.span,), statement, f"Write `{new}`.", (remedy,))
    advice = f"Guard `{needed}`. The elements before that belong to another block: read those from global memory."
    return Cause("wrong-variable-in-guard", (guard.span,), statement, advice)


def _too_low(survey: Survey, access: SymbolicAccess, guard: Guard, needed: Comparison) -> Cause | None:
    """A guard such as `t > 0`, where the look back is longer than 1."""
    test = quoted(survey.context, guard)
    if not test or tested(guard) is None:
        return None
    new, where = as_written(test, guard, needed), guard_words(survey.context, access, guard)
    statement = f"The {where} is too loose: `{test.comparison}` lets the index of `{access.site.text}` go below 0."
    return Cause("loose-guard", (guard.span,), statement, f"Write `{new}`.", (CorrectTests(((test, new),), "narrows"),))
