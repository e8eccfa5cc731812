"""Works out an index in 64 bits."""

import re
from collections.abc import Iterator

from threadviz.model.remedies.substitution import Widen
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import replace

_TITLE = "Widen the index"
_NARROW_C_TYPE = re.compile(r"int|unsigned|unsigned int|u?int32_t")
_NARROW_NUMBA_TYPE = re.compile(r"(?P<module>[\w.]+\.)?u?int32")


def _widen(documents: Documents, remedy: Widen) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    for node in document.find(remedy.at, remedy.code)[:1] if document else ():
        assert document is not None
        yield from _in_python(document, node) if document.python else _in_c(document, node)


def _in_python(document: Document, node: Node) -> Iterator[Proposal]:
    """Numba works in 64 bits, unless it is told to convert."""
    conversion = node.child("function")
    if conversion and (narrow := _NARROW_NUMBA_TYPE.fullmatch(conversion.text)):
        wide = f"{narrow['module']}int64" if narrow["module"] else "int"
        description = f"Write `{wide}` for `{conversion.text}` on {document.where(node)}."
        yield Proposal(_TITLE, description, document, (replace(conversion, wide),))


def _in_c(document: Document, node: Node) -> Iterator[Proposal]:
    """A cast of the first operand, and `long long` for the variables that would cut the result off again."""
    first = node.ungrouped
    while first.kind == "arithmetic":
        first = first.children[0].ungrouped
    cast = Edit(first.start, first.start, "(long long)")
    holders = _holders(document, node)
    names = [name.text for each in holders for variable in each.all("variable") for name in variable.all("name")]
    kept = f", and make {', '.join(f'`{name}`' for name in names)} `long long`" if names else ""
    types = tuple(replace(kind, "long long") for each in holders for kind in each.all("type"))
    description = f"Work out `{node.text}` on {document.where(node)} in 64 bits{kept}."
    yield Proposal(_TITLE, description, document, (cast, *types))


def _holders(document: Document, wide: Node) -> list[Node]:
    """The declarations of narrow variables that get a wide value, directly or through one another."""
    function, found, values = wide.enclosing("function"), list[Node](), [wide]
    for value in values:
        variable = _receiver(value)
        for definition in document.definitions(variable, value) if variable else ():
            declaration = definition.parent if definition.kind == "variable" else None
            kind = declaration.child("type") if declaration else None
            if function and declaration and kind and _NARROW_C_TYPE.fullmatch(kind.text) and declaration not in found:
                found.append(declaration)
                values += (name for name in function.walk("name") if name.text == variable and name.role != "name")
    return found


def _receiver(value: Node) -> str | None:
    """The variable that a value goes into, unless a division or a remainder has made it small by then."""
    for node in value.ancestors():
        if node.kind in ("variable", "assignment"):
            target = node.child("name") or node.child("target")
            return target.text if target and target.kind == "name" else None
        if node.kind not in ("arithmetic", "group", "conditional") or node.operator in ("/", "%", ">>", "&"):
            break
    return None


WRITERS: Writers = {Widen: _widen}
