"""Judges a recording: compares its arrays with what was expected, and runs every check."""

from dataclasses import replace

from threadviz.analysis.array_flow import ArrayFlow
from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.indexing.mistaken_index import with_mistaken_index
from threadviz.analysis.causes.launch.unsuited_launch import with_launch_blamed
from threadviz.analysis.checks import run_checks, without_symptoms
from threadviz.analysis.checks.check import Evidence
from threadviz.analysis.flow.makings import with_makings
from threadviz.analysis.following.followed_values import FollowedValues, follow_values
from threadviz.analysis.options import Following, Options, TraceRequest, expected_values
from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.symptoms import with_symptoms_explained
from threadviz.analysis.tolerance import tolerance_for, wrong_values
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.errors import UnsupportedError
from threadviz.model.kernel import Space
from threadviz.model.limits import limits

_CHARACTERS_PER_VALUE = 40  # with `limits.log_length`, this bounds the printed text too


def analyse(request: TraceRequest, recording: Recording, backend_note: str, *, brief: bool = False) -> Result:
    """Judge a run by the options of its request. To explain a finding, this may run the launch again.

    A `brief` result is quicker, and enough for a map. Its findings have their kinds, severities, arrays and counts,
    but no cause is looked for and nothing is run again, so their words are not to be shown. Nor are values followed.
    """
    _refuse_narrow_accesses(recording)
    result = _unjudged(request, recording, backend_note)
    return _with_findings(result if brief else _followed(result, request.following), brief=brief)


def explained(result: Result) -> Result:
    """A brief result with its findings in full. Its values are still not followed."""
    return _with_findings(result, brief=False) if result.findings else result


def with_values_followed(result: Result) -> Result:
    """A result in full, with its values followed whatever that costs."""
    return _with_findings(_followed(result, "always"), brief=False) if result.unfollowed else result


def judged_again(result: Result, options: Options) -> Result:
    """The same run, judged by other options."""
    again = _unjudged(replace(result.request, options=options), result.recording, result.backend_note)
    return _with_findings(_with_values(again, result.followed), brief=False)


def _unjudged(request: TraceRequest, recording: Recording, backend_note: str) -> Result:
    arrays = {
        view.array.name: _array_result(recording, view, request.options)
        for space in (Space.GLOBAL, Space.SHARED)
        for view in recording.views.values()
        if view.array.space == space
    }
    return Result(request, recording, arrays, (), _printed(recording), backend_note)


def _followed(result: Result, following: Following) -> Result:
    records = [array.records for array in result.global_arrays]
    return _with_values(result, follow_values(result.recording, records, result.request.unset, following))


def _with_values(result: Result, followed: FollowedValues) -> Result:
    if followed.check is None:
        return replace(result, followed=followed)
    arrays = {name: replace(array, value_marks=followed.marks(name)) for name, array in result.arrays.items()}
    return replace(result, arrays=arrays, followed=followed)


def _with_findings(result: Result, *, brief: bool) -> Result:
    recording, options = result.recording, result.request.options
    context = HintContext(recording, [scalar.name for scalar in result.request.scalars], advises=not brief)
    found = list(run_checks(Evidence(recording, result.arrays, options, context, result.followed)))
    found = with_launch_blamed(context, found, result.global_arrays)
    judged = without_symptoms([options.judged(finding) for finding in found])
    judged = with_mistaken_index(context, judged) or judged
    result = replace(result, findings=with_symptoms_explained(judged, ArrayFlow(recording)))
    return result if brief else with_makings(result)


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
