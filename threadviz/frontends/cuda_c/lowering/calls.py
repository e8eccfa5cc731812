"""Functions, methods, constructors and lambdas, all inlined."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace

from threadviz.frontends.builder import Builder
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CHAR, CType, Pointer, Record
from threadviz.frontends.cuda_c.lowering.expressions import CFrame
from threadviz.frontends.cuda_c.lowering.statements import Scope, Statements
from threadviz.frontends.cuda_c.lowering.storage import Facts, InMemory, InRegisters, Place
from threadviz.frontends.cuda_c.lowering.values import NOTHING, Address, Composite, CScalar, Value
from threadviz.model.errors import LimitError

_MOST_CALLS = 5_000


@dataclass
class _Active:
    """A function that is being inlined. It has a `scope` and a `result` only if it returns before its end."""

    function: tree.Function
    scope: Scope | None = None
    result: Place | None = None


def _returns(node: tree.Statement | None) -> Iterator[tree.Return]:
    match node:
        case tree.Return():
            yield node
        case tree.Block(statements=statements):
            for each in statements:
                yield from _returns(each)
        case tree.If(yes=yes, no=no):
            yield from _returns(yes)
            yield from _returns(no)
        case tree.Loop(body=body) | tree.Skippable(body=body):
            yield from _returns(body)
        case tree.Switch(sections=sections):
            for _, body in sections:
                yield from _returns(body)


def _straight(node: tree.Statement) -> Iterator[tree.Statement]:
    """The statements of nested blocks, in order."""
    if isinstance(node, tree.Block):
        for each in node.statements:
            yield from _straight(each)
    else:
        yield node


class Calls(Statements):
    def __init__(self, builder: Builder, known: Facts, text: bytes) -> None:
        super().__init__(builder, known, text)
        self._active: list[_Active] = []
        self._closures: list[CFrame] = []
        self._calls = 0

    @abstractmethod
    def built_in(self, node: tree.Call) -> Value:
        """Call a function that our headers declare and do not define."""

    def invoke(self, node: tree.Call | tree.Construct | tree.Lambda) -> Value | Place:
        if isinstance(node, tree.Lambda):
            return self._capture(node)
        frame = CFrame((*self.frame.path, node))
        if isinstance(node, tree.Construct):
            frame.this = self.new_object(frame.path, "temporary", node.type, None, node.at)
            self._inline(node.constructor, node.arguments, frame, node.at)
            return self.load(frame.this)
        if node.function.body is None:
            return self.built_in(node)
        if node.this:
            frame.this = self.pinned_place(self.place(node.this))
            if isinstance(node.this.type, Record) and node.this.type.name.startswith("(lambda"):
                captured = self._captured(frame.this)
                frame.variables, frame.this = dict(captured.variables), captured.this
        return self._inline(node.function, node.arguments, frame, node.at)

    def _capture(self, node: tree.Lambda) -> Value:
        frame = replace(self.frame, variables=dict(self.frame.variables))
        for variable in node.copied:
            value = self.value(tree.Name(variable.type, node.at, variable))
            key = (frame.path, node, variable)
            frame.variables[variable] = self.new_object(key, variable.name, variable.type, value, node.at)
        self._closures.append(frame)
        return Composite({0: CScalar(CHAR, "0", literal=len(self._closures) - 1, loose=True)})

    def _captured(self, closure: Place) -> CFrame:
        number = closure.cells[closure.offset, False].literal if isinstance(closure, InRegisters) else None
        return self.refuse("a lambda that is kept in memory") if number is None else self._closures[int(number)]

    def _inline(
        self, function: tree.Function, arguments: tuple[tree.Expression, ...], frame: CFrame, at: tree.Extent | None
    ) -> Value | Place:
        if any(active.function is function for active in self._active):
            self.refuse(f"recursion (`{function.name}` calls itself)")
        if len(arguments) > len(function.parameters):
            self.refuse(f"a variable number of arguments (`{function.name}`)")
        self._calls += 1
        if self._calls > _MOST_CALLS:
            raise LimitError(f"Inlined, the code makes over {_MOST_CALLS:,} calls: too many to trace.")
        for parameter, node in zip(function.parameters, arguments, strict=True):
            if parameter.reference:
                frame.variables[parameter] = self.bound(parameter, node)
            else:
                key, value = (frame.path, parameter), self.value(node)
                frame.variables[parameter] = self.new_object(key, parameter.name, parameter.type, value, parameter.at)
        self.visit(at)
        caller, span, self.frame = self.frame, self.builder.span, frame
        self._active.append(active := _Active(function))
        with self.collecting(keep=False):
            result = self._body(active)
        self._active.pop()
        self.frame, self.builder.span = caller, span
        return result

    def _body(self, active: _Active) -> Value | Place:
        function = active.function
        assert function.body is not None
        statements = list(_straight(function.body))
        if all(isinstance(each, tree.Return) or not any(_returns(each)) for each in statements):
            for each in statements:
                if isinstance(each, tree.Return):
                    return self._returned(function, each)
                self.statement(each)
            return self.zero(function.result)
        # Of several objects, a function can return only the address, or for a `const` reference the value.
        held: CType = Pointer(function.result) if function.reference == "mutable" else function.result
        active.scope = Scope("function")
        active.result = self.new_object((self.frame.path, "result"), function.name, held, None, function.at)
        with self.scope(active.scope):
            self.statement(function.body)
        value = self.load(active.result)
        if function.reference == "mutable" and isinstance(value, Address):
            return InMemory(function.result, value, None)
        return value

    def _returned(self, function: tree.Function, node: tree.Return) -> Value | Place:
        self.visit(node.at)
        if node.value is None:
            return NOTHING
        if function.reference:
            return self.place(node.value, writable=function.reference == "mutable")
        return self.pinned_value(self.value(node.value), function.result)

    def leave(self, node: tree.Return) -> None:
        if not self._active:
            super().leave(node)
            return
        active = self._active[-1]
        assert active.scope is not None
        assert active.result is not None
        if node.value:
            by_address = active.function.reference == "mutable"
            self.store(active.result, self.address(self.place(node.value)) if by_address else self.value(node.value))
        self.jump(active.scope, "break")
