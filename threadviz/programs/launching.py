"""Runs one launch of a program as a GPU would: traced, and with its results left in the program's own arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from threadviz.analysis.options import Options
from threadviz.analysis.result import Result
from threadviz.api.running import read_kernel, run_launch
from threadviz.backends.arguments import ArrayArgument, host_array, read_arguments
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding
from threadviz.model.launch import Launch


@dataclass(frozen=True)
class Launched:
    """A launch that has run, as a journal takes it."""

    result: Result
    buffers: Mapping[str, NDArray[Any]]
    """Views of the program's own memory, by the kernel's names for them. Arrays on a real GPU are left out."""
    losses: Sequence[Finding] = ()
    """Findings about stores that did not reach those buffers."""


def launch_in_place(
    kernel: Any,
    launch: Launch,
    args: Sequence[Any],
    backend: str,
    *,
    constants: Mapping[str, Any] | None = None,
    variables: Mapping[str, NDArray[Any]] | None = None,
) -> Launched:
    """Trace a launch, and write what it stored back to `args` and to the `__device__` `variables`."""
    source = read_kernel(kernel)
    result = run_launch(source, launch, args, constants, Options(), backend)
    given = read_arguments(source.name, source.parameters, args).arrays
    # A kernel's arrays start with its arguments. Its own names for them count: C has others for a struct's members.
    arrays = [replace(array, name=own.name) for array, own in zip(given, result.kernel.arrays, strict=False)]
    arrays += [
        host_array(name, memory.reshape(result.arrays[name].shape))
        for name, memory in (variables or {}).items()
        if name in result.arrays  # constant memory is not recorded
    ]
    _write_back([array for array in arrays if result.arrays[array.name].stored], result)
    return Launched(result, {array.name: array.owner for array in arrays if not array.on_gpu})


def _write_back(arrays: Sequence[ArrayArgument], result: Result) -> None:
    """The order does not matter: arrays that overlap did so in the run too, so their values agree where they meet."""
    for array in arrays:
        if not array.on_gpu and not array.owner.flags.writeable:
            raise KernelError(f"The kernel stores to `{array.name}`, which is a read-only array.")
    for array in arrays:
        values = result.arrays[array.name].records.values()
        if array.on_gpu:
            _copy_to_gpu(array.owner, values.copy(order="C"))
        else:
            array.owner[...] = values


def _copy_to_gpu(owner: Any, values: NDArray[Any]) -> None:
    from numba import cuda  # slow to import, and a C program never needs it

    target = cuda.as_cuda_array(owner)
    if target.is_c_contiguous():
        target.copy_to_device(values)
    else:
        target[:] = values
