"""The pointers that `data_ptr` gives during one call of an extension, and what is wrong with them in a launch."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from threadviz.analysis.wording.words import joined
from threadviz.frontends.cuda_c.ctype import CType, Pointer, Record, element_types, numbers_in
from threadviz.model.cause import Cause
from threadviz.model.errors import UnsupportedError
from threadviz.model.finding import Finding
from threadviz.model.host_call import HostCall
from threadviz.programs.buffers.byte_marks import extent_of, whole_buffer
from threadviz.programs.causes.scene import capital
from threadviz.programs.emulate import sessions
from threadviz.programs.emulate.adapters import not_covered
from threadviz.programs.emulate.libraries.pytorch.operations import text
from threadviz.programs.emulate.libraries.pytorch.placement import is_on_device, memory_of
from threadviz.programs.emulate.misfits import as_pointed_to, not_contiguous, wrong_dtype
from threadviz.programs.runtime.heap import Allocation, Heap

_BYTE = np.dtype(np.uint8)


class _Lent(NamedTuple):
    """A tensor whose memory host code has a pointer to."""

    memory: NDArray[Any]
    on_device: bool
    is_typed: bool
    """Whether it was asked for as `data_ptr<T>()`, so that any cast to another type is meant."""


class Misfit(NamedTuple):
    parameter: str
    memory: NDArray[Any]
    finding: Finding


def _layout(memory: NDArray[Any]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return memory.shape, tuple(stride // memory.itemsize for stride in memory.strides)


def _is_dense(memory: NDArray[Any]) -> bool:
    return extent_of(memory)[1] == memory.nbytes


class Pointers:
    def __init__(self, heap: Heap, numbers: Iterable[int] = ()) -> None:
        """`numbers` are the call's own integers, which may be strides that Python has asked for."""
        self._heap, self._numbers = heap, {1, *numbers}
        self._lent: dict[int, _Lent] = {}
        """By the handles of their pointers."""
        self._starts: dict[object, int] = {}
        self._known_strides: set[tuple[int, ...]] = set()
        self.knows_shapes = False
        """Whether host code has asked for the length of some axis."""

    def asked_for_strides(self, tensor: torch.Tensor) -> None:
        self._known_strides.add(tuple(tensor.stride()))

    def data_ptr(self, tensor: torch.Tensor | None, dtype: torch.dtype | None = None) -> int:
        """A pointer that reaches from a tensor's first element to its last."""
        if tensor is None:
            raise RuntimeError("`data_ptr()` is called on a tensor that is not defined")
        if dtype is not None and dtype != tensor.dtype:
            raise RuntimeError(f"expected scalar type {text(dtype)} but found {text(tensor.dtype)}")
        memory, on_device = memory_of(tensor), is_on_device(tensor)
        if memory.dtype.kind == "V" and tensor.dtype != torch.bfloat16:
            raise UnsupportedError(not_covered(str(tensor.dtype)))
        if not memory.size:
            return 0
        key = memory.ctypes.data, memory.dtype, _layout(memory)
        if key not in self._starts:
            data = as_pointed_to(memory, _BYTE).reshape(-1)[: extent_of(memory)[1]]
            origin = f"a tensor of shape {list(memory.shape)}"
            self._starts[key] = self._heap.add(Allocation("device" if on_device else "variable", data, origin))
            self._heap.nbytes += data.size  # as much as its release takes off
            self._lent[self._heap.locate(self._starts[key])[0]] = _Lent(memory, on_device, dtype is not None)
            if on_device and memory.nbytes < data.size:
                _pad_gaps(memory, data)
        return self._starts[key]

    def release(self, only: torch.Tensor | None = None) -> None:
        """Take away host code's pointers, or `only` those into one tensor's storage, and let go of their tensors."""
        buffer = None if only is None else whole_buffer(memory_of(only))
        for key, pointer in list(self._starts.items()):
            handle, _ = self._heap.locate(pointer)
            if buffer is None or whole_buffer(self._lent[handle].memory) is buffer:
                self._heap.release(pointer)
                del self._starts[key], self._lent[handle]

    def _passed(self, parameters: Sequence[tuple[str, CType, Any]]) -> Iterator[tuple[str, Pointer, _Lent]]:
        for name, ctype, value in parameters:
            is_accessor = isinstance(ctype, Record) and "TensorAccessor" in ctype.name
            pointer, start = (
                (ctype.fields[0].type, value[0]) if isinstance(ctype, Record) and is_accessor else (ctype, value)
            )
            if isinstance(pointer, Pointer) and (lent := self._lent.get(self._heap.locate(start)[0])):
                yield name, pointer, lent

    def left_on_cpu(self, launch: HostCall, parameters: Sequence[tuple[str, CType, Any]]) -> Cause | None:
        """The cause for a launch that is given tensors which are not on the device."""
        if not (names := [f"`{name}`" for name, _, lent in self._passed(parameters) if not lent.on_device]):
            return None
        statement = f"{capital(launch)} passes a tensor on the CPU for {joined(names)}, which a kernel cannot reach."
        advice = "Move it with `.cuda()`, or make it on the device: in C++, with the `options()` of one that is there."
        return Cause("host-pointer", launch.places, statement, advice)

    def misfits(self, launch: HostCall, parameters: Sequence[tuple[str, CType, Any]]) -> Iterator[Misfit]:
        """The arguments of a launch that have another dtype than the kernel takes, or strides that it cannot know."""
        passed = [each for each in self._passed(parameters) if each[2].on_device]
        arrays = [lent.memory for _, _, lent in passed if lent.memory.size > 1]
        # Work on each element, or on all of them as one, is right in any order that the tensors have in common.
        is_any_order = not self.knows_shapes and all(_is_dense(a) and _layout(a) == _layout(arrays[0]) for a in arrays)
        for name, pointer, (memory, _, is_typed) in passed:
            finding = None if is_typed else _miscast(launch, name, memory.dtype, pointer)
            strides = _layout(memory)[1]
            if not (finding or is_any_order or strides in self._known_strides or self._numbers.issuperset(strides)):
                finding = not_contiguous(launch, name, memory, ".contiguous()")
            if finding:
                yield Misfit(name, memory, finding)


def _miscast(launch: HostCall, name: str, dtype: np.dtype[Any], pointer: Pointer) -> Finding | None:
    """Bytes may hold anything, and a vector of integers is how kernels move any elements 16 bytes at a time."""
    wanted = [np.dtype(each.name) for each in element_types(pointer)]
    if len(numbers_in(pointer.to)) != 1 or _BYTE in wanted or dtype == _BYTE:
        return None
    is_mover = isinstance(pointer.to, Record) and wanted[0].kind in "iu"
    return None if is_mover else wrong_dtype(launch, name, dtype, wanted[0])


def _pad_gaps(memory: NDArray[Any], data: NDArray[np.uint8]) -> None:
    """Tell the journals that what lies between the elements of a view is no hole. `data` has both."""
    # Sorted by stride, each axis leaves a gap after all that the smaller ones cover.
    axes = sorted((stride, length) for stride, length in zip(memory.strides, memory.shape, strict=True) if length > 1)
    covered = memory.itemsize
    for position, (stride, length) in enumerate(axes):
        if stride > covered:
            outer = axes[position + 1 :]
            shape, strides = [*(n for _, n in outer), length - 1, stride - covered], [*(s for s, _ in outer), stride, 1]
            sessions.tell_of_padding(np.ndarray(shape, _BYTE, data, covered, strides))
        covered += stride * (length - 1)
