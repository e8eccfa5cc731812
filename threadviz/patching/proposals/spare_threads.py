"""Lets the threads past the data's edge take part in a block's work, and guards only what must be guarded.

A condition such as `row < M && col < N` is taken apart into limits. A load gets just those on its own index, since a
thread whose column is spare still has to load its cell of the row's tile.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from threadviz.model.remedies.barriers import KeepSpareThreads
from threadviz.model.remedies.starting_values import Neutral
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.statements import (
    assigned_names,
    choice,
    conjuncts,
    neutral_code,
    root_name,
    statements_of,
    targets_in,
    variables_of,
)
from threadviz.patching.style import all_of, cuda_name
from threadviz.patching.syntax.node import Node
from threadviz.patching.waits import JUMPS, NoPatchError, after_edits, difference, header_at, waits
from threadviz.patching.writing import delete, enclose, lines_of, operand, replace, rewrite

_PLACE_IN_LAUNCH = re.compile(r"threadIdx|blockIdx|\bgrid\(")
_SHAPES = ("shape", "size", "ndim", "dtype")


class _Limit(NamedTuple):
    """Something that holds for the threads that have an element."""

    subject: str
    """What it limits, with no blanks: the `i` of `i < n`."""
    code: str


def _keep(documents: Documents, remedy: KeepSpareThreads) -> Iterator[Proposal]:
    document = documents.of(remedy.at)
    node = header_at(document, remedy.at, "return", *JUMPS, "if", "loop") if document else None
    if not (document and node):
        return
    with suppress(NoPatchError):
        if node.kind == "loop":
            change, edits = "Give all threads the same trips of the loop", _even_loop(document, node, remedy)
        elif node.kind == "if" and not any(each.kind in ("return", *JUMPS) for each in statements_of(node, "then")):
            change, edits = "Let all threads into the branch", _opened_branch(document, node, remedy)
        else:
            jump = node if node.kind != "if" else statements_of(node, "then")[-1]
            change, edits = f"Take out the `{jump.kind}`", _without_jump(document, jump, remedy)
        description = f"{change} on {document.where(node)}, and guard the accesses to global memory instead."
        yield Proposal("Keep all threads", description, document, edits)


def _without_jump(document: Document, jump: Node, remedy: KeepSpareThreads) -> tuple[Edit, ...]:
    branch = jump.enclosing("if")
    if not (branch and branch.parent) or statements_of(branch, "then") != [jump] or branch.child("else"):
        raise NoPatchError
    block = branch.parent
    if (
        block.kind != "block"
        or not block.parent
        or block.parent.kind != ("function" if jump.kind == "return" else "loop")
    ):
        raise NoPatchError
    limits = _limits(document, branch.all("condition")[0], negated=True)
    rest = block.children[block.children.index(branch) + 1 :]
    return delete(document, branch), *_Guarding(document, remedy, rest).edits(limits)


def _opened_branch(document: Document, branch: Node, remedy: KeepSpareThreads) -> tuple[Edit, ...]:
    if branch.child("else") or branch.role == "else":
        raise NoPatchError
    limits = _limits(document, branch.all("condition")[0])
    guarded = after_edits(document, _Guarding(document, remedy, statements_of(branch, "then")).edits(limits))
    same = next(each for each in guarded.root.walk("if") if each.start == branch.start)
    inside = statements_of(same, "then")
    return difference(document, after_edits(guarded, [rewrite(guarded, same, same, lines_of(inside[0], inside[-1]))]))


def _even_loop(document: Document, loop: Node, remedy: KeepSpareThreads) -> tuple[Edit, ...]:
    """A loop that starts at a thread's own place goes on for as long as the block's first thread has work."""
    thread, body = cuda_name(document, "threadIdx.x"), statements_of(loop, "body")
    bounds = [each for call in loop.all("range") for each in call.all("argument")]
    if len(bounds) == 3:
        index, stop = loop.all("target")[0], bounds[1]
        limits, edit = [_Limit(index.code, f"{index.text} < {stop.text}")], replace(stop, f"{stop.text} + {thread}")
    else:
        test = loop.child("condition")
        if not (test and test.kind == "comparison" and test.operator == "<"):
            raise NoPatchError
        index = test.all("operand")[0]
        limits, edit = [_Limit(index.code, test.text)], replace(index, f"{operand(index)} - {thread}")
    sources = "".join(_defining_code(each) for each in document.feeding(index))
    if not re.search(r"\+(\w+\.)?threadIdx\.x|threadIdx\.x(\+|,|$)|grid\(1\)", sources):
        raise NoPatchError
    return edit, *_Guarding(document, remedy, body).edits(limits)


def _defining_code(definition: Node) -> str:
    return "".join(part.code for part in definition.all("value") + definition.all("range")) + ","


def _limits(document: Document, test: Node, *, negated: bool = False) -> list[_Limit]:
    def varies(side: Node) -> bool:
        sources = [side.code, *(_defining_code(each) for each in document.feeding(side))]
        return any(map(_PLACE_IN_LAUNCH.search, sources))

    limits = []
    for comparison, code in conjuncts(document, test, negated=negated) or ():
        indices = [side.ungrouped for side in comparison.all("operand") if varies(side)]
        if len(indices) != 1 or comparison.operator in ("==", "!=") or any(indices[0].walk("call")):
            raise NoPatchError
        limits.append(_Limit(indices[0].code, code))
    if not limits:
        raise NoPatchError
    return limits


class _Guarding:
    """Works out the guards that some statements need, once spare threads run them too."""

    def __init__(self, document: Document, remedy: KeepSpareThreads, statements: Sequence[Node]) -> None:
        self._document, self._remedy, self._statements = document, remedy, statements
        self._edits: list[Edit] = []
        self._zeroed: set[str] = set()
        """The variables that have been given 0 in spare threads."""
        calls = (call for each in statements for call in each.walk("call") if waits(document, call))
        arguments = (argument for call in calls for argument in call.all("argument"))
        self._passed = {each.text for each in arguments if each.kind == "name"}
        """The variables whose values go to other threads."""

    def edits(self, limits: list[_Limit]) -> list[Edit]:
        self._block(self._statements, limits)
        return self._edits

    def _block(self, statements: Sequence[Node], limits: list[_Limit]) -> None:
        needs = []
        for statement in statements:
            needs.append((statement, self._statement(statement, limits)))
            if statement.kind == "if" and [each.kind for each in statements_of(statement, "then")] == ["return"]:
                limits = self._untested(limits, statement.all("condition")[0])
            limits = [each for each in limits if each.subject not in assigned_names(statement)]
        for needed, group in groupby(needs, key=lambda pair: pair[1]):
            run = [statement for statement, _ in group]
            if needed:
                self._edits.append(enclose(self._document, run[0], run[-1], self._code(needed)))

    def _code(self, limits: Sequence[_Limit]) -> str:
        return all_of(self._document, [each.code for each in limits])

    @staticmethod
    def _untested(limits: list[_Limit], test: Node) -> list[_Limit]:
        """The limits on indices that a condition of the user's own does not look after."""
        tested = {side.ungrouped.code for each in test.walk("comparison") for side in each.all("operand")}
        return [each for each in limits if each.subject not in tested]

    def _statement(self, statement: Node, limits: list[_Limit]) -> list[_Limit]:
        """Edit within a statement, or else give the limits that all of it must stand under."""
        if not limits:
            return []
        if statement.kind in ("if", "loop", "block"):
            return self._compound(statement, limits)
        if waits(self._document, statement):
            for call in statement.walk("call"):
                for argument in call.all("argument") if waits(self._document, call) else ():
                    self._choose(argument, self._for_loads(argument, limits), self._remedy.passed)
            return []
        if variables := variables_of(statement):
            for variable in variables:
                self._variable(variable.all("name")[0], variable.child("value"), limits)
            return []
        return self._simple(statement, limits)

    def _compound(self, statement: Node, limits: list[_Limit]) -> list[_Limit]:
        header = [each for each in statement.children if each.role in ("condition", "range", "start", "step")]
        if statement.kind == "if":
            limits = self._untested(limits, header[0])
        needed = [each for each in limits if any(each in self._for_loads(part, limits) for part in header)]
        if waits(self._document, statement):
            if needed:
                raise NoPatchError
        elif needed:
            return needed
        elif not self._fills_shared(statement):
            return self._for_whole(statement, limits)
        for role in ("body", "then", "else"):
            self._block(statements_of(statement, role), limits)
        if statement.kind == "block":
            self._block(statement.children, limits)
        return []

    def _for_whole(self, statement: Node, limits: list[_Limit]) -> list[_Limit]:
        """The limits that any part of a statement needs. It is a thread's own work, so it can be left out whole."""
        needed = set(self._for_loads(statement, limits))
        for action in (each.all("value")[0] for each in statement.walk("evaluation") if each.all("value")):
            still_open, changed = self._open_at(action, statement, limits), assigned_names(action)
            if changed & self._remedy.outside or "atomic" in action.text:
                needed.update(self._for_effect(action, still_open))
            elif changed & self._passed:
                needed.update(self._for_values(action, still_open))
        return [each for each in limits if each in needed]

    def _simple(self, statement: Node, limits: list[_Limit]) -> list[_Limit]:
        action = statement.child("value")
        if action is None:
            return []
        target, value = action.child("target"), action.child("value")
        if action.kind != "assignment" or target is None:
            return self._for_effect(action, limits)
        name = root_name(target)
        if name in self._remedy.outside:
            return self._for_effect(action, limits)
        is_plain = action.operator == "=" and value is not None and value.kind != "tuple" and name not in value.names()
        if name not in self._remedy.shared:
            if is_plain and target.kind != "tuple":
                self._variable(target, value, limits)
                return []
            return self._for_values(action, limits) if name in self._passed else self._for_loads(action, limits)
        line = self._document.line_of(statement)
        neutral = next((each for span, each in self._remedy.stored if span.line == line), None)
        if not (is_plain and neutral and value) or self._for_data(target, limits):
            return self._for_values(action, limits) or self._for_data(target, limits)
        if not (value.text in self._zeroed and neutral.of == "sum"):
            self._choose(value, self._for_values(value, limits), neutral)
        return []

    def _variable(self, name: Node, value: Node | None, limits: list[_Limit]) -> None:
        if value is None or value.kind == "tuple":
            return
        if name.text in self._passed:
            self._choose(value, self._for_values(value, limits), self._remedy.passed)
        elif needed := self._for_loads(value, limits):
            self._edits.append(replace(value, choice(self._document, self._code(needed), value, "0")))
            self._zeroed.add(name.text)

    def _choose(self, value: Node, limits: list[_Limit], neutral: Neutral | None) -> None:
        if not limits:
            return
        if neutral is None:
            raise NoPatchError
        test, instead = value.child("condition"), value.child("else")
        if test and instead and not instead.names() and test.operator not in ("||", "or"):  # it pads already
            self._edits.append(replace(test, all_of(self._document, [self._code(limits), test.text])))
            return
        otherwise = neutral_code(self._document, neutral)
        self._edits.append(replace(value, choice(self._document, self._code(limits), value, otherwise)))

    # Which limits a piece of code needs

    def _fills_shared(self, node: Node) -> bool:
        return any(root_name(target) in self._remedy.shared for target in targets_in(node))

    def _for_effect(self, action: Node, limits: list[_Limit]) -> list[_Limit]:
        """Those for a store to global memory, or a call. What a block hands in from shared memory needs none."""
        if needed := self._for_values(action, limits, shifted=True):
            return needed
        sources = [action, *self._sources(action)]
        is_from_block = any(each.names() & (self._remedy.shared | self._passed) for each in sources)
        stored = action.all("target") or action.all("argument")[:1]
        is_to_shared = any(root_name(each) in self._remedy.shared for each in stored)
        return [] if is_from_block and not is_to_shared else limits

    def _for_loads(self, node: Node, limits: list[_Limit]) -> list[_Limit]:
        """Those without which a node's accesses to global memory could miss their arrays."""
        accesses = [each for each in node.walk("subscript", "call") if self._goes_outside(each)]
        needed = {
            limit
            for access in accesses
            for index in access.all("index") + access.all("argument")
            for limit in self._for_values(index, self._open_at(access, node, limits))
        }
        return [each for each in limits if each in needed]

    def _for_data(self, element: Node, limits: list[_Limit]) -> list[_Limit]:
        """Those for the loads that an element's index comes from."""
        needed = {each for source in (element, *self._sources(element)) for each in self._for_loads(source, limits)}
        return [each for each in limits if each in needed]

    def _goes_outside(self, node: Node) -> bool:
        if node.kind == "call":
            return len(node.all("argument")) > 1 and any(each.text in self._remedy.outside for each in node.children)
        is_shape = any(each.text in _SHAPES for part in node.all("array") for each in part.all("field"))
        return root_name(node) in self._remedy.outside and not is_shape

    def _open_at(self, node: Node, top: Node, limits: list[_Limit]) -> list[_Limit]:
        """The limits that no condition between `top` and a node within it looks after."""
        for choice_of in node.ancestors("if", "conditional"):
            test = choice_of.all("condition")[0]
            if top.contains(choice_of) and not test.contains(node):
                limits = self._untested(limits, test)
        return limits

    def _sources(self, node: Node) -> list[Node]:
        """The values that the variables in a node have been given above it."""
        above = (each for each in self._document.feeding(node) if each.start < node.start)
        definitions = (
            each for each in above if each.kind == "loop" or assigned_names(each).isdisjoint(self._remedy.shared)
        )
        return [value for each in definitions for value in each.all("value") + each.all("range")]

    def _for_values(self, node: Node, limits: list[_Limit], *, shifted: bool = False) -> list[_Limit]:
        """Those on the indices that a node's value comes from. A neighbour's, as in `i - 1`, counts if `shifted`."""
        return [each for each in limits if self._mentions(node, each, shifted=shifted, seen=set())]

    def _mentions(self, node: Node, limit: _Limit, *, shifted: bool, seen: set[Node]) -> bool:
        for part in node.walk():
            if part.role in ("field", "operator") or not self._open_at(part, node, [limit]):
                continue
            in_tile = any(root_name(each) in self._remedy.shared for each in part.ancestors("subscript"))
            is_test = any(test.contains(part) for each in node.walk("conditional") for test in each.all("condition"))
            if is_test or (in_tile and not any(map(self._goes_outside, part.ancestors("subscript")))):
                continue
            if part.code == limit.subject:
                if shifted or not self._is_shifted(part):
                    return True
            elif part.kind == "name":
                for definition in self._document.definitions(part.text, part):
                    if definition not in seen and definition.start < part.start:
                        seen.add(definition)
                        values = definition.all("value") + definition.all("range")
                        if any(self._mentions(each, limit, shifted=shifted, seen=seen) for each in values):
                            return True
        return False

    def _is_shifted(self, index: Node) -> bool:
        """Whether something other than whole rows is added to an index, or taken from it."""
        total = index.parent
        if not (total and total.kind == "arithmetic" and total.operator in ("+", "-")):
            return False
        other = next(each for each in total.all("operand") if each is not index)
        has_rows = any(
            each.operator == "*" for part in (other, *self._sources(other)) for each in part.walk("arithmetic")
        )
        return total.operator == "-" or not has_rows


WRITERS: Writers = {KeepSpareThreads: _keep}
