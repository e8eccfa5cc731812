"""Reads a kernel's body once, top to bottom, for the index, the guards and the user's names at each access."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

from threadviz.analysis.causes.symbolic.conditions import Condition, Guard, conjunction, disjunction, vague_guard
from threadviz.analysis.causes.symbolic.evaluation import OFFSET, Evaluator, Nonlinear, SymbolicValue
from threadviz.analysis.causes.symbolic.flow import ANY_THREAD, flow_of
from threadviz.analysis.causes.symbolic.polynomials import DATA, Atom, Polynomial, Uses
from threadviz.backends.placed_array import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model import ir
from threadviz.model.kernel import Array, Site
from threadviz.model.source import Span

_MOST_STATEMENTS = 1500  # the body is read again for every launch with a fault, so that must stay quick

# The pieces of the user's text that a hint may call a number by: `n`, `p.rows`, `a.shape[0]` and `len(a)`.
_NAME = re.compile(r"(?!(cuda\.)?(threadIdx|blockIdx)\b)[\w.]+(\.shape\[\d\])?|len\(\w+\)")


class NamedValue(NamedTuple):
    """The value of a piece of the user's text, and where that was last seen."""

    value: Polynomial
    span: Span


@dataclass(frozen=True, eq=False)
class SymbolicAccess:
    """A load, a store or an atomic, as any thread of the launch would make it."""

    site: Site
    view: PlacedArray | None
    """None where the array is known only at run time."""
    subscripts: tuple[Polynomial, ...]
    """One for each axis, or one that counts elements from the start. Empty where neither is known."""
    offset: Polynomial
    """In bytes, from the array's first element."""
    uses: Uses
    """All that the address may depend on."""
    guards: tuple[Guard, ...]
    loops: tuple[Span, ...]
    """The loops around the access, outermost first."""
    names: Mapping[str, NamedValue]
    """The user's variables there, and the sizes and subscripts that the kernel has mentioned, oldest first."""
    position: int
    """How many statements come before the access, with device functions inlined."""
    adds: bool
    """Whether the access stores the element's old value plus something."""

    @property
    def array(self) -> Array:
        assert self.view is not None
        return self.view.array

    @property
    def address(self) -> Polynomial:
        """The `offset` that the subscripts give where none is negative, which is followed further than `offset` is."""
        if self.view is None or len(self.subscripts) != len(self.view.strides):
            return self.offset
        return sum(map(Polynomial.times, self.subscripts, self.view.strides), Polynomial())

    @property
    def extents(self) -> tuple[int, ...]:
        """The length that each subscript must stay below."""
        assert self.view is not None
        return self.view.shape if len(self.subscripts) > 1 else (self.view.size,)


class SymbolicBarrier(NamedTuple):
    """A wait for the block or the warp. Its fields are as those of a `SymbolicAccess`."""

    position: int
    loops: tuple[Span, ...]


class LoopCounter(NamedTuple):
    """A variable that each trip of a loop raises by one positive number."""

    start: Polynomial
    step: Polynomial


class _BranchEnd(NamedTuple):
    """What is known at the end of one side of a branch."""

    variables: dict[str, SymbolicValue]
    names: Mapping[str, NamedValue]
    entry_guards: tuple[Guard, ...]
    """Those that the branch's own condition gives this side."""
    later_guards: tuple[Guard, ...]
    """Those that the side has gained on its way, as it does after `if i >= n: return`."""


