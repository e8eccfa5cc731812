"""Makes an update atomic, lets one thread make a store, or sends an access to another array."""

from collections.abc import Iterator
from typing import NamedTuple

from threadviz.model.launch import WARP_SIZE
from threadviz.model.remedies.updates import LetOneStore, MakeAtomic, UseOtherArray
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.statements import statement, statements_of, targets_in
from threadviz.patching.style import all_of, cuda_name, unused_name
from threadviz.patching.syntax.node import Node
from threadviz.patching.waits import after_edits, difference, header_at
from threadviz.patching.writing import delete, enclose, insert_before, operand, replace

_OPERATIONS = {"+": "add", "-": "sub", "|": "or", "&": "and", "^": "xor"}
_FUNCTIONS = {"max": "max", "fmax": "max", "fmaxf": "max", "min": "min", "fmin": "min", "fminf": "min"}


class _Update(NamedTuple):
    """What an assignment does to an element, in an atomic's terms."""

    operation: str
    amount: Node | None
    """None for the 1 of `++` and `--`."""


def _atomic_call(document: Document, target: Node, update: _Update) -> str:
    operation, amount = update.operation, update.amount.text if update.amount else "1"
    if operation == "sub":  # which not every type has
        operation, amount = "add", f"-{operand(update.amount) if update.amount else 1}"
    if not document.python:
        is_pointed_to = target.kind == "unary" and target.operator == "*"
        address = target.all("operand")[0].text if is_pointed_to else f"&{target.text}"
        return f"atomic{operation.title()}({address}, {amount})"
    indices = [each.text for each in target.all("index")]
    index = indices[0] if len(indices) == 1 else f"({', '.join(indices)})"
    name = f"{operation}_" if operation in ("and", "or") else operation
    return f"{cuda_name(document, 'atomic')}.{name}({target.all('array')[0].text}, {index}, {amount})"


def _update_by(assignment: Node, old: set[str]) -> _Update | None:
    """The update that an assignment makes. `old` has the spellings of the element's old value."""
    value, operator = assignment.child("value"), assignment.operator
    if operator != "=":
        operation = _OPERATIONS.get(operator[:-1])
        return _Update(operation, value) if operation else None
    if value is None:
        return None
    value = value.ungrouped
    if value.kind == "conditional":
        kept, dropped = (value.all(role)[0].ungrouped for role in ("then", "else"))
        extreme = _extreme(value.all("condition")[0].ungrouped, kept, dropped)
        new = [each for each in (kept, dropped) if each.code not in old]
        return _Update(extreme, new[0]) if extreme and len(new) == 1 else None
    parts = value.all("operand") + value.all("argument")
    function = next((each.text.rpartition(".")[2] for each in value.all("function")), "")
    operation = _OPERATIONS.get(value.operator) if value.kind == "arithmetic" else _FUNCTIONS.get(function)
    if not operation or len(parts) != 2:
        return None
    if parts[0].code in old:
        return _Update(operation, parts[1])
    return _Update(operation, parts[0]) if parts[1].code in old and operation != "sub" else None


def _extreme(test: Node, kept: Node, dropped: Node) -> str:
    """The "max" or "min" that comes of taking `kept` for `dropped` where a test holds, or else ""."""
    sides = [each.ungrouped.code for each in test.all("operand")]
    if sorted(sides) != sorted([kept.code, dropped.code]) or test.operator not in ("<", "<=", ">", ">="):
        return ""
    return "max" if test.operator.startswith(">") == (sides[0] == kept.code) else "min"


def _tested_extreme(assignment: Node, target: Node) -> tuple[Node, _Update] | None:
    """The branch and the update of `if (x > best) best = x;`."""
    branch, value = assignment.enclosing("if"), assignment.child("value")
    if not (branch and value) or statements_of(branch, "then") != [assignment.statement] or branch.child("else"):
        return None
    for test in branch.all("condition")[0].walk("comparison"):
        if extreme := _extreme(test, value, target):
            return test, _Update(extreme, value)
    return None


def _without_test(document: Document, test: Node, store: Node, call: str) -> list[Edit]:
    """Put an atomic in place of a store, and take out the comparison that it makes itself."""
    branch, chain = test.enclosing("if"), test.parent
    assert branch is not None
    if branch.all("condition")[0].ungrouped is test:
        return [replace(branch, statement(document, call))]
    if not (chain and chain.role == "condition" and chain.operator in ("&&", "and")):
        return []
    others = [each.text for each in chain.all("operand") if each is not test]
    return [replace(chain, all_of(document, others)), replace(store, call)]


