"""The three kinds of answer to an exercise, and how each takes its place in the exercise's problem."""

import ast
import inspect
import linecache
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from hashlib import sha256
from typing import Any

from numba import cuda

from threadviz.analysis.result import Result
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import evaluate, run_problem
from threadviz.api.running import read_kernel
from threadviz.course.case import Case
from threadviz.frontends.cuda_c import cuda_c
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.python.definition import python_function, read_definition
from threadviz.model.errors import KernelError
from threadviz.model.kernel import KernelSource
from threadviz.model.launch import Dim3, as_dim3, rank
from threadviz.model.limits import require_within

_LANGUAGES = "Python or CUDA C"

Judge = Callable[[Result], bool]
"""Whether a run meets all that the exercise asks of one."""


class Answer(ABC):
    """What an exercise asks for. Whatever is wrong with an answer is raised as a `ThreadvizError`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    @abstractmethod
    def instructions(self, languages: str = _LANGUAGES) -> str:
        """The form of an answer, in a sentence. `languages` are those that a kernel may be in."""

    @abstractmethod
    def read(self, answer: Any) -> Any:
        """The answer as `apply` takes it."""

    @abstractmethod
    def apply(self, answer: Any, case: Case) -> Case: ...

    def objection(self, case: Case, result: Result, passes: Judge) -> str | None:
        """What is wrong with an answer whose run `passes`, as a clause that can follow "but"."""
        return None


class LaunchAnswer(Answer):
    def instructions(self, languages: str = _LANGUAGES) -> str:
        return f"Answer with a function `launch({', '.join(self.problem.sizes or ())})` that returns `grid, block`."

    def read(self, answer: Any) -> Any:
        if not isinstance(answer, tuple | list) and (not callable(answer) or hasattr(answer, "py_func")):
            raise KernelError(f"This exercise asks for a launch. {self.instructions()}")
        return answer

    def apply(self, answer: Any, case: Case) -> Case:
        launch = evaluate("the launch", answer, case.sizes)
        if not isinstance(launch, tuple | list) or len(launch) != 2:
            raise KernelError(f"A launch is a grid and a block, such as `3, 8` or `(3, 2), (4, 4)`, not `{launch!r}`.")
        return Case.of(case.exercise, case.sizes, (as_dim3(launch[0], "grid"), launch[1]))

    def objection(self, case: Case, result: Result, passes: Judge) -> str | None:
        """Why a launch is too large to be a right answer, or None.

        With a guard in the kernel, one huge grid would otherwise be right for every size.
        """
        given = result.launch.grid
        least = _least_grid(given, lambda grid: passes(run_problem(case.problem, grid, backend=result.backend)))
        if least == given:
            return None
        axes = rank(given)
        enough = least.x if axes == 1 else tuple(least[:axes])
        return f"the grid has blocks to spare: {enough} would do"


class KernelAnswer(Answer):
    def instructions(self, languages: str = _LANGUAGES) -> str:
        parameters = ", ".join(read_kernel(self.problem.kernel).parameters)
        arguments = Case.of(self.problem, dict(self.problem.sizes or {})).problem.args
        types = " and ".join(sorted({f"`{each.dtype}`" for each in arguments if getattr(each, "ndim", 0)}))
        return f"Answer with a kernel, in {languages}, that takes `({parameters})`. The arrays hold {types}."

    def read(self, answer: Any) -> Any:
        if isinstance(answer, str) and "global" not in answer:
            raise KernelError("Text is read as CUDA C, and this has no `__global__`. Pass a Python kernel itself.")
        answer = cuda_c(answer) if isinstance(answer, str) else answer
        if isinstance(answer, Module):
            names = list(answer)
            answer = answer[names[0] if len(names) == 1 else read_kernel(self.problem.kernel).name]
        if not isinstance(answer, KernelSource) and python_function(answer) is None:
            raise KernelError(f"A value of type {type(answer).__name__} is no kernel. {self.instructions()}")
        return read_kernel(answer)

    def apply(self, answer: Any, case: Case) -> Case:
        """Parameters match by position. Further ones are named after sizes, since a C pointer has no length."""
        problem, own = case.problem, read_kernel(case.problem.kernel).parameters
        further = answer.parameters[len(own) :]
        if len(answer.parameters) < len(own) or not set(further) <= set(case.sizes):
            spare = " or ".join(f"`{name}`" for name in case.sizes if name not in own)
            wrong = f"`{answer.name}` takes ({', '.join(answer.parameters)}), and should take ({', '.join(own)})."
            raise KernelError(f"{wrong} After those it may take {spare}." if spare else wrong)
        words = set(re.findall(r"\w+", answer.listing.text))
        answered = case.changed(
            kernel=answer,
            args=(*problem.args, *(case.sizes[name] for name in further)),
            constants={name: value for name, value in (problem.constants or {}).items() if name in words},
        )
        # Arrays that are arguments match by position too, and the others by name.
        arrays = list(answered.lowered_arrays())
        names = {name: name for name in arrays} | dict(zip(case.argument_names(), arrays, strict=False))
        return answered.changed(
            allow=_renamed_rules(problem.allow, names),
            # No entry of `expect` is dropped, so an answer that lacks the array fails.
            expect={names.get(name, name): value for name, value in problem.expect.items()},
            unset=_renamed(problem.unset, names),
            widths=_renamed(problem.widths, names),
            copied_bytes=_renamed(problem.copied_bytes, names),
        )


class IndexAnswer(KernelAnswer):
    """A whole kernel in C is taken too, since C text cannot be called from a kernel in Python."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        function = python_function(problem.kernel)
        if function is None:
            self.starter = None
            """The function `index` that the kernel calls. A kernel in C has none."""
            found = re.search(r"\bINDEX\b", read_kernel(problem.kernel).listing.text) is not None
        else:
            outside = inspect.getclosurevars(function)
            self.starter = python_function({**outside.globals, **outside.nonlocals}.get("index"))
            found = self.starter is not None
        if not found:
            raise KernelError("To ask for an index, the kernel must call a function `index`, or use a macro `INDEX`.")

    def instructions(self, languages: str = _LANGUAGES) -> str:
        if self.starter is None:
            return "Answer with an expression for `INDEX`, as text."
        return f"Answer with a function `index({self._parameters})` that returns the thread's place in the array."

    @property
    def _parameters(self) -> str:
        return ", ".join(inspect.signature(self.starter).parameters) if self.starter else ""

    def read(self, answer: Any) -> Any:
        if isinstance(answer, KernelSource | Module) or (isinstance(answer, str) and "{" in answer):
            return super().read(answer)
        if isinstance(answer, str):
            require_within("source_bytes", len(answer), "The index has {} characters")
            text = " ".join(answer.split()).removesuffix(";")
            if self.starter is None:
                return {"INDEX": f"({text})"}
            answer = _as_function(text, self._parameters)
        if self.starter is None or (function := python_function(answer)) is None:
            raise KernelError(f"This exercise asks for an index. {self.instructions()}")
        if not any(isinstance(node, ast.Return) for node in ast.walk(read_definition(function).tree)):
            raise KernelError(f"`{function.__name__}` has no `return`.")  # else `out[None]` would fill the array
        return {"index": cuda.jit(device=True)(function) if function is answer else answer}

    def apply(self, answer: Any, case: Case) -> Case:
        if isinstance(answer, KernelSource):
            return super().apply(answer, case)
        return case.changed(constants={**(case.problem.constants or {}), **answer})


