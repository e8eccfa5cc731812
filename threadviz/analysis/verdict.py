"""Judges a recording: compares its arrays with what was expected, and runs every check."""

from dataclasses import replace

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.checks import run_checks, worst_first
from threadviz.analysis.checks.check import Evidence
from threadviz.analysis.options import Options, TraceRequest, expected_values
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.tolerance import tolerance_for, wrong_values
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.errors import UnsupportedError
from threadviz.model.finding import Finding, example_of
from threadviz.model.kernel import Kernel, Space
from threadviz.model.limits import limits

_CHARACTERS_PER_VALUE = 40  # with `limits.log_length`, this bounds the printed text too


def analyse(request: TraceRequest, recording: Recording, backend_note: str, *, brief: bool = False) -> Result:
    """Judge a run by the options of its request. To explain a finding, this may run the launch again.

    A `brief` result is quicker, and enough for a map. Its findings have their kinds, severities, arrays and counts,
    but no cause is looked for and nothing is run again, so their words are not to be shown. `explained` gives those.
    """
    _refuse_narrow_accesses(recording)
    options = request.options
    arrays = {
        view.array.name: _array_result(recording, view, options)
        for space in (Space.GLOBAL, Space.SHARED)
        for view in recording.views.values()
        if view.array.space == space
    }
    unjudged = Result(request, recording, arrays, (), _printed(recording), backend_note)
    return _with_findings(unjudged, brief=brief)


def explained(result: Result) -> Result:
    """A brief result in full."""
    return _with_findings(result, brief=False) if result.findings else result


def judged_again(result: Result, options: Options) -> Result:
    """The same run, judged by other options."""
    return analyse(replace(result.request, options=options), result.recording, result.backend_note)


def _with_findings(result: Result, *, brief: bool) -> Result:
    recording, options = result.recording, result.request.options
    context = HintContext(recording, [scalar.name for scalar in result.request.scalars], advises=not brief)
    found = run_checks(Evidence(recording, result.arrays, options, context))
    return replace(result, findings=_with_lead(recording.kernel, sorted(map(options.judged, found), key=worst_first)))


def _refuse_narrow_accesses(recording: Recording) -> None:
    for view in recording.views.values():
        for site in recording.too_narrow_sites(view):
            raise UnsupportedError(
                f"`{site.text}` on {recording.kernel.where(site.span)} touches only part of an element of "
                f"`{view.array.name}`, which cannot be traced. Give the array the narrower type.\n{site.span.quote()}",
                line=site.span.line,
            )


def _array_result(recording: Recording, view: PlacedArray, options: Options) -> ArrayResult:
    array, records = view.array, recording.records(view)
    expected = wrong = tolerance = None
    if array.name in options.expect:
        expected = expected_values(array.name, options.expect[array.name], view.shape)
        tolerance = tolerance_for(recording.kernel, array.dtype, expected, options.tolerance)
        wrong = wrong_values(records.values(), expected, tolerance) if recording.complete else None
    missed, copied = recording.invalid_accesses(view), options.copied_bytes.get(array.name)
    return ArrayResult(
        records,
        stored=bool(recording.used_sites(view, "write", "atomic")),
        oob_writes=sum(event.count for event in missed if event.site.op != "read"),
        oob_reads=sum(event.count for event in missed if event.site.op == "read"),
        width=options.widths.get(array.name),
        copied_elements=None if copied is None else min(copied // view.itemsize, view.size),
        expected=expected,
        tolerance=tolerance,
        wrong=wrong,
    )


def _with_lead(kernel: Kernel, findings: list[Finding]) -> tuple[Finding, ...]:
    """The findings, with a pointer from a wrong value that has no hint to a warning below that may explain it."""
    wraps = [finding for finding in findings if (finding.kind, finding.severity) == ("negative-index", "warning")]
    if wraps and findings[0].kind == "wrong-value" and not findings[0].hint and (span := example_of(wraps[0]).span):
        return replace(findings[0], hint=f"Look first at the negative index on {kernel.where(span)}."), *findings[1:]
    return tuple(findings)


def _printed(recording: Recording) -> str:
    """All that the threads printed, up to the limit."""
    texts, room = [], limits.log_length * _CHARACTERS_PER_VALUE
    for printed in recording.prints():
        texts.append(printed.text)
        room -= len(printed.text)
        if room < 0:
            break
    if recording.prints_truncated or room < 0:
        texts.append("[More was printed than `threadviz.limits.log_length` keeps.]\n")
    return "".join(texts)
