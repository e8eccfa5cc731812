import numpy as np
from numba import cuda

COLS = 7


def notes(kernel):
    return [
        (site.op, site.detail, site.text, [site.text[start:end] for start, end in site.operands])
        for site in kernel.sites
        if site.op in ("assign", "branch", "index")
    ]


def test_notes_mark_the_leaves_of_each_expression(lower):
    def kernel(m):
        x, größe = cuda.grid(1), cuda.threadIdx.y
        at = größe * COLS + min(x, len(m))
        if at < m.shape[0] and m[at] > 0:
            at += m[x + 1]
        # fmt: off
        while (at  # a comment
               > 0):
            at = 0
        # fmt: on

    assert notes(lower(kernel, np.zeros(1, int))) == [
        ("assign", "x", "blockIdx.x * blockDim.x + threadIdx.x", ["blockIdx.x", "blockDim.x", "threadIdx.x"]),
        ("assign", "größe", "cuda.threadIdx.y", ["cuda.threadIdx.y"]),
        ("assign", "at", "größe * COLS + min(x, len(m))", ["größe", "COLS", "x", "len(m)"]),
        ("branch", "", "at < m.shape[0] and m[at] > 0", ["at", "m.shape[0]", "at"]),
        ("index", "m", "x + 1", ["x"]),
        ("assign", "at", "at + m[x + 1]", ["at", "m[x + 1]"]),
        ("branch", "", "at > 0", ["at"]),
        ("assign", "at", "0", []),
    ]


def test_the_body_holds_none_of_the_users_text(lower):
    def kernel(secret_array):
        secret_number = secret_array[0]
        print("secret words", secret_number)
        assert secret_number, "secret message"

    assert "secret" not in repr(lower(kernel, np.zeros(1)).body)
