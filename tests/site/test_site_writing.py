"""`threadviz site`, with a runtime that is a few bytes. The browser tests have the real one."""

import gzip
import io
import zipfile

import pytest
from typer.testing import CliRunner

from threadviz.cli import app
from threadviz.model.errors import ThreadvizError
from threadviz.site import downloads, runtime, writing
from threadviz.site.sources import entries_for

PROBLEM = """
import numpy as np
import threadviz as tv
from numba import cuda

def fill(out):
    out[cuda.grid(1)] = 1

problem = tv.Problem(fill, 2, 4, lambda n: (np.zeros(n),), sizes={"n": 9}, name="</title><b>Mine")
"""
C_INDEX = """
kernel = tv.cuda_c("__global__ void k(double *out) { out[INDEX] = 1; }")["k"]
task = tv.Problem(kernel, 1, 4, lambda n: (np.zeros(n),), sizes={"n": 4}, expect={"out": 1}, constants={"INDEX": "0"})
exercise = tv.Exercise(task, asks="index")
"""
LARGE_CASE = """
task = tv.Problem(fill, 1, 4, lambda n: (np.zeros(n),), sizes={"n": 4}, expect={"out": 1})
exercise = tv.Exercise(task, sizes={"n": [4, 100_000]})
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "contents", lambda *_: b"")
    monkeypatch.setattr(writing, "runtime_parts", lambda *_: {"wasm": b"wasm"})
    (tmp_path / "course").mkdir()
    monkeypatch.chdir(tmp_path)
    return lambda *sources: CliRunner().invoke(app, ["site", "public", *sources])


def slugs(*sources):
    return [entry.slug for entry in entries_for(sources)]


def test_pages_are_named_after_their_sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "a.py", "b.py", "week #1.py", "index.py":
        (tmp_path / name).touch()
    assert slugs("scan", "round-up", "scan", "week #1.py", "a.py:blur") == ["scan", "round-up", "week-1", "blur"]
    assert slugs("a.py:task", "b.py:Task", "a.py:index") == ["a-task", "b-Task", "a-index"]
    assert {"index-1d", "round-up"} < set(slugs())
    for source, said in ("index.py", "Two pages"), ("c.py", "no file"), ("scna", "neither"):
        with pytest.raises(ThreadvizError, match=said):
            entries_for([source])


def test_a_script_is_published_with_what_it_reads_and_no_more(site, tmp_path):
    for name, text in {"helper.py": "N = 9", "data.txt": "1", "answers.py": "secret"}.items():
        (tmp_path / "course" / name).write_text(text)
    (tmp_path / "course/lesson.py").write_text(f"import helper\nopen('data.txt').close()\n{PROBLEM}", "utf-8-sig")
    result = site("course/lesson.py", "scan")
    assert "lesson.html publishes data.txt, helper.py, lesson.py\n" in result.output
    assert sorted(path.name for path in tmp_path.glob("public/*.html")) == ["index.html", "lesson.html", "scan.html"]
    page = (tmp_path / "public/lesson.html").read_text()
    assert page == (tmp_path / "public/index.html").read_text()
    assert "1 of the 9 elements" in page
    assert "<b>Mine" not in page
    (course,) = (gzip.decompress(path.read_bytes()) for path in tmp_path.glob("public/*/course-*.bin"))
    assert [name for name in zipfile.ZipFile(io.BytesIO(course)).namelist() if "/" in name] == [
        f"0/{name}" for name in ("data.txt", "helper.py", "lesson.py")
    ]
    assert str(tmp_path).encode() not in course


@pytest.mark.parametrize(
    ("more", "said"),
    [
        ("import matplotlib", "line 10: ModuleNotFoundError: A page has NumPy and the standard library, but no `matp"),
        ("cuda.to_device(np.ones(2))", "`cuda.to_device` needs Numba"),
        ("open('../elsewhere.txt')", "only the files in the script's own folder"),
        ("del problem", "has no Problem, Exercise or trace"),
        ("import os; os._exit(3)", "process that was loading the sources ended"),
        (C_INDEX, "The answer to this exercise is a macro"),
        (LARGE_CASE, "Its case {'n': 100000} is too large"),
    ],
    ids=lambda text: text.split()[0],
)
def test_what_a_page_could_not_run_is_refused_and_nothing_is_written(site, tmp_path, more, said):
    (tmp_path / "elsewhere.txt").touch()
    (tmp_path / "course/lesson.py").write_text(PROBLEM + more)
    result = site("course/lesson.py")
    assert (result.exit_code, said in result.output) == (2, True), result.output
    assert not (tmp_path / "public").exists()


def test_the_files_of_other_sizes_are_published_and_a_page_that_opens_on_an_error_is_warned_of(site, tmp_path):
    (tmp_path / "course/10.txt").touch()
    (tmp_path / "course/lesson.py").write_text(PROBLEM.replace("np.zeros(n)", "np.zeros(len(open(f'{n}.txt').read()))"))
    assert "publishes 10.txt, lesson.py\nWarning: lesson.html opens on a launch that" in site("course/lesson.py").output


@pytest.mark.parametrize("source", ["scan", "lesson.py"])
def test_a_source_is_not_taken_for_the_folder(site, source):
    assert f"{source} is no folder" in CliRunner().invoke(app, ["site", source, "round-up"]).output


def test_only_its_own_pages_are_replaced(site, tmp_path):
    assert [site("index-1d").exit_code for _ in range(2)] == [0, 0]
    (tmp_path / "public/index.html").write_text("my own")
    assert "was not made by `threadviz site`" in site("index-1d").output
    assert (tmp_path / "public/index.html").read_text() == "my own"


def test_the_packages_have_their_licences_and_no_answers():
    names = dict(runtime._packages())
    assert {"threadviz/gallery/scan.cu", "threadviz/export/static/patch.html", "jinja2/__init__.py"} < names.keys()
    assert sum("LICENSE" in name for name in names) == 3
    assert "threadviz/course/solutions.py" not in names
