"""Where C's objects live: in the body's variables where possible, and else in arrays.

Lowering is optimistic. It takes each variable to keep its first value and never to have its address taken, writes down
where that was wrong, and starts again. So a pointer that stays in one array has that array's handle as a literal.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NoReturn

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import LONG, CType, Number, Pointer, leaves, needs_memory
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Slot, Value, literal
from threadviz.frontends.cuda_c.refusal import refusal
from threadviz.model.pointers import pointer_bits

_MOST_MOVED = 256  # scalars in one struct that is copied


@dataclass
class Facts:
    """What one pass learns for the next. Lowering is done when a pass learns nothing."""

    varying: set[Hashable] = field(default_factory=set)
    in_memory: set[Hashable] = field(default_factory=set)
    roaming: set[int] = field(default_factory=set)
    """The handles that a pointer may have whose array is known only at run time."""


@dataclass(frozen=True)
class InRegisters:
    """An object, or the part of one from `offset`, whose scalars are variables of the body or constants."""

    type: CType
    key: Hashable
    cells: dict[Slot, CScalar]
    offset: int = 0


@dataclass(frozen=True)
class InMemory:
    type: CType
    address: Address
    at: tree.Extent | None
    """The text that names it, which is how an access to it is shown."""


Place = InRegisters | InMemory


class Storage(ABC):
    def __init__(self, builder: Builder, known: Facts) -> None:
        self.builder = builder
        self.known = known
        self.learnt = Facts(set(known.varying), set(known.in_memory))
        self._varying_names: set[str] = set()

    @abstractmethod
    def allocate(self, name: str, ctype: CType) -> Address:
        """Room for an automatic variable."""

    @abstractmethod
    def load_numbers(self, place: InMemory, numbers: dict[int, Number]) -> dict[int, CScalar]:
        """Read the numbers at these offsets from the start of `place`."""

    @abstractmethod
    def store_numbers(self, place: InMemory, numbers: dict[int, CScalar]) -> None: ...

    def visit(self, at: tree.Extent | None) -> None:
        """Attribute what follows to this place. Code from our own headers counts as its caller's."""
        if at:
            self.builder.span = self.builder.span_of(at.line)

    def refuse(self, what: str) -> NoReturn:
        raise refusal(what, self.builder.span)

    def pinned(self, value: CScalar) -> CScalar:
        """The value as it is now, in a form that is cheap to repeat."""
        if value.literal is not None or (value.code.isidentifier() and value.code not in self._varying_names):
            return value
        return CScalar(value.type, self.builder.assign(value.exact))

    def simple(self, value: CScalar) -> CScalar:
        """The value in a form that is cheap to repeat, for use before any variable changes."""
        return value if value.code.isidentifier() else self.pinned(value)

    def pinned_value(self, value: Value, ctype: CType) -> Value:
        return values.unflatten({slot: self.pinned(part) for slot, part in values.flatten(value).items()}, ctype)

    def pinned_place(self, place: Place) -> Place:
        if isinstance(place, InRegisters):
            return place
        return replace(place, address=Address(self.pinned(place.address.handle), self.pinned(place.address.offset)))

    def roams(self, handle: CScalar) -> None:
        if handle.literal:
            self.learnt.roaming.add(int(handle.literal))

    def lives_in_memory(self, key: Hashable, ctype: CType) -> bool:
        return needs_memory(ctype) or key in self.known.in_memory

    def new_object(self, key: Hashable, name: str, ctype: CType, value: Value | None, at: tree.Extent | None) -> Place:
        """`key` must be the same in every pass. With no `value`, an object in memory holds whatever was there."""
        if self.lives_in_memory(key, ctype):
            memory = InMemory(ctype, self.allocate(name, ctype), at)
            if value is not None:
                self.store(memory, value)
            return memory
        cells = {}
        for slot, part in values.flatten(self.zero(ctype) if value is None else value).items():
            if (key, slot) in self.known.varying:
                cells[slot] = CScalar(part.type, self.builder.assign(part.exact))
                self._varying_names.add(cells[slot].code)
                if slot[1]:
                    self.roams(part)
            else:
                cells[slot] = self.pinned(part)
        return InRegisters(ctype, key, cells)

    def zero(self, ctype: CType) -> Value:
        self._leaves(ctype)
        return values.zero(ctype)

    def _leaves(self, ctype: CType) -> dict[int, Number | Pointer]:
        found = dict(islice(leaves(ctype), _MOST_MOVED + 1))
        if len(found) > _MOST_MOVED:
            self.refuse(f"a copy of a struct that holds over {_MOST_MOVED} numbers")
        return found

    def part(self, place: Place, offset: int, ctype: CType, at: tree.Extent | None) -> Place:
        if isinstance(place, InRegisters):
            return replace(place, type=ctype, offset=place.offset + offset)
        return InMemory(ctype, values.advanced(place.address, literal(offset), 1), at or place.at)

    def address(self, place: Place) -> Address:
        if isinstance(place, InMemory):
            return place.address
        self.learnt.in_memory.add(place.key)
        return values.NULL  # this pass is void

    def load(self, place: Place) -> Value:
        wanted = self._leaves(place.type)
        if isinstance(place, InRegisters):
            slots = ((at, is_handle) for at in wanted for is_handle in (False, True))
            found = {(at, flag): place.cells.get((place.offset + at, flag)) for at, flag in slots}
            return values.unflatten({slot: cell for slot, cell in found.items() if cell}, place.type)
        loaded = self.load_numbers(
            place, {at: leaf if isinstance(leaf, Number) else LONG for at, leaf in wanted.items()}
        )
        parts = {at: part if isinstance(wanted[at], Number) else self.as_pointer(part) for at, part in loaded.items()}
        return values.whole(parts, place.type)

    def store(self, place: Place, value: Value) -> None:
        if isinstance(place, InMemory):
            parts = values.parts_of(value).items()
            self.store_numbers(place, {at: p if isinstance(p, CScalar) else self.as_integer(p) for at, p in parts})
            return
        slots = {(place.offset + at, flag): part for (at, flag), part in values.flatten(value).items()}
        changed = {slot: part for slot, part in slots.items() if part != place.cells[slot]}
        if len(changed) > 1:  # as in `v = make_int2(v.y, v.x)`
            changed = {slot: self.pinned(part) for slot, part in changed.items()}
        for slot, part in changed.items():
            if (place.key, slot) in self.known.varying:
                self.builder.emit(f"{place.cells[slot].code} = {part.exact}")
            self.learnt.varying.add((place.key, slot))
            if slot[1]:
                self.roams(part)

    def as_integer(self, pointer: Address) -> CScalar:
        self.roams(pointer.handle)
        return packed(pointer)

    def as_pointer(self, integer: CScalar) -> Address:
        """Any number may be cast to a pointer, so a handle that no pointer has had becomes null."""
        bits = self.pinned(values.convert(integer, LONG))
        if bits.literal == 0:
            return values.NULL
        handle = self.builder.assign(f"handle_in({bits.code})")
        real = self.builder.assign(
            " | ".join(f"({handle} == {each})" for each in sorted(self.known.roaming)) or "False"
        )
        handle = self.builder.assign(f"{handle} if {real} else 0")
        return Address(CScalar(LONG, handle), CScalar(LONG, f"(offset_in({bits.code}) if {real} else {bits.code})"))


def packed(pointer: Address) -> CScalar:
    """The pointer as an integer."""
    handle, offset = pointer.handle, pointer.offset
    if handle.literal is not None and offset.literal is not None:
        return literal(pointer_bits(int(handle.literal), int(offset.literal)))
    return CScalar(LONG, f"pointer_bits({handle.code}, {offset.code})")
