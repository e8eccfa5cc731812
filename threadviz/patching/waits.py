"""Finds the barriers in a text, and takes them out of branches that only some threads enter."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace as with_fields
from itertools import groupby

from threadviz.model.source import Span
from threadviz.patching.document import Document
from threadviz.patching.edits import Edit, edited
from threadviz.patching.statements import assigned_names, choice, negation, root_name, statements_of, variables_of
from threadviz.patching.style import compound, if_statement, indent_of
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import delete, lines_of, replace, rewrite

JUMPS = ("continue", "break")
_WAIT = re.compile(r"(^|[._:])(syncthreads|syncwarp|shfl|sync$)")


class NoPatchError(Exception):
    """The text cannot be changed in the way that was meant, and still do what it did."""


def waits(document: Document, node: Node) -> bool:
    """Whether threads meet within a node: at a barrier or a shuffle, or in a function of this text that has one."""
    called = {function.text for call in node.walk("call") for function in call.all("function")}
    if any(_WAIT.search(name) for name in called):
        return True
    names = {name.partition("<")[0] for name in called}
    own = node if node.kind == "function" else node.enclosing("function")
    functions = (each for each in document.root.walk("function") if each is not own)
    return any(waits(document, each) for each in functions if any(name.text in names for name in each.all("name")))


def header_at(document: Document, span: Span, *kinds: str) -> Node | None:
    """The statement of one of these kinds that begins at a span, or whose condition the span is in."""
    found = document.statement_at(span)
    candidates = [*([found] if found else []), *document.on_line(span.line)]
    candidates += [each.statement for each in candidates if each.statement]
    return next((node for node in candidates if node.kind in kinds), None)


def after_edits(document: Document, edits: Iterable[Edit]) -> Document:
    """The document that some edits give, to edit further."""
    return Document(with_fields(document.listing, text=edited(document.text, edits)), document.language)


def difference(old: Document, new: Document) -> tuple[Edit]:
    """One edit that does what several rounds of edits did."""
    start = _common_length(old.text, new.text)
    same_end = _common_length(old.text[start:][::-1], new.text[start:][::-1])
    return (Edit(start, len(old.text) - same_end, new.text[start : len(new.text) - same_end]),)


def _common_length(one: str, other: str) -> int:
    """How many characters two texts begin with in common."""
    unequal = (at for at, (mine, its) in enumerate(zip(one, other, strict=False)) if mine != its)
    return next(unequal, min(len(one), len(other)))


def with_branches_split(document: Document, branches: Sequence[Span]) -> Document:
    """The document with no barrier left in these branches. The innermost comes first, so no later one has moved."""
    for span in branches:
        node = header_at(document, span, *JUMPS, "if")
        branch = node.enclosing("if") if node and node.kind in JUMPS else node
        if branch is None or (document.python and branch.role == "else"):
            raise NoPatchError
        document = after_edits(document, [_split(document, branch)])
    return document


def _split(document: Document, branch: Node) -> Edit:
    (test,), then, otherwise = branch.all("condition"), statements_of(branch, "then"), statements_of(branch, "else")
    if len(then) == 1 and then[0].kind in JUMPS and branch.parent and not otherwise:
        rest = branch.parent.children[branch.parent.children.index(branch) + 1 :]
        return rewrite(document, branch, rest[-1], _Splitter(document, test, negation(document, test), rest).lines())
    waiting = [each for each in then if waits(document, each)]
    if not otherwise and len(then) > 1 and waiting == then[-1:] and _is_barrier(document, then[-1]):
        kept = edited(branch.text, [_within(branch, delete(document, then[-1]))]).rstrip().split("\n")
        lines = [line.removeprefix(indent_of(branch)) for line in kept]
        return rewrite(document, branch, branch, [*lines, then[-1].text])
    if not otherwise:
        return rewrite(document, branch, branch, _Splitter(document, test, test.text, then).lines())
    return rewrite(document, branch, branch, _split_both_sides(document, test, then, otherwise))


def _within(node: Node, edit: Edit) -> Edit:
    """An edit of the whole text, as one of a node's own."""
    return Edit(edit.start - node.start, edit.end - node.start, edit.text)


def _is_barrier(document: Document, statement: Node) -> bool:
    """Whether a statement does nothing but wait."""
    functions = [function.text for call in statement.all("value") for function in call.all("function")]
    return statement.kind == "evaluation" and any(_WAIT.search(each) and "shfl" not in each for each in functions)


