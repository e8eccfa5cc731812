"""Finds a function's source, and proves that it is the source of the code that would run."""

import ast
import dis
import inspect
import linecache
import textwrap
import warnings
import weakref
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType

from threadviz.frontends.python.files import require_decodable
from threadviz.model.errors import KernelError
from threadviz.model.limits import require_within
from threadviz.model.source import Columns, Listing, Span, file_of

_NAMING_OPCODES = {*dis.hasname, *dis.haslocal, *dis.hasfree, *dis.hasconst, *dis.hascompare, dis.opmap["BINARY_OP"]}


@dataclass(frozen=True, eq=False)
class Definition:
    """A function's `def`. It holds no reference to the function, so that caches can be weak."""

    code: CodeType
    tree: ast.FunctionDef
    listing: Listing
    lines: tuple[str, ...]
    """Of the whole file or cell."""
    assignments: Counter[str]
    """How many places assign each local variable. One is a promise that a constant or a view can stand in for it."""
    changed_midway: frozenset[str]
    """The targets of `:=`, which can change in the middle of an expression."""

    def text(self, node: ast.expr) -> str:
        """The user's own spelling, unless it takes several lines."""
        if node.lineno != node.end_lineno:
            return ast.unparse(node)
        return self.lines[node.lineno - 1].encode()[node.col_offset : node.end_col_offset].decode()

    def span(self, node: ast.expr | ast.stmt) -> Span:
        end_line = node.end_lineno or node.lineno
        start, end = self._column(node.lineno, node.col_offset), self._column(end_line, node.end_col_offset or 0)
        return Span(self.listing, node.lineno, Columns(start, end_line, end))

    def _column(self, line: int, offset: int) -> int:
        """The characters before `offset`, which counts UTF-8 bytes as Python's parser does."""
        return len(self.lines[line - 1].encode()[:offset].decode())


def python_function(candidate: object) -> FunctionType | None:
    """The function itself, or the one behind any of Numba's dispatchers."""
    function = candidate if isinstance(candidate, FunctionType) else getattr(candidate, "py_func", None)
    return function if isinstance(function, FunctionType) else None


_definitions: weakref.WeakKeyDictionary[FunctionType, Definition] = weakref.WeakKeyDictionary()


def read_definition(function: FunctionType) -> Definition:
    """Once read, it is kept: a trace can run again after its file has been edited, or its script has been run anew."""
    known = _definitions.get(function)
    if known is None or known.code != function.__code__:
        known = _definitions[function] = _find_definition(function)
    return known


def _find_definition(function: FunctionType) -> Definition:
    code = function.__code__
    if code.co_name == "<lambda>":
        raise KernelError("A lambda cannot be traced. Write the function with `def`.")
    last_line = max((line or 0 for _, _, line in code.co_lines()), default=0)
    found = False
    for lines in _sources(function):
        found = True
        size = len("".join(lines[code.co_firstlineno - 1 : last_line]).encode())
        require_within("source_bytes", size, f"The source of `{code.co_name}` has {{}} bytes")
        if definition := _matching_definition(code, "".join(lines), file_of(code)):
            return definition
    if found:
        raise KernelError(
            f"The source of `{code.co_name}` has changed since it was defined, so its lines would not match what runs. "
            "Run its cell again, or reload its module."
        )
    with suppress(OSError):
        require_decodable(Path(code.co_filename))
    raise KernelError(
        f"`{code.co_name}` has no source to read. Define it in a file or in a notebook cell of its own, "
        "not through `exec`, a cell magic such as `%%time`, or the plain Python prompt."
    )


def _sources(function: FunctionType) -> Iterator[list[str]]:
    """The text that Python remembers, which may be older than the file, and then the file as it is now."""
    if lines := linecache.getlines(function.__code__.co_filename, function.__globals__):
        yield lines
    with suppress(OSError):
        yield inspect.findsource(function.__code__)[0]


@lru_cache(maxsize=256)
def _matching_definition(code: CodeType, text: str, file: str | None) -> Definition | None:
    """The definition in a file's text that compiles to the function's code.

    `file` is part of the cache's key, since the same function in two files has equal code.
    """
    with warnings.catch_warnings(), suppress(SyntaxError, ValueError):
        warnings.simplefilter("ignore")  # Python gave them when it first compiled this
        module = _parse(text)
        for statement in module.body:
            if _first_line(statement) <= code.co_firstlineno <= (statement.end_lineno or 0):
                tree = next((node for node in ast.walk(statement) if _defines(node, code)), None)
                # A notebook compiles each statement alone, which gives other bytecode than a module does.
                if isinstance(tree, ast.FunctionDef) and any(
                    _same_code(code, compiled, tree)
                    for body in ([statement], module.body)
                    for compiled in _compile(body)
                ):
                    return _definition(code, tree, tuple(text.split("\n")), file)
    return None


@lru_cache(maxsize=4)
def _parse(text: str) -> ast.Module:
    return ast.parse(text)


def _first_line(node: ast.stmt) -> int:
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _defines(node: ast.AST, code: CodeType) -> bool:
    if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
        return False
    if (node.name, _first_line(node)) != (code.co_name, code.co_firstlineno):
        return False
    if isinstance(node, ast.AsyncFunctionDef):
        raise KernelError(f"`{node.name}` is an `async def`, which cannot be a kernel.", line=node.lineno)
    return True


def _compile(body: list[ast.stmt]) -> Iterator[CodeType]:
    """Every code object in these statements. Nothing is run."""
    flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    pending = [compile(ast.Module(body, []), "<kernel>", "exec", flags, dont_inherit=True)]
    while pending:
        yield (code := pending.pop())
        pending += [each for each in code.co_consts if isinstance(each, CodeType)]


def _same_code(code: CodeType, compiled: CodeType, tree: ast.FunctionDef) -> bool:
    if (compiled.co_name, compiled.co_firstlineno) != (code.co_name, code.co_firstlineno):
        return False
    if not any(name.startswith("@py") for name in code.co_names):
        return code == compiled.replace(co_flags=code.co_flags)
    # pytest has rewritten the asserts, so only the other lines can be compared.
    asserts = [node for node in ast.walk(tree) if isinstance(node, ast.Assert)]
    skipped = {line for node in asserts for line in range(node.lineno, (node.end_lineno or 0) + 1)}
    return _mentions(code, skipped) == _mentions(compiled, skipped)


def _mentions(code: CodeType, skipped: set[int]) -> set[str]:
    """The names, constants and operators on each line."""
    return {
        f"{each.positions.lineno} {each.argval!r}"
        for each in dis.get_instructions(code)
        if each.opcode in _NAMING_OPCODES and each.argval is not None
        if each.positions and each.positions.lineno not in skipped
    }


def _definition(code: CodeType, tree: ast.FunctionDef, lines: tuple[str, ...], file: str | None) -> Definition:
    first = _first_line(tree)
    listing = Listing(tree.name, textwrap.dedent("\n".join(lines[first - 1 : tree.end_lineno])), first, file)
    assignments = Counter(node.arg for node in ast.walk(tree.args) if isinstance(node, ast.arg))
    changed_midway = set()
    for node in (node for statement in tree.body for node in ast.walk(statement)):
        match node:
            case ast.Name(name, ast.Store()):
                assignments[name] += 1
            case ast.AugAssign(ast.Name(name)):
                assignments[name] += 1
            case ast.NamedExpr(ast.Name(name)):
                assignments[name] += 1
                changed_midway.add(name)
    return Definition(code, tree, listing, lines, assignments, frozenset(changed_midway))
