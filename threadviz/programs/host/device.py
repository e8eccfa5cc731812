"""The one device: its figures, memory, streams and events."""

import numpy as np

from threadviz.frontends.cuda_c.ctype import Pointer, Record, numbers_in
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, MAX_GRID, WARP_SIZE
from threadviz.programs.host.errors import INVALID_DEVICE, INVALID_HANDLE, INVALID_SYMBOL, INVALID_VALUE, cuda_serves
from threadviz.programs.host.heap import Allocation, Space
from threadviz.programs.host.libc import now
from threadviz.programs.host.process import Process, serves

_MEMORY = 15 << 30
_PITCH = 512
_FIGURES = {
    **{"name": list(b"threadviz (as a Tesla T4)"), "major": 7, "minor": 5, "multiProcessorCount": 40},
    **{"totalGlobalMem": _MEMORY, "totalConstMem": 64 << 10, "l2CacheSize": 4 << 20, "memPitch": 2**31 - 1},
    **{"sharedMemPerBlock": 48 << 10, "sharedMemPerMultiprocessor": 64 << 10, "textureAlignment": _PITCH},
    **{"regsPerBlock": 1 << 16, "regsPerMultiprocessor": 1 << 16, "warpSize": WARP_SIZE},
    **{"maxThreadsPerBlock": MAX_BLOCK_THREADS, "maxThreadsDim": MAX_BLOCK, "maxGridSize": MAX_GRID},
    **{"maxThreadsPerMultiProcessor": 1024, "maxBlocksPerMultiProcessor": 16, "asyncEngineCount": 3},
    **{"clockRate": 1_590_000, "memoryClockRate": 5_001_000, "memoryBusWidth": 256},
    **dict.fromkeys(("deviceOverlap", "concurrentKernels", "canMapHostMemory", "ECCEnabled"), 1),
    **dict.fromkeys(("unifiedAddressing", "managedMemory", "concurrentManagedAccess"), 1),
}
_SPACES: dict[str, Space] = {"cudaMallocManaged": "managed", "cudaMallocHost": "pinned", "cudaHostAlloc": "pinned"}


@cuda_serves("cudaDeviceSynchronize")
def _wait(process: Process) -> None:
    process.pending.wait()


@cuda_serves("cudaSetDevice")
def _choose(_: Process, device: int) -> int:
    return INVALID_DEVICE if device else 0


@serves("cudaDeviceReset")
def _reset(process: Process) -> None:
    process.pending.wait()
    process.heap.release_all(("device", "managed", "pinned"))
    process.last_error = process.lasting_error = 0


@cuda_serves("cudaGetDeviceProperties")
def _properties(process: Process, out: int, device: int) -> int:
    if device:
        return INVALID_DEVICE
    pointer = process.call.arguments[0].type
    if not (isinstance(pointer, Pointer) and isinstance(pointer.to, Record)):
        return INVALID_VALUE
    for member in pointer.to.fields:
        data = np.array(_FIGURES.get(member.name, 0), numbers_in(member.type)[0].name).tobytes()
        process.write(out + member.offset, data.ljust(member.type.size, b"\0"))
    return 0


@cuda_serves("cudaMemGetInfo")
def _room(process: Process, free: int, total: int) -> None:
    process.put(free, _MEMORY - process.heap.device_bytes())
    process.put(total, _MEMORY)


@cuda_serves("cudaMalloc", "cudaMallocAsync", *_SPACES)
def _allocate(process: Process, out: int, size: int, _flags: int = 0) -> int:
    if not out:
        message = f"`{process.call.name}` (line {process.line}) is given a null pointer to keep the address in."
        process.found("invalid-pointer", message, "Pass the address of your pointer, as in `(void **)&p`.")
        return INVALID_VALUE
    process.put(out, size and process.allocate(size, _SPACES.get(process.call.name, "device")))
    return 0


@cuda_serves("cudaMallocPitch")
def _allocate_rows(process: Process, out: int, pitch_out: int, width: int, height: int) -> int:
    pitch = -(-width // _PITCH) * _PITCH
    pointer = pitch * height and process.allocate(pitch * height, "device")
    process.put(out, pointer)
    process.put(pitch_out, pitch)
    if pointer:
        process.journal.padding(process.heap.rest(pointer, ("device",)).reshape(height, pitch)[:, width:])
    return 0


@cuda_serves("cudaFree", "cudaFreeHost")
def _free(process: Process, pointer: int) -> int:
    (allocation, offset), name = process.heap.find(pointer), process.call.name
    process.pending.wait()
    spaces = ("device", "managed") if name == "cudaFree" else ("pinned",)
    if allocation and allocation.space in spaces and offset == 0:
        process.heap.release(pointer)
    elif pointer:
        target = "the middle of " * bool(allocation and offset) + process.heap.describe(pointer)
        process.found("invalid-pointer", f"`{name}` (line {process.line}) fails, since it is given {target}.")
        return INVALID_VALUE
    return 0


def symbol(process: Process, pointer: int, position: int) -> Allocation | None:
    """The device variable that an argument names. If there is none, that is reported."""
    allocation, offset = process.heap.find(pointer)
    if allocation and allocation.space in ("symbol", "managed") and offset == 0:
        return allocation
    process.found(
        "invalid-pointer",
        f"`{process.call.name}` (line {process.line}) fails: {process.argument(position)} is no device variable.",
        "Pass the name of a `__device__` or `__constant__` variable, with no `&` and no quotes.",
    )
    return None


@cuda_serves("cudaGetSymbolAddress")
def _address(process: Process, out: int, pointer: int) -> int:
    if (allocation := symbol(process, pointer, 1)) is None:
        return INVALID_SYMBOL
    process.put(out, process.heap.add(Allocation("device", allocation.data, allocation.origin)))
    return 0


@cuda_serves("cudaStreamCreate", "cudaStreamCreateWithFlags", "cudaEventCreate", "cudaEventCreateWithFlags")
def _create(process: Process, out: int, _flags: int = 0) -> None:
    number = len(process.events) + 1
    process.events[number] = None
    process.put(out, number)


@cuda_serves("cudaEventRecord")
def _record(process: Process, event: int, _stream: int) -> int:
    if event not in process.events:
        return INVALID_HANDLE
    process.events[event] = now(process)
    return 0


@cuda_serves("cudaEventElapsedTime")
def _elapsed(process: Process, out: int, first: int, last: int) -> int:
    start, end = process.events.get(first), process.events.get(last)
    if start is None or end is None:
        return INVALID_HANDLE
    process.put(out, (end - start) / 1e6, "float32")
    return 0
