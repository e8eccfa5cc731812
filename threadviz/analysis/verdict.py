"""Draws every finding from a recording."""

from collections.abc import Sequence
from dataclasses import replace

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.checks import bounds, control, coverage, races
from threadviz.analysis.options import Options, expected_values
from threadviz.analysis.reruns import log
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.tolerance import tolerance_for, wrong_values
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.backends.records import ArrayRecords
from threadviz.instrument import layout
from threadviz.model.finding import Finding, example_of, worst_first
from threadviz.model.kernel import Kernel, Space


def array_result(recording: Recording, view: PlacedArray, options: Options) -> ArrayResult:
    array, records = view.array, ArrayRecords(recording, view)
    expected = wrong = tolerance = None
    if array.name in options.expect:
        expected = expected_values(array.name, options.expect[array.name], view.shape)
        tolerance = tolerance_for(recording.kernel, array.dtype, expected, options.tolerance)
        wrong = wrong_values(records.values(), expected, tolerance) if recording.complete else None
    oob_writes, oob_reads = bounds.outside_counts(recording.events(array.handle, layout.FAULT))
    copied = options.copied_bytes.get(array.name)
    return ArrayResult(
        array.name,
        array.space,
        view.shape,
        array.dtype,
        block=recording.run.shown_block if array.space == Space.SHARED else None,
        stored=bool(recording.sites_with(array.handle, layout.USED, "write", "atomic")),
        oob_writes=oob_writes,
        oob_reads=oob_reads,
        width=options.widths.get(array.name),
        copied_elements=None if copied is None else min(copied // view.itemsize, view.size),
        expected=expected,
        tolerance=tolerance,
        wrong=wrong,
        records=records,
        find_strays=lambda: bounds.strays(recording, view),
    )


def _with_lead(kernel: Kernel, findings: list[Finding]) -> tuple[Finding, ...]:
    """A wrong value outranks the warning that may explain it, so it passes the reader on."""
    wraps = [finding for finding in findings if (finding.kind, finding.severity) == ("negative-index", "warning")]
    if wraps and findings[0].kind == "wrong-value" and not findings[0].hint and (span := example_of(wraps[0]).span):
        return replace(findings[0], hint=f"Look first at the negative index on {kernel.where(span)}."), *findings[1:]
    return tuple(findings)


def analyse(recording: Recording, options: Options, backend_note: str, scalar_names: Sequence[str] = ()) -> Result:
    bounds.refuse_narrow_accesses(recording)
    views = [
        view for space in (Space.GLOBAL, Space.SHARED) for view in recording.views.values() if view.array.space == space
    ]
    arrays = {view.array.name: array_result(recording, view, options) for view in views}
    context = HintContext(recording, scalar_names)
    findings = [
        *recording.kernel.warnings,
        *control.control_findings(recording),
        *bounds.bounds_findings(context),
        *races.race_findings(context, list(arrays.values())),
    ]
    if recording.complete:
        findings += coverage.coverage_findings(context, [a for a in arrays.values() if a.space == Space.GLOBAL])
        for name, nbytes in options.copied_bytes.items():
            findings += coverage.copy_findings(recording, arrays[name], nbytes)
    findings = [options.judged(finding) for finding in findings]
    findings.sort(key=worst_first)
    return Result(recording, arrays, _with_lead(recording.kernel, findings), log.printed(recording), backend_note)
