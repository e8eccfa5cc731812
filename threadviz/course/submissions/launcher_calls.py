"""Calls a student's launcher with a case's arguments, and judges what it leaves in the arrays."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.causes.context import without_advice
from threadviz.analysis.options import Options
from threadviz.analysis.result import Result
from threadviz.analysis.tolerance import tolerance_for, within, wrong_values
from threadviz.analysis.verdict import judged_again
from threadviz.analysis.wording.words import counted, number
from threadviz.course.attempt import Attempt, Output, Reading
from threadviz.course.case import Case, junk_for
from threadviz.course.submissions.matching import Matching
from threadviz.course.submissions.submission import Call, CallJournal, Launcher, Submission
from threadviz.model.errors import BackendError, KernelError
from threadviz.model.finding import Finding
from threadviz.model.source import Span
from threadviz.programs.launching import Launched
from threadviz.programs.report import ProgramReport, Reported
from threadviz.programs.run_file import follow_program

Outputs = Mapping[str, NDArray[Any]]

# These warn that results may be incomplete, which a comparison of all the results settles. Scratch memory may have
# room to spare.
_SETTLED_BY_VALUES = ("unwritten", "unread", "unused-array", "partial-copy")


class _SpoilingJournal(CallJournal):
    """Puts junk in place of whatever a launch has stored."""

    def launched(self, launched: Launched, span: Span | None) -> list[Finding]:
        for name, memory in launched.buffers.items():
            if launched.result.arrays[name].stored:
                memory[...] = junk_for(memory, memory)
        return super().launched(launched, span)


class _Called(NamedTuple):
    journal: CallJournal
    report: ProgramReport
    outputs: Outputs
    """By the exercise's names. There are none if the call did not return."""

    @property
    def is_misfit(self) -> bool:
        """Whether the host code went wrong, as it does when its arrays are in the other kind of memory."""
        in_host_code = (each for each in self.report.faults if each.origin is None)
        return bool(self.report.error) or any(each.finding.kind not in _SETTLED_BY_VALUES for each in in_host_code)


class LauncherCall(Reading):
    def __init__(self, submission: Submission, launcher: Launcher, matching: Matching) -> None:
        self._submission, self._launcher, self._matching = submission, launcher, matching
        self.note = f"The exercise calls your `{launcher.name}({', '.join(matching.values())})`."

    def _run(self, case: Case, backend: str) -> Attempt:
        journal, report, outputs = self._called(case, backend, CallJournal)
        launches = [each.result for each in journal.results]
        compared = {name: _compared(case, name, values, launches) for name, values in outputs.items()}
        wrong = [_wrong_value(case, name, output) for name, output in compared.items() if output.wrong.any()]
        faults = [each for each in report.faults if not _is_excused(each, case, journal, values_are_right=not wrong)]
        reasons = [each.finding.message for each in faults]
        if report.status or not outputs:
            reasons.append(f"`{self._launcher.name}` ends the program.")
        if wrong and not launches:
            reasons.append(f"`{self._launcher.name}` launches no kernel.")
        shown = _shown(case, launches, outputs, faults)
        if shown and not shown.ok and not reasons and wrong:
            reasons.append(shown.findings[0].message)
        fault = report.error or next(iter([*reasons, *wrong]), None)
        return Attempt(case, fault, shown, launches, [each.tolerance for each in compared.values()], compared)

    def objection(self, attempt: Attempt, backend: str) -> str | None:
        """The results must depend on what the launches store."""
        case, outputs = attempt.case, {name: output.values for name, output in attempt.outputs.items()}
        changed = {name: values for name, values in outputs.items() if not _equal(values, case.values[name])}
        with without_advice():
            spoilt = self._called(case, backend, _SpoilingJournal).outputs
        if any(name in spoilt and _equal(spoilt[name], values) for name, values in changed.items()):
            return "host code computes them, and no kernel does"
        return None

    def _called(self, case: Case, backend: str, journal_type: type[CallJournal]) -> _Called:
        """The call with the arrays in the kind of memory that the launcher takes."""
        calls = []
        for on_host in self._submission.memories(self._launcher):
            calls.append(self._call(case, backend, journal_type, on_host=on_host))
            if not calls[-1].is_misfit:
                return calls[-1]
        return calls[0]

    def _call(self, case: Case, backend: str, journal_type: type[CallJournal], *, on_host: bool) -> _Called:
        values = {own: case.values[name] for own, name in self._matching.items()}
        # A host's stores to its own memory are not recorded, so there the junk in an array has to show by itself.
        unset = [own for own, name in self._matching.items() if name in case.problem.unset and not on_host]
        call = Call(self._launcher, values, unset, on_host)
        journal, outputs = journal_type(call, backend), dict[str, NDArray[Any]]()

        def program(_: object) -> int:
            status = self._submission.run(call, journal)
            outputs.update(self._outputs(case, journal))
            return status

        run, error = follow_program(self._launcher.name, program, journal)
        if isinstance(error, BackendError):
            raise error
        return _Called(journal, run.report, outputs)

    def _outputs(self, case: Case, journal: CallJournal) -> Outputs:
        """An output that the launcher was not given, or has left alone, may be one that it returns."""
        given = [name for name in self._matching.values() if name in case.array_names]
        left = {
            name: memory.view(case.values[name].dtype).reshape(case.values[name].shape)
            for name, memory in zip(given, journal.arrays, strict=False)
        }
        untouched = [name for name in case.problem.expect if name not in left or _equal(left[name], case.values[name])]
        for name, returned in zip(untouched, journal.returned, strict=False):
            if returned.size == case.values[name].size and (returned.ndim or name not in left):
                left[name] = returned.reshape(case.expected(name).shape) if returned.ndim < 2 else returned
        for name in case.problem.expect:
            if name not in left or left[name].shape != case.values[name].shape:
                shape = case.values[name].shape
                raise KernelError(f"`{self._launcher.name}` must take `{name}`, or return it in the shape {shape}.")
        return {name: left[name] for name in case.problem.expect}


