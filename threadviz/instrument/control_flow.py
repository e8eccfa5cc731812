"""Which statement of a kernel may run after which, and which variables feed which. No value is looked at."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TypeVar

from threadviz.model import ir
from threadviz.model.kernel import Kernel

_Node = TypeVar("_Node")


def operands(statement: ir.Stmt) -> list[ir.Node]:
    """What a statement itself evaluates: neither the variable that it sets, nor the statements in its blocks."""
    nodes = [child for child in ir.children(statement) if not isinstance(child, ir.Stmt)]
    return nodes[1:] if isinstance(statement, ir.Assignment | ir.ForRange) else nodes


def variables_in(*nodes: ir.Node) -> set[str]:
    return {node.name for node in ir.walk(*nodes) if isinstance(node, ir.Local)}


def reachable(starts: Iterable[_Node], neighbours: Callable[[_Node], Iterable[_Node]]) -> set[_Node]:
    """The nodes of a graph that are one or more steps from any of `starts`."""
    found: set[_Node] = set()
    pending = list(starts)
    while pending:
        new = set(neighbours(pending.pop())) - found
        found |= new
        pending += new
    return found


class ControlFlow:
    """A kernel's statements, each known by its *position* in `ir.statements`. One node may stand at several."""

    def __init__(self, kernel: Kernel) -> None:
        self._every_handle = frozenset(array.handle for array in kernel.arrays)
        self.statements: list[ir.Stmt] = []
        self.blocks: list[list[range]] = []
        """For each statement, the positions in each of its blocks."""
        self.around: list[tuple[int, ...]] = []
        """For each statement, those whose blocks it is in, innermost first."""
        self._add(kernel.body, ())

    def _add(self, body: ir.Body, around: tuple[int, ...]) -> range:
        start = len(self.statements)
        for statement in body:
            position = len(self.statements)
            self.statements.append(statement)
            self.around.append(around)
            self.blocks.append([])
            for block in ir.blocks_of(statement):
                self.blocks[position].append(self._add(block, (position, *around)))
        return range(start, len(self.statements))

    def positions(self, *kinds: type[ir.Stmt]) -> list[int]:
        return [position for position, statement in enumerate(self.statements) if isinstance(statement, kinds)]

    def extent(self, position: int) -> range:
        """The positions of a statement and of all that is in its blocks."""
        blocks = self.blocks[position]
        return range(position, blocks[-1].stop if blocks else position + 1)

    def enclosing(self, position: int, kind: type[ir.Stmt]) -> Iterator[int]:
        """The statements of one kind that a statement is in, innermost first."""
        return (outer for outer in self.around[position] if isinstance(self.statements[outer], kind))

    def left_by(self, jump: int) -> int:
        """The loop or block that a `Break` leaves, or that a `Continue` starts again."""
        return next(self.enclosing(jump, ir.Breakable))

    def after(self, position: int) -> list[int]:
        """What runs once a statement has run to its end: one position, or none at the end of the kernel."""
        following = self.extent(position).stop
        for outer in self.around[position]:
            if not any(position in block and following == block.stop for block in self.blocks[outer]):
                break
            if isinstance(self.statements[outer], ir.Breakable):
                return [outer]
            position, following = outer, self.extent(outer).stop
        return [following] if following < len(self.statements) else []

    @cached_property
    def successors(self) -> list[list[int]]:
        return [self._successors(position) for position in range(len(self.statements))]

    @cached_property
    def predecessors(self) -> list[list[int]]:
        found: list[list[int]] = [[] for _ in self.statements]
        for position, successors in enumerate(self.successors):
            for successor in successors:
                found[successor].append(position)
        return found

    def _successors(self, position: int) -> list[int]:
        statement, blocks = self.statements[position], self.blocks[position]
        if isinstance(statement, ir.Exit | ir.Fail):
            return []
        if isinstance(statement, ir.Break):
            return self.after(self.left_by(position))
        if isinstance(statement, ir.Continue):
            return [self.left_by(position)]
        entered = [block.start for block in blocks if block]
        must_enter = blocks and all(blocks) and not isinstance(statement, ir.ForRange)
        return entered if must_enter else entered + self.after(position)

    @cached_property
    def assignments(self) -> dict[str, list[int]]:
        """Where each variable is set."""
        found = defaultdict(list)
        for position, statement in enumerate(self.statements):
            if isinstance(statement, ir.Assignment):
                found[statement.target.name].append(position)
            elif isinstance(statement, ir.ForRange):
                found[statement.counter.name].append(position)
        return dict(found)

    def sources(self, positions: Iterable[int], within: range) -> set[int]:
        """The assignments `within` a range whose values may get into these statements' operands, through variables."""
        starts = set(positions)

        def feeding(position: int) -> list[int]:
            statement = self.statements[position]
            names = variables_in(*operands(statement)) if position in starts or isinstance(statement, ir.Let) else ()
            return [source for name in names for source in self.assignments.get(name, ()) if source in within]

        return reachable(starts, feeding)

    def handles(self, *positions: int) -> frozenset[int]:
        """The arrays that the accesses at these positions may go to, following handles through plain copies."""
        accesses = (self.statements[position] for position in positions)
        refs = (each.ref for each in accesses if isinstance(each, ir.Load | ir.Store | ir.Atomic))
        found, followed = set(), set()
        pending: list[ir.Expr | None] = [ref.handle for ref in refs]  # None is a value that cannot be followed
        while pending:
            match pending.pop():
                case ir.Immediate(int(handle)):
                    found.add(handle)
                case ir.Local(name):
                    setters = () if name in followed else self.assignments.get(name, ())
                    values = (self.statements[position] for position in setters)
                    pending += [each.value if isinstance(each, ir.Let) else None for each in values]
                    followed.add(name)
                case _:
                    return self._every_handle
        return frozenset(found)
