"""Host code's objects, and its checked accesses to memory."""

from threadviz.frontends.cuda_c.ctype import CHAR, LONG, ArrayOf, CType, Number
from threadviz.frontends.cuda_c.host.code import Object
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.places import InMemory
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, dtype_of, literal
from threadviz.frontends.cuda_c.unit import Residence
from threadviz.model.kernel import Operation
from threadviz.model.pointers import unpacked


class HostMemory:
    """The address space of host code, in which a table of allocations is looked up as the program runs."""

    def __init__(self, emitter: Emitter) -> None:
        self.objects: list[Object] = []
        self._emitter, self._builder = emitter, emitter.builder
        self._strings: dict[bytes, Address] = {}

    def new_object(self, name: str, ctype: CType, residence: Residence, data: dict[int, bytes]) -> Address:
        self.objects.append(Object(name, ctype, self._builder.span, residence, data))
        return values.start_of(len(self.objects))

    def allocate(self, name: str, ctype: CType) -> Address:
        return self.new_object(name, ctype, "host", {})  # with no recursion, one place serves every call

    def string(self, text: bytes) -> Address:
        if text not in self._strings:
            self._strings[text] = self.new_object("a string", ArrayOf(CHAR, len(text) + 1), "host", {0: text})
        return self._strings[text]

    def roams(self, handle: CScalar) -> None:
        """Every handle is looked up as the program runs, so none needs to be known."""

    def as_pointer(self, integer: CScalar) -> Address:
        bits = self._emitter.pinned(values.convert(integer, LONG))
        if bits.literal is not None:
            return Address(*map(literal, unpacked(int(bits.literal))))
        handle = self._builder.assign(f"handle_in({bits.code})")
        return Address(CScalar(LONG, handle), CScalar(LONG, f"offset_in({bits.code})"))

    def load_numbers(self, place: InMemory, numbers: dict[int, Number]) -> dict[int, CScalar]:
        return {
            at: CScalar(number, self._builder.assign(f"load({self._access('read', place, at, number)})"))
            for at, number in numbers.items()
        }

    def store_numbers(self, place: InMemory, numbers: dict[int, CScalar]) -> None:
        for at, value in numbers.items():  # a store casts
            self._builder.emit(f"store({self._access('write', place, at, value.type)}, {value.code})")

    def _access(self, op: Operation, place: InMemory, offset: int, number: Number) -> str:
        address = values.advanced(place.address, literal(offset), 1)
        site = self._emitter.site(op, place.at, dtype=dtype_of(number))
        return f"m, {site}, {address.handle.code}, {address.offset.code}, {number.name}"
