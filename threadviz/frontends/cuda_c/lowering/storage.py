"""Makes C's objects, and loads and stores their values."""

from collections.abc import Hashable
from dataclasses import replace
from itertools import islice
from typing import Protocol

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import LONG, CType, Number, Pointer, leaves, needs_memory
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.emitter import Emitter
from threadviz.frontends.cuda_c.lowering.passes import LoweringPass
from threadviz.frontends.cuda_c.lowering.places import InMemory, InRegisters, Place
from threadviz.frontends.cuda_c.lowering.pointers import packed
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Slot, Value
from threadviz.model.kernel import SharedPointer

_MOST_COPIED = 256  # scalars in one struct that is copied, each of which takes a statement


class AddressSpace(Protocol):
    """A target's memory."""

    def allocate(self, name: str, ctype: CType) -> Address:
        """Make room for an automatic variable."""

    def lifetime(self, address: Address, *, begins: bool) -> None:
        """Hear that the variable at `address` is declared with no value, or that its function has returned."""

    def string(self, text: bytes) -> Address:
        """Where a string literal lies."""

    def load_numbers(self, place: InMemory, numbers: dict[int, Number]) -> dict[int, CScalar]:
        """Read the numbers at these offsets from the start of `place`."""

    def store_numbers(self, place: InMemory, numbers: dict[int, CScalar]) -> None:
        """Write the numbers at these offsets from the start of `place`."""

    def roams(self, handle: CScalar) -> None:
        """Hear that this handle goes into a pointer whose array is known only at run time."""

    def as_pointer(self, integer: CScalar) -> Address:
        """The pointer that an integer stands for."""


class Storage:
    """Keeps each object in the body's variables, unless an earlier pass has found that it needs an address."""

    def __init__(self, emitter: Emitter, memory: AddressSpace, this_pass: LoweringPass) -> None:
        self._emitter = emitter
        self._memory = memory
        self._known, self._learnt = this_pass.known, this_pass.learnt

    def lives_in_memory(self, key: Hashable, ctype: CType) -> bool:
        return needs_memory(ctype) or key in self._known.in_memory

    def new_object(self, key: Hashable, name: str, ctype: CType, value: Value | None, at: tree.Extent | None) -> Place:
        """`key` must be the same in every pass. With no `value`, an object in memory holds whatever was there."""
        if self.lives_in_memory(key, ctype):
            place = InMemory(ctype, self._memory.allocate(name, ctype), at)
            if value is not None:
                self.store(place, value)
            return place
        slots = values.slots_of(self.zero(ctype) if value is None else value)
        return InRegisters(ctype, key, {slot: self._cell(key, slot, scalar) for slot, scalar in slots.items()})

    def new_variable(self, key: Hashable, variable: tree.Variable, value: Value | None) -> Place:
        """The object of a declared variable or a parameter."""
        place = self.new_object(key, variable.name, variable.type, value, variable.at)
        builder, ctype = self._emitter.builder, variable.type
        is_shared = isinstance(value, Address) and builder.is_dynamic_shared(value.handle.literal)
        if is_shared and isinstance(place, InRegisters) and isinstance(ctype, Pointer):
            names_elements = variable.initial is not None and (key, Slot(0)) not in self._known.varying
            dtype = values.dtype_of(ctype.to) if names_elements and isinstance(ctype.to, Number) else None
            builder.shared_pointers.append(SharedPointer(variable.name, place.cells[Slot(0)].node, dtype))
        return place

    def unset_variable(self, key: Hashable, variable: tree.Variable) -> Place:
        """The object of a variable that is declared with no value. Its pointers are null, and its numbers garbage."""
        if self.lives_in_memory(key, variable.type):
            address = self._memory.allocate(variable.name, variable.type)
            self._memory.lifetime(address, begins=True)
            return InMemory(variable.type, address, variable.at)
        numbers = {Slot(at) for at, leaf in self.copied_leaves(variable.type).items() if isinstance(leaf, Number)}
        cells = {}
        for slot, zero in values.slots_of(self.zero(variable.type)).items():
            if slot in numbers:
                cells[slot] = self._emitter.unset_variable(variable.name, zero)
                self._learnt.varying.add((key, slot))
            else:
                cells[slot] = self._cell(key, slot, zero)
        return InRegisters(variable.type, key, cells)

    def _cell(self, key: Hashable, slot: Slot, first: CScalar) -> CScalar:
        """What holds one scalar of an object in registers, given its first value."""
        if (key, slot) not in self._known.varying:
            return self._emitter.pinned(first)
        if slot.is_handle:
            self._memory.roams(first)
        return self._emitter.new_variable(first)

    def copied_leaves(self, ctype: CType) -> dict[int, Number | Pointer]:
        """The scalars that a copy of this type moves, by offset. A type with too many is refused."""
        found = dict(islice(leaves(ctype), _MOST_COPIED + 1))
        if len(found) > _MOST_COPIED:
            self._emitter.refuse(f"a copy of a struct that holds over {_MOST_COPIED} numbers")
        return found

    def zero(self, ctype: CType) -> Value:
        return values.from_leaves({at: values.zero(leaf) for at, leaf in self.copied_leaves(ctype).items()}, ctype)

    def pinned(self, place: Place) -> Place:
        """The object that `place` names now, whatever is assigned later."""
        if isinstance(place, InRegisters):
            return place
        return replace(place, address=self._emitter.pinned(place.address))

    def address(self, place: Place) -> Address:
        """Where an object lies. If it is not in memory, it is in the next pass, and this pass is thrown away."""
        if isinstance(place, InMemory):
            return place.address
        self._learnt.in_memory.add(place.key)
        return values.NULL

    def load(self, place: Place) -> Value:
        wanted = self.copied_leaves(place.type)
        if isinstance(place, InRegisters):
            slots = (Slot(at, is_handle) for at in wanted for is_handle in (False, True))
            found = {slot: place.cells.get(slot.moved(place.offset)) for slot in slots}
            return values.from_slots({slot: cell for slot, cell in found.items() if cell}, place.type)
        numbers = {at: leaf if isinstance(leaf, Number) else LONG for at, leaf in wanted.items()}
        loaded = {
            at: number if isinstance(wanted[at], Number) else self._memory.as_pointer(number)
            for at, number in self._memory.load_numbers(place, numbers).items()
        }
        return values.from_leaves(loaded, place.type)

    def store(self, place: Place, value: Value) -> None:
        if isinstance(place, InMemory):
            self._memory.store_numbers(place, self.as_numbers(value))
            return
        slots = {slot.moved(place.offset): scalar for slot, scalar in values.slots_of(value).items()}
        changed = {slot: scalar for slot, scalar in slots.items() if scalar != place.cells[slot]}
        if len(changed) > 1:  # as in `v = make_int2(v.y, v.x)`
            changed = {slot: self._emitter.pinned(scalar) for slot, scalar in changed.items()}
        for slot, scalar in changed.items():
            if (place.key, slot) in self._known.varying:
                self._emitter.assign(place.cells[slot], scalar)
            self._learnt.varying.add((place.key, slot))
            if slot.is_handle:
                self._memory.roams(scalar)

    def as_integer(self, pointer: Address) -> CScalar:
        """The pointer as an integer that may be made a pointer again."""
        self._memory.roams(pointer.handle)
        return packed(pointer)

    def as_numbers(self, value: Value) -> dict[int, CScalar]:
        """The value as it lies in memory, by offset."""
        return {
            at: leaf if isinstance(leaf, CScalar) else self.as_integer(leaf)
            for at, leaf in values.leaves_of(value).items()
        }
