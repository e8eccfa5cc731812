"""What can be told of a kernel's variables without running it: which may be read unset, and which need a tag."""

from collections import defaultdict
from collections.abc import Collection

from threadviz.instrument import layout
from threadviz.instrument.control_flow import operands, variables_in
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Space

_Unset = frozenset[str] | None
"""The user's variables that may not be set at some place. A place that no path reaches has None."""


def _met(*paths: _Unset) -> _Unset:
    reached = [path for path in paths if path is not None]
    return frozenset().union(*reached) if reached else None


class UnsetReads:
    """Finds where one of the user's variables may be read before it is set.

    One pass is enough for a loop, since only a declaration unsets a variable, and that comes before its uses.
    """

    def __init__(self, kernel: Kernel) -> None:
        self.by_statement: dict[int, set[str]] = defaultdict(set)
        """The variables that each statement may read unset, by its `id`."""
        self._breaks: list[list[_Unset]] = []
        self._block(kernel.body, frozenset(kernel.variable_names))
        self.variables = frozenset().union(*self.by_statement.values())

    def _block(self, body: ir.Body, unset: _Unset) -> _Unset:
        for statement in body:
            if unset is None:
                break
            if unset and not isinstance(statement, ir.Note):
                self.by_statement[id(statement)] |= unset.intersection(variables_in(*operands(statement)))
            unset = self._after(statement, unset)
        return unset

    def _after(self, statement: ir.Stmt, unset: frozenset[str]) -> _Unset:
        match statement:
            case ir.Let(target, declares=True):
                return unset | {target.name}
            case ir.Assignment(target):
                return unset - {target.name}
            case ir.Branch(_, then, otherwise):
                return _met(self._block(then, unset), self._block(otherwise, unset))
            case ir.Breakable():
                return self._after_breakable(statement, unset)
            case ir.Break():
                self._breaks[-1].append(unset)
        return None if isinstance(statement, ir.Break | ir.Continue | ir.Exit | ir.Fail) else unset

    def _after_breakable(self, block: ir.Breakable, unset: frozenset[str]) -> _Unset:
        if isinstance(block, ir.ForRange):
            self._breaks.append([unset])  # the range may be empty
            unset -= {block.counter.name}
        else:
            self._breaks.append([])
        self._block(block.body, unset)
        return _met(*self._breaks.pop())


def is_constant_memory(ref: ir.MemoryRef) -> bool:
    return isinstance(ref.handle, ir.Immediate) and int(ref.handle.value.real) & layout.SPACE_MASK == Space.CONSTANT


def _has_range_for(real: ir.Type, source: ir.Type) -> bool:
    return real not in ir.HALVES and (source.kind in "biu" or source.itemsize <= real.itemsize)


def may_overflow(node: ir.Node) -> bool:
    """Whether an operation may make a NaN or an infinity that nobody wrote down as a constant."""
    if not isinstance(node, ir.BinaryOp | ir.Intrinsic | ir.Cast) or ir.value_type(node.type).kind not in "fc":
        return False
    if isinstance(node, ir.Cast) and _has_range_for(node.type, node.value.type):
        return False
    return any(isinstance(leaf, ir.Local | ir.SpecialRegister | ir.ScalarArgument) for leaf in ir.walk(node))


def tagged_variables(kernel: Kernel, unset: Collection[str], *, watches_floats: bool) -> frozenset[str]:
    """The variables whose values may come from memory, from another lane, from `unset` ones, or from an overflow."""
    pending, feeds = list(unset), defaultdict(list)
    for statement in ir.statements(kernel.body):
        match statement:
            case ir.Load(_, ref) if is_constant_memory(ref):
                pass
            case ir.Load(target) | ir.Atomic(target) | ir.Shuffle(target):
                pending.append(target.name)
            case ir.Let(target, value):
                for name in variables_in(*operands(statement)):
                    feeds[name].append(target.name)
                if watches_floats and any(map(may_overflow, ir.walk(value))):
                    pending.append(target.name)
    tagged = set()
    while pending:
        tagged.add(name := pending.pop())
        pending += feeds.pop(name, [])
    return frozenset(tagged)
