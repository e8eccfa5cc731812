"""Takes an offset out of an index, or gives one to the pointer that the index goes through."""

from collections.abc import Iterator, Sequence

from threadviz.analysis.wording.words import joined
from threadviz.patching.document import Document
from threadviz.patching.edits import Proposal
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import replace


def without_terms(document: Document, title: str, factors: Sequence[Node]) -> Iterator[Proposal]:
    """The proposal that leaves out the terms which these are, or are factors of. Each must be added to something."""
    terms, edits = [_term_of(each) for each in factors], []
    for term in terms:
        total = term.parent
        if not (total and total.kind == "arithmetic" and total.operator == "+"):
            return
        (rest,) = (each for each in total.all("operand") if each is not term)
        is_grouped = total.parent is not None and total.parent.kind == "group" and rest.kind == "name"
        edits.append(replace(total.parent if total.parent and is_grouped else total, rest.text))
    lines = joined(list(dict.fromkeys(map(document.where, terms))))
    yield Proposal(title, f"Leave out `{terms[0].text}` on {lines}.", document, tuple(edits))


def _term_of(factor: Node) -> Node:
    while factor.parent and (factor.parent.kind in ("group", "cast") or factor.parent.operator == "*"):
        factor = factor.parent
    return factor


def with_pointer_moved(document: Document, title: str, indices: Sequence[Node], offset: str) -> Proposal | None:
    """Where the indices all go through one pointer: another that has the offset, or else that one with the offset."""
    subscripts = (each.enclosing("subscript") for each in indices)
    pointers = [array for each in subscripts if each and (array := each.child("array")) and array.kind == "name"]
    function = indices[0].enclosing("function")
    if not function or len(pointers) < len(indices) or len({each.text for each in pointers}) > 1:
        return None
    name, values = pointers[0].text, (each.child("value") for each in document.definitions(offset, pointers[0]))
    codes = ["".join(offset.split()), *(value.code for value in values if value)]
    moved = [form for code in codes for form in (f"{name}+{code}", f"&{name}[{code}]")]
    for variable in function.walk("variable"):
        other, value = variable.child("name"), variable.child("value")
        has_offset = value is not None and value.code in moved
        if other and has_offset and all(_is_set_only_by(document, variable, other.text, each) for each in pointers):
            lines = joined(list(dict.fromkeys(map(document.where, pointers))))
            edits = tuple(replace(each, other.text) for each in pointers)
            return Proposal(title, f"Write `{other.text}` for `{name}` on {lines}.", document, edits)
    value = _plain_value(document, function, pointers)
    if value is None or not _is_known_at(document, offset, value, pointers[0]):
        return None
    description = f"Add `{offset}` to `{name}` on {document.where(value)}."
    return Proposal(title, description, document, (replace(value, f"{value.text} + {offset}"),))


def _is_set_only_by(document: Document, variable: Node, name: str, use: Node) -> bool:
    return variable.end <= use.start and document.definitions(name, use) == [variable]


def _plain_value(document: Document, function: Node, pointers: Sequence[Node]) -> Node | None:
    """The `out` of `float *y = out`, where the `pointers` are all the uses of `y`."""
    name = pointers[0].text
    uses = [each for each in function.walk("name") if each.text == name and each.role != "name"]
    match document.definitions(name, pointers[0]):
        case [variable] if variable.kind == "variable" and set(uses) == set(pointers):
            value = variable.child("value")
            return value if value and value.kind == "name" else None
    return None


def _is_known_at(document: Document, product: str, place: Node, use: Node) -> bool:
    """Whether the factors of a product already have, at an earlier place, the values that they have at `use`."""
    definitions = (each for name in product.split(" * ") for each in document.definitions(name, use))
    return all(each.end <= place.start for each in definitions)
