"""The copy back to the host leaves some of the results on the device."""

from collections.abc import Iterator

import numpy as np

from threadviz.analysis.checks.building import about_elements
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.wording import words
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, cause_of, with_cause
from threadviz.model.marks import Mark, has
from threadviz.model.mask import HostMask

KIND = "partial-copy"


def find(evidence: Evidence) -> Iterator[Finding]:
    for name, copied_bytes in evidence.options.copied_bytes.items():
        array = evidence.arrays[name]
        copied = copied_bytes // array.view.itemsize
        if copied >= array.size:
            continue
        left_behind = has(array.marks, Mark.WRITTEN).ravel()
        left_behind[:copied] = False
        if left_behind.any():
            yield _finding(evidence, array, HostMask(left_behind), copied_bytes)


def _finding(evidence: Evidence, array: ArrayResult, left_behind: HostMask, copied_bytes: int) -> Finding:
    itemsize, written = array.view.itemsize, array.count(Mark.WRITTEN)
    in_elements = copied_bytes == written
    short = short_copy(array.name, itemsize, written, left_behind.count, copied_bytes, in_elements=in_elements)
    message, copied = short.message, copied_bytes // itemsize
    if copied and (last := int(array.sample(np.array([copied - 1])).writer[0])) >= 0:
        message += f" The last to arrive is from {evidence.launch.describe(last)}."
    return with_cause(
        about_elements(KIND, short.severity, array, left_behind, site=None, message=message), cause_of(short)
    )


def short_copy(name: str, itemsize: int, written: int, behind: int, nbytes: int, *, in_elements: bool) -> Finding:
    """The finding for a copy of `nbytes` that leaves `behind` some of the `written` elements of an array.

    `in_elements` says that the bytes copied equal the elements written, which is hardly chance.
    """
    message = (
        f"Threads write {words.counted(written, 'element')} of `{name}`, but the copy back takes {nbytes:,} bytes, "
        f"so only {written - behind:,} of them reach the host."
    )
    if not in_elements or itemsize == 1:
        return Finding(KIND, "note", name, behind, None, message)
    statement = f"The size of the copy back of `{name}` counts elements."
    advice = f"A copy's size is in bytes, not elements: multiply it by {itemsize}, the size of one."
    cause = Cause("size-in-elements", (), statement, advice, subject=name)
    return with_cause(Finding(KIND, "warning", name, behind, None, message), cause)


CHECK = Check(KIND, find)
