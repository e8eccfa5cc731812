"""Reads a `Usage` from a Numba kernel's text. Nothing there says which parameters are arrays but how they are used."""

import ast
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from threadviz.frontends.python.definition import python_function, read_definition
from threadviz.frontends.python.dtypes import dtype_of, element_dtype
from threadviz.frontends.python.kernel import PythonSource
from threadviz.frontends.python.signatures import declared_signatures
from threadviz.guessing.shapes import is_called
from threadviz.guessing.terms import UNKNOWN, Atom, Sum, built_in, constant, of, operate, parameter
from threadviz.guessing.usage import ArrayUsage, Usage

_MOST_CALLS = 200
_OPERATORS = {"Add": "+", "Sub": "-", "Mult": "*", "Div": "//", "FloorDiv": "//", "Mod": "%"}
_BIT_OPERATORS = {"LShift": "<<", "RShift": ">>", "BitAnd": "&", "BitOr": "|", "BitXor": "^"}
_AXES = {1: ("n",), 2: ("rows", "cols"), 3: ("depth", "rows", "cols")}


@dataclass(frozen=True)
class _Slice:
    """An array with its first subscripts, as in `a[i]` of `a[i][j]`."""

    name: str
    subscripts: tuple[Sum, ...] = ()


def python_usage(source: PythonSource) -> tuple[Usage, tuple[Any, ...]]:
    """The first walk finds the arrays and their axes, the second which lengths belong together, the third uses that."""
    first = _PythonUsageReader(source, {}, {})
    axes = {name: memory.axes for name, memory in first.usage.arrays.items()}
    axis_names, lengths = _named_lengths(_PythonUsageReader(source, axes, {}).usage)
    last = _PythonUsageReader(source, axes, lengths)
    usage, whole = last.usage, last.whole
    usage.axis_names = axis_names
    for memory in (*usage.arrays.values(), *usage.shared.values()):
        whole |= {leaf for subscripts in memory.subscripts for each in subscripts for leaf in each.leaves}
    whole |= {leaf for index, limits in usage.bounds.items() if not index.names("data") for leaf in limits[0].leaves}
    integers = {leaf.op if leaf.kind == "data" else leaf.text for leaf in whole}
    for name in source.parameters:
        sized = name not in usage.arrays and any(is_called(name, role) for role in ("length", "x", "y"))
        dtype = "int32" if name in integers or (sized and name not in usage.mentioned) else "float32"
        if name in usage.arrays:
            usage.arrays[name].dtype = dtype
        else:
            usage.scalars[name] = dtype
    for signature in declared_signatures(source._kernel)[:1]:
        for name, declared in zip(source.parameters, signature.parameters, strict=False):
            if hasattr(declared, "ndim"):
                memory = usage.arrays.setdefault(name, ArrayUsage(""))
                memory.dtype, memory.axes = np.dtype(element_dtype(declared)).name, declared.ndim
                usage.scalars.pop(name, None)
            elif name in usage.scalars:
                usage.scalars[name] = np.dtype(dtype_of(declared)).name
    return usage, source.parameters


def _named_lengths(usage: Usage) -> tuple[dict[str, str], dict[str, str]]:
    """Names for the launch's axes, and for each `a.shape[k]`: those that one thread index runs along are one size."""
    names: dict[str, str] = {}
    lengths: dict[str, str] = {}

    def axis_of(index: Sum) -> str | None:
        own = [name for name in index.names("thread") if f"blockIdx.{name[-1]}" not in usage.indices]
        return next((name[-1] for name in index.names("block") + own), None)

    launched = len({name[-1] for name in usage.indices})
    for memory in sorted(
        usage.arrays.values(), key=lambda memory: (memory.axes < launched, launched > 1 and memory.axes, -memory.axes)
    ):
        for at in range(memory.axes):
            length = memory.declared.get(at)
            indices = [index for index, limits in usage.bounds.items() if length in limits]
            indices += [each[at] for each in memory.subscripts if at < len(each)]
            axis = next(filter(None, map(axis_of, indices)), None)
            if axis and axis not in names and launched <= memory.axes <= 3:
                free = [name for name in (_AXES[memory.axes][at], *_AXES[3][::-1]) if name not in names.values()]
                names[axis] = free[0]
            if length:
                lengths[str(length)] = names.get(axis or "", f"n{axis}") if axis else "inner"
                names |= {axis: lengths[str(length)]} if axis else {}
    if set(lengths.values()) == {"inner"} and all(memory.axes == 1 for memory in usage.arrays.values()):
        lengths = dict.fromkeys(lengths, "inner" if names else "n")
    return names, lengths


