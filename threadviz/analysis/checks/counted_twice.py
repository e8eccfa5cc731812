"""Several threads add the same elements of an input into a sum, because their loop steps by too little."""

from collections.abc import Iterator

from threadviz.analysis.causes.indexing.short_steps import recounted
from threadviz.analysis.checks.check import Check, Evidence
from threadviz.model.finding import Example, Finding, with_cause

KIND = "counted-twice"


def find(evidence: Evidence) -> Iterator[Finding]:
    if recount := recounted(evidence.context):
        name, span = recount.view.array.name, recount.site.span
        message = (
            f"Elements of `{name}` are counted more than once ({evidence.kernel.where(span)}). The loop on "
            f"{evidence.kernel.where(recount.loop)} comes to {recount.first:,} in several threads, and each adds it in."
        )
        yield with_cause(Finding(KIND, "warning", name, 1, span.line, message, "", Example(span)), recount.cause)


CHECK = Check(KIND, find, explained_by=("error",))
