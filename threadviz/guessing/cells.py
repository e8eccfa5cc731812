"""The kernels in a notebook cell, each with a proposal."""

import ast
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from threadviz.api.editing import cleaned, language_of, python_kernels
from threadviz.api.running import read_kernel
from threadviz.frontends.cuda_c import cuda_c
from threadviz.frontends.cuda_c.kernel import CKernel
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.python.kernel import PythonSource
from threadviz.guessing.c_usage import c_usage
from threadviz.guessing.guess import propose
from threadviz.guessing.proposal import Proposal
from threadviz.guessing.python_usage import python_usage
from threadviz.model.errors import KernelError, LimitError, ThreadvizError

# What the name of an undefined macro, or of a template's number, says about its value.
_SMALL_COUNT = re.compile(r"RADIUS|CHANNELS|MASK|KERNEL|FILTER|^R$")
_TILE_SIDE = re.compile(r"tile|block|tpb|thread|bs|dim", re.IGNORECASE)
_UNEVEN_SIDE = 10  # ends inside a block. A kernel with shared tiles may rely on whole ones


def proposals_in(text: str, names: Mapping[str, Any]) -> dict[str, Proposal | ThreadvizError]:
    """For each kernel in a cell, its proposal or why it has none. Python sees `names`, and lines count as in `text`."""
    text = cleaned(text)
    makers: dict[str, Callable[[], Proposal]]
    if language_of(text, "c") == "python":
        kernels = kernels_in_cell(text, names)
        makers = {name: partial(proposal_for, kernel) for name, kernel in kernels.items()}
    elif re.search(r"global|[{;]", text):
        module = cuda_c(text)
        makers = {name: partial(_proposal_by_name, module, name, text) for name in module}
    else:
        raise KernelError("The cell has no kernel. Write one in CUDA C with `__global__`, or in Python with `def`.")
    found: dict[str, Proposal | ThreadvizError] = {}
    for name, make in makers.items():
        try:
            found[name] = make()
        except ThreadvizError as error:
            found[name] = error
    return found


def kernels_in_cell(text: str, names: Mapping[str, Any]) -> dict[str, Any]:
    """The kernels in a cell of Python. Only the statements that they need are run."""
    return python_kernels(_without_host_code(textwrap.dedent(text)), names)


def _without_host_code(text: str) -> str:
    """The text with blank lines for the statements that no kernel needs, such as launches, which would want a GPU."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text  # `python_kernels` says what is wrong
    functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
    jitted = [each for each in functions if any("jit" in ast.unparse(decorator) for decorator in each.decorator_list)]
    kept: list[ast.stmt] = list(jitted or functions)
    for statement in kept:  # the list grows as it is read
        needed = _names_needed(statement) | {"*"}  # a `from module import *` may define anything
        kept += [other for other in statements if other not in kept and _names_defined(other) & needed]
    lines = {number for statement in kept for number in _line_numbers(statement)}
    return "\n".join(line if number in lines else "" for number, line in enumerate(text.split("\n"), 1))


def _names(node: ast.AST, context: type[ast.expr_context]) -> set[str]:
    """The names that a node loads, or those that it stores."""
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}


def _names_needed(statement: ast.stmt) -> set[str]:
    """The global names that a top-level statement reads."""
    own = {each.arg for each in ast.walk(statement) if isinstance(each, ast.arg)}
    if isinstance(statement, ast.FunctionDef):
        own |= _names(statement, ast.Store)
    return _names(statement, ast.Load) - own


def _names_defined(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    return _names(statement, ast.Store)


def _line_numbers(statement: ast.stmt) -> range:
    first = min(node.lineno for node in (statement, *getattr(statement, "decorator_list", ())))
    return range(first, (statement.end_lineno or first) + 1)


def proposal_for(kernel: Any) -> Proposal:
    """The guess for one kernel, in either language."""
    source = read_kernel(kernel)
    try:
        if isinstance(source, PythonSource):
            return propose(source, python_usage(source), macros={})
        if not isinstance(source, CKernel):
            raise KernelError(f"`{source.name}` cannot be read.")
        if source.deduces_types:
            return _proposal_by_name(Module(source.source), source.name, source.listing.text)
        return _c_proposal(source, source.listing.text)
    except RecursionError:
        raise LimitError(f"`{source.name}` is nested too deeply to guess its arguments.") from None


def _proposal_by_name(module: Module, name: str, text: str) -> Proposal:
    template = module.signatures[name].template
    if template is not None:
        name = f"{name}<{', '.join(_template_argument(each, text) for each in template)}>"
    return proposal_for(module[name])


def _c_proposal(kernel: CKernel, text: str) -> Proposal:
    macros: dict[str, int] = {}
    while True:
        parsed = kernel.parsed(macros)
        if not parsed.error:
            break
        # Only capitals are taken for a macro that was left behind. Anything else is more likely a slip.
        missing = set(re.findall(r"undeclared identifier '([A-Z][A-Z\d_]*)'", str(parsed.error))) - macros.keys()
        if not missing:
            message = re.sub(r"\nIf `\w+` is a macro.*", "", str(parsed.error))  # a cell has no `constants`
            raise type(parsed.error)(message, line=parsed.error.line)
        macros |= {macro: _macro_value(macro, text) for macro in sorted(missing)}
    assert parsed.function is not None
    found = c_usage(parsed.function)
    if parsed.launch_bound:
        found.usage.most_threads = min(found.usage.most_threads, parsed.launch_bound)
    return propose(kernel, found, macros)


def _template_argument(name: str, text: str) -> str:
    is_type = re.search(rf"\b(typename|class)\s+{name}\b", text)
    return "float" if is_type else str(_macro_value(name, text))


def _macro_value(name: str, text: str) -> int:
    """A value for a macro that the source `text` uses and does not define: a tile, or else the side of the data."""
    if _SMALL_COUNT.search(name):
        return 3
    in_2d = re.search(r"Idx\s*\.\s*y", text)
    tile_side = 8 if in_2d else 64  # a block has 64 threads either way
    if _TILE_SIDE.search(name):
        return tile_side
    return _UNEVEN_SIDE if in_2d and "__shared__" not in text else 2 * tile_side
