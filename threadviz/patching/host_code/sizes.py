"""Reads the size that C gives to an allocation, a copy or a launch: whether it counts bytes, and where to mend it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from threadviz.patching.host_code.calls import Code, bare, called, calls_in, mentions, name_of
from threadviz.patching.host_code.pointers import (
    allocated_name,
    assigned_name,
    bytes_of,
    declaration_of,
    element_type,
    is_array,
    stars,
)
from threadviz.patching.syntax.node import Node

_SHARED_BYTES = {"c": 2, "python": 3}  # their position among the settings of a launch
_SIZE_POSITIONS = {
    "malloc": 0,
    **dict.fromkeys(("cudaMalloc", "cudaMallocManaged", "cudaMallocHost", "cudaHostAlloc", "cudaMallocAsync"), 1),
    **dict.fromkeys(("memset", "memcpy", "cudaMemset", "cudaMemsetAsync", "cudaMemcpy", "cudaMemcpyAsync"), 2),
    **dict.fromkeys(("cudaMemcpyToSymbol", "cudaMemcpyFromSymbol"), 2),
}
_MOST_DEPTH = 12  # of definitions that are followed


def size_of(call: Code) -> Code | None:
    """The size in bytes that a call or a launch is given."""
    if call.node.kind == "launch":
        return next(map(call.at, call.node.all("setting")[_SHARED_BYTES[call.document.language] :]), None)
    position = _SIZE_POSITIONS.get(called(call.node))
    return None if position is None else call.argument(position)


def size_for(call: Code, at: Code) -> str | None:
    """The text of a call's size, if that means the same at some other code."""
    size = size_of(call)
    while size and size.function is not at.function and (origin := size.bare.origin):
        size = origin
    names = [size.at(node) for node in size.node.walk("name")] if size else []
    for name in names:
        own = declaration_of(name)
        scope = own.enclosing("block", "loop", "function") if own else None
        if own and ((scope and not scope.contains(at.node)) or own.start > at.node.start or len(name.definitions) > 1):
            return None
    return size.text if size else None


def sized_calls(beside: Code) -> list[Code]:
    """All the allocations, copies and clearings of a file."""
    calls = (Code(beside.document, node) for node in calls_in(beside.document.root, *_SIZE_POSITIONS))
    return [call for call in calls if size_of(call)]


def element_of(call: Code) -> str:
    """The type of the elements that a call allocates, copies or clears. It is "" if that is not known."""
    if "alloc" in called(call.node).lower():
        returned = (each.at(name) for each in call.outwards() if (name := assigned_name(each.node)))
        pointers = [allocated_name(call), *returned]
    else:
        pointers = [call.argument(0), call.argument(1) if "cpy" in called(call.node) else None]
    return next(filter(None, (element_type(pointer) for pointer in pointers if pointer)), "")


def factors(size: Code, depth: int = 0) -> Iterator[Code]:
    """What a size is the product of, with variables taken apart. The terms of a sum count as factors too."""
    size = size.bare
    operands = [size.at(each) for each in size.node.all("operand")] if size.node.kind == "arithmetic" else []
    if operands and size.node.operator in ("*", "+", "-"):
        for operand in operands:
            yield from factors(operand, depth)
    elif depth < _MOST_DEPTH and (origin := size.origin) and bare(origin.node).kind != "number":
        yield from factors(origin, depth + 1)
    else:
        yield size


def _has_sizeof(code: Code) -> bool:
    """Whether a factor may count bytes. One `sizeof` over another is a count of elements."""
    node = code.node
    if node.kind == "arithmetic" and node.operator == "/":
        above, below = (any(map(_has_sizeof, factors(code.at(each)))) for each in node.all("operand"))
        return above and not below
    feeding = [node, *code.document.feeding(node)]
    return any(re.search(r"\bsizeof\b", each.text) for each in feeding)


def lacks_sizeof(size: Code, itemsize: int) -> bool:
    """Whether a size has no `sizeof`, and no number that may stand for one, as in `n * 4`."""
    parts = list(factors(size))
    numbers = [int(part.text) for part in parts if part.text.isdigit()]
    return not any(map(_has_sizeof, parts)) and not (len(parts) > 1 and itemsize in numbers)


