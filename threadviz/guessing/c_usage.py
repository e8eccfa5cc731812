"""Reads a `Usage` from a CUDA C kernel's tree."""

from fractions import Fraction
from typing import Any

from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import ArrayOf, CType, Number, Pointer, Record, numbers_in
from threadviz.guessing.terms import UNKNOWN, Atom, Sum, built_in, constant, of, operate, parameter
from threadviz.guessing.usage import ArrayUsage, Usage

_MOST_CALLS = 200
_BUILT_IN = ("threadIdx", "blockIdx", "blockDim", "gridDim")


def c_usage(function: tree.Function) -> tuple[Usage, tuple[Any, ...]]:
    """Also gives the arguments' names, nested as the arguments are: a struct is a tuple."""
    walk = _CUsageReader()
    names = tuple(
        walk.argument(each.name or f"arg{number}", each.type, each, 0)
        for number, each in enumerate(function.parameters)
    )
    walk.value(function.body)
    return walk.usage, names


def _dtype(ctype: CType) -> str:
    return next((number.name.rstrip("_") for number in numbers_in(ctype)), "float32")


class _CUsageReader:
    """A pointer is its array's atom plus an offset in bytes."""

    def __init__(self) -> None:
        self.usage = Usage()
        self._values: dict[tuple[tree.Variable, int], Sum] = {}  # by the byte at which a member starts
        self._item_sizes: dict[str, int] = {}
        self._returned: list[Sum] = []
        self._calls = 0
        self._ranking = False  # a group's rank names all three axes, and is mostly used with one

    def argument(self, name: str, ctype: CType, variable: tree.Variable, offset: int) -> Any:
        if isinstance(ctype, Record):
            return tuple(self.argument(f"{name}.{f.name}", f.type, variable, offset + f.offset) for f in ctype.fields)
        if isinstance(ctype, ArrayOf):
            items = range(min(ctype.count or 0, 64))
            return tuple(
                self.argument(f"{name}[{n}]", ctype.item, variable, offset + n * ctype.item.size) for n in items
            )
        if isinstance(ctype, Pointer):
            self.usage.arrays[name] = ArrayUsage(_dtype(ctype.to))
            self._values[variable, offset] = self._array(name, ctype.to)
        else:
            self.usage.scalars[name] = _dtype(ctype)
            self._values[variable, offset] = parameter(name)
        return name

    def _array(self, name: str, item: CType) -> Sum:
        self._item_sizes[name] = next((number.size for number in numbers_in(item)), 4)
        return of(Atom("array", name))

    def value(self, node: Any) -> Sum:
        match node:
            case tree.Constant(value=number):
                return constant(number)
            case tree.Convert(operand=operand) | tree.Evaluate(expression=operand):
                return self.value(operand)
            case tree.AddressOf(operand=operand):
                return self._address(operand)
            case tree.Name() | tree.Member() | tree.Index() | tree.Dereference():
                return self._load(node)
            case tree.Unary(op="-", operand=operand):
                return Sum() - self.value(operand)
            case tree.Binary(op=op, left=left, right=right):
                return self._binary(op, left, right)
            case tree.Assign(op=op, target=target, value=given):
                return self._store(target, self._binary(op, target, given) if op else self.value(given))
            case tree.Increment(target=target):
                return self._store(target, self.value(target))
            case tree.Conditional(condition=condition, yes=yes, no=no):
                self.value(condition)
                return max(self.value(yes), self.value(no), key=lambda each: len(each.varying.terms))
            case tree.Call():
                return self._call(node)
            case tree.Declare(variable=variable):
                self._bind(variable, variable.initial)
            case tree.Return(value=returned):
                self._returned.append(self.value(returned))
            case tree.If(condition=condition, yes=yes, no=no):
                self.value(condition)
                for branch in (yes, no):
                    before = dict(self._values)
                    self.value(branch)
                    # An index that a branch clamps or moves is still that index.
                    self._values |= {key: old for key, old in before.items() if old.varying}
            case tree.Loop(condition=condition, body=body, step=step):
                self._count(step)
                self.value((condition, body))
            case tree.Expression() | tree.Statement():
                self.value(tuple(vars(node).values()))
            case tuple():
                for part in node:
                    self.value(part)
        return of(UNKNOWN)

    def _binary(self, op: str, left: tree.Expression, right: tree.Expression) -> Sum:
        first, second = self.value(left), self.value(right)
        if op in ("<", "<=", ">", ">="):
            self.usage.compare(first, second)
        if isinstance(left.type, Pointer) and isinstance(right.type, Number):
            second *= constant(left.type.to.size)
        if op in ("/", "%", ">>", "&") and first.names("thread") and second.number == {">>": 5, "&": 31}.get(op, 32):
            self.usage.warps = True
        return operate("//" if op == "/" else op, first, second)

    def _variable(self, node: tree.Expression) -> tuple[tree.Variable, int] | None:
        if isinstance(node, tree.Member) and (base := self._variable(node.base)):
            return base[0], base[1] + node.offset
        return (node.variable, 0) if isinstance(node, tree.Name) else None

    def _address(self, node: tree.Expression) -> Sum:
        match node:
            case tree.Index(pointer=pointer, subscript=subscript):
                return self.value(pointer) + self.value(subscript) * constant(node.type.size)
            case tree.Dereference(pointer=pointer):
                return self.value(pointer)
            case tree.Member(base=base, offset=offset):
                return self._address(base) + constant(offset)
            case tree.Name(variable=variable) if variable.storage == "shared":
                return self._shared(variable)
        return self.value(node) if not isinstance(node, tree.Name) else of(UNKNOWN)

    def _shared(self, variable: tree.Variable) -> Sum:
        item = variable.type
        counts: list[int] = []
        while isinstance(item, ArrayOf):
            counts.append(item.count or 0)
            item = item.item
        name = f"shared {variable.name}"
        self.usage.shared.setdefault(name, ArrayUsage(_dtype(item), tuple(counts) if all(counts) else None))
        self._item_sizes[name] = item.size or 1
        return of(Atom("array", name))

    def _touch(self, address: Sum, size: int, *, read: bool) -> Sum:
        arrays = [atom for atom in address.atoms if atom.kind == "array"]
        if len(arrays) != 1:
            return of(UNKNOWN)
        name, item = arrays[0].text, self._item_sizes[arrays[0].text]
        offset = (address - of(arrays[0])) * constant(Fraction(1, item))
        last = constant(max(size // item - 1, 0) if offset.number is not None else 0)
        return self.usage.access(name, (offset + last,), read=read)

    def _load(self, node: tree.Expression) -> Sum:
        key = self._variable(node)
        if key is None or key[0].storage == "shared":
            return self._touch(self._address(node), node.type.size, read=True)
        variable, offset = key
        if variable.storage == "external" and variable.name in _BUILT_IN and isinstance(node.type, Number):
            if offset and self._ranking:
                return constant(variable.name.endswith("Dim"))
            self.usage.indices.add(f"{variable.name}.{'xyz'[offset // 4]}")
            return built_in(variable.name, "xyz"[offset // 4])
        if variable.name == "warpSize":
            self.usage.warps = True
            return constant(32)
        if key not in self._values and not offset and variable.initial:
            self._values[key] = of(UNKNOWN)  # it may name itself
            self._values[key] = self.value(variable.initial)
        value = self._values.get(key, of(UNKNOWN))
        self.usage.mentioned.update(value.names("parameter"))
        return value

    def _store(self, target: tree.Expression, value: Sum) -> Sum:
        key = self._variable(target)
        if key is None or key[0].storage == "shared":
            self._touch(self._address(target), target.type.size, read=False)
        else:
            self._values[key] = value
        return value

    def _bind(self, variable: tree.Variable, given: tree.Expression | None) -> None:
        source = self._variable(given) if given and isinstance(variable.type, Record) else None
        if source and not source[1]:
            self._values |= {(variable, at): each for (old, at), each in self._values.items() if old is source[0]}
        elif given:
            self._values[variable, 0] = self.value(given)

    def _count(self, step: tree.Expression | None) -> None:
        if isinstance(step, tree.Binary):
            self._count(step.left)
            self._count(step.right)
        elif isinstance(step, tree.Increment | tree.Assign):
            by = self.value(step.value) if isinstance(step, tree.Assign) else constant(1)
            counter = self.usage.counter(by if step.op == "+" else Sum())
            by_rows = step.op == "+" and by.names("parameter") and not by.varying  # as in `at += 16 * width`
            self._store(step.target, self.value(step.target) + (counter * by if by_rows else counter))

    def _call(self, call: tree.Call) -> Sum:
        function, self._calls = call.function, self._calls + 1
        self.usage.warps |= function.name.startswith(("__shfl", "__ballot", "__any", "__all", "__syncwarp"))
        if function.body and self._calls < _MOST_CALLS:
            for variable, given in zip(function.parameters, call.arguments, strict=False):
                self._bind(variable, given)
            outer, self._returned = self._returned, []
            ranking = self._ranking
            self._ranking |= function.at is None and not function.name.endswith(("_index", "_dim"))
            self.value(function.body)
            self._ranking = ranking
            returned, self._returned = self._returned, outer
            return max(returned, key=lambda each: len(each.varying.terms), default=of(UNKNOWN))
        values = [self.value(each) for each in call.arguments]
        if values and isinstance(pointer := call.arguments[0].type, Pointer):
            return self._touch(values[0], pointer.to.size, read=not function.name.startswith("atomic"))
        if len(values) == 1:
            return values[0] if values[0].varying else operate("max", values[0], constant(1))
        op = {"__mul24": "*", "__umul24": "*", "min": "min", "max": "max"}.get(function.name)
        return operate(op, *values) if op else of(UNKNOWN)
