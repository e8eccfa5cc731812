"""The stand-in for `cuda.jit`: its launches are traced on the CPU, and then change the caller's arrays."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any

from numba import cuda
from numpy.typing import NDArray

from threadviz.api.trace import Trace, read_kernel, result_of, trace
from threadviz.backends.arguments import ArrayArgument, read_arguments
from threadviz.model.errors import KernelError, LaunchError
from threadviz.model.kernel import ArgumentType
from threadviz.model.launch import whole_number
from threadviz.programs.arrays import is_cuda_array
from threadviz.programs.freezing import Jitted, freeze

Launcher = Callable[["Dispatcher", Any, Any, Any, Sequence[Any]], None]
"""Takes the kernel, the grid, the block, the dynamic shared bytes and the arguments."""

FORALL_BLOCK = 256
"""Numba asks the driver for a block size that suits the card."""


class Dispatcher(Jitted):
    """A kernel or device function."""

    def __init__(self, function: Any, signatures: tuple[Any, ...], device: bool, launcher: Launcher) -> None:
        if not inspect.isfunction(function):
            raise KernelError(f"cuda.jit takes a Python function, not a {type(function).__name__}.")
        functools.update_wrapper(self, function)
        super().__init__(function, signatures)
        self._compiled: dict[tuple[ArgumentType, ...] | None, Jitted] = {}
        self._device = device
        self._launcher = launcher

    def __repr__(self) -> str:
        return f"<emulated CUDA {'device function' if self._device else 'kernel'} {self.py_func.__name__}>"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"An emulated kernel has no `{name}`: under tv.emulate() nothing is compiled for a GPU.")

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._require_kernel()
        raise LaunchError(f"A kernel needs a launch: write {self.py_func.__name__}[blocks, threads_per_block](...).")

    def __getitem__(self, launch: Any) -> Callable[..., None]:
        if not isinstance(launch, tuple) or not 2 <= len(launch) <= 4:
            raise LaunchError(
                "A launch is [grid, block], [grid, block, stream] or [grid, block, stream, shared bytes]."
            )
        return self.configure(*launch)

    def configure(self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: Any = 0) -> Callable[..., None]:
        self._require_kernel()
        return lambda *args: self._launcher(self, griddim, blockdim, sharedmem, args)

    def forall(self, ntasks: Any, tpb: int = 0, stream: Any = 0, sharedmem: Any = 0) -> Callable[..., None]:
        tasks = whole_number(ntasks)
        if tasks is None or tasks < 0:
            raise LaunchError(f"forall takes a whole number of tasks, 0 or more, not {ntasks!r}.")
        if tasks == 0:
            return lambda *args: None
        block = tpb or FORALL_BLOCK
        return self.configure((tasks + block - 1) // block, block, stream, sharedmem)

    def specialize(self, *args: Any) -> "Dispatcher":
        return self

    def _require_kernel(self) -> None:
        if self._device:
            raise KernelError(f"`{self.py_func.__name__}` is a device function: only a kernel can call it.")


def jit(launcher: Launcher, /, func_or_sig: Any = None, device: bool = False, *_: Any, **__: Any) -> Any:
    """The other options steer Numba's compiler, and a trace does not depend on them."""
    if inspect.isfunction(func_or_sig):
        return Dispatcher(func_or_sig, (), device, launcher)
    if hasattr(func_or_sig, "py_func"):
        raise KernelError("This function is already compiled. Give cuda.jit its `.py_func`.")
    signatures = () if func_or_sig is None else tuple(func_or_sig) if isinstance(func_or_sig, list) else (func_or_sig,)
    return lambda function: Dispatcher(function, signatures, device, launcher)


def run_in_place(
    kernel: Dispatcher, grid: Any, block: Any, shared_bytes: Any, args: Sequence[Any], backend: str
) -> tuple[Trace, dict[str, NDArray[Any]]]:
    """Trace one launch, and leave its results in the arrays that it stored to. Also gives its host arrays."""
    source = read_kernel(kernel)
    plain = tuple(arg.value if isinstance(arg, cuda.In | cuda.Out | cuda.InOut) else arg for arg in args)
    arguments = read_arguments(source.name, source.parameters, plain)
    key = None if kernel.declared_signatures else arguments.types  # Numba compiles again for other types
    frozen = kernel._compiled.get(key) or freeze(kernel)
    traced = trace(frozen, grid, block, plain, shared_bytes=shared_bytes, backend=backend)
    kernel._compiled[key] = frozen
    results = result_of(traced).arrays
    not_copied_back = {
        name
        for name, arg in zip(source.parameters, args, strict=True)
        if isinstance(arg, cuda.In) and not is_cuda_array(arg.value)
    }
    stored = [array for array in arguments.arrays if results[array.name].stored and array.name not in not_copied_back]
    for array in stored:
        if not array.on_gpu and not array.owner.flags.writeable:
            raise KernelError(f"The kernel stores to `{array.name}`, which is a read-only array.")
    # Arguments that overlap did so in the run too, so their values agree wherever they meet.
    for array in stored:
        _overwrite(array, results[array.name].recording.values())
    return traced, {array.name: array.owner for array in arguments.arrays if not array.on_gpu}


def _overwrite(array: ArrayArgument, values: NDArray[Any]) -> None:
    if not array.on_gpu:
        array.owner[...] = values
    elif (target := cuda.as_cuda_array(array.owner)).is_c_contiguous():
        target.copy_to_device(values.copy(order="C"))
    else:
        target[:] = values.copy(order="C")
