"""A rough outline of a program's text: where its names get their values, its loops, and its calls and launches.

It serves only to give advice, so a reader leaves out what it does not understand. Expressions are Python's syntax trees
in both languages. A scope is the name of a function, or "" outside any.
"""

import ast
from dataclasses import dataclass, field

UNKNOWN = ast.Constant(None)


@dataclass(frozen=True)
class Place:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class OutlinedDefinition:
    """A macro, a declaration or an assignment. `option` is set where the command line gave the value."""

    name: str
    value: ast.expr
    scope: str
    place: Place
    option: str = ""


@dataclass(frozen=True)
class OutlinedLoop:
    """A loop that counts up to `stop`."""

    start: ast.expr
    stop: ast.expr
    step: ast.expr
    scope: str
    place: Place


@dataclass(frozen=True)
class OutlinedCall:
    """A call of a function, or with a `grid` the launch of a kernel."""

    callee: str
    arguments: tuple[ast.expr, ...]
    scope: str
    loops: tuple[OutlinedLoop, ...]
    """The loops around the call in its own function."""
    grid: ast.expr | None = None
    block: ast.expr = UNKNOWN


@dataclass
class Outline:
    definitions: list[OutlinedDefinition] = field(default_factory=list)
    loops: list[OutlinedLoop] = field(default_factory=list)
    calls: list[OutlinedCall] = field(default_factory=list)
    parameters: dict[str, list[str]] = field(default_factory=dict)
    """The parameters of each function, by its name."""

    def define(self, name: str, value: ast.expr, scope: str, place: Place) -> None:
        """Add a definition, or one for each branch of a conditional value."""
        if isinstance(value, ast.IfExp):
            self.define(name, value.body, scope, place)
            self.define(name, value.orelse, scope, place)
        else:
            self.definitions.append(OutlinedDefinition(name, value, scope, place))


def upper_bound(condition: ast.expr) -> ast.expr:
    """The `n` of a loop's condition `i < n`, which may be one of several that must all hold."""
    match condition:
        case ast.Compare(ops=[ast.Lt() | ast.LtE() | ast.NotEq()], comparators=[stop]):
            return stop
        case ast.BoolOp(op=ast.And(), values=conditions):
            return next((stop for each in conditions if (stop := upper_bound(each)) is not UNKNOWN), UNKNOWN)
    return UNKNOWN
