"""Writes the guards that a kernel lacks: around a thread's whole work where it can, and else at each access."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from threadviz.model.remedies.guarding import Access, AddGuards, NewGuard, Tiles
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.neutral_values import neutral_value
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.proposals.stretches import (
    called,
    can_enclose,
    is_defined_at,
    set_by,
    siblings,
    variables_in,
    whole_work,
    with_its_users,
)
from threadviz.patching.statements import root_name
from threadviz.patching.style import all_of, c_header, if_statement
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import enclose, insert_before, replace

_MOST_ENCLOSED_LINES = 8  # for more, an early return is the smaller change


class _Change(NamedTuple):
    edit: Edit
    sentence: str


class _NoSafeGuardError(Exception):
    """An access cannot be guarded without changing a result."""


def _add_guards(documents: Documents, remedy: AddGuards) -> Iterator[Proposal]:
    document = documents.of(remedy.guards[-1].accesses[-1].at)
    if not document:
        return
    try:
        changes = [
            each for guard in remedy.guards for each in _Writer(documents, document, guard, remedy.tiles).changes()
        ]
    except _NoSafeGuardError:
        return
    kept: list[_Change] = []
    for change in sorted(changes, key=lambda each: (each.edit.start, -each.edit.end)):
        if not kept or change.edit.start >= kept[-1].edit.end:  # what lies within another is left for the next step
            kept.append(change)
    if kept:
        sentences = " ".join(dict.fromkeys(change.sentence for change in kept))
        edits = tuple(change.edit for change in kept)
        yield Proposal("Add the guard", sentences, document, edits, remedy.loss)


class _Writer:
    """Writes one condition."""

    def __init__(self, documents: Documents, document: Document, guard: NewGuard, tiles: Tiles) -> None:
        self._document, self._guard, self._tiles = document, guard, tiles
        self._condition = all_of(document, [str(each) for each in guard.comparisons])
        self._accesses: dict[Node, Access] = {}
        own = (each for each in guard.accesses if documents.of(each.at) is document)
        for access in sorted(
            own, key=lambda each: each.stores
        ):  # `a[i] += 1` is a load and a store, and counts as this
            for node in document.find(access.at, access.text):
                self._accesses.update(dict.fromkeys(self._in_reach(node), access))

    def _in_reach(self, node: Node, depth: int = 3) -> list[Node]:
        """An access; or the calls that lead to it, if the condition's variables are not known in its function."""
        function = node.enclosing("function")
        if is_defined_at(self._document, self._condition, node):
            return [node]
        calls = (call for call in self._document.root.walk("call") if function and called(call) in set_by(function))
        return [each for call in calls for each in self._in_reach(call, depth - 1)] if depth else []

    def changes(self) -> list[_Change]:
        nodes = sorted(self._accesses, key=lambda node: node.start)
        if not nodes:
            return []
        stretch = [] if self._guard.for_accesses_alone else whole_work(self._document, nodes, self._condition)
        if stretch and can_enclose(self._document, stretch, self._tiles.names, nodes):
            return [self._returning(stretch) or self._enclosing(stretch)]
        stretches: list[list[Node]] = []
        changes: list[_Change] = []
        for statement in dict.fromkeys(filter(None, (node.statement for node in nodes))):
            within = [node for node in nodes if node.statement is statement]
            if any(each.contains(statement) for stretch in stretches for each in stretch):
                continue
            if not (stretch := self._skippable(statement, within)):
                changes += self._padded(statement, within)
            elif stretches and _follows(stretch[0], stretches[-1][-1]):
                stretches[-1] += stretch
            else:
                stretches.append(stretch)
        return changes + [self._enclosing(each) for each in stretches]

    def _enclosing(self, stretch: Sequence[Node]) -> _Change:
        document = self._document
        first = document.line_of(stretch[0])
        last = document.line_of(stretch[-1]) + stretch[-1].text.count("\n")
        lines = document.where(stretch[0]) if first == last else f"lines {first} to {last}"
        return _Change(
            enclose(document, stretch[0], stretch[-1], self._condition), f"Guard {lines} with `{self._condition}`."
        )

    def _returning(self, stretch: Sequence[Node]) -> _Change | None:
        """An early return, where the author writes those, or where the stretch is long."""
        document, block = self._document, stretch[0].parent
        function = block.parent if block else None
        if not (function and function.kind == "function"):
            return None
        if any(each.child("value") for each in function.walk("return")):
            return None
        bare = [each for each in document.root.walk("return") if not each.child("value") and each.enclosing("if")]
        if not bare and document.text.count("\n", stretch[0].start, stretch[-1].end) < _MOST_ENCLOSED_LINES:
            return None
        leaving = (" or " if document.python else " || ").join(str(each.negated) for each in self._guard.comparisons)
        lines = (
            if_statement(document, leaving, ["return"])
            if document.python
            else [f"{c_header(document, 'if', leaving)} return;"]
        )
        sentence = f"Return before {document.where(stretch[0])} if `{leaving}`."
        return _Change(insert_before(document, stretch[0], lines), sentence)

    def _skippable(self, statement: Node, within: Sequence[Node]) -> list[Node]:
        """The statements that a thread can leave out with these accesses, or none if it needs a value for them."""
        if any(self._accesses[node].stores for node in within):
            stretch = with_its_users(statement)
            if can_enclose(self._document, stretch, self._tiles.names, self._accesses):
                return stretch
            raise _NoSafeGuardError
        arrays = {root_name(node) for node in within}
        loads = (node for node in statement.walk("subscript") if node.role != "array" and root_name(node) in arrays)
        if any(node not in self._accesses for node in loads):
            return []
        if self._guard.for_accesses_alone and _is_only_store(statement, self._tiles):
            return []  # a thread that left it out would seem to have lost its work
        if _is_update(statement) or _replaces_a_default(statement):
            stretch = [statement, *_its_count(statement, arrays)]
        elif self._guard.for_accesses_alone or any(map(self._stores_a_result, stretch := with_its_users(statement))):
            return []
        tiles = () if _replaces_a_default(statement) else self._tiles.names
        return stretch if can_enclose(self._document, stretch, tiles, self._accesses) else []

    def _stores_a_result(self, statement: Node) -> bool:
        """Whether a statement sets an element that is there for every thread."""
        targets = (each.child("target") for each in statement.walk("assignment") if each.operator == "=")
        return any(target and target.kind == "subscript" and target not in self._accesses for target in targets)

    def _padded(self, statement: Node, loads: Sequence[Node]) -> Iterator[_Change]:
        """Give a thread for which the condition fails a neutral value: for all that is assigned, or for each load."""
        document, whole = self._document, None if self._guard.for_accesses_alone else _value_made_of(loads)
        limits = variables_in(" ".join(each.right for each in self._guard.comparisons))
        for load in loads[:1] if whole else loads:
            node, dtype = whole or load, self._accesses[load].dtype
            neutral = _as_its_neighbours(load) or neutral_value(document, node, dtype, self._tiles, limits)
            if not neutral:
                raise _NoSafeGuardError
            kept = f"({node.text})" if node.kind == "conditional" else node.text
            form = "{kept} if {condition} else {neutral}" if document.python else "{condition} ? {kept} : {neutral}"
            code = form.format(kept=kept, condition=self._condition, neutral=neutral)
            sentence = f"Load on {document.where(statement)} only if `{self._condition}`, and else use `{neutral}`."
            yield _Change(replace(node, code if node.role in ("value", "argument") else f"({code})"), sentence)


