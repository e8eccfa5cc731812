"""Single accesses, from a second run that logs them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from threadviz.analysis import places
from threadviz.analysis.reruns import log
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.backends.runner import Probe
from threadviz.model.errors import KernelError
from threadviz.model.kernel import OUTSIDE, Space
from threadviz.model.launch import Dim3, linear, volume, whole_number


@dataclass(frozen=True)
class Access:
    """One read, write or atomic. `value` is what was read, what was stored, or the atomic's operand.

    `phase` counts the barriers that the thread had passed.
    """

    thread: Dim3
    block: Dim3
    array: str
    index: tuple[int, ...]
    op: Literal["read", "write", "atomic"]
    value: Any
    line: int
    phase: int
    in_bounds: bool


class Accesses(list[Access]):
    """A list of accesses. If it is `truncated`, there were more than `limits.log_length`."""

    truncated = False


def _whole_numbers(value: Any, name: str) -> tuple[int, ...]:
    numbers = [whole_number(part) for part in value] if isinstance(value, Iterable) else [None]
    if None in numbers:
        raise KernelError(f"{name} must be a whole number or a tuple of them, not {value!r}.")
    return cast("tuple[int, ...]", tuple(numbers))


def linear_index(value: Any, size: Dim3, name: str) -> int:
    """A thread or a block, given by its linear index or as (x, y, z)."""
    if (number := whole_number(value)) is not None:
        if 0 <= number < volume(size):
            return number
    elif len(place := _whole_numbers(value, name)) <= 3 and all(0 <= p < n for p, n in zip(place, size, strict=False)):
        return linear(Dim3(*(*place, 0, 0, 0)[:3]), size)
    raise KernelError(f"The launch has no {name} {value!r}: they run from 0, and there are {tuple(size)}.")


def _element(view: PlacedArray, index: Any) -> tuple[int, ...]:
    if (flat := whole_number(index)) is not None:
        rest, place = flat, []
        for length in reversed(view.shape[1:]):
            rest, position = divmod(rest, max(length, 1))
            place.append(position)
        return (rest, *reversed(place))[: len(view.shape)]
    element = _whole_numbers(index, "index")
    if len(element) != len(view.shape):
        raise KernelError(f"`{view.array.name}` has the shape {view.shape}, so {index!r} is no index into it.")
    return element


def find_view(recording: Recording, name: Any) -> PlacedArray:
    for view in recording.views.values():
        if view.array.name == name:
            return view
    names = ", ".join(view.array.name for view in recording.views.values()) or "none"
    raise KernelError(f"There is no array {name!r}. The kernel's arrays are: {names}.")


def _threads(recording: Recording, thread: Any, block: Any) -> tuple[range, int | None]:
    launch = recording.launch
    if block is None and whole_number(thread) is not None:
        first = linear_index(thread, Dim3(launch.threads), "thread ID")
        return range(first, first + 1), None
    rank = None if thread is None else linear_index(thread, launch.block, "thread")
    if block is None:
        return range(launch.threads), rank
    return log.block_threads(recording, linear_index(block, launch.grid, "block")), rank


def find_accesses(recording: Recording, array: str | None, index: Any, thread: Any, block: Any) -> Accesses:
    views = [view for view in recording.views.values() if view.array.space <= Space.SHARED]
    if array is not None:
        views = [find_view(recording, array)]
    ranges = dict.fromkeys((view.array.handle for view in views), log.EVERYWHERE)
    element = None
    if index is not None:
        if len(views) != 1:
            raise KernelError("Say which array the index is of, with `array=`.")
        element = _element(views[0], index)
        if abs(offset := views[0].offset_of(element)) > 2**62:
            return Accesses()
        ranges = dict(log.element_ranges(recording, views[0], offset))
    run = recording.runner.run(probe=Probe(ranges, *_threads(recording, thread, block)))
    rows = log.entries(recording, run.log)

    indices = {
        handle: places.indices_at(recording.views[handle], rows["offset"]) for handle in np.unique(rows["array"])
    }
    exists = element is None or places.inside(views[0], np.array([element]))[0]
    found = Accesses()
    found.truncated = not run.log_is_whole
    for number, row in enumerate(rows):
        view, site, in_bounds = recording.views[row["array"]], recording.sites[row["site"]], not row["status"] & OUTSIDE
        written = not in_bounds and places.has_subscripts(view, site)
        place = tuple((row["index"][: site.axes] if written else indices[row["array"]][number]).tolist())
        if element is None or place == element if not in_bounds else exists:  # a[0, 9] may have the offset of a[1, 1]
            in_grid, in_block = recording.launch.locate(row["thread"])
            op = cast('Literal["read", "write", "atomic"]', site.op)
            value, phase = log.value_of(row, site), int(row["phase"])
            found.append(Access(in_block, in_grid, view.array.name, place, op, value, site.span.line, phase, in_bounds))
    return found
