"""Single accesses, from a second run that logs them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, cast

from threadviz.analysis.selected_threads import Threads
from threadviz.backends.logs import LoggedAccess
from threadviz.backends.placed_array import Index, PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Space
from threadviz.model.launch import WARP_SIZE, Dim3, Launch, linear, position, volume, whole_number
from threadviz.model.resources import warps_in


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
    numbers = [whole_number(item) for item in value] if isinstance(value, Iterable) else [None]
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


def selected_threads(launch: Launch, thread: Any = None, warp: Any = None, block: Any = None) -> Threads:
    """The thread, the warp or the block that a user names. With no `block`, an int `thread` is a thread ID."""
    if thread is not None and warp is not None:
        raise KernelError("Give a `thread` or a `warp`, not both.")
    if block is None and whole_number(thread) is not None:
        return Threads(*launch.locate(linear_index(thread, Dim3(launch.threads), "thread ID")))
    owner = position(linear_index(0 if block is None else block, launch.grid, "block"), launch.grid)
    if thread is not None:
        return Threads(owner, position(linear_index(thread, launch.block, "thread"), launch.block))
    if warp is None:
        return Threads(owner, position(0, launch.block), "block")
    warps = warps_in(launch.block_threads)
    if (number := whole_number(warp)) is None or not 0 <= number < warps:
        raise KernelError(f"A block has no warp {warp!r}: they run from 0 to {warps - 1}.")
    return Threads(owner, position(WARP_SIZE * number, launch.block), "warp")


def element_index(view: PlacedArray, index: Any) -> Index:
    """An index as a tuple. A flat one may lie outside the array, where it carries on along the first axis."""
    if (flat := whole_number(index)) is not None:
        rest, place = flat, []
        for length in reversed(view.shape[1:]):
            rest, along = divmod(rest, max(length, 1))
            place.append(along)
        return (rest, *reversed(place))[: len(view.shape)]
    element = _whole_numbers(index, "index")
    if len(element) != len(view.shape):
        raise KernelError(f"`{view.array.name}` has the shape {view.shape}, so {index!r} is no index into it.")
    return element


def find_view(recording: Recording, name: Any) -> PlacedArray:
    """The array that a user names, or an error that lists the names."""
    for view in recording.views.values():
        if view.array.name == name:
            return view
    names = ", ".join(view.array.name for view in recording.views.values()) or "none"
    raise KernelError(f"There is no array {name!r}. The kernel's arrays are: {names}.")


def _threads(recording: Recording, thread: Any, block: Any) -> tuple[range, int | None]:
    """The thread IDs that a user asks for, and the one linear index in each block to keep, if any."""
    launch = recording.launch
    if block is None and whole_number(thread) is not None:
        first = linear_index(thread, Dim3(launch.threads), "thread ID")
        return range(first, first + 1), None
    rank = None if thread is None else linear_index(thread, launch.block, "thread")
    if block is None:
        return range(launch.threads), rank
    return recording.threads_of(linear_index(block, launch.grid, "block")), rank


def find_accesses(recording: Recording, array: str | None, index: Any, thread: Any, block: Any) -> Accesses:
    """What `Trace.accesses` gives."""
    view = None if array is None else find_view(recording, array)
    if index is None:
        threads, rank = _threads(recording, thread, block)
        log = recording.replay.accesses(threads, view=view, rank=rank)
    else:
        view = view or _only_array(recording)
        element = element_index(view, index)
        threads, rank = _threads(recording, thread, block)
        log = recording.replay.accesses_at(view, element, threads, rank=rank)
    found = Accesses(_public(recording.launch, access) for access in log)
    found.truncated = log.truncated
    return found


def _only_array(recording: Recording) -> PlacedArray:
    views = [view for view in recording.views.values() if view.array.space in (Space.GLOBAL, Space.SHARED)]
    if len(views) != 1:
        raise KernelError("Say which array the index is of, with `array=`.")
    return views[0]


def _public(launch: Launch, access: LoggedAccess) -> Access:
    block, thread = launch.locate(access.thread)
    return Access(
        thread=thread,
        block=block,
        array=access.view.array.name,
        index=access.written_index,
        op=cast('Literal["read", "write", "atomic"]', access.site.op),
        value=access.value,
        line=access.site.span.line,
        phase=access.phase,
        in_bounds=access.in_bounds,
    )
