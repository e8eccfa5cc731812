"""CUDA's calls that allocate and free memory, and that find a device variable."""

from threadviz.model import tesla_t4
from threadviz.model.pointers import HIGHEST_OFFSET
from threadviz.programs.buffers.device_buffers import allocated, buffer_of
from threadviz.programs.runtime.errors import (
    INVALID_SYMBOL,
    INVALID_VALUE,
    OUT_OF_MEMORY,
    CudaError,
    answer,
    cuda_serves,
)
from threadviz.programs.runtime.footprint import Footprint
from threadviz.programs.runtime.heap import ON_DEVICE, Allocation, MemoryKind
from threadviz.programs.runtime.process import Process
from threadviz.programs.runtime.streams import stream_of

_HOST_MEMORY = HIGHEST_OFFSET  # half a terabyte, which is as far as a pointer reaches
_ATTACH_GLOBAL, _ATTACH_HOST = 1, 2  # the flags of `cudaMallocManaged`
_HOST_FLAGS = 15  # the bits of all the flags that `cudaHostAlloc` knows


def _allocate(process: Process, out: int, size: int, space: MemoryKind) -> int:
    answer(process, out, 0)
    if size > (tesla_t4.GLOBAL_BYTES - process.heap.device_bytes() if space == "device" else _HOST_MEMORY):
        message = f"{process.subject} asks for {size:,} bytes, which is more than is free, and gives a null pointer."
        if size >= 2**63:
            process.found("invalid-pointer", message, "The size may be negative, or an `int` that has overflowed.")
        else:  # a program may try a size, and then a smaller one
            process.found("invalid-pointer", message, severity="note")
        raise CudaError(OUT_OF_MEMORY)
    pointer = process.allocate(size, space) if size else 0
    # Memory that the host can set unseen counts as set.
    if pointer and (space == "device" or (space == "managed" and process.heap.follows_host)):
        allocated(process.heap.rest(pointer, ON_DEVICE), process.host_call, is_managed=space == "managed")
    answer(process, out, pointer)
    return pointer


@cuda_serves("cudaMalloc")
def _allocate_on_device(process: Process, out: int, size: int) -> None:
    _allocate(process, out, size, "device")


@cuda_serves("cudaMallocAsync")
def _allocate_in_stream(process: Process, out: int, size: int, stream: int) -> None:
    stream_of(process, stream, 2)
    process.pooled.add(_allocate(process, out, size, "device"))


@cuda_serves("cudaMallocManaged")
def _allocate_managed(process: Process, out: int, size: int, flags: int) -> None:
    if flags not in (_ATTACH_GLOBAL, _ATTACH_HOST):
        raise CudaError(INVALID_VALUE)
    _allocate(process, out, size, "managed")


@cuda_serves("cudaMallocHost", "cudaHostAlloc")
def _allocate_pinned(process: Process, out: int, size: int, flags: int) -> None:
    if flags & ~_HOST_FLAGS:
        raise CudaError(INVALID_VALUE)
    _allocate(process, out, size, "pinned")


@cuda_serves("cudaMallocPitch")
def _allocate_rows(process: Process, out: int, pitch_out: int, width: int, height: int) -> None:
    if width > tesla_t4.GLOBAL_BYTES:
        raise CudaError(INVALID_VALUE)
    pitch = -(-width // tesla_t4.ALIGNMENT) * tesla_t4.ALIGNMENT
    answer(process, pitch_out, pitch)
    if pointer := _allocate(process, out, pitch * height, "device"):
        rows = process.heap.rest(pointer, ("device",)).reshape(height, pitch)
        process.journal.padded(rows[:, width:])
        if buffer := buffer_of(rows):
            buffer.row_bytes = width, pitch


@cuda_serves("cudaMemGetInfo")
def _room(process: Process, free: int, total: int) -> None:
    for out, nbytes in ((free, tesla_t4.GLOBAL_BYTES - process.heap.device_bytes()), (total, tesla_t4.GLOBAL_BYTES)):
        if out:
            answer(process, out, nbytes)


def _freeable(process: Process, pointer: int, spaces: tuple[MemoryKind, ...]) -> Allocation:
    allocation, offset = process.heap.find(pointer)
    if allocation and allocation.dynamic and allocation.space in spaces and offset == 0:
        return allocation
    target = process.heap.describe(pointer)
    if allocation and offset:
        target = f"the middle of {target}"
    process.found("invalid-pointer", f"{process.subject} fails, since it is given {target}.")
    raise CudaError(INVALID_VALUE)


def report_wrong_free(process: Process, pointer: int) -> None:
    """Report a `free` or a `delete` of what neither `malloc` nor `new` gave."""
    allocation, offset = process.heap.find(pointer)
    target = process.heap.describe(pointer)
    if allocation and offset:
        target = f"the middle of {target}"
    right = {"device": "cudaFree", "managed": "cudaFree", "pinned": "cudaFreeHost"}
    hint = f"Use `{right[allocation.space]}`." if allocation and allocation.space in right else ""
    process.found(
        "invalid-pointer",
        f"Line {process.place} frees {target}, but only what `malloc` or `new` gave can be freed so.",
        hint,
    )


def _release(process: Process, pointer: int) -> None:
    process.pending.forget(pointer)
    process.pooled.discard(pointer)
    process.heap.release(pointer)


@cuda_serves("cudaFree", "cudaFreeHost")
def _free(process: Process, pointer: int) -> None:
    if pointer:
        _freeable(process, pointer, ("device", "managed") if process.call.name == "cudaFree" else ("pinned",))
        if pointer not in process.pooled:
            process.pending.wait()
        _release(process, pointer)


@cuda_serves("cudaFreeAsync")
def _free_in_stream(process: Process, pointer: int, handle: int) -> None:
    stream = stream_of(process, handle, 1)
    if pointer:
        data = _freeable(process, pointer, ("device", "managed")).data
        work = process.pending.ordering.submit(stream, process.call.span, process.call.name)
        process.pending.catch_up()
        process.pending.used(work, pointer, process.argument(0), "write", Footprint(0, data.size), data)
        _release(process, pointer)


@cuda_serves("cudaHostGetDevicePointer")
def _mapped(process: Process, out: int, pointer: int, _flags: int) -> None:
    allocation, _ = process.heap.find(pointer)
    if allocation is None or allocation.space not in ON_DEVICE:
        message = f"{process.subject} fails, since it is given {process.heap.describe(pointer)}."
        process.found("invalid-pointer", message, "Allocate it with `cudaHostAlloc`.")
        raise CudaError(INVALID_VALUE)
    answer(process, out, pointer)


def symbol(process: Process, pointer: int, position: int) -> Allocation:
    """The device variable that an argument names. If there is none, that is reported, and the call fails."""
    allocation, offset = process.heap.find(pointer)
    if allocation and allocation.space in ("symbol", "managed") and not allocation.dynamic and offset == 0:
        return allocation
    process.found(
        "invalid-pointer",
        f"{process.subject} fails: {process.argument(position)} is no device variable.",
        "Pass the name of a `__device__` or `__constant__` variable, with no `&` and no quotes.",
    )
    raise CudaError(INVALID_SYMBOL)


@cuda_serves("cudaGetSymbolAddress")
def _address(process: Process, out: int, pointer: int) -> None:
    variable = symbol(process, pointer, 1)
    if variable.space == "symbol":
        pointer = process.heap.add(Allocation("device", variable.data, variable.origin))
    answer(process, out, pointer)


@cuda_serves("cudaGetSymbolSize")
def _size(process: Process, out: int, pointer: int) -> None:
    answer(process, out, symbol(process, pointer, 1).data.size)