def counts_elements_elsewhere(size: Code) -> bool:
    """Whether a size is made of numbers that the program also bounds loops or sizes arrays by, or gives to a kernel."""

    def counts(use: Node) -> bool:
        return any(each.role in ("size", "index") or each.kind in ("comparison", "launch") for each in _around(use))

    def is_count(name: Code) -> bool:
        return any(counts(use) for use in mentions(_scope_of(name), name.node.text) if not _is_size(name.at(use)))

    source = size_source(size)
    names = [source.at(node) for node in source.node.walk("name") if node.role != "field"]
    return bool(names) and all(map(is_count, names))


def _scope_of(name: Code) -> Node:
    declared = declaration_of(name)
    return (declared.enclosing("function") if declared else None) or name.document.root


def _around(node: Node) -> Iterator[Node]:
    """A node, and those around it within its statement."""
    for each in (node, *node.ancestors()):
        if each.is_statement:
            return
        yield each


def _is_size(use: Code, depth: int = 0) -> bool:
    """Whether a name is the whole of the size of a call, or is handed to a function that uses it only so."""
    argument = next((each for each in reversed(list(_around(use.node))) if bare(each) is use.node), use.node)
    call = argument.parent
    if call is None or call.kind not in ("call", "launch"):
        return False
    if size := size_of(use.at(call)):
        return size.node is argument
    helper = next((each for each in use.document.root.walk("function") if name_of(each) == called(call)), None)
    if helper is None or call.kind == "launch" or depth == _MOST_DEPTH or argument.role != "argument":
        return False
    parameter = dict(zip(call.all("argument"), helper.all("parameter"), strict=False)).get(argument)
    return parameter is not None and _is_only_a_size(use.at(helper), name_of(parameter), depth + 1)


def _is_only_a_size(scope: Code, name: str, depth: int = 0) -> bool:
    uses = [use for use in mentions(scope.node, name) if use.role not in ("name", "target") and not _is_printed(use)]
    return bool(uses) and all(_is_size(scope.at(use), depth) for use in uses)


def _is_printed(use: Node) -> bool:
    statement = use.statement
    return statement is not None and bool(re.match(r"(std::)?(f?printf|cout|cerr)\b", statement.text))


def size_source(size: Code) -> Code:
    """The code to mend for a wrong size: the definition of a variable that is only ever a size, or else the size."""
    name = size.bare
    origin = name.origin
    if origin is None or (name.parameter and not _takes_bytes(name)):
        return size
    return size_source(origin) if _is_only_a_size(name.at(_scope_of(name)), name.node.text) else size


def _takes_bytes(parameter: Code) -> bool:
    """Whether a helper's parameter is meant as bytes, so that its caller is at fault and not the helper."""
    function = parameter.function
    position = [name_of(each) for each in function.all("parameter")].index(parameter.node.text)
    calls = [Code(parameter.document, call) for call in calls_in(parameter.document.root, name_of(function))]
    given = filter(None, (call.argument(position) for call in calls))
    is_typed = bool(re.search(r"\b(?!void\b)\w+\s*\*", function.text.partition("{")[0]))
    return "byte" in parameter.text.lower() or not is_typed or any(not lacks_sizeof(each, 0) for each in given)


@dataclass(frozen=True)
class Measure:
    """The one `sizeof` in a size."""

    code: Code
    factors: int
    """How many things multiply it."""
    is_of_pointer: bool
    nbytes: int | None
    """None for an array, and for a type of the user's own."""

    @property
    def is_alone(self) -> bool:
        return not self.factors


def measure_in(size: Code) -> Measure | None:
    parts = list(factors(size))
    found = [part for part in parts if _has_sizeof(part)]
    if len(found) != 1 or found[0].node.kind != "sizeof":
        return None
    (sizeof,) = found
    measured = sizeof.text.removeprefix("sizeof").strip(" ()")
    names = [sizeof.at(node) for node in sizeof.node.walk("name") if node.text == measured]
    declared = declaration_of(names[0]) if names else None
    is_pointer = bool(stars(declared)) and not is_array(declared) if declared else measured.endswith("*")
    nbytes = bytes_of("*") if is_pointer else None if declared else bytes_of(measured)
    return Measure(sizeof, len(parts) - 1, is_pointer, nbytes)
