"""The launches of one program, kept in bounded memory."""

from dataclasses import dataclass, replace

from threadviz.api.trace import Trace, result_of
from threadviz.model.finding import SEVERITIES, Finding
from threadviz.model.limits import limits
from threadviz.programs.report import ProgramReport

MOST_TRACES = 100
MOST_FINDINGS = 1000
"""Of each severity, so that notes cannot crowd out an error."""
MOST_OUTPUT = 1_000_000
"""Characters."""


@dataclass(frozen=True)
class _Kept:
    number: int
    trace: Trace
    nbytes: int
    first_of_its_fault: bool


class Run:
    """What the launches of a program did.

    >>> import threadviz as tv
    >>> with tv.emulate() as run:
    ...     pass
    >>> run.launches, run.traces, run.findings, run.output
    (0, [], [], '')
    """

    def __init__(self) -> None:
        self._launches = 0
        self._kept: list[_Kept] = []
        self._findings: dict[str, dict[Finding, None]] = {severity: {} for severity in SEVERITIES}
        self._output = ""
        self._account: ProgramReport | None = None

    @property
    def launches(self) -> int:
        """How many launches ran, whether or not their traces were kept."""
        return self._launches

    @property
    def traces(self) -> list[Trace]:
        """The launches in order. A long program keeps the latest, and the first to show each fault."""
        return [kept.trace for kept in self._kept]

    @property
    def findings(self) -> list[Finding]:
        """The findings of all launches, worst first. One that repeats word for word is listed once."""
        return [finding for found in self._findings.values() for finding in found]

    @property
    def output(self) -> str:
        """What was printed, up to a million characters."""
        return self._output

    def __repr__(self) -> str:
        counts = ", ".join(f"{severity}s: {len(found):,}" for severity, found in self._findings.items())
        return f"<Run, launches: {self._launches:,}, {counts}>"

    def _add_trace(self, trace: Trace) -> None:
        for finding in trace.findings:
            self._add_finding(finding)
        self._output += trace.output[: MOST_OUTPUT - len(self._output)]
        self._keep(trace)

    def _keep(self, trace: Trace) -> None:
        known = (fault_of(kept.trace) for kept in self._kept if kept.first_of_its_fault)
        first = not trace.ok and fault_of(trace) not in known
        self._kept.append(_Kept(self._launches, trace, _held_bytes(trace), first))
        self._launches += 1
        self._make_room()

    def _numbered(self) -> dict[int, Trace]:
        return {kept.number: kept.trace for kept in self._kept}

    def _conclude(self, account: ProgramReport, output: str) -> None:
        """Take a whole program's findings and traces, as they were judged at its end."""
        self._account, self._output = account, output
        self._kept = [replace(kept, trace=account.traces[kept.number]) for kept in self._kept]
        for reported in account.reported:
            self._add_finding(reported.finding)

    def _add_finding(self, finding: Finding) -> None:
        found = self._findings[finding.severity]
        if len(found) < MOST_FINDINGS:
            found.setdefault(finding)

    def _make_room(self) -> None:
        budget = limits.recorded_bytes // 8  # the next launch may need the whole limit beside these
        while len(self._kept) > MOST_TRACES or (len(self._kept) > 1 and sum(k.nbytes for k in self._kept) > budget):
            earlier = range(len(self._kept) - 1)
            del self._kept[next((at for at in earlier if not self._kept[at].first_of_its_fault), 0)]


def report_of(run: Run) -> ProgramReport | None:
    """For threadviz's own views: the timeline of a whole program. An emulation has none."""
    return run._account


def fault_of(trace: Trace) -> tuple[object, ...]:
    """Equal for two launches of one kernel that go wrong in the same places."""
    faults = ((found.kind, found.array, found.file, found.line) for found in trace.findings if found.severity != "note")
    return result_of(trace).kernel.name, frozenset(faults)


def _held_bytes(trace: Trace) -> int:
    plan = result_of(trace).recording.runner.plan
    return plan.nbytes + plan.slot_bytes + len(trace.output)
