"""How many threads and how much shared memory a block of one kernel may have."""

import math

from threadviz.model import tesla_t4
from threadviz.model.errors import LaunchError
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import MAX_BLOCK_THREADS, WARP_SIZE, Launch
from threadviz.model.limits import limits, most_shared_bytes

_ATTRIBUTE = "cudaFuncAttributeMaxDynamicSharedMemorySize"


class LaunchResourceError(LaunchError):
    """The launch asks for more than this kernel allows. The message is `cause`, and then `hint`."""

    def __init__(self, cause: str, *, hint: str = "", line: int | None = None) -> None:
        super().__init__(f"{cause} {hint}".rstrip(), line=line)
        self.cause, self.hint = cause, hint


def static_bytes(kernel: Kernel, space: Space) -> int:
    """The size of the kernel's arrays of fixed shape in this space."""
    arrays = (array for array in kernel.arrays if array.space == space)
    return sum(math.prod(array.shape) * array.dtype.itemsize for array in arrays if array.shape is not None)


def most_block_threads(kernel: Kernel) -> int:
    """CUDA's limit, or the kernel's launch bound where that is lower."""
    return min(kernel.launch_bound or MAX_BLOCK_THREADS, MAX_BLOCK_THREADS)


def warps_in(threads: int) -> int:
    return -(-threads // WARP_SIZE)


def resident_blocks(threads: int, shared_bytes: int) -> int:
    """How many such blocks a multiprocessor holds at once, if they have registers enough."""
    granules = -(-shared_bytes // tesla_t4.SHARED_GRANULE)
    return min(
        tesla_t4.BLOCKS_PER_MULTIPROCESSOR,
        warps_in(tesla_t4.THREADS_PER_MULTIPROCESSOR) // warps_in(threads),
        most_shared_bytes() // tesla_t4.SHARED_GRANULE // max(granules, 1),
    )


def require_resources(kernel: Kernel, launch: Launch) -> None:
    """Refuse a launch as CUDA would, where another kernel might have taken it."""
    if kernel.launch_bound is not None and launch.block_threads > kernel.launch_bound:
        raise LaunchResourceError(
            f"The launch bounds of `{kernel.name}` allow {kernel.launch_bound:,} threads in a block, and this one has "
            f"{launch.block_threads:,}.",
            hint="Use a smaller block and more blocks, or raise the bound.",
        )
    static = static_bytes(kernel, Space.SHARED)
    if kernel.shared_opt_in is None:
        allowed = limits.shared_bytes
        cause = f"A block has {allowed:,} bytes of shared memory, and this one needs {static + launch.shared_bytes:,}."
    else:
        allowed = static + kernel.shared_opt_in
        cause = (
            f"`cudaFuncSetAttribute` has allowed `{kernel.name}` {kernel.shared_opt_in:,} bytes of dynamic shared "
            f"memory, and this launch asks for {launch.shared_bytes:,}."
        )
    if static + launch.shared_bytes > allowed:
        raise LaunchResourceError(cause, hint=_shared_hint(kernel, static, launch.shared_bytes))


def _shared_hint(kernel: Kernel, static: int, dynamic: int) -> str:
    raise_limit = "raise `threadviz.limits.shared_bytes`"
    if kernel.language != "c":
        return f"If the kernel opts in to more, {raise_limit}."
    if static > limits.shared_bytes:
        return "Only an `extern __shared__` array can be larger, after `cudaFuncSetAttribute`."
    if static + dynamic > most_shared_bytes():
        return (
            f"Even with `cudaFuncSetAttribute`, a Tesla T4 gives no more than {most_shared_bytes():,}. "
            f"For a GPU that has more, {raise_limit}."
        )
    call = f"Call `cudaFuncSetAttribute({kernel.name}, {_ATTRIBUTE}, {dynamic})` before the launch."
    return f"{call} To trace the kernel without its program, {raise_limit}." if kernel.shared_opt_in is None else call
