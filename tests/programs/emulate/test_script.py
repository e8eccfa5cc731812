"""A script's surroundings: its own modules, its standard streams and its file."""

import importlib
import io
import os
import py_compile
import sys
from contextlib import redirect_stderr, redirect_stdout

import numpy as np
import pytest

import threadviz as tv
from threadviz.api.unwrapping import result_of
from threadviz.cli.export_source import export_file

KERNELS = "from numba import cuda\n@cuda.jit\ndef fill(out):\n    out[cuda.grid(1)] = {}\n"
MAIN = "import numpy as np\nfrom kernels import fill\nout = np.zeros(4)\nfill[1, 4](out)\nprint(out[0])\n"


def write(folder, files):
    """Every file gets the same time, as if all edits came within one tick of the clock. Gives the last one's path."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        os.utime(path, (1e9, 1e9))
    return path


def output(folder, text):
    return tv.run(write(folder, {"main.py": text})).output


@pytest.mark.parametrize(
    ("helper", "others", "statement"),
    [
        ("helper.py", {}, "import helper"),
        ("package/helper.py", {"package/__init__.py": ""}, "from package import helper"),
        ("bare/deep/helper.py", {}, "from bare.deep import helper"),
        ("../common/helper.py", {}, "import sys; sys.path.append(sys.path[0] + '/../common'); import helper"),
    ],
)
def test_each_run_reads_its_own_modules(tmp_path, helper, others, statement):
    printed = []
    for value, student in enumerate(["first", "second", "first"]):
        main = write(tmp_path / student, {**others, "main.py": f"{statement}\nprint(helper.VALUE)"})
        path = write(main.parent, {helper: f"VALUE = {value}"})
        if value == 0:
            py_compile.compile(str(path))
        printed.append(tv.run(main).output)
    assert printed == ["0\n", "1\n", "2\n"]
    assert not {"helper", "package", "bare"} & set(sys.modules)


def test_an_edited_kernel_runs_and_the_earlier_trace_keeps_its_own(tmp_path):
    first, second = (tv.run(write(tmp_path, {"kernels.py": KERNELS.format(n), "main.py": MAIN})) for n in (1, 2))
    assert (first.output, second.output) == ("1.0\n", "2.0\n")
    assert [access.value for access in first.traces[0].accesses("out", 0)] == [1]
    kernel = result_of(first.traces[0]).request.source
    assert tv.trace(kernel, 1, 1, (np.zeros(1, np.int8),))["out"].values[0] == 1


@pytest.mark.parametrize("place", ["teacher", "site-packages"])
def test_the_callers_module_of_the_same_name_is_set_aside(tmp_path, monkeypatch, place):
    monkeypatch.syspath_prepend(write(tmp_path / place, {"settings.py": "VALUE = 'caller'"}).parent)
    monkeypatch.setitem(sys.modules, "settings", callers := importlib.import_module("settings"))
    main = write(tmp_path / "student", {"settings.py": "VALUE = 'own'", "main.py": "from settings import *\n1 / VALUE"})
    with pytest.raises(tv.KernelError, match="TypeError"):
        tv.run(main)
    assert output(main.parent, "import settings; print(settings.VALUE)") == "own\n"
    assert sys.modules.pop("settings") is callers


def test_a_library_below_the_scripts_folder_stays_loaded(tmp_path, monkeypatch):
    library = write(tmp_path, {".venv/lib/site-packages/chatty.py": "print('loading')"})
    monkeypatch.syspath_prepend(library.parent)
    assert [output(tmp_path, "import chatty") for _ in range(2)] == ["loading\n", ""]
    del sys.modules["chatty"]


def test_export_reads_each_scripts_own_modules(tmp_path):
    for value in (1, 2):
        main = write(tmp_path / str(value), {"kernels.py": KERNELS.format(value) + f"print({value})", "main.py": MAIN})
        with redirect_stdout(io.StringIO()) as printed:
            export_file(str(main), tmp_path / "out.json", [], None, "cpu")
        assert printed.getvalue() == f"{value}\n{value}.0\n"


@pytest.mark.parametrize(
    "statements",
    [
        "sys.stdout.reconfigure(encoding='utf-8', line_buffering=True); print('é')",
        "sys.stdout.reconfigure(encoding='cp1252'); print('é')",
        "for byte in 'é\\n'.encode(): sys.stdout.buffer.write(bytes([byte]))",
        "sys.stdout = io.TextIOWrapper(sys.stdout.buffer, 'utf-8', newline=''); print('é')",
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach(), 'utf-8', newline=''); print('é')",
        "sys.stdout = os.fdopen(sys.stdout.fileno(), 'w', encoding='utf-8', newline=''); print('é')",
        "os.write(sys.stdout.fileno(), 'é'.encode()); print()",
        "sys.stdout = io.StringIO(); print('hidden'); sys.stdout = sys.__stdout__; print('é')",
        "sys.stdin.reconfigure(encoding='utf-8'); print('é' + sys.stdin.buffer.read().decode()); sys.stdout.close()",
    ],
)
def test_the_standard_streams_are_real_text_streams(tmp_path, statements):
    before = sys.stdin, sys.stdout, sys.__stdout__
    assert output(tmp_path, f"import io, os, sys\nprint('a', flush=True)\n{statements}") == "a\né\n"
    assert (sys.stdin, sys.stdout, sys.__stdout__) == before


def test_a_notebooks_standard_error_gets_the_same_methods(tmp_path):
    with redirect_stderr(io.StringIO()) as printed:
        output(tmp_path, "import sys; sys.stderr.reconfigure(errors='replace'); sys.stderr.buffer.write(b'oops')")
    assert printed.getvalue() == "oops"


@pytest.mark.parametrize(("start", "encoding"), [("# coding: latin-1\n", "latin-1"), ("", "utf-8-sig")])
def test_a_coding_line_or_a_byte_order_mark_is_followed(tmp_path, start, encoding):
    text = start + KERNELS.format("1  # Größe") + MAIN.replace("from kernels import fill", "print('ß')")
    assert output(tmp_path, text.encode(encoding)) == "ß\n1.0\n"


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"main.py": "# Größe\nprint(1)".encode("latin-1")}, "main.py is not UTF-8"),
        ({"kernels.py": KERNELS.format("1  # ß").encode("latin-1"), "main.py": MAIN}, "(?i)utf-8"),
        ({"main.py": "%%writefile main.py\nprint(1)"}, "`%%writefile` is a notebook's command"),
        ({"main.py": "import sys\n!nvidia-smi"}, "line 2.*`!nvidia-smi` is a notebook's command"),
        ({"main.py": "```python\nprint(1)\n```\n"}, "Markdown fence"),
        ({"main.py": "Here is the code:\n```\nprint(1)\n```\nIt prints one.\n"}, "Markdown fence"),
        ({"main.py": " 1  import sys\n 2\n 3  print(1)"}, "line numbers"),
        ({"main.py": ">>> print(1)"}, "prompt"),
        ({"kernels.py": "1 import sys", "main.py": MAIN}, "line 2.*In kernels.py, line 1.*line numbers"),
        ({"main.py": "x = 1\nif x\n    pass"}, r"expected ':'\n  2 \| if x"),
    ],
)
def test_a_file_that_is_not_python_is_told_why(tmp_path, files, words):
    with pytest.raises(tv.KernelError, match=words):
        tv.run(write(tmp_path, files))


@pytest.mark.parametrize(
    ("launch", "kind"),
    [("fill(out)", "invalid-launch"), ("fill[4](out)", "invalid-launch"), ("copy[1, 4](out, out)", "partial-copy")],
)
def test_a_fault_of_the_launch_itself_is_reported_at_its_line(tmp_path, launch, kind):
    copy = "@cuda.jit\ndef copy(out, source):\n    out[cuda.grid(1)] = source[cuda.grid(1)] + 1\n"
    main = f"import numpy as np\nfrom kernels import *\nout = np.zeros(4)\n{launch}"
    run = tv.run(write(tmp_path, {"kernels.py": KERNELS.format(1) + copy, "main.py": main}))
    assert [(found.kind, found.line) for found in run.findings] == [(kind, 4)]