def _atomic_edits(document: Document, assignment: Node, target: Node) -> tuple[str, list[Edit]]:
    """The call that does an assignment's update, and the edits that put it in. There are none if no atomic does it."""
    if extreme := _tested_extreme(assignment, target):
        call = _atomic_call(document, target, extreme[1])
        return call, _without_test(document, extreme[0], assignment, call)
    whole = assignment.statement
    assert whole is not None
    beside = whole.parent.children if whole.parent and whole.parent.kind == "block" else [whole]
    stores = {each for other in beside for each in targets_in(other)}
    mentions = [each for other in beside for each in other.walk(target.kind) if each.code == target.code]
    reads = [each for each in mentions if each not in stores and not assignment.contains(each)]
    earlier = [each for each in reads if each.start < assignment.start]
    copies = {name.code for each in earlier if each.role == "value" and each.parent for name in targets_in(each.parent)}
    update = _update_by(assignment, {target.code, *copies})
    if update is None or len(earlier) > 1 or (update.amount and target.code in update.amount.code):
        return "", []
    call = _atomic_call(document, target, update)
    if (
        assignment.parent is not whole or whole.kind != "evaluation"
    ):  # its value is used, and an atomic gives the old one
        return call, [replace(assignment, call)] if assignment.text.endswith(("++", "--")) else []
    if not earlier:
        return call, [replace(assignment, call)]
    return call, _taking_old_value(document, earlier[0], whole, call)


def _taking_old_value(document: Document, read: Node, update: Node, call: str) -> list[Edit]:
    """The edits for `slot = count[0]` and then `count[0] += 1`: the atomic gives the slot."""
    reader = read.statement
    if not (reader and reader.parent is update.parent and reader.kind in ("evaluation", "declaration")):
        return []
    if read.role == "value" or not document.python:
        return [replace(read, call), delete(document, update)]
    name = unused_name(document, "slot")
    return [insert_before(document, reader, [f"{name} = {call}"]), replace(read, name), delete(document, update)]


def _atomic(document: Document, remedy: MakeAtomic) -> tuple[str, list[Edit]]:
    """The call that a remedy asks for, and the edits that put it in."""
    for target in document.find(remedy.at, remedy.target):
        whole = next((each for each in (target, *target.ancestors("group")) if each.role == "target"), None)
        assignment = whole.parent if whole and whole.ungrouped is target else None
        if assignment and remedy.adds:
            call = _atomic_call(document, target, _Update("add", assignment.child("value")))
            return call, [replace(assignment, call)]
        if assignment:
            return _atomic_edits(document, assignment, target)
    return "", []


def _make_atomic(documents: Documents, remedy: MakeAtomic) -> Iterator[Proposal]:
    if document := documents.of(remedy.at):
        call, edits = _atomic(document, remedy)
        yield Proposal("Make it atomic", f"Use `{call}` on line {remedy.at.place}.", document, tuple(edits))


def _spelled(document: Document, built_in: str, use: Node) -> str:
    """The user's own variable for one of CUDA's, if it has one that is in force at `use`."""
    code, function = cuda_name(document, built_in), use.enclosing("function")
    for definition in function.walk("variable", "assignment") if function else ():
        names = definition.all("name") + definition.all("target")
        is_copy = [each.code for each in definition.all("value")] == [code] and definition.start < use.start
        if is_copy and document.definitions(names[0].text, use) == [definition]:
            return names[0].text
    return code


def _let_one_store(documents: Documents, remedy: LetOneStore) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    store = header_at(document, remedy.at, "evaluation") if document else None
    if not (document and store and remedy.indices) or (remedy.which != "first" and len(remedy.indices) > 1):
        return
    test = {
        "first": "== 0",
        "last": f"== {cuda_name(document, remedy.indices[0].replace('threadIdx', 'blockDim'))} - 1",
        "first lane": f"% {WARP_SIZE} == 0",
    }[remedy.which]
    condition = all_of(document, [f"{_spelled(document, index, store)} {test}" for index in remedy.indices])
    description = f"Make the store on {document.where(store)} only if `{condition}`."
    call, edits = _atomic(document, remedy.atomic) if remedy.atomic else ("", [])
    changed = after_edits(document, edits)
    if same := header_at(changed, remedy.at, "evaluation"):
        guarded = after_edits(changed, [enclose(changed, same, same, condition)])
        description += f" Use `{call}` for it." if edits else ""
        yield Proposal("Let one thread store", description, document, difference(document, guarded))


def _use_other_array(documents: Documents, remedy: UseOtherArray) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    found = document.find(remedy.at, remedy.text) if document else []
    if document and found:
        access = next((each for each in found if each.role == "target"), found[0])
        name = next(access.walk("name"))
        description = f"Write `{remedy.name}` for `{name.text}` in `{access.text}` on {document.where(access)}."
        yield Proposal("Use the other array", description, document, (replace(name, remedy.name),), "redirects")


WRITERS: Writers = {MakeAtomic: _make_atomic, LetOneStore: _let_one_store, UseOtherArray: _use_other_array}
