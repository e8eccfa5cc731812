"""A piece of source text, with the pieces that it is made of."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

# Beside each kind are the roles of its children. A star marks a role that several may have.
NodeKind = Literal[
    "module",  # statement*
    "function",  # name, parameter*, body; in C also type
    "parameter",  # name; in C also type
    "macro",  # name, value: a `#define`, whose value is not taken apart
    "block",  # statement*. In C it includes its braces
    "if",  # condition, then, else. Python's `elif` is an "if" in the role of else
    "loop",  # body; and start, condition, step in C's `for`; target, range in Python's; condition in a `while`
    "declaration",  # type, variable*. Only C has them
    "variable",  # name, size*, value. The value of `dim3 g(1, 2)` or of `{0}` is a "tuple"
    "evaluation",  # value: an expression that stands as a statement. An "assignment" is always such a value
    "return",  # value
    "break",
    "continue",
    "assignment",  # target, operator, value. `i++` has no value
    "logic",  # operand*, operator*: a chain of `and` or `&&`, or of `or` or `||`
    "comparison",  # operand*, operator*
    "arithmetic",  # operand*, operator: always two operands
    "unary",  # operator, operand
    "conditional",  # condition, then, else
    "call",  # function, argument*
    "launch",  # function, setting*, argument*. The settings are the grid, the block and what follows them
    "subscript",  # array, index*. `a[i][j]` is a subscript of a subscript, and `a[i, j]` has two indices
    "member",  # object, field
    "cast",  # type, value
    "sizeof",
    "group",  # value: C's parentheses. Python's lie outside the node that they enclose
    "tuple",  # item*
    "name",
    "number",
    "operator",
    "other",
]

_STATEMENTS = ("function", "macro", "if", "loop", "declaration", "evaluation", "return", "break", "continue")


@dataclass(eq=False)
class Node:
    """The characters from `start` to `end` of `source`."""

    kind: NodeKind
    source: str = field(repr=False)
    start: int
    end: int
    role: str = ""
    """What it is to its parent, such as "condition"."""
    parent: "Node | None" = field(default=None, repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)

    def adopt(self, role: str, child: "Node") -> None:
        child.role, child.parent = role, self
        self.children.append(child)
        self.children.sort(key=lambda each: each.start)

    @property
    def text(self) -> str:
        return self.source[self.start : self.end]

    @property
    def code(self) -> str:
        """Its text without blanks, by which two spellings can be compared."""
        return "".join(self.text.split())

    @property
    def operator(self) -> str:
        """The text of its first operator, or ""."""
        found = self.child("operator")
        return found.text if found else ""

    @property
    def is_statement(self) -> bool:
        return self.role == "statement" or (self.kind in _STATEMENTS and self.role != "start")

    @property
    def statement(self) -> "Node | None":
        """The innermost statement that it is, or is part of. For a condition, that is the whole `if` or loop."""
        return next((node for node in (self, *self.ancestors()) if node.is_statement), None)

    @property
    def ungrouped(self) -> "Node":
        """What stands within its parentheses, if it has any."""
        inner = self.child("value") if self.kind == "group" else None
        return inner.ungrouped if inner else self

    def child(self, role: str) -> "Node | None":
        return next(iter(self.all(role)), None)

    def all(self, role: str) -> list["Node"]:
        return [child for child in self.children if child.role == role]

    def walk(self, *kinds: NodeKind) -> Iterator["Node"]:
        """Itself and all within it, in the order of the text; or only those of some kinds."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            if not kinds or node.kind in kinds:
                yield node
            waiting += reversed(node.children)

    def ancestors(self, *kinds: NodeKind) -> Iterator["Node"]:
        """The nodes around it, innermost first; or only those of some kinds."""
        node = self.parent
        while node:
            if not kinds or node.kind in kinds:
                yield node
            node = node.parent

    def enclosing(self, *kinds: NodeKind) -> "Node | None":
        return next(self.ancestors(*kinds), None)

    def contains(self, other: "Node") -> bool:
        return self.start <= other.start and other.end <= self.end

    def names(self) -> set[str]:
        """The variables, functions and macros that it mentions."""
        return {node.text for node in self.walk("name") if node.role != "field"}
