"""The user's own code for the parts of an index, such as `ph * TILE + tx` in `a[row * n + ph * TILE + tx]`."""

import ast
import re
from collections.abc import Callable, Iterator
from itertools import combinations, product
from typing import NamedTuple

from threadviz.analysis.causes.context import HintContext
from threadviz.analysis.causes.symbolic.accesses import SymbolicAccess
from threadviz.analysis.causes.symbolic.evaluation import Nonlinear
from threadviz.analysis.causes.symbolic.polynomials import AXES, Polynomial, built_in

_MOST_ADDENDS = 6  # every choice among them is a part
_NOT_PYTHON = re.compile(r"\((?:\s*(?:unsigned|int|long|size_t|u?int\d+_t))+\s*\)|(?<=\d)[uUlL]+\b")
_BUILT_IN = re.compile(r"(?:\w+\.)*(threadIdx|blockIdx|blockDim|gridDim)\.([xyz])")
_RADIUS = re.compile(r"(?:= *|range\()-([A-Za-z_]\w*) *[;,]")
_NONLINEAR = {ast.Div: ("quotient", "//"), ast.FloorDiv: ("//",), ast.Mod: ("remainder_of", "%")}


def parsed(code: str) -> ast.expr | None:
    """The tree of some integer arithmetic. Once its casts are gone, C's reads as Python's does."""
    try:
        items = ast.parse(f"({_NOT_PYTHON.sub('', code)},)", mode="eval").body  # in a tuple, `*p` is allowed
    except (SyntaxError, ValueError):
        return None
    return items.elts[0] if isinstance(items, ast.Tuple) else None


def evaluated(
    node: ast.expr,
    named: Callable[[str], Polynomial | None],
    nonlinear: Callable[[Nonlinear], Polynomial | None] = lambda _: None,
) -> Polynomial | None:
    """The value of a tree, given those of its names, and of its divisions where they are no plain numbers."""
    match node:
        case ast.Constant(value=int(value)):
            return Polynomial(value)
        case ast.UnaryOp(op=ast.USub()):
            operand = evaluated(node.operand, named, nonlinear)
            return None if operand is None else -operand
        case ast.BinOp():
            left, right = (evaluated(side, named, nonlinear) for side in (node.left, node.right))
            return None if left is None or right is None else _applied(node.op, left, right, nonlinear)
    return named(ast.unparse(node))


