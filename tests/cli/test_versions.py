import re
import tomllib
from pathlib import Path

import pytest

testing = pytest.importorskip("typer.testing")
from threadviz import cli  # noqa: E402 - they need Typer
from threadviz.cli import versions  # noqa: E402 - they need Typer

ROOT = Path(__file__).parents[2]


def pretend(monkeypatch, **installed):
    monkeypatch.setattr(versions, "installed_version", {"numba": "0.68.1", "libclang": "18.1.1", **installed}.get)


def test_pip_is_given_the_same_bounds():
    dependencies = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {package + bounds for package, bounds in versions.SUPPORTED.items()} <= set(dependencies)


@pytest.mark.parametrize("pins", ["constraints.txt", ".ci/colab.txt"])
def test_the_tested_versions_are_within_them(pins, monkeypatch):
    pinned = dict(re.findall(r"(?m)^([\w-]+)==(\S+)", (ROOT / pins).read_text()))
    monkeypatch.setattr(versions, "installed_version", pinned.get)
    assert versions.unsupported() == {}


@pytest.mark.parametrize(
    ("package", "version"),
    [("numba", "0.61.0"), ("numba", "0.69.0"), ("numba", "0.69.0rc1"), ("libclang", "19.1.0"), ("libclang", None)],
)
def test_other_versions_are_not(package, version, monkeypatch):
    pretend(monkeypatch, **{package: version})
    assert versions.unsupported() == {package: version}


def test_doctor_says_what_to_install(monkeypatch):
    pretend(monkeypatch, numba="0.70.0")
    output = testing.CliRunner().invoke(cli.app, ["doctor"]).output
    assert "numba 0.70.0 is outside the supported versions" in output
    assert re.search(r"pip install .numba>=0\.61\.2,<0\.69.\n", output)
    assert "needs libclang" not in output


def test_the_private_names_of_libclang_still_mean_what_they_did():
    pytest.importorskip("clang")
    from clang import cindex

    from threadviz.frontends.cuda_c.parsing import libclang

    unit = cindex.Index.create().parse("a.cpp", unsaved_files=[("a.cpp", "int a = 6 << 2;")])
    (variable,) = unit.cursor.get_children()
    shift = libclang.initializer(variable)
    assert (libclang.kind(variable), libclang.printed(variable)) == (libclang.Kind.VARIABLE, "int a = 6 << 2")
    assert (libclang.operator(shift), libclang.evaluate(shift)) == ("<<", 24)
