"""CUDA's calls that set a kernel's attributes, or ask for them and for its occupancy."""

from threadviz.model import tesla_t4
from threadviz.model.kernel import Kernel, Space
from threadviz.model.limits import limits, most_shared_bytes
from threadviz.model.resources import most_block_threads, resident_blocks, static_bytes
from threadviz.programs.runtime.errors import (
    INVALID_FUNCTION,
    INVALID_HANDLE,
    INVALID_VALUE,
    CudaError,
    answer,
    cuda_serves,
)
from threadviz.programs.runtime.process import Process
from threadviz.programs.runtime.structs import fill_struct

_MOST_DYNAMIC_SHARED, _CARVEOUT = 8, 9  # of `cudaFuncAttribute`
_NO_PREFERENCE = -1
_CARVEOUTS = range(_NO_PREFERENCE, 101)  # per cent
_CACHE_CONFIGS = range(4)
_REGISTERS = 32  # only nvcc knows; this many is usual, and never limits the occupancy


def _name_of(process: Process, pointer: int, position: int) -> str:
    """The name of the kernel that an argument gives."""
    name = process.kernel_at(pointer)
    if name in process.kernels:
        return name
    message = f"{process.subject} fails: {process.argument(position)} is no kernel."
    process.found("invalid-pointer", message, "Pass the name of a `__global__` function.")
    raise CudaError(INVALID_HANDLE if pointer else INVALID_FUNCTION)


def _most_dynamic_bytes(kernel: Kernel) -> int:
    if kernel.shared_opt_in is not None:
        return kernel.shared_opt_in
    return max(int(limits.shared_bytes) - static_bytes(kernel, Space.SHARED), 0)


def _opt_in(process: Process, name: str, nbytes: int) -> None:
    static = static_bytes(process.kernels.lowered(name), Space.SHARED)
    if static > limits.shared_bytes:  # nvcc refuses such a kernel, and so will its launch here
        raise CudaError(INVALID_VALUE)
    if nbytes > (most := most_shared_bytes() - static):
        message = (
            f"{process.subject} fails: a Tesla T4 has at most {most:,} bytes of dynamic shared memory for `{name}`."
        )
        process.found("invalid-launch", message, severity="note")  # a program may go on with less
        raise CudaError(INVALID_VALUE)
    process.kernels.opt_in(name, nbytes)


@cuda_serves("cudaFuncSetAttribute")
def _set_attribute(process: Process, pointer: int, attribute: int, value: int) -> None:
    name = _name_of(process, pointer, 0)
    if attribute == _MOST_DYNAMIC_SHARED and value >= 0:
        _opt_in(process, name, value)
    elif attribute == _CARVEOUT and value in _CARVEOUTS:
        process.kernels.carveouts[name] = value
    else:
        raise CudaError(INVALID_VALUE)


@cuda_serves("cudaFuncSetCacheConfig", "cudaFuncSetSharedMemConfig")
def _tune(process: Process, pointer: int, config: int) -> None:
    _name_of(process, pointer, 0)
    if config not in _CACHE_CONFIGS:
        raise CudaError(INVALID_VALUE)


@cuda_serves("cudaFuncGetAttributes")
def _attributes(process: Process, out: int, pointer: int) -> None:
    name = _name_of(process, pointer, 1)
    kernel = process.kernels.lowered(name)
    figures = {
        "sharedSizeBytes": static_bytes(kernel, Space.SHARED),
        "constSizeBytes": sum(a.data.nbytes for a in kernel.arrays if a.space == Space.CONSTANT and a.data is not None),
        "maxThreadsPerBlock": most_block_threads(kernel),
        "numRegs": _REGISTERS,
        **dict.fromkeys(("ptxVersion", "binaryVersion"), 10 * tesla_t4.COMPUTE_MAJOR + tesla_t4.COMPUTE_MINOR),
        "maxDynamicSharedSizeBytes": _most_dynamic_bytes(kernel),
        "preferredShmemCarveout": process.kernels.carveouts.get(name, _NO_PREFERENCE),
    }
    fill_struct(process, out, "cudaFuncAttributes", figures)


def _resident_blocks(kernel: Kernel, threads: int, dynamic: int) -> int:
    """How many blocks a multiprocessor holds at once. As in CUDA, launch bounds do not count."""
    static = static_bytes(kernel, Space.SHARED)
    if static + dynamic > max(limits.shared_bytes, static + _most_dynamic_bytes(kernel)):
        return 0
    return resident_blocks(threads, static + dynamic)


@cuda_serves("cudaOccupancyMaxActiveBlocksPerMultiprocessor", "cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def _occupancy(process: Process, out: int, pointer: int, threads: int, dynamic: int, _flags: int = 0) -> None:
    kernel = process.kernels.lowered(_name_of(process, pointer, 1))
    if threads < 1:
        raise CudaError(INVALID_VALUE)
    answer(process, out, _resident_blocks(kernel, threads, dynamic), "int32")


@cuda_serves("cudaOccupancyAvailableDynamicSMemPerBlock")
def _spare_shared(process: Process, out: int, pointer: int, blocks: int, threads: int) -> None:
    kernel = process.kernels.lowered(_name_of(process, pointer, 1))
    if threads < 1 or not 1 <= blocks <= _resident_blocks(kernel, threads, 0):
        raise CudaError(INVALID_VALUE)
    share = most_shared_bytes() // tesla_t4.SHARED_GRANULE // blocks * tesla_t4.SHARED_GRANULE
    answer(process, out, min(share - static_bytes(kernel, Space.SHARED), _most_dynamic_bytes(kernel)))
