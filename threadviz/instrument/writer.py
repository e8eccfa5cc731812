"""Writes a kernel's statements as the source of one Python function, and makes that function."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from threadviz.instrument.text import call
from threadviz.model import ir
from threadviz.model.source import Span

_INDENT = "    "


class FunctionWriter(ABC):
    """Writes assignments and control flow. A subclass prints expressions, and adds other statements to `handlers`."""

    def __init__(self, name: str, *parameters: str) -> None:
        self.origins: dict[int, Span] = {}
        """The user's code behind each line, by its number."""
        self.handlers: dict[type[ir.Stmt], Callable[[Any], None]] = {
            ir.Let: lambda node: self.assign(node.target.name, self.exact(node.value)),
            ir.Branch: self._branch,
            ir.Once: self._once,
            ir.Forever: self.loop,
            ir.ForRange: self.loop,
            ir.Break: lambda _: self.line("break"),
            ir.Continue: lambda _: self.line("continue"),
            ir.Exit: lambda _: self.line("return"),
            ir.NoOp: lambda _: self.line("pass"),
        }
        self._lines = [f"def {call(name, *parameters)}:"]
        self._depth = 1
        self._span: Span | None = None

    @property
    def source(self) -> str:
        return "\n".join(self._lines)

    @abstractmethod
    def exact(self, node: ir.Expr) -> str:
        """The text of `node`, which has just the node's type."""

    def line(self, text: str) -> None:
        self._lines.append(_INDENT * self._depth + text)
        if self._span:
            self.origins[len(self._lines)] = self._span

    def assign(self, name: str, value: object) -> None:
        self.line(f"{name} = {value}")

    def call(self, function: str, *arguments: object) -> None:
        self.line(call(function, *arguments))

    @contextmanager
    def indented(self, header: str) -> Iterator[None]:
        """Write `header`, such as `if v3`, with what follows indented under it."""
        self.line(f"{header}:")
        self._depth += 1
        before = len(self._lines)
        yield
        if len(self._lines) == before:
            self.line("pass")
        self._depth -= 1

    def block(self, body: ir.Body) -> None:
        for statement in body:
            self._span = statement.span
            self.before(statement)
            if not isinstance(statement, ir.Lifetime):
                self.handlers[type(statement)](statement)

    def before(self, statement: ir.Stmt) -> None:  # noqa: B027 - a hook
        """A subclass may write something here ahead of each statement."""

    def condition(self, node: ir.Expr) -> str:
        return self.exact(node)

    def counted_range(self, loop: ir.ForRange) -> str:
        """The text of the values that a loop's counter takes."""
        return call("range", *(self.exact(bound) for bound in (loop.start, loop.stop, loop.step) if bound))

    def loop(self, node: ir.Repeat) -> None:
        header = "while True"
        if isinstance(node, ir.ForRange):
            header = f"for {node.counter.name} in {self.counted_range(node)}"
        with self.indented(header):
            self.start_trip(node)
            self.block(node.body)

    def start_trip(self, loop: ir.Repeat) -> None:  # noqa: B027 - a hook
        """A subclass may write something here at the top of each loop's body."""

    def _branch(self, node: ir.Branch) -> None:
        with self.indented(f"if {self.condition(node.condition)}"):
            self.block(node.then)
        if node.otherwise:
            with self.indented("else"):
                self.block(node.otherwise)

    def _once(self, node: ir.Once) -> None:
        with self.indented("while True"):
            self.block(node.body)


def define(source: str, file_name: str, namespace: dict[str, Any]) -> Callable[..., Any]:
    """The function that a `FunctionWriter` wrote, with `namespace` for its globals.

    Python's parser stops at 100 levels of indentation, which a chain of `else if` soon reaches. Its compiler has no
    such limit, so each line is parsed alone and put into the block above it.
    """
    module = ast.Module([], [])
    open_blocks = [module.body]
    for number, line in enumerate(source.split("\n"), 1):
        text = line.lstrip()
        del open_blocks[(len(line) - len(text)) // len(_INDENT) + 1 :]
        block: list[Any] = open_blocks[-1]
        if text == "else:":
            open_blocks.append(block[-1].orelse)
            continue
        is_header = text.endswith(":")
        block += ast.increment_lineno(ast.parse(f"{text} pass" if is_header else text), number - 1).body
        if is_header:
            block[-1].body = []
            open_blocks.append(block[-1].body)
    defined: dict[str, Callable[..., Any]] = {}
    exec(compile(module, file_name, "exec"), namespace, defined)
    (function,) = defined.values()
    return function
