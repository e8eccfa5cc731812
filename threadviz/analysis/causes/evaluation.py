"""The expressions of a lowered kernel, as `Linear` values and `Test`s."""

import ast
import operator
from collections.abc import Callable
from functools import lru_cache

from threadviz.analysis.causes.linear import AXES, Linear, Test, comparison, unknown, vague_test
from threadviz.backends.recording import Recording
from threadviz.model.source import Span

Value = Linear | Test

_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_KEEPS_VALUE = ("int32", "int64", "uint32", "uint64", "float32", "float64")
# For numbers that are not negative, where C and Python agree.
_FOLDED: dict[str, Callable[..., int]] = {
    **dict.fromkeys(("FloorDiv", "quotient"), operator.floordiv),
    **dict.fromkeys(("Mod", "remainder_of"), operator.mod),
    **dict.fromkeys(("min", "lesser"), min),
    **dict.fromkeys(("max", "greater"), max),
    "RShift": operator.rshift,
    "BitAnd": operator.and_,
}


@lru_cache(maxsize=4096)
def names_in(node: ast.AST) -> frozenset[str]:
    return frozenset(each.id for each in ast.walk(node) if isinstance(each, ast.Name))


class Evaluation:
    """Unsigned numbers are taken not to wrap round, so what is concluded from it must agree with the run."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.span: Span = recording.kernel.origins[0]
        self.values: dict[str, Value] = {}
        self._unknowns = 0
        launch = recording.launch
        for axis, threads, blocks in zip(AXES, launch.block, launch.grid, strict=True):
            self.values |= {name: unknown(name) for name in (f"thread_{axis}", f"block_{axis}")}
            for name, size in ((f"block_dim_{axis}", threads), (f"grid_dim_{axis}", blocks)):
                self.values[name] = Linear(size, uses=frozenset({name}))
        self.values["lane"] = unknown("lane", frozenset(f"thread_{axis}" for axis in AXES))

    def fresh(self, uses: frozenset[str]) -> Linear:
        self._unknowns += 1
        return Linear(0, {f"u{self._unknowns}": 1}, uses)

    def number(self, node: ast.expr) -> Linear:
        value = self.value(node)
        return value if isinstance(value, Linear) else self.fresh(value.uses)

    def test(self, node: ast.expr) -> Test:
        value = self.value(node)
        return value if isinstance(value, Test) else comparison(value, "!=", Linear(), self.span)

    def uses(self, node: ast.AST) -> frozenset[str]:
        names = map(self.values.get, names_in(node))
        return frozenset().union(*(value.uses for value in names if value))

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Name(name) if name in self.values:
                return self.values[name]
            case ast.Constant(int(number)):
                return Linear(int(number))
            case ast.BinOp(left, op, right):
                return self._arithmetic(type(op).__name__, self.number(left), self.number(right))
            case ast.UnaryOp(ast.USub(), operand):
                return self.number(operand).times(-1)
            case ast.UnaryOp(ast.Not(), operand):
                test = self.test(operand)
                return Test(test.if_false, test.if_true, test.uses)
            case ast.Compare(left, ops, rights) if all(type(op) in _COMPARISONS for op in ops):
                sides = [self.number(side) for side in (left, *rights)]
                links = zip(sides, ops, sides[1:], strict=False)
                return self._joined([comparison(a, _COMPARISONS[type(op)], b, self.span) for a, op, b in links], True)
            case ast.BoolOp(op, parts):
                tests = [test for test in map(self.value, parts) if isinstance(test, Test)]
                if len(tests) == len(parts):  # of numbers, `and` gives a number
                    return self._joined(tests, isinstance(op, ast.And))
            case ast.Call(ast.Name(name), arguments):
                return self._call(name, arguments) or self.fresh(self.uses(node))
        return self.fresh(self.uses(node))

    def _joined(self, tests: list[Test], all_hold: bool) -> Test:
        if len(tests) == 1:
            return tests[0]
        vague = vague_test(frozenset().union(*(test.uses for test in tests)), self.span)
        if all_hold:
            return Test(tuple(guard for test in tests for guard in test.if_true), vague.if_false, vague.uses)
        return Test(vague.if_true, tuple(guard for test in tests for guard in test.if_false), vague.uses)

    def _arithmetic(self, op: str, left: Linear, right: Linear) -> Linear:
        if op in ("Add", "Sub"):
            return left + right if op == "Add" else left - right
        if op == "Mult" and not (left.terms and right.terms):
            return right.times(left.constant, left.uses) if right.terms else left.times(right.constant, right.uses)
        if op == "LShift" and not right.terms and 0 <= right.constant < 32:
            return left.times(1 << right.constant, right.uses)
        if op in _FOLDED and not (left.terms or right.terms) and left.constant >= 0 and right.constant > 0:
            return Linear(_FOLDED[op](left.constant, right.constant), uses=left.uses | right.uses)
        return self.fresh(left.uses | right.uses)

    def _call(self, name: str, arguments: list[ast.expr]) -> Value | None:
        match name, arguments:
            case "as_index", [operand]:
                return self.number(operand)
            case "advance", [start, count, step]:
                return self.number(start) + self.number(count).times(self.number(step).constant)
            case "shift_left" | "shift_right", [value, count]:
                op = "LShift" if name == "shift_left" else "RShift"
                return self._arithmetic(op, self.number(value), self.number(count))
            case "cast", [operand, ast.Name("bool_")]:
                return self.test(operand)
            case "cast", [operand, ast.Name(kind)] if kind in _KEEPS_VALUE:
                return self.number(operand)
            case "scalar", [ast.Constant(int(position)), _]:
                given, label = self.recording.runner.plan.scalars[position].item(), f"scalar {position}"
                return Linear(int(given), uses=frozenset({label})) if isinstance(given, int) else unknown(label)
            case "extent" | "stride", [ast.Constant(int(handle)), ast.Constant(int(axis))]:
                view = self.recording.views[handle]
                size = (view.shape if name == "extent" else view.strides)[axis]
                return Linear(size, uses=frozenset({f"{name} {handle} {axis}"}))
            case _, [left, right] if name in _FOLDED:
                return self._arithmetic(name, self.number(left), self.number(right))
        return None
