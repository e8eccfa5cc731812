"""Reads a kernel's body into formulas. They hold for any launch, so that is done once for a kernel."""

from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache

from threadviz.analysis.causes.symbolic.flow import flow_of
from threadviz.analysis.causes.what_if.formulas import (
    UNKNOWN,
    Access,
    Applied,
    Counter,
    Formula,
    Given,
    KernelFormulas,
    Leaf,
    Trip,
    bare,
    number,
)
from threadviz.analysis.causes.what_if.mentions import Mentions
from threadviz.analysis.causes.what_if.values import CONDITIONS, FUNCTIONS, PROGRESSIONS
from threadviz.analysis.thread_values import function_of
from threadviz.model import ir
from threadviz.model.kernel import Kernel, Space
from threadviz.model.source import Span

_MOST_STATEMENTS = 1500


@lru_cache(maxsize=32)
def formulas_of(kernel: Kernel, scalar_names: tuple[str, ...]) -> KernelFormulas | None:
    """None for a kernel that is too long or too deep to read."""
    if flow_of(kernel).statement_count <= _MOST_STATEMENTS:
        with suppress(RecursionError):
            return _Reader(kernel, scalar_names).read()
    return None


def _negated(condition: Formula) -> Formula:
    return Applied("unary not", (condition,))


def _all_of(conditions: tuple[Formula, ...]) -> Formula:
    first, *others = conditions
    return Applied("and", (first, _all_of(tuple(others)))) if others else first


def _applied(name: str, operands: tuple[Formula, ...]) -> Formula:
    """Part of a condition may be unknown, and the rest still tell something."""
    is_hopeless = UNKNOWN in operands and name not in CONDITIONS
    return UNKNOWN if is_hopeless or name not in FUNCTIONS else Applied(name, operands)


def _learn_step(counter: Counter, at_end: Formula) -> None:
    """Give a counter its step, if every trip changes it in the same way. `at_end` is its value after a trip."""
    if not isinstance(at_end, Applied) or at_end.name not in (*PROGRESSIONS, "advance"):
        return
    old, *others = at_end.operands
    if at_end.name in ("+", "*") and bare(old) is not counter:
        old, others = others[0], [old]
    step, operator = (Applied("*", tuple(others)), "+") if at_end.name == "advance" else (others[0], at_end.name)
    if bare(old) is counter and counter.trip not in step.walk():
        counter.step, counter.operator = step, operator


