"""Edits of a launch's grid and block, on the text alone."""

from dataclasses import replace

import pytest

from threadviz.model.launch import Dim3
from threadviz.model.remedies import launches as remedies
from threadviz.model.remedies.launches import Cover, Size
from threadviz.model.source import Listing, Span
from threadviz.patching.document import Documents
from threadviz.patching.edits import edited
from threadviz.patching.proposals.launches import WRITERS

C = """#define T 8
#define DOWN(a, b) ((a) / (b))
__global__ void k(float *a, int w, int h) {{}}
int main() {{
    int n = 20, m = 9; float *a;
    {}
}}"""
PYTHON = """T = 8
@cuda.jit
def k(a, w, h): pass
def down(size, by): return size // by
n, m = 20, 9
{}"""

SHORT = remedies.EnlargeGrid("k", (Cover(Size(20, "w"), 8, 2),))
SQUARE = remedies.RetuneBlock("k", Dim3(33, 33), Dim3(16, 16))
PLANE = remedies.AddAxes("k", (Cover(Size(20, "w"), 16, 1), Cover(Size(9, "h"), 16, 1)))
SWAP = remedies.SwapGridAxes("k")


def written(code, remedy):
    """The text with the first proposal for the launch that ends `code`, or "" if there is none."""
    language, frame = ("c", C) if "<<<" in code else ("python", PYTHON)
    listing = Listing("main", frame.format(code + ("(a, n, m);" if language == "c" else "(a, n, m)")))
    at = Span(listing, 6 + code.count("\n"))
    proposal = next(iter(WRITERS[type(remedy)](Documents([listing], language), replace(remedy, at=at))), None)
    return edited(listing.text, proposal.edits) if proposal else ""


@pytest.mark.parametrize(
    ("code", "remedy", "patched"),
    [
        ("k<<<ceil(n / 8), 8>>>", SHORT, "<<<(n + 7) / 8, 8>>>"),
        ("int g = (n - 1) / T; k<<<g, T>>>", SHORT, "g = (n + T - 1) / T;"),
        ("k<<<DOWN(n, T), T>>>", SHORT, "(((a) + (b) - 1) / (b))"),
        ("dim3 b(T), g; g.x = n / b.x; k<<<g, b>>>", SHORT, "g.x = (n + b.x - 1) / b.x;"),
        ("k<<<(m + T - 1) / T, T>>>", SHORT, "<<<(n + T - 1) / T, T>>>"),
        ("k<<<(n + 15) / 16, T>>>", SHORT, "<<<(n + T - 1) / T, T>>>"),
        ("int g = 2; k<<<g, T>>>", SHORT, "g = (n + T - 1) / T;"),
        ("int g = (m + 7) / 8; other<<<g, 8>>>(a); k<<<g, 8>>>", SHORT, "<<<g, 8>>>(a); k<<<(n + 7) / 8, 8>>>"),
        ("k[math.ceil(n // T), T]", SHORT, "k[math.ceil(n / T), T]"),
        ("g = int(n / T)\nk[g, T]", SHORT, "g = (n + T - 1) // T"),
        ("k[down(n, T), T]", SHORT, "return (size + by - 1) // by"),
        ("k[np.ceil(n / T), T]", remedies.RoundGridUp("k"), "k[(n + T - 1) // T, T]"),
        ("dim3 b(8, 4), g(m / b.x, n / b.y); k<<<g, b>>>", SWAP, "g(n / b.x, m / b.y)"),
        ("dim3 b(8, 4), g(m / b.y, n / b.x); k<<<g, b>>>", SWAP, "g(n / b.x, m / b.y)"),
        ("gx = n // T\ngy = m // T\nk[(gy, gx), (T, T)]", SWAP, "k[(gx, gy), (T, T)]"),
        ("k[T, n // T]", remedies.SwapGridAndBlock("k"), "k[n // T, T]"),
        (
            "int b = 64;\nint g = n * m / b; k<<<g, b>>>",
            PLANE,
            "dim3 b(16, 16);\ndim3 g((n + 15) / 16, (m + 15) / 16);",
        ),
        ("k[3, 64]", PLANE, "k[((n + 15) // 16, (m + 15) // 16), (16, 16)]"),
        ("dim3 b(33, 33), g(n / b.x + 1, m / b.y + 1); k<<<g, b>>>", SQUARE, "b(16, 16), g(n / b.x + 1,"),
        ("side = 33\nk[(n // side + 1, m // side + 1), (side, side)]", SQUARE, "side = 16"),
        (
            "side = 33\na = ones(side)\nk[1, (side, side)]",
            SQUARE,
            "k[((side + 15) // 16, (side + 15) // 16), (16, 16)]",
        ),
        ("dim3 b(T, T); k<<<1, b>>>", remedies.FlattenBlock("k"), "dim3 b(T * T);"),
        ("k[1, (4, 4)]", remedies.ResizeBlock("k", Dim3(4, 4), (Size(8, "T"), Size(8, "T"))), "k[1, (T, T)]"),
    ],
)
def test_the_edit_is_made_where_the_number_is_worked_out(code, remedy, patched):
    assert patched in written(code, remedy)


def test_a_size_of_the_data_is_not_changed_to_make_a_power_of_two():
    remedy = remedies.RetuneBlock("k", Dim3(20), Dim3(32))
    assert written("k<<<1, n>>>", remedy) == ""
    assert "int t = 32;" in written("int t = 20; k<<<1, t, t * sizeof(float)>>>", remedy)


def test_names_that_are_defined_by_each_other_end():
    assert written("#define A B\n#define B A\nk<<<A, T>>>", SHORT)