def _equal(one: NDArray[Any], other: NDArray[Any]) -> bool:
    return one.size == other.size and one.dtype == other.dtype and one.tobytes() == other.tobytes()


def _compared(case: Case, name: str, values: NDArray[Any], launches: Sequence[Result]) -> Output:
    wanted, given = case.expected(name), case.problem.tolerance
    tolerances = [tolerance_for(result.kernel, case.values[name].dtype, wanted, given) for result in launches]
    tolerance = max((each for each in tolerances if each is not None), default=None)
    return Output(values, wrong_values(values, wanted, tolerance), tolerance)


def _wrong_value(case: Case, name: str, output: Output) -> str:
    wrong = np.argwhere(output.wrong)
    index = tuple(wrong[0].tolist())
    got, wanted = (number(values[index].item()) for values in (output.values, case.expected(name)))
    return (
        f"`{name}` has {counted(len(wrong), 'wrong value')} in the end. `{name}[{', '.join(map(str, index))}]` is "
        f"{got} and should be {wanted}{within([output.tolerance])}."
    )


def _is_excused(fault: Reported, case: Case, journal: CallJournal, *, values_are_right: bool) -> bool:
    finding = fault.finding
    is_hosts_loss = finding.kind == "lost-value" and (fault.in_host_code or fault.origin is None)
    if values_are_right and (finding.kind in _SETTLED_BY_VALUES or is_hosts_loss):
        return True
    names = [finding.array]
    if fault.launch is not None:  # the exercise's name for an array is that of the same parameter of its starter
        own = [array.name for array in journal.results[fault.launch].result.global_arrays]
        names += [name for name, its in zip(case.array_names, own, strict=False) if its == finding.array]
    return any(Options(allow=case.problem.allow).allows(replace(finding, array=name)) for name in names)


def _holders(result: Result, outputs: Outputs) -> Iterator[tuple[str, str]]:
    """Each output that a launch left as it is in the end, with the kernel's name for it."""
    for name, values in outputs.items():
        stored = (array for array in result.global_arrays if array.stored)
        if own := next((array.name for array in stored if _equal(array.records.values(), values)), None):
            yield name, own


def _shown(case: Case, launches: Sequence[Result], outputs: Outputs, faults: Sequence[Reported]) -> Result | None:
    """The launch of the first fault, or else the last to store an output. Its outputs are compared with the target."""
    if not launches:
        return None
    last = next((each for each in reversed(launches) if any(_holders(each, outputs))), launches[-1])
    result = launches[faults[0].launch] if faults and faults[0].launch is not None else last
    expect, widths = {}, {}
    for name, own in _holders(result, outputs):
        expect[own] = case.expected(name).reshape(result.arrays[own].shape)
        if width := case.width(name):
            widths[own] = width
    upheld = {each.finding.kind for each in faults} | {"wrong-value"}
    allow = tuple({each.kind for each in result.findings if each.severity != "note"} - upheld)
    return judged_again(result, Options(expect, case.problem.tolerance, allow, widths))
