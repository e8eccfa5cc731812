"""The three kinds of answer to an exercise, and how each takes its place in the exercise's problem."""

import ast
import inspect
import linecache
import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from hashlib import sha256
from os import PathLike
from pathlib import Path
from types import FunctionType
from typing import Any, Literal

from numba import cuda

from threadviz.analysis.result import Result
from threadviz.analysis.wording.words import joined_code, sides
from threadviz.api.problem import Problem
from threadviz.api.problem_spec import evaluate, run_problem, spec_of
from threadviz.api.running import read_kernel
from threadviz.course.attempt import OneLaunch, Reading
from threadviz.course.case import Case
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.python.definition import python_function, read_definition
from threadviz.model.errors import KernelError
from threadviz.model.kernel import KernelSource
from threadviz.model.launch import Dim3, as_dim3, rank
from threadviz.model.limits import require_within

LauncherRule = Literal["refused", "allowed", "required"]
"""Whether a kernel may come with a host function that launches it."""

Judge = Callable[[Result], bool]
"""Whether a run meets all that the exercise asks of one."""


class Answer(ABC):
    """What an exercise asks for. Whatever is wrong with an answer is raised as a `ThreadvizError`."""

    def __init__(self, problem: Problem, launcher_rule: LauncherRule = "refused") -> None:
        self.problem, self.launcher_rule = problem, launcher_rule

    @abstractmethod
    def instructions(self, *, in_browser: bool = False) -> str:
        """The form of an answer, in a few sentences. A browser takes only Python, and no launcher."""

    @abstractmethod
    def read(self, answer: Any) -> Any:
        """The answer as `apply` takes it."""

    @abstractmethod
    def apply(self, answer: Any, case: Case) -> Case: ...

    def readings(self, answer: Any, pictured: Case) -> list[Reading]:
        """The ways to run whatever `Exercise.check` is given, the likeliest first. `pictured` is one of the cases."""
        return [OneLaunch(partial(self.apply, self.read(answer)))]

    def objection(self, result: Result, passes: Judge) -> str | None:
        """What is wrong with an answer whose run `passes`, as a clause that can follow "but"."""
        return None


class LaunchAnswer(Answer):
    def instructions(self, *, in_browser: bool = False) -> str:
        return f"Answer with a function `launch({', '.join(self.problem.sizes or ())})` that returns `grid, block`."

    def read(self, answer: Any) -> Any:
        if isinstance(answer, PathLike):
            answer = _function_in_file(Path(answer), "launch")
        if not isinstance(answer, tuple | list) and (not callable(answer) or hasattr(answer, "py_func")):
            raise KernelError(f"This exercise asks for a launch. {self.instructions()}")
        return answer

    def apply(self, answer: Any, case: Case) -> Case:
        launch = evaluate("the launch", answer, case.sizes)
        if not isinstance(launch, tuple | list) or len(launch) != 2:
            raise KernelError(f"A launch is a grid and a block, such as `3, 8` or `(3, 2), (4, 4)`, not `{launch!r}`.")
        return Case.of(case.exercise, case.sizes, (as_dim3(launch[0], "grid"), launch[1]))

    def objection(self, result: Result, passes: Judge) -> str | None:
        """Why a launch is too large to be a right answer, or None.

        With a guard in the kernel, one huge grid would otherwise be right for every size.
        """
        given, problem = result.launch.grid, spec_of(result, Problem)
        least = _least_grid(given, lambda grid: passes(run_problem(problem, grid, backend=result.backend)))
        if least == given:
            return None
        axes = rank(given)
        enough = least.x if axes == 1 else tuple(least[:axes])
        return f"the grid has blocks to spare: {enough} would do"


