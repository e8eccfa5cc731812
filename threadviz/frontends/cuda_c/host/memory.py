"""Host code's variables, and its checked accesses to memory."""

import numpy as np

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, CHAR, LONG, ArrayOf, CType, Number
from threadviz.frontends.cuda_c.host.code import Object
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.calls import Calls
from threadviz.frontends.cuda_c.lowering.expressions import initial_items
from threadviz.frontends.cuda_c.lowering.notes import Operands
from threadviz.frontends.cuda_c.lowering.storage import Facts, InMemory, Place, packed
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Value, literal
from threadviz.frontends.cuda_c.unit import ParsedProgram, Residence
from threadviz.model.kernel import Operation
from threadviz.model.pointers import unpacked


class HostMemory(Calls):
    def __init__(self, builder: Builder, known: Facts, program: ParsedProgram) -> None:
        super().__init__(builder, known, program.text)
        self.program = program
        self.objects: list[Object] = []
        self._strings: dict[bytes, Address] = {}
        self._statics: dict[tree.Variable, InMemory] = {}
        self._computed: dict[tree.Variable, dict[int, tree.Expression]] = {}
        self._guards: dict[tree.Variable, InMemory] = {}

    def note(self, op: Operation, at: tree.Extent | None, result: Value, operands: Operands, detail: str = "") -> None:
        """No view steps through host code."""

    def roams(self, handle: CScalar) -> None:
        """Every handle is looked up as the program runs."""

    def as_pointer(self, integer: CScalar) -> Address:
        bits = self.pinned(values.convert(integer, LONG))
        if bits.literal is not None:
            return Address(*map(literal, unpacked(int(bits.literal))))
        handle = self.builder.assign(f"handle_in({bits.code})")
        return Address(CScalar(LONG, handle), CScalar(LONG, f"offset_in({bits.code})"))

    def _object(self, name: str, ctype: CType, residence: Residence, data: dict[int, bytes]) -> Address:
        self.objects.append(Object(name, ctype, self.builder.span, residence, data))
        return Address(literal(len(self.objects)), literal(0))

    def allocate(self, name: str, ctype: CType) -> Address:
        return self._object(name, ctype, "host", {})  # with no recursion, one place serves every call

    def string(self, text: bytes) -> Address:
        if text not in self._strings:
            self._strings[text] = self._object("a string", ArrayOf(CHAR, len(text) + 1), "host", {0: text})
        return self._strings[text]

    def static_place(self, variable: tree.Variable) -> Place:
        if variable.reference or variable.storage in ("external", "shared"):
            self.refuse(f"`{variable.name}` in host code")
        if variable not in self._statics:
            data: dict[int, bytes] = {}
            address = self._object(variable.name, variable.type, self.program.variables.get(variable, "host"), data)
            self._statics[variable] = InMemory(variable.type, address, variable.at)
            items = initial_items(variable.initial) if variable.initial else ()
            self._computed[variable] = {at: node for at, node in items if not self._is_data(node, at, data)}
        return self._statics[variable]

    def _is_data(self, node: tree.Expression, offset: int, data: dict[int, bytes]) -> bool:
        """Add the value to `data`, if it takes no code to work it out."""
        span = self.builder.span
        with self.builder.aside() as lines:
            parts = values.parts_of(self.value(node))
        self.builder.span = span
        numbers = {at: part if isinstance(part, CScalar) else packed(part) for at, part in parts.items()}
        if lines or any(number.literal is None for number in numbers.values()):
            return False
        data |= {offset + at: np.array(number.literal, number.type.name).tobytes() for at, number in numbers.items()}
        return True

    def initialize(self, variable: tree.Variable) -> None:
        """Run the part of a static variable's initializer that is code, the first time that the program is here."""
        place = self.static_place(variable)
        if not self._computed[variable]:
            return
        if self.program.variables.get(variable) == "device":
            self.refuse(f"an initializer of `{variable.name}` that is more than numbers in braces")
        if variable not in self._guards:
            self._guards[variable] = InMemory(BOOL, self.allocate(variable.name, BOOL), None)
        done = self.load(self._guards[variable])
        assert isinstance(done, CScalar)
        with self.builder.block(f"if not {done.code}"):
            self.store(self._guards[variable], literal(1, BOOL))
            for offset, node in self._computed[variable].items():
                self.store(self.part(place, offset, node.type, None), self.value(node))

    def _access(self, op: Operation, place: InMemory, offset: int, number: Number) -> str:
        address = values.advanced(place.address, literal(offset), 1)
        self.visit(place.at)
        site = self.builder.site(op, self.text(place.at), dtype=np.dtype(number.name))
        return f"m, {site}, {address.handle.code}, {address.offset.code}, {number.name}"

    def load_numbers(self, place: InMemory, numbers: dict[int, Number]) -> dict[int, CScalar]:
        return {
            at: CScalar(number, self.builder.assign(f"load({self._access('read', place, at, number)})"))
            for at, number in numbers.items()
        }

    def store_numbers(self, place: InMemory, numbers: dict[int, CScalar]) -> None:
        for at, value in numbers.items():  # a store casts
            self.builder.emit(f"store({self._access('write', place, at, value.type)}, {value.code})")
