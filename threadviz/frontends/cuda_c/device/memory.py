"""A kernel's arrays, and the recorded accesses to them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, INT, UINT, ArrayOf, CType, Number, Record, numbers_in
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.calls import Calls
from threadviz.frontends.cuda_c.lowering.expressions import initial_items
from threadviz.frontends.cuda_c.lowering.storage import Facts, InMemory, InRegisters, Place
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, literal
from threadviz.model.errors import KernelError, LimitError
from threadviz.model.finding import Example, Finding
from threadviz.model.kernel import OUTSIDE, Array, Operation, Space
from threadviz.model.limits import require_within

_INDICES = {"threadIdx": "thread", "blockIdx": "block", "blockDim": "block_dim", "gridDim": "grid_dim"}
_MOST_LOCAL, _MOST_CONSTANT = 512 * 1024, 64 * 1024  # bytes, as in CUDA


def dtype_of(number: Number) -> np.dtype[Any]:
    return np.dtype(number.name)


def _unit(ctype: CType) -> Number:
    return next(iter(numbers_in(ctype)), CHAR)


def _shape(ctype: CType, unit: Number) -> tuple[int, ...]:
    """The declared axes, and one more for the scalars of a struct."""
    axes = []
    while isinstance(ctype, ArrayOf):
        axes.append(ctype.count or 0)
        ctype = ctype.item
    inner = ctype.size // unit.size
    return (*axes, inner) if inner > 1 or not axes else tuple(axes)


class DeviceMemory(Calls):
    def __init__(self, builder: Builder, known: Facts, text: bytes, constants: Mapping[str, Any]) -> None:
        super().__init__(builder, known, text)
        self.strings: dict[int, bytes] = {}
        self.remarks: list[Finding] = []
        self._constants = constants
        self._statics: dict[tree.Variable, Address] = {}
        self._dynamic: Address | None = None
        self._declared: dict[int, CType] = {}
        self._narrowest: dict[int | None, Number] = {}  # by handle, with None for those known only at run time

    def new_array(
        self,
        name: str,
        space: Space,
        dtype: np.dtype[Any],
        shape: tuple[int, ...] | None = None,
        data: NDArray[Any] | None = None,
    ) -> Address:
        return Address(literal(self.builder.array(name, space, dtype, shape, data).handle), literal(0))

    def allocate(self, name: str, ctype: CType) -> Address:
        self._require(name, ctype, _MOST_LOCAL, "a thread's local memory")
        return self.new_array(name, Space.LOCAL, dtype_of(_unit(ctype)), _shape(ctype, _unit(ctype)))

    def _require(self, name: str, ctype: CType, most: int, where: str) -> None:
        if ctype.size > most:
            span = self.builder.span
            raise LimitError(
                f"`{name}` (line {span.place}) takes {ctype.size:,} bytes, and {where} holds {most:,}.", line=span.line
            )

    def string(self, text: bytes) -> Address:
        for handle, known in self.strings.items():
            if known == text:
                return Address(literal(handle), literal(0))
        data = np.frombuffer(text + b"\0", np.int8)
        address = self.new_array("string", Space.CONSTANT, data.dtype, data.shape, data)
        self.strings[self.builder.arrays[-1].handle] = text
        return address

    def static_place(self, variable: tree.Variable) -> Place:
        if variable.storage == "external":
            prefix = _INDICES[variable.name]
            cells = {
                (INT.size * n, False): CScalar(UINT, f"{prefix}_{axis}", loose=True, reach=1 << 31)
                for n, axis in enumerate("xyz")
            }
            if variable in self.known.in_memory:
                self.refuse(f"the address of `{variable.name}`")
            return InRegisters(variable.type, variable, cells)
        if variable.reference:
            self.refuse(f"the static reference `{variable.name}`")
        if variable not in self._statics:
            self._statics[variable] = values.NULL  # in case its initializer names it
            self._statics[variable] = self._shared(variable) if variable.storage == "shared" else self._filled(variable)
        return InMemory(variable.type, self._statics[variable], variable.at)

    def _shared(self, variable: tree.Variable) -> Address:
        ctype, unit = variable.type, _unit(variable.type)
        if isinstance(ctype, ArrayOf) and ctype.count is None:  # every `extern __shared__` names the same memory
            self._dynamic = self._dynamic or self.new_array(variable.name, Space.SHARED, dtype_of(unit))
            return self._dynamic
        address = self.new_array(variable.name, Space.SHARED, dtype_of(unit), _shape(ctype, unit))
        self._declared[self.builder.arrays[-1].handle] = ctype
        return address

    def _filled(self, variable: tree.Variable) -> Address:
        name, ctype, unit = variable.name, variable.type, _unit(variable.type)
        constant = variable.storage == "constant"
        if constant:
            self._require(name, ctype, _MOST_CONSTANT, "constant memory")
        require_within("recorded_bytes", ctype.size, f"`{name}` takes {{}} bytes")
        data = np.zeros(_shape(ctype, unit), dtype_of(unit))
        if name in self._constants:
            _set(data, self._constants[name], name)
        elif variable.initial:
            self._initialize(data.reshape(-1).view(np.uint8), variable.initial, name)
        elif constant and variable.at:
            span = self.builder.span_of(variable.at.line)
            message = f"`{name}` (line {span.place}) is all zeros, since no host code has filled it."
            hint = f'Pass its values as `constants={{"{name}": ...}}`.'
            self.remarks.append(Finding("compiler-warning", "note", None, 1, span.line, message, hint, Example(span)))
        address = self.new_array(name, Space.CONSTANT if constant else Space.GLOBAL, data.dtype, data.shape, data)
        self._declared[self.builder.arrays[-1].handle] = ctype
        return address

    def _initialize(self, raw: NDArray[np.uint8], initial: tree.Expression, name: str) -> None:
        span = self.builder.span
        for offset, node in initial_items(initial):
            with self.builder.aside(), self.collecting(keep=False):
                parts = values.parts_of(self.value(node))
            for at, part in parts.items():
                number = part if isinstance(part, CScalar) else self.as_integer(part)
                if number.literal is None:
                    self.refuse(f"an initializer of `{name}` that is more than numbers in braces")
                start = offset + at
                raw[start : start + number.type.size] = np.array([number.literal], dtype_of(number.type)).view(np.uint8)
        self.builder.span = span

    def access(self, op: Operation, place: InMemory, offset: int, number: Number, fault: str = "") -> str:
        """The arguments that a load, a store and an atomic have in common."""
        address = values.advanced(place.address, literal(offset), 1)
        handle, start = self.simple(address.handle), self.simple(address.offset).code
        key = None if handle.literal is None else int(handle.literal)
        self._narrowest[key] = min(self._narrowest.get(key, number), number, key=lambda each: each.size)
        self.visit(place.at)
        site = self.builder.site(op, self.text(place.at), dtype=dtype_of(number))
        status = f"pointer_status({handle.code}, {start}, {number.size}){fault}"
        return f"{site}, {handle.code}, {start}, {status}, {number.name}, ()"

    def _whole(self, place: InMemory) -> tuple[InMemory, str]:
        """A GPU moves a `float4` in one piece, and faults unless its address is a multiple of its size."""
        if not isinstance(place.type, Record):
            return place, ""
        address = Address(self.simple(place.address.handle), self.simple(place.address.offset))
        alignment = min(place.type.alignment, 16)
        strict = alignment > max((number.size for number in numbers_in(place.type)), default=alignment)
        if strict and (address.offset.literal is None or address.offset.literal % alignment):
            fault = self.builder.assign(f"({address.offset.code} & {alignment - 1} != 0) * {OUTSIDE}")
            return replace(place, address=address), f" | {fault}"
        return replace(place, address=address), ""

    def load_numbers(self, place: InMemory, numbers: dict[int, Number]) -> dict[int, CScalar]:
        place, fault = self._whole(place)
        return {
            at: CScalar(number, self.builder.assign(f"load({self.access('read', place, at, number, fault)})"))
            for at, number in numbers.items()
        }

    def store_numbers(self, place: InMemory, numbers: dict[int, CScalar]) -> None:
        place, fault = self._whole(place)
        for at, value in numbers.items():  # a store casts
            self.builder.emit(f"store({self.access('write', place, at, value.type, fault)}, {value.code})")

    def narrowed(self, array: Array) -> Array:
        """The array with elements no wider than any access to it, since the recorder keeps a record an element."""
        seen = [
            self._narrowest.get(array.handle),
            self._narrowest.get(None) if array.handle in self.known.roaming else None,
        ]
        unit = min(filter(None, seen), key=lambda each: each.size, default=None)
        if unit is None or array.space not in (Space.SHARED, Space.GLOBAL):
            return array
        if array.space == Space.SHARED and array.shape is None:
            return replace(array, dtype=dtype_of(unit))
        if array.handle not in self._declared or unit.size >= array.dtype.itemsize:
            return array
        shape = _shape(self._declared[array.handle], unit)
        data = None if array.data is None else array.data.reshape(-1).view(dtype_of(unit)).reshape(shape)
        return replace(array, dtype=dtype_of(unit), shape=shape, data=data)


def _set(data: NDArray[Any], given: Any, name: str) -> None:
    """Fill from the start, as `cudaMemcpyToSymbol` does."""
    try:
        source = np.asarray(given).reshape(-1)
    except ValueError:
        source = np.array([None])
    if source.dtype.kind not in ("biuf" if data.dtype.kind == "f" else "biu"):
        raise KernelError(f"`constants` must give `{name}` {'' if data.dtype.kind == 'f' else 'whole '}numbers.")
    if source.size > data.size:
        raise KernelError(f"`{name}` holds {data.size:,} numbers, and `constants` gives it {source.size:,}.")
    data.reshape(-1)[: source.size] = source
