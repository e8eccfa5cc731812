"""The kernels in a notebook cell, each with a proposal."""

import ast
import re
import textwrap
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from threadviz.api.editing import language_of, python_kernels
from threadviz.api.trace import read_kernel
from threadviz.frontends.cuda_c import cuda_c
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.python.kernel import PythonSource
from threadviz.guessing.c_usage import c_usage
from threadviz.guessing.guess import propose
from threadviz.guessing.proposal import Proposal
from threadviz.guessing.python_usage import python_usage
from threadviz.model.errors import KernelError, LimitError, ThreadvizError
from threadviz.model.limits import require_within

_TILE = r".*(tile|block|tpb|thread|bs|dim).*"


def proposals_in(text: str, names: Mapping[str, Any]) -> dict[str, Proposal | ThreadvizError]:
    """For each kernel, its proposal or why it has none. Python sees `names`, and lines count as in `text`."""
    require_within("source_bytes", len(text.encode(errors="replace")), "The source has {} bytes")
    text = re.sub(r"\r\n?", "\n", text).replace("\ufeff", "")
    makers: dict[str, Callable[[], Proposal]]
    if language_of(text, "c") == "python":
        kernels = python_kernels(_without_host_code(textwrap.dedent(text)), names)
        makers = {name: partial(_python_proposal, kernel) for name, kernel in kernels.items()}
    elif re.search(r"global|[{;]", text):
        module = cuda_c(text)
        makers = {name: partial(_c_proposal, module, name, text) for name in module}
    else:
        raise KernelError("The cell has no kernel. Write one in CUDA C with `__global__`, or in Python with `def`.")
    found: dict[str, Proposal | ThreadvizError] = {}
    for name, make in makers.items():
        try:
            found[name] = make()
        except ThreadvizError as error:
            found[name] = error
        except RecursionError:
            found[name] = LimitError(f"`{name}` is nested too deeply to guess its arguments.")
    return found


def _without_host_code(text: str) -> str:
    """Blanks the statements that no kernel needs, such as copies and launches, which would want a GPU."""
    try:
        statements = ast.parse(text).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return text  # `python_kernels` says what is wrong

    def mentioned(node: ast.AST, context: type) -> set[str]:
        return {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, context)}

    functions = [each for each in statements if isinstance(each, ast.FunctionDef)]
    kept: list[ast.stmt] = [*(each for each in functions if "jit" in ast.unparse(ast.Tuple(each.decorator_list)))]
    kept = kept or [*functions]
    needed: set[str] = set()
    for statement in kept:  # it grows
        own = {each.arg for each in ast.walk(statement) if isinstance(each, ast.arg)}
        own |= mentioned(statement, ast.Store) if statement in functions else set()
        needed |= mentioned(statement, ast.Load) - own
        for other in statements:
            defines = {other.name} if isinstance(other, ast.FunctionDef | ast.ClassDef) else mentioned(other, ast.Store)
            if isinstance(other, ast.Import | ast.ImportFrom):
                defines = {(alias.asname or alias.name).partition(".")[0] for alias in other.names}
            if other not in kept and defines & (needed | {"*"}):
                kept.append(other)
    first = {each: min(part.lineno for part in (each, *getattr(each, "decorator_list", ()))) for each in kept}
    lines = {line for each in kept for line in range(first[each], (each.end_lineno or 0) + 1)}
    return "\n".join(line if number in lines else "" for number, line in enumerate(text.split("\n"), 1))


def _python_proposal(kernel: Any) -> Proposal:
    source = read_kernel(kernel)
    assert isinstance(source, PythonSource)
    return propose(source, *python_usage(source), {})


def _c_proposal(module: Module, name: str, text: str) -> Proposal:
    template = module._unit.signatures[name].template
    if template is not None:
        numbers = [each for each in template if not re.search(rf"\b(typename|class)\s+{each}\b", text)]
        values = [str(_macro(each, text)) if each in numbers else "float" for each in template]
        name = f"{name}<{', '.join(values)}>"
    kernel = module[name]
    macros: dict[str, int] = {}
    while (reading := kernel._read(kernel.name, tuple((n, str(v)) for n, v in sorted(macros.items())))[1]).error:
        # Only capitals are taken for a macro that was left behind. Anything else is more likely a slip.
        missing = set(re.findall(r"undeclared identifier '([A-Z][A-Z\d_]*)'", str(reading.error))) - macros.keys()
        if not missing:
            said = re.sub(r"\nIf `\w+` is a macro.*", "", str(reading.error))
            raise type(reading.error)(said, line=reading.error.line)
        macros |= {each: _macro(each, text) for each in sorted(missing)}
    assert reading.function is not None
    usage, names = c_usage(reading.function)
    if reading.launch_bound:
        usage.most_threads = min(usage.most_threads, reading.launch_bound)
    return propose(kernel, usage, names, macros)


def _macro(name: str, text: str) -> int:
    flat = not re.search(r"threadIdx\s*\.\s*y", text)
    if re.search(r"RADIUS|CHANNELS|MASK|KERNEL|FILTER|^R$", name):
        return 3
    if re.fullmatch(_TILE, name, re.IGNORECASE):
        return 64 if flat else 8
    return 128 if flat else 16