def _follows(statement: Node, other: Node) -> bool:
    block = siblings(statement)
    return other in block and block.index(statement) == block.index(other) + 1


def _is_update(statement: Node) -> bool:
    """Whether all that a statement does is to put something into a running result, as `+=` and an atomic do."""
    value = statement.child("value") if statement.kind == "evaluation" else None
    if not value or value.kind != "assignment":
        return bool(value and re.search("atomic", called(value)))
    target, new = value.child("target"), value.child("value")
    return value.operator != "=" or bool(target and new and any(each.code == target.code for each in new.walk()))


def _is_only_store(statement: Node, tiles: Tiles) -> bool:
    """Whether a statement makes its function's one store to some global array."""
    function = statement.enclosing("function")
    targets = (each.child("target") for each in (function.walk("assignment") if function else ()))
    stores = [each for each in targets if each and each.kind == "subscript" and root_name(each) not in tiles.names]
    arrays = [root_name(each) for each in stores]
    return any(statement.contains(each) and arrays.count(root_name(each)) == 1 for each in stores)


def _assignment(statement: Node) -> Node | None:
    """The plain assignment that a statement is, or that is all of its block."""
    only = statement.children[0] if statement.kind == "block" and len(statement.children) == 1 else statement
    value = only.child("value") if only.kind == "evaluation" else None
    return value if value and value.kind == "assignment" and value.operator == "=" else None


def _replaces_a_default(statement: Node) -> bool:
    """Whether an earlier statement of its block has set what a statement assigns to, as `tile[t] = 0` has."""
    target = found.child("target") if (found := _assignment(statement)) else None
    block = siblings(statement)
    earlier = (each for other in block[: block.index(statement)] for each in other.children if each.child("value"))
    return bool(target) and any(
        target and set_to.code == target.code for each in earlier for set_to in each.all("target") + each.all("name")
    )


def _its_count(statement: Node, arrays: set[str]) -> list[Node]:
    """A `count += 1` just after a statement, if the author guards one such together with another of these loads."""
    function, block = statement.enclosing("function"), siblings(statement)
    after = block[block.index(statement) + 1 :][:1]
    branches = (each for each in (function.walk("if") if function else ()) if not each.contains(statement))
    guarded = {node.code for each in branches if each.names() & arrays for node in each.walk("evaluation")}
    return [each for each in after if each.code in guarded and _is_update(each)]


def _value_made_of(loads: Sequence[Node]) -> Node | None:
    """The whole value that is assigned, if it means nothing without these loads, as a sum with other loads would."""
    owner = loads[0].enclosing("assignment", "variable")
    value = owner.child("value") if owner and owner.operator in ("", "=") else None
    if not (value and all(map(value.contains, loads))):
        return None
    others = (node for node in value.walk("subscript") if node.role != "array" and node not in loads)
    return None if value.operator in ("+", "-") and any(others) else value


def _as_its_neighbours(load: Node) -> str | None:
    """What the author uses where another load from this array fails its guard: a number, a name or the centre."""
    function, array = load.enclosing("function"), root_name(load)
    for choice in function.walk("conditional", "if") if function else ():
        arms = [_value_of(arm) for arm in choice.all("then") + choice.all("else")]
        values = [arm for arm in arms if arm]
        if len(values) == 2 and any(arm.kind == "subscript" and root_name(arm) == array for arm in values):
            plain = (arm for arm in values if not any(arm.walk("arithmetic")) and not re.search(r"\[\d+\]", arm.code))
            fallback = min(plain, key=lambda arm: arm.kind == "subscript", default=load)
            if fallback.code == load.code:
                raise _NoSafeGuardError  # each edge has a value of its own
            return fallback.text
    return None


def _value_of(arm: Node) -> Node | None:
    """What one side of a choice gives, or assigns."""
    if arm.parent and arm.parent.kind == "conditional":
        return arm.ungrouped
    return found.child("value") if (found := _assignment(arm)) else None


WRITERS: Writers = {AddGuards: _add_guards}
