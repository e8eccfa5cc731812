"""Gives starting values to a shared array, a local array or a variable."""

from collections.abc import Iterator, Sequence

from threadviz.model.remedies.starting_values import ClearShared, GiveStart, Neutral, PassArrayIn
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.statements import holder_in, neutral_code, root_name, statement, statements_of, targets_in
from threadviz.patching.style import all_of, barrier, c_header, compound, cuda_name, if_statement, unused_name
from threadviz.patching.syntax.node import Node
from threadviz.patching.waits import header_at
from threadviz.patching.writing import delete, insert_after, insert_before, replace, rewrite


def _declaration(document: Document, name: str, use: Node) -> Node | None:
    """The variable or the assignment that makes an array, or that declares a variable in C."""
    found = document.definitions(name, use)
    return next((each for each in found if each.kind == "variable" or "array(" in each.code), None)


def _sizes(declaration: Node) -> list[str]:
    """The code for the length of each axis of an array. A variable has none."""
    for call in declaration.all("value") if declaration.kind == "assignment" else ():
        named = [value for each in call.all("keyword") if each.code.startswith("shape=") for value in each.children]
        (shape, *_) = named or call.all("argument")
        return [each.text for each in shape.all("item") or [shape]]
    return [size.text for size in declaration.all("size")]


def _counting(document: Document, name: str, stop: str, start: str = "", step: str = "") -> str:
    """The header of a loop."""
    if document.python:
        return f"for {name} in range({f'{start}, {stop}, {step}' if step else stop})"
    onwards = f"{name} += {step}" if step else f"{name}++"
    return c_header(document, "for", f"int {name} = {start or 0}; {name} < {stop}; {onwards}")


def _filling(document: Document, name: str, sizes: Sequence[str], value: str, *shares: str) -> list[str]:
    """The loops that give every element a value. With `shares`, the outermost has that start and step."""
    names = sorted((unused_name(document, letter) for letter in "ijklpqrs"), key=len)
    counters = names[: len(sizes)]
    subscript = f"[{(', ' if document.python else '][').join(counters)}]" if counters else ""
    lines = [statement(document, f"{name}{subscript} = {value}")]
    for axis in reversed(range(len(sizes))):
        lines = compound(document, _counting(document, counters[axis], sizes[axis], *(() if axis else shares)), lines)
    return lines


def _results_of(name: str, within: Node) -> list[Node]:
    """The reads of a variable or an array within a node that are no part of an update of it."""

    def updates(node: Node) -> bool:
        calls = (call for call in node.walk("call") if "atomic" in call.all("function")[0].text)
        targets = targets_in(node) + [each for call in calls for each in call.all("argument")[:1]]
        return name in map(root_name, targets)

    reads = (each for each in within.walk("name") if each.text == name and each.role != "field")
    return [each for each in reads if each.statement and not updates(each.statement)]


def _restarting_loop(name: str, use: Node, declaration: Node | None) -> Node | None:
    """The loop, if there is one, each of whose trips builds a result of its own from `use`."""
    function = use.enclosing("function")
    assert function is not None
    for loop in use.ancestors("loop"):
        if declaration and loop.contains(declaration):
            return None
        holder = holder_in(loop, use)
        if any(each.start >= holder.end for each in _results_of(name, loop)):
            is_used_later = any(each.start >= loop.end for each in _results_of(name, function))
            return None if is_used_later else loop
    return None


def _accumulates_within(loop: Node, use: Node, name: str) -> bool:
    """Whether a loop inside this one adds to one element again and again. If not, the total runs on across trips."""
    element = next((each for each in use.walk("subscript") if root_name(each) == name), None)
    for inner in (each for each in use.ancestors("loop") if loop.contains(each) and each is not loop):
        counters = {root_name(each) for part in inner.all("start") for each in targets_in(part)}
        counters |= {each.text for each in inner.all("target")}
        if element is None or counters.isdisjoint(element.names()):
            return True
    return False


def _clear_shared(documents: Documents, remedy: ClearShared) -> Iterator[Proposal]:
    document = documents.of(remedy.use)
    use = document.statement_at(remedy.use) if document else None
    declaration = _declaration(document, remedy.name, use) if document and use else None
    if not (document and use and declaration and (function := use.enclosing("function"))):
        return
    lines = _clearing(document, remedy, declaration, function)
    if remedy.partial:
        store = header_at(document, remedy.partial, "evaluation")
        old = _with_own_branch(store) if store else None
        edit = rewrite(document, old, old, lines) if old and lines else None
        description = f"Clear all of `{remedy.name}` on line {remedy.partial.place}, in a loop."
    else:
        scope = _restarting_loop(remedy.name, use, declaration) or function
        edit = _before_barrier(document, holder_in(scope, use), declaration, lines) if lines else None
        description = f"Have the block clear `{remedy.name}`, and wait, before {document.where(use)}."
    if edit:
        yield Proposal("Clear it first", description, document, (edit,))


def _with_own_branch(store: Node) -> Node:
    """The `if` that holds nothing but a store, or else the store."""
    branch = store.enclosing("if")
    return branch if branch and statements_of(branch, "then") == [store] and not branch.child("else") else store