def _applied(
    op: ast.operator, left: Polynomial, right: Polynomial, nonlinear: Callable[[Nonlinear], Polynomial | None]
) -> Polynomial | None:
    if isinstance(op, ast.Add | ast.Sub):
        return left + right if isinstance(op, ast.Add) else left - right
    if isinstance(op, ast.Mult):
        return None if left.terms and right.terms else left * right
    if not (left.terms or right.terms) and right.constant > 0:
        if isinstance(op, ast.LShift) and right.constant < 64:
            return left.times(2 ** int(right.constant))
        if isinstance(op, ast.Div | ast.FloorDiv):
            return Polynomial(left.constant // right.constant)
    return next(filter(None, (nonlinear(Nonlinear(name, left, right)) for name in _NONLINEAR.get(type(op), ()))), None)


class _Addend(NamedTuple):
    is_subtracted: bool
    node: ast.expr


def _addends(node: ast.expr) -> list[_Addend]:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        return [*_addends(node.left), _Addend(isinstance(node.op, ast.Sub), node.right)]
    return [_Addend(is_subtracted=False, node=node)]


def _part_sums(node: ast.expr) -> Iterator[ast.expr]:
    """The sums of some of a sum's addends, in their order."""
    addends = _addends(node)
    for count in range(2, len(addends)) if len(addends) <= _MOST_ADDENDS else ():
        for first, *others in combinations(addends, count):
            total = first.node
            for other in others:
                total = ast.BinOp(total, ast.Sub() if other.is_subtracted else ast.Add(), other.node)
            if not first.is_subtracted:
                yield total


def _pointer_moves(access: SymbolicAccess) -> list[str]:
    """The code that C's `p += ...`, `p = a + ...` and `p = &a[...]` add to the pointer of an access.

    It only suggests parts: each is worked out anew at the access, and counts only if the index holds it.
    """
    if not (pointer := re.match(r"(?:atomic\w+\(\W*)?(\w+)\[", access.site.text)):
        return []
    move = rf"\b{pointer[1]}\s*(?:\+=|=\s*\w+\s*\+)([^;]+);|\b{pointer[1]}\s*=\s*&\w+\[([^;]+)\];"
    return [added or subscript for added, subscript in re.findall(move, access.site.span.listing.text)]


class Formula:
    """The text of an access, with the definitions of the variables in it."""

    def __init__(self, context: HintContext, access: SymbolicAccess) -> None:
        self._context, self._access = context, access
        self._results = {operation: atom for atom, operation in context.kernel_accesses.operations.items()}
        self.parts: dict[Polynomial, str] = {}
        """The code for each value in it that varies. That nearest to the access is kept."""
        self.constants: dict[str, int] = {}
        """The names in it that stand for one number, such as `cols` and `RADIUS`."""
        self._read_with_definitions([access.site.text])
        if not context.python and len(access.subscripts) == 1 and (moves := _pointer_moves(access)):
            self._add_moves(moves)

    def code(self, value: Polynomial) -> str | None:
        """The code for a value that varies. A variable is better than a formula."""
        name = self._context.name(self._access, value)
        part = self.parts.get(value)
        return part if part and (part.isidentifier() or not (name and name.isidentifier())) else name

    def number(self, value: int) -> str:
        """The code for a positive number: the name that the formula has for it, or else its digits."""
        names = [name for name, each in self.constants.items() if each == value]
        names += self._radii(value)
        is_plain = value == 1 and re.search(r"[-+] ?1\b", self._access.site.text)
        return str(value) if is_plain else min(names, key=lambda name: "Dim." in name, default=str(value))

    def _radii(self, value: int) -> list[str]:
        """The `R` of each loop around the access that starts at `-R`, if some loop does start at this much below 0."""
        if not any(each.start == Polynomial(-value) for each in self._context.kernel_accesses.counters.values()):
            return []
        return [name for loop in self._access.loops for name in _RADIUS.findall(loop.listing.line_text(loop.line))]

    def _read_with_definitions(self, texts: list[str]) -> None:
        for text in texts:
            texts += [each for each in self._read(text) if each not in texts]

    def _add_moves(self, moves: list[str]) -> None:
        """Take in what was added to the pointer. After `c += top * n`, the row of `c[r * n + x]` is `top + r`."""
        index, own = self._access.subscripts[0], dict(self.parts)
        counters = [Polynomial.of(atom) for atom in index.atoms & self._context.kernel_accesses.counters.keys()]
        self._read_with_definitions([*moves, *filter(None, map(self.code, counters))])
        in_subscript = {atom for value in own for atom in value.atoms}
        starts = {value: code for value, code in self.parts.items() if in_subscript.isdisjoint(value.atoms)}
        for (start, start_code), (step, step_code) in product(starts.items(), own.items()):
            total, left, right = start + step, parsed(start_code), parsed(step_code)
            held = Polynomial(0, {each: index.terms.get(each, 0) for each in total.terms})
            if left and right and held.multiple_of(total.varying) > 0:
                self.parts.setdefault(total, ast.unparse(ast.BinOp(left, ast.Add(), right)))

    def _read(self, text: str) -> Iterator[str]:
        """Take in the parts of some code, and give the definitions of its variables."""
        tree = parsed(text)
        for node in (each for each in ast.walk(tree) if isinstance(each, ast.expr)) if tree else ():
            for part in (node, *_part_sums(node)):
                value = self._value(part)
                if value and value.terms:
                    self.parts.setdefault(value, ast.unparse(part))
                    if isinstance(part, ast.Name):
                        yield from self._definitions(part.id, value)
                elif value and isinstance(part, ast.Name | ast.Attribute | ast.Subscript):
                    self.constants[ast.unparse(part)] = int(value.constant)

    def _definitions(self, name: str, value: Polynomial) -> Iterator[str]:
        listing = self._access.site.span.listing
        for site in self._context.kernel.sites:
            is_written_there = site.op == "assign" and site.detail == name and site.text in listing.text
            if is_written_there and (tree := parsed(site.text)) and self._value(tree) in (value, None):
                yield site.text

    def _value(self, node: ast.expr) -> Polynomial | None:
        return evaluated(node, self._named, self._result)

    def _result(self, operation: Nonlinear) -> Polynomial | None:
        return Polynomial.of(self._results[operation]) if operation in self._results else None

    def _named(self, name: str) -> Polynomial | None:
        if not (found := _BUILT_IN.fullmatch(name)):
            return self._access.names[name].value if name in self._access.names else self._constant(name)
        launch, (register, letter) = self._context.launch, found.groups()
        if register.endswith("Idx"):
            return built_in(register, letter)
        return Polynomial((launch.block if register == "blockDim" else launch.grid)[AXES.index(letter)])

    def _constant(self, name: str) -> Polynomial | None:
        """The value of a macro or a template's parameter that was seen only on the way to other accesses."""
        if (
            self._context.python
            or not name.isupper()
            or any(each.detail == name for each in self._context.kernel.sites)
        ):
            return None
        seen = (each.names[name] for each in self._context.kernel_accesses.accesses if name in each.names)
        values = {value for value, span in seen if span.listing == self._access.site.span.listing}
        return values.pop() if len(values) == 1 and not any(each.terms or each.uses for each in values) else None
