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
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals import substitution
from threadviz.patching.syntax.node import Node
from threadviz.patching.trial import Trial
from threadviz.patching.writing import replace

_TITLE = "Correct the line"
_LOOSER = {"<": "<=", ">": ">="}


def guess(trial: Trial) -> Iterator[Proposal]:
    """The likeliest come first."""
    for result in trial.launches.values() if trial.expected else ():
        functions = [(document, function) for document in trial.documents for function in _run(document, result)]
        leaves_input = any(0 < array.count(Mark.READ) < array.size for array in result.global_arrays)
        in_text = [_sums, _transposed_cells, _loop_bounds] if leaves_input else [_sums, _transposed_cells]
        for rule in in_text:
            yield from (each for document, function in functions for each in rule(document, function))
        yield from _in_indices(trial.documents, result)
        if not leaves_input:
            yield from (each for document, function in functions for each in _loop_bounds(document, function))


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


def _loop_bounds(document: Document, function: Node) -> Iterator[Proposal]:
    """A loop with one more trip, at its start or at its end."""
    for loop in function.walk("loop"):
        call, start, test = loop.child("range"), loop.child("start"), loop.child("condition")
        bounds = call.all("argument") if call else []
        first = bounds[0] if len(bounds) > 1 else next(start.walk("number"), None) if start else None
        last = bounds[min(1, len(bounds) - 1)] if bounds else test.children[-1] if test and test.children else None
        if first and first.text == "1":
            yield _written(document, first, "0")
        if last and last.operator == "-" and last.children[-1].text == "1":
            yield _written(document, last, last.children[0].text)
        elif test and (operator := test.child("operator")) and operator.text in _LOOSER:
            yield _written(document, operator, _LOOSER[operator.text])
        elif last and call:
            edit = Edit(last.end, last.end, " + 1")
            yield Proposal(
                _TITLE, f"Write `{last.text} + 1` for `{last.text}` on {document.where(last)}.", document, (edit,)
            )
