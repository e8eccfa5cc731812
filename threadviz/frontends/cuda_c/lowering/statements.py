"""C's statements. Python has no `switch`, `do` or `goto`, so jumps out of several loops at once go by flags."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from threadviz.frontends.builder import Builder, Line
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import LONG, ArrayOf, CType, Number, Pointer, numbers_in
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.expressions import CFrame, Expressions, initial_items
from threadviz.frontends.cuda_c.lowering.storage import Facts, InMemory, Place
from threadviz.frontends.cuda_c.lowering.values import CScalar, literal

_MOST_LOOPS = 16  # CPython compiles 20 nested blocks, and a backend adds its own


@dataclass(eq=False)
class Scope:
    """One Python loop: a C loop, or the `while once` of a `switch`, a label or an inlined function."""

    kind: str
    before_continue: list[Line] = field(default_factory=list)
    crossings: list[tuple[str, "Scope", str]] = field(default_factory=list)
    """The jumps that leave through this scope for one further out: a flag, the target, and `break` or `continue`."""


class Statements(Expressions):
    def __init__(self, builder: Builder, known: Facts, text: bytes) -> None:
        super().__init__(builder, known, text)
        self.frame = CFrame()
        self.scopes: list[Scope] = []

    def leave(self, node: tree.Return) -> None:
        """Return from the outermost function."""
        if node.value:
            self.evaluate(node.value, discarded=True)
        self.builder.emit("return")

    def statement(self, node: tree.Statement) -> None:
        self.visit(node.at)
        with self.collecting(keep=False):
            match node:
                case tree.Block(statements=statements):
                    for each in statements:
                        self.statement(each)
                case tree.Evaluate(expression=expression):
                    self.evaluate(expression, discarded=True)
                case tree.Declare(variable=variable):
                    self._declare(variable)
                case tree.If():
                    self._if(node)
                case tree.Loop():
                    self._loop(node)
                case tree.Switch():
                    self._switch(node)
                case tree.Jump(kind=kind):
                    wanted = ("loop",) if kind == "continue" else ("loop", "switch")
                    self.jump(next(scope for scope in reversed(self.scopes) if scope.kind in wanted), kind)
                case tree.Skippable(label=label, body=body):
                    with self.scope(Scope(f"{label}:")):
                        self.statement(body)
                case tree.Goto(label=label):
                    self.jump(next(scope for scope in reversed(self.scopes) if scope.kind == f"{label}:"), "break")
                case tree.Return():
                    self.leave(node)

    def bound(self, variable: tree.Variable, node: tree.Expression) -> Place:
        """What a reference refers to."""
        return self.pinned_place(self.place(node, writable=variable.reference == "mutable"))

    def _declare(self, variable: tree.Variable) -> None:
        key, initial = (self.frame.path, variable), variable.initial
        if variable.storage != "automatic":
            self.static_place(variable)
        elif variable.reference and initial:
            self.frame.variables[variable] = self.bound(variable, initial)
        elif isinstance(initial, tree.Aggregate) and self.lives_in_memory(key, variable.type):
            place = self.new_object(key, variable.name, variable.type, None, variable.at)
            assert isinstance(place, InMemory)
            self.frame.variables[variable] = place
            self._fill(place, dict(initial_items(initial)))
        else:
            with self.collecting() as operands:
                value = self.value(initial) if initial else None
            if initial and value and not initial.changes_variables:
                self.note("assign", variable.at, value, operands, variable.name)
            self.visit(variable.at)
            self.frame.variables[variable] = self.new_object(key, variable.name, variable.type, value, variable.at)

    def _fill(self, place: InMemory, items: dict[int, tree.Expression]) -> None:
        if sum(node.type.size for node in items.values()) < place.type.size:
            self._clear(place, place.type)
            zeros = (
                at for at, node in items.items() if isinstance(node, tree.Constant) and str(node.value) in ("0", "0.0")
            )
            items = {at: items[at] for at in sorted(items.keys() - set(zeros))}
        for offset, node in items.items():
            self.store(self.part(place, offset, node.type, None), self.value(node))

    def _clear(self, place: InMemory, ctype: CType) -> None:
        while isinstance(ctype, ArrayOf):
            ctype = ctype.item
        unit = ctype if isinstance(ctype, Number | Pointer) else numbers_in(ctype)[0]
        count, position = place.type.size // unit.size, self.builder.variable()
        with self.builder.block(f"for {position} in range({count})"):
            address = values.advanced(place.address, CScalar(LONG, position), unit.size)
            self.store(InMemory(unit, address, place.at), values.zero(unit))

    def _condition(self, node: tree.Expression) -> str:
        with self.collecting(keep=False) as operands:
            condition = self.scalar(node)
        if condition.literal is None and not node.changes_variables:
            self.note("branch", node.at, condition, operands)
        self.visit(node.at)
        return condition.code

    def _if(self, node: tree.If) -> None:
        condition = self._condition(node.condition)
        if condition in ("True", "False"):
            self.statement(node.yes if condition == "True" else node.no or tree.Block(None))
            return
        with self.builder.block(f"if {condition}"):
            self.statement(node.yes)
        if node.no:
            self.visit(node.at)
            with self.builder.block("else"):
                self.statement(node.no)

    @contextmanager
    def scope(self, scope: Scope) -> Iterator[None]:
        if len(self.scopes) >= _MOST_LOOPS:
            self.refuse(f"over {_MOST_LOOPS} loops, switches and calls inside one another")
        span = self.builder.span
        self.scopes.append(scope)
        with self.builder.aside() as lines, self.builder.block("while True" if scope.kind == "loop" else "while once"):
            yield
            if scope.kind != "loop":
                self.builder.span = span
                self.builder.emit("break")
        self.scopes.pop()
        self.builder.span = span
        for flag, target, _ in scope.crossings:
            if target is self.scopes[-1]:
                self.builder.emit(f"{flag} = False")
        self.builder.place(lines)
        for flag, target, kind in scope.crossings:
            with self.builder.block(f"if {flag}"):
                self.jump(target, kind, flag)

    def jump(self, target: Scope, kind: str, flag: str | None = None) -> None:
        inner = self.scopes[-1]
        if inner is target:
            self.builder.place(target.before_continue if kind == "continue" else [])
            self.builder.emit(kind)
            return
        if flag is None:
            known = [name for name, *crossing in inner.crossings if crossing == [target, kind]]
            flag = known[0] if known else self.builder.variable()
            self.builder.emit(f"{flag} = True")
        if (flag, target, kind) not in inner.crossings:
            inner.crossings.append((flag, target, kind))
        self.builder.emit("break")

    def _test(self, condition: tree.Expression | None) -> None:
        if condition and (code := self._condition(condition)) != "True":
            with self.builder.block(f"if not {code}"):
                self.builder.emit("break")

    def _loop(self, node: tree.Loop) -> None:
        with self.scope(scope := Scope("loop")):
            if node.test_first:
                self._test(node.condition)
            with self.builder.aside() as scope.before_continue:
                if node.step:
                    self.evaluate(node.step, discarded=True)
                if not node.test_first:
                    self._test(node.condition)
            self.statement(node.body)
            self.builder.place(scope.before_continue)

    def _switch(self, node: tree.Switch) -> None:
        value = self.scalar(node.subject)
        subject = CScalar(value.type, self.builder.assign(value.exact))
        (_, unreachable), *sections = node.sections
        with self.builder.block("if False") if unreachable.statements else nullcontext():  # it may declare variables
            self.statement(unreachable)
        self.visit(node.at)
        default = next((n for n, (labels, _) in enumerate(sections) if None in labels), len(sections))
        entry = self.builder.assign(literal(default).exact)
        for number, (labels, _) in enumerate(sections):
            tests = [
                values.binary("==", subject, literal(each, subject.type)).code for each in labels if each is not None
            ]
            if tests and number != default:
                self.builder.emit(f"{entry} = {number} if {' | '.join(tests)} else {entry}")
        with self.scope(Scope("switch")):
            for number, (_, body) in enumerate(sections):
                self.visit(node.at)
                with self.builder.block(f"if {entry} <= {number}"):
                    self.statement(body)
