"""Guesses one token that may be wrong, where values differ from `expect` and no cause is known.

Nothing but `expect` can tell a right guess from one that merely fits the arrays, so there are none without it.
"""

from collections.abc import Iterator

from threadviz.analysis.causes.what_if.choice import plausible
from threadviz.analysis.causes.what_if.naming import remedy_for
from threadviz.analysis.causes.what_if.search import model_of
from threadviz.analysis.result import Result
from threadviz.model.marks import Mark
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Proposal
from threadviz.patching.proposals import substitution
from threadviz.patching.syntax.node import Node
from threadviz.patching.trial import Trial
from threadviz.patching.writing import replace

_TITLE = "Correct the line"
_LOOSER = {"<": "<=", ">": ">="}


def guess(trial: Trial) -> Iterator[Proposal]:
    """The likeliest come first."""
    for result in trial.launches.values():
        functions = [(document, function) for document in trial.documents for function in _run(document, result)]
        leaves_input = any(0 < array.count(Mark.READ) < array.size for array in result.global_arrays)
        for rule in (_sums, _shortened_loops, _transposed_cells, *([_longer_loops] if leaves_input else [])):
            yield from (each for document, function in functions for each in rule(document, function))
        yield from _in_indices(trial.documents, result)


def _run(document: Document, result: Result) -> list[Node]:
    """The functions of a document in which a launch has a site."""
    lines = {site.span.line for site in result.kernel.sites if site.span.listing.text == document.text}
    functions = document.root.walk("function")
    return [
        each for each in functions if any(0 <= line - document.line_of(each) <= each.text.count("\n") for line in lines)
    ]


def _in_indices(documents: Documents, result: Result) -> Iterator[Proposal]:
    if model := model_of(result.recording, [scalar.name for scalar in result.request.scalars]):
        for outcome in plausible(model):
            remedy = remedy_for(model, outcome)
            yield from substitution.WRITERS[type(remedy)](documents, remedy)


def _written(document: Document, node: Node, code: str) -> Proposal:
    description = f"Write `{code}` for `{node.text}` on {document.where(node)}."
    return Proposal(_TITLE, description, document, (replace(node, code),))


def _sums(document: Document, function: Node) -> Iterator[Proposal]:
    """`+=` for an `=` that each trip of a loop makes to the same place."""
    for assignment in function.walk("assignment"):
        target, operator, value = (assignment.child(role) for role in ("target", "operator", "value"))
        if not (target and operator and value and operator.text == "=") or assignment.role in ("start", "step"):
            continue
        reads_itself = any(each.code == target.code for each in value.walk())
        stays = any(_counters(loop).isdisjoint(target.names()) for loop in assignment.ancestors("loop"))
        if stays and not reads_itself and any(value.walk("subscript", "name")) and _is_set_before(target, function):
            yield _written(document, operator, "+=")


def _counters(loop: Node) -> set[str]:
    return {name for part in (*loop.all("target"), *loop.all("step")) for name in part.names()}


def _is_set_before(target: Node, function: Node) -> bool:
    """Whether there can be something to add to."""
    earlier = (each for each in function.walk("name") if each.start < target.start)
    return target.kind == "subscript" or any(each.text == target.text for each in earlier)


def _transposed_cells(document: Document, function: Node) -> Iterator[Proposal]:
    """`a[j][i]` for `a[i][j]`, in the reads first."""
    for node in sorted(function.walk("subscript"), key=lambda node: node.role == "target"):
        row = node.child("array")
        indices = [*(row.all("index") if row and row.kind == "subscript" else ()), *node.all("index")]
        if len(indices) == 2 and indices[0].code != indices[1].code:
            one, other = indices
            description = f"Swap the indices of `{node.text}` on {document.where(node)}."
            yield Proposal("Swap them", description, document, (replace(one, other.text), replace(other, one.text)))


def _bounds(loop: Node) -> tuple[Node | None, Node | None]:
    """Where a loop starts and where it stops, as far as its header says."""
    if call := loop.child("range"):
        arguments = call.all("argument")
        return (arguments[0], arguments[1]) if len(arguments) > 1 else (None, next(iter(arguments), None))
    start, test = loop.child("start"), loop.child("condition")
    values = [each for each in start.walk() if each.role == "value"] if start else []
    return next(iter(values), None), test.all("operand")[-1] if test and test.kind == "comparison" else None


def _shortened_loops(document: Document, function: Node) -> Iterator[Proposal]:
    """0 for a start of 1, and `n` for an end of `n - 1`."""
    for start, stop in map(_bounds, function.walk("loop")):
        if start and start.text == "1":
            yield _written(document, start, "0")
        if stop and stop.kind == "arithmetic" and stop.operator == "-" and stop.children[-1].text == "1":
            yield _written(document, stop, stop.children[0].text)


def _longer_loops(document: Document, function: Node) -> Iterator[Proposal]:
    """One more trip at the end."""
    for _, stop in map(_bounds, function.walk("loop")):
        operator = stop.parent.child("operator") if stop and stop.parent else None
        if operator and operator.text in _LOOSER:
            yield _written(document, operator, _LOOSER[operator.text])
        elif stop and not operator:
            yield _written(document, stop, f"{stop.text} + 1")
