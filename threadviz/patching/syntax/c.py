"""Reads CUDA C with tree-sitter, which needs no headers and keeps macros as they are written."""

import re
from collections.abc import Iterator
from itertools import accumulate

import tree_sitter
import tree_sitter_cuda

from threadviz.patching.syntax.node import Node, NodeKind

_LOOP_ROLES = {"initializer": "start", "update": "step"}
_BRANCH_ROLES = {"consequence": "then", "alternative": "else"}

# For each of tree-sitter's types: our kind, and the roles that are not called as its fields are. "" is for no field.
_KINDS: dict[str, tuple[NodeKind, dict[str, str]]] = {
    "translation_unit": ("module", {"": "statement"}),
    "function_definition": ("function", {}),
    "parameter_declaration": ("parameter", {}),
    "optional_parameter_declaration": ("parameter", {}),
    "preproc_def": ("macro", {}),
    "preproc_function_def": ("macro", {}),
    "compound_statement": ("block", {"": "statement"}),
    "if_statement": ("if", _BRANCH_ROLES),
    "for_statement": ("loop", _LOOP_ROLES),
    "for_range_loop": ("loop", {"declarator": "target", "right": "range"}),
    "while_statement": ("loop", {}),
    "do_statement": ("loop", {}),
    "declaration": ("declaration", {}),
    "expression_statement": ("evaluation", {"": "value"}),
    "return_statement": ("return", {"": "value"}),
    "break_statement": ("break", {}),
    "continue_statement": ("continue", {}),
    "assignment_expression": ("assignment", {"left": "target", "right": "value"}),
    "update_expression": ("assignment", {"argument": "target"}),
    "binary_expression": ("arithmetic", {"left": "operand", "right": "operand"}),
    "unary_expression": ("unary", {"argument": "operand"}),
    "pointer_expression": ("unary", {"argument": "operand"}),
    "conditional_expression": ("conditional", _BRANCH_ROLES),
    "call_expression": ("call", {}),
    "subscript_expression": ("subscript", {"argument": "array"}),
    "field_expression": ("member", {"argument": "object"}),
    "cast_expression": ("cast", {}),
    "sizeof_expression": ("sizeof", {}),
    "parenthesized_expression": ("group", {"": "value"}),
    "argument_list": ("tuple", {"": "item"}),
    "initializer_list": ("tuple", {"": "item"}),
    "identifier": ("name", {}),
    "field_identifier": ("name", {}),
    "type_identifier": ("name", {}),
    "number_literal": ("number", {}),
}
_LISTS = {"argument_list": "argument", "subscript_argument_list": "index", "kernel_call_syntax": "setting"}
_WRAPPERS = ("condition_clause", "else_clause")
_BY_OPERATOR: dict[str, NodeKind] = {
    **dict.fromkeys(("&&", "||", "and", "or"), "logic"),
    **dict.fromkeys(("<", "<=", ">", ">=", "==", "!="), "comparison"),
}

# `i < n && j > -1` would be read as a template. Nodes take their text from the original, so `>` can stand in.
_LIKE_A_TEMPLATE = re.compile(r"(?<!<)<(?![<=])(?=[^<>;]*(?:&&|\|\|)[^;>]*>\s*[-(])")


def read_c(text: str) -> Node:
    """The tree of a whole file. What cannot be read becomes nodes of the kind "other"."""
    return _Reader(text, text).node(_parsed(_LIKE_A_TEMPLATE.sub(">", text)))


def read_macro_value(value: Node) -> Node | None:
    """The tree of what a `#define` stands for, if that is one expression."""
    items = _read_arguments(value.source, value.start, value.end)
    if len(items) != 1:
        return None
    items[0].role, items[0].parent = value.role, value.parent
    return items[0]


def _parsed(code: str) -> tree_sitter.Node:
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))
    return parser.parse(code.encode(errors="replace")).root_node


def _read_arguments(text: str, start: int, end: int) -> list[Node]:
    """The expressions in a piece of the text, read as the arguments of a call. There are none if it is no list."""
    opening = "int _ = _("
    code = f"{opening}{text[start:end]}\n);"
    if (root := _parsed(code)).has_error:
        return []
    call = next(_Reader(text, code, start - len(opening)).node(root).walk("call"), None)
    return call.all("argument") if call else []


def _parts(node: tree_sitter.Node) -> Iterator[tuple[str, tree_sitter.Node]]:
    """The children that mean something, each with its field's name or ""."""
    for number, child in enumerate(node.children):
        field = node.field_name_for_child(number) or ""
        if (child.is_named and child.type != "comment") or field == "operator":
            yield field, child


class _Reader:
    """Makes nodes of `text` from a tree of `code`, whose first character stands for that at `offset`."""

    def __init__(self, text: str, code: str, offset: int = 0) -> None:
        self._text = text
        starts = accumulate((len(character.encode(errors="replace")) for character in code), initial=0)
        self._character_at = {byte: position for position, byte in enumerate(starts, offset)}

    def _bare(self, kind: NodeKind, read: tree_sitter.Node) -> Node:
        return Node(kind, self._text, self._character_at[read.start_byte], self._character_at[read.end_byte])

    def node(self, read: tree_sitter.Node) -> Node:
        if read.type in _WRAPPERS:
            return self.node([part for _, part in _parts(read)][-1])
        kind, roles = _KINDS.get(read.type, ("other", {}))
        node = self._bare(kind, read)
        for field, part in _parts(read):
            if field == "operator":
                node.adopt("operator", self._bare("operator", part))
            elif field == "declarator" and kind == "declaration":
                node.adopt("variable", variable := self._bare("variable", part))
                self._add_declarator(variable, part)
            elif field == "declarator" and kind in ("function", "parameter"):
                self._add_declarator(node, part)
            elif part.type in _LISTS and kind in ("call", "subscript"):
                for _, item in _parts(part):
                    node.adopt(_LISTS[part.type], self.node(item))
            else:
                node.adopt(roles.get(field, field), self.node(part))
        return _refined(node)

    def _add_declarator(self, owner: Node, read: tree_sitter.Node) -> None:
        """Give `owner` the name, sizes, parameters and value that C nests within one another."""
        if not read.type.endswith("declarator"):
            owner.adopt("name", self._bare("name", read))
            return
        for field, part in _parts(read):
            if field == "parameters" and owner.kind == "variable" and (arguments := self._as_arguments(part)):
                owner.adopt("value", arguments)
            elif field == "parameters":
                for _, parameter in _parts(part):
                    owner.adopt("parameter", self.node(parameter))
            elif field in ("size", "value"):
                owner.adopt(field, self.node(part))
            elif field == "declarator" or part.type == "identifier":
                self._add_declarator(owner, part)

    def _as_arguments(self, parameters: tree_sitter.Node) -> Node | None:
        """The "tuple" of `dim3 block(W, H)`, which looks like a function's declaration to a reader with no types."""
        arguments = self._bare("tuple", parameters)
        for item in _read_arguments(self._text, arguments.start + 1, arguments.end - 1):
            arguments.adopt("item", item)
        return arguments if arguments.children else None


def _refined(node: Node) -> Node:
    """The node with the kind that its children show, and with a chain of `&&` or of `||` made flat."""
    if node.kind == "call" and node.child("setting"):
        node.kind = "launch"
    if node.kind == "arithmetic":
        node.kind = _BY_OPERATOR.get(node.operator, "arithmetic")
    if node.kind == "logic" and (first := node.children[0]).kind == "logic" and first.operator == node.operator:
        node.children.remove(first)
        for child in first.children:
            node.adopt(child.role, child)
    return node