class _Reader:
    def __init__(self, kernel: Kernel, scalar_names: tuple[str, ...]) -> None:
        self._kernel, self._flow = kernel, flow_of(kernel)
        self._accesses: list[Access] = []
        self._is_whole = True
        self._definitions: dict[Formula, Span] = {}
        self._mentions = Mentions(kernel, scalar_names)
        self._variables: dict[str, Formula] = {}
        self._holders: dict[tuple[Hashable, str], str] = {}  # by function and name, the variable that has its value
        self._notes: list[tuple[str, ir.Note]] = []  # the assignments that have been noted, and not yet made
        self._guards: tuple[Formula, ...] = ()
        self._loops: tuple[Trip, ...] = ()
        self._loaded: set[ir.Expr] = set()
        self._in_prologue = True  # where the parameters are set, with spans that are not their own

    def read(self) -> KernelFormulas:
        self._block(self._kernel.body)
        return KernelFormulas(tuple(self._accesses), self._is_whole, self._definitions)

    # Statements

    def _block(self, body: ir.Body) -> bool:
        """Read the statements, and say whether any thread may get to their end."""
        for statement in body:
            self._in_prologue &= isinstance(statement, ir.Let) and isinstance(ir.uncast(statement.value), Leaf)
            match statement:
                case ir.Exit() | ir.Fail() | ir.Break() | ir.Continue():
                    return False
                case ir.Branch():
                    if not self._branch(statement):
                        return False
                case ir.Repeat():
                    self._loop(statement)
                case ir.Breakable():
                    self._once(statement)
                case _:
                    self._simple(statement)
        return True

    def _simple(self, statement: ir.Stmt) -> None:
        match statement:
            case ir.Let():
                self._let(statement)
            case ir.Note():
                self._note(statement)
            case ir.Barrier() | ir.VotingBarrier() | ir.SyncWarp():
                for loop in self._loops:
                    loop.waits = True
            case ir.Load() | ir.Store() | ir.Atomic():
                self._access(statement)
        if isinstance(statement, ir.Assignment) and not isinstance(statement, ir.Let):
            self._variables[statement.target.name] = UNKNOWN
        self._mentions.end_calls(statement.span, self._named(statement.span))

    def _note(self, note: ir.Note) -> None:
        """Learn a variable's name. One that only renames a value has no `Let`, so it gets a holder of its own."""
        site = self._kernel.sites[note.site]
        if site.op == "assign" and site.detail.isidentifier() and note.result.type.kind in "iu":
            holder = f"{site.detail} at {note.site}"
            self._variables[holder] = value = self._formula(note.result)
            self._hold(site.detail, site.span, holder)
            self._definitions[value] = site.span
            self._notes.append((site.detail, note))

    def _hold(self, name: str, span: Span, holder: str) -> None:
        self._holders = {**self._holders, (self._mentions.function_at(span), name): holder}

    def _let(self, let: ir.Let) -> None:
        value = UNKNOWN if let.declares else self._formula(let.value)
        for name, note in self._notes:
            if note.span == let.span and ir.uncast(note.result) == ir.uncast(let.value):
                self._notes.remove((name, note))
                self._hold(name, let.span, let.target.name)
                self._definitions[value] = let.span
                break
        self._variables[let.target.name] = value

    def _access(self, statement: ir.Load | ir.Store | ir.Atomic) -> None:
        ref = statement.ref
        if isinstance(statement, ir.Load):
            self._loaded.add(statement.target)
        handle = bare(self._value(ref.handle))
        if not (isinstance(handle, Given) and isinstance(handle.node, ir.Immediate)):
            self._is_whole = False
            return
        site, subscripts = self._kernel.sites[ref.site], tuple(map(self._formula, ref.subscripts))
        offset, array = self._formula(ref.offset), int(handle.node.value.real)
        if self._kernel.language == "python" and array and self._kernel.array(array).space == Space.GLOBAL:
            self._mentions.learn_shape(handle.node, len(subscripts))
        copies = isinstance(statement, ir.Store) and ir.uncast(statement.value) in self._loaded
        self._accesses.append(
            Access(site, array, ref.dtype.itemsize, offset, subscripts, self._guards, self._loops, copies)
        )

    def _branch(self, branch: ir.Branch) -> bool:
        """Read both sides, and say whether any thread may get past them."""
        condition = self._formula(branch.condition)
        variables, holders, guards = self._variables, self._holders, self._guards
        ends = []
        for body, entry in ((branch.then, condition), (branch.otherwise, _negated(condition))):
            self._variables, self._holders, self._guards = dict(variables), holders, (*guards, entry)
            if self._block(body):
                ends.append((self._variables, self._guards[len(guards) :]))
        self._holders = holders
        match ends:
            case [(self._variables, gained)]:
                self._guards = guards + gained
            case [(one, gained), (other, others_gained)]:
                self._variables, self._guards = one | other, guards
                for name in one.keys() & other.keys():
                    if one[name] is not other[name]:
                        self._variables[name] = Applied("select", (condition, one[name], other[name]))
                if len(gained) > 1 or len(others_gained) > 1:  # some threads have left, on one side or the other
                    self._guards += (Applied("or", (_all_of(gained), _all_of(others_gained))),)
        return bool(ends)

    def _once(self, block: ir.Breakable) -> None:
        """Read an inlined function or a `switch`."""
        guards, holders, flow = self._guards, self._holders, self._flow.block(block)
        self._block(block.body)
        self._guards, self._holders = guards, holders
        if flow.breaks > 1 or not isinstance(block.body[-1], ir.Break):
            self._variables.update(dict.fromkeys(flow.assignments, UNKNOWN))
        if flow.exits:
            self._guards += (UNKNOWN,)

    def _loop(self, loop: ir.Repeat) -> None:
        guards, holders, flow = self._guards, self._holders, self._flow.block(loop)
        trip = Trip(loop.span, len(self._loops))
        ranged = self._range(loop, trip) if isinstance(loop, ir.ForRange) else {}
        counters = {name: Counter(self._variables[name], trip) for name in flow.assignments if name in self._variables}
        self._variables.update(counters | ranged)
        self._loops += (trip,)
        if ranged:
            self._guards, body = (*guards, trip.test), loop.body
        else:
            length = _length_of_head(loop.body)
            self._block(loop.body[:length])
            trip.test, body = self._guards[-1] if length else UNKNOWN, loop.body[length:]
            self._guards = (*guards, trip.test)
        if self._block(body):
            for name, counter in counters.items():
                _learn_step(counter, self._variables[name])
        self._guards, self._holders, self._loops = guards, holders, self._loops[:-1]
        self._variables.update(dict.fromkeys(flow.assignments, UNKNOWN))
        if flow.exits:
            self._guards += (UNKNOWN,)

    def _range(self, loop: ir.ForRange, trip: Trip) -> dict[str, Counter]:
        """The counter of Python's `for`. This also gives the trip its test."""
        step = self._formula(loop.step) if loop.step else number(1)
        counter, stop = Counter(self._formula(loop.start), trip, step), self._formula(loop.stop)
        trip.test = Applied("in range", (counter, stop, step))
        return {loop.counter.name: counter}

    # Expressions

    def _named(self, span: Span) -> dict[str, Formula]:
        """The user's variables in the function that a line stands in."""
        function = self._mentions.function_at(span)
        holders = ((name, holder) for (owner, name), holder in self._holders.items() if owner == function)
        return {name: self._variables.get(holder, UNKNOWN) for name, holder in holders}

    def _formula(self, node: ir.Expr, around: Span | None = None) -> Formula:
        """`around` is the span of the node above. Of the nodes that share a token, the outermost is its mention."""
        value = self._value(node)
        if value is UNKNOWN or self._in_prologue or (around == node.span and around.columns == node.span.columns):
            return value
        return self._mentions.around(node, value, self._named(node.span))

    def _value(self, node: ir.Expr) -> Formula:
        match node:
            case ir.Local():
                return self._variables.get(node.name, UNKNOWN)
            case ir.SpecialRegister(name="lane") | ir.ArrayProperty(name="nbytes"):
                return UNKNOWN
            case ir.ArrayProperty() if not isinstance(node.handle, ir.Immediate):
                return UNKNOWN
            case ir.Immediate() | ir.SpecialRegister() | ir.ScalarArgument() | ir.ArrayProperty():
                return self._mentions.given(node) if node.type.kind in "biuf" else UNKNOWN
            case ir.Cast() | ir.Intrinsic(name="as_index" | "to_int" | "to_float"):
                return self._converted(node)
        children = (child for child in ir.children(node) if isinstance(child, ir.Expr))
        operands = [self._formula(child, node.span) for child in children]
        return _applied(function_of(node), tuple(operands))

    def _converted(self, node: ir.Expr) -> Formula:
        """An index is taken to survive a conversion, unless that is to a narrow type."""
        inner = next(child for child in ir.children(node) if isinstance(child, ir.Expr))
        value = self._formula(inner, node.span)
        if node.type == ir.BOOL:
            return value if inner.type == ir.BOOL else _applied("!=", (value, number(0)))
        if node.type.kind not in "iuf" or node.type.itemsize < ir.INT32.itemsize:
            return UNKNOWN
        return _applied("to_int", (value,)) if inner.type.kind == "f" != node.type.kind else value


def _length_of_head(body: ir.Body) -> int:
    """How many statements at the start of a loop's body make its test. With 0, it has none there."""
    for position, statement in enumerate(body):
        if isinstance(statement, ir.Branch) and any(isinstance(each, ir.Break) for each in statement.then):
            return position + 1
        if not isinstance(statement, ir.Note | ir.Let | ir.Load | ir.NoOp | ir.CheckDivisor):
            break
    return 0
