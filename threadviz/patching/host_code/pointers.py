"""What C's declarations say of a pointer: which variable it comes from, and the type of its elements."""

import re

from threadviz.patching.host_code.calls import Code, bare, called, name_of
from threadviz.patching.syntax.node import Node

POINTER_BYTES = 8
_VECTOR = re.compile(r"(?:std::)?(?:vector|array)\s*<\s*([^,<>]+?)\s*[,>]")
_SIZES = {
    **dict.fromkeys(("char", "bool", "int8_t", "uint8_t", "uchar"), 1),
    **dict.fromkeys(("short", "int16_t", "uint16_t", "ushort", "half", "__half", "nv_bfloat16", "__nv_bfloat16"), 2),
    **dict.fromkeys(("", "int", "float", "int32_t", "uint32_t", "uint"), 4),
    **dict.fromkeys(("long", "long long", "double", "int64_t", "uint64_t", "size_t"), 8),
}
_C_TYPES = {"float32": "float", "float64": "double", "int32": "int", "int64": "long long", "int16": "short"}
_C_TYPES |= {"float16": "__half", "bfloat16": "__nv_bfloat16"}


def c_type(dtype: str) -> str:
    """C's usual name for one of NumPy's types."""
    return f"unsigned {c_type(dtype[1:])}" if dtype.startswith("u") else _C_TYPES.get(dtype, "char")


def bytes_of(type_name: str) -> int | None:
    """The size of a pointer or of one of C's own numbers. None for any other type."""
    if type_name.endswith("*"):
        return POINTER_BYTES
    words = [word for word in type_name.split() if word not in ("const", "signed", "unsigned")]
    return _SIZES.get(" ".join(word for word in words if word != "int")) if type_name else None


def is_struct(type_name: str, text: str) -> bool:
    """Whether a type is one of CUDA's vectors, or a struct that `text` defines."""
    name = re.escape(type_name.removeprefix("struct "))
    return bool(
        re.fullmatch(r"u?(char|short|int|long|float|double)[234]", type_name)
        or re.search(rf"\bstruct\s+{name}\s*{{|}}\s*{name}\s*;", text)
    )


def variable_in(pointer: Node) -> Node:
    """The `a` of `a`, `&a`, `(void **)&a`, `a.data()` and `&a[0]`. Any other pointer is given back bare."""
    node = bare(pointer)
    inner = None
    if node.kind == "unary" and node.operator == "&":
        inner = node.child("operand")
    elif node.kind == "subscript" and [index.text for index in node.all("index")] == ["0"]:
        inner = node.child("array")
    elif node.kind == "call" and called(node) == "data" and (function := node.child("function")):
        inner = function.child("object")
    return variable_in(inner) if inner else node


def declaration_of(name: Code) -> Node | None:
    """The variable or the parameter that a name stands for."""
    variables = [each for each in name.document.definitions(name.node.text, name.node) if each.kind == "variable"]
    return variables[-1] if variables else name.parameter


def _declared_type(declared: Node) -> str:
    owner = declared.parent if declared.kind == "variable" else declared
    written = owner.child("type") if owner else None
    return " ".join(written.text.split()) if written else ""


def stars(declared: Node) -> int:
    """How many times over a variable or a parameter is a pointer. A parameter's `[]` counts."""
    name = declared.child("name")
    before = declared.source[declared.start : name.start] if name else ""
    return before.count("*") + (declared.kind == "parameter" and declared.text.endswith("]"))


def is_vector(declared: Node) -> bool:
    return bool(_VECTOR.match(_declared_type(declared)))


def is_array(declared: Node) -> bool:
    return declared.kind == "variable" and bool(re.match(rf"[^=(]*\b{name_of(declared)}\s*\[", declared.text))


def declared_element(declared: Node) -> str:
    """The type of a variable's elements, or its own if it has none. It is "" where the declaration does not tell."""
    written = _declared_type(declared)
    vector = _VECTOR.match(written)
    element = vector[1] if vector else written
    return "" if element in ("void", "auto") or stars(declared) + is_array(declared) > 1 else element


def element_type(pointer: Code) -> str:
    """The type of the elements that a pointer leads to, or "" if that is not known. A helper's caller may know it."""
    node = variable_in(pointer.node)
    while node.kind == "arithmetic":  # an offset is added
        node = variable_in(node.children[0])
    name = pointer.at(node)
    declared = declaration_of(name) if node.kind == "name" else None
    element = declared_element(declared) if declared else ""
    if not element and declared and declared.kind == "parameter" and (origin := name.origin):
        return element_type(origin)
    return element


def assigned_name(call: Node) -> Node | None:
    """The name that is given a call's result."""
    outermost = next((each for each in reversed(list(call.ancestors())) if bare(each) is call), call)
    owner = outermost.parent
    if owner is None or outermost.role != "value" or owner.kind not in ("variable", "assignment"):
        return None
    return owner.child("name") or owner.child("target")


def allocated_name(allocation: Code) -> Code | None:
    """The variable that gets the memory of an allocation, in either language."""
    first = allocation.node.child("argument")
    is_cudas = called(allocation.node).startswith("cuda")
    name = variable_in(first) if first and is_cudas else assigned_name(allocation.node)
    return allocation.at(name) if name else None
