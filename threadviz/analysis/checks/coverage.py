"""Findings about what a finished launch left behind: holes, unused data, wrong values and short copies."""

from collections.abc import Iterator

import numpy as np

from threadviz.analysis import places
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.holes import misread, row_width, short_launch, unreached
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording import regions, words
from threadviz.backends.recording import Recording
from threadviz.instrument import layout
from threadviz.model.finding import Example, Finding, Kind, Severity
from threadviz.model.kernel import RNG_STATE, Site
from threadviz.model.marks import Mark, has
from threadviz.model.mask import HostMask, Mask

_CLOSE = 1e-5  # relatively: as near as a number that is typed with six digits


def _sites(recording: Recording, array: ArrayResult, stores: bool) -> list[Site]:
    handle = array.records.view.array.handle
    return (
        recording.sites_with(handle, layout.USED, "write", "atomic")
        if stores
        else recording.sites_with(handle, layout.USED)
    )


def _finding(
    kind: Kind, severity: Severity, array: ArrayResult, mask: Mask, site: Site | None, message: str, hint: str
) -> Finding:
    """A finding about the elements of `mask`, with the first as its example."""
    flat = mask.first()
    writer = int(array.sample(np.array([flat])).writer[0])
    span = site.span if site else None
    example = Example(span, places.unravel(array.records.view, flat), () if writer < 0 else (writer,))
    return Finding(kind, severity, array.name, mask.count, span.line if span else None, message, hint, example)


def _share(context: HintContext, array: ArrayResult, mask: Mask, state: str, where: str) -> str:
    """ "3 of the 10 elements of `a` are never written (line 4): the last 3 elements."."""
    view, count = array.records.view, mask.count
    if count == view.size:
        return f"{'The' if count == 1 else 'All'} {words.elements(count, view.array, 'is', 'are')} {state}{where}."
    first = words.element(view.array, places.unravel(view, mask.first()))
    width = array.width or row_width(context, view) or None
    shape = first if count == 1 else regions.describe(regions.as_drawn(mask, width)) or f"the first is {first}"
    verb = "is" if count == 1 else "are"
    return f"{count:,} of the {words.elements(view.size, view.array)} {verb} {state}{where}: {shape}."


def _why_unwritten(context: HintContext, array: ArrayResult) -> str:
    if cause := unreached(context, array.records.view, array.count(Mark.WRITTEN), "write", "atomic"):
        return cause
    if array.oob_writes:
        return "Mend the stores that miss the array first: they may be meant for these."
    return "Check that the launch has threads for them, and that the index and the guards let those threads reach them."


def _unwritten(context: HintContext, array: ArrayResult) -> Finding:
    recording = context.recording
    holes, sites = ~array.where(Mark.WRITTEN), _sites(recording, array, stores=True)
    severity: Severity = "note"
    if all(site.op == "atomic" for site in sites):
        hint = short_launch(context, array.records.view, array.count(Mark.WRITTEN), "atomic")
        hint = hint or "Only atomics update this array, so that may be meant."
    elif array.count(Mark.READ | Mark.WRITTEN) == holes.size:
        hint = "All of them were read, so they may be inputs."
    elif regions.border_width(holes) or regions.border_width(regions.as_drawn(holes, array.width)):
        hint = "They form an equal border, as a stencil leaves."
    elif array.dtype == RNG_STATE:
        hint = "These random states were not used."
    else:
        severity = "warning"
        hint = _why_unwritten(context, array)
    message = _share(context, array, holes, "never written", f" ({recording.kernel.where(sites[0].span)})")
    return _finding("unwritten", severity, array, holes, sites[0], message, hint)


def _unread(context: HintContext, array: ArrayResult) -> Finding:
    recording = context.recording
    unread, site = ~array.where(Mark.READ), _sites(recording, array, stores=False)[0]
    message = _share(context, array, unread, "never read", f" ({recording.kernel.where(site.span)})")
    hint = short_launch(context, array.records.view, array.count(Mark.READ), "read")
    return _finding("unread", "note", array, unread, site, message, hint)


def _unused(array: ArrayResult, idle: bool) -> Finding:
    message = f"No thread touches `{array.name}`{', and the launch stores nothing at all' if idle else ''}."
    hint = "Check the guard, and that the result is assigned to an element and not to a variable." if idle else ""
    return Finding(
        "unused-array", "warning" if idle else "note", array.name, array.records.view.size, None, message, hint
    )


def _why_wrong(context: HintContext, array: ArrayResult, flat: int, arrays: list[ArrayResult]) -> str:
    if not array.has(flat, Mark.WRITTEN):
        return unreached(context, array.records.view, array.count(Mark.WRITTEN), "write", "atomic")
    inputs = (other for other in arrays if not other.stored)
    causes = (short_launch(context, other.records.view, other.count(Mark.READ), "read") for other in inputs)
    combined = any(site.op == "atomic" for site in _sites(context.recording, array, stores=True))
    return misread(context) or (next(filter(None, causes), "") if combined else "")


