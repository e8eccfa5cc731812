"""The copies that Numba makes for a launch: each host array goes to the device on its own, and back in order."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numba import cuda
from numpy.typing import NDArray

from threadviz.analysis.result import ArrayResult, Result
from threadviz.analysis.wording.words import counted
from threadviz.backends.arguments import NUMBERS, ArrayArgument, read_arguments, share_memory
from threadviz.model.errors import KernelError
from threadviz.model.finding import Finding
from threadviz.model.kernel import KernelSource
from threadviz.model.marks import Mark, has
from threadviz.programs.emulate.arrays import copy_of, is_cuda_array, is_one_piece, zeros_laid_out_as
from threadviz.programs.emulate.exceptions import both


@dataclass(frozen=True)
class _Transfer:
    """One array argument."""

    array: ArrayArgument
    on_host: bool
    copied_back: bool
    separate: NDArray[Any] | None = None
    """What the kernel gets in place of a host array, where the array itself will not do."""


class Transfers:
    """The arguments of one launch. `args` is what the kernel gets."""

    def __init__(self, source: KernelSource, given: Sequence[Any]) -> None:
        hinted = list(_leaves(tuple(given)))
        values = [each.value if isinstance(each, cuda.In | cuda.Out | cuda.InOut) else each for each in hinted]
        try:
            self.arguments = read_arguments(source.name, source.parameters, _nested(tuple(given), iter(values)))
        except KernelError as error:
            if len(given) != len(source.parameters):
                raise both(KernelError, TypeError)(str(error)) from None
            raise
        self._transfers: list[_Transfer] = []
        arrays = iter(self.arguments.arrays)
        for position, (hint, value) in enumerate(zip(hinted, values, strict=True)):
            if not isinstance(value, NUMBERS):
                transfer = self._plan(next(arrays), hint, value)
                self._transfers.append(transfer)
                if transfer.separate is not None:
                    values[position] = transfer.separate
        self.args = _nested(tuple(given), iter(values))

    def _plan(self, array: ArrayArgument, hint: Any, value: Any) -> _Transfer:
        if array.on_gpu or is_cuda_array(value):
            return _Transfer(array, on_host=False, copied_back=False)
        if not is_one_piece(array.owner):
            raise both(KernelError, ValueError)(
                f"`{array.name}` is not contiguous, so Numba cannot copy it to the device. "
                "Use np.ascontiguousarray, or copy the whole array with cuda.to_device and slice that."
            )
        transfer = _Transfer(array, on_host=True, copied_back=type(hint) is not cuda.In)
        if type(hint) is cuda.Out:
            return replace(transfer, separate=zeros_laid_out_as(array.owner))
        if any(other is not array and share_memory(array, other) for other in self.arguments.arrays):
            return replace(transfer, separate=copy_of(array.owner))
        return transfer  # a trace works on copies anyway

    @property
    def in_host_memory(self) -> dict[str, NDArray[Any]]:
        """The caller's arrays by parameter name, but for those on a real GPU."""
        return {array.name: array.owner for array in self.arguments.arrays if not array.on_gpu}

    def bring_back(self, result: Result) -> list[Finding]:
        """Leave a launch's results in the caller's arrays. The findings are about stores that this loses."""
        # Device arrays change first. Those that overlap did so in the run too, so their values agree where they meet.
        in_order = sorted(self._transfers, key=lambda each: each.on_host)
        changed = [each for each in in_order if _changes(each, result.arrays[each.array.name])]
        for array in (each.array for each in changed):
            if not array.on_gpu and not array.owner.flags.writeable:
                raise KernelError(f"The kernel stores to `{array.name}`, which is a read-only array.")
        for array in (each.array for each in changed):
            _overwrite(array, result.arrays[array.name].records.values())
        findings = []
        for position, transfer in enumerate(changed):
            later = [each.array for each in changed[position + 1 :] if each.on_host]
            if finding := _lost_stores(transfer.array, later, result):
                findings.append(finding)
        return findings


def _leaves(value: Any) -> Iterator[Any]:
    """The numbers and arrays among the arguments, left to right and into tuples."""
    if isinstance(value, tuple):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _nested(model: Any, leaves: Iterator[Any]) -> Any:
    """The inverse of `_leaves`: these leaves, in tuples of the model's form."""
    return tuple(_nested(item, leaves) for item in model) if isinstance(model, tuple) else next(leaves)


def _changes(transfer: _Transfer, result: ArrayResult) -> bool:
    """Whether the launch may change the caller's array. Numba copies back even an array that was only read."""
    if transfer.on_host and not transfer.copied_back:
        return False
    return result.stored or (transfer.separate is not None and transfer.array.owner.flags.writeable)


def _overwrite(array: ArrayArgument, values: NDArray[Any]) -> None:
    if not array.on_gpu:
        array.owner[...] = values
    elif (target := cuda.as_cuda_array(array.owner)).is_c_contiguous():
        target.copy_to_device(values.copy(order="C"))
    else:
        target[:] = values.copy(order="C")


def _lost_stores(array: ArrayArgument, later: Sequence[ArrayArgument], result: Result) -> Finding | None:
    """The finding for stores to `array` that the copies back of the `later` arguments have overwritten."""
    own = result.arrays[array.name]
    overlapping = [other for other in later if share_memory(array, other)]
    if not (own.stored and overlapping):
        return None
    steps = zip(np.indices(array.shape, sparse=True), array.strides, strict=True)
    addresses = array.address + sum(index * stride for index, stride in steps)
    differs = array.owner != own.records.values()
    written = has(own.marks, Mark.WRITTEN)
    for other in reversed(overlapping):
        start, end = other.span
        lost = written & (addresses + array.dtype.itemsize > start) & (addresses < end)
        if result.arrays[other.name].stored:  # the kernel may have stored the same value through both
            lost &= differs
        if count := int(np.count_nonzero(lost)):
            message = (
                f"The results in {counted(count, 'element')} of `{array.name}` are lost: `{array.name}` and "
                f"`{other.name}` are the same host memory. Numba copies each NumPy argument to the device on its own, "
                f"and the copy back of `{other.name}` comes last."
            )
            hint = "To work in place, copy the array once with `cuda.to_device`, and pass that for both."
            return Finding("partial-copy", "warning", array.name, count, None, message, hint)
    return None
