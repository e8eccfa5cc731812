"""A submission in Python: the functions of a file, or one launcher from a notebook."""

import ast
import inspect
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FunctionType
from typing import Any
from unittest.mock import patch

import numpy as np
from numba import cuda

from threadviz.api.jit import Jitted, closure_values
from threadviz.api.running import read_kernel
from threadviz.course.case import LAUNCHER
from threadviz.course.submissions.submission import (
    Call,
    CallJournal,
    Launcher,
    Parameter,
    Submission,
    reached,
)
from threadviz.frontends.python.definition import python_function, read_definition
from threadviz.guessing.host.launches import python_launches
from threadviz.guessing.host.values import HostLaunch
from threadviz.model.errors import KernelError, ThreadvizError
from threadviz.model.kernel import KernelSource
from threadviz.programs.emulate import arrays, emulation
from threadviz.programs.emulate.callers import caller_is
from threadviz.programs.emulate.sessions import Session, as_unset

_COPIES = frozenset({"to_device", "copy_to_host", "copy_to_device"})


class PythonSubmission(Submission):
    """`names` are what it defines, and `text` is that of its file, if it has one."""

    def __init__(self, names: Mapping[str, Any], text: str = "") -> None:
        self._names, self.code = names, text
        plain = {name: value for name, value in names.items() if isinstance(value, FunctionType)}
        self.launchers = [_launcher(name, each) for name, each in plain.items() if name == LAUNCHER or launches(each)]
        self.has_launch = any(map(_is_launch, ast.walk(ast.parse(text))))
        jitted = {name: value for name, value in names.items() if _is_kernel(value)}
        kernels = jitted or {name: each for name, each in plain.items() if not launches(each)}
        self.kernels = {name: _parameter_names(each) for name, each in kernels.items()}

    def kernel(self, name: str, launch: HostLaunch | None) -> KernelSource:
        return read_kernel(self._names[name])

    def _launches_in(self, code: str) -> list[HostLaunch]:
        return python_launches(code, {})

    def memories(self, launcher: Launcher) -> list[bool]:
        return [True, False] if _COPIES & launcher.mentions else [False, True]

    def run(self, call: Call, journal: CallJournal) -> int:
        function, values = self._names[call.launcher.name], dict(call.values)
        memory = {name: value.copy("K") for name, value in values.items() if isinstance(value, np.ndarray)}
        for name, array in memory.items():
            if name in call.unset:
                as_unset(array, "cuda.device_array")
            values[name] = array if call.on_host else arrays.DeviceNDArray(array)
        with emulating(_CallSession(journal)):
            try:
                returned = function(**values)
            except (Exception, SystemExit) as error:  # the student's own statements
                raise failure(f"`{function.__name__}`", error, function.__code__.co_filename) from error
        results = returned if isinstance(returned, tuple) else (returned,)
        journal.returned = [arrays.memory_of(each) for each in results if _holds_numbers(each)]
        for array in (*memory.values(), *journal.returned):
            journal.taken_by_caller(array)
        return 0


class _CallSession(Session):
    nests = True

    def __init__(self, journal: CallJournal) -> None:
        super().__init__(journal)
        self.backend = journal.backend


@contextmanager
def emulating(session: Session) -> Iterator[None]:
    """Emulation for a session, which also gets the launches of the kernels that Numba itself has made."""
    numbas_kernel = type(cuda.jit(_no_work))  # threadviz's own calls always get Numba's decorator
    numbas_subscript = numbas_kernel.__getitem__
    twins: dict[Any, Any] = {}

    def twin(kernel: Any) -> Any:
        return twins.get(kernel) or twins.setdefault(kernel, emulation.emulated_twin(kernel))

    def subscript(kernel: Any, launch: Any) -> Any:
        if caller_is("threadviz.backends"):  # where there is a GPU, the trace itself launches kernels
            return numbas_subscript(kernel, launch)
        return twin(kernel)[launch]

    def forall(kernel: Any, *args: Any, **kwargs: Any) -> Any:
        return twin(kernel).forall(*args, **kwargs)

    with patch.multiple(numbas_kernel, __getitem__=subscript, forall=forall):
        emulation.begin(session)
        try:
            yield
        finally:
            emulation.end(session)


def failure(subject: str, error: BaseException, filename: str) -> ThreadvizError:
    """The error that tells of an exception in the student's code, which is in the file of this name."""
    lines = [line for frame, line in traceback.walk_tb(error.__traceback__) if frame.f_code.co_filename == filename]
    place = f" on line {lines[-1]}" if lines else ""
    if isinstance(error, ThreadvizError):
        return type(error)(f"{subject} fails{place}. {error}")
    if isinstance(error, SystemExit):
        return KernelError(f"{subject} ends the program{place}.")
    kind = "MemoryError" if isinstance(error, MemoryError) else type(error).__name__  # NumPy's has a private name
    return KernelError(f"{subject} fails{place}: {kind}: {error}".removesuffix(": "))


def launches(function: FunctionType) -> bool:
    """Whether a function launches a kernel, by itself or through the functions of its module that it names."""
    return any(map(_launches_itself, _with_helpers(function).values()))


def _no_work() -> None:
    pass


def _is_launch(node: ast.AST) -> bool:
    return isinstance(node, ast.Call) and (
        isinstance(node.func, ast.Subscript) or getattr(node.func, "attr", "") == "forall"
    )


def _launches_itself(function: FunctionType) -> bool:
    outside = function.__globals__ | closure_values(function)
    try:
        nodes = list(ast.walk(read_definition(function).tree))
    except KernelError:  # it has no source, so it is no kernel either
        return any(_is_kernel(outside.get(name)) for name in _names_in(function))
    subscripted = (node.value for node in nodes if isinstance(node, ast.Subscript))
    is_configured = any(isinstance(each, ast.Name) and _is_kernel(outside.get(each.id)) for each in subscripted)
    return is_configured or any(map(_is_launch, nodes))


def _is_kernel(value: Any) -> bool:
    is_jitted = isinstance(value, Jitted) or (hasattr(type(value), "forall") and python_function(value) is not None)
    return is_jitted and not getattr(value, "targetoptions", {}).get("device")


def _names_in(function: FunctionType) -> set[str]:
    codes = [function.__code__]
    for code in codes:  # the list grows as it is read
        codes += filter(inspect.iscode, code.co_consts)
    return {name for code in codes for name in (*code.co_names, *code.co_freevars)}


def _with_helpers(function: FunctionType) -> dict[str, FunctionType]:
    """A function, under the name "", and the plain functions of its module that it reaches."""
    found, waiting = {"": function}, [function]
    while waiting:
        outside = waiting[-1].__globals__ | closure_values(waiting[-1])
        for name in _names_in(waiting.pop()) - found.keys():
            if isinstance(helper := outside.get(name), FunctionType) and helper.__globals__ is function.__globals__:
                waiting.append(found.setdefault(name, helper))
    return found


def _launcher(name: str, function: FunctionType) -> Launcher:
    declared = inspect.signature(function).parameters.values()
    named = (each for each in declared if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD))
    parameters = tuple(Parameter(each.name, is_optional=each.default is not each.empty) for each in named)
    mentions = reached("", {key: _names_in(each) for key, each in _with_helpers(function).items()})
    return Launcher(name, parameters, mentions, may_return_arrays=True)


def _parameter_names(kernel: Any) -> tuple[str, ...]:
    return tuple(inspect.signature(python_function(kernel) or kernel).parameters)


def _holds_numbers(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.number | int | float) or arrays.is_cuda_array(value)
