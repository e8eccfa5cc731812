"""Puts into a kernel's body the statements that count its requests to memory and its floating-point operations.

The tree has an access for each scalar, and a GPU moves up to 16 aligned bytes at once. So each request also says what
a compiler would know of it: its alignment, and the *stretch* of code in which it could be merged with others.

- In global memory, only a struct's type gives an alignment: a `float4` has one, and a `float3` has none. A stretch has
  no branch or loop, and no store that could change any member.
- In shared memory, the compiler knows where each array starts, so an index may give the alignment. It also unrolls
  loops, and a stretch goes on through those, as far as the next barrier.
"""

from collections import Counter
from dataclasses import dataclass, replace
from itertools import count

from threadviz.instrument.counting.arithmetic import flops_of
from threadviz.instrument.counting.low_bits import KnownBits
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Space
from threadviz.model.launch import WIDEST_ACCESS

_ORDERING = (ir.Barrier, ir.VotingBarrier, ir.SyncWarp, ir.Fence, ir.Atomic)  # no access is moved past one of these


@dataclass(frozen=True)
class CountRequest(ir.Stmt):
    """The thread's lane joins its warp's request for `size` bytes. The first fields are those of an `ir.MemoryRef`."""

    site: int
    handle: ir.Expr
    offset: ir.Expr
    status: ir.Expr
    size: int
    padding: int
    unit: int
    """The compiler knows where the address lies in an aligned unit of this many bytes."""
    stretch: int
    rolled_loops: int
    """How many of the loops around it, from the outermost, start the stretch anew on each trip."""


@dataclass(frozen=True)
class CountFlops(ir.Stmt):
    """The next statement does this many floating-point operations."""

    count: ir.Expr


@dataclass
class _Place:
    """What is known at one point of the body."""

    global_stretch: int
    shared_stretch: int
    loops: int
    rolled_loops: int


def with_counting(kernel: Kernel) -> Kernel:
    """The kernel with those statements."""
    return replace(kernel, body=_Inserter(kernel).body())


class _Inserter:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel, self._bits, self._stretches = kernel, KnownBits(kernel.body), count(1)
        loops = (each for each in ir.statements(kernel.body) if isinstance(each, ir.Repeat))
        rolled = [loop for loop in loops if not (self._is_unrolled(loop) or self._has_fixed_length(loop))]
        self._bits = KnownBits(kernel.body, {name for loop in rolled for name in _carried(loop, kernel.body)})

    def body(self) -> ir.Body:
        return self._block(self._kernel.body, self._new_place(loops=0))

    def _new_place(self, loops: int) -> _Place:
        return _Place(next(self._stretches), next(self._stretches), loops, loops)

    def _block(self, body: ir.Body, place: _Place) -> ir.Body:
        result: list[ir.Stmt] = []
        for statement in body:
            if isinstance(statement, ir.Load | ir.Store | ir.Atomic):
                result += self._requests(statement, place)
            if flops := flops_of(statement):
                result.append(CountFlops(flops, span=statement.span))
            result.append(self._with_blocks(statement, place))
            if orders := _orders(statement):
                place.shared_stretch = next(self._stretches)
            if orders or ir.blocks_of(statement) or self._may_change_any_member(statement):
                place.global_stretch = next(self._stretches)
        return tuple(result)

    def _with_blocks(self, statement: ir.Stmt, place: _Place) -> ir.Stmt:
        if isinstance(statement, ir.Branch):
            then, otherwise = (self._block(side, self._new_place(place.loops)) for side in ir.blocks_of(statement))
            return replace(statement, then=then, otherwise=otherwise)
        if not isinstance(statement, ir.Breakable):
            return statement
        inside = self._new_place(place.loops + isinstance(statement, ir.Repeat))
        if not isinstance(statement, ir.Repeat) or self._is_unrolled(statement):
            inside.shared_stretch, inside.rolled_loops = place.shared_stretch, place.rolled_loops
        return replace(statement, body=self._block(statement.body, inside))

    def _is_unrolled(self, loop: ir.Repeat) -> bool:
        """A loop of a fixed length is, and an innermost one is a few trips at a time."""
        if _orders(loop):
            return False
        return not _inner_loops(loop) or self._has_fixed_length(loop)

    def _has_fixed_length(self, loop: ir.Repeat) -> bool:
        limits = [loop.start, loop.stop] if isinstance(loop, ir.ForRange) else []
        limits += [each.condition for each in loop.body if isinstance(each, ir.Branch) and _leaves(each)]
        return all(map(self._bits.is_constant, limits))

    def _requests(self, access: ir.Load | ir.Store | ir.Atomic, place: _Place) -> list[CountRequest]:
        ref, site, space = access.ref, self._kernel.sites[access.ref.site], self._space_of(access.ref)
        if space in (Space.LOCAL, Space.CONSTANT):
            return []
        # All of a real number, and each part of a complex one. NumPy does not know that a `bfloat16` is aligned.
        size = ref.dtype.itemsize if ref.dtype == ir.BFLOAT16 else ref.dtype.alignment
        unit, stretch, rolled = max(site.alignment, size), place.global_stretch, place.loops
        if space == Space.SHARED:
            unit = max(unit, min(1 << self._bits.of(ref.offset).known, WIDEST_ACCESS))
            stretch, rolled = place.shared_stretch, place.rolled_loops
        if isinstance(access, ir.Atomic) or site.is_volatile:
            unit = size
        offsets = (
            ir.BinaryOp("+", ref.offset, ir.integer(at), type=ir.INT64) for at in range(0, ref.dtype.itemsize, size)
        )
        known = size, site.padding, unit, stretch, rolled
        return [CountRequest(ref.site, ref.handle, at, ref.status, *known, span=access.span) for at in offsets]

    def _space_of(self, ref: ir.MemoryRef) -> Space:
        """Where an access goes. One whose array is known only at run time is compiled as a global one is."""
        if isinstance(ref.handle, ir.Immediate) and ref.handle.value:
            return self._kernel.array(int(ref.handle.value.real)).space
        return Space.GLOBAL

    def _may_change_any_member(self, statement: ir.Stmt) -> bool:
        """A store to `out[i].x` cannot change `a[j].y`, since both structs are aligned; one to a `float` can."""
        if not isinstance(statement, ir.Store) or self._space_of(statement.ref) != Space.GLOBAL:
            return False
        return self._kernel.sites[statement.ref.site].alignment <= statement.ref.dtype.itemsize


def _inner_loops(loop: ir.Repeat) -> ir.Body:
    return tuple(each for each in ir.statements(loop.body) if isinstance(each, ir.Repeat))


def _carried(loop: ir.Repeat, whole: ir.Body) -> set[str]:
    """The variables that one trip hands to the next: its counter, and those that are set both in it and outside."""
    inside, inner = _assignments(loop.body), _assignments(_inner_loops(loop))
    carried = (inside.keys() & (_assignments(whole) - inside).keys()) - inner.keys()
    return carried | {loop.counter.name} if isinstance(loop, ir.ForRange) else carried


def _assignments(body: ir.Body) -> Counter[str]:
    return Counter(each.target.name for each in ir.statements(body) if isinstance(each, ir.Assignment))


def _orders(statement: ir.Stmt) -> bool:
    return any(isinstance(each, _ORDERING) for each in ir.statements([statement]))


def _leaves(branch: ir.Branch) -> bool:
    return any(isinstance(each, ir.Break) for side in ir.blocks_of(branch) for each in side)
