"""Fills the cells of a tile that no thread fills: those past the data's edge, and the halo."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from threadviz.analysis.wording.words import joined
from threadviz.model.remedies.starting_values import LoadHalo, Padding, PadTiles
from threadviz.model.remedies.updates import SwapBlockOffsets
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.statements import assigned_names, neutral_code, statement, statements_of
from threadviz.patching.style import (
    all_of,
    compound,
    cuda_name,
    ends_its_line,
    has_braces_on_own_lines,
    if_statement,
    indent_of,
    indent_unit,
    line_end,
    starts_its_line,
)
from threadviz.patching.syntax.node import Node
from threadviz.patching.waits import header_at, waits
from threadviz.patching.writing import insert_after, insert_before, replace

_SET = ("name", "target", "item")  # the roles of a name that is being given a value


def _pad(documents: Documents, remedy: PadTiles) -> Iterator[Proposal]:
    document = documents.of(remedy.paddings[0].store)
    if document is None:
        return
    groups = groupby(remedy.paddings, key=lambda padding: padding.guards[-1])
    edits = [_padding(document, list(paddings)) for _, paddings in groups]
    if all(edits):
        lines = list(dict.fromkeys(padding.guards[-1].place for padding in remedy.paddings))
        guards = f"guard on line {lines[0]} fails" if len(lines) == 1 else f"guards on lines {joined(lines)} fail"
        description = f"Store `{neutral_code(document, remedy.paddings[0].value)}` in the tile where the {guards}."
        yield Proposal("Pad the tile", description, document, tuple(filter(None, edits)))


def _padding(document: Document, paddings: Sequence[Padding]) -> Edit | None:
    """The edit for the stores under one guard: an `else`, or under several guards the same stores before them."""
    branch = header_at(document, paddings[0].guards[-1], "if")
    stores = {header_at(document, each.store, "evaluation"): neutral_code(document, each.value) for each in paddings}
    if branch is None or None in stores:
        return None
    lines = _neutral_stores(document, statements_of(branch, "then"), stores)
    if not lines:
        return None
    if branch.child("else") or any(len(padding.guards) > 1 for padding in paddings):
        return insert_before(document, branch, lines)
    return _with_else(document, branch, lines)


def _neutral_stores(document: Document, statements: Sequence[Node], stores: Mapping[Node | None, str]) -> list[str]:
    """Some statements cut down to their `stores`, with neutral values, and to the loops and indices that those need."""
    lines: list[str] = []
    needed: set[str] = set()
    for node in reversed(statements):
        if node in stores:
            target = node.all("value")[0].all("target")[0]
            lines.insert(0, statement(document, f"{target.text} = {stores[node]}"))
            needed |= target.names()
        elif any(store and node.contains(store) for store in stores):
            (body,) = node.all("body") + node.all("then")
            inner = _neutral_stores(document, statements_of(node, body.role), stores)
            header = document.text[node.start : body.start].strip().removesuffix(":")
            lines[:0] = compound(document, header, inner) if node.kind == "loop" else inner
            needed |= node.names()
        elif assigned_names(node) & needed and not any(node.walk("subscript")):
            lines.insert(0, node.text)
            needed |= node.names()
    return lines


def _with_else(document: Document, branch: Node, lines: Sequence[str]) -> Edit:
    """An `else` that is laid out as its `if` is."""
    then, indent = branch.all("then")[0], indent_of(branch)
    if not starts_its_line(branch):
        return Edit(branch.end, branch.end, f" else {{ {' '.join(each.strip() for each in lines)} }}")
    has_braces = then.kind == "block" and not document.python
    end = line_end(branch) if ends_its_line(branch) else branch.end
    if len(lines) == 1 and "\n" not in branch.text:
        body = f"{{ {lines[0]} }}" if has_braces else lines[0]
        return Edit(end, end, f"\n{indent}else{':' if document.python else ''} {body}")
    if not has_braces:
        return Edit(end, end, "".join(f"\n{indent}{line}" for line in compound(document, "else", lines)))
    opening = f"\n{indent}else\n{indent}{{" if has_braces_on_own_lines(document) else " else {"
    body = "".join(f"\n{indent}{indent_unit(document)}{line}" for line in lines)
    return Edit(branch.end, branch.end, f"{opening}{body}\n{indent}}}")


def _load_halo(documents: Documents, remedy: LoadHalo) -> Iterator[Proposal]:
    document = documents.of(remedy.store)
    store = header_at(document, remedy.store, "evaluation") if document else None
    sources = document.find(remedy.store, remedy.source) if document else []
    if not (document and store and sources):
        return
    (cell,), (value,), source = store.all("value")[0].all("target"), store.all("value")[0].all("value"), sources[0]
    choices = [each.ungrouped for each in value.all("then") + value.all("else")] or [value]
    others = [each.text for each in choices if each is not source]
    if source not in choices:
        return  # the cells hold something that is worked out from the source
    lines, outside = [], others[0] if others else "0"
    for step in (f"- {remedy.radius}", f"+ {cuda_name(document, 'blockDim.x')}"):
        place, index = (f"{each.all('index')[0].text} {step}" for each in (cell, source))
        lower = [f"{source.all('index')[0].text} >= {remedy.radius}"] if step.startswith("-") else []
        inside, read = (
            all_of(document, [*lower, f"{index} < {remedy.length}"]),
            f"{source.all('array')[0].text}[{index}]",
        )
        loaded = f"{read} if {inside} else {outside}" if document.python else f"{inside} ? {read} : {outside}"
        lines.append(statement(document, f"{cell.all('array')[0].text}[{place}] = {loaded}"))
    loading = if_statement(document, f"{cuda_name(document, 'threadIdx.x')} < {remedy.radius}", lines)
    edit = insert_after(document, [store, *store.ancestors("if")][-1], loading)
    description = f"Load the halo after {document.where(store)}, taking `{outside}` for what lies outside the array."
    yield Proposal("Load the halo", description, document, (edit,))


def _block_axis(document: Document, node: Node) -> str:
    """The "x" or "y" of a node that is `blockIdx.x` or the like, or a variable made of just that one; or else ""."""
    code = node.code if node.kind == "member" else ""
    definitions = document.definitions(node.text, node) if node.kind == "name" and node.role != "field" else []
    for definition in definitions if len(definitions) == 1 else ():
        names = [item.text for each in definition.all("target") for item in each.all("item")]
        for value in definition.all("value"):
            code = value.all("item")[names.index(node.text)].code if names and value.kind == "tuple" else value.code
    axes = re.findall(r"blockIdx\.(\w)", code)
    return axes[0] if len(axes) == 1 and "threadIdx" not in code else ""


def _swap_offsets(documents: Documents, remedy: SwapBlockOffsets) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    store = header_at(document, remedy.at, "evaluation") if document else None
    function = store.enclosing("function") if store else None
    if not (document and store and function):
        return
    barriers = [call for call in function.walk("call") if call.end < store.start and waits(document, call)]
    parts = [store, *(test for branch in store.ancestors("if") for test in branch.all("condition"))]
    parts += [each for part in parts for each in document.feeding(part) if barriers and barriers[-1].end < each.start]
    nodes = dict.fromkeys(each for part in parts for each in part.walk("name", "member") if each.role not in _SET)
    offsets = {axis: [each for each in nodes if _block_axis(document, each) == axis] for axis in "xy"}
    if all(len({each.code for each in found}) == 1 for found in offsets.values()):
        x, y = offsets["x"], offsets["y"]
        edits = (*(replace(each, y[0].text) for each in x), *(replace(each, x[0].text) for each in y))
        description = f"Swap `{x[0].text}` and `{y[0].text}` for the store on {document.where(store)}."
        yield Proposal("Move the tile", description, document, edits)


WRITERS: Writers = {SwapBlockOffsets: _swap_offsets, PadTiles: _pad, LoadHalo: _load_halo}
