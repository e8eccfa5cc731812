"""Pairs an array on the device with the host's array that it stands for, by their names and by the copies between."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from threadviz.patching.host_code.calls import Code, bare, called, calls_in, mentions, name_of
from threadviz.patching.host_code.pointers import (
    allocated_name,
    assigned_name,
    declaration_of,
    declared_element,
    is_array,
    is_vector,
    stars,
    variable_in,
)
from threadviz.patching.host_code.sizes import size_of, size_source
from threadviz.patching.syntax.node import Node

_DEVICE_MARKS = ("d", "dev", "device", "gpu", "cuda", "on_gpu", "on_device", "global_mem")
_HOST_MARKS = ("h", "host", "cpu", "np")
_DEVICE_ALLOCATIONS = ("cudaMalloc", "device_array", "to_device")
_BLANK = ("malloc", "calloc", "cudaMallocHost", "cudaHostAlloc", "zeros", "empty", "pinned_array")
_LAYOUT = ("size", "shape", "dtype", "nbytes", "ndim", "itemsize", "resize")


def _stems(name: str, marks: Iterable[str]) -> set[str]:
    """A name as it is, and without each mark that it has at either end."""
    patterns = (pattern for mark in marks for pattern in (f"^{mark}_?", f"_?{mark}$"))
    return {name, *(re.sub(pattern, "", name, flags=re.IGNORECASE) for pattern in patterns)}


def are_namesakes(device: str, host: str) -> bool:
    """Whether two names differ only in marks such as those of `d_a` and `h_a`, or of `a_gpu` and `a`."""
    return not _stems(device, _DEVICE_MARKS).isdisjoint(_stems(host, _HOST_MARKS))


def namesake(device: str, hosts: Iterable[str]) -> str | None:
    """The one of `hosts` that is called as `device` is. The case of letters counts only where it has to."""
    hosts = [host for host in dict.fromkeys(hosts) if host != device]
    exact = [host for host in hosts if are_namesakes(device, host)]
    found = exact or [host for host in hosts if are_namesakes(device.lower(), host.lower())]
    return found[0] if len(found) == 1 else None


class Copy(NamedTuple):
    """A copy between two variables, as the text has it."""

    call: Node
    target: str
    source: str


def copies_in(scope: Node) -> list[Copy]:
    return list(filter(None, map(_as_copy, scope.walk("call"))))


def _as_copy(call: Node) -> Copy | None:
    function, arguments = call.child("function"), [variable_in(each) for each in call.all("argument")]
    owner, first = function.child("object") if function else None, next(iter(arguments), None)
    ends: tuple[Node | None, Node | None]
    match called(call), arguments:
        case "cudaMemcpy" | "cudaMemcpyAsync" | "cudaMemcpyToSymbol", [target, source, *_]:
            ends = target, source
        case "cudaMemcpy2D", [target, _, source, *_]:
            ends = target, source
        case "to_device", _:
            ends = assigned_name(call), first
        case "copy_to_device", _:
            ends = owner, first
        case "copy_to_host", _:
            ends = first or assigned_name(call), owner
        case _:
            return None
    into, out_of = (end.code if end else "" for end in ends)
    return Copy(call, into, out_of)


def device_variables(scope: Code) -> set[str]:
    """The variables of a function or a file that get device memory."""
    calls = [call for call in calls_in(scope.node, *_DEVICE_ALLOCATIONS) if called(call) != "cudaMallocHost"]
    return {name.node.code for call in calls if (name := allocated_name(scope.at(call)))}


def host_variables(at: Code) -> list[str]:
    """The variables that may hold the host's data at some code."""
    root = at.document.root
    if at.document.python:
        targets = [target for each in root.walk("assignment") for target in each.all("target")]
        named = [name for each in targets for name in each.all("item") or [each] if name.kind == "name"]
    else:
        named = [name for each in root.walk("variable") if (name := each.child("name"))]
    visible = [name.text for name in named if name.start < at.node.start and _is_visible(name, at)]
    on_device = device_variables(at.at(root))
    names = dict.fromkeys([*map(name_of, at.function.all("parameter")), *visible])
    return [name for name in names if name and name not in on_device]


def _is_visible(name: Node, at: Code) -> bool:
    scope = name.enclosing("function") if at.document.python else name.enclosing("block", "loop")
    return scope is None or scope.contains(at.node)


