"""The variables that outlive a kernel's functions: CUDA's indices, and shared, constant and device variables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import UINT, ArrayOf
from threadviz.frontends.cuda_c.device.memory import DeviceMemory, element_of, require_room, shape_of
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.objects import initial_items
from threadviz.frontends.cuda_c.lowering.places import InMemory, InRegisters, Place
from threadviz.frontends.cuda_c.lowering.state import CLowering
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Slot, dtype_of
from threadviz.model import ir
from threadviz.model.errors import KernelError
from threadviz.model.finding import Example, Finding
from threadviz.model.halves import as_array, as_dtype
from threadviz.model.kernel import Space
from threadviz.model.limits import require_within
from threadviz.model.source import Span

_REGISTERS = {
    "threadIdx": ir.SpecialRegister("thread"),
    "blockIdx": ir.SpecialRegister("block"),
    "blockDim": ir.SpecialRegister("block_dim"),
    "gridDim": ir.SpecialRegister("grid_dim"),
}
_MOST_CONSTANT = 64 * 1024  # bytes, as in CUDA


class DeviceStatics:
    """Makes each variable's array when it is first named. `given` has the caller's values for some, by name."""

    def __init__(self, memory: DeviceMemory, given: Mapping[str, Any], findings: list[Finding]) -> None:
        self._memory = memory
        self._given = given
        self._findings = findings
        self._addresses: dict[tree.Variable, Address] = {}
        self._dynamic_shared: Address | None = None

    def place(self, lowering: CLowering, variable: tree.Variable) -> Place:
        if variable.storage == "external":
            return _index(lowering, variable)
        if variable.reference:
            lowering.refuse(f"the static reference `{variable.name}`")
        if variable not in self._addresses:
            self._addresses[variable] = values.NULL  # in case its initializer names it
            is_shared = variable.storage == "shared"
            self._addresses[variable] = self._shared(variable) if is_shared else self._filled(lowering, variable)
        return InMemory(variable.type, self._addresses[variable], variable.at)

    def _shared(self, variable: tree.Variable) -> Address:
        ctype = variable.type
        if not isinstance(ctype, ArrayOf) or ctype.count is not None:
            return self._memory.new_object(variable.name, Space.SHARED, ctype)
        if self._dynamic_shared is None:  # every `extern __shared__` names the same memory
            self._dynamic_shared = self._memory.new_array(variable.name, Space.SHARED, dtype_of(element_of(ctype)))
        return self._dynamic_shared

    def _filled(self, lowering: CLowering, variable: tree.Variable) -> Address:
        """The array of a `__constant__` or a `__device__` variable, with the values that it starts with."""
        name, ctype, element = variable.name, variable.type, element_of(variable.type)
        space = Space.CONSTANT if variable.storage == "constant" else Space.GLOBAL
        if space == Space.CONSTANT:
            require_room(name, ctype, _MOST_CONSTANT, "constant memory", lowering.builder.span)
        require_within("recorded_bytes", ctype.size, f"`{name}` takes {{}} bytes")
        data = np.zeros(shape_of(ctype, element), dtype_of(element))
        if name in self._given:
            _copy_given(data, self._given[name], name)
        elif variable.initial:
            _initialize(lowering, data, variable.initial, name)
        elif space == Space.CONSTANT and variable.at:
            self._findings.append(_left_as_zeros(name, lowering.emitter.source_map.span(variable.at)))
        return self._memory.new_object(name, space, ctype, data)


def _index(lowering: CLowering, variable: tree.Variable) -> Place:
    """`threadIdx` or one of its like, as a struct of three numbers."""
    if lowering.storage.lives_in_memory(variable, variable.type):
        lowering.refuse(f"the address of `{variable.name}`")
    registers = (replace(_REGISTERS[variable.name], axis=axis) for axis in range(len("xyz")))
    cells = {Slot(UINT.size * each.axis): values.convert(CScalar(each), UINT) for each in registers}
    return InRegisters(variable.type, variable, cells)


def _initialize(lowering: CLowering, data: NDArray[Any], initial: tree.Expression, name: str) -> None:
    raw, span = data.reshape(-1).view(np.uint8), lowering.builder.span
    for offset, node in initial_items(initial):
        with lowering.builder.aside(), lowering.notes.collecting():
            value = lowering.value(node)
        for at, number in lowering.storage.as_numbers(value).items():
            if number.literal is None:
                lowering.refuse(f"an initializer of `{name}` that is more than numbers in braces")
            start = offset + at
            raw[start : start + number.type.size] = np.frombuffer(values.bytes_of(number), np.uint8)
    lowering.builder.span = span


def _copy_given(data: NDArray[Any], given: Any, name: str) -> None:
    """Fill an array from its start, as `cudaMemcpyToSymbol` does."""
    try:
        source = as_array(given).reshape(-1)
    except ValueError:  # ragged
        source = np.array([None])
    kinds, wanted = ("biuf", "numbers") if ir.value_type(data.dtype).kind == "f" else ("biu", "whole numbers")
    if ir.value_type(source.dtype).kind not in kinds:
        raise KernelError(f"`constants` must give `{name}` {wanted}.")
    if source.size > data.size:
        raise KernelError(f"`{name}` holds {data.size:,} numbers, and `constants` gives it {source.size:,}.")
    data.reshape(-1)[: source.size] = source if source.dtype == data.dtype else as_dtype(source, data.dtype)


def _left_as_zeros(name: str, span: Span) -> Finding:
    message = f"`{name}` (line {span.place}) is all zeros, since no host code has filled it."
    hint = f'Pass its values as `constants={{"{name}": ...}}`.'
    return Finding("compiler-warning", "note", None, 1, span.line, message, hint, Example(span))
