"""A slip in the formula of an index: a name taken for its sibling, a missing offset, or a wrong stride or step.

One such slip overruns one array, races on another and leaves holes in a third. So it is looked for once in a launch,
and is the cause of the findings about every array that it spoils, before any guard or launch that would hide it.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from threadviz.analysis.causes.context import HintContext, advice, first_cause, ruling
from threadviz.analysis.causes.guards import blames_a_guard
from threadviz.analysis.causes.launch.shared_bytes import SharedBytesCause
from threadviz.backends.placed_array import PlacedArray
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, cause_of, with_cause
from threadviz.model.remedies.launches import FlattenBlock, ResizeBlock, SwapGridAndBlock, SwapGridAxes
from threadviz.model.remedies.loops import CoverWithLoop

if TYPE_CHECKING:
    from threadviz.analysis.causes.what_if.search import Model

_CLASHES = ("out-of-bounds", "negative-index", "race", "uninitialized-read")
_GAPS = ("unwritten", "unread", "lost-value")
_WRONG_VALUE = "wrong-value"


@advice
def with_mistaken_index(context: HintContext, findings: Sequence[Finding]) -> list[Finding] | None:
    """The findings with the slip as their cause, if one small change makes all accesses fit their arrays.

    A block of the wrong shape is left as the cause, though some change of the kernel may suit that shape. So is a
    faulty guard on a sound index, though some other index may happen to stay within that guard; but a
    sound index leaves no gaps. An input that fits exactly without its offset needs no guard either.
    """
    faults = [each for each in findings if each.severity != "note" and each.kind in (*_CLASHES, *_GAPS, _WRONG_VALUE)]
    if not faults or any(_blames_the_block(cause_of(each)) for each in faults):
        return None
    known = first_cause(map(cause_of, faults))
    if _is_rounding(known) and all(_is_rounding(cause_of(each)) for each in faults if each.kind != _WRONG_VALUE):
        return None  # the gaps are exactly the last, partial block's or tile's, so there is nothing to search for
    is_sound = blames_a_guard(known) and not any(each.kind in _GAPS for each in faults)
    if is_sound and not _only_inputs_clash(context, faults):
        return None
    from threadviz.analysis.causes.what_if import choice, naming, search  # a right kernel does without these

    model = search.model_of(context.recording, context.scalar_names, only_drops=is_sound)
    telling = [fault for fault in faults if model and _arrays_behind(model, fault)]
    if not (model and telling and (cause := naming.cause_of_rivals(model, groups := choice.rivals(model)))):
        return None
    outcome = groups[0][0]
    mended = {view.array.name for view in model.fits if model.is_mended(view, outcome)}
    if not all(_arrays_behind(model, fault) & mended for fault in telling):
        return None
    # The footprints do not show which block leaves a cell of a tile unset.
    reached = {each.view.array.name for each in outcome.footprints.values()}
    explained = [each for each in findings if _arrays_behind(model, each) & mended]
    explained += [each for each in faults if each.kind == "uninitialized-read" and each.array in reached]
    cause = _known_extent(cause, explained) or _with_launch(cause, explained)
    return [_explained(each, cause) if each in explained else each for each in findings]


@ruling
def overlapping_stride(context: HintContext, view: PlacedArray) -> Cause | None:
    """The cause of an input that a loop reads in overlapping rows, if another stride would read all of it evenly."""
    reads = context.used(view, "read")
    if len(context.kernel_accesses.sizes) < 2 or not any(each.loops and len(each.subscripts) <= 1 for each in reads):
        return None
    from threadviz.analysis.causes.what_if import choice, naming, search

    model = search.model_of(context.recording, context.scalar_names)
    if not (model and model.reads_enough(view) and (groups := choice.rivals(model))):
        return None
    cause = naming.cause_of_rivals(model, groups)
    is_stride = cause is not None and cause.kind in ("wrong-stride", "missing-stride")
    return cause if is_stride and groups[0][0].is_even(view) else None


def _only_inputs_clash(context: HintContext, faults: Sequence[Finding]) -> bool:
    names, recording = {each.array for each in faults if each.kind in _CLASHES}, context.recording
    views = (view for view in recording.views.values() if view.array.name in names)
    return not any(recording.used_sites(view, "write", "atomic") for view in views)


def _has_remedy(cause: Cause | None, *kinds: type) -> bool:
    return cause is not None and any(isinstance(remedy, kinds) for remedy in cause.remedies)


def _is_rounding(cause: Cause | None) -> bool:
    """Whether the count of blocks, or of a loop's tiles, is rounded down."""
    if cause is None:
        return False
    loops = (each for each in cause.remedies if isinstance(each, CoverWithLoop))
    return cause.kind == "grid-rounded-down" or any(each.cover.is_rounded_down for each in loops)


def _blames_the_block(cause: Cause | None) -> bool:
    """Whether the launch gives a block the wrong shape, or too little shared memory."""
    return isinstance(cause, SharedBytesCause) or _has_remedy(cause, FlattenBlock, ResizeBlock, SwapGridAndBlock)


def _arrays_behind(model: "Model", finding: Finding) -> set[str]:
    """The names of the arrays whose footprints may account for a finding."""
    if finding.kind == _WRONG_VALUE:
        return {view.array.name for view in model.wanting}
    views = model.broken if finding.kind in _CLASHES else model.wanting if finding.kind in _GAPS else []
    return {view.array.name for view in views if view.array.name == finding.array}


def _known_extent(cause: Cause, findings: Sequence[Finding]) -> Cause | None:
    """The guards' own cause for a wrong limit. Of several equal sizes, that names the one of the guarded array."""
    known = (each for each in map(cause_of, findings) if each and each.kind == "wrong-extent")
    return first_cause(each for each in known if cause.kind == "wrong-limit" and each.places == cause.places)


def _with_launch(cause: Cause, findings: Sequence[Finding]) -> Cause:
    """Axes that are swapped between the kernel and its launch can be mended in either. The launch is tried first."""
    for known in filter(None, map(cause_of, findings)):
        if cause.kind in ("swapped-axes", "wrong-index") and _has_remedy(known, SwapGridAxes):
            return replace(known, remedies=known.remedies + cause.remedies)
    return cause


def _explained(finding: Finding, cause: Cause) -> Finding:
    """The finding with another cause. It keeps the remark that follows its cause, on what a GPU would do."""
    known = cause_of(finding)
    is_all_remark = not known and finding.kind in ("out-of-bounds", "negative-index")
    remark = finding.hint.removeprefix(str(known)) if known else finding.hint if is_all_remark else ""
    return with_cause(finding, cause, remark.strip())