def _parts(document: Document, statements: Sequence[Node]) -> list[list[Node]]:
    """The statements before the first barrier, those before the second, and so on."""
    parts: list[list[Node]] = [[]]
    for statement in statements:
        if _is_barrier(document, statement):
            parts.append([])
        elif waits(document, statement):
            raise NoPatchError
        else:
            parts[-1].append(statement)
    return parts


def _split_both_sides(document: Document, test: Node, then: list[Node], otherwise: list[Node]) -> list[str]:
    """An `if` with an `else` for each stretch between barriers. Both sides wait equally often, or one never does."""
    yes, no = _parts(document, then), _parts(document, otherwise)
    if (len(yes) != len(no) and min(len(yes), len(no)) > 1) or _may_change(test, then + otherwise):
        raise NoPatchError
    barrier = next(each for each in then + otherwise if _is_barrier(document, each))
    lines: list[str] = []
    for number in range(max(len(yes), len(no))):
        first, second = (side[number] if number < len(side) else [] for side in (yes, no))
        lines += [barrier.text] if number else []
        if first:
            lines += if_statement(document, test.text, lines_of(first[0], first[-1]))
        if second and first:
            lines += compound(document, "else", lines_of(second[0], second[-1]))
        elif second:
            lines += if_statement(document, negation(document, test), lines_of(second[0], second[-1]))
    return lines


def _may_change(test: Node, statements: Sequence[Node]) -> bool:
    """Whether a condition might come out differently after these statements."""
    return any(not test.names().isdisjoint(assigned_names(each)) for each in statements)


class _Splitter:
    """Puts each stretch of some statements under a condition, and leaves their barriers outside."""

    def __init__(self, document: Document, test: Node, condition: str, statements: Sequence[Node]) -> None:
        self._document, self._test, self._condition, self._statements = document, test, condition, statements

    def lines(self) -> list[str]:
        parts = [list(part) for is_barrier, part in self._groups(self._statements) if not is_barrier]
        if _may_change(self._test, [each for part in parts[:-1] for each in part]):
            raise NoPatchError
        return list(self._block(self._statements, counters=set()))

    def _groups(self, statements: Sequence[Node]) -> Iterator[tuple[bool, Iterator[Node]]]:
        return groupby(statements, key=lambda each: _is_barrier(self._document, each))

    def _block(self, statements: Sequence[Node], counters: set[str]) -> Iterator[str]:
        """`counters` decide the trips of the loops around it, so every thread has to keep them."""
        for_all = self._for_all_threads(statements, counters)
        for is_for_all, group in groupby(statements, key=lambda each: each in for_all):
            run = list(group)
            if is_for_all:
                yield from (line for statement in run for line in self._unguarded(statement, counters))
            else:
                yield from if_statement(self._document, self._condition, lines_of(run[0], run[-1]))

    def _for_all_threads(self, statements: Sequence[Node], counters: set[str]) -> list[Node]:
        """Those that wait, that set what a loop with a barrier counts by, or that declare what is used after one."""
        found: list[Node] = []
        counting, later, beyond = set(counters), set[str](), set[str]()
        for statement in reversed(statements):
            declared = {name.text for variable in variables_of(statement) for name in variable.all("name")}
            is_plain = statement.kind in ("evaluation", "declaration")
            if waits(self._document, statement):
                counting |= _header_names(statement)
            elif not (declared & beyond or (is_plain and assigned_names(statement) & counting)):
                later |= statement.names()
                continue
            found.append(statement)
            later |= statement.names()
            beyond = set(later)
        return found

    def _unguarded(self, statement: Node, counters: set[str]) -> list[str]:
        document = self._document
        if statement.kind in ("loop", "if"):
            if statement.child("else") or statement.text.startswith("do"):
                raise NoPatchError
            (body,) = statement.all("body") + statement.all("then")
            header = document.text[statement.start : body.start].strip().removesuffix(":")
            inner = self._block(statements_of(statement, body.role), counters | _header_names(statement))
            return compound(document, header, list(inner))
        if waits(document, statement) and not _is_barrier(document, statement):
            raise NoPatchError
        reading = [value for each in variables_of(statement) for value in each.all("value") if _reads_memory(value)]
        edits = [_within(statement, replace(each, choice(document, self._condition, each, "0"))) for each in reading]
        return edited(statement.text, edits).split("\n") if edits else lines_of(statement)


def _header_names(statement: Node) -> set[str]:
    parts = (each for each in statement.children if each.role in ("condition", "range", "start", "step"))
    return {name for part in parts for name in part.names()}


def _reads_memory(value: Node) -> bool:
    return value.kind != "tuple" and any(root_name(each) for each in value.walk("subscript", "call"))
