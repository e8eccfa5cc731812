"""One walk through host code, which follows its numbers and arrays to each launch.

It takes every branch, and each loop once. It starts at the statements outside functions, goes into the functions that
are called, and then takes each function that nothing calls, with symbols for its parameters.
"""

import re
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from threadviz.guessing.formulas import names_in, number_of
from threadviz.guessing.host.library import Call, Library, converted, dtype_in, is_integer_type, size_of
from threadviz.guessing.host.values import (
    Buffer,
    HostLaunch,
    KernelHandle,
    Layout,
    Origin,
    ShapeOf,
    Symbol,
    Text,
    Value,
    formula,
    product,
    three_sides,
    whole,
)
from threadviz.guessing.usage import MOST_CALLS
from threadviz.patching.syntax.node import Node

_AXES = ("x", "y", "z")
_SPELLINGS = {"&&": "and", "||": "or", "!": "not"}
_ALLOCATIONS = ("cudaMalloc", "cudaMallocManaged", "cudaMallocAsync", "cudaMallocHost", "cudaHostAlloc")
_ASSERTIONS = ("assert", "TORCH_CHECK", "static_assert")
_LOWEST = ("INFINITY", "FLT_MAX", "inf")


def last_name(node: Node | None) -> str:
    """The `f` of `a.f`, `std::f` or `f<int>`."""
    while node and (inner := node.child("field") or node.child("name")):
        node = inner
    return node.text if node else ""


