"""Finds the reads that only seed a compare-and-swap loop, such as the first line of

    old = *address;
    do { assumed = old; old = atomicCAS(address, assumed, f(assumed)); } while (assumed != old);

What such a read gives is a *guess*, which the swap checks. So the read is part of the atomic update, and is recorded
as one. A guess may also spare the thread the swap, as in `while (old < value)`. It may have no other effect.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import lru_cache
from typing import Any

from threadviz.instrument.control_flow import ControlFlow, operands, variables_in
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Site, Space

_DEEPEST_EXPANSION = 8  # variables behind variables, when two addresses are compared
_WITHOUT_EFFECT = (ir.Note, ir.NoOp, ir.Once, ir.Forever, ir.Break, ir.Continue, ir.Exit, ir.CheckDivisor, ir.Fail)


class _Trust(Enum):
    """How a variable stands to the guess."""

    GUESSED = auto()
    """It was computed from the guess."""
    CHOSEN = auto()
    """It was set on a path that the guess chose."""
    CHECKED = auto()
    """It was guessed, and a swap has checked that since. If that swap was the last, it was right."""
    REFUTED = auto()
    """It was guessed, and the swap had to be tried again."""


_AFTER_SWAP = {_Trust.GUESSED: _Trust.CHECKED, _Trust.CHECKED: _Trust.REFUTED, _Trust.REFUTED: _Trust.REFUTED}


@dataclass(frozen=True)
class _Influence:
    """What may depend on the guess, at one statement."""

    variables: frozenset[tuple[str, _Trust]] = frozenset()
    regions: frozenset[range] = frozenset()
    """Positions that run only if the guess says so, until a thread leaves them."""

    def __or__(self, other: "_Influence") -> "_Influence":
        return _Influence(self.variables | other.variables, self.regions | other.regions)

    def on(self, *nodes: ir.Node) -> set[_Trust]:
        names = variables_in(*nodes)
        return {trust for name, trust in self.variables if name in names}

    def assigned(self, target: ir.Local, trusts: set[_Trust]) -> "_Influence":
        others = {(name, trust) for name, trust in self.variables if name != target.name}
        return _Influence(frozenset(others | {(target.name, trust) for trust in trusts}), self.regions)

    def at(self, position: int) -> "_Influence":
        return _Influence(self.variables, frozenset(region for region in self.regions if position in region))

    def swapped(self) -> "_Influence":
        return _Influence(frozenset((name, _AFTER_SWAP[old]) for name, old in self.variables if old in _AFTER_SWAP))


class _Guess:
    """Follows the value of one read along every path. `swaps` is as from `_retried_swaps`, for the same array."""

    def __init__(self, flow: ControlFlow, position: int, read: ir.Load, swaps: dict[int, range]) -> None:
        self._flow, self._position, self._read, self._swaps = flow, position, read, swaps
        self._serves_swap = self._has_other_effect = False

    def is_seed(self) -> bool:
        before = {self._position: _Influence()}
        pending = [self._position]
        while pending and not self._has_other_effect:
            position = pending.pop()
            after = self._run(position, before[position])
            for successor in self._flow.successors[position]:
                known = before.get(successor, _Influence())
                before[successor] = known | after.at(successor)
                if before[successor] != known:
                    pending.append(successor)
        return self._serves_swap and not self._has_other_effect

    def _run(self, position: int, influence: _Influence) -> _Influence:
        """The influence after a statement, given that before it."""
        statement = self._flow.statements[position]
        trusts = influence.on(*operands(statement)) | ({_Trust.CHOSEN} if influence.regions else set())
        is_unchecked = bool(trusts - {_Trust.CHECKED})
        match statement:
            case ir.Load(target) if position == self._position:
                return influence.assigned(target, {_Trust.GUESSED})
            case ir.Let(target) | ir.Load(target):
                return influence.assigned(target, trusts)
            case ir.Branch() | ir.ForRange():
                self._has_other_effect |= _Trust.GUESSED in trusts and self._tests_only_once(statement)
                return influence | _Influence(regions=self._decided_by(position)) if is_unchecked else influence
            case ir.Atomic(target, expected=ir.Expr() as expected) if position in self._swaps:
                is_expected = bool(influence.on(expected) - {_Trust.CHOSEN})
                if is_expected or self._is_same_element(statement.ref):
                    self._serves_swap |= is_expected or bool(influence.regions)
                    self._has_other_effect |= self._keeps_first_guess(position, statement, influence)
                    return influence.swapped().assigned(target, set())
        self._has_other_effect |= is_unchecked and not isinstance(statement, _WITHOUT_EFFECT)
        return influence.assigned(statement.target, set()) if isinstance(statement, ir.Assignment) else influence

    def _is_same_element(self, ref: ir.MemoryRef) -> bool:
        return bool(_expanded(self._flow, ref.offset) == _expanded(self._flow, self._read.ref.offset))

    def _tests_only_once(self, test: ir.Stmt) -> bool:
        """Whether a test such as `old < limit` has no like in the swaps' loops, so that it may no longer hold there."""
        in_loops = (self._flow.statements[each] for loop in self._swaps.values() for each in loop)
        return _compares_sizes(test) and not any(map(_compares_sizes, in_loops))

    def _keeps_first_guess(self, position: int, swap: ir.Atomic, influence: _Influence) -> bool:
        """Whether a swap is tried again with an operand that was computed from the guess ahead of the loop."""
        loop = self._swaps[position]
        if position not in loop:
            return False
        feeding = (self._flow.statements[each] for each in self._flow.sources([position], loop))
        names = variables_in(swap.value, *(each.value for each in feeding if isinstance(each, ir.Let)))
        guessed = {name for name, trust in influence.variables if trust == _Trust.GUESSED}
        return any(not any(each in loop for each in self._flow.assignments[name]) for name in names & guessed)

    def _decided_by(self, test: int) -> frozenset[range]:
        """The positions for which a branch decides whether they run: its own, and those that it may jump over."""
        flow = self._flow
        regions = {flow.extent(test)}
        for position in flow.extent(test):
            match flow.statements[position]:
                case ir.Break():
                    regions.add(flow.extent(flow.left_by(position)))
                case ir.Continue():
                    regions.add(flow.blocks[flow.left_by(position)][0])
                case ir.Exit():
                    regions.add(range(len(flow.statements)))
        return frozenset(regions)


