"""What goes into what in a kernel's body. None of this depends on the launch, so it is worked out once for a kernel."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

from threadviz.analysis.causes.symbolic.polynomials import AXES, DATA, Atom, Uses, built_in_atom
from threadviz.model import ir
from threadviz.model.kernel import Kernel

_REGISTER_NAMES = {"thread": "threadIdx", "block": "blockIdx", "block_dim": "blockDim", "grid_dim": "gridDim"}
_LANE = Atom("unknown", "lane")
_THREAD_INDICES = frozenset(built_in_atom("threadIdx", axis) for axis in AXES)
_COOPERATING = (ir.Barrier, ir.VotingBarrier, ir.SyncWarp, ir.Shuffle, ir.Vote)

ANY_THREAD: Uses = _THREAD_INDICES | {built_in_atom("blockIdx", axis) for axis in AXES} | {DATA}
"""What a value may depend on when other threads have a say in it."""


def register_atom(register: ir.SpecialRegister) -> Atom:
    if register.name == "lane":
        return _LANE
    return built_in_atom(_REGISTER_NAMES[register.name], AXES[register.axis])


def register_uses(register: ir.SpecialRegister) -> Uses:
    return _THREAD_INDICES | {_LANE} if register.name == "lane" else frozenset([register_atom(register)])


class Inputs(NamedTuple):
    """What a piece of code reads."""

    variables: frozenset[str]
    uses: Uses
    """What it depends on directly, and not through a variable."""

    def uses_given(self, variables: Mapping[str, Uses]) -> Uses:
        """All that the code depends on, given what each variable does."""
        return self.uses.union(*(variables.get(name, ()) for name in self.variables))


@dataclass(frozen=True)
class BlockFlow:
    """What a loop, or a block that runs once, does to the variables."""

    assignments: Mapping[str, list[Inputs]]
    """For each variable that it sets, what each of those assignments reads."""
    tests: Inputs
    """What its branches and its loops' bounds read. That decides which assignments run."""
    user_variables: frozenset[str]
    """The user's names for the variables that it sets."""
    breaks: int
    exits: bool
    """Whether it may end the thread."""


class KernelFlow:
    """Answers are kept by the `id` of a node, since hashing a node would walk all of it."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel
        self._inputs: dict[int, Inputs] = {}
        self._blocks: dict[int, BlockFlow] = {}

    @cached_property
    def statement_count(self) -> int:
        return sum(1 for _ in ir.statements(self._kernel.body))

    @cached_property
    def registers(self) -> Uses:
        """All that the special registers in the body depend on."""
        return _read_by(self._kernel.body).uses

    @cached_property
    def cooperates(self) -> bool:
        """Whether threads wait for each other, exchange values, or look at their place in a warp."""
        return _LANE in self.registers or any(
            isinstance(each, _COOPERATING) for each in ir.statements(self._kernel.body)
        )

    def inputs(self, node: ir.Expr) -> Inputs:
        if id(node) not in self._inputs:
            self._inputs[id(node)] = _read_by([node])
        return self._inputs[id(node)]

    def block(self, block: ir.Breakable) -> BlockFlow:
        if id(block) not in self._blocks:
            self._blocks[id(block)] = self._block_flow(list(ir.statements((block,))))
        return self._blocks[id(block)]

    def _block_flow(self, statements: list[ir.Stmt]) -> BlockFlow:
        assignments: dict[str, list[Inputs]] = {}
        tests: list[ir.Expr] = []
        for statement in statements:
            match statement:
                case ir.Assignment(target=target):
                    assignments.setdefault(target.name, []).append(_assigned_from(statement))
                case ir.ForRange(counter=counter, start=start, stop=stop, step=step):
                    bounds = [start, stop, step] if step else [start, stop]
                    assignments.setdefault(counter.name, []).append(_read_by(bounds))
                    tests += bounds
                case ir.Branch(condition=condition):
                    tests.append(condition)
        noted = (self._kernel.sites[each.site] for each in statements if isinstance(each, ir.Note))
        return BlockFlow(
            assignments,
            _read_by(tests),
            user_variables=frozenset(site.detail for site in noted if site.op == "assign"),
            breaks=sum(isinstance(each, ir.Break) for each in statements),
            exits=any(isinstance(each, ir.Exit) for each in statements),
        )


@lru_cache(maxsize=32)
def flow_of(kernel: Kernel) -> KernelFlow:
    return KernelFlow(kernel)


def _read_by(roots: Iterable[ir.Node]) -> Inputs:
    variables: set[str] = set()
    uses: set[Atom] = set()
    for node in ir.walk(*roots):
        if isinstance(node, ir.Local):
            variables.add(node.name)
        elif isinstance(node, ir.SpecialRegister):
            uses |= register_uses(node)
    return Inputs(frozenset(variables), frozenset(uses))


def _assigned_from(assignment: ir.Assignment) -> Inputs:
    """What the assigned value may depend on. The target is among the variables, since it may keep its old value."""
    inputs = _read_by([assignment])
    if isinstance(assignment, ir.Let):
        return inputs
    return Inputs(inputs.variables, inputs.uses | ({DATA} if isinstance(assignment, ir.Load) else ANY_THREAD))
