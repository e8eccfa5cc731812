"""Finds the accesses that a fence and an atomic could put in order.

One thread hands memory to another in four steps: it makes its access, passes a fence, and *releases* by changing a
lock, a counter or a flag. The other *acquires* by looking at that, and only then makes its own access. The recorder
does not follow this. But it can rule it out: two accesses are in no order unless a fence and a release can follow the
one, and an acquire can come before the other. Each access therefore leaves bits that say so on its element.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from threadviz.instrument import layout
from threadviz.instrument.control_flow import ControlFlow, reachable
from threadviz.instrument.jitable import jitable, rare_jitable
from threadviz.instrument.layout import Thread
from threadviz.instrument.primitives.integers import row_of
from threadviz.instrument.primitives.memory import fixed, raise_flags
from threadviz.model import ir
from threadviz.model.kernel import OUTSIDE, Kernel, Site, Space

# An element's byte of handoffs has a pair of these bits for each *scope*, which is a shift. IN_PHASE counts only paths
# with no barrier, since two threads of a block race only between two barriers. AMONG_WRITES counts only what writes.
_RELEASED, _ACQUIRED = 1, 2
IN_PHASE, IN_LAUNCH, AMONG_WRITES = 0, 2, 4

_SHARED = int(Space.SHARED)

_Access = ir.Load | ir.Store | ir.Atomic


class Coverage(NamedTuple):
    """The parts of a kernel that some thread ran."""

    accesses: frozenset[Site]
    fences: frozenset[int]
    """The fences' numbers, as `fence_number` gives them."""


def fence_number(fences_before: int) -> int:
    """Which byte of the table says that a fence ran. In a kernel with very many, some share one."""
    return fences_before % layout.FENCE_NUMBERS


@jitable
def may_hand_over(handoffs: int, scope: int) -> bool:
    """Whether the accesses that left these bits may be in order."""
    return (handoffs >> scope) & (_RELEASED | _ACQUIRED) == _RELEASED | _ACQUIRED


@rare_jitable
def mark_handoff(t: Thread, handle: int, offset: int, status: int, size: int, handoffs: int) -> None:
    """Leave an access's bits on its elements."""
    row = row_of(t.table, handle)
    first, shift = fixed(row + layout.HANDOFFS), fixed(row + layout.UNIT_SHIFT)
    if first and not status & OUTSIDE and not fixed(t.table + layout.PROBE):
        first += t.slot if handle & layout.SPACE_MASK == _SHARED else 0
        for unit in range(offset >> shift, ((offset + size - 1) >> shift) + 1):
            raise_flags(first + unit, handoffs)


class _Paths:
    """The ways from accesses to releases, and from acquires to accesses, through the parts of a kernel that ran."""

    def __init__(self, kernel: Kernel, ran: Coverage | None) -> None:
        self._flow = flow = ControlFlow(kernel)
        self.accesses = {
            position: statement
            for position, statement in enumerate(flow.statements)
            if isinstance(statement, _Access) and (ran is None or kernel.sites[statement.ref.site] in ran.accesses)
        }
        fences = enumerate(flow.positions(ir.Fence))
        self._fences = {position for before, position in fences if ran is None or fence_number(before) in ran.fences}
        self._releases, self._acquires = self._signals()

    def arrays(self, positions: Iterable[int]) -> frozenset[int]:
        """The handles of the arrays that these accesses may go to."""
        return self._flow.handles(*positions)

    def accesses_of(self, *kinds: type[_Access]) -> set[int]:
        return {position for position, access in self.accesses.items() if isinstance(access, kinds)}

    def _sharing_arrays(self, positions: set[int], others: set[int]) -> set[int]:
        arrays = self.arrays(others)
        return {position for position in positions if self.arrays([position]) & arrays}

    def _signals(self) -> tuple[set[int], set[int]]:
        """The releases and the acquires. A plain store, or a load that is tested, may be one in an array of atomics."""
        flow, atomics = self._flow, self.accesses_of(ir.Atomic)
        everywhere = range(len(flow.statements))
        used = flow.sources(set(everywhere) - set(flow.positions(ir.Let, ir.Note)), everywhere)
        tested = flow.sources(flow.positions(ir.Branch), everywhere)
        acquires = (atomics & used) | self._sharing_arrays(self.accesses_of(ir.Load) & tested, atomics)
        writes = self._sharing_arrays(self.accesses_of(ir.Store, ir.Atomic), atomics)
        releases = writes & self._onwards(self._fences, flow.successors, IN_LAUNCH)
        return self._sharing_arrays(releases, acquires), self._sharing_arrays(acquires, releases)

    def _onwards(self, starts: set[int], edges: list[list[int]], scope: int) -> set[int]:
        barriers = set(self._flow.positions(ir.Barrier, ir.VotingBarrier) if scope == IN_PHASE else ())
        return reachable(starts, lambda position: () if position in barriers else edges[position])

    def released(self, scope: int) -> set[int]:
        """The releases, and what a fence and then a release can follow."""
        fences = self._fences & self._onwards(self._releases, self._flow.predecessors, scope)
        return self._releases | self._onwards(fences, self._flow.predecessors, scope)

    def acquired(self, scope: int) -> set[int]:
        """The acquires, and what can follow one."""
        return self._acquires | self._onwards(self._acquires, self._flow.successors, scope)


@lru_cache(maxsize=32)
def handoffs_by_site(kernel: Kernel, ran: Coverage | None = None) -> Mapping[Site, int]:
    """The bits of each access that has any, and that can race. With `ran`, only that much of the kernel counts."""
    if not any(isinstance(statement, ir.Fence) for statement in ir.statements(kernel.body)):
        return {}
    paths = _Paths(kernel, ran)
    stored = paths.arrays(paths.accesses_of(ir.Store, ir.Atomic))
    found: dict[Site, int] = defaultdict(int)
    for scope, spaces in ((IN_PHASE, (Space.GLOBAL, Space.SHARED)), (IN_LAUNCH, (Space.GLOBAL,))):
        may_race = {handle for handle in stored if handle & layout.SPACE_MASK in spaces}
        for bit, positions in ((_RELEASED, paths.released(scope)), (_ACQUIRED, paths.acquired(scope))):
            for position, access in paths.accesses.items():
                if position in positions and paths.arrays([position]) & may_race:
                    site = kernel.sites[access.ref.site]
                    found[site] |= bit << scope
                    if scope == IN_LAUNCH and not isinstance(access, ir.Load):
                        found[site] |= bit << AMONG_WRITES
    return dict(found)
