"""A kernel's statements as the rules about cooperating threads see them: who gets to each, and what feeds it."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache

from threadviz.instrument.control_flow import ControlFlow, operands, reachable, variables_in
from threadviz.model import ir
from threadviz.model.kernel import Array, Kernel, Site, Space
from threadviz.model.source import Span

_OWN_RESULT = (ir.Atomic, ir.Shuffle, ir.Vote, ir.ActiveMask)  # two threads may get different ones from equal operands


class Outline(ControlFlow):
    """Statements are known by their positions. A variable is taken to hold whatever any statement gives it."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(kernel)
        self.kernel = kernel
        self.barriers = self.positions(ir.Barrier, ir.VotingBarrier)

    @cached_property
    def sites(self) -> dict[int, Site]:
        """Those of the accesses, the barriers and the warp operations, by position."""
        found = {}
        for position, statement in enumerate(self.statements):
            match statement:
                case ir.Load(ref=ref) | ir.Store(ref=ref) | ir.Atomic(ref=ref):
                    found[position] = self.kernel.sites[ref.site]
                case ir.Barrier() | ir.VotingBarrier() | ir.SyncWarp() | ir.Shuffle() | ir.Vote():
                    found[position] = self.kernel.sites[statement.site]
        return found

    @cached_property
    def arrays(self) -> dict[int, Array]:
        """The array of each access that can go to only one, by position."""
        handles = {position: self.handles(position) for position in self.positions(ir.Load, ir.Store, ir.Atomic)}
        return {at: self.kernel.array(min(each)) for at, each in handles.items() if len(each) == 1 and min(each)}

    def position(self, site: Site) -> int:
        return next(position for position, each in self.sites.items() if each is site)

    def span(self, position: int) -> Span:
        return self.statements[position].span

    def where(self, position: int) -> str:
        return self.kernel.where(self.span(position))

    def accesses(self, to: Array | Space, *kinds: type[ir.Stmt]) -> list[int]:
        """The loads, stores or atomics of one array, or of all arrays in one space."""
        found = (position for position, array in self.arrays.items() if array is to or array.space is to)
        return [position for position in found if not kinds or isinstance(self.statements[position], kinds)]

    def loops(self, position: int) -> list[int]:
        """The loops around a statement, innermost first."""
        return list(self.enclosing(position, ir.Repeat))

    def stretch(self, position: int) -> range:
        """The positions around a statement, from the barrier above it to the one below."""
        start = max((barrier + 1 for barrier in self.barriers if barrier < position), default=0)
        return range(start, min((each for each in self.barriers if each > position), default=len(self.statements)))

    # What goes into a statement

    def operands(self, position: int) -> list[ir.Node]:
        return operands(self.statements[position])

    def value(self, position: int) -> list[ir.Node]:
        """What a store stores."""
        statement = self.statements[position]
        return [statement.value] if isinstance(statement, ir.Store | ir.Atomic) else []

    def address(self, position: int) -> list[ir.Node]:
        """Where an access goes."""
        statement = self.statements[position]
        return [statement.ref] if isinstance(statement, ir.Load | ir.Store | ir.Atomic) else []

    def feeding(self, nodes: Iterable[ir.Node]) -> set[int]:
        """The assignments that the nodes depend on, even through the index of a load."""

        def setting(used: Iterable[ir.Node]) -> set[int]:
            return {source for name in variables_in(*used) for source in self.assignments.get(name, ())}

        direct = setting(nodes)
        return direct | reachable(direct, lambda position: setting(self.operands(position)))

    def inputs(self, nodes: list[ir.Node]) -> Iterator[ir.Node]:
        """All that is in the nodes, and in the operands of the assignments that they depend on."""
        return ir.walk(*nodes, *(operand for source in self.feeding(nodes) for operand in self.operands(source)))

    def indices(self, nodes: list[ir.Node]) -> set[tuple[str, int]]:
        """The `threadIdx` and `blockIdx` that the nodes depend on, as in ("thread", 0). A lane counts as that one."""
        registers = (node for node in self.inputs(nodes) if isinstance(node, ir.SpecialRegister))
        named = (("thread" if each.name == "lane" else each.name, each.axis) for each in registers)
        return {(name, axis) for name, axis in named if name in ("thread", "block")}

    def follows(self, nodes: list[ir.Node], name: str) -> bool:
        """Whether the nodes depend on the index of the "thread", or of the "block", along any axis."""
        return any(each == name for each, _ in self.indices(nodes))

    def loads_in(self, store: int, source: Array | Space) -> list[int]:
        """The loads from an array or a space whose values get into a stored value."""
        return sorted(self.feeding(self.value(store)).intersection(self.accesses(source, ir.Load)))

    def neighbours_read(self, store: int) -> list[int]:
        """The loads of other elements of its own array that a store's statement makes."""
        loads = self.loads_in(store, self.arrays[store]) if store in self.arrays else []
        first_line, text = self.span(store).line, self.sites[store].text
        own = (load for load in loads if load < store and self.span(load).line >= first_line)
        return [load for load in own if self.sites[load].text != text and load in self.stretch(store)]

    # Which threads get to a statement

    def may_differ(self, nodes: list[ir.Node]) -> bool:
        """Whether the nodes' values may differ between the threads of a block."""
        has_own_result = any(isinstance(self.statements[source], _OWN_RESULT) for source in self.feeding(nodes))
        return has_own_result or self.follows(nodes, "thread")

    def uneven_branches(self, position: int) -> list[int]:
        """The branches around a statement that some threads of a block may take and others not, innermost first."""
        return [branch for branch in self.enclosing(position, ir.Branch) if self.may_differ(self.operands(branch))]

    def uneven_jumps(self, loop: int) -> list[int]:
        """The ways out of a loop, or out of one of its trips, that some threads may take and others not."""
        is_counted = isinstance(self.statements[loop], ir.ForRange)
        found = [loop] if is_counted and self.may_differ(self.operands(loop)) else []
        jumps = (jump for jump in self.positions(ir.Break, ir.Continue) if self.left_by(jump) == loop)
        return found + [jump for jump in jumps if any(branch > loop for branch in self.uneven_branches(jump))]


@lru_cache(maxsize=32)
def outline_of(kernel: Kernel) -> Outline:
    return Outline(kernel)
