"""A slip in the formula of an index: a name taken for its sibling, a missing offset, or a wrong stride or step.

One such slip overruns one array, races on another and leaves holes in a third. So it is looked for once in a launch,
and is the cause of the findings about every array that it spoils, before any guard or launch that would hide it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from threadviz.analysis.causes.context import HintContext, advice, first_cause
from threadviz.analysis.causes.guards import blames_a_guard
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, cause_of, with_cause
from threadviz.model.remedies.launches import FlattenBlock, ResizeBlock, SwapGridAndBlock, SwapGridAxes

if TYPE_CHECKING:
    from threadviz.analysis.causes.what_if.search import Model

_CLASHES = ("out-of-bounds", "negative-index", "race", "uninitialized-read")
_GAPS = ("unwritten", "unread", "lost-value")
_WRONG_VALUE = "wrong-value"


@advice
def with_mistaken_index(context: HintContext, findings: Sequence[Finding]) -> list[Finding] | None:
    """The findings with the slip as their cause, if one small change makes all accesses fit their arrays.

    A block of the wrong shape is left as the cause, though some change of the kernel may suit that shape. So is a
    faulty guard on a sound index, though some other index may happen to stay within that guard.
    """
    faults = [each for each in findings if each.severity != "note" and each.kind in (*_CLASHES, *_GAPS, _WRONG_VALUE)]
    if not faults or any(_has_remedy(cause_of(each), FlattenBlock, ResizeBlock, SwapGridAndBlock) for each in faults):
        return None
    if blames_a_guard(first_cause(map(cause_of, faults))):
        return None
    from threadviz.analysis.causes.what_if import choice, naming, search  # a right kernel does without these

    with suppress(RecursionError):
        model = search.model_of(context.recording, context.scalar_names)
        if model and any(_arrays_behind(model, fault) for fault in faults):
            groups = choice.rivals(model)
            cause = naming.cause_of_rivals(model, groups)
            mended = {view.array.name for view in model.fits if cause and model.is_mended(view, groups[0][0])}
            explained = [each for each in findings if _arrays_behind(model, each) & mended]
            if cause and any(fault in explained for fault in faults):
                cause = _with_launch(cause, explained)
                return [_explained(each, cause) if each in explained else each for each in findings]
    return None


def _has_remedy(cause: Cause | None, *kinds: type) -> bool:
    return cause is not None and any(isinstance(remedy, kinds) for remedy in cause.remedies)


def _arrays_behind(model: "Model", finding: Finding) -> set[str]:
    """The names of the arrays whose footprints may account for a finding."""
    if finding.kind == _WRONG_VALUE:
        return {view.array.name for view in model.wanting}
    views = model.broken if finding.kind in _CLASHES else model.wanting if finding.kind in _GAPS else []
    return {view.array.name for view in views if view.array.name == finding.array}


def _with_launch(cause: Cause, findings: Sequence[Finding]) -> Cause:
    """Axes that are swapped between the kernel and its launch can be mended in either. The launch is tried first."""
    for known in filter(None, map(cause_of, findings)):
        if cause.kind == "swapped-axes" and _has_remedy(known, SwapGridAxes):
            return replace(known, remedies=known.remedies + cause.remedies)
    return cause


def _explained(finding: Finding, cause: Cause) -> Finding:
    """The finding with another cause. It keeps the remark that follows its cause, on what a GPU would do."""
    known = cause_of(finding)
    is_all_remark = not known and finding.kind in ("out-of-bounds", "negative-index")
    remark = finding.hint.removeprefix(str(known)) if known else finding.hint if is_all_remark else ""
    return with_cause(finding, cause, remark.strip())
