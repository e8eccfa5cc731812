"""Writes other arguments into a host's call or launch."""

from collections.abc import Iterator, Mapping

from threadviz.analysis.wording.words import joined
from threadviz.model.remedies.host_calls import PassArguments, PassResults, SwapArguments
from threadviz.patching.document import Documents
from threadviz.patching.edits import Proposal
from threadviz.patching.host_code.calls import Code, code_of
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.writing import replace


def with_arguments(call: Code, texts: Mapping[int, str]) -> Iterator[Proposal]:
    """The proposal to write these texts at these positions."""
    given = call.node.all("argument")
    if all(position < len(given) for position in texts):
        changes = [(given[position], text) for position, text in sorted(texts.items())]
        said = joined([f"`{text}` for `{old.text}`" for old, text in changes])
        title = "Correct the launch" if call.node.kind == "launch" else "Correct the copy"
        edits = tuple(replace(old, text) for old, text in changes)
        yield Proposal(title, f"Pass {said} on {call.where}.", call.document, edits)


def _pass(documents: Documents, remedy: PassArguments) -> Iterator[Proposal]:
    if call := code_of(remedy.call, documents):
        yield from with_arguments(call, dict(remedy.arguments))


def _swap(documents: Documents, remedy: SwapArguments) -> Iterator[Proposal]:
    call = code_of(remedy.call, documents)
    one, other = (call.argument(position) if call else None for position in remedy.positions)
    if one and other:
        edits = replace(one.node, other.node.text), replace(other.node, one.node.text)
        yield Proposal(
            "Swap the arguments",
            f"Swap `{one.text}` and `{other.text}` on {one.where}.",
            one.document,
            edits,
            "redirects",
        )


def _pass_results(documents: Documents, remedy: PassResults) -> Iterator[Proposal]:
    launch, earlier = code_of(remedy.launch, documents), code_of(remedy.earlier, documents)
    results = earlier.argument(remedy.earlier_position) if earlier else None
    if launch and earlier and results and earlier.function is launch.function and earlier.node is not launch.node:
        yield from with_arguments(launch, {remedy.position: results.node.text})


WRITERS: Writers = {PassArguments: _pass, SwapArguments: _swap, PassResults: _pass_results}
