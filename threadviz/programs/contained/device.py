"""The one device, a Tesla T4: its figures, and its reset."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from threadviz.frontends.cuda_c.ctype import Pointer, Record, numbers_in
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, MAX_GRID, WARP_SIZE
from threadviz.model.limits import limits, most_shared_bytes
from threadviz.model.pointers import pointer_bits
from threadviz.programs.contained.errors import INVALID_DEVICE, CudaError, answer, cuda_serves, require_room
from threadviz.programs.contained.process import Process

MEMORY = 15 << 30
PITCH = 512
MULTIPROCESSOR_THREADS, MULTIPROCESSOR_BLOCKS = 1024, 16

_FIGURES = {
    **{"name": list(b"threadviz (as a Tesla T4)"), "major": 7, "minor": 5, "multiProcessorCount": 40},
    **{"totalGlobalMem": MEMORY, "totalConstMem": 64 << 10, "l2CacheSize": 4 << 20, "memPitch": 2**31 - 1},
    **{"textureAlignment": PITCH, "surfaceAlignment": PITCH, "texturePitchAlignment": 32},
    **{"maxTexture1D": 131_072, "maxTexture2D": (131_072, 65_536), "maxTexture3D": (16_384,) * 3},
    **{"maxTexture1DLayered": (32_768, 2048), "maxTexture2DLayered": (32_768, 32_768, 2048)},
    **{"regsPerBlock": 1 << 16, "regsPerMultiprocessor": 1 << 16, "warpSize": WARP_SIZE},
    **{"maxThreadsPerBlock": MAX_BLOCK_THREADS, "maxThreadsDim": MAX_BLOCK, "maxGridSize": MAX_GRID},
    **{"maxThreadsPerMultiProcessor": MULTIPROCESSOR_THREADS, "maxBlocksPerMultiProcessor": MULTIPROCESSOR_BLOCKS},
    **{"clockRate": 1_590_000, "memoryClockRate": 5_001_000, "memoryBusWidth": 256},
    **{"asyncEngineCount": 3, "singleToDoublePrecisionPerfRatio": 32, "pciDeviceID": 4},
    **dict.fromkeys(("deviceOverlap", "concurrentKernels", "canMapHostMemory", "ECCEnabled"), 1),
    **dict.fromkeys(("unifiedAddressing", "managedMemory", "concurrentManagedAccess", "memoryPoolsSupported"), 1),
    **dict.fromkeys(("streamPrioritiesSupported", "computePreemptionSupported"), 1),
    **dict.fromkeys(("globalL1CacheSupported", "localL1CacheSupported"), 1),
}


def fill_struct(process: Process, out: int, figures: Mapping[str, Any]) -> None:
    """Set the members of the struct that the call's first argument points to, by name. The others become zero."""
    pointer = process.call.arguments[0].type
    assert isinstance(pointer, Pointer)
    assert isinstance(pointer.to, Record)
    require_room(process, out, pointer.to.size)
    for member in pointer.to.fields:
        data = np.array(figures.get(member.name, 0)).astype(numbers_in(member.type)[0].name).tobytes()
        process.write(out + member.offset, data.ljust(member.type.size, b"\0"))


@cuda_serves("cudaSetDevice", needs_device=False)
def _choose(_: Process, device: int) -> None:
    if device:
        raise CudaError(INVALID_DEVICE)


@cuda_serves("cudaGetDevice", needs_device=False)
def _current(process: Process, out: int) -> None:
    answer(process, out, 0, "int32")


@cuda_serves("cudaGetDeviceCount", needs_device=False)
def _count(process: Process, out: int) -> None:
    answer(process, out, 1, "int32")


@cuda_serves("cudaGetDeviceProperties", needs_device=False)
def _properties(process: Process, out: int, device: int) -> None:
    _choose(process, device)
    shared = dict.fromkeys(("sharedMemPerBlockOptin", "sharedMemPerMultiprocessor"), most_shared_bytes())
    fill_struct(process, out, {**_FIGURES, **shared, "sharedMemPerBlock": limits.shared_bytes})


@cuda_serves("__tv_fail", needs_device=False)
def _fail(_: Process, code: int) -> None:
    """How a function of runtime.h sets the last error."""
    raise CudaError(code)


@cuda_serves("cudaDeviceReset", needs_device=False)
def _reset(process: Process) -> None:
    """On a GPU, the last error, `__managed__` variables and kernels' attributes outlast it."""
    process.pending.wait()
    process.pending.ordering.destroy_all()
    process.events.clear()
    process.heap.release_all(("device", "managed", "pinned"))
    process.lasting_error = 0
    for handle, variable in enumerate(process.objects, 1):
        if variable.residence == "device":
            data = process.heap.rest(pointer_bits(handle), ("symbol",))
            data[:] = 0
            variable.initialise(data.data)
