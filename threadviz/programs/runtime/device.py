"""CUDA's calls that choose the one device, ask for its figures, and reset it."""

import numpy as np

from threadviz.model import tesla_t4
from threadviz.model.launch import MAX_BLOCK, MAX_BLOCK_THREADS, MAX_GRID, WARP_SIZE
from threadviz.model.limits import limits, most_shared_bytes
from threadviz.programs.runtime.errors import INVALID_DEVICE, CudaError, answer, cuda_serves
from threadviz.programs.runtime.process import Process
from threadviz.programs.runtime.structs import fill_struct

_FEATURES = (
    "canMapHostMemory",
    "computePreemptionSupported",
    "concurrentKernels",
    "concurrentManagedAccess",
    "deviceOverlap",
    "ECCEnabled",
    "globalL1CacheSupported",
    "localL1CacheSupported",
    "managedMemory",
    "memoryPoolsSupported",
    "streamPrioritiesSupported",
    "unifiedAddressing",
)

# By their names in `cudaDeviceProp`.
_FIGURES = {
    "name": list(b"threadviz (as a Tesla T4)"),
    "major": tesla_t4.COMPUTE_MAJOR,
    "minor": tesla_t4.COMPUTE_MINOR,
    "multiProcessorCount": tesla_t4.MULTIPROCESSORS,
    "totalGlobalMem": tesla_t4.GLOBAL_BYTES,
    "totalConstMem": tesla_t4.CONSTANT_BYTES,
    "l2CacheSize": tesla_t4.L2_CACHE_BYTES,
    "memPitch": tesla_t4.MOST_PITCH_BYTES,
    "textureAlignment": tesla_t4.ALIGNMENT,
    "surfaceAlignment": tesla_t4.ALIGNMENT,
    "texturePitchAlignment": tesla_t4.TEXTURE_PITCH_ALIGNMENT,
    "maxTexture1D": tesla_t4.TEXTURE_1D,
    "maxTexture2D": tesla_t4.TEXTURE_2D,
    "maxTexture3D": tesla_t4.TEXTURE_3D,
    "maxTexture1DLayered": tesla_t4.TEXTURE_1D_LAYERED,
    "maxTexture2DLayered": tesla_t4.TEXTURE_2D_LAYERED,
    "regsPerBlock": tesla_t4.REGISTERS,
    "regsPerMultiprocessor": tesla_t4.REGISTERS,
    "warpSize": WARP_SIZE,
    "maxThreadsPerBlock": MAX_BLOCK_THREADS,
    "maxThreadsDim": MAX_BLOCK,
    "maxGridSize": MAX_GRID,
    "maxThreadsPerMultiProcessor": tesla_t4.THREADS_PER_MULTIPROCESSOR,
    "maxBlocksPerMultiProcessor": tesla_t4.BLOCKS_PER_MULTIPROCESSOR,
    "clockRate": tesla_t4.CLOCK_KHZ,
    "memoryClockRate": tesla_t4.MEMORY_CLOCK_KHZ,
    "memoryBusWidth": tesla_t4.MEMORY_BUS_BITS,
    "asyncEngineCount": tesla_t4.COPY_ENGINES,
    "singleToDoublePrecisionPerfRatio": tesla_t4.SINGLE_TO_DOUBLE_SPEED,
    "pciDeviceID": 4,
    **dict.fromkeys(_FEATURES, 1),
}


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
    fill_struct(process, out, "cudaDeviceProp", {**_FIGURES, **shared, "sharedMemPerBlock": limits.shared_bytes})


@cuda_serves("__tv_fail", needs_device=False)
def _fail(_: Process, code: int) -> None:
    """A function of runtime.h calls this to set the last error."""
    raise CudaError(code)


@cuda_serves("cudaDeviceReset", needs_device=False)
def _reset(process: Process) -> None:
    """`cudaDeviceReset`.

    On a GPU, the last error, `__managed__` variables and kernels' attributes outlast a reset.
    """
    process.pending.wait()
    process.pending.ordering.destroy_all()
    process.events.clear()
    process.heap.release_all(("device", "managed", "pinned"))
    process.lasting_error = 0
    for variable in process.variables:
        data = process.heap.rest(variable.pointer, ("symbol",))
        data[:] = 0
        data[: len(variable.initial)] = np.frombuffer(variable.initial, np.uint8)[: data.size]