class HostWalk:
    """Walks the host code as soon as it is made.

    `known` has values for names that the text does not define. `fixed` has numbers that replace the text's own.
    """

    def __init__(self, root: Node, known: Mapping[str, Value], fixed: Mapping[str, int], *, python: bool) -> None:
        self.launches: list[HostLaunch] = []
        self._python, self._known, self._fixed = python, known, fixed
        self._symbols: dict[str, Symbol] = {}
        self._library = Library(lambda name: self._symbol(name, "parameter"), python=python)
        self._variables: ChainMap[str, Value] = ChainMap({name: str(value) for name, value in fixed.items()})
        self._written_sides: dict[str, str] = {}
        self._types: dict[str, str] = {}
        self._conditions: list[str | None] = []
        self._returns: list[tuple[str | None, Value]] = []
        self._calls = 0
        self._entered: list[Node] = []
        """The functions that the walk is in. It does not follow recursion."""
        functions = list(root.walk("function"))
        self._assigned = {target.text for each in root.walk("assignment") for target in each.all("target")}
        on_device = [each for each in functions if self._is_on_device(each)]
        self._compiled_in = {name for each in on_device for name in _outer_names(each)}
        """The names that device code takes from outside. It is compiled with their values, so they get no slider."""
        for macro in reversed(list(root.walk("macro", "variable"))):
            if not macro.enclosing("function") and last_name(macro) in self._compiled_in:
                self._compiled_in |= set(re.findall(r"\w+", macro.text))
        self._functions = {last_name(each): each for each in functions if not _only_on_device(each, on_device)}
        self._handlers: dict[str, Callable[[Node], Value]] = {
            "function": lambda _: None,
            "macro": self._macro,
            "block": self._block,
            "declaration": self._declaration,
            "assignment": self._assignment,
            "if": self._if,
            "loop": self._loop,
            "return": self._return,
            "number": self._number,
            "name": self._name,
            "group": lambda node: self.value(node.child("value")),
            "tuple": lambda node: tuple(map(self.value, node.all("item"))),
            "cast": lambda node: converted(self.value(node.child("value")), _text(node.child("type"))),
            "sizeof": self._sizeof,
            "unary": self._unary,
            **dict.fromkeys(("arithmetic", "comparison", "logic"), self._binary),
            "conditional": self._conditional,
            "member": self._member,
            "subscript": self._subscript,
            "call": self._call,
            "launch": self._launch,
        }
        self.value(root)
        called = {last_name(call.child("function")) for call in root.walk("call") if call.enclosing("function")}
        for name, function in sorted(self._functions.items(), key=lambda item: item[0] in called):
            if function.kind == "function" and not self._has_reached(function) and name:
                self._calls = 0
                self._enter(function, [], {})

    def _is_on_device(self, function: Node) -> bool:
        if self._python:
            return any("jit" in each.text for each in function.all("decorator"))
        return re.search(r"__global__|__device__", _head(function)) is not None

    def _has_reached(self, function: Node) -> bool:
        """Whether a call has led to each of a function's launches."""
        lines = {_line(each) for each in function.walk("launch")}
        return bool(lines) and lines <= {each.line for each in self.launches}

    def value(self, node: Node | None) -> Value:
        """Walk a statement or an expression."""
        return self._handlers.get(node.kind, self._other)(node) if node else None

    def _symbol(self, name: str, origin: Origin, value: int | None = None) -> str:
        key = f"_{len(self._symbols)}"
        self._symbols[key] = Symbol(name, origin, value)
        return key

    def _other(self, node: Node) -> Value:
        if quoted := re.fullmatch(r"""(["'])([\w:<>, -]*)\1""", node.text):
            return Text(quoted[2])
        if node.text in ("true", "false"):
            return str(int(node.text == "true"))
        if node.child("left") and node.child("right"):  # C's comma, as in `dim3 block = (8, 8)`
            return [self.value(each) for each in node.children][-1]
        if node.all("elts"):
            return tuple(map(self.value, node.all("elts")))
        if node.text.startswith("assert "):
            self._conditions.append(_formula(self.value(node.child("test"))))
        elif node.text.startswith("case ") and (switch := node.parent and node.parent.parent):
            chosen = formula("{} == {}", self.value(switch.child("condition")), self.value(node.child("value")))
            self._branch(chosen, node.children)
        else:
            for child in node.children:
                if child.role != "parameters" and child.kind != "name":
                    self.value(child)
        return None

    # Statements

    def _macro(self, node: Node) -> None:
        from threadviz.patching.syntax.c import read_macro_value  # Python is read without tree-sitter

        text = node.child("value")
        if node.child("parameters"):
            self._functions[last_name(node)] = node
        elif text and (body := read_macro_value(text)):
            self._types[last_name(node)] = text.text.strip()
            self._variables.maps[-1][last_name(node)] = self._named(last_name(node), self.value(body), body)

    def _block(self, node: Node) -> None:
        """In C, what a block declares ends with it."""
        declared = [] if self._python else [last_name(each) for line in node.children for each in line.all("variable")]
        hidden = {name: self._variables.maps[0][name] for name in declared if name in self._variables.maps[0]}
        for statement in node.children:
            self.value(statement)
        self._variables.update(hidden)

    def _declaration(self, node: Node) -> None:
        type_text = _text(node.child("type"))
        for variable in node.all("variable"):
            name, given = last_name(variable), variable.child("value")
            self._types[name], value = type_text, None if self._is_placeholder(variable) else self.value(given)
            if variable.text.startswith("*") or variable.child("size"):
                value = value if isinstance(value, Buffer) else Buffer()
            elif type_text == "dim3":
                value = _as_dim3(value if given else ())
            elif "vector" in type_text:
                value = Buffer(
                    Layout.of(value[0] if isinstance(value, tuple) and given and given.text[0] == "(" else None)
                )
            else:
                value = converted(value[0] if isinstance(value, tuple) and len(value) == 1 else value, type_text)
            self._variables[name] = self._named(name, value, given)

    def _is_placeholder(self, variable: Node) -> bool:
        """Whether it is a global that starts at 0 and gets its real value later, such as the number of SMs."""
        is_global = not variable.enclosing("function")
        return is_global and _text(variable.child("value")) == "0" and last_name(variable) in self._assigned

    def _named(self, name: str, value: Value, given: Node | None) -> Value:
        """A variable's new value. A number that is written out becomes a symbol, which may get a slider."""
        if name in self._fixed and len(self._variables.maps) == 1:
            return str(self._fixed[name])
        if isinstance(value, tuple):
            items = given.all("item") + given.all("argument") if given else []
            labels = [f"{name}[{at}]" for at in range(len(value))]
            return tuple(map(self._named, labels, value, [*items, *[None] * len(value)]))
        if not isinstance(value, str) or name in self._compiled_in:
            return value
        if (asked := self._symbols.get(value)) and "." in asked.name and asked.origin == "parameter":
            self._symbols[value] = replace(asked, name=name)  # as in `int rows = a.size(0)`
        is_written_out = given and not given.names() - {"int"} and "sizeof" not in given.text and value.isdigit()
        return self._symbol(name, "literal", int(value)) if is_written_out else value

    def _assignment(self, node: Node) -> Value:
        given, operator = node.child("value"), node.operator
        value = self.value(given)
        for target in node.all("target"):
            if operator not in ("=", ":", ""):
                step = value if given else "1"
                value, given = (
                    self._operation(operator[0] if given is None else operator[:-1], self.value(target), step),
                    None,
                )
            self._assign(target, value, given)
        return value

    def _assign(self, target: Node, value: Value, given: Node | None) -> None:
        owner = target.child("object") or target.child("array")
        if target.kind == "name":
            type_text = self._types.get(target.text, "")
            value = _as_dim3(value) if type_text == "dim3" else converted(value, type_text)
            self._variables[target.text] = self._named(target.text, value, given)
        elif target.kind == "tuple":
            givens = given.all("item") if given else []
            for at, item in enumerate(target.all("item")):
                self._assign(item, self._item(value, str(at)), givens[at] if at < len(givens) else None)
        elif owner and isinstance(old := self.value(owner), Buffer):
            old.fill = None
            old.copies_in.append(None)
        elif owner and isinstance(old, tuple) and (axis := last_name(target)) in _AXES:
            sides = dict(zip(_AXES, old, strict=False)) | {axis: whole(value)}
            self._variables[owner.text] = tuple(sides.values())

    def _if(self, node: Node) -> None:
        is_script = "__name__" in _text(node.child("condition"))
        condition = "1" if is_script else _formula(self.value(node.child("condition")))
        opposite, returns = formula("not {}", condition), len(self._returns)
        yes = self._branch(condition, node.all("then"))
        leaves = len(self._returns) > returns or re.search(r"\b(exit|raise|throw|goto)\b", _text(node.child("then")))
        no = self._branch(opposite, node.all("else"))
        for name in yes.keys() | no.keys():
            before = self._variables.get(name)
            otherwise = no.get(name, before)
            self._variables[name] = otherwise if leaves else _either(condition, yes.get(name, before), otherwise)
        if leaves:
            self._conditions.append(opposite)

    def _branch(self, condition: str | None, statements: Sequence[Node]) -> dict[str, Value]:
        """Walk statements that run under a condition, and give the variables that they have changed."""
        own, conditions = self._variables.maps[0], self._conditions
        before, self._conditions = dict(own), [*conditions, condition]
        if number_of(condition) != 0:
            for statement in statements:
                self.value(statement)
        changed = {name: value for name, value in own.items() if name not in before or before[name] != value}
        own.update(before)
        self._conditions = conditions
        return changed

    def _loop(self, node: Node) -> None:
        """A launch in a loop is that of its first trip. After the loop, the numbers that it changes are not known."""
        self.value(node.child("start"))
        if target := node.child("target"):
            self._assign(target, self._first_of(node.child("range")), None)
        condition = _formula(self.value(node.child("condition")))
        for name, value in self._branch(condition, node.all("body") + node.all("step")).items():
            self._variables[name] = value if isinstance(value, Buffer) else None

    def _first_of(self, items: Node | None) -> Value:
        if items and items.kind == "call" and last_name(items.child("function")) == "range":
            return self.value(items.child("argument")) if len(items.all("argument")) > 1 else "0"
        return self._item(self.value(items), "0")

    def _return(self, node: Node) -> None:
        conditions = [each for each in self._conditions if each is None or number_of(each) is None]
        taken = formula(" and ".join(["{}"] * len(conditions)) or "1", *conditions)
        self._returns.append((taken, self.value(node.child("value"))))

    # Expressions

    def _number(self, node: Node) -> Value:
        text = re.sub(r"['_]", "", node.text.lower())
        text = text.rstrip("ul") if "x" in text else text.rstrip("ulf")
        number = number_of(text)  # Python's `True` is among its numbers
        return None if number is None else repr(number)

    def _name(self, node: Node) -> Value:
        """A name that has no value gets one for good: that of the notebook, or else a symbol."""
        name = node.text
        if name in _LOWEST or (self._python and name not in self._variables and dtype_in(Text(name))):
            return Text("inf" if name in _LOWEST else name)
        if self._variables.get(name) is None:
            scope = self._variables.maps[0 if name in self._variables else -1]
            known = None if name in self._variables else self._known.get(name)
            if isinstance(known, str) and known.isdigit() and name not in self._compiled_in:
                known = self._symbol(name, "literal", int(known))
            scope[name] = self._with_sliders(known) or self._symbol(name, "unknown")
        return self._variables[name]

    def _array(self, node: Node | None) -> Value:
        """The value of what is used as an array. A name of which nothing was known becomes one."""
        value = self.value(node)
        symbol = self._symbols.get(value) if isinstance(value, str) else None
        if node and node.kind == "name" and symbol and symbol.origin != "literal":
            value = Buffer()
            for scope in self._variables.maps:
                scope.update({name: value for name, old in scope.items() if self._is_symbol(old, symbol)})
        return value

    def _is_symbol(self, value: Value, symbol: Symbol) -> bool:
        return isinstance(value, str) and self._symbols.get(value) is symbol

    def _sizeof(self, node: Node) -> Value:
        inner = node.code.removeprefix("sizeof").strip("()")
        element = re.fullmatch(r"\*(\w+)|(\w+)\[\w+\]", inner)
        if element:
            return size_of(self._types.get(element[1] or element[2], ""))
        if isinstance(self._variables.get(inner), Buffer):
            return None
        return size_of(self._type_named(node.text.removeprefix("sizeof").strip("() ")))

    def _type_named(self, text: str) -> str:
        """A launcher's own template type is taken for `float`."""
        return "float" if re.fullmatch(r"T|scalar_t", text) else self._types.get(text, text)

    def _unary(self, node: Node) -> Value:
        operand, operator = self.value(node.child("operand")), _SPELLINGS.get(node.operator, node.operator)
        if operand == Text("inf"):
            return Text(f"{operator}inf")
        if operator == "&" and (target := node.child("operand")) and target.kind == "name":
            self._variables[target.text] = None  # whatever gets the address may set it
        return formula(f"{operator} {{}}", operand) if operator in ("-", "not", "~") else None

    def _binary(self, node: Node) -> Value:
        value, *others = map(self.value, node.all("operand"))
        for other in others:
            value = self._operation(node.operator, value, other)
        return value

    def _operation(self, operator: str, left: Value, right: Value) -> Value:
        array = next((each for each in (left, right) if isinstance(each, Buffer)), None)
        if array:  # in C, a pointer into it
            return Buffer(array.layout, dtype=array.dtype) if self._python and operator != "@" else None
        if operator == "**":
            base, power = number_of(_formula(left)), number_of(_formula(right))
            return (
                formula(" * ".join(["{0}"] * int(power)), left) if base is not None and power in range(1, 41) else None
            )
        if operator == "/" and self._python:
            return formula("float({}) / {}", left, right)
        return formula(f"{{}} {_SPELLINGS.get(operator, operator)} {{}}", left, right)

    def _conditional(self, node: Node) -> Value:
        condition, yes, no = (self.value(node.child(role)) for role in ("condition", "then", "else"))
        return _either(_formula(condition), yes, no)

    def _member(self, node: Node) -> Value:
        owner, field = node.child("object"), last_name(node)
        value = self._array(owner) if field in ("shape", "size", "nbytes") else self.value(owner)
        if isinstance(value, Buffer):
            return self._library.attribute(value, field, last_name(owner))
        if field in _AXES:
            return self._item(value, str(_AXES.index(field)))
        return Text(field) if field == "inf" or dtype_in(Text(field)) else None

    def _subscript(self, node: Node) -> Value:
        return self._item(self.value(node.child("array")), self.value(node.child("index")))

    def _item(self, value: Value, index: Value) -> Value:
        if isinstance(value, ShapeOf):
            return self._library.side(value.buffer, index, value.name)
        at = number_of(_formula(index))
        return value[int(at)] if isinstance(value, tuple) and at in range(-len(value), len(value)) else None

    # Calls and launches

    def _call(self, node: Node) -> Value:
        function, given = node.child("function"), node.all("argument")
        name = last_name(function)
        if name in _ALLOCATIONS and len(given) > 1 and (pointer := re.search(r"&\(?([\w.]+)\)?$", given[0].code)):
            self._variables[pointer[1]] = Buffer(nbytes=_formula(self.value(given[1])))
            return None
        if name == "cudaMallocPitch" and len(given) == 4:
            rows, pitch = (re.split(r"\W+", each.code.strip("()"))[-1] for each in given[:2])
            self._variables[pitch] = width = self.value(given[2])  # any padding is left out
            self._variables[rows] = Buffer(nbytes=product(width, self.value(given[3])))
            return None
        if function and function.kind == "name" and isinstance(kernel := self._variables.get(name), KernelHandle):
            self._library_launch(node, kernel)
            return None
        owner = function and function.child("object")
        is_asked = name in ("size", "sizes", "numel", "data_ptr")
        arguments = tuple(map(self._array if name == "len" or name.endswith("_like") else self.value, given))
        owner_name = last_name(given[0] if name == "len" and given else owner)
        call = Call(name, arguments, self._keywords(node), (self._array if is_asked else self.value)(owner), owner_name)
        if name in self._functions and not owner:
            return self._enter(self._functions[name], arguments, call.keywords) or self._library.result(call)
        if name.endswith("_cast") and function and arguments:
            return converted(arguments[0], _text(function.child("arguments"))[1:-1])
        if name == "dim3":
            return _as_dim3(arguments)
        self._note_effect(call, node)
        result = self._library.result(call)
        is_written_out = self._python and given and not given[0].names()
        return self._with_sliders(result) if is_written_out else result

    def _with_sliders(self, value: Value) -> Value:
        """Let each side of an array that is a number be a symbol. Sides of one length are taken for one size."""
        sides = value.layout.sides if isinstance(value, Buffer) else {}
        for axis, side in sides.items():
            if side.isdigit() and side not in self._written_sides:
                name = ("rows", "cols")[axis] if len(sides) == 2 else f"n{axis}" if len(sides) > 2 else "n"
                self._written_sides[side] = self._symbol(name, "literal", int(side))
            sides[axis] = self._written_sides.get(side, side)
        return value

    def _keywords(self, node: Node) -> dict[str, Value]:
        return {each.text.partition("=")[0].strip(): self.value(each.child("value")) for each in node.all("keyword")}

    def _note_effect(self, call: Call, node: Node) -> None:
        target, source, nbytes = call.given(0), call.given(1), _formula(call.given(2))
        if call.name in _ASSERTIONS:
            self._conditions.append(_formula(target))
        elif call.name in ("cudaMemcpy", "cudaMemcpyAsync", "cudaMemset", "cudaMemsetAsync"):
            if isinstance(target, Buffer):
                target.copies_in.append(nbytes)
                target.fill = "zeros" if source == "0" else None
            if isinstance(source, Buffer) and "DeviceToHost" in node.text:
                source.copies_back.append(nbytes)
        elif call.name == "memcpy_htod" and isinstance(target, Buffer) and isinstance(source, Buffer):
            target.layout, target.dtype, target.fill = source.layout, source.dtype, source.fill

    def _enter(self, function: Node, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
        """Walk a function, or a macro that has parameters, and give what it returns."""
        self._calls += 1
        if self._calls > MOST_CALLS or function in self._entered:
            return None
        outer = self._variables, self._types, self._conditions, self._returns
        self._variables = ChainMap({}, self._variables.maps[-1])
        self._entered.append(function)
        self._types, self._conditions, self._returns = dict(self._types), list(self._conditions), []
        if function.kind == "macro":
            result = self._expansion(function, arguments)
        else:
            given = dict(zip(map(last_name, function.all("parameter")), arguments, strict=False)) | dict(keywords)
            for parameter in function.all("parameter"):
                self._bind(parameter, given.get(last_name(parameter)) or self._default(function, parameter))
            self.value(function.child("body"))
            result = self._returns[-1][1] if self._returns else None
            for condition, value in reversed(self._returns[:-1]):
                result = _either(condition, value, result)
            result = converted(result, _text(function.child("type")))
        self._variables, self._types, self._conditions, self._returns = outer
        self._entered.pop()
        return result

    def _expansion(self, macro: Node, arguments: Sequence[Value]) -> Value:
        from threadviz.patching.syntax.c import read_macro_value  # Python is read without tree-sitter

        body = macro.child("value")
        self._variables.update(zip(re.findall(r"\w+", _text(macro.child("parameters"))), arguments, strict=False))
        return self.value(body and read_macro_value(body))

    def _default(self, function: Node, parameter: Node) -> Value:
        written = re.match(r"[^,()=]*=\s*(\d+)\s*(?:[,)]|$)", function.source[parameter.start : function.end])
        return self._symbol(last_name(parameter), "literal", int(written[1])) if written else None

    def _bind(self, parameter: Node, value: Value) -> None:
        name, type_text = last_name(parameter), _text(parameter.child("type"))
        self._types[name] = type_text
        if re.search(r"[*\[]|Tensor|vector", parameter.text):
            value = value if isinstance(value, Buffer) else Buffer()
        elif value is None and (self._python or is_integer_type(type_text)):
            value = self._symbol(name, "parameter")
        self._variables[name] = converted(value, type_text)

    def _launch(self, node: Node) -> None:
        function = node.child("function")
        if isinstance(kernel := self._variables.get(_text(function)), KernelHandle):
            self._library_launch(node, kernel)
            return
        settings = list(map(self.value, node.all("setting")))
        if len(settings) < 2:  # in Python, a call of a list's item
            return
        grid, block, *others = settings
        shared = [*(others[1:] if self._python else others), "0"][0]  # Numba has the stream first
        templated = next((each for each in function.walk() if each.role == "arguments"), None) if function else None
        template = tuple(map(self._template_argument, templated.children if templated else ()))
        is_elided = "..." in node.text and not self._python
        values = () if is_elided else map(self.value, node.all("argument"))
        arguments = tuple(self._written_sides.get(each, each) if isinstance(each, str) else each for each in values)
        self._add(HostLaunch(last_name(function), _line(node), grid, block, shared, arguments, template))

    def _template_argument(self, node: Node) -> Value:
        """A name by itself is read as a type's, even if it is a constant's."""
        if node.kind != "other" or node.text in ("true", "false"):
            return self.value(node)
        value = self._variables.get(node.text)
        symbol = self._symbols.get(value) if isinstance(value, str) else None
        is_number = isinstance(value, str) and (symbol is None or symbol.origin != "unknown")
        return value if is_number else Text(self._type_named(node.text))

    def _library_launch(self, node: Node, kernel: KernelHandle) -> None:
        """CuPy takes the grid, the block and a tuple of arguments. PyCUDA takes the arguments, and then keywords."""
        keywords, given = self._keywords(node), tuple(map(self.value, node.all("argument")))
        if node.kind == "launch":  # in a text that names the library, the reader has taken the call apart
            given = (*map(self.value, node.all("setting")), given)
        call = Call("", given, keywords)
        if isinstance(arguments := call.given(2, "args"), tuple):
            grid, block = call.given(0, "grid"), call.given(1, "block")
        else:
            grid, block, arguments = keywords.get("grid", "1"), keywords.get("block"), given
        shared = keywords.get("shared_mem", keywords.get("shared", "0"))
        name, _, template = kernel.name.removesuffix(">").partition("<")
        types = tuple(Text(each.strip()) for each in template.split(",") if each)
        self._add(HostLaunch(name, _line(node), grid, block, shared, arguments, types))

    def _add(self, launch: HostLaunch) -> None:
        buffers = [each if isinstance(each, Buffer) else Buffer() for each in launch.arguments]
        conditions = tuple(each for each in self._conditions if each and names_in(each))
        copies_in = tuple(tuple(each.copies_in) for each in buffers)
        self.launches.append(replace(launch, conditions=conditions, symbols=self._symbols, copies_in=copies_in))
        for buffer in buffers:
            buffer.copies_in.append(None)


def _text(node: Node | None) -> str:
    return node.text if node else ""


def _formula(value: Value) -> str | None:
    return value if isinstance(value, str) else None


def _line(node: Node) -> int:
    return node.source.count("\n", 0, node.start) + 1


def _head(function: Node) -> str:
    """All that stands before a function's body, with qualifiers that the reader may have taken for something else."""
    body = function.child("body")
    return re.split(r"[;}]", function.source[: body.start if body else function.end])[-1]


def _only_on_device(function: Node, on_device: list[Node]) -> bool:
    return function in on_device and "__host__" not in _head(function)


def _outer_names(function: Node) -> set[str]:
    """The names that a function uses and does not define."""
    own = {last_name(each) for each in function.walk("parameter", "variable")}
    targets = (each for each in function.walk("name", "tuple") if each.role == "target")
    return function.names() - own - {name for each in targets for name in each.names()}


def _as_dim3(value: Value) -> Value:
    return tuple(map(whole, three_sides(value)))


def _either(condition: str | None, yes: Value, no: Value) -> Value:
    if yes == no or (taken := number_of(condition)) is not None:
        return yes if yes == no or taken else no
    if isinstance(yes, tuple) and isinstance(no, tuple):
        return tuple(_either(condition, *pair) for pair in zip(yes, no, strict=False))
    return formula("{} if {} else {}", yes, condition, no)
