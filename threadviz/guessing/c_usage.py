"""Reads a `Usage` from a CUDA C kernel's tree.

A pointer's value is its array's atom plus an offset in bytes. Syntax with no handler is searched for what it contains.
"""

from collections.abc import Callable
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from threadviz.analysis.causes.symbolic.polynomials import AXES, BUILT_INS, Atom, Polynomial, built_in, parameter
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import INT, ArrayOf, CType, Number, Pointer, Record, numbers_in
from threadviz.guessing.operations import UNKNOWN, constant, operate
from threadviz.guessing.usage import MOST_CALLS, ArrayUsage, KernelUsage, Usage
from threadviz.model.halves import dtype_name
from threadviz.model.launch import WARP_SIZE

_MOST_ITEMS = 64  # of an array inside a struct argument, each of which gets a box to type in
# How their names start.
_WARP_FUNCTIONS = ("__shfl", "__tv_shfl", "__ballot", "__any", "__all", "__match", "__syncwarp")
_FAILED_ASSERTION = "__threadviz_fail"
_FUNCTION_OPERATORS = {"__mul24": "*", "__umul24": "*", "min": "min", "max": "max"}
# With these on its right, each operator splits a thread's index into its warp and its lane.
_WARP_OPERANDS = {"/": WARP_SIZE, "%": WARP_SIZE, ">>": WARP_SIZE.bit_length() - 1, "&": WARP_SIZE - 1}


class _VariableMember(NamedTuple):
    """A variable, or a member of a struct variable."""

    variable: tree.Variable
    offset: int
    """The byte at which the member starts."""


def c_usage(function: tree.Function) -> KernelUsage:
    walk = _CWalk()
    names = tuple(
        walk.declare_argument(variable.name or f"arg{number}", variable.type, _VariableMember(variable, 0))
        for number, variable in enumerate(function.parameters)
    )
    walk.value(function.body)
    return KernelUsage(walk.usage, names)


def _dtype(ctype: CType) -> str:
    """The dtype of the first number in a type. What a `void *` points to is taken for floats."""
    return next((dtype_name(np.dtype(number.name)) for number in numbers_in(ctype)), "float32")


def _member(node: tree.Expression) -> _VariableMember | None:
    """The variable that an expression names, or the member of one. None for whatever is reached through a pointer."""
    if isinstance(node, tree.Member) and (base := _member(node.base)):
        return _VariableMember(base.variable, base.offset + node.offset)
    return _VariableMember(node.variable, 0) if isinstance(node, tree.Name) else None


def _most_varying(values: list[Polynomial]) -> Polynomial:
    """Of the values that an expression may have, the one most like an index: `i` for `i < n ? i : 0`."""
    return max(values, key=lambda value: len(value.varying.terms), default=UNKNOWN)


