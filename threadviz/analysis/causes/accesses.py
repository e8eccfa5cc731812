"""Reads a lowered kernel once, top to bottom, for the index, the guards and the names at each access."""

import ast
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache

from threadviz.analysis import places
from threadviz.analysis.causes.evaluation import Evaluation, names_in
from threadviz.analysis.causes.linear import AXES, DATA, Guard, Linear, vague_test
from threadviz.backends.plan import PlacedArray
from threadviz.backends.recording import Recording
from threadviz.model.kernel import Site
from threadviz.model.source import Span

_MOST_LINES = 1500  # the reading is repeated for every launch with a fault, so it must stay quick
_ACCESSES = ("load", "store", "atomic")
_FROM_OTHERS = ("barrier", "shuffle", "vote", "activemask")
_ANY_THREAD = frozenset({DATA, *(f"{kind}_{axis}" for kind in ("thread", "block") for axis in AXES)})
_NAME = re.compile(r"(?!(cuda\.)?(threadIdx|blockIdx)\b)[\w.]+(\.shape\[\d\])?|len\(\w+\)")

Names = Mapping[str, tuple[Linear, Span]]


@dataclass(frozen=True, eq=False)
class SymbolicAccess:
    site: Site
    view: PlacedArray | None
    """None where it is known only at run time."""
    subscripts: tuple[Linear, ...]
    """One for each axis, or one that counts elements from the start. Empty where neither is known."""
    uses: frozenset[str]
    guards: tuple[Guard, ...]
    loops: tuple[Span, ...]
    names: Names
    """The user's variables there, and the sizes and subscripts that the kernel has mentioned, oldest first."""
    step: int
    """Its line in the lowered body."""
    adds: bool
    """Whether it stores the element's old value plus something."""

    @property
    def extents(self) -> tuple[int, ...]:
        assert self.view is not None
        return self.view.shape if len(self.subscripts) > 1 else (self.view.size,)


@lru_cache(maxsize=32)
def _parse(body: str) -> list[ast.stmt]:
    return ast.parse(body).body


def _nodes(body: list[ast.stmt]) -> Iterator[ast.AST]:
    """Statements only, however deep."""
    for statement in body:
        yield statement
        yield from _nodes([*getattr(statement, "body", ()), *getattr(statement, "orelse", ())])


def _assignments(body: list[ast.stmt]) -> Iterator[tuple[str, ast.expr]]:
    for node in _nodes(body):
        match node:
            case ast.Assign([target], value) | ast.AugAssign(target, _, value) | ast.For(target, value):
                yield from ((name.id, value) for name in ast.walk(target) if isinstance(name, ast.Name))


@lru_cache(maxsize=256)
def _assigned(statements: tuple[ast.stmt, ...]) -> list[str]:
    return [name for name, _ in _assignments(list(statements))]


