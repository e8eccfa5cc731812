"""A kernel as the source of one Python function that a backend compiles and calls for every thread."""

import ast
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba import types

from threadviz.instrument import access, events, layout, library, memory, requests, scheduler, values
from threadviz.instrument.atomics import atomic_update
from threadviz.instrument.cache import unique_name
from threadviz.instrument.jitable import numba_type
from threadviz.instrument.rewrite import Build, Rewriter, calls, has_waits
from threadviz.model.errors import KernelError
from threadviz.model.kernel import Kernel, Site, Space
from threadviz.model.source import Span

FILE_NAME = "<threadviz kernel>"
THREAD_ARGUMENTS = (numba_type(layout.Thread), *[types.int64] * 6)  # t, then threadIdx and blockIdx

_INDICES = {
    "lane": "t.rank & 31",
    **{f"{name}_{axis}": f"{name[0]}{axis}" for name in ("thread", "block") for axis in "xyz"},
    **{f"block_dim_{axis}": f"fixed(t.table + {layout.BLOCK_X + n * layout.WORD})" for n, axis in enumerate("xyz")},
    **{f"grid_dim_{axis}": f"fixed(t.table + {layout.GRID_X + n * layout.WORD})" for n, axis in enumerate("xyz")},
}
_GLOBALS: dict[str, Any] = {
    **{name: value for module in (memory, values, events, access, scheduler) for name, value in vars(module).items()},
    **{name: getattr(types, name) for name in ("bool_", "float32", "float64", "complex64", "complex128")},
    **{f"{sign}int{bits}": getattr(types, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)},
    "join": requests.join,
    "mix": requests.mix,
    "rng_state": types.NumberClass(types.UniTuple(types.uint64, 2)),
    **library.NAMES,
}


@dataclass(frozen=True, eq=False)
class Program:
    kernel: Kernel
    source: str
    """Defines `thread`. It can be printed, and two programs with the same source compile to the same code."""
    origins: dict[int, Span]
    """The user's line for each line of `source`."""
    sites: tuple[Site, ...]
    """By the numbers that `source` uses."""
    build: Build
    atomics: dict[str, Any]
    waits: bool
    ordered: bool
    """Whether barriers or syncwarps can order accesses, so that stored-to arrays need order words."""
    fences: bool
    loaded: frozenset[int]
    stored: frozenset[int]
    """The handles of the arrays that it may load from, and store to. Only they get records."""

    @property
    def scratch(self) -> bool:
        """Whether a block needs a slot."""
        return self.waits or any(array.space in (Space.SHARED, Space.LOCAL) for array in self.kernel.arrays)

    def function(self, **names: Any) -> Callable[..., Any]:
        namespace = {**_GLOBALS, **self.atomics, **names}
        exec(compile(self.source, FILE_NAME, "exec"), namespace)
        function: Callable[..., Any] = namespace["thread"]
        function.__qualname__ = unique_name("thread", self.source)
        return function

    def compile_error(self, error: Exception) -> KernelError:
        """Numba's complaint about the generated code, as one about the user's line."""
        text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
        numbers = re.findall(rf"{FILE_NAME}\"?(?:, line | \()(\d+)", text)
        span = next((self.origins[int(n)] for n in numbers if int(n) in self.origins), None)
        if span is None:
            return KernelError(f"`{self.kernel.name}` does not compile: {_reason(text)}.")
        message = f"`{self.kernel.name}` does not compile, at {self.kernel.where(span)}: {_reason(text)}."
        return KernelError(f"{message}\n{span.quote()}", line=span.line)


def _reason(text: str) -> str:
    """The part of a Numba error that is about the user's values."""
    text = re.sub(r"Literal\[(\w+)\]\([^)]*\)", r"\1", text)
    if ours := re.search(r"TypingError: ((?:a value of|an index must|only ).*)", text):
        return ours[1]
    if call := re.search(r">>> (?:<\w+ )?([\w.]+)[^(\n]*\((.*)\)", text):
        return f"`{call[1]}` does not work on ({call[2]})"
    if clash := re.search(r"Cannot unify (.*?) and (.*?) for", text):
        return f"one variable is given both a {clash[1]} and a {clash[2]}"
    lines = [line.strip() for line in text.splitlines() if line.strip() and not line.startswith("Failed in")]
    return re.sub(r"'?\$?\bv\d+[\w.]*'?", "a variable", lines[0] if lines else "unknown error").rstrip(".")


def _reachable(body: ast.AST, operations: tuple[str, ...], everything: frozenset[int]) -> frozenset[int]:
    """The arrays that these operations may touch, following handles through plain copies."""
    sources: dict[str, list[ast.expr | None]] = defaultdict(list)
    copies = {n.targets[0]: n.value for n in ast.walk(body) if isinstance(n, ast.Assign) and len(n.targets) == 1}
    for node in ast.walk(body):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            sources[node.id].append(copies.get(node))
    pending: list[ast.expr | None] = [arguments[1] for name, arguments in calls(body) if name in operations]
    found = set()
    while pending:
        match pending.pop():
            case ast.Constant(int(handle)):
                found.add(handle)
            case ast.Name(name):
                pending += sources.pop(name, [])
            case _:
                return everything
    return frozenset(found)


def instrument(kernel: Kernel, wait: str, build: Build = "plain") -> Program:
    """Build the program. `wait` is the backend's statement for a thread to wait until its round is settled."""
    body = ast.parse(kernel.body)
    used = {name for name, _ in calls(body)}
    handles = frozenset(array.handle for array in kernel.arrays)
    loaded, stored = _reachable(body, ("load",), handles), _reachable(body, ("store", "atomic"), handles)
    waits = has_waits(body) or build == "interleaved"

    rewriter = Rewriter(kernel, wait, build, ordered=bool(used & {"barrier", "syncwarp"}))
    statements = rewriter.rewrite(body)
    names = {node.id for statement in statements for node in ast.walk(statement) if isinstance(node, ast.Name)}
    prologue = [f"{name} = cast({value}, int32)" for name, value in _INDICES.items() if name in names]
    if waits:  # Numba drops a `yield` that nothing reaches, and would then not make a generator
        prologue.append(f"if t.rank < 0:\n        {wait}")
    head = "\n    ".join(["def thread(t, tx, ty, tz, bx, by, bz):", "steps = 0", "checkpoint = 1", *prologue])
    module = ast.parse(head)
    function = module.body[0]
    assert isinstance(function, ast.FunctionDef)
    function.body += statements
    source = ast.unparse(ast.fix_missing_locations(module))

    ours = {node for statement in statements for node in ast.walk(statement)}
    pairs = zip(_statements(module), _statements(ast.parse(source)), strict=True)
    origins = {new.lineno: kernel.origins[old.lineno - 1] for old, new in pairs if old in ours}
    return Program(
        kernel,
        source,
        origins,
        tuple(_site(kernel, meaning) for meaning in rewriter.sites),
        build,
        atomics={name: atomic_update(*kind) for name, kind in rewriter.atomics.items()},
        waits=waits,
        ordered=rewriter.ordered,
        fences="fence" in used,
        loaded=loaded,
        stored=stored,
    )


def _statements(tree: ast.AST) -> list[ast.stmt]:
    return [node for node in ast.walk(tree) if isinstance(node, ast.stmt)]


def _site(kernel: Kernel, meaning: int | ast.stmt | Span) -> Site:
    if isinstance(meaning, int):
        return kernel.sites[meaning]
    return (
        Site("line", meaning, "") if isinstance(meaning, Span) else Site("loop", kernel.origins[meaning.lineno - 1], "")
    )