def declared(name: str, at: Code) -> Node | None:
    """C's declaration of the variable that has this name at some code."""
    uses = [use for use in mentions(at.document.root, name) if use.start < at.node.end and _is_visible_use(use, at)]
    return declaration_of(at.at(uses[-1])) if uses else None


def _is_visible_use(use: Node, at: Code) -> bool:
    return use.enclosing("function") in (None, at.function) and (use.role != "name" or _is_visible(use, at))


def pointer_to(name: str, at: Code) -> str:
    """C for the address of a host variable's data."""
    variable = declared(name, at)
    if variable and is_vector(variable):
        takes_first = ".data()" not in at.document.text and re.search(r"&\w+\[0\]", at.document.text)
        return f"&{name}[0]" if takes_first else f"{name}.data()"
    return name if variable is None or stars(variable) or is_array(variable) else f"&{name}"


def uses_of(name: str, scope: Node) -> Iterator[Node]:
    """The mentions of a host variable that may touch its data, and do not just declare, measure or free it."""
    for use in mentions(scope, name):
        around = use.parent
        field = around.child("field") if around and around.kind == "member" else None
        call = use.enclosing("call")
        measures = call is not None and (called(call) in ("len", "free", *_BLANK) or called(call).endswith("_like"))
        is_test = around is not None and (around.kind == "comparison" or around.operator == "!")
        is_idle = use.role in ("name", "target") or use.enclosing("sizeof") or (field and field.text in _LAYOUT)
        if not (is_idle or measures or is_test):
            yield use


def is_bound(name: str, scope: Node) -> bool:
    """Whether some code declares a variable, or assigns to it as a whole."""
    return any(
        use.role in ("name", "target") and (use.parent or use).kind != "parameter" for use in mentions(scope, name)
    )


def takes_turns(name: Code) -> bool:
    """Whether a variable stands for one buffer and then for another, as those of a ping-pong loop do."""
    own = [each for each in name.definitions if not re.search(r"=\s*(0|NULL|nullptr)$", each.text)]
    is_swapped = any(mentions(swap, name.node.text) for swap in calls_in(name.function, "swap"))
    return is_swapped or len(own) > 1 or any(each.enclosing("loop") and not any(each.walk("call")) for each in own)


def holds_data(name: str, at: Code) -> bool:
    """Whether a host variable has been given values, other than the zeros of fresh memory, before some code."""
    scope = at.document.root
    if any(use.start < at.node.start and _is_own(use, at) for use in uses_of(name, scope)):
        return True
    named = [use for use in mentions(scope, name) if use.role in ("name", "target", "item") and _is_own(use, at)]
    for use in named:
        if use.parent and use.parent.kind == "parameter":
            given = at.at(use).origin
            return given is None or holds_data(variable_in(given.node).code, given)
    return any(use.start < at.node.start and _starts_with_data(use) for use in named)


def _is_own(use: Node, at: Code) -> bool:
    return use.enclosing("function") in (None, at.function)


def _starts_with_data(name: Node) -> bool:
    owner = name.enclosing("variable", "assignment")
    value = owner.child("value") if owner else None
    if not (owner and value):
        return False
    value = bare(value)
    if owner.kind == "variable" and is_vector(owner) and value.text.startswith("("):
        return not all(re.fullmatch(r"0\.?0*f?", item.text) for item in value.all("item")[1:])
    is_blank = value.kind == "call" and called(value).startswith(_BLANK)
    return not (is_blank or re.fullmatch(r"new\b.*|\{?\s*(0\.?0*f?|NULL|nullptr)?\s*\}?", value.text))


def is_sized_like(name: str, allocation: Code) -> bool:
    """Whether a host array has the length, and in C the type, that an allocation on the device is made for."""
    if allocation.document.python:
        first = allocation.node.child("argument")
        return first is not None and first.code in (name, f"{name}.shape", f"{name}.size", f"len({name})")
    size, device = size_of(allocation), allocated_name(allocation)
    variable = declared(name, allocation.at(_last_in(allocation)))
    own = declaration_of(device) if device else None
    if not (size and variable and own) or declared_element(variable) != declared_element(own):
        return False
    if re.search(rf"\bsizeof\W*{name}\b|\b{name}\.size\(", size_source(size).text):
        return True
    wanted = _counted(size_source(size).node)
    return any(_counted(length) == wanted for length in _lengths(name, variable, allocation))