class KernelAccesses:
    """The accesses and the barriers of a kernel, in the order of its body. A very long kernel is left unread."""

    def __init__(self, recording: Recording) -> None:
        self.accesses: list[SymbolicAccess] = []
        self.barriers: list[SymbolicBarrier] = []
        self.counters: dict[Atom, LoopCounter] = {}
        """The loops' counters, by the `unknown` that stands for each in any one trip."""
        self.trips: dict[Atom, Atom] = {}
        """For each of the `counters`, an atom that numbers its loop's trips from 0."""
        self.stored: Uses = frozenset()
        """All that the stored values depend on."""
        self._recording, self._sites = recording, recording.kernel.sites
        self._flow = flow_of(recording.kernel)
        self._evaluator = Evaluator(recording)
        self.sizes: Mapping[Atom, int] = self._evaluator.sizes
        """The integer arguments and the arrays' lengths that the kernel reads."""
        self.operations: Mapping[Atom, Nonlinear] = self._evaluator.operations
        """The arithmetic behind those unknowns that stand for some."""
        self._position = 0
        self._guards: tuple[Guard, ...] = ()
        self._loops: tuple[Span, ...] = ()
        self._names: Mapping[str, NamedValue] = {}  # replaced and never changed, since each access keeps its own
        self._loads: dict[Atom, SymbolicAccess] = {}
        if self._flow.statement_count <= _MOST_STATEMENTS:
            with suppress(RecursionError):  # the accesses after a very deep expression stay unknown
                self._block(recording.kernel.body)

    def _block(self, body: ir.Body) -> bool:
        """Read the statements, and say whether any thread may get to their end."""
        for statement in body:
            self._evaluator.span = statement.span
            self._position += 1
            match statement:
                case ir.Exit() | ir.Fail() | ir.Break() | ir.Continue():
                    return False
                case ir.Branch():
                    if not self._branch(statement):
                        return False
                case ir.Breakable():
                    self._breakable(statement)
                case ir.Assignment():
                    self._evaluator.variables[statement.target.name] = self._assigned_value(statement)
                case ir.Store():
                    self._access(statement.ref, self._evaluator.number(statement.value))
                case ir.Barrier() | ir.SyncWarp():
                    self._wait()
                case ir.Note():
                    self._note(statement)
        return True

    def _assigned_value(self, assignment: ir.Assignment) -> SymbolicValue:
        match assignment:
            case ir.Let(value=value):
                return self._evaluator.value(value)
            case ir.Load(ref=ref):
                access = self._access(ref)
                loaded = self._evaluator.unknown(access.uses | {DATA})
                self._loads.update(dict.fromkeys(loaded.atoms, access))
                return loaded
            case ir.Atomic(ref=ref):
                self._access(ref)
            case ir.VotingBarrier():
                self._wait()
        return self._evaluator.unknown(ANY_THREAD)

    def _wait(self) -> None:
        self.barriers.append(SymbolicBarrier(self._position, self._loops))

    def _note(self, note: ir.Note) -> None:
        """Learn the user's names for the values of a statement's operands, and for its result."""
        site, names = self._sites[note.site], dict(self._names)
        texts = [site.text[start:end] for start, end in site.operands]
        named = list(zip(texts, note.operands, strict=False))
        if site.op == "assign":
            named.append((site.detail, note.result))
        for text, node in named:
            if _NAME.fullmatch(text):
                names.pop(text, None)  # so that it comes last
                names[text] = NamedValue(self._evaluator.number(node), site.span)
        if site.op == "index" and "Idx" not in site.text:  # a subscript with a `threadIdx` is too long to quote
            names[site.text] = NamedValue(self._evaluator.number(note.result), site.span)
        self._names = names

    # Accesses

    def _access(self, ref: ir.MemoryRef, stored: Polynomial | None = None) -> SymbolicAccess:
        site, handle, offset = self._sites[ref.site], *map(self._evaluator.number, (ref.handle, ref.offset))
        view = None if handle.terms else self._recording.views.get(int(handle.constant))
        if stored is not None:
            self.stored |= stored.uses
        access = SymbolicAccess(
            site,
            view,
            self._subscripts(ref, view, offset) if view else (),
            offset,
            offset.uses | handle.uses,
            self._guards,
            self._loops,
            self._names,
            self._position,
            adds=stored is not None and self._adds_to_old_value(stored, site, view),
        )
        self.accesses.append(access)
        return access

    def _subscripts(self, ref: ir.MemoryRef, view: PlacedArray, offset: Polynomial) -> tuple[Polynomial, ...]:
        if view.has_subscripts_at(self._sites[ref.site]):
            return tuple(map(self._evaluator.number, ref.subscripts))
        if self._recording.kernel.language != "c":
            return ()
        for (atom,), factor in offset.terms.items():
            if factor % view.itemsize and (moved := self._by_named_counter(atom)):
                offset += (moved - Polynomial.of(atom)).times(factor)
        index = offset.over(Polynomial(view.itemsize))
        return (index,) if index.times(view.itemsize) == offset else ()

    def _by_named_counter(self, atom: Atom) -> Polynomial | None:
        """The offset of a pointer that each trip moves, as `a += TILE` does, in terms of the loop's own counter."""
        named = [each.value for each in self._names.values()]
        for other, counter in self.counters.items():
            if self.trips[other] == self.trips.get(atom) and Polynomial.of(other) in named:
                start, step = self.counters[atom]
                if step.constant % counter.step.constant == 0:
                    return start + (Polynomial.of(other) - counter.start).times(step.constant // counter.step.constant)
        return None

    def _adds_to_old_value(self, stored: Polynomial, site: Site, view: PlacedArray | None) -> bool:
        loads = (self._loads.get(atom) for (atom,), factor in stored.terms.items() if factor == 1)
        return any(load and load.view is view and load.site.text == site.text for load in loads)

    # Branches

    def _branch(self, branch: ir.Branch) -> bool:
        """Read both sides, and say whether any thread may get past them."""
        condition = self._evaluator.condition(branch.condition)
        variables, names, guards = self._evaluator.variables, self._names, self._guards
        ends = []
        for body, entry_guards in ((branch.then, condition.if_true), (branch.otherwise, condition.if_false)):
            self._evaluator.variables, self._names, self._guards = dict(variables), names, guards + entry_guards
            if self._block(body):
                later_guards = self._guards[len(guards) + len(entry_guards) :]
                ends.append(_BranchEnd(self._evaluator.variables, self._names, entry_guards, later_guards))
        match ends:
            case [only]:  # the other side has left, so what this one knows goes on holding
                self._evaluator.variables, self._names = only.variables, only.names
                self._guards = guards + only.entry_guards + only.later_guards
            case [one, other]:
                self._evaluator.variables = self._merged_variables(one, other, condition, branch.span)
                self._names = _unchanged_names(names, ends)
                self._guards = guards
                if lost := one.later_guards + other.later_guards:  # some threads have left, on one side or the other
                    uses = condition.uses.union(*(guard.excess.uses for guard in lost))
                    self._guards += (vague_guard(uses, branch.span),)
        return bool(ends)

    def _merged_variables(
        self, one: _BranchEnd, other: _BranchEnd, condition: Condition, span: Span
    ) -> dict[str, SymbolicValue]:
        """The variables where two sides meet. One that they have set differently becomes an unknown."""
        merged = one.variables | other.variables
        for name, mine in one.variables.items():
            if (its := merged[name]) is not mine:
                joined = _short_circuit(other, its, mine, span) or _short_circuit(one, mine, its, span)
                merged[name] = joined or self._evaluator.unknown(mine.uses | its.uses | condition.uses)
        return merged

    # Loops, and blocks that run once

    def _breakable(self, block: ir.Breakable) -> None:
        """Read any one trip of a loop, or an inlined function or a `switch`."""
        guards, loops, names, flow = self._guards, self._loops, self._names, self._flow.block(block)
        if isinstance(block, ir.Repeat):
            self._guards += tuple(replace(guard, of_loop=True) for guard in self._enter_trip(block))
            self._loops += (block.span,)
        self._block(block.body)
        self._guards, self._loops, self._names = guards, loops, names
        leaves_only_at_end = flow.breaks == 1 and not flow.exits and isinstance(block.body[-1], ir.Break)
        if not (isinstance(block, ir.Once) and leaves_only_at_end):
            self._forget(block)
        if flow.exits:
            self._guards += (vague_guard(ANY_THREAD, block.span),)

    def _enter_trip(self, loop: ir.Repeat) -> list[Guard]:
        """Make unknowns of what the loop changes, and give the guards that hold for its counters in every trip."""
        counters, stops = self._counters_in(loop), {}
        if isinstance(loop, ir.ForRange):
            step = self._evaluator.number(loop.step) if loop.step else Polynomial(1)
            if _is_positive_number(step):
                counters[loop.counter.name] = LoopCounter(self._evaluator.number(loop.start), step)
                stops[loop.counter.name] = self._evaluator.number(loop.stop)
        self._forget(loop)
        guards = []
        for name, counter in counters.items():
            self._evaluator.variables[name] = value = self._evaluator.unknown(counter.start.uses | counter.step.uses)
            self.counters.update(dict.fromkeys(value.atoms, counter))
            self.trips.update(dict.fromkeys(value.atoms, Atom("loop", f"trip {self._position}")))
            guards.append(Guard(counter.start - value, loop.span))
            if name in stops:
                guards.append(Guard(value - stops[name] + Polynomial(1), loop.span))
        return guards

    def _counters_in(self, loop: ir.Repeat) -> dict[str, LoopCounter]:
        """The variables that the loop's body raises once in each trip, as with `i += step`."""
        assignments, variables = self._flow.block(loop).assignments, self._evaluator.variables
        counters, repeated = {}, _before_continues(loop.body)
        for statement in loop.body:
            if not isinstance(statement, ir.Let):
                continue
            name = statement.target.name
            start, others = variables.get(name), self._flow.inputs(statement.value).variables - {name}
            is_set_once = len(assignments[name]) == 1 + repeated.count(statement)
            if isinstance(start, Polynomial) and is_set_once and others.isdisjoint(assignments):
                variables[name] = before = self._evaluator.unknown(frozenset())
                step = self._evaluator.number(statement.value) - before
                variables[name] = start
                if _is_positive_number(step):
                    counters[name] = LoopCounter(start, replace(step, uses=step.uses - {OFFSET}))
        return counters

    def _forget(self, block: ir.Breakable) -> None:
        """Make an unknown of each variable that the block sets. It may depend on all that the block could give it."""
        flow, variables = self._flow.block(block), self._evaluator.variables
        uses = {name: value.uses for name, value in variables.items()}
        settled = False
        while not settled:  # a trip may use what the one before it set
            settled, deciding = True, flow.tests.uses_given(uses)
            for name, assignments in flow.assignments.items():
                grown = deciding.union(uses.get(name, ()), *(inputs.uses_given(uses) for inputs in assignments))
                settled &= grown == uses.get(name)
                uses[name] = grown
        variables.update({name: self._evaluator.unknown(uses[name]) for name in flow.assignments})
        self._names = {text: named for text, named in self._names.items() if text not in flow.user_variables}


def _short_circuit(side: _BranchEnd, left: SymbolicValue, right: SymbolicValue, span: Span) -> Condition | None:
    """`left and right`, or `left or right`, if `left` decided a branch and was kept on this side of it.

    A condition such as `i < n and a[i] > 0` is such a branch, since its load is made only if the first part holds.
    """
    if not (isinstance(left, Condition) and isinstance(right, Condition)):
        return None
    if side.entry_guards == left.if_false:
        return conjunction(left, right, span)
    return disjunction(left, right, span) if side.entry_guards == left.if_true else None


def _unchanged_names(before: Mapping[str, NamedValue], ends: list[_BranchEnd]) -> dict[str, NamedValue]:
    """The names from before a branch that neither side has given another value."""
    return {
        text: named
        for text, named in before.items()
        if all(end.names[text].value == named.value for end in ends if text in end.names)
    }


def _before_continues(body: ir.Body) -> list[ir.Stmt]:
    """The statement before each `continue` in a loop's branches. C's `for` repeats its step there."""
    found = [before for before, after in pairwise(body) if isinstance(after, ir.Continue)]
    for statement in body:
        if isinstance(statement, ir.Branch):
            found += _before_continues(statement.then) + _before_continues(statement.otherwise)
    return found


def _is_positive_number(value: Polynomial) -> bool:
    return not value.terms and value.constant > 0
