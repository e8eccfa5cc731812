"""A kernel's arrays, and the recorded accesses to them."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.cuda_c.ctype import BOOL, CHAR, LONG, ArrayOf, CType, Number, Record, leaves, numbers_in
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.passes import LoweringPass
from threadviz.frontends.cuda_c.lowering.places import InMemory
from threadviz.frontends.cuda_c.lowering.pointers import advanced
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, dtype_of, literal
from threadviz.frontends.cuda_c.objections import Objection, Reason, as_finding
from threadviz.model import ir
from threadviz.model.errors import LimitError
from threadviz.model.finding import Finding
from threadviz.model.kernel import OUTSIDE, Array, Operation, Space
from threadviz.model.source import Span

_MOST_LOCAL = 512 * 1024  # bytes, as in CUDA


def element_of(ctype: CType) -> Number:
    """The elements of the array that holds an object of this type: its narrowest numbers."""
    return next(iter(numbers_in(ctype)), CHAR)


def shape_of(ctype: CType, element: Number) -> tuple[int, ...]:
    """The shape of the array that holds such an object: the declared axes, and one more for a struct's scalars."""
    axes = []
    while isinstance(ctype, ArrayOf):
        axes.append(ctype.count or 0)
        ctype = ctype.item
    inner = ctype.size // element.size
    return (*axes, inner) if inner > 1 or not axes else tuple(axes)


def require_room(name: str, ctype: CType, most: int, where: str, span: Span) -> None:
    """Refuse a variable of over `most` bytes. `where` names the memory that it does not fit."""
    if ctype.size > most:
        raise LimitError(
            f"`{name}` (line {span.place}) takes {ctype.size:,} bytes, and {where} holds {most:,}.", line=span.line
        )


def _padding_after(ctype: CType, end: int) -> int:
    """The unused bytes of a struct that follow a member which ends at `end`."""
    if not isinstance(ctype, Record):
        return 0
    return max(min((at for at, _ in leaves(ctype) if at >= end), default=ctype.size) - end, 0)


