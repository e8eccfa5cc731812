"""An array differs from what `expect` says that it should hold."""

from collections.abc import Iterator

import numpy as np

from threadviz.analysis.causes.context import first_cause
from threadviz.analysis.causes.cooperation.barriers import skipped_share
from threadviz.analysis.causes.cooperation.transposes import unmoved_tile
from threadviz.analysis.causes.coverage.holes import misread, short_launch, unreached
from threadviz.analysis.causes.coverage.reductions import wrong_strides
from threadviz.analysis.causes.overwritten_sum import overwritten_sum
from threadviz.analysis.checks.building import about_elements, elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.tolerance import within
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, with_cause
from threadviz.model.marks import Mark
from threadviz.model.mask import HostMask

KIND = "wrong-value"

_CLOSE = 1e-5  # relatively: as near as a number that is typed with six digits


def find(evidence: Evidence) -> Iterator[Finding]:
    for array in evidence.global_arrays:
        if array.wrong is not None and array.wrong.any():
            yield _finding(evidence, array, HostMask(array.wrong))


def _finding(evidence: Evidence, array: ArrayResult, wrong: HostMask) -> Finding:
    assert array.expected is not None
    view, flat = array.view, wrong.first()
    index, sample = view.unravel(flat), array.sample(np.array([flat]))
    sites = evidence.recording.used_sites(view, "write", "atomic")
    site = sites[0] if len({site.span for site in sites}) == 1 else None  # of several, any may be the one
    got, wanted = _told_apart(sample.values[0], array.expected[index])
    if array.has(flat, Mark.RACE_ERROR):
        who = "threads race on it, so that can change from run to run"
    elif sample.writer[0] < 0:
        who = "no thread writes it"
    else:
        who = f"{evidence.launch.describe(sample.writer[0])} writes it"
    message = elements_sentence(evidence, array, wrong, "wrong", site)
    message += f" {words.element(view.array, index)} is {got} and should be {wanted}{within([array.tolerance])}; {who}."
    finding = about_elements(KIND, "error", array, wrong, site=site, message=message, hint=_perhaps_rounding(array))
    return with_cause(finding, _why_wrong(evidence, array, flat))


def _told_apart(got: np.generic, wanted: np.generic) -> tuple[str, str]:
    """Two numbers that differ, in full where their short forms are the same."""
    short_got, short_wanted = words.number(got.item()), words.number(wanted.item())
    return (str(got.item()), str(wanted.item())) if short_got == short_wanted else (short_got, short_wanted)


def _why_wrong(evidence: Evidence, array: ArrayResult, flat: int) -> Cause | None:
    """The likely cause of the wrong element at a C-order index."""
    context = evidence.context
    if not array.has(flat, Mark.WRITTEN):
        return unreached(context, array.view, array.count(Mark.WRITTEN), "write", "atomic")
    if (
        cause := misread(context)
        or wrong_strides(context, loses_inputs=False)
        or overwritten_sum(context)
        or unmoved_tile(context)
    ):
        return cause
    if not evidence.recording.used_sites(array.view, "atomic"):
        return None
    if cause := skipped_share(context):
        return cause
    # What atomics combine comes out wrong if the launch leaves some of an input unread.
    inputs = (other for other in evidence.global_arrays if not other.stored)
    causes = (short_launch(context, other.view, other.count(Mark.READ), "read") for other in inputs)
    return first_cause(causes)


def _perhaps_rounding(array: ArrayResult) -> str:
    if array.tolerance is None or array.tolerance >= _CLOSE or array.expected is None:
        return ""
    if not np.allclose(array.records.values(), array.expected, rtol=_CLOSE, atol=array.tolerance, equal_nan=True):
        return ""
    return (
        "All the values are close. A small term may be missing; but if large terms cancel, or `expect` is rounded, "
        "this may be only rounding, and a larger `tolerance=` allows for it."
    )


CHECK = Check(KIND, find)