@lru_cache(maxsize=256)
def _flow(statements: tuple[ast.stmt, ...]) -> tuple[Mapping[str, set[str]], set[str], list[ast.expr]]:
    """The names that go into each variable that is set, the names in tests, and the sites of the notes."""
    body = list(statements)
    sources: dict[str, set[str]] = {}
    tests = [node.test for node in _nodes(body) if isinstance(node, ast.If | ast.While)]
    tests += [node.iter for node in _nodes(body) if isinstance(node, ast.For)]
    deciding = {name for test in tests for name in names_in(test)}
    for name, value in _assignments(body):
        mentioned = names_in(value)
        sources.setdefault(name, {name}).update(mentioned)
    calls = (node.value for node in _nodes(body) if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    return sources, deciding, [call.args[0] for call in calls if getattr(call.func, "id", "") == "note"]


class KernelAccesses(Evaluation):
    def __init__(self, recording: Recording) -> None:
        super().__init__(recording)
        self.accesses: list[SymbolicAccess] = []
        self.barriers: list[tuple[int, tuple[Span, ...]]] = []
        """The step and the loops of each wait."""
        self.counters: dict[str, tuple[Linear, Linear]] = {}
        """The start and the step of each unknown that a loop counts up."""
        self.stored: frozenset[str] = frozenset()
        """All that the stored values use."""
        self._guards: tuple[Guard, ...] = ()
        self._loops: tuple[Span, ...] = ()
        self._names: dict[str, tuple[Linear, Span]] = {}
        self._loaded: dict[str, SymbolicAccess] = {}
        if len(recording.kernel.origins) <= _MOST_LINES:
            with suppress(RecursionError):  # the accesses after a very deep expression stay unknown
                self._block(_parse(recording.kernel.text))

    def _block(self, body: list[ast.stmt]) -> bool:
        """Whether any thread gets to its end."""
        for statement in body:
            self.span = self.recording.kernel.origins[statement.lineno - 1]
            match statement:
                case ast.Return() | ast.Break() | ast.Continue() | ast.Expr(ast.Call(ast.Name("fail"))):
                    return False
                case ast.If() if not self._branch(statement):
                    return False
                case ast.While() | ast.For():
                    self._loop(statement)
                case ast.Expr(ast.Call(ast.Name(name), arguments)):
                    self._effect(name, arguments, statement.lineno)
                case ast.Assign([ast.Name(target)], ast.Call(ast.Name(name), arguments)) if (
                    name in _ACCESSES + _FROM_OTHERS
                ):
                    self._effect(name, arguments, statement.lineno)
                    access = self.accesses[-1] if name == "load" else None
                    self.values[target] = value = self.fresh(access.uses | {DATA} if access else _ANY_THREAD)
                    self._loaded |= dict.fromkeys(value.terms, access) if access else {}
                case ast.Assign([ast.Name(target)], expression):
                    self.values[target] = self.value(expression)
                case ast.Assign() | ast.AugAssign():
                    self._forget([statement])
        return True

    def _effect(self, name: str, arguments: list[ast.expr], step: int) -> None:
        if name in ("barrier", "syncwarp"):
            self.barriers.append((step, self._loops))
        elif name in _ACCESSES:
            self.accesses.append(self._access(arguments, step))
        elif name == "note":
            site = self._site(arguments[0])
            texts = [site.text[start:end] for start, end in site.operands]
            named = [*zip(texts, arguments[2:], strict=False), *[(site.detail, arguments[1])] * (site.op == "assign")]
            self._names = dict(self._names)  # earlier accesses keep theirs
            for text, node in named:
                if _NAME.fullmatch(text):
                    self._names.pop(text, None)
                    self._names[text] = self.number(node), site.span
            if site.op == "index" and "Idx" not in site.text:
                self._names[site.text] = self.number(arguments[1]), site.span

    def _site(self, node: ast.expr) -> Site:
        return self.recording.kernel.sites[int(ast.literal_eval(node))]

    def _access(self, arguments: list[ast.expr], step: int) -> SymbolicAccess:
        site, handle, offset = self._site(arguments[0]), self.number(arguments[1]), self.number(arguments[2])
        view = None if handle.terms else self.recording.views.get(handle.constant)
        subscripts: tuple[Linear, ...] = ()
        if view and places.has_subscripts(view, site) and isinstance(arguments[5], ast.Tuple):
            subscripts = tuple(map(self.number, arguments[5].elts))
        elif view and self.recording.kernel.language == "c" and (index := offset.over(view.itemsize)):
            subscripts = (index,)
        stored = self.number(arguments[6]) if site.op == "write" else Linear()
        self.stored |= stored.uses
        olds = (self._loaded[name] for name, factor in stored.terms.items() if factor == 1 and name in self._loaded)
        adds = any(old.view is view and (old.site.text == site.text) for old in olds)
        uses = offset.uses | handle.uses
        return SymbolicAccess(site, view, subscripts, uses, self._guards, self._loops, self._names, step, adds)

    def _branch(self, statement: ast.If) -> bool:
        test, span = self.test(statement.test), self.span
        values, names, guards = self.values, self._names, self._guards
        ends = []
        for body, known in ((statement.body, test.if_true), (statement.orelse, test.if_false)):
            self.values, self._names, self._guards = dict(values), names, guards + known
            if self._block(body):
                ends.append((self.values, self._names, self._guards, len(guards + known)))
        if len(ends) == 1:
            self.values, self._names, self._guards, _ = ends[0]
        elif ends:
            (one, *_), (other, *_) = ends
            self.values = one | other
            for name in one.keys() & other.keys():
                if one[name] is not other[name]:
                    self.values[name] = self.fresh(one[name].uses | other[name].uses | test.uses)
            self._names = {n: v for n, v in names.items() if all(end[1][n][0] == v[0] for end in ends if n in end[1])}
            left = [guard.excess.uses for _, _, kept, own in ends for guard in kept[own:]]  # some threads, by `return`
            self._guards = guards + (vague_test(test.uses.union(*left), span).if_true if left else ())
        return bool(ends)

    def _forget(self, body: list[ast.stmt]) -> None:
        """Make an unknown of each variable that `body` sets. It may depend on all that `body` could give it."""
        sources, deciding, noted = _flow(tuple(body))
        known = {name: value.uses for name, value in self.values.items()}
        known |= {"load": frozenset({DATA}), **dict.fromkeys(("atomic", *_FROM_OTHERS), _ANY_THREAD)}
        settled = False
        while not settled:  # a trip may use what the one before it set
            settled, decided = True, frozenset().union(*(known.get(name, ()) for name in deciding))
            for name, mentioned in sources.items():
                uses = decided.union(*(known.get(each, ()) for each in mentioned))
                settled &= uses == known.get(name)
                known[name] = uses
        self.values |= {name: self.fresh(known[name]) for name in sources}
        changed = {site.detail for site in map(self._site, noted) if site.op == "assign"}
        self._names = {name: value for name, value in self._names.items() if name not in changed}

    def _counters(self, body: list[ast.stmt]) -> dict[str, tuple[Linear, Linear]]:
        """The variables that each trip raises by one amount, with their values at the start and that amount."""
        changed = _assigned(tuple(body))
        counters = {}
        for statement in body:
            match statement:
                case ast.Assign([ast.Name(name)], value) if changed.count(name) == 1:
                    others = names_in(value) - {name}
                    start = self.values.get(name)
                    if isinstance(start, Linear) and not others & set(changed):
                        self.values[name] = now = self.fresh(frozenset())
                        step, self.values[name] = self.number(value) - now, start
                        if not step.terms and step.constant > 0:
                            counters[name] = start, step
        return counters

    def _enter(self, loop: ast.While | ast.For) -> Iterator[Guard]:
        """Step into any one trip, and give what is known in it."""
        counters, stops = self._counters(loop.body), {}
        match loop:
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), arguments)):
                ends = [self.number(argument) for argument in arguments]
                start, stop, step = (Linear(), *ends, Linear(1)) if len(ends) == 1 else (*ends, Linear(1))[:3]
                if not step.terms and step.constant > 0:
                    counters[name], stops[name] = (start, step), stop
        self._forget([loop])
        for name, (start, step) in counters.items():
            self.values[name] = counter = self.fresh(start.uses | step.uses)
            self.counters |= dict.fromkeys(counter.terms, (start, step))
            yield Guard(start - counter, self.span)
            if name in stops:
                yield Guard(counter - stops[name] + Linear(1), self.span)
        if isinstance(loop, ast.While) and not isinstance(loop.test, ast.Constant):
            yield from self.test(loop.test).if_true

    def _loop(self, loop: ast.While | ast.For) -> None:
        span, guards, loops, names = self.span, self._guards, self._loops, self._names
        once = isinstance(loop, ast.While) and isinstance(loop.test, ast.Name) and loop.test.id == "once"
        if not once:
            self._guards += tuple(replace(guard, of_loop=True) for guard in self._enter(loop))
            self._loops += (span,)
        self._block(loop.body)
        jumps = [node for node in _nodes(loop.body) if isinstance(node, ast.Break | ast.Return)]
        self._guards, self._loops, self._names = guards, loops, names
        if not once or len(jumps) > 1:
            self._forget([loop])
        if any(isinstance(node, ast.Return) for node in jumps):
            self._guards += vague_test(_ANY_THREAD, span).if_true
