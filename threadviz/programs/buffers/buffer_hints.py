"""Hints for a launch's findings that only the program can give: how a buffer was allocated, and what was put in it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording.words import counted
from threadviz.model.finding import Finding, Kind, example_of
from threadviz.model.marks import Mark
from threadviz.programs.buffers.device_buffers import DeviceBuffer, Fill

Hints = Mapping[tuple[Kind, str | None], str]
"""By the kind and the array of the findings that they are for."""

_POINTER_BYTES = 8


def buffer_hints(result: Result, buffers: Mapping[str, DeviceBuffer]) -> Hints:
    """The hints for a launch's findings about `buffers`, which must still be as the launch found them."""
    hints: dict[tuple[Kind, str | None], str] = {}
    for finding in result.findings:
        if finding.array is None or finding.array not in buffers:
            continue
        array, buffer, hint = result.arrays[finding.array], buffers[finding.array], ""
        if finding.kind == "uninitialized-read" and not buffer.is_set:
            hint = _why_unset(result, finding, array, buffer)
        elif finding.kind == "out-of-bounds" and result.kernel.language == "c":
            hint = _allocated_in_elements(result, array, buffer)
        if hint:
            hints.setdefault((finding.kind, finding.array), hint)
    return hints


def with_hints(result: Result, hints: Hints) -> Result:
    """The result, with these hints in place of its own. A finding that is allowed gets none."""
    if not hints:
        return result
    findings = (replace(each, hint=hints.get((each.kind, each.array), each.hint)) for each in result.findings)
    return replace(result, findings=tuple(map(result.request.options.judged, findings)))


def _allocated_in_elements(result: Result, array: ArrayResult, buffer: DeviceBuffer) -> str:
    if array.view.itemsize == 1 or buffer.nbytes not in _integers(result):
        return ""
    return (
        f"{buffer.origin} allocates {counted(buffer.nbytes, 'byte')}, which is room for "
        f"{counted(array.size, 'element')}, and the kernel is given {buffer.nbytes:,} too. {_use_sizeof(array)}"
    )


def _integers(result: Result) -> list[int]:
    return [int(value) for value in result.recording.scalars if isinstance(value, np.integer)]


def _use_sizeof(array: ArrayResult) -> str:
    return f"The size is in bytes, not elements: multiply it by `sizeof` one element, which is {array.view.itemsize}."


def _why_unset(result: Result, finding: Finding, array: ArrayResult, buffer: DeviceBuffer) -> str:
    start = f"`{array.name}` comes from {buffer.origin}, which does not clear it"
    index = example_of(finding).index
    flat = int(np.ravel_multi_index(index, array.shape, mode="clip")) if index else 0
    if buffer.row_bytes and flat * array.view.itemsize % buffer.row_bytes[1] >= buffer.row_bytes[0]:
        width, pitch = buffer.row_bytes
        return (
            f"That is padding. {buffer.origin} gives rows of {width:,} bytes that start {pitch:,} bytes apart: "
            "step from row to row by the pitch, not by the width."
        )
    if copy := buffer.last_unset_copy:
        return f"{copy.call} copied it from the memory of {copy.source}, where nothing had set it."
    fill, store = buffer.last_fill, buffer.last_store
    if fill and (advice := _wrong_size(result, array, buffer, fill)):
        return f"{fill.call} covers only {fill.nbytes:,} of the {buffer.nbytes:,} bytes of `{array.name}`. {advice}"
    if store:
        return f"{start}, and `{store.kernel}` stored to only some of it. {store.advice}".rstrip()
    if fill:
        return f"{start}, and {_coverage(result, array, buffer, fill)}."
    if buffer.set_bytes:
        return f"{start}, and host code has set only {buffer.set_bytes // array.view.itemsize:,} of its elements."
    if array.has(flat, Mark.WRITTEN):
        return f"{start}, and the kernel updates what is there. {_how_to_clear(result, buffer)}"
    if buffer.is_managed:
        return f"{start}, and nothing has stored to it. Fill it on the host before the launch."
    return f"{start}, and the data is never copied to it. {_how_to_copy(result)}"


def _wrong_size(result: Result, array: ArrayResult, buffer: DeviceBuffer, fill: Fill) -> str:
    """The advice for a size in C that is evidently something else than a count of bytes."""
    if result.kernel.language != "c" or fill.nbytes != buffer.set_bytes:
        return ""
    if array.view.itemsize > 1 and fill.nbytes in (array.size, *_integers(result)):
        return _use_sizeof(array)
    if fill.nbytes == _POINTER_BYTES:
        return "If the size is `sizeof` a pointer, that is not the size of what it points to."
    if fill.nbytes == array.view.itemsize:
        return "That is one element: multiply the size by their number."
    return ""


def _coverage(result: Result, array: ArrayResult, buffer: DeviceBuffer, fill: Fill) -> str:
    unit, noun = (1, "bytes") if result.kernel.language == "c" else (array.view.itemsize, "elements")
    share = f"only {buffer.set_bytes // unit:,} of its {buffer.nbytes // unit:,} {noun}"
    if fill.nbytes == buffer.set_bytes:
        return f"{fill.call} covers {share}"
    return f"{share} have been set, the last of them by {fill.call}"


def _how_to_clear(result: Result, buffer: DeviceBuffer) -> str:
    if result.kernel.language == "python":
        return "Make it with `cuda.to_device` instead, from `np.zeros(...)` or from its starting values."
    if buffer.is_managed:
        return "Set it on the host before the launch, or clear it with `cudaMemset`."
    return "Clear it with `cudaMemset` before the launch, or copy its starting values there with `cudaMemcpy`."


def _how_to_copy(result: Result) -> str:
    if result.kernel.language == "python":
        return "Copy it there before the launch, with `cuda.to_device` or `copy_to_device`."
    return "Copy it there before the launch, with `cudaMemcpy(..., cudaMemcpyHostToDevice)`."
