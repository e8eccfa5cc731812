"""Tells a warm-up on memory that nothing has set, whose results are thrown away, from a launch that spoils the answer.

All that such a launch stores is tainted, and so is all that a later launch stores once it has read any of that. If none
of it is ever seen, the read does no harm. It is then only a note, provided that it looks intended: the kernel is
launched again on memory that is set, or the program is a benchmark.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

import numpy as np

from threadviz.analysis.result import Result
from threadviz.backends.flow.checking import Source, Use
from threadviz.model.finding import Finding
from threadviz.model.marks import Mark, has
from threadviz.model.mask import Bools
from threadviz.programs.buffers.byte_marks import BufferView, ByteMarks
from threadviz.programs.buffers.history import History
from threadviz.programs.buffers.short_grids import LaunchArray
from threadviz.programs.report import LaunchLabel, Reported

_MOST_SUSPECTS = 16
_EXCUSE = "Nothing uses what this launch stores, so it counts as a warm-up or a benchmark."


def unset_reads(result: Result) -> list[Finding]:
    """A launch's findings about unset arguments, unless it does more with them than store: a wild index may crash."""
    faults = result.followed.faults(Source.UNSET_GLOBAL)
    if not faults or any(fault.use == Use.INDEX for fault in faults):
        return []
    return [
        each for each in result.findings if each.kind == "uninitialized-read" and each.array in result.request.unset
    ]


@dataclass
class _Suspect:
    """The launches of one kernel that have the same reads of unset memory."""

    findings: Sequence[Finding]
    first: LaunchLabel
    times: int = 0
    tainted: WeakKeyDictionary[History, ByteMarks] = field(default_factory=WeakKeyDictionary)
    is_seen: bool = False
    """Whether something that is tainted has reached the host, or has gone where it is not followed."""
    is_run_again: bool = False

    def is_tainted(self, history: History, view: BufferView, elements: Bools | None) -> bool:
        marks = self.tainted.get(history)
        return marks is not None and marks.any(view, elements)

    def taint(self, history: History, used: LaunchArray) -> None:
        self.is_seen |= history.results is None
        if history not in self.tainted:
            self.tainted[history] = ByteMarks(history.nbytes)
        self.tainted[history].set(used.view, used.written)

    def overwrite(self, history: History, view: BufferView, elements: Bools | None) -> None:
        if marks := self.tainted.get(history):
            marks.clear(view, np.True_ if elements is None else elements)
            if not marks.bytes.any():
                del self.tainted[history]


class WarmUps:
    """Follows what becomes of the results of the launches that read unset memory."""

    def __init__(self) -> None:
        self._suspects: dict[tuple[str, tuple[Finding, ...]], _Suspect] = {}

    def add_launch(
        self, label: LaunchLabel, result: Result, buffers: Mapping[History, list[LaunchArray]]
    ) -> Sequence[Finding]:
        """Take note of a launch. Gives those of its findings that have to wait."""
        findings = tuple(unset_reads(result))
        key, own = (label.kernel, findings), None
        if findings and (key in self._suspects or len(self._suspects) < _MOST_SUSPECTS):
            own = self._suspects.setdefault(key, _Suspect(findings, label))
            own.times += 1
        arrays = [(history, used) for history, views in buffers.items() for used in views]
        for suspect in self._unseen():
            if suspect.first.kernel == label.kernel and not findings:
                suspect.is_run_again = True
            is_spoiled = suspect is own or any(
                suspect.is_tainted(history, used.view, has(used.array.marks, Mark.READ | Mark.ATOMIC))
                for history, used in arrays
                if history in suspect.tainted
            )
            suspect.is_seen |= is_spoiled and (bool(result.output) or len(arrays) < len(result.global_arrays))
            for history, used in arrays:
                if used.array.stored and is_spoiled:
                    suspect.taint(history, used)
                elif used.array.stored:
                    suspect.overwrite(history, used.view, used.written)
        return findings if own else ()

    def add_read(self, history: History, view: BufferView, elements: Bools | None = None) -> None:
        """Take note of a read by the host or by a copy, of some `elements` of a view or else of all."""
        for suspect in self._unseen():
            suspect.is_seen = suspect.is_tainted(history, view, elements)

    def add_fill(self, history: History, view: BufferView, elements: Bools | None = None) -> None:
        for suspect in self._unseen():
            suspect.overwrite(history, view, elements)

    def holds(self, finding: Finding) -> bool:
        """Whether a finding is one that waits here."""
        return any(finding in suspect.findings for suspect in self._suspects.values())

    def findings(self, *, is_timed: bool) -> Iterator[Reported]:
        """Those that have waited, as they stand now."""
        for suspect in self._suspects.values():
            is_excused = not suspect.is_seen and (suspect.is_run_again or is_timed)
            for finding in suspect.findings:
                judged = replace(finding, severity="note", hint=_EXCUSE) if is_excused else finding
                yield Reported(judged, suspect.first, suspect.times)

    def _unseen(self) -> list[_Suspect]:
        return [suspect for suspect in self._suspects.values() if not suspect.is_seen]
