"""Calls of device functions, all of which are inlined."""

import ast
import inspect
from collections.abc import Callable
from types import FunctionType
from typing import Any

from threadviz.frontends.python.definition import read_definition
from threadviz.frontends.python.lowering import CallArguments, Lowering, PythonFrame
from threadviz.frontends.python.signatures import Declared, accepts, convert
from threadviz.frontends.python.values import NONE, Const, Items, Value, describe
from threadviz.frontends.python.variables import bind_parameter, fill, new_cell
from threadviz.model import ir
from threadviz.model.errors import KernelError


def inline_prelude(function: Any, lowering: Lowering, call: CallArguments) -> Value:
    frame = PythonFrame(function, read_definition(function), jitted=False, stands_for=lowering.text(call.node))
    return _inline(lowering, call, frame, (), lambda default, _name: Const(default))


def inline_device_function(
    lowering: Lowering,
    call: CallArguments,
    function: FunctionType,
    *,
    jitted: bool,
    signatures: tuple[Declared, ...],
    lift: Callable[[Any, str], Value],
) -> Value:
    """`lift` makes a value of a parameter's default."""
    if any(frame.function is function for frame in lowering.frames):
        raise lowering.refusal(f"Recursion (`{function.__name__}` calls itself)", "Write it as a loop.")
    try:
        definition = read_definition(function)
    except KernelError as error:
        raise lowering.error(str(error)) from None
    if definition not in lowering.definitions:
        lowering.definitions.append(definition)
    return _inline(lowering, call, PythonFrame(function, definition, jitted), signatures, lift)


def _inline(
    lowering: Lowering,
    call: CallArguments,
    frame: PythonFrame,
    signatures: tuple[Declared, ...],
    lift: Callable[[Any, str], Value],
) -> Value:
    arguments = _arguments(lowering, call, frame.function, lift)
    declared = _choose(lowering, call, signatures, list(arguments.values())) if signatures else None
    if declared:
        pairs = zip(arguments.items(), declared.parameters, strict=True)
        arguments = {name: convert(lowering, value, wanted) for (name, value), wanted in pairs}
    used = not (isinstance(lowering.statement, ast.Expr) and lowering.statement.value is call.node)
    lowering.frames.append(frame)
    for name, value in arguments.items():
        bind_parameter(lowering, name, value)
    result = _Body(lowering, call, used=used).lower()
    lowering.frames.pop()
    for handle in frame.local_arrays:
        lowering.builder.emit(ir.Lifetime(handle, begins=False))
    return lowering.leaf(call.node, convert(lowering, result, declared.result) if declared else result)


def _arguments(
    lowering: Lowering, call: CallArguments, function: FunctionType, lift: Callable[[Any, str], Value]
) -> dict[str, Value]:
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        given = signature.bind(*call.arguments, **call.keywords).arguments
    except TypeError as error:
        raise lowering.error(f"Wrong arguments for `{call.name}`: {error}.") from None
    values: dict[str, Value] = {}
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            raise lowering.refusal(f"`**{name}` in `{call.name}`")
        if parameter.kind is parameter.VAR_POSITIONAL:
            values[name] = Items(given.get(name, ()))
        else:
            values[name] = given[name] if name in given else lift(parameter.default, name)
    return values


def _choose(
    lowering: Lowering, call: CallArguments, signatures: tuple[Declared, ...], values: list[Value]
) -> Declared | None:
    fitting = [
        each
        for each in signatures
        if len(each.parameters) == len(values) and all(map(accepts, values, each.parameters))
    ]
    if not fitting:
        raise lowering.error(
            f"`{call.name}` is declared to take {' or '.join(map(str, signatures))}, "
            f"but it is given {', '.join(map(describe, values)) or 'nothing'}."
        )
    # Which of several is meant depends on the types of numbers, and those then pass through as they are.
    return fitting[0] if len(fitting) == 1 else None


class _Body:
    """The body of one inlined call, and its ways out."""

    def __init__(self, lowering: Lowering, call: CallArguments, *, used: bool) -> None:
        self._lowering, self._call, self._used = lowering, call, used
        self._frame = lowering.frame
        self._result: Value | None = None
        self._returns = [node for node in ast.walk(self._frame.definition.tree) if isinstance(node, ast.Return)]

    def lower(self) -> Value:
        lowering, frame = self._lowering, self._frame
        statements = frame.definition.tree.body
        if all(node is statements[-1] for node in self._returns):
            frame.leave = self._keep
            if lowering.run(statements) and self._result is None and self._used:  # it always raises
                return Const(0)
            return self._result or NONE
        frame.leave = self._jump
        loops = [node for node in ast.walk(frame.definition.tree) if isinstance(node, ast.For | ast.While)]
        if any(isinstance(node, ast.Return) for loop in loops for node in ast.walk(loop)):
            frame.returned = lowering.builder.assign(ir.FALSE)
        with lowering.builder.once():
            if not lowering.run(statements):
                self._jump(None)
            lowering.builder.emit(ir.Break())
        return self._result or NONE

    def _keep(self, value: Value | None) -> None:
        self._result = value or NONE

    def _jump(self, value: Value | None) -> None:
        lowering = self._lowering
        if self._used and value is not None:
            self._result = self._result or new_cell(lowering, self._call.node, value)
            fill(lowering, self._call.node, self._result, value)
        elif self._used and any(node.value for node in self._returns):
            lowering.fail(self._call.name, "the function ended without returning a value")
            return
        if self._frame.loops and self._frame.returned:
            lowering.builder.emit(ir.Let(self._frame.returned, ir.TRUE))
        lowering.builder.emit(ir.Break(returns=True))