ASKED: dict[str, Callable[[Problem], Answer]] = {"kernel": KernelAnswer, "launch": LaunchAnswer, "index": IndexAnswer}


def _least_grid(grid: Dim3, passes: Callable[[Dim3], bool]) -> Dim3:
    """Shrink a grid that passes, to one that passes and would fail with a block fewer along any axis."""
    for axis, blocks in grid._asdict().items():
        if blocks > 1 and passes(grid._replace(**{axis: blocks - 1})):
            failing, passing = 0, blocks - 1
            while passing - failing > 1:
                middle = (failing + passing) // 2
                if passes(grid._replace(**{axis: middle})):
                    passing = middle
                else:
                    failing = middle
            return _least_grid(grid._replace(**{axis: passing}), passes)
    return grid


def _renamed(by_array: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """Entries for the starter's shared arrays are dropped, unless the answer has arrays of those names."""
    return {names[name]: value for name, value in by_array.items() if name in names}


def _renamed_rules(rules: Iterable[str | tuple[str, str]], names: Mapping[str, str]) -> list[str | tuple[str, str]]:
    """The same for the rules of `allow`."""
    kept = (rule for rule in rules if isinstance(rule, str) or rule[1] in names)
    return [rule if isinstance(rule, str) else (rule[0], names[rule[1]]) for rule in kept]


def _as_function(expression: str, parameters: str) -> Any:
    """`def index(...): return expression`, in which `threadIdx` and its like need no `cuda.` before them."""
    text = f"def index({parameters}):\n    return {expression}\n"
    filename = f"<index {sha256(text.encode(errors='replace')).hexdigest()[:16]}>"
    try:
        ast.parse(expression, mode="eval")  # so that the text is one expression, and defining the function runs none
        code = compile(text, filename, "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise KernelError(f"The index is not a Python expression: {getattr(error, 'msg', error)}.") from None
    linecache.cache[filename] = len(text), None, text.splitlines(keepends=True), filename
    names = {"cuda": cuda, **{name: getattr(cuda, name) for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")}}
    exec(code, names)
    return names["index"]
