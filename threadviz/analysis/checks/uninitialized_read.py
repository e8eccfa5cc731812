"""A value that nothing has set is used. In shared memory, reading one is enough."""

from collections.abc import Iterator
from itertools import groupby

import numpy as np

from threadviz.analysis.causes.cooperation.barriers import early_return
from threadviz.analysis.causes.cooperation.unset_cells import left_over_cell
from threadviz.analysis.causes.cooperation.unset_locals import returned_array, unset_local_array, unset_variable
from threadviz.analysis.checks import unset_shared
from threadviz.analysis.checks.building import elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import values, words
from threadviz.backends.flow.checking import Source, ValueFault
from threadviz.model.finding import Example, Finding, Severity, with_cause
from threadviz.model.kernel import Site
from threadviz.model.launch import WARP_SIZE
from threadviz.model.marks import Mark, ValueMark, has
from threadviz.model.mask import HostMask

KIND = unset_shared.KIND


def find(evidence: Evidence) -> Iterator[Finding]:
    yield from unset_shared.find(evidence)
    for source, describe in _DESCRIPTIONS.items():
        for _, faults in groupby(sorted(evidence.followed.faults(source), key=_subject), key=_subject):
            first, *others = faults
            yield describe(evidence, first, first.count + sum(fault.count for fault in others))


def _subject(fault: ValueFault) -> str:
    """What one finding is about: an array or a variable, or else all shuffles."""
    if fault.element:
        return fault.element.view.array.name
    return fault.site.text if fault.source == Source.UNSET_VARIABLE else ""


def _finding(fault: ValueFault, count: int, message: str, hint: str, severity: Severity = "error") -> Finding:
    span, element = fault.site.span, fault.element
    example = Example(span, element.index if element else None, (fault.thread,))
    return Finding(
        KIND, severity, element.view.array.name if element else None, count, span.line, message, hint, example
    )


def _instance(evidence: Evidence, fault: ValueFault) -> str:
    """A sentence on what one thread reads, and where that arrives."""
    read = values.element(fault.element) if fault.element else "it"
    who = evidence.launch.describe(fault.thread)
    return words.sentence(f"{who} reads {read}, and the value {values.arrival(fault)}")


def _where(evidence: Evidence, fault: ValueFault) -> str:
    return evidence.kernel.where(fault.site.span)


def _global(evidence: Evidence, fault: ValueFault, _reads: int) -> Finding:
    array = evidence.arrays[_subject(fault)]
    assert array.value_marks is not None
    unset = HostMask(has(array.value_marks, ValueMark.UNSET))
    state = f"read before anything has set {'it' if unset.count == 1 else 'them'}"
    message = elements_sentence(evidence, array, unset, state, Site("read", fault.site.span, fault.site.text))
    is_updated = np.any(has(array.marks, Mark.WRITTEN) & has(array.value_marks, ValueMark.UNSET))
    cure = "Set it first, or assign to it in place of updating it." if is_updated else "Copy the input to it first."
    hint = f"Fresh device memory holds garbage, not zeros. {cure}"
    return _finding(fault, unset.count, f"{message} {_instance(evidence, fault)}", hint)


def _local(evidence: Evidence, fault: ValueFault, reads: int) -> Finding:
    message = f"The local array `{_subject(fault)}` is read before anything has set it ({_where(evidence, fault)})."
    hint = "A local array starts out as garbage, not as zeros."
    assert fault.element is not None
    cause = unset_local_array(evidence.context, fault.element.view.array, fault.site.span)
    return with_cause(_finding(fault, reads, f"{message} {_instance(evidence, fault)}", hint), cause)


def _ended(evidence: Evidence, fault: ValueFault, reads: int) -> Finding:
    message = (
        f"The local array `{_subject(fault)}` is read after its function has returned ({_where(evidence, fault)})."
    )
    assert fault.element is not None
    cause = returned_array(evidence.context, fault.element.view.array)
    return with_cause(_finding(fault, reads, f"{message} {_instance(evidence, fault)}", ""), cause)


def _variable(evidence: Evidence, fault: ValueFault, reads: int) -> Finding:
    name = fault.site.text
    message = f"The variable `{name}` is read before anything has set it ({_where(evidence, fault)})."
    finding = _finding(fault, reads, f"{message} {_instance(evidence, fault)}", "It holds garbage, not zero.")
    return with_cause(finding, unset_variable(evidence.context, name, fault.site.span))


def _absent_lane(evidence: Evidence, fault: ValueFault, reads: int) -> Finding:
    who, threads = evidence.launch.describe(fault.thread), evidence.launch.block_threads
    message = (
        f"A shuffle reads a lane that takes no part in it ({_where(evidence, fault)}). "
        f"{words.sentence(f'{who} gets an undefined value, which {values.arrival(fault)}')}"
    )
    is_short_warp = fault.thread % threads >= threads - threads % WARP_SIZE
    reason = f"The block's last warp has only {words.counted(threads % WARP_SIZE, 'lane')}. " if is_short_warp else ""
    hint = f"{reason}Let all {WARP_SIZE} lanes take part, or use the value only if its lane is one that does."
    return with_cause(_finding(fault, reads, message, hint), early_return(evidence.context))


def _left_over(evidence: Evidence, fault: ValueFault, reads: int) -> Finding:
    who = evidence.launch.describe(fault.thread)
    assert fault.element is not None
    spot = element_name(evidence.recording, fault.element.view, fault.element.index)
    instance = f"{who} reads {spot} a second time, and the value {values.arrival(fault)}"
    message = (
        f"Cells of shared `{_subject(fault)}` that are left from an earlier tile are added in again "
        f"({_where(evidence, fault)}). {words.sentence(instance)}"
    )
    finding = _finding(fault, reads, message, "This tile fills only some of the cells.", "warning")
    return with_cause(finding, left_over_cell(evidence.context, fault.element.view))


_DESCRIPTIONS = {
    Source.UNSET_GLOBAL: _global,
    Source.UNSET_LOCAL: _local,
    Source.ENDED_LOCAL: _ended,
    Source.UNSET_VARIABLE: _variable,
    Source.ABSENT_LANE: _absent_lane,
    Source.LEFT_OVER: _left_over,
}

CHECK = Check(KIND, find)