def _last_in(code: Code) -> Node:
    """The last statement of the block that some code is in, where all of that block's variables are declared."""
    return (code.node.enclosing("block") or code.document.root).children[-1]


def _lengths(name: str, variable: Node, at: Code) -> Iterator[Node]:
    """The expressions that say how long a host array is."""
    yield from variable.all("size")
    value = variable.child("value")
    if is_vector(variable):
        yield from value.all("item")[:1] if value else variable.all("parameter")[:1]
    for call in calls_in(at.function, *_BLANK):
        if (target := allocated_name(at.at(call))) and target.text == name:
            size = size_of(at.at(call))
            yield size_source(size).node if size else call.all("argument")[0]
    for definition in at.document.definitions(name, at.node):
        if (value := definition.child("value")) and value.text.startswith("new"):
            yield from (each for each in value.walk() if each.role == "length")


def _counted(size: Node) -> list[str]:
    """The factors of a size, but for its `sizeof`."""
    size = bare(size)
    if size.kind == "arithmetic" and size.operator == "*":
        return sorted(factor for operand in size.all("operand") for factor in _counted(operand))
    return [] if size.kind == "sizeof" else [size.code]


class Sources(NamedTuple):
    """The host variables whose data may belong in some device memory, by the evidence for them."""

    named: Sequence[str] = ()
    """They are called as the memory is."""
    fetched: Sequence[str] = ()
    """The memory is later copied back into them."""
    sized: Sequence[str] = ()
    """They merely have its size, as the results that the host works out for comparison may have."""
    has_blank_target: bool = False
    """Whether the memory is copied back into an array that holds nothing before."""


def sources_for(allocation: Code, launch: Code, parameter: str) -> Sources:
    """The variables that may be meant for the memory of an allocation, which a launch passes for `parameter`."""
    name = allocated_name(allocation)
    device, hosts, copies = name.node.code if name else "", host_variables(launch), copies_in(launch.function)
    targets = {copy.target for copy in copies if copy.source == device}
    with_data = [host for host in hosts if holds_data(host, launch) and (host in targets or _is_data(host, launch))]
    sent = {copy.source for copy in copies if copy.call.start < launch.node.start}
    spoken_for = {namesake(other, hosts) for other in device_variables(launch.at(launch.function)) - {device}}
    waiting = [host for host in with_data if host not in sent | spoken_for]
    own = namesake(device, hosts)
    named = [host for host in with_data if host == own] if own else [h for h in waiting if are_namesakes(parameter, h)]
    return Sources(
        named,
        [host for host in (*waiting, *named) if host in targets][:1],
        [] if own else [host for host in waiting if is_sized_like(host, allocation)],
        bool(targets - set(with_data)),
    )


def _is_data(name: str, at: Code) -> bool:
    """Whether a variable can be copied to the device. A number that the host uses for something else is none."""
    if at.document.python:
        values = (each.child("value") for each in at.document.definitions(name, at.node))
        return not any(value and value.kind in ("number", "tuple") for value in values)
    is_scalar = pointer_to(name, at) == f"&{name}"
    return not (is_scalar and any(use.start < at.node.end for use in uses_of(name, at.function)))


def target_for(device: str, allocation: Code | None, launch: Code) -> str | None:
    """The host variable that evidently waits for what a launch leaves in a device array."""
    hosts, copies = host_variables(launch.at(_last_in(launch))), copies_in(launch.function)
    fetched = {copy.target for copy in copies if copy.source != device}
    hosts = [host for host in hosts if host not in fetched]
    if named := namesake(device, hosts):
        return named
    later = [host for host in hosts if any(use.start > launch.node.end for use in uses_of(host, launch.function))]
    sent = {copy.source for copy in copies}
    found = [host for host in later if any((copy.source, copy.target) == (host, device) for copy in copies)]
    if allocation and not found:
        blank = [host for host in later if host not in sent and not holds_data(host, launch)]
        found = [host for host in blank if allocation.document.python or is_sized_like(host, allocation)]
    return found[0] if len(found) == 1 else None


def device_twin(host: str, at: Code) -> str | None:
    """The device variable that a host variable is copied to or from, or that is called as it is."""
    on_device = device_variables(at.at(at.function))
    ends = (({copy.target, copy.source} - {host}) for copy in copies_in(at.function) if host in copy[1:])
    found = on_device & set().union(*ends)
    named = {device for device in found or on_device if namesake(device, [host])}
    return next(iter(named or found)) if len(named or found) == 1 else None
