"""Writes sizes in bytes: those of C's allocations and copies, and a launch's dynamic shared memory."""

import re
from collections.abc import Iterator
from itertools import combinations

from threadviz.analysis.wording.words import joined
from threadviz.model.halves import dtype_named
from threadviz.model.remedies.host_calls import CountBytes, MatchSize, SizeSharedMemory
from threadviz.patching.document import Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.host_code.calls import Code, called, code_of, name_of
from threadviz.patching.host_code.pointers import bytes_of, c_type, declared_element
from threadviz.patching.host_code.sizes import (
    counts_elements_elsewhere,
    element_of,
    lacks_sizeof,
    measure_in,
    size_for,
    size_of,
    size_source,
    sized_calls,
)
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import operand, replace

_WIDEST_HALO = 2  # elements beyond the block's, for which a plain number will do where no name has that value
_MULTIPLES = (1, 2, 3, 4)  # of the block's threads


def _factor(node: Node) -> str:
    return node.text if node.kind == "arithmetic" and node.operator == "*" else operand(node)


def _times_sizeof(count: str, element: str, text: str) -> str:
    """A product in the order, and with the blanks, that `text` mostly has."""
    before, after = re.findall(r"sizeof ?\([^()]*\)( ?\* ?)", text), re.findall(r"( ?\* ?)sizeof", text)
    if len(before) > len(after):
        return f"sizeof({element}){before[0]}{count}"
    return f"{count}{after[0] if after else ' * '}sizeof({element})"


def _in_bytes(size: Code, element: str) -> tuple[Code, str]:
    """The code to replace so that a size counts the bytes of such elements, and its new text."""
    if measure := measure_in(size):
        return measure.code, f"sizeof({element})"
    source = size_source(size)
    return source, _times_sizeof(_factor(source.node), element, source.document.text)


def _proposal(title: str, changes: list[tuple[Code, str]]) -> Proposal:
    by_node = {old.node: (old, new) for old, new in reversed(changes)}
    changes = sorted(by_node.values(), key=lambda change: change[0].node.start)
    lines: dict[str, list[str]] = {}
    for old, new in changes:
        lines.setdefault(f"`{new}` for `{old.text}`", []).append(old.span.place)
    places = {said: list(dict.fromkeys(each)) for said, each in lines.items()}
    said = joined([f"{what} on line{'s' if len(at) > 1 else ''} {joined(at)}" for what, at in places.items()])
    edits = tuple(replace(old.node, new) for old, new in changes)
    return Proposal(title, f"Write {said}.", changes[0][0].document, edits)


def _same_slips(size: Code) -> Iterator[tuple[Code, str]]:
    """The changes to the file's other sizes that count elements too, or that have the same wrong `sizeof`."""
    measure = measure_in(size)
    for call in sized_calls(size):
        other, element = size_of(call), element_of(call)
        itemsize = bytes_of(element)
        if not (other and element) or itemsize == 1 or size_source(other).parameter:
            continue
        if measure:
            its = measure_in(other)
            is_same = bool(its and itemsize and not its.is_alone and its.nbytes == measure.nbytes != itemsize)
        else:
            is_count = other.node.code == size.node.code or counts_elements_elsewhere(other)
            is_same = is_count and lacks_sizeof(other, itemsize or 0)
        if is_same:
            yield _in_bytes(other, element)


def _count_bytes(documents: Documents, remedy: CountBytes) -> Iterator[Proposal]:
    """Whoever has made this slip once has often made it in every call."""
    call = code_of(remedy.call, documents)
    if size := size_of(call) if call else None:
        own = _in_bytes(size, remedy.element)
        others = [change for change in _same_slips(size) if change[0].document is own[0].document]
        yield _proposal("Count bytes", [own, *others])


def _match_size(documents: Documents, remedy: MatchSize) -> Iterator[Proposal]:
    call, model = code_of(remedy.call, documents), code_of(remedy.model, documents)
    size = size_of(call) if call else None
    if size and model and (wanted := size_for(model, size)):
        yield _proposal("Correct the size", [(size, wanted)])


