"""New statements take the layout of the text around them, and leave its meaning alone."""

import pytest

from threadviz.model.source import Listing
from threadviz.patching import style, writing
from threadviz.patching.document import Document
from threadviz.patching.edits import Edit, edited


def changed(text, change):
    """The text after `change(document, statement)`, for the statement that calls `work`."""
    document = Document(Listing("k", text), "python" if "def " in text else "c")
    call = next(node for node in document.root.walk("call") if node.text.startswith("work"))
    return edited(text, [change(document, call.statement)])


def barrier_after(document, statement):
    return writing.insert_after(document, statement, [style.barrier(document)])


def guarded(document, statement):
    return writing.enclose(document, statement, statement, "i < n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("void k() {\n\twork(); // why\n}", "void k() {\n\twork(); // why\n\t__syncthreads();\n}"),
        (
            "void k() {\n  for (;;) work();\n}",
            "void k() {\n  for (;;) {\n    work();\n    __syncthreads();\n  }\n}",
        ),
        (
            "void k()\n{\n  for (;;)\n    work();\n}",
            "void k()\n{\n  for (;;)\n  {\n    work();\n    __syncthreads();\n  }\n}",
        ),
        (
            "void k() {\n  for (;;) // why\n    work();\n}",
            "void k() {\n  for (;;) // why\n  {\n    work();\n    __syncthreads();\n  }\n}",
        ),
        (
            "def k():\n  for i in nb.cuda.grid(2): work()",
            "def k():\n  for i in nb.cuda.grid(2):\n    work()\n    nb.cuda.syncthreads()",
        ),
    ],
)
def test_a_statement_stays_in_the_body_that_it_is_added_to(before, after):
    assert changed(before, barrier_after) == after


def test_a_guard_is_spaced_as_the_others_are():
    text = "void k() {\n  for(;;) {}\n  work();\n}"
    assert changed(text, guarded) == "void k() {\n  for(;;) {}\n  if(i < n)\n    work();\n}"


def test_a_guard_does_not_capture_an_else():
    text = changed("void k() {\n  if (a) work();\n  else rest();\n}", guarded)
    assert text == "void k() {\n  if (a) {\n    if (i < n)\n      work();\n  }\n  else rest();\n}"


def test_a_pragma_stays_with_its_loop():
    def before_the_loop(document, statement):
        return writing.insert_before(document, statement.parent, ["first();"])

    text = changed("void k() {\n  #pragma unroll\n  for (;;) work();\n}", before_the_loop)
    assert text == "void k() {\n  first();\n  #pragma unroll\n  for (;;) work();\n}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("void k() {\n  work();\n  rest();\n}", "void k() {\n  rest();\n}"),
        ("void k() {\n  if (a) work();\n  rest();\n}", "void k() {\n  if (a) {}\n  rest();\n}"),
        ("def k():\n    work()", "def k():\n    pass"),
    ],
)
def test_a_body_is_left_where_one_is_needed(before, after):
    assert changed(before, writing.delete) == after


def test_edits_that_overlap_are_refused():
    with pytest.raises(ValueError, match="overlaps"):
        edited("abcd", [Edit(0, 2, ""), Edit(1, 3, "")])
