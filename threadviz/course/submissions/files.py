"""Reads a student's file. One in Python is run as an import would run it, up to where its own tests begin."""

import __future__

import ast
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np

from threadviz.course.submissions.in_python import emulating, failure
from threadviz.frontends.cuda_c.headers import program_source
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.python.files import explained
from threadviz.guessing.cells import python_in
from threadviz.model.errors import KernelError
from threadviz.programs.build import is_script, read_text
from threadviz.programs.emulate.configuration import Configuration
from threadviz.programs.emulate.modules import Sources
from threadviz.programs.emulate.sessions import Session
from threadviz.programs.journal import Journal
from threadviz.programs.tally import by_words

_MODULE = "submission"
_DEFINITIONS = (ast.FunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom, ast.Assign, ast.AnnAssign)


class PythonFile(NamedTuple):
    names: dict[str, Any]
    """What it defines. The functions that it only imports are left out."""
    text: str


class _TestsBeginError(BaseException):
    """The file launches a kernel. Its own `except Exception` must not catch this."""


class _NoLaunches(Session):
    nests = True

    @contextmanager
    def launching(self, kernel: str, configuration: Configuration) -> Iterator[None]:
        raise _TestsBeginError
        yield


def read_file(path: Path) -> Source | PythonFile:
    text = read_text(path)
    if not text.strip():
        raise KernelError("The file is empty.")
    return _run_python(python_in(text), str(path.absolute())) if is_script(path) else program_source(text, path, ())


def _run_python(text: str, filename: str) -> PythonFile:
    names: dict[str, Any] = {"__name__": _MODULE, "__file__": filename}
    # What a file sets for itself, such as NUMBA_ENABLE_CUDASIM, must not change how its kernels are traced.
    with emulating(_NoLaunches(Journal(by_words))), patch.dict(os.environ), np.errstate(), warnings.catch_warnings():
        statements = iter(_statements(text, filename))
        try:
            for statement in statements:
                _execute(statement, names)
        except (_TestsBeginError, SystemExit) as stop:
            if getattr(stop, "code", None):
                raise failure("The file", stop, filename) from None
            _define_the_rest(statements if isinstance(stop, _TestsBeginError) else iter(()), names)
        except Exception as error:  # the student's own statements
            raise failure("The file", error, filename) from error
    own = {name: value for name, value in names.items() if getattr(value, "__module__", None) == _MODULE}
    return PythonFile(own, text)


def _statements(text: str, filename: str) -> list[ast.stmt]:
    try:
        Sources({filename: text}).compile(filename)  # which also leaves the text where kernels are read from
    except SyntaxError as error:
        raise KernelError(f"Python cannot read line {error.lineno}: {explained(error)}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise KernelError(f"Python cannot read the file: {error}.") from None
    return ast.parse(text).body


def _execute(statement: ast.stmt, names: dict[str, Any]) -> None:
    flags = __future__.annotations.compiler_flag
    exec(compile(ast.Module([statement], []), names["__file__"], "exec", flags, dont_inherit=True), names)


def _define_the_rest(statements: Iterator[ast.stmt], names: dict[str, Any]) -> None:
    """A test may be far too large to trace, so none is run. What needs its results then fails, and is left out."""
    for statement in statements:
        if isinstance(statement, _DEFINITIONS):
            try:
                _execute(statement, names)
            except (Exception, _TestsBeginError):
                continue