def _shared_element(launch: Code, remedy: SizeSharedMemory) -> str:
    """The type that the kernel declares, unless that is a template's parameter, which the host may not know."""
    kernels = [each for each in launch.document.root.walk("function") if name_of(each) == called(launch.node)]
    variables = [each for kernel in kernels for each in kernel.walk("variable") if name_of(each) == remedy.array]
    declared = declared_element(variables[0]) if variables else ""
    is_template = any(kernel.parent and kernel.parent.kind == "other" for kernel in kernels)
    return declared if declared and (bytes_of(declared) or not is_template) else c_type(remedy.dtype)


def _threads(launch: Code) -> str:
    """The code for the number of threads in the launch's block."""
    block = launch.at(launch.node.all("setting")[1])
    value = (block.origin or block).node
    sides = value.all("item") or (value.all("argument") if called(value) == "dim3" else [])
    if block.node is value:
        return " * ".join(map(_factor, sides or [value]))
    if block.document.python:
        return " * ".join(f"{block.text}[{axis}]" for axis in range(len(sides))) or block.text
    is_dim3 = bool(re.search(rf"\bdim3\b[^;]*\b{re.escape(block.text)}\b", block.document.text))
    return " * ".join(f"{block.text}.{axis}" for axis in "xyz"[: max(len(sides), 1) if is_dim3 else 0]) or block.text


def _constants(launch: Code) -> dict[str, int]:
    """The whole numbers that are named outside any function."""
    named = [
        each for each in launch.document.root.walk("macro", "variable", "assignment") if not each.enclosing("function")
    ]
    values = {(each.child("name") or each.children[0]).text: each.child("value") for each in named}
    return {name: int(value.text) for name, value in values.items() if value and value.text.strip().isdigit()}


def _shared_count(launch: Code, remedy: SizeSharedMemory) -> str | None:
    """The code for the number of elements, if just one simple formula of the program's own numbers gives it."""
    arguments = launch.node.all("argument")
    threads, elements = _threads(launch), remedy.elements
    known = _constants(launch) | {_factor(arguments[at]): value for at, value in remedy.integers if at < len(arguments)}
    if elements == remedy.threads:
        return threads
    extra = elements - remedy.threads
    halos = [f"({threads} + 2 * {name})" for name, value in known.items() if 2 * value == extra]
    formulas = (
        [name for name, value in known.items() if value == elements],
        [f"{times} * {threads}" for times in _MULTIPLES if times * remedy.threads == elements],
        halos or ([f"({threads} + {extra})"] if 0 < extra <= _WIDEST_HALO else []),
        [f"{threads} * {name}" for name, value in known.items() if value * remedy.threads == elements],
        [f"{one} * {other}" for one, other in combinations(known, 2) if known[one] * known[other] == elements],
    )
    found = next(filter(None, formulas), [])
    return found[0] if len(found) == 1 else None


def _size_shared_memory(documents: Documents, remedy: SizeSharedMemory) -> Iterator[Proposal]:
    launch = code_of(remedy.launch, documents)
    settings = launch.node.all("setting") if launch else []
    if launch is None or len(settings) < 2:
        return
    python, size, itemsize = launch.document.python, size_of(launch), dtype_named(remedy.dtype).itemsize
    element, title = _shared_element(launch, remedy), "Correct the shared bytes"

    def in_bytes(count: str) -> str:
        return f"{count} * {itemsize}" if python else _times_sizeof(count, element, launch.document.text)

    if size and size.text != "0":
        measure, source = measure_in(size), size_source(size)
        if measure and measure.nbytes not in (None, itemsize):
            yield _proposal(title, [_in_bytes(size, element)])
            return
        if lacks_sizeof(size, itemsize) and not re.search(r"itemsize|nbytes", source.text):
            yield _proposal(title, [(source, in_bytes(_factor(source.node)))])
            return
    if not (count := _shared_count(launch, remedy)):
        return
    if size:
        yield _proposal(title, [(size_source(size), in_bytes(count))])
        return
    added = f", 0, {in_bytes(count)}" if python and len(settings) == 2 else f", {in_bytes(count)}"
    description = f"Give the launch on {launch.where} `{in_bytes(count)}` bytes of shared memory."
    yield Proposal(
        "Add the shared bytes", description, launch.document, (Edit(settings[-1].end, settings[-1].end, added),)
    )


WRITERS: Writers = {CountBytes: _count_bytes, MatchSize: _match_size, SizeSharedMemory: _size_shared_memory}
