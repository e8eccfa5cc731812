"""Gives the findings of a launch the causes that the program shows, in place of what the kernel alone suggests."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from threadviz.analysis.array_flow import ArrayFlow
from threadviz.analysis.result import Result
from threadviz.analysis.symptoms import with_symptoms_explained
from threadviz.model.cause import Cause
from threadviz.model.finding import Finding, Kind, cause_of, example_of, is_symptom, with_cause
from threadviz.programs.buffers.device_buffers import DeviceBuffer, buffer_of
from threadviz.programs.causes.arguments import crossed_arguments, swapped_buffers
from threadviz.programs.causes.pitch import wrong_row_step
from threadviz.programs.causes.scene import Scene
from threadviz.programs.causes.sizes import small_allocation, small_shared_memory
from threadviz.programs.causes.unset import why_unset

Causes = Mapping[tuple[Kind, str | None], Cause]
"""By the kind and the array of the findings that they are for."""

_FOUND_LATE = ("out-of-bounds", "unwritten", "unread")  # what comes after a read cannot be why that was of unset memory
_OF_BUFFERS = (*_FOUND_LATE, "uninitialized-read")


def program_causes(scene: Scene) -> Causes:
    faults = [finding for finding in scene.result.findings if finding.severity != "note"]
    if not faults:
        return {}
    of_all = swapped_buffers(scene) or crossed_arguments(scene)
    of_rows = wrong_row_step(scene)
    causes: dict[tuple[Kind, str | None], Cause] = {}
    for finding in faults:
        key = finding.kind, finding.array
        if key not in causes and (cause := of_all or _cause(scene, finding, of_rows)):
            causes[key] = cause
    return causes


def _cause(scene: Scene, finding: Finding, of_rows: Mapping[str, Cause]) -> Cause | None:
    name = finding.array or ""
    if name not in scene.buffers:
        return None if is_symptom(finding) else small_shared_memory(scene, cause_of(finding))
    buffer = scene.buffers[name]
    if name in of_rows:
        buffer.slips |= dict.fromkeys(_OF_BUFFERS, of_rows[name])
    rules = {"out-of-bounds": small_allocation, "uninitialized-read": why_unset}
    known = buffer.slips.get(finding.kind)
    return known or (rules[finding.kind](scene, finding, buffer) if finding.kind in rules else None)


def with_causes(result: Result, causes: Causes) -> Result:
    """The result, with these causes in place of its own. A finding that is allowed gets none."""
    if not causes:
        return result
    findings = (with_cause(each, causes.get((each.kind, each.array))) for each in result.findings)
    judged = map(result.request.options.judged, findings)
    return replace(result, findings=with_symptoms_explained(judged, ArrayFlow(result.recording)))


class LateCauses:
    """Remembers which buffer each fault was about, for the slips that come to light after its launch."""

    def __init__(self) -> None:
        self._slips: dict[Hashable, Mapping[Kind, Cause]] = {}

    def add(self, result: Result, memory: Mapping[str, NDArray[Any]]) -> None:
        for finding in result.findings:
            is_of_buffer = finding.kind in _FOUND_LATE and finding.array in memory
            buffer: DeviceBuffer | None = buffer_of(memory[finding.array or ""]) if is_of_buffer else None
            if buffer:
                self._slips.setdefault(_place(finding), buffer.slips)

    def explained(self, finding: Finding) -> Finding:
        if finding.severity == "note":
            return finding
        return with_cause(finding, self._slips.get(_place(finding), {}).get(finding.kind))


def _place(finding: Finding) -> Hashable:
    return finding.kind, finding.array, example_of(finding).span
