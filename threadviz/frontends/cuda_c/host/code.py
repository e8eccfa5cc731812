"""Host code, lowered. Its vocabulary is in docs/internals.md."""

from dataclasses import dataclass

from threadviz.frontends.cuda_c.ctype import CType
from threadviz.frontends.cuda_c.unit import Residence
from threadviz.model.kernel import Site
from threadviz.model.source import Span

MOST_WORDS = 512
"""How many numbers one call of the runtime may send, which is the room that the machine's state has for them."""


@dataclass(frozen=True)
class Object:
    """A variable or a string that has one place in memory for the whole run. The first has handle 1."""

    name: str
    type: CType
    span: Span
    residence: Residence
    data: dict[int, bytes]
    """By offset. All else starts as zero."""

    def initialise(self, zeros: memoryview) -> None:
        """Write its first value into memory that is all zero."""
        for offset, part in self.data.items():
            zeros[offset : offset + len(part)] = part


@dataclass(frozen=True)
class Argument:
    type: CType
    text: str
    words: tuple[int | float | str, ...]
    """Each of its scalars: the value if that is known, and else the `struct` letter of the word that carries it."""


@dataclass(frozen=True)
class RuntimeCall:
    """A call that compiled code leaves to Python. The name of a launch is `<<<` and the kernel's."""

    name: str
    arguments: tuple[Argument, ...]
    span: Span


@dataclass(frozen=True)
class HostCode:
    source: str
    """Defines `main(m)`, where `m` is the address of the machine's state."""
    sites: tuple[Site, ...]
    calls: tuple[RuntimeCall, ...]
    objects: tuple[Object, ...]