def _clearing(document: Document, remedy: ClearShared, declaration: Node, function: Node) -> list[str]:
    """The lines by which the threads of a block of any size fill a shared array; none if its size is not known."""
    threads = [cuda_name(document, f"threadIdx.{letter}") for letter in "xyz"[: remedy.axes]]
    sides = [cuda_name(document, f"blockDim.{letter}") for letter in "xyz"[: remedy.axes]]
    sizes, value = _sizes(declaration), neutral_code(document, remedy.value)
    if sizes == ["0"] or declaration.code.endswith("[]"):
        sizes = [f"{remedy.name}.size"] if document.python else _bound_of_index(remedy.name, function)
        if not sizes:
            return []
    if sizes in ([], ["1"]):
        store = statement(document, f"{remedy.name}{'[0]' if sizes else ''} = {value}")
        return if_statement(document, all_of(document, [f"{each} == 0" for each in threads]), [store])
    rank = " + ".join(" * ".join([thread, *sides[:axis]]) for axis, thread in enumerate(threads))
    return _filling(document, remedy.name, sizes, value, rank, " * ".join(sides))


def _bound_of_index(name: str, function: Node) -> list[str]:
    """The `bins` of `b < bins`, where that guards `name[b]`: dynamic shared memory has no size of its own."""
    for element in (each for each in function.walk("subscript") if root_name(each) == name):
        tests = (test for each in element.ancestors("if", "loop") for test in each.all("condition"))
        for test in (each for each in tests if each.kind == "comparison" and each.operator == "<"):
            index, bound = test.all("operand")
            if [each.code for each in element.all("index")] == [index.code]:
                return [bound.text]
    return []


def _before_barrier(document: Document, holder: Node, declaration: Node, lines: list[str]) -> Edit:
    """Put lines before a barrier that stands above `holder`. Where there is none, they get one of their own."""
    beside = holder.parent.children if holder.parent and holder.parent.kind == "block" else [holder]
    above = [each for each in beside if declaration.end <= each.start <= holder.start]
    leaving = next((each for each in above if any(each.walk("return", "continue"))), holder)
    waiting = next((each for each in above if each.code == barrier(document) and each.start < leaving.start), None)
    if waiting:
        return insert_before(document, waiting, lines)
    return insert_before(document, leaving, [*lines, barrier(document)])


def _give_start(documents: Documents, remedy: GiveStart) -> Iterator[Proposal]:
    document = documents.of(remedy.use)
    use = document.statement_at(remedy.use) if document else None
    if document and use and (edit := _start(document, remedy.name, use, remedy.value)):
        description = f"Start `{remedy.name}` at `{neutral_code(document, remedy.value)}`."
        yield Proposal("Give it a value", description, document, (edit,))


def _start(document: Document, name: str, use: Node, neutral: Neutral) -> Edit | None:
    declaration, value = _declaration(document, name, use), neutral_code(document, neutral)
    sizes = _sizes(declaration) if declaration else []
    lines = _filling(document, name, sizes, value)
    setters = [each for each in document.definitions(name, use) if each is not declaration and each.end <= use.start]
    if setters and not sizes:  # it is set in a branch, and needs a value wherever that is skipped
        block = next(each for each in setters[0].ancestors("block") if each.contains(use))
        if not (declaration and block.contains(declaration)):
            return insert_before(document, holder_in(block, setters[0]), lines)
    elif (loop := _restarting_loop(name, use, declaration)) and _accumulates_within(loop, use, name):
        is_running = neutral.of in ("maximum", "minimum") and any(
            each.role != "value" for each in _results_of(name, loop)
        )  # as an online softmax's may be, and nothing tells
        return None if is_running else insert_before(document, holder_in(loop, use), lines)
    if not (declaration and declaration.statement):
        return None
    if document.python or (sizes and neutral.of != "sum"):
        return insert_after(document, declaration.statement, lines)
    return replace(declaration, f"{declaration.text} = {f'{{{value}}}' if sizes else value}")


def _pass_array_in(documents: Documents, remedy: PassArrayIn) -> Iterator[Proposal]:
    """For a Python function that ends by returning its array, and whose callers each give that a name."""
    document = documents.of(remedy.made)
    made = header_at(document, remedy.made, "evaluation") if document and document.python else None
    function = made.enclosing("function") if made else None
    if not (document and made and function):
        return
    (name,), returns = function.all("name"), list(function.walk("return"))
    calls = [call for call in document.root.walk("call") if call.all("function")[0].text == name.text]
    if not calls or [each.code for each in returns] != [f"return{remedy.name}"]:
        return
    making = made.all("value")[0].all("value")[0].text
    edits = [delete(document, made), delete(document, returns[0]), _with_parameter(function, remedy.name)]
    for call in calls:
        targets = call.parent.all("target") if call.parent and call.role == "value" else []
        if not (targets and call.statement and targets[0].kind == "name"):
            return
        arguments = ", ".join([*(each.text for each in call.all("argument")), targets[0].text])
        lines = [f"{targets[0].text} = {making}", f"{name.text}({arguments})"]
        edits.append(rewrite(document, call.statement, call.statement, lines))
    description = f"Make `{remedy.name}` in the caller of `{name.text}`, and pass it in."
    yield Proposal("Pass the array in", description, document, tuple(edits))


def _with_parameter(function: Node, code: str) -> Edit:
    """One more parameter at the end of a function's list."""
    if given := function.all("parameter"):
        return Edit(given[-1].end, given[-1].end, f", {code}")
    opening = function.source.index("(", function.all("name")[0].end) + 1
    return Edit(opening, opening, code)


WRITERS: Writers = {ClearShared: _clear_shared, GiveStart: _give_start, PassArrayIn: _pass_array_in}
