import ast
import linecache
import os
import runpy
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

import threadviz as tv
from threadviz.frontends.python import read_python

SOURCE = "from numba import cuda\n\n@cuda.jit\ndef fill(out):\n    out[cuda.grid(1)] = 1\n"


def load(path, text, encoding="utf-8"):
    path.write_bytes(text.encode(encoding))
    return runpy.run_path(str(path))["fill"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SOURCE, "utf-8-sig"),
        (SOURCE.replace("\n", "\r\n"), "utf-8"),
        (SOURCE.replace("    ", "\t").rstrip(), "utf-8"),
        (SOURCE.replace("cuda\n\n", "cuda  # é\n\f\n"), "utf-8"),
        (f"# coding: latin-1\n{SOURCE}".replace("\n\n", "  # é\n"), "latin-1"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, lower, text, encoding):
    (site,) = [s for s in lower(load(tmp_path / "k.py", text, encoding), np.zeros(1)).sites if s.op == "write"]
    assert (site.text, site.span.quote()) == ("out[cuda.grid(1)]", "  5 | out[cuda.grid(1)] = 1")


def test_a_cell_is_compiled_statement_by_statement(monkeypatch):
    monkeypatch.setitem(linecache.cache, "<cell 1>", (len(SOURCE), None, SOURCE.splitlines(keepends=True), "<cell 1>"))
    namespace = {}
    for statement in ast.parse(SOURCE).body:
        exec(compile(ast.Module([statement], []), "<cell 1>", "exec"), namespace)
    source = read_python(namespace["fill"])
    assert (source.name, source.parameters, source.listing.first_line) == ("fill", ("out",), 3)
    assert source.listing.text == "@cuda.jit\ndef fill(out):\n    out[cuda.grid(1)] = 1"


@pytest.mark.parametrize(
    "edited", [SOURCE.replace("= 1", "= 2"), f"\n{SOURCE}", SOURCE[:30], SOURCE.replace("=", "+=")]
)
def test_a_file_that_has_changed_is_not_trusted(tmp_path, edited):
    kernel = load(tmp_path / "k.py", SOURCE)
    (tmp_path / "k.py").write_text(edited)
    with pytest.raises(tv.KernelError, match="has changed"):
        read_python(kernel)


def test_a_reloaded_file_is_read_again(tmp_path):
    read_python(load(tmp_path / "k.py", SOURCE))
    assert read_python(load(tmp_path / "k.py", SOURCE.replace("= 1", "= 22"))).listing.text.endswith("= 22")


def test_kernels_without_source():
    namespace = {}
    exec(SOURCE, namespace)
    for kernel, words in (namespace["fill"], "no source"), (len, "no source"), (7, "int"), (lambda a: a, "lambda"):
        with pytest.raises(tv.KernelError, match=words):
            read_python(kernel)


def test_source_over_the_limit(monkeypatch):
    @cuda.jit
    def kernel(out):
        out[0] = 1

    monkeypatch.setattr(tv.limits, "source_bytes", 20)
    with pytest.raises(tv.LimitError, match="source_bytes"):
        read_python(kernel)


def test_the_simulators_kernels_are_traced_and_give_its_values(tmp_path):
    script = tmp_path / "simulated.py"
    script.write_text(
        "import numpy as np, threadviz as tv\n"
        "from numba import cuda\n"
        "@cuda.jit(device=True)\n"
        "def mirror(i):\n"
        "    return cuda.blockDim.x - 1 - i\n"
        "@cuda.jit\n"
        "def flip(a):\n"
        "    tile = cuda.shared.array(4, np.int64)\n"
        "    tile[cuda.threadIdx.x] = a[cuda.grid(1)]\n"
        "    cuda.syncthreads()\n"
        "    a[cuda.grid(1)] = tile[mirror(cuda.threadIdx.x)]\n"
        "a = np.arange(8)\n"
        "print(tv.trace(flip, 2, 4, (a,))['a'].values)\n"
        "flip[2, 4](a)\n"
        "print(a)\n"
    )
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    done = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True, timeout=120)
    assert done.stdout == "[3 2 1 0 7 6 5 4]\n" * 2, done.stderr
