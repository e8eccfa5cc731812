"""Writes other code in place of one expression."""

from collections.abc import Iterator

from threadviz.model.remedies.substitution import Substitute
from threadviz.patching.document import Documents
from threadviz.patching.edits import Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.writing import replace


def _substitute(documents: Documents, remedy: Substitute) -> Iterator[Proposal]:
    """One proposal for each place that has the old code: those on the line first, and then the nearest definitions."""
    document = documents.of(remedy.at)
    if not (document and (statement := document.statement_at(remedy.at))):
        return
    code = "".join(remedy.old.split())
    upstream = (node for definition in document.feeding(statement) for node in definition.walk())
    nodes = [*document.find(remedy.at, remedy.old), *(node for node in upstream if node.code == code)]
    for node in dict.fromkeys(nodes):
        if node.kind != "name" or node.role not in ("name", "target", "field"):
            description = f"Write `{remedy.new}` for `{node.text}` on {document.where(node)}."
            yield Proposal("Correct the line", description, document, (replace(node, remedy.new),))


WRITERS: Writers = {Substitute: _substitute}
