"""`cudaMemcpy` and `cudaMemset` in all their forms."""

from dataclasses import dataclass

import numpy as np

from threadviz.programs.host.device import symbol
from threadviz.programs.host.errors import INVALID_DIRECTION, INVALID_PITCH, INVALID_SYMBOL, INVALID_VALUE, cuda_serves
from threadviz.programs.host.heap import ON_DEVICE, ON_HOST, Allocation, Bytes
from threadviz.programs.host.process import Process

_DIRECTIONS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")
_TO_DEVICE, _TO_HOST, _ON_DEVICE, _DEFAULT = 1, 2, 3, 4


@dataclass(frozen=True)
class _Side:
    """One end of a copy, and which argument of the call gave it."""

    allocation: Allocation
    offset: int
    pitch: int
    position: int

    @property
    def on_device(self) -> bool:
        return self.allocation.space not in ("variable", "heap")

    def rows(self, process: Process, width: int, height: int) -> Bytes | None:
        """Past the end of its own memory CUDA refuses a copy. On the host it goes on, so what fits is copied."""
        data, needed = self.allocation.data, (height - 1) * self.pitch + width
        room = max(data.size - self.offset, 0) if self.offset >= 0 else 0
        if needed > room:
            effect = "It fails, and moves nothing." if self.on_device else "It would run into other memory."
            process.found(
                "copy-overrun",
                f"`{process.call.name}` (line {process.line}) covers {needed:,} bytes of "
                f"{process.argument(self.position)}, which has {room:,}. {effect}",
                "Sizes count bytes: check that this one and the allocation's both use `sizeof`.",
            )
            if self.on_device or not room:
                return None
            width = min(width, room)
            height = (room - width) // self.pitch + 1
        return np.ndarray((height, width), np.uint8, data, self.offset, (min(self.pitch, data.size), 1))


def _side(process: Process, pointer: int, pitch: int, position: int, on_device: bool | None) -> _Side | None:
    allocation, offset = process.heap.find(pointer)
    spaces = ON_DEVICE + ON_HOST if on_device is None else ON_DEVICE if on_device else ON_HOST
    if allocation and allocation.space in spaces:
        return _Side(allocation, offset, pitch, position)
    wanted = "" if on_device is None else f", where {'device' if on_device else 'host'} memory is wanted"
    hint = "The destination comes first, then the source. Check the direction too." * ("cpy" in process.call.name)
    if allocation is None or allocation.space == "symbol":
        hint = "Use `cudaMemcpyToSymbol`, `cudaMemcpyFromSymbol` or `cudaGetSymbolAddress`." if allocation else ""
    process.found(
        "invalid-pointer",
        f"`{process.call.name}` (line {process.line}) fails: {process.argument(position)} points to "
        f"{process.heap.describe(pointer)}{wanted}.",
        hint,
    )
    return None


def _sides(direction: int) -> tuple[bool | None, bool | None]:
    """Whether the target and the source must be on the device."""
    if direction == _DEFAULT:
        return None, None
    return direction in (_TO_DEVICE, _ON_DEVICE), direction in (_TO_HOST, _ON_DEVICE)


def _flat(rows: Bytes) -> Bytes:
    return rows[0] if len(rows) == 1 else rows


def _move(process: Process, target: _Side | None, source: _Side | None, width: int, height: int = 1) -> int:
    process.pending.wait()
    if target is None or source is None:
        return INVALID_VALUE
    device_first = sorted((target, source), key=lambda side: not side.on_device)  # a line shows its first finding
    rows = {side.position: side.rows(process, width, height) for side in device_first}
    to, data = rows[target.position], rows[source.position]
    if to is None or data is None:
        return INVALID_VALUE
    common = tuple(slice(min(sizes)) for sizes in zip(to.shape, data.shape, strict=True))
    to, data = _flat(to[common]), _flat(data[common])
    to[...] = data
    into, out_of = (side.on_device and side.allocation.space != "pinned" for side in (target, source))
    if into and out_of:
        process.journal.copy("on device", to, source=data, span=process.call.span)
    elif into or out_of:
        process.journal.copy("to device" if into else "to host", to if into else data, span=process.call.span)
    return 0


@cuda_serves("cudaMemcpy", "cudaMemcpyAsync")
def _copy(process: Process, target: int, source: int, size: int, direction: int, _stream: int = 0) -> int:
    if direction not in range(len(_DIRECTIONS)):
        return INVALID_DIRECTION
    if not size:
        return 0
    into, out_of = _sides(direction)
    to = _side(process, target, size, 0, into)
    return _move(process, to, to and _side(process, source, size, 1, out_of), size)


@cuda_serves("cudaMemcpy2D", "cudaMemcpy2DAsync")
def _copy_rows(process: Process, *arguments: int) -> int:
    target, target_pitch, source, source_pitch, width, height, direction = arguments[:7]
    if direction not in range(len(_DIRECTIONS)):
        return INVALID_DIRECTION
    if not width * height:
        return 0
    if error := _check_pitch(process, width, min(target_pitch, source_pitch)):
        return error
    into, out_of = _sides(direction)
    to = _side(process, target, target_pitch, 0, into)
    return _move(process, to, to and _side(process, source, source_pitch, 2, out_of), width, height)


def _check_pitch(process: Process, width: int, pitch: int) -> int:
    if width <= pitch:
        return 0
    process.found(
        "copy-overrun",
        f"`{process.call.name}` (line {process.line}) fails: its rows have {width:,} bytes, and a pitch is {pitch:,}.",
        "A pitch counts bytes, as the width does.",
    )
    return INVALID_PITCH


@cuda_serves("cudaMemcpyToSymbol", "cudaMemcpyToSymbolAsync")
def _copy_to_symbol(process: Process, *arguments: int) -> int:
    name, source, size, offset, direction = arguments[:5]
    if direction not in (_TO_DEVICE, _ON_DEVICE, _DEFAULT):
        return INVALID_DIRECTION
    if (variable := symbol(process, name, 0)) is None:
        return INVALID_SYMBOL
    target = _Side(variable, offset, size, 0)
    return size and _move(process, target, _side(process, source, size, 1, _sides(direction)[1]), size)


@cuda_serves("cudaMemcpyFromSymbol", "cudaMemcpyFromSymbolAsync")
def _copy_from_symbol(process: Process, *arguments: int) -> int:
    target, name, size, offset, direction = arguments[:5]
    if direction not in (_TO_HOST, _ON_DEVICE, _DEFAULT):
        return INVALID_DIRECTION
    if (variable := symbol(process, name, 1)) is None:
        return INVALID_SYMBOL
    source = _Side(variable, offset, size, 1)
    return size and _move(process, _side(process, target, size, 0, _sides(direction)[0]), source, size)


@cuda_serves("cudaMemset2D")
def _set_rows(process: Process, target: int, pitch: int, value: int, *shape: int) -> int:
    width, height = shape
    if not width * height:
        return 0
    if error := _check_pitch(process, width, pitch):
        return error
    side = _side(process, target, pitch, 0, on_device=True)
    rows = side.rows(process, width, height) if side else None
    if rows is None:
        return INVALID_VALUE
    rows[...] = value % 256
    if side and side.allocation.space in ON_HOST:  # only then does the host wait
        process.pending.wait()
    process.journal.copy("set", _flat(rows), span=process.call.span)
    return 0


@cuda_serves("cudaMemset", "cudaMemsetAsync")
def _set(process: Process, target: int, value: int, size: int, _stream: int = 0) -> int:
    return _set_rows(process, target, size, value, size, 1)
