"""Runs one launch of a program as a GPU would: traced, and with its results left in the program's own arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from threadviz.analysis.options import Options, Unset
from threadviz.analysis.result import Result
from threadviz.api.running import read_kernel, run_launch
from threadviz.backends.arguments import ArrayArgument, host_array, read_arguments
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding, cause_of
from threadviz.model.host_call import HostCall
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, has
from threadviz.programs.buffers.device_buffers import DeviceBuffer, PartialStore, buffer_of
from threadviz.programs.causes.blame import Causes, program_causes, with_causes
from threadviz.programs.causes.scene import Scene
from threadviz.programs.repeats import unless_repeated


@dataclass(frozen=True)
class Launched:
    """A launch that has run, as a journal takes it."""

    result: Result
    call: HostCall
    buffers: Mapping[str, NDArray[Any]]
    """Views of the program's own memory, by the kernel's names for them. Arrays on a real GPU are left out."""
    losses: Sequence[Finding] = ()
    """Findings about the host's part in it: stores that did not reach those buffers, or arguments that do not fit."""
    causes: Causes = field(default_factory=dict)
    """Those of the result's causes that come from the program."""


def launch_in_place(  # noqa: PLR0913 - the last two are only for C
    kernel: Any,
    launch: Launch,
    args: Sequence[Any],
    backend: str,
    call: HostCall,
    *,
    constants: Mapping[str, Any] | None = None,
    variables: Mapping[str, NDArray[Any]] | None = None,
) -> Launched:
    """Trace a launch, and write what it stored back to `args` and to the `__device__` `variables`."""
    source = read_kernel(kernel)
    given = read_arguments(source.name, source.parameters, args)
    # A kernel's arrays start with its arguments. Its own names for them count: C has others for a struct's members.
    lowered = source.lower(given.types, constants or {})
    names = (array.name for array in lowered.arrays)
    arrays = [replace(array, name=name) for array, name in zip(given.arrays, names, strict=False)]
    buffers = {array.name: buffer for array in arrays if not array.on_gpu and (buffer := buffer_of(array.owner))}
    unset = _unset_elements(arrays, buffers)
    run = partial(run_launch, source, launch, args, constants, Options(), backend, unset=unset, following="always")
    result = unless_repeated(run, lowered, launch, given, unset, backend)

    def run_again(other_args: Sequence[Any]) -> Result:
        return run_launch(source, launch, other_args, constants, Options(), backend, brief=True)

    causes = program_causes(Scene(result, call, buffers, args, run_again))
    for name, buffer in buffers.items():
        buffer.is_overrun |= bool(result.arrays[name].oob_reads or result.arrays[name].oob_writes)
    arrays += [
        host_array(name, memory.reshape(result.arrays[name].shape))
        for name, memory in (variables or {}).items()
        if name in result.arrays  # constant memory is not recorded
    ]
    stored = [array for array in arrays if result.arrays[array.name].stored]
    _write_back(stored, result)
    for array in stored:
        if array.name in unset:
            _set_stored_elements(buffers[array.name], array, result, call)
    memory = {array.name: array.owner for array in arrays if not array.on_gpu}
    return Launched(with_causes(result, causes), call, memory, causes=causes)


def _unset_elements(arrays: Sequence[ArrayArgument], buffers: Mapping[str, DeviceBuffer]) -> Unset:
    masks = {array.name: buffers[array.name].unset_elements(array.owner) for array in arrays if array.name in buffers}
    return {name: mask for name, mask in masks.items() if mask is not None}


def _set_stored_elements(buffer: DeviceBuffer, array: ArrayArgument, result: Result, call: HostCall) -> None:
    own = result.arrays[array.name]
    buffer.set(array.owner, None if own.count(Mark.WRITTEN) == own.size else has(own.marks, Mark.WRITTEN))
    warnings = (found for found in result.findings if found.severity != "note" and found.array == array.name)
    cause = next((cause_of(found) for found in warnings if found.kind == "unwritten"), None)
    buffer.last_store = PartialStore(result.kernel.name, call, cause)


def _write_back(arrays: Sequence[ArrayArgument], result: Result) -> None:
    """The order does not matter: arrays that overlap did so in the run too, so their values agree where they meet."""
    for array in arrays:
        if not array.on_gpu and not array.owner.flags.writeable:
            raise KernelError(f"The kernel stores to `{array.name}`, which is a read-only array.")
    for array in arrays:
        values = result.arrays[array.name].records.contents()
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
