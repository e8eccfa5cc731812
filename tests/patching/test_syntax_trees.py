"""Both languages are read into one kind of tree, in which a finding's code can be found again."""

import pytest

from threadviz.model.source import Columns, Listing, Span
from threadviz.patching.document import Document, Documents


def document(text, first_line=1, file=None):
    return Document(Listing("k", text, first_line, file), "python" if "def " in text else "c")


def texts(nodes):
    return [node.text for node in nodes]


def first(doc, kind):
    return next(doc.root.walk(kind))


GUARDED = {
    "c": "/* größe */ __global__ void k(float *a, int n) {\n  if (i < n && j <= n && ok) a[i] += 1; // ü\n}",
    "python": "def k(a, n):  # größe\n    if (i < n) and j <= n and ok: a[i] += 1  # ü",
}


@pytest.mark.parametrize("language", GUARDED)
def test_a_guarded_update_has_one_shape(language):
    doc = document(GUARDED[language])
    assert [each.child("name").text for each in first(doc, "function").all("parameter")] == ["a", "n"]
    condition = first(doc, "if").child("condition")
    assert (condition.kind, texts(condition.all("operand"))) == ("logic", ["i < n", "j <= n", "ok"])
    assert [each.operator for each in condition.walk("comparison")] == ["<", "<="]
    update = first(doc, "assignment")
    assert (update.child("target").text, update.operator, update.child("value").text) == ("a[i]", "+=", "1")
    assert (update.statement.kind, doc.line_of(update)) == ("evaluation", 2)


@pytest.mark.parametrize("text", ["int main() { k<<<n / 4, 4>>>(a, n); }", "def main():\n    k[n / 4, 4](a, n)"])
def test_a_launch_has_its_settings_apart_from_its_arguments(text):
    launch = first(document(text), "launch")
    assert launch.child("function").text == "k"
    assert (texts(launch.all("setting")), texts(launch.all("argument"))) == (["n / 4", "4"], ["a", "n"])


def test_a_call_within_a_macro_is_read_as_it_is_written():
    doc = document("#define N 8\nint main() { CHECK(cudaMemset(p, 0, N)); }")
    _, inner = doc.root.walk("call")
    size = inner.all("argument")[-1]
    assert [each.child("value").text.strip() for each in doc.definitions("N", size)] == ["8"]


def test_a_name_is_defined_by_the_declaration_that_is_in_scope():
    doc = document("int i = 9;\nvoid k() {\n  { int i = 1; }\n  int i = 2;\n  int j = i + 1;\n  a[j] = 0;\n}")
    assert texts(doc.feeding(first(doc, "subscript"))) == ["j = i + 1", "i = 2"]


def test_a_parameter_hides_a_global():
    doc = document("n = 4\ndef k(a, n):\n    a[n] = 0")
    assert list(doc.feeding(first(doc, "subscript"))) == []


def test_columns_pick_one_of_a_lines_statements():
    doc = document("void k() {\n  if (i < n) a[i] = 0; b[i] = 0;\n}")
    assert doc.statement_at(Span(doc.listing, 2)).kind == "if"
    assert doc.statement_at(Span(doc.listing, 2, Columns(13, 2, 17))).text == "a[i] = 0;"
    assert doc.statement_at(Span(doc.listing, 2, Columns(23, 2, 27))).text == "b[i] = 0;"


def test_a_scripts_kernel_is_found_in_the_whole_file():
    script = Listing("run.py", "import x\ndef k(a):\n    a[0] = 1\n", file="run.py")
    kernel = Listing("k", "def k(a):\n    a[0] = 1", 2, "run.py")
    documents = Documents([script], "python")
    assert texts(documents.of(Span(kernel, 3)).find(Span(kernel, 3), "a[ 0 ]")) == ["a[0]"]
    assert documents.of(Span(Listing("k", kernel.text, 2, "other.py"), 3)) is None
