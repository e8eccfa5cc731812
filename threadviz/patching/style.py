"""How a text is laid out, so that new code looks as if its author had written it."""

import re
from collections import Counter
from collections.abc import Sequence

from threadviz.patching.document import Document
from threadviz.patching.syntax.node import Node

_USUAL_INDENT = "    "


def line_start(node: Node) -> int:
    """The position at which a node's first line begins."""
    return node.source.rfind("\n", 0, node.start) + 1


def line_end(node: Node) -> int:
    """The position of the newline after a node's last line, or the end of the text."""
    found = node.source.find("\n", node.end)
    return len(node.source) if found < 0 else found


def indent_of(node: Node) -> str:
    """The blanks with which a node's first line begins."""
    line = node.source[line_start(node) : node.end]
    return line[: len(line) - len(line.lstrip(" \t"))]


def starts_its_line(node: Node) -> bool:
    return not node.source[line_start(node) : node.start].strip()


def ends_its_line(node: Node) -> bool:
    """Whether at most a comment follows a node on its last line."""
    return bool(re.fullmatch(r"\s*(#.*|//.*|/\*.*\*/\s*)?", node.source[node.end : line_end(node)]))


def indent_unit(document: Document) -> str:
    """The blanks by which most of the text's blocks are indented."""
    steps: Counter[str] = Counter()
    for block in document.root.walk("block"):
        if block.parent and block.children and starts_its_line(first := block.children[0]):
            steps[indent_of(first).removeprefix(indent_of(block.parent))] += 1
    return next((step for step, _ in steps.most_common() if step), _USUAL_INDENT)


def c_header(document: Document, keyword: str, inside: str) -> str:
    """Code such as `if (i < n)`, with a blank after the keyword unless the text mostly has none."""
    gaps = re.findall(r"\b(?:if|for|while)( ?)\(", document.text)
    gap = "" if gaps.count("") > gaps.count(" ") else " "
    return f"{keyword}{gap}({inside})"


def has_braces_on_own_lines(document: Document) -> bool:
    """Whether most branches and loops open their block on a new line. Failing those, the functions tell."""
    blocks = [block for block in document.root.walk("block") if block.parent]
    inner = [block for block in blocks if block.parent and block.parent.kind in ("if", "loop")]
    own_line = [starts_its_line(block) for block in inner or blocks]
    return own_line.count(True) > own_line.count(False)


def compound(document: Document, header: str, body: Sequence[str]) -> list[str]:
    """The lines of a statement that has a body. `header` is as in `if i < n` or `if (i < n)`, with no colon."""
    inner = [indent_unit(document) + line if line else line for line in body]
    if document.python:
        return [f"{header}:", *inner]
    if len(body) == 1:
        return [header, *inner]
    return [header, "{", *inner, "}"] if has_braces_on_own_lines(document) else [f"{header} {{", *inner, "}"]


def if_statement(document: Document, condition: str, body: Sequence[str]) -> list[str]:
    """The lines of an `if` with no `else`."""
    return compound(document, f"if {condition}" if document.python else c_header(document, "if", condition), body)


def cuda_name(document: Document, name: str) -> str:
    """One of CUDA's names, such as `blockDim.x`, as the text would spell it: Python's have a module before them."""
    if not document.python:
        return name
    prefix = re.search(r"[\w.]*?\b\w+\.(?=(?:threadIdx|blockIdx|grid|syncthreads|shared)\b)", document.text)
    return f"{prefix[0] if prefix else 'cuda.'}{name}"


def barrier(document: Document) -> str:
    """The statement that waits for the block."""
    return f"{cuda_name(document, 'syncthreads')}()" if document.python else "__syncthreads();"


def all_of(document: Document, conditions: Sequence[str]) -> str:
    return (" and " if document.python else " && ").join(conditions)


def unused_name(document: Document, wanted: str) -> str:
    """`wanted`, with a number after it if the text has that name already."""
    taken = set(re.findall(r"\w+", document.text))
    names = (wanted, *(f"{wanted}{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in names if name not in taken)