class DeviceMemory:
    """The address space of a kernel, in which each object is an array of its own."""

    def __init__(self, emitter: Emitter, this_pass: LoweringPass, findings: list[Finding]) -> None:
        self.strings: dict[int, bytes] = {}
        """The string literals, by handle."""
        self._emitter, self._builder = emitter, emitter.builder
        self._pass = this_pass
        self._findings = findings
        self._declared_types: dict[int, CType] = {}
        self._narrowest: dict[int | None, Number] = {}  # by handle, with None for those known only at run time

    def new_array(self, name: str, space: Space, dtype: np.dtype[Any], struct_elements: int = 1) -> Address:
        """An array whose size only the launch tells: an argument, or dynamic shared memory."""
        return values.start_of(self._builder.array(name, space, dtype, struct_elements=struct_elements).handle)

    def new_object(self, name: str, space: Space, ctype: CType, data: NDArray[Any] | None = None) -> Address:
        """The array of a declared variable."""
        element = element_of(ctype)
        handle = self._builder.array(name, space, dtype_of(element), shape_of(ctype, element), data).handle
        self._declared_types[handle] = ctype
        return values.start_of(handle)

    def allocate(self, name: str, ctype: CType) -> Address:
        require_room(name, ctype, _MOST_LOCAL, "a thread's local memory", self._builder.span)
        return self.new_object(name, Space.LOCAL, ctype)

    def lifetime(self, address: Address, *, begins: bool) -> None:
        assert address.handle.literal is not None
        self._builder.emit(ir.Lifetime(int(address.handle.literal), begins))

    def string(self, text: bytes) -> Address:
        for handle, known in self.strings.items():
            if known == text:
                return values.start_of(handle)
        data = np.frombuffer(text + b"\0", np.int8)
        handle = self._builder.array("string", Space.CONSTANT, data.dtype, data.shape, data).handle
        self.strings[handle] = text
        return values.start_of(handle)

    def element_at(self, address: Address) -> Number:
        """The type of the elements that a `void *` points to; bytes, if its array is known only at run time."""
        arrays = (each for each in self._builder.arrays if each.handle == address.handle.literal)
        return next((values.number_of(each.dtype) for each in arrays if each.dtype.kind != "c"), CHAR)

    def roams(self, handle: CScalar) -> None:
        if handle.literal:
            self._pass.learnt.roaming.add(int(handle.literal))

    def as_pointer(self, integer: CScalar) -> Address:
        """Any number may be cast to a pointer, so a handle that no pointer has had becomes null."""
        emitter = self._emitter
        bits = emitter.pinned(values.convert(integer, LONG))
        if bits.literal == 0:
            return values.NULL
        handle = emitter.copy(values.intrinsic("handle_in", bits))
        is_real = emitter.copy(values.is_any_of(handle, sorted(self._pass.known.roaming)))
        handle = emitter.copy(values.select(is_real, handle, values.NULL.handle))
        return Address(handle, values.select(is_real, values.intrinsic("offset_in", bits), bits))

    def load_numbers(self, place: InMemory, numbers: dict[int, Number]) -> dict[int, CScalar]:
        place, misaligned = self._with_alignment_checked(place)
        loaded = {}
        for at, number in numbers.items():
            ref, target = self.reference("read", place, at, number, misaligned), self._emitter.local(number)
            self._builder.emit(ir.Load(target, ref))
            loaded[at] = CScalar(target)
        return loaded

    def store_numbers(self, place: InMemory, numbers: dict[int, CScalar]) -> None:
        place, misaligned = self._with_alignment_checked(place)
        for at, value in numbers.items():
            self._builder.emit(ir.Store(self.reference("write", place, at, value.type, misaligned), value.node))

    def reference(
        self, op: Operation, place: InMemory, offset: int, number: Number, misaligned: CScalar | None = None
    ) -> ir.MemoryRef:
        """Declare an access to the number at `offset` in an object. `misaligned` adds to the access's status."""
        address = self._emitter.repeatable(advanced(place.address, literal(offset), 1))
        handle = address.handle
        known_handle = None if handle.literal is None else int(handle.literal)
        so_far = self._narrowest.get(known_handle, number)
        self._narrowest[known_handle] = min(so_far, number, key=lambda each: each.size)
        padding = _padding_after(place.type, offset + number.size)
        site = self._emitter.site(
            op,
            place.at,
            dtype=dtype_of(number),
            alignment=place.alignment,
            padding=padding,
            is_volatile=place.is_volatile,
        )
        if op != "read":
            self._object_if_constant(known_handle)
        status = values.intrinsic("pointer_status", handle, address.offset, literal(number.size))
        if misaligned:
            status = values.operation("|", status, misaligned)
        return ir.MemoryRef(site, handle.node, address.offset.node, status.node, dtype_of(number))

    def _with_alignment_checked(self, place: InMemory) -> tuple[InMemory, CScalar | None]:
        """The same place, and a status that is `OUTSIDE` if it is misaligned; or None, if it cannot be.

        A GPU moves a `float4` in one piece, and faults unless its address is a multiple of its size.
        """
        if not isinstance(place.type, Record):
            return place, None
        alignment = place.own_alignment
        beyond_members = alignment > max((number.size for number in numbers_in(place.type)), default=alignment)
        place = replace(place, address=self._emitter.repeatable(place.address))
        offset = place.address.offset
        if not beyond_members or (offset.literal is not None and offset.literal % alignment == 0):
            return place, None
        is_misaligned = values.convert(values.binary("&", offset, literal(alignment - 1)), BOOL)
        return place, self._emitter.copy(values.operation("*", values.convert(is_misaligned, LONG), literal(OUTSIDE)))

    def _object_if_constant(self, handle: int | None) -> None:
        """Note that nvcc refuses a store to constant memory, if this is one.

        Only lowering follows a pointer to its array, so this one objection is not made with the others.
        """
        span = self._builder.span
        for array in self._builder.arrays:
            if array.handle == handle and array.space == Space.CONSTANT and handle not in self.strings:
                finding = as_finding(Objection(Reason.CONSTANT_STORE, span.line, array.name.partition("#")[0]), span)
                if finding not in self._findings:
                    self._findings.append(finding)

    def narrowed(self, array: Array) -> Array:
        """The array with elements no wider than any access to it, since the recorder keeps a record an element."""
        accessed = [self._narrowest.get(array.handle)]
        if array.handle in self._pass.known.roaming:
            accessed.append(self._narrowest.get(None))
        element = min(filter(None, accessed), key=lambda each: each.size, default=None)
        if element is None or array.space not in (Space.SHARED, Space.GLOBAL):
            return array
        if array.space == Space.SHARED and array.shape is None:
            return replace(array, dtype=dtype_of(element))
        if array.handle not in self._declared_types or element.size >= array.dtype.itemsize:
            return array
        shape = shape_of(self._declared_types[array.handle], element)
        data = None if array.data is None else array.data.reshape(-1).view(dtype_of(element)).reshape(shape)
        return replace(array, dtype=dtype_of(element), shape=shape, data=data)
