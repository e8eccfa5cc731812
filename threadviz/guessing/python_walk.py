"""One walk through a Numba kernel's syntax tree, which notes in a `Usage` how the parameters are used.

The kernel cannot be lowered yet, since that takes the types which are being guessed. Nothing is refused here: syntax
with no handler is searched for what it contains, and a value that is not followed is None.
"""

import ast
import math
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from threadviz.analysis.causes.symbolic.polynomials import AXES, BUILT_INS, Atom, Polynomial, built_in, parameter
from threadviz.frontends.python.cuda_calls import CACHED_LOADS, CACHED_STORES
from threadviz.frontends.python.definition import python_function, read_definition
from threadviz.frontends.python.kernel import PythonSource
from threadviz.guessing.operations import UNKNOWN, constant, operate
from threadviz.guessing.usage import MOST_CALLS, ArrayUsage, Usage
from threadviz.model.kernel import MAX_AXES

_ARITHMETIC: dict[type[ast.operator], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "//",  # where a quotient matters here, it is a size
    ast.FloorDiv: "//",
    ast.Mod: "%",
}
_BITWISE: dict[type[ast.operator], str] = {
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
}
_WARP_ENDINGS = ("_sync", "laneid", "warpsize", "syncwarp")  # of the names in `cuda` that concern a warp
_ROUNDING_STARTS = ("int", "uint", "ceil")  # of the functions that give their argument as an integer


@dataclass(frozen=True)
class _Reference:
    """A parameter or a shared array, with the subscripts that it has so far: `a[i]` on the way to `a[i][j]`.

    What it stands for depends on its use. Without subscripts, a parameter that is computed with is a scalar.
    """

    name: str
    subscripts: tuple[Polynomial, ...] = ()


_Followed: TypeAlias = "Polynomial | _Reference | tuple[_Followed, ...] | None"


