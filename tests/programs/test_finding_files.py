"""A fault is reported in the file that it lies in, at that file's own line."""

import json
import linecache
import runpy

import numpy as np
import pytest
from typer.testing import CliRunner

import threadviz as tv
from threadviz.api.editing import edited_kernel
from threadviz.cli import app
from threadviz.frontends.cuda_c.headers import program_source
from threadviz.frontends.cuda_c.module import Module

MAIN = """#include "parts/fill.cuh"
__global__ void k(int *a) { a[threadIdx.x + 1] += 0; fill(a); }
int main() { int *a; cudaMalloc(&a, 8); k<<<1, 2>>>(a); peek(a); }
"""
HEADER = """#pragma once
__device__ void fill(int *a) { a[threadIdx.x + 8] = 1; }
int peek(int *a) { return a[0]; }
"""
PYTHON = """from numba import cuda
def fill(a):
    a[cuda.grid(1)] = 1
"""


def written(folder, header=HEADER, main=MAIN):
    (folder / "parts").mkdir()
    (folder / "parts" / "fill.cuh").write_text(header)
    (folder / "main.cu").write_text(main)
    return folder / "main.cu"


@pytest.fixture(scope="module")
def main(tmp_path_factory):
    return written(tmp_path_factory.mktemp("program"))


def test_findings_have_their_own_files_and_lines(main):
    header, errors = (
        str(main.parent / "parts" / "fill.cuh"),
        [f for f in tv.run(main).findings if f.severity == "error"],
    )
    found = {(finding.kind, finding.file, finding.line): finding for finding in errors}
    assert {("invalid-pointer", header, 3), ("out-of-bounds", header, 2), ("out-of-bounds", str(main), 2)} <= set(found)
    assert "(line 3 of `parts/fill.cuh`)" in found["invalid-pointer", header, 3].message
    stray = found["out-of-bounds", header, 2]
    assert (stray.count, "(line 2 of `parts/fill.cuh`)" in stray.message) == (2, True)
    assert stray == tv.Finding("out-of-bounds", "error", "a", 2, 2, stray.message, stray.hint)


def test_the_command_names_the_file(main):
    text = CliRunner().invoke(app, ["check", str(main)]).stdout
    assert "parts/fill.cuh:2: error (out-of-bounds)" in text
    assert "main.cu:2: error (out-of-bounds)" in text
    assert "  3 | int peek(int *a) { return a[0]; }" in text
    first = json.loads(CliRunner().invoke(app, ["check", "--json", str(main)]).stdout)["findings"][0]
    assert (first["file"], first["line"]) == (str(main.parent / "parts" / "fill.cuh"), 3)


def test_the_explorer_marks_the_line_in_each_file(main):
    pytest.importorskip("ipywidgets")
    explorer = tv.explore(tv.run(main, backend="cpu"), backend="cpu")
    pending, editors = [explorer], []
    while pending:
        widget = pending.pop()
        pending += getattr(widget, "children", ())
        editors += [widget] if "tv-editor" in widget._dom_classes else []
    explorer.close()
    shown = editors[0].shown
    assert (shown["title"], shown["marks"]["2"]) == ("main.cu", "tv-error")
    assert "<b>parts/fill.cuh</b>" in shown["others"]
    assert ["tv-error" in row for row in shown["others"].split('<div class="tv-line')[1:]] == [False, True, False]


@pytest.mark.parametrize(
    ("line", "error", "message"),
    [
        ("__device__ void fill(int *a) { b = 1; }", tv.KernelError, r"parts/fill.cuh:2:32: error.*\n    2 \| __device"),
        ("__device__ void fill(int *a) { clock(); }", tv.UnsupportedError, "Line 2 of `parts/fill.cuh` uses"),
        ("__device__ void g(); __device__ void fill(int *a) { g(); }", tv.KernelError, "Line 2 of `parts/fill.cuh`"),
        ("__device__ void fill(int *a) { fill(a); }", tv.UnsupportedError, "Line 2 of `parts/fill.cuh` uses"),
        ("__device__ void fill(int *a) { *a = [] {}; }", tv.KernelError, r"lambda at parts/fill.cuh:2:"),
        ('#include "../../other.h"', tv.KernelError, "Line 2 of `parts/fill.cuh` names"),
    ],
)
def test_an_error_in_a_header_counts_in_it(tmp_path, line, error, message):
    with pytest.raises(error, match=message) as caught:
        tv.run(written(tmp_path, HEADER.replace(HEADER.split("\n")[1], line)))
    assert caught.value.line == 2
    assert "included from" not in str(caught.value)


def test_an_edited_kernel_keeps_its_headers(main):
    kernel = Module(program_source(MAIN, main, ()))["k"]
    edited = edited_kernel("#include <cstdio>\n" + MAIN.replace("a[threadIdx.x + 1] += 0;", ""), kernel)
    first = tv.trace(edited, 1, 2, (np.zeros(2, np.int32),)).findings[0]
    assert (first.file, first.line) == (str(main.parent / "parts" / "fill.cuh"), 2)


def test_python_gives_its_file_and_a_cell_or_a_string_none(tmp_path, monkeypatch):
    def file_of(kernel):
        return tv.trace(kernel, 1, 3, (np.zeros(2, np.int32),)).findings[0].file

    for path in (tmp_path / "one.py", tmp_path / "two.py"):
        path.write_text(PYTHON)
        assert file_of(runpy.run_path(str(path))["fill"]) == str(path)
    cell, names = str(tmp_path / "ipykernel_1" / "2.py"), {}
    monkeypatch.setitem(linecache.cache, cell, (len(PYTHON), None, PYTHON.splitlines(keepends=True), cell))
    exec(compile(PYTHON, cell, "exec"), names)
    assert file_of(names["fill"]) is None
    assert file_of(tv.cuda_c("__global__ void k(int *a) { a[threadIdx.x] = 1; }")["k"]) is None
