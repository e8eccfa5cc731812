"""C's expressions. Side effects become statements, in C's order; what is left is one Python expression."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field, replace

from threadviz.frontends.builder import Line
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import BOOL, INT, LONG, CType, Number, Pointer, Void, common_type, promoted
from threadviz.frontends.cuda_c.lowering import values
from threadviz.frontends.cuda_c.lowering.notes import Notes
from threadviz.frontends.cuda_c.lowering.storage import InMemory, InRegisters, Place, packed
from threadviz.frontends.cuda_c.lowering.values import NOTHING, Address, Composite, CScalar, Value, literal
from threadviz.frontends.cuda_c.tree import Expression

_LONGEST = 300  # characters of one expression: Python's parser has a limit on nesting


@dataclass
class CFrame:
    """One inlined call. Its `path` of calls from the kernel tells its variables from those of other calls."""

    path: tuple[Hashable, ...] = ()
    variables: dict[tree.Variable, Place] = field(default_factory=dict)
    this: Place | None = None


def initial_items(node: Expression, offset: int = 0) -> Iterator[tuple[int, Expression]]:
    """The values in nested braces, by byte offset."""
    if isinstance(node, tree.Aggregate):
        for at, item in node.items:
            yield from initial_items(item, offset + at)
    else:
        yield offset, node


class Expressions(Notes):
    frame: CFrame

    @abstractmethod
    def static_place(self, variable: tree.Variable) -> Place:
        """A variable that outlives its function."""

    @abstractmethod
    def string(self, text: bytes) -> Address: ...

    @abstractmethod
    def invoke(self, node: tree.Call | tree.Construct | tree.Lambda) -> Value | Place: ...

    def value(self, node: Expression) -> Value:
        found = self.evaluate(node)
        value = self.load(found) if isinstance(found, InRegisters | InMemory) else found
        if isinstance(value, CScalar) and len(value.code) > _LONGEST:
            value = self.pinned(value)
        self.operand(node, value)
        return value

    def scalar(self, node: Expression) -> CScalar:
        value = self.value(node)
        assert isinstance(value, CScalar)
        return value

    def pointer(self, node: Expression) -> Address:
        value = self.value(node)
        assert isinstance(value, Address)
        return value

    def place(self, node: Expression, *, writable: bool = True) -> Place:
        """The object that `node` names, or a temporary that holds its value."""
        found = self.evaluate(node, as_place=writable)
        if isinstance(found, InRegisters | InMemory):
            return found
        return self.new_object((self.frame.path, node), "temporary", node.type, found, node.at)

    def values_of(self, nodes: tuple[Expression, ...]) -> list[Value]:
        """Evaluate from left to right."""
        if any(node.changes_variables for node in nodes[1:]):
            return [self.pinned_value(self.value(node), node.type) for node in nodes]
        return [self.value(node) for node in nodes]

    def evaluate(self, node: Expression, *, as_place: bool = False, discarded: bool = False) -> Value | Place:
        """`a = b` and `c ? a : b` name objects too, but give just a value unless `as_place` asks for more."""
        self.visit(node.at)
        match node:
            case tree.Constant(value=number):
                return literal(number, node.type) if isinstance(node.type, Number) else values.NULL
            case tree.StringLiteral(value=text):
                return InMemory(node.type, self.string(text), node.at)
            case tree.Name(variable=variable):
                place = self._variable(variable)
                return replace(place, at=node.at or place.at) if isinstance(place, InMemory) else place
            case tree.Self():
                return self.frame.this or self.refuse("`this` in a member's default value")
            case tree.Member(base=base, offset=offset):
                return self.part(self.place(base, writable=as_place), offset, node.type, node.at)
            case tree.Index():
                return self._element(node)
            case tree.Dereference(pointer=pointer):
                return InMemory(node.type, self.pointer(pointer), node.at)
            case tree.AddressOf(operand=operand):
                return self.address(self.place(operand))
            case tree.Convert(type=Void(), operand=operand):
                self.evaluate(operand, discarded=True)
                return NOTHING
            case tree.Convert(operand=operand):
                return self.converted(self.value(operand), node.type)
            case tree.Unary(op=op, operand=operand):
                value = self.value(operand)
                return values.unary(op, value) if isinstance(value, CScalar) else value
            case tree.Binary(op=",", left=left, right=right):
                self.evaluate(left, discarded=True)
                return self.evaluate(right, as_place=as_place, discarded=discarded)
            case tree.Binary(op="&&" | "||"):
                return self._logical(node)
            case tree.Binary(op=op, left=left, right=right):
                first, second = self.values_of((left, right))
                return self._arithmetic(
                    node, op, first, second, left.type if isinstance(first, Address) else right.type
                )
            case tree.Assign() | tree.Increment():
                return self._assign(node, as_place, discarded)
            case tree.Conditional():
                return self._conditional(node, as_place)
            case tree.Aggregate():
                parts, items = dict(values.parts_of(self.zero(node.type))), dict(initial_items(node))
                for offset, value in zip(items, self.values_of(tuple(items.values())), strict=True):
                    parts |= {offset + at: part for at, part in values.parts_of(value).items()}
                return Composite(parts)
        assert isinstance(node, tree.Call | tree.Construct | tree.Lambda)
        return self.invoke(node)

    def _variable(self, variable: tree.Variable) -> Place:
        if variable.storage != "automatic":
            return self.static_place(variable)
        if variable not in self.frame.variables:
            self.refuse(f"`{variable.name}` in its own initializer, or declared in an unusual place")
        return self.frame.variables[variable]

    def _element(self, node: tree.Index) -> InMemory:
        start = self.pointer(node.pointer)
        if node.subscript.changes_variables:
            start = Address(self.pinned(start.handle), self.pinned(start.offset))
        with self.collecting() as operands:
            count = self.scalar(node.subscript)
        trivial = not operands or operands[-1][0] == node.subscript.at
        if not trivial and not node.subscript.changes_variables:
            self.note("index", node.subscript.at, count, operands, self.text(node.pointer.at))
        return InMemory(node.type, values.advanced(start, count, node.type.size), node.at)

    def converted(self, value: Value, target: CType) -> Value:
        if isinstance(target, Number) and not isinstance(value, Composite):
            if isinstance(value, Address):
                value = packed(value) if target == BOOL else self.as_integer(value)
            return values.convert(value, target)
        return self.as_pointer(value) if isinstance(target, Pointer) and isinstance(value, CScalar) else value

    def _arithmetic(self, node: Expression, op: str, left: Value, right: Value, pointer: CType) -> Value:
        size = pointer.to.size if isinstance(pointer, Pointer) else 0
        if isinstance(left, CScalar) and isinstance(right, Address):
            left, right = right, left
        if isinstance(left, Address) and isinstance(right, CScalar):
            return values.advanced(left, right, size if op == "+" else -size)
        if isinstance(left, Address) and isinstance(right, Address):
            left, right = (left.offset, right.offset) if left.handle == right.handle else (packed(left), packed(right))
            if op == "-":
                return values.binary("/", values.binary("-", left, right), literal(size, LONG))
        assert isinstance(left, CScalar)
        assert isinstance(right, CScalar)
        if op in ("/", "%") and left.type.kind != "f" and not right.literal:
            right = self.simple(right)
            self.visit(node.at)
            self.builder.emit(f"divisor({self.builder.site('divide', self.text(node.at))}, 1, {right.number})")
        return values.binary(op, left, right)

    def _assign(self, node: tree.Assign | tree.Increment, as_place: bool, discarded: bool) -> Value | Place:
        with self.collecting(keep=False) as operands:
            value = self.value(node.value) if isinstance(node, tree.Assign) else literal(1, INT)
            if node.target.changes_variables and isinstance(node, tree.Assign):  # C++17 takes the right side first
                value = self.pinned_value(value, node.value.type)
            with self.collecting(keep=False):
                place = self.place(node.target)
            if node.op or as_place:
                place = self.pinned_place(place)
            result = old = value
            if node.op:
                old = self.load(place)
                if isinstance(node, tree.Increment) and node.postfix and not discarded:
                    old = self.pinned_value(old, node.type)
                self.operand(node.target, old)
                result = self._updated(node, old, value)
        if not discarded:
            result = self.pinned_value(result, node.type)
        plain = isinstance(node, tree.Increment) or not node.value.changes_variables
        if plain and isinstance(place, InRegisters) and isinstance(node.target, tree.Name | tree.Member):
            self.note("assign", node.at, result, operands, self.text(node.target.at))
        self.visit(node.at)
        self.store(place, result)
        if isinstance(node, tree.Increment) and node.postfix:
            return old
        return place if as_place else result

    def _updated(self, node: tree.Assign | tree.Increment, old: Value, operand: Value) -> Value:
        """`a op= b` computes in the type that `a op b` has."""
        if isinstance(old, CScalar) and isinstance(operand, CScalar):
            shift = node.op in ("<<", ">>")
            common = promoted(old.type) if shift else common_type(old.type, operand.type)
            old, operand = values.convert(old, common), operand if shift else values.convert(operand, common)
        return self.converted(self._arithmetic(node, node.op, old, operand, node.type), node.type)

    def branch(self, produce: Callable[[], Value]) -> tuple[Value, list[Line]]:
        """Lower code that may not run. What it loads is no operand for a note outside it."""
        with self.builder.aside() as lines, self.collecting(keep=False) as operands:
            value = produce()
        if not lines:
            self._operands += operands
        return value, lines

    def _logical(self, node: tree.Binary) -> CScalar:
        left = self.scalar(node.left)
        if left.literal is not None:
            return self.scalar(node.right) if bool(left.literal) == (node.op == "&&") else left
        right, lines = self.branch(lambda: self.value(node.right))
        assert isinstance(right, CScalar)
        if not lines:
            return CScalar(BOOL, f"({left.code} {'and' if node.op == '&&' else 'or'} {right.exact})")
        result = self.builder.assign(left.code)
        self.visit(node.at)
        with self.builder.block(f"if {result}" if node.op == "&&" else f"if not {result}"):
            self.builder.place(lines)
            self.builder.emit(f"{result} = {right.exact}")
        return CScalar(BOOL, result)

    def _conditional(self, node: tree.Conditional, as_place: bool) -> Value | Place:
        def side(each: Expression) -> Value:
            return self.address(self.place(each)) if as_place else self.value(each)

        condition = self.scalar(node.condition)
        if condition.literal is not None:
            return self.evaluate(node.yes if condition.literal else node.no, as_place=as_place)
        sides = [self.branch(lambda: side(node.yes)), self.branch(lambda: side(node.no))]
        yes, no = (values.flatten(value) for value, _ in sides)
        for slot in yes:
            if slot[1] and yes[slot] != no[slot]:
                self.roams(yes[slot])
                self.roams(no[slot])
        self.visit(node.at)
        if any(lines for _, lines in sides):
            differing = (slot for slot, part in yes.items() if part.literal is None or part != no[slot])
            names = {slot: self.builder.variable() for slot in differing}
            for header, (_, lines), parts in zip((f"if {condition.code}", "else"), sides, (yes, no), strict=True):
                with self.builder.block(header):
                    self.builder.place(lines)
                    for slot, name in names.items():
                        self.builder.emit(f"{name} = {parts[slot].exact}")
            slots = yes | {slot: CScalar(yes[slot].type, name) for slot, name in names.items()}
        else:
            condition = self.pinned(condition) if len(yes) > 1 else condition
            slots = {slot: values.select(condition, part, no[slot]) for slot, part in yes.items()}
        value = values.unflatten(slots, Pointer(node.type) if as_place else node.type)
        return InMemory(node.type, value, node.at) if as_place and isinstance(value, Address) else value