def _compares_sizes(statement: ir.Stmt) -> bool:
    return any(
        (isinstance(node, ir.Compare) and node.op not in ("==", "!="))
        or (isinstance(node, ir.Intrinsic) and node.name in ("lesser", "greater", "fmin", "fmax"))
        for node in ir.walk(*operands(statement))
    )


def _expanded(flow: ControlFlow, node: Any, depth: int = _DEEPEST_EXPANSION) -> Any:
    """An expression in which each variable that is set in one place only stands for what it is set to."""
    if not isinstance(node, ir.Local):
        return ir.with_children(node, lambda child: _expanded(flow, child, depth))
    match [flow.statements[position] for position in flow.assignments.get(node.name, ())]:
        case [ir.Let(value=value)] if depth:
            return _expanded(flow, value, depth - 1)
        case [ir.Load(ref=ref)] if depth:
            return _expanded(flow, ir.TupleOf((ref.handle, ref.offset)), depth - 1)
    return node


def _with_cells_as_variables(kernel: Kernel) -> Kernel:
    """The kernel, with a variable for each local array of one element. C makes `old` one, to read `*(int *)&old`."""
    cells = {array.handle for array in kernel.arrays if array.space == Space.LOCAL and array.shape == (1,)}

    def changed(node: Any) -> Any:
        match node:
            case ir.Load(target, ir.MemoryRef(handle=ir.Immediate(handle))) if handle in cells:
                return ir.Let(target, ir.Local(f"cell{handle}"))
            case ir.Store(ir.MemoryRef(handle=ir.Immediate(handle)), value) if handle in cells:
                return ir.Let(ir.Local(f"cell{handle}"), value)
        return ir.with_children(node, changed) if isinstance(node, ir.Branch | ir.Breakable) else node

    return replace(kernel, body=tuple(map(changed, kernel.body)))


def _retried_swaps(flow: ControlFlow) -> dict[int, range]:
    """The swaps that are tried until they succeed, each with its loop. A first try may stand ahead of the loop."""
    swaps = {position for position, statement in enumerate(flow.statements) if _is_swap(statement)}
    found = {}
    for swap in swaps:
        loop = next(flow.enclosing(swap, ir.Repeat), None)
        if loop is not None and _retries(flow, loop, swap):
            found[swap] = flow.extent(loop)
    for inside in set(found.values()):
        tested = flow.sources((each for each in flow.positions(ir.Branch) if each in inside), range(inside.stop))
        found = dict.fromkeys(tested & swaps, inside) | found
    return found


def _retries(flow: ControlFlow, loop: int, swap: int) -> bool:
    """Whether a loop tests the result of a swap in it, or ends on a new read of what that expects."""
    inside = flow.extent(loop)
    if swap in flow.sources((each for each in flow.positions(ir.Branch) if each in inside), inside):
        return True
    exits = (each for each in flow.positions(ir.Break) if flow.left_by(each) == loop)
    tested = flow.sources((branch for each in exits for branch in flow.enclosing(each, ir.Branch)), inside)
    return any(_goes_to_same_array(flow, each, swap) for each in tested & flow.sources([swap], inside))


def _goes_to_same_array(flow: ControlFlow, read: int, swap: int) -> bool:
    return isinstance(flow.statements[read], ir.Load) and flow.handles(read) == flow.handles(swap)


def _is_swap(statement: ir.Stmt) -> bool:
    return isinstance(statement, ir.Atomic) and statement.op == "cas"


@lru_cache(maxsize=32)
def seed_sites(kernel: Kernel) -> frozenset[Site]:
    """The kernel's reads that only seed a compare-and-swap loop."""
    if not any(map(_is_swap, ir.statements(kernel.body))):
        return frozenset()
    flow = ControlFlow(_with_cells_as_variables(kernel))
    retried = _retried_swaps(flow)
    verdicts = defaultdict(list)  # a site may stand in several places
    for position, read in enumerate(flow.statements):
        if isinstance(read, ir.Load):
            swaps = {swap: loop for swap, loop in retried.items() if _goes_to_same_array(flow, position, swap)}
            verdicts[kernel.sites[read.ref.site]].append(bool(swaps) and _Guess(flow, position, read, swaps).is_seed())
    return frozenset(site for site, found in verdicts.items() if all(found))