class PythonWalk:
    """Walks the kernel as soon as it is made.

    `axes` gives the number of axes of each parameter that is known to be an array. `length_names` gives the size that
    stands for each `a.shape[k]`; a length that is not in it stands for itself.
    """

    def __init__(self, source: PythonSource, axes: Mapping[str, int], length_names: Mapping[str, str]) -> None:
        self.usage = Usage(arrays={name: ArrayUsage("", axes=axes[name]) for name in source.parameters if name in axes})
        self.integer_atoms: set[Atom] = set()
        """What `range` and the bitwise operators are given, which only integers can be."""
        self._length_names = length_names
        self._globals = source.function.__globals__
        self._variables: dict[str, _Followed] = {name: _Reference(name) for name in source.parameters}
        self._returned: _Followed = None
        self._calls = 0
        self._handlers: dict[type[ast.AST], Callable[[Any], _Followed]] = {
            ast.Constant: self._constant,
            ast.Name: self._name,
            ast.Tuple: self._tuple,
            ast.Attribute: self._attribute,
            ast.Subscript: self._subscript,
            ast.UnaryOp: self._unary,
            ast.BinOp: self._binary,
            ast.Compare: self._compare,
            ast.Call: self._call,
            ast.Assign: self._assign,
            ast.AugAssign: self._augmented_assign,
            ast.For: self._for,
            ast.Return: self._return,
        }
        self._visit(ast.parse(textwrap.dedent(source.listing.text)))

    def _visit(self, node: ast.AST | None) -> _Followed:
        return self._handlers.get(type(node), self._search)(node) if node else None

    def _search(self, node: ast.AST) -> None:
        """Visit what a node with no handler contains, such as the test and the branches of an `if`."""
        for child in ast.iter_child_nodes(node):
            self._number(child)

    # Values and arrays

    def _number(self, node: ast.AST) -> Polynomial:
        return self._as_number(self._visit(node))

    def _as_number(self, value: _Followed, *, read: bool = True) -> Polynomial:
        """Use a value as a number. That makes an access of a reference with subscripts, and a scalar of any other."""
        if not isinstance(value, _Reference):
            return value if isinstance(value, Polynomial) else UNKNOWN
        if value.subscripts:
            self._array(value.name, least_axes=len(value.subscripts))
            return self.usage.access(value.name, value.subscripts, read=read)
        self.usage.mentioned.add(value.name)
        return parameter(value.name)

    def _array(self, name: str, least_axes: int = 1) -> ArrayUsage:
        """Note that a name is an array with at least this many axes, and give what is known of it."""
        array = self.usage.shared.get(name) or self.usage.arrays.setdefault(name, ArrayUsage(""))
        array.axes = max(array.axes, least_axes)
        return array

    def _length(self, reference: _Reference, axis: int) -> Polynomial:
        """The size that stands for `reference.shape[axis]`."""
        axis = axis % self._array(reference.name).axes if axis < 0 else axis + len(reference.subscripts)
        array = self._array(reference.name, least_axes=axis + 1)
        if reference.name in self.usage.shared:
            return UNKNOWN
        text = f"{reference.name}.shape[{axis}]"
        array.declared[axis] = parameter(self._length_names.get(text, text))
        return array.declared[axis]

    def _shape(self, reference: _Reference) -> tuple[Polynomial, ...]:
        axes_left = self._array(reference.name).axes - len(reference.subscripts)
        return tuple(self._length(reference, axis) for axis in range(axes_left))

    def _item(self, base: _Followed, index: _Followed) -> _Followed:
        """What `base[index]` is, for an array or a tuple."""
        subscripts = tuple(map(self._as_number, index if isinstance(index, tuple) else [index]))
        if isinstance(base, _Reference):
            return _Reference(base.name, base.subscripts + subscripts)
        position = subscripts[0].number if subscripts else None
        if isinstance(base, tuple) and position is not None and position in range(len(base)):
            return base[int(position)]
        return None

    # Expressions

    def _constant(self, node: ast.Constant) -> _Followed:
        return constant(node.value) if isinstance(node.value, int | float) else None

    def _name(self, node: ast.Name) -> _Followed:
        if node.id in self._variables:
            return self._variables[node.id]
        value = self._globals.get(node.id)
        return constant(value) if isinstance(value, int) else None

    def _tuple(self, node: ast.Tuple) -> _Followed:
        return tuple(map(self._visit, node.elts))

    def _attribute(self, node: ast.Attribute) -> _Followed:
        owner = _last_name(node.value)
        if owner in BUILT_INS and node.attr in tuple(AXES):
            self.usage.built_ins.add(f"{owner}.{node.attr}")
            return built_in(owner, node.attr)
        self.usage.exponentials |= node.attr == "exp"
        self.usage.warps |= node.attr.endswith(_WARP_ENDINGS)
        match self._visit(node.value), node.attr:
            case _Reference() as array, "shape":
                return self._shape(array)
            case _Reference() as array, "size":
                return math.prod(self._shape(array), start=Polynomial(1))
        return None

    def _subscript(self, node: ast.Subscript) -> _Followed:
        if not (isinstance(node.value, ast.Attribute) and node.value.attr == "shape"):
            return self._item(self._visit(node.value), self._visit(node.slice))
        # `a.shape[1]` says that `a` has a second axis, and nothing about its first.
        array, axis = self._visit(node.value.value), self._number(node.slice).number
        if isinstance(array, _Reference) and axis is not None and axis in range(-MAX_AXES, MAX_AXES):
            return self._length(array, int(axis))
        return None

    def _unary(self, node: ast.UnaryOp) -> _Followed:
        operand = self._number(node.operand)
        return -operand if isinstance(node.op, ast.USub) else None

    def _binary(self, node: ast.BinOp) -> Polynomial:
        operator, left, right = type(node.op), self._number(node.left), self._number(node.right)
        if operator in (ast.Div, ast.FloorDiv, ast.Mod):
            self.usage.divide_by(right)
        if operator in _BITWISE:
            self.integer_atoms |= left.leaves | right.leaves
            return operate(_BITWISE[operator], left, right)
        return operate(_ARITHMETIC.get(operator, operator.__name__), left, right)

    def _compare(self, node: ast.Compare) -> None:
        sides = [self._number(side) for side in (node.left, *node.comparators)]
        for left, operator, right in zip(sides, node.ops, sides[1:], strict=False):
            if not isinstance(operator, ast.Eq | ast.NotEq):
                self.usage.compare(left, right)

    # Calls

    def _call(self, call: ast.Call) -> _Followed:
        arguments = [self._visit(argument) for argument in (*call.args, *call.keywords)]
        self._calls += 1
        self._visit(call.func)
        path, name = ast.unparse(call.func), _last_name(call.func)
        match arguments:
            case [Polynomial(number=1 | 2 | 3) as axes, *_] if name in ("grid", "gridsize"):
                return self._grid(name, AXES[: int(axes.constant)])
            case _ if path.endswith("shared.array"):
                return self._shared_array(call)
            case [_Reference() as array, index, *operands] if "atomic." in path and operands:
                element = self._item(array, Polynomial() if name == "compare_and_swap" else index)
                self._as_number(element, read=False)
                return self._library_call(name, operands)
            case [_Reference() as array, index, *_] if name in (*CACHED_LOADS, *CACHED_STORES):
                return self._as_number(self._item(array, index), read=name in CACHED_LOADS)
            case [_Reference() as array, *_] if name == "len":
                return self._length(array, 0)
        function = python_function(self._globals.get(path))
        if function and self._calls < MOST_CALLS:
            return self._device_call(function, arguments)
        return self._library_call(name, arguments)

    def _grid(self, name: str, axes: str) -> _Followed:
        """The value of `cuda.grid` or `cuda.gridsize`."""
        values = []
        for axis in axes:
            self.usage.built_ins |= {f"threadIdx.{axis}", f"blockIdx.{axis}"}
            if name == "grid":
                values.append(built_in("blockIdx", axis) * built_in("blockDim", axis) + built_in("threadIdx", axis))
            else:
                values.append(built_in("gridDim", axis) * built_in("blockDim", axis))
        return tuple(values) if len(axes) > 1 else values[0]

    def _shared_array(self, call: ast.Call) -> _Reference:
        """Declare what `cuda.shared.array` makes. A side of 0, or one that is no constant, makes it dynamic."""
        by_keyword = [keyword.value for keyword in call.keywords if keyword.arg == "shape"]
        shape = self._visit(next(iter(by_keyword + call.args), None))
        sides = tuple(int(self._as_number(side).number or 0) for side in (shape if type(shape) is tuple else [shape]))
        after_first_comma = ast.unparse(call).partition(",")[2]
        dtype = "float64" if "64" in after_first_comma else "float32"  # only the size of an element matters
        name = f"shared {call.lineno}"
        self.usage.shared[name] = ArrayUsage(dtype, sides if all(sides) else None, axes=len(sides))
        return _Reference(name)

    def _device_call(self, function: Any, arguments: list[_Followed]) -> _Followed:
        """Walk one of the user's own functions, and give the last value that it was seen to return."""
        variables, returned = self._variables, self._returned
        self._variables = dict(zip(function.__code__.co_varnames, arguments, strict=False))
        for statement in read_definition(function).tree.body:
            self._visit(statement)
        result = self._returned
        self._variables, self._returned = variables, returned
        return result

    def _library_call(self, name: str, arguments: list[_Followed]) -> _Followed:
        match [self._as_number(argument) for argument in arguments]:
            case [left, right] if name in ("min", "max"):
                return operate(name, left, right)
            case [number] if name.startswith(_ROUNDING_STARTS) and not number.names("data"):
                return number  # data is left out, since rounding it says that the array need not hold integers
        return None

    # Statements

    def _assign(self, node: ast.Assign) -> None:
        for target in node.targets:
            self._store(target, self._visit(node.value))

    def _augmented_assign(self, node: ast.AugAssign) -> None:
        self._store(node.target, self._binary(ast.BinOp(node.target, node.op, node.value)))

    def _store(self, target: ast.expr, value: _Followed) -> None:
        if isinstance(value, _Reference) and value.subscripts:
            loaded = self._as_number(value)
            if len(value.subscripts) >= self._array(value.name).axes:  # with fewer, it is a row
                value = loaded
        if isinstance(target, ast.Name):
            self._variables[target.id] = value
        elif not isinstance(target, ast.Tuple):
            self._as_number(self._visit(target), read=False)
        elif isinstance(value, tuple):
            self._unpack(target.elts, value)

    def _unpack(self, targets: list[ast.expr], values: tuple[_Followed, ...]) -> None:
        for name, array in self.usage.arrays.items():
            if values and 0 in array.declared and array.declared[0] == values[0]:
                self._array(name, least_axes=len(targets))  # as in `rows, cols = a.shape`
        for target, value in zip(targets, values, strict=False):
            self._store(target, value)

    def _for(self, loop: ast.For) -> None:
        match loop.iter:
            case ast.Call(func=ast.Name(id="range"), args=[_, *_] as arguments):
                item: _Followed = self._range_counter([self._number(argument) for argument in arguments])
            case iterable:
                item = self._item(self._visit(iterable), self.usage.counter(Polynomial(1)))
        self._store(loop.target, item)
        for statement in loop.body:
            self._visit(statement)

    def _range_counter(self, arguments: list[Polynomial]) -> Polynomial:
        self.integer_atoms.update(*(argument.leaves for argument in arguments))
        start, stop = arguments[:2] if len(arguments) > 1 else (Polynomial(), arguments[0])
        step = arguments[2] if len(arguments) > 2 else Polynomial(1)
        counter = start + self.usage.counter(step)
        self.usage.compare(counter, stop)
        return counter

    def _return(self, node: ast.Return) -> None:
        self._returned = self._visit(node.value) or self._returned  # a `return 0` at an edge says less than the others


def _last_name(node: ast.expr) -> str:
    """The `grid` of `cuda.grid`, however much of the path is written out."""
    return ast.unparse(node).rpartition(".")[2]
