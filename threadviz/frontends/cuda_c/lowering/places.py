"""Where a C object lives: in the body's variables where possible, and else in an array."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CType, Record
from threadviz.frontends.cuda_c.lowering.pointers import advanced
from threadviz.frontends.cuda_c.lowering.values import Address, CScalar, Slot, literal
from threadviz.model.launch import WIDEST_ACCESS


@dataclass(frozen=True)
class InRegisters:
    """An object, or its member at `offset`, whose scalars are variables of the body or constants."""

    type: CType
    key: Hashable
    """What the object is known by, which is the same in every pass."""
    cells: dict[Slot, CScalar]
    offset: int = 0


@dataclass(frozen=True)
class InMemory:
    """An object in an array, which is reached by loads and stores."""

    type: CType
    address: Address
    at: tree.Extent | None
    """The text that names it, which is how an access to it is shown."""
    outer_alignment: int = 1
    """For a member: the strictest alignment of the structs around it."""
    is_volatile: bool = False

    @property
    def own_alignment(self) -> int:
        """That of a struct, as far as it matters to a GPU; and else 1."""
        return min(self.type.alignment, WIDEST_ACCESS) if isinstance(self.type, Record) else 1

    @property
    def alignment(self) -> int:
        return max(self.own_alignment, self.outer_alignment)


Place = InRegisters | InMemory


def member_of(place: Place, offset: int, ctype: CType, at: tree.Extent | None) -> Place:
    """The member or the element that starts `offset` bytes into an object."""
    if isinstance(place, InRegisters):
        return replace(place, type=ctype, offset=place.offset + offset)
    return InMemory(
        ctype, advanced(place.address, literal(offset), 1), at or place.at, place.alignment, place.is_volatile
    )