def _perhaps_rounding(array: ArrayResult) -> str:
    if array.tolerance is None or array.tolerance >= _CLOSE or array.expected is None:
        return ""
    if not np.allclose(array.records.values(), array.expected, rtol=_CLOSE, atol=array.tolerance, equal_nan=True):
        return ""
    return (
        "All the values are close. A small term may be missing; but if large terms cancel, or `expect` is rounded, "
        "this may be only rounding, and a larger `tolerance=` allows for it."
    )


def _told_apart(got: np.generic, wanted: np.generic) -> tuple[str, str]:
    """Two numbers that differ, in full where their short forms are the same."""
    short = words.number(got.item()), words.number(wanted.item())
    return (str(got.item()), str(wanted.item())) if short[0] == short[1] else short


def _wrong_value(context: HintContext, array: ArrayResult, arrays: list[ArrayResult]) -> Finding:
    recording = context.recording
    assert array.wrong is not None
    assert array.expected is not None
    view, wrong = array.records.view, HostMask(array.wrong)
    flat = wrong.first()
    index, sample = places.unravel(view, flat), array.sample(np.array([flat]))
    sites = _sites(recording, array, stores=True)
    site = sites[0] if len({site.span for site in sites}) == 1 else None  # of several, any may be the one
    got, wanted = _told_apart(sample.values[0], array.expected[index])
    if array.has(flat, Mark.RACE_ERROR):
        who = "threads race on it, so that can change from run to run"
    elif sample.writer[0] < 0:
        who = "no thread writes it"
    else:
        who = f"{recording.launch.describe(sample.writer[0])} writes it"
    message = _share(context, array, wrong, "wrong", f" ({recording.kernel.where(site.span)})" if site else "")
    message += f" {words.element(view.array, index)} is {got} and should be {wanted}{within([array.tolerance])}; {who}."
    hint = _why_wrong(context, array, flat, arrays) or _perhaps_rounding(array)
    return _finding("wrong-value", "error", array, wrong, site, message, hint)


def copy_findings(recording: Recording, array: ArrayResult, copied_bytes: int) -> Iterator[Finding]:
    view = array.records.view
    nbytes, copied = view.size * view.itemsize, copied_bytes // view.itemsize
    if copied_bytes > nbytes:
        message = f"The copy back takes {copied_bytes:,} bytes, and `{array.name}` has only {nbytes:,}."
        yield Finding(
            "copy-overrun", "error", array.name, copied_bytes - nbytes, None, message, "Check the copy's size."
        )
    if copied >= view.size:
        return
    behind = has(array.marks, Mark.WRITTEN).ravel()
    behind[:copied] = False
    if not behind.any():
        return
    written, count = array.count(Mark.WRITTEN), int(np.count_nonzero(behind))
    short = short_copy(array.name, view.itemsize, written, count, copied_bytes, in_elements=copied_bytes == written)
    message = short.message
    if copied and (last := int(array.sample(np.array([copied - 1])).writer[0])) >= 0:
        message += f" The last to arrive is from {recording.launch.describe(last)}."
    yield _finding("partial-copy", short.severity, array, HostMask(behind), None, message, short.hint)


def short_copy(name: str, itemsize: int, written: int, behind: int, nbytes: int, *, in_elements: bool) -> Finding:
    """`in_elements` says that the bytes copied equal the elements written, which is hardly chance."""
    message = (
        f"Threads write {words.counted(written, 'element')} of `{name}`, but the copy back takes {nbytes:,} bytes, "
        f"so only {written - behind:,} of them reach the host."
    )
    hint = f"A copy's size is in bytes, not elements: multiply it by {itemsize}, the size of one." * in_elements
    return Finding("partial-copy", "warning" if in_elements else "note", name, behind, None, message, hint)


def coverage_findings(context: HintContext, arrays: list[ArrayResult]) -> Iterator[Finding]:
    """For the global arrays."""
    recording, idle = context.recording, not any(array.stored for array in arrays)
    for array in arrays:
        view = array.records.view
        if array.stored:
            if array.count(Mark.WRITTEN) < view.size:
                yield _unwritten(context, array)
        elif _sites(recording, array, stores=False):
            if 0 < array.count(Mark.READ) < view.size and not array.count(Mark.WRITTEN):
                yield _unread(context, array)
        elif view.array.data is None and not array.count(Mark.READ | Mark.WRITTEN):
            yield _unused(array, idle)
        if array.wrong is not None and array.wrong.any():
            yield _wrong_value(context, array, arrays)