class KernelAnswer(Answer):
    def instructions(self, *, in_browser: bool = False) -> str:
        case = Case.of(self.problem, dict(self.problem.sizes or {}))
        parameters, arrays = ", ".join(case.parameters), {name: case.values[name] for name in case.array_names}
        said = [f"Answer with a kernel, in Python{'' if in_browser else ' or CUDA C'}, that takes `({parameters})`."]
        if not in_browser and (spare := [name for name in case.sizes if name not in case.parameters]):
            said.append(f"In C it may add {joined_code(spare)} after those.")
        dtypes = sorted({str(each.dtype) for each in arrays.values()})
        said.append(f"The arrays hold {joined_code(dtypes) if dtypes else 'nothing'}.")
        for contents, names in ("is junk", case.problem.unset), ("are zeros", case.zeroed):
            if names:
                said.append(f"At the start, there {contents} in {joined_code(names)}.")
        if self.launcher_rule == "required":
            said.append(f"Add a host function {case.launcher} that launches it.")
        elif self.launcher_rule == "allowed" and not in_browser:
            said.append(f"It is run in blocks of {sides(case.block)}, unless you add a host function {case.launcher}.")
        return " ".join(said)

    def read(self, answer: Any) -> Any:
        if not isinstance(answer, KernelSource) and python_function(answer) is None:
            raise KernelError(f"A value of type {type(answer).__name__} is no kernel. {self.instructions()}")
        return read_kernel(answer)

    def apply(self, answer: Any, case: Case) -> Case:
        return case.with_kernel(answer)

    def readings(self, answer: Any, pictured: Case) -> list[Reading]:
        if isinstance(answer, str) and "global" not in answer:
            raise KernelError("Text is read as CUDA C, and this has no `__global__`. Pass a Python kernel itself.")
        if _may_have_host_code(answer):
            from threadviz.course.submissions.readings import readings_of  # a browser cannot import these
            from threadviz.course.submissions.sources import submission_of

            if submission := submission_of(answer):
                chosen = answer if isinstance(answer, KernelSource) else None
                return readings_of(submission, pictured, self.launcher_rule, chosen)
        kernel = self.read(answer)
        if self.launcher_rule == "required":
            raise KernelError(f"This is only a kernel, and the exercise needs its launcher. {self.instructions()}")
        return [OneLaunch(partial(self.apply, kernel), pictured.remark_on_order(kernel))]


class IndexAnswer(KernelAnswer):
    """A whole kernel in C is taken too, since C text cannot be called from a kernel in Python."""

    def __init__(self, problem: Problem, launcher_rule: LauncherRule = "refused") -> None:
        super().__init__(problem, launcher_rule)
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

    def instructions(self, *, in_browser: bool = False) -> str:
        if self.starter is None:
            return "Answer with an expression for `INDEX`, as text."
        return f"Answer with a function `index({self._parameters})` that returns the thread's place in the array."

    @property
    def _parameters(self) -> str:
        return ", ".join(inspect.signature(self.starter).parameters) if self.starter else ""

    def readings(self, answer: Any, pictured: Case) -> list[Reading]:
        if isinstance(answer, PathLike) and Path(answer).suffix.lower() == ".py":
            answer = _function_in_file(Path(answer), "index")
        if isinstance(answer, KernelSource | Module | PathLike) or (isinstance(answer, str) and "{" in answer):
            return super().readings(answer, pictured)
        return Answer.readings(self, answer, pictured)

    def read(self, answer: Any) -> Any:
        if isinstance(answer, KernelSource):
            return answer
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


ASKED: dict[str, type[Answer]] = {"kernel": KernelAnswer, "launch": LaunchAnswer, "index": IndexAnswer}


def _may_have_host_code(answer: Any) -> bool:
    """Whether an answer is a text, a file, a kernel from a text with a launch, or a function that is not jitted."""
    if isinstance(answer, KernelSource):
        return answer.language == "c" and re.search(r"<<\s*<|cudaLaunch", answer.listing.text) is not None
    return isinstance(answer, str | Module | PathLike | FunctionType)


def _function_in_file(path: Path, name: str) -> Any:
    """The function of this name in a Python file, or else its only one. A file in C has none."""
    from threadviz.course.submissions.files import PythonFile, read_file  # a browser cannot import this

    file = read_file(path)
    names = file.names if isinstance(file, PythonFile) else {}
    functions = {key: value for key, value in names.items() if python_function(value)}
    if name not in functions and len(functions) != 1:
        raise KernelError(f"The answer must be a Python file with a function `{name}`.")
    return functions.get(name) or next(iter(functions.values()))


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