class _PythonUsageReader:
    def __init__(self, source: PythonSource, axes: dict[str, int], lengths: dict[str, str]) -> None:
        self.usage = Usage(arrays={name: ArrayUsage("", axes=axes[name]) for name in source.parameters if name in axes})
        self.whole: set[Atom] = set()
        """What must be an integer."""
        self._lengths, self._outside = lengths, source._function.__globals__
        self._values: dict[str, Any] = {name: _Slice(name) for name in source.parameters}
        self._returned: Any = None
        self._calls = 0
        self._value(ast.parse(textwrap.dedent(source.listing.text)))

    def _memory(self, name: str, axes: int = 1) -> ArrayUsage:
        memory = self.usage.shared.get(name) or self.usage.arrays.setdefault(name, ArrayUsage(""))
        memory.axes = max(memory.axes, axes)
        return memory

    def _number(self, node: ast.AST | None) -> Sum:
        return self._as_number(self._value(node))

    def _as_number(self, value: Any, *, read: bool = True) -> Sum:
        if isinstance(value, _Slice) and value.subscripts:
            self._memory(value.name, len(value.subscripts))
            return self.usage.access(value.name, value.subscripts, read=read)
        if isinstance(value, _Slice):
            self.usage.mentioned.add(value.name)
            return parameter(value.name)
        return value if isinstance(value, Sum) else of(UNKNOWN)

    def _length(self, array: _Slice, axis: int) -> Sum:
        axis = axis % self._memory(array.name).axes if axis < 0 else axis + len(array.subscripts)
        memory, text = self._memory(array.name, axis + 1), f"{array.name}.shape[{axis}]"
        if array.name in self.usage.shared:
            return of(UNKNOWN)
        memory.declared[axis] = parameter(self._lengths.get(text, text))
        return memory.declared[axis]

    def _shape(self, array: _Slice) -> tuple[Sum, ...]:
        return tuple(self._length(array, at) for at in range(self._memory(array.name).axes - len(array.subscripts)))

    def _value(self, node: Any) -> Any:
        match node:
            case ast.Constant(value=int() | float() as number):
                return constant(number)
            case ast.Name(id=name):
                outside = self._outside.get(name)
                return self._values.get(name, constant(outside) if isinstance(outside, int) else None)
            case ast.Tuple(elts=items):
                return tuple(map(self._value, items))
            case ast.Attribute():
                return self._attribute(node)
            case ast.Subscript(value=ast.Attribute(value=base, attr="shape"), slice=axis):
                array, which = self._value(base), self._number(axis).number
                if isinstance(array, _Slice) and which is not None and which in range(-8, 8):
                    return self._length(array, int(which))
                return None
            case ast.Subscript(value=base, slice=index):
                return self._subscript(self._value(base), self._value(index))
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return Sum() - self._number(operand)
            case ast.BinOp(left=left, op=op, right=right):
                return self._binary(op, left, right)
            case ast.Compare(left=left, ops=ops, comparators=others):
                sides = [self._number(side) for side in (left, *others)]
                for at, comparison in enumerate(ops):
                    if not isinstance(comparison, ast.Eq | ast.NotEq):
                        self.usage.compare(sides[at], sides[at + 1])
            case ast.Call():
                return self._call(node)
            case ast.Assign(targets=targets, value=given):
                for target in targets:
                    self._assign(target, self._value(given))
            case ast.AugAssign(target=target, op=op, value=given):
                self._assign(target, self._binary(op, target, given))
            case ast.For():
                self._loop(node)
            case ast.Return(value=given):
                self._returned = self._value(given) or self._returned
            case ast.AST():
                for child in ast.iter_child_nodes(node):
                    self._number(child)
        return None

    def _binary(self, op: ast.operator, left: ast.expr, right: ast.expr) -> Sum:
        name, first, second = type(op).__name__, self._number(left), self._number(right)
        if name in _BIT_OPERATORS:
            self.whole |= first.leaves | second.leaves
        return operate((_OPERATORS | _BIT_OPERATORS).get(name, name), first, second)

    def _attribute(self, node: ast.Attribute) -> Any:
        owner = ast.unparse(node.value).rpartition(".")[2]
        if owner in ("threadIdx", "blockIdx", "blockDim", "gridDim") and node.attr in ("x", "y", "z"):
            self.usage.indices.add(f"{owner}.{node.attr}")
            return built_in(owner, node.attr)
        self.usage.warps |= node.attr.endswith(("_sync", "laneid", "warpsize", "syncwarp"))
        array = self._value(node.value)
        if isinstance(array, _Slice) and node.attr in ("shape", "size"):
            size = constant(1)
            for length in self._shape(array):
                size *= length
            return size if node.attr == "size" else self._shape(array)
        return None

    def _subscript(self, base: Any, index: Any) -> Any:
        subscripts = tuple(map(self._as_number, index if isinstance(index, tuple) else [index]))
        if isinstance(base, _Slice):
            return _Slice(base.name, base.subscripts + subscripts)
        at = subscripts[0].number if subscripts else None
        return base[int(at)] if isinstance(base, tuple) and at is not None and at in range(len(base)) else None

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(value, _Slice) and value.subscripts:
            loaded = self._as_number(value)
            value = value if len(value.subscripts) < self._memory(value.name).axes else loaded
        if isinstance(target, ast.Tuple):
            if isinstance(value, tuple) and value and isinstance(value[0], Sum):
                for name, memory in self.usage.arrays.items():
                    if memory.declared.get(0) == value[0]:  # as in `rows, cols = a.shape`
                        self._memory(name, len(target.elts))
            for part, item in zip(target.elts, value if isinstance(value, tuple) else (), strict=False):
                self._assign(part, item)
        elif isinstance(target, ast.Name):
            self._values[target.id] = value
        else:
            self._as_number(self._value(target), read=False)

    def _loop(self, loop: ast.For) -> None:
        over = loop.iter
        if isinstance(over, ast.Call) and ast.unparse(over.func) == "range" and over.args:
            given = [self._number(each) for each in over.args]
            self.whole |= {leaf for each in given for leaf in each.leaves}
            start, stop, step = [*[Sum()] * (len(given) == 1), *given, constant(1)][:3]
            counter = start + self.usage.counter(step)
            self.usage.compare(counter, stop)
            self._assign(loop.target, counter)
        else:
            self._assign(loop.target, self._subscript(self._value(over), self.usage.counter(constant(1))))
        for statement in loop.body:
            self._value(statement)

    def _call(self, call: ast.Call) -> Any:
        path, given = ast.unparse(call.func), [self._value(each) for each in (*call.args, *call.keywords)]
        name, first, self._calls = path.rpartition(".")[2], next(iter(given), None), self._calls + 1
        self._value(call.func)
        if name in ("grid", "gridsize") and isinstance(first, Sum) and first.number in (1, 2, 3):
            return self._grid(name, "xyz"[: int(first.number or 1)])
        if path.endswith("shared.array"):
            shape = self._value(next((k.value for k in call.keywords if k.arg == "shape"), next(iter(call.args), None)))
            sides = [int(self._as_number(side).number or 0) for side in (shape if type(shape) is tuple else [shape])]
            name, wide = f"shared {call.lineno}", "64" in ast.unparse(call).partition(",")[2]
            memory = ArrayUsage("float64" if wide else "float32", tuple(sides) if all(sides) else None, axes=len(sides))
            self.usage.shared[name] = memory
            return _Slice(name)
        if "atomic." in path and isinstance(first, _Slice) and len(given) > 2:
            self._as_number(self._subscript(first, Sum() if name == "compare_and_swap" else given[1]), read=False)
            given = given[2:]
        if name == "len" and isinstance(first, _Slice):
            return self._length(first, 0)
        helper = python_function(self._outside.get(path))
        if helper and self._calls < _MOST_CALLS:
            outer = self._values, self._returned
            self._values = dict(zip(helper.__code__.co_varnames, given, strict=False))
            for statement in read_definition(helper).tree.body:
                self._value(statement)
            returned, (self._values, self._returned) = self._returned, outer
            return returned
        numbers = [self._as_number(each) for each in given]
        if name in ("min", "max") and len(numbers) == 2:
            return operate(name, *numbers)
        return (
            numbers[0]
            if len(numbers) == 1 and name.startswith(("int", "uint", "ceil")) and not numbers[0].names("data")
            else None
        )

    def _grid(self, name: str, axes: str) -> Any:
        self.usage.indices |= {f"{index}.{axis}" for index in ("threadIdx", "blockIdx") for axis in axes}
        values = tuple(
            built_in("gridDim", axis) * built_in("blockDim", axis)
            if name == "gridsize"
            else built_in("blockIdx", axis) * built_in("blockDim", axis) + built_in("threadIdx", axis)
            for axis in axes
        )
        return values if len(axes) > 1 else values[0]