class _CWalk:
    """One walk through a kernel, and through the functions that it calls."""

    def __init__(self) -> None:
        self.usage = Usage()
        self._values: dict[_VariableMember, Polynomial] = {}
        self._item_sizes: dict[str, int] = {}
        self._returned: list[Polynomial] = []
        self._calls = 0
        self._in_group_rank = False  # a cooperative group's rank names all three axes, and is mostly used with one
        self._handlers: dict[type, Callable[[Any], Polynomial | None]] = {
            tree.Constant: lambda node: constant(node.value),
            tree.Convert: lambda node: self.value(node.operand),
            tree.Evaluate: lambda node: self.value(node.expression),
            tree.AddressOf: lambda node: self._address(node.operand),
            **dict.fromkeys((tree.Name, tree.Member, tree.Index, tree.Dereference), self._load),
            tree.Unary: self._unary,
            tree.Binary: lambda node: self._binary(node.op, node.left, node.right),
            tree.Assign: self._assign,
            tree.Increment: lambda node: self._store(node.target, self.value(node.target)),
            tree.Conditional: self._conditional,
            tree.Call: self._call,
            tree.Declare: lambda node: self._bind(node.variable, node.variable.initial),
            tree.Return: lambda node: self._returned.append(self.value(node.value)),
            tree.If: self._if,
            tree.Loop: self._loop,
        }

    def declare_argument(self, name: str, ctype: CType, member: _VariableMember) -> Any:
        """Note each array and scalar in an argument, and give their names, nested as they are."""

        def inner(inner_name: str, inner_type: CType, offset: int) -> Any:
            return self.declare_argument(
                inner_name, inner_type, _VariableMember(member.variable, member.offset + offset)
            )

        if isinstance(ctype, Record):
            return tuple(inner(f"{name}.{field.name}", field.type, field.offset) for field in ctype.fields)
        if isinstance(ctype, ArrayOf):
            positions = range(min(ctype.count or 0, _MOST_ITEMS))
            return tuple(inner(f"{name}[{at}]", ctype.item, at * ctype.item.size) for at in positions)
        if isinstance(ctype, Pointer):
            self.usage.arrays[name] = ArrayUsage(_dtype(ctype.to))
            self._item_sizes[name] = next((number.size for number in numbers_in(ctype.to)), INT.size)
            self._values[member] = Polynomial.of(Atom("array", name))
        else:
            self.usage.scalars[name] = _dtype(ctype)
            self._values[member] = parameter(name)
        return name

    def value(self, node: object) -> Polynomial:
        """Walk a statement, an expression or a tuple of them. Whatever has no value to follow gives `UNKNOWN`."""
        value = self._handlers.get(type(node), self._search)(node)
        return UNKNOWN if value is None else value

    def _search(self, node: object) -> None:
        children = tuple(vars(node).values()) if isinstance(node, tree.Expression | tree.Statement) else node
        if isinstance(children, tuple):
            for child in children:
                self.value(child)

    # Expressions

    def _unary(self, node: tree.Unary) -> Polynomial | None:
        operand = self.value(node.operand)
        return -operand if node.op == "-" else None

    def _binary(self, op: str, left: tree.Expression, right: tree.Expression) -> Polynomial:
        first, second = self.value(left), self.value(right)
        if op in ("<", "<=", ">", ">="):
            self.usage.compare(first, second)
        if op in ("/", "%"):
            self.usage.divide_by(second)
        if isinstance(left.type, Pointer) and isinstance(right.type, Number):
            second = operate("*", second, Polynomial(left.type.to.size))
        if op in _WARP_OPERANDS and first.names("thread") and second.number == _WARP_OPERANDS[op]:
            self.usage.warps = True
        return operate("//" if op == "/" else op, first, second)

    def _conditional(self, node: tree.Conditional) -> Polynomial:
        self.value(node.condition)
        if isinstance(node.no, tree.Call) and node.no.function.name == _FAILED_ASSERTION:
            self._note_asserted(node.condition)
        return _most_varying([self.value(node.yes), self.value(node.no)])

    def _note_asserted(self, node: tree.Expression) -> None:
        if isinstance(node, tree.Convert):
            self._note_asserted(node.operand)
        elif isinstance(node, tree.Binary) and node.op == "==":
            self.usage.asserted.append((self.value(node.left), self.value(node.right)))
        elif isinstance(node, tree.Binary) and node.op == "&&":
            self._note_asserted(node.left)
            self._note_asserted(node.right)

    def _assign(self, node: tree.Assign) -> Polynomial:
        value = self._binary(node.op, node.target, node.value) if node.op else self.value(node.value)
        return self._store(node.target, value)

    # Variables and memory

    def _address(self, node: tree.Expression) -> Polynomial:
        match node:
            case tree.Index(pointer=pointer, subscript=subscript):
                start = self.value(pointer)
                return operate("+", start, operate("*", self.value(subscript), Polynomial(node.type.size)))
            case tree.Dereference(pointer=pointer):
                return self.value(pointer)
            case tree.Member(base=base, offset=offset):
                return self._address(base) + Polynomial(offset)
            case tree.Name(variable=variable):
                return self._shared_address(variable) if variable.storage == "shared" else UNKNOWN
        return self.value(node)

    def _shared_address(self, variable: tree.Variable) -> Polynomial:
        item = variable.type
        counts: list[int] = []
        while isinstance(item, ArrayOf):
            counts.append(item.count or 0)
            item = item.item
        name = f"shared {variable.name}"
        self.usage.shared.setdefault(name, ArrayUsage(_dtype(item), tuple(counts) if all(counts) else None))
        self._item_sizes[name] = item.size or 1
        return Polynomial.of(Atom("array", name))

    def _access(self, address: Polynomial, nbytes: int, *, read: bool) -> Polynomial:
        """Note an access to `nbytes` at an address, if that lies in one known array, and give what is loaded."""
        arrays = [atom for atom in address.atoms if atom.kind == "array"]
        if len(arrays) != 1:
            return UNKNOWN
        (array,) = arrays
        item_size = self._item_sizes[array.text]
        index = (address - Polynomial.of(array)).times(Fraction(1, item_size))
        if index.number is not None:  # the array must hold all of a struct that lies at a fixed place
            index += Polynomial(max(nbytes // item_size - 1, 0))
        return self.usage.access(array.text, (index,), read=read)

    def _load(self, node: tree.Expression) -> Polynomial:
        member = _member(node)
        if member is None or member.variable.storage == "shared":
            return self._access(self._address(node), node.type.size, read=True)
        variable = member.variable
        if variable.storage == "external" and variable.name in BUILT_INS and isinstance(node.type, Number):
            return self._built_in(variable.name, AXES[member.offset // INT.size])
        if variable.name == "warpSize":
            self.usage.warps = True
            return Polynomial(WARP_SIZE)
        if member not in self._values and not member.offset and variable.initial:  # a constant outside the kernel
            self._values[member] = UNKNOWN  # its initializer may name it
            self._values[member] = self.value(variable.initial)
        value = self._values.get(member, UNKNOWN)
        self.usage.mentioned.update(value.names("parameter"))
        return value

    def _built_in(self, name: str, axis: str) -> Polynomial:
        if self._in_group_rank and axis != "x":
            return Polynomial(1 if name.endswith("Dim") else 0)
        self.usage.built_ins.add(f"{name}.{axis}")
        return built_in(name, axis)

    def _store(self, target: tree.Expression, value: Polynomial) -> Polynomial:
        member = _member(target)
        if member is None or member.variable.storage == "shared":
            self._access(self._address(target), target.type.size, read=False)
        else:
            self._values[member] = value
        return value

    def _bind(self, variable: tree.Variable, given: tree.Expression | None) -> None:
        """Give a new variable or a parameter its first value. A struct variable is copied member by member."""
        original = _member(given) if given and isinstance(variable.type, Record) else None
        if original and not original.offset:
            self._values |= {
                _VariableMember(variable, member.offset): value
                for member, value in self._values.items()
                if member.variable is original.variable
            }
        elif given:
            self._values[_VariableMember(variable, 0)] = self.value(given)

    # Statements and calls

    def _if(self, node: tree.If) -> None:
        self.value(node.condition)
        for branch in (node.yes, node.no):
            before = dict(self._values)
            self.value(branch)
            # An index that a branch clamps or moves is still that index.
            self._values |= {member: old for member, old in before.items() if old.varying}

    def _loop(self, node: tree.Loop) -> None:
        loops = len(self.usage.steps)
        self._add_counters(node.step)
        if len(self.usage.steps) > loops and isinstance(node.body, tree.Block):
            self._move_pointers(node.body, *list(self.usage.steps.items())[loops])
        self.value((node.condition, node.body))

    def _move_pointers(self, body: tree.Block, counter: Atom, step: Polynomial) -> None:
        """Let each pointer that a loop's body moves on, as in `a += TILE`, go with the loop's counter."""
        for node in (each.expression for each in body.statements if isinstance(each, tree.Evaluate)):
            if (
                isinstance(node, tree.Assign)
                and node.op == "+"
                and isinstance(node.target.type, Pointer)
                and step.number
            ):
                moved = self._binary("+", node.target, node.value) - self.value(node.target)
                progress = operate("*", moved.times(1 / step.number), Polynomial.of(counter))
                if _member(node.target) and not moved.varying:
                    self._store(node.target, operate("+", self.value(node.target), progress))

    def _add_counters(self, step: tree.Expression | None) -> None:
        """Add a loop counter to each variable that the third clause of a `for` changes."""
        if isinstance(step, tree.Binary):  # as in `i++, j++`
            self._add_counters(step.left)
            self._add_counters(step.right)
        elif isinstance(step, tree.Increment | tree.Assign):
            amount = self.value(step.value) if isinstance(step, tree.Assign) else Polynomial(1)
            progress = self.usage.counter(amount if step.op == "+" else Polynomial())
            if step.op == "+" and amount.names("parameter") and not amount.varying:  # as in `at += 16 * width`
                progress *= amount
            self._store(step.target, operate("+", self.value(step.target), progress))

    def _call(self, call: tree.Call) -> Polynomial | None:
        name = call.function.name
        self._calls += 1
        self.usage.warps |= name.startswith(_WARP_FUNCTIONS)
        self.usage.exponentials |= "exp" in name
        if call.function.body and self._calls < MOST_CALLS:
            return self._inlined_call(call)
        values = [self.value(argument) for argument in call.arguments]
        if name in ("memcpy", "memset") and not call.function.at:
            nbytes = int(values[2].number or 1)
            self._access(values[0], nbytes, read=False)
            return self._access(values[1], nbytes, read=True)
        if values and isinstance(pointer := call.arguments[0].type, Pointer):
            return self._access(values[0], pointer.to.size, read=not name.startswith("atomic"))
        if len(values) == 1:  # such as `abs(i)` or `ceil(n / 2.0)`, which are roughly their argument
            return values[0] if values[0].varying else operate("max", values[0], Polynomial(1))
        return operate(_FUNCTION_OPERATORS[name], *values) if name in _FUNCTION_OPERATORS else None

    def _inlined_call(self, call: tree.Call) -> Polynomial:
        function = call.function
        for variable, given in zip(function.parameters, call.arguments, strict=False):
            self._bind(variable, given)
        outer_returned, outer_in_group_rank = self._returned, self._in_group_rank
        self._returned = []
        from_our_headers = function.at is None
        self._in_group_rank |= from_our_headers and not function.name.endswith(("_index", "_dim"))
        self.value(function.body)
        result = _most_varying(self._returned)
        self._returned, self._in_group_rank = outer_returned, outer_in_group_rank
        return result
