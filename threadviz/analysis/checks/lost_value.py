"""An input is left out of a sum that its neighbours are in. A whole program can also lose values between launches."""

from collections.abc import Iterator
from contextlib import suppress

from threadviz.analysis.causes.coverage.reductions import DroppedCells, dropped_cells, wrong_strides
from threadviz.analysis.checks.building import elements_sentence
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.analysis.following.lost_inputs import Loss
from threadviz.analysis.result import ArrayResult
from threadviz.analysis.shared_regions import element_name
from threadviz.analysis.wording import values, words
from threadviz.backends.flow.slicing import Step
from threadviz.backends.placed_array import Index
from threadviz.model.errors import LimitError
from threadviz.model.finding import Example, Finding, Severity, with_cause
from threadviz.model.mask import HostMask

KIND = "lost-value"


def find(evidence: Evidence) -> Iterator[Finding]:
    found = [_finding(evidence, evidence.arrays[name], loss) for name, loss in evidence.followed.losses.items()]
    yield from found
    if all(each.severity == "note" for each in found) and (dropped := dropped_cells(evidence.context)):
        yield _about_cells(evidence, dropped)


def _about_cells(evidence: Evidence, dropped: DroppedCells) -> Finding:
    array, span, count = dropped.read.array, dropped.read.site.span, len(dropped.cells)
    view = evidence.recording.views[array.handle]
    used, first = (element_name(evidence.recording, view, (cell,)) for cell in (0, dropped.cells[0]))
    message = (
        f"In each block, {words.counted(count, 'value')} of shared `{array.name}` never "
        f"{'gets' if count == 1 else 'get'} to {used}, which is the only one that is used "
        f"({evidence.kernel.where(span)}). The first is {first}."
    )
    example = Example(span, (dropped.cells[0],), (0,))
    return with_cause(Finding(KIND, "warning", array.name, count, span.line, message, "", example), dropped.cause)


def _finding(evidence: Evidence, array: ArrayResult, loss: Loss) -> Finding:
    assert evidence.followed.check is not None
    lost = HostMask(loss.mask)
    index = array.view.unravel(lost.first())
    last, result = _last_step(evidence, array, index), evidence.followed.check.first_result(loss.results[index])
    span = last.site.span if last else evidence.recording.used_sites(array.view)[0].span
    fate = _fate(evidence, last) if last else "is read"
    neighbours = f"unlike its neighbours never reaches {values.element(result)}" if result else "reaches no result"
    message = elements_sentence(evidence, array, lost, "left out of the result", None)
    message += f" {words.element(array.view.array, index)} {fate} ({evidence.kernel.where(span)}), but {neighbours}."
    # Strides that do not suit the block are a second witness, but not for the spare end of a buffer.
    cause = wrong_strides(evidence.context, loses_inputs=True) if loss.is_certain or not loss.is_tail else None
    severity: Severity = "warning" if loss.is_certain or cause else "note"
    hint = "That may be meant." if severity == "note" else ""
    example = Example(span, index, (last.thread,) if last else ())
    finding = Finding(KIND, severity, array.name, lost.count, span.line, message, hint, example)
    return with_cause(finding, cause)


def _last_step(evidence: Evidence, array: ArrayResult, index: Index) -> Step | None:
    """The last thing that any thread did with an input, if a second run can tell."""
    with suppress(LimitError):
        if not evidence.brief and (steps := evidence.recording.replay.values.destinations(array.view, index).steps):
            return steps[-1]
    return None


def _fate(evidence: Evidence, last: Step) -> str:
    if last.view and last.kind != "input":
        space = "shared " if last.kind == "shared" else ""
        return f"gets as far as {space}{element_name(evidence.recording, last.view, last.view.index_at(last.offset))}"
    return f"gets as far as a variable of {evidence.launch.describe(last.thread)}"


CHECK = Check(KIND, find, explained_by=("error", "warning"))
