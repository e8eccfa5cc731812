"""Gives a stencil that works in place a copy of its array to read from, in the kernel and at each launch."""

from collections.abc import Iterator

from threadviz.model.remedies.updates import ReadFromCopy
from threadviz.patching.document import Document, Documents
from threadviz.patching.edits import Edit, Proposal
from threadviz.patching.proposals.proposer import Writers
from threadviz.patching.statements import root_name
from threadviz.patching.style import cuda_name, unused_name
from threadviz.patching.syntax.node import Node
from threadviz.patching.writing import lines_of, replace, rewrite


def _read_from_copy(documents: Documents, remedy: ReadFromCopy) -> Iterator[Proposal]:
    document = documents.of(remedy.store)
    store = document.statement_at(remedy.store) if document else None
    kernel = store.enclosing("function") if store else None
    if not (document and kernel):
        return
    parameters = kernel.all("parameter")
    number = next((at for at, each in enumerate(parameters) if remedy.name in each.names()), None)
    launches = [each for each in document.root.walk("launch") if root_name(each) == kernel.all("name")[0].text]
    if number is None or not launches:
        return
    copy, parameter = unused_name(document, f"old_{remedy.name}"), parameters[number]
    declared = copy if document.python else f"const {parameter.all('type')[0].text} *{copy}"
    mentions = (each for each in kernel.all("body")[0].walk("name") if each.text == remedy.name)
    reads = [each for each in mentions if each.role == "array" and not _is_stored_to(each)]
    at_launches = [_with_copy(document, launch, number, copy, declared.removeprefix("const ")) for launch in launches]
    if all(at_launches):
        edits = [Edit(parameter.end, parameter.end, f", {declared}"), *(replace(each, copy) for each in reads)]
        description = f"Copy `{remedy.name}` to `{copy}` before each launch, and read from the copy."
        yield Proposal("Read from a copy", description, document, (*edits, *filter(None, at_launches)))


def _is_stored_to(name: Node) -> bool:
    return any(each.role == "target" and each.start == name.start for each in name.ancestors("subscript"))


def _with_copy(document: Document, launch: Node, number: int, copy: str, declared: str) -> Edit | None:
    """A launch that is given a fresh copy of its argument at the position `number`, just after that."""
    statement, array = launch.statement, launch.all("argument")[number]
    if statement is None or array.kind != "name":
        return None
    cut = array.end - statement.start
    text = "\n".join(lines_of(statement))
    if "\n" in statement.text[:cut]:
        return None
    launching = f"{text[:cut]}, {copy}{text[cut:]}".split("\n")
    if document.python:
        making = [f"{copy} = {cuda_name(document, 'device_array_like')}({array.text})"]
        return rewrite(document, statement, statement, [*making, f"{copy}.copy_to_device({array.text})", *launching])
    calls = (call for function in launch.ancestors("function") for call in function.walk("call"))
    sizes = [
        call.all("argument")[1].text
        for call in calls
        if root_name(call).startswith("cudaMalloc") and call.all("argument")[0].code.endswith(f"&{array.text}")
    ]
    if len(sizes) != 1:
        return None
    making = [f"{declared};", f"cudaMalloc(&{copy}, {sizes[0]});"]
    copying = f"cudaMemcpy({copy}, {array.text}, {sizes[0]}, cudaMemcpyDeviceToDevice);"
    return rewrite(document, statement, statement, [*making, copying, *launching, f"cudaFree({copy});"])


WRITERS: Writers = {ReadFromCopy: _read_from_copy}
