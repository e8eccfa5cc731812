"""A Python function as a `KernelSource`: its arguments, and the cache of its lowered forms."""

import ast
import inspect
import textwrap
import warnings
import weakref
from collections.abc import Hashable, Mapping
from contextlib import suppress
from types import FunctionType
from typing import Any

from threadviz.frontends.python.dtypes import NUMERIC
from threadviz.frontends.python.lowering import Frame, Lowering
from threadviz.frontends.python.names import lift
from threadviz.frontends.python.outside import Readings, fingerprint
from threadviz.frontends.python.reading import Definition, python_function, read_definition
from threadviz.frontends.python.signatures import Declared, convert, declared_signatures, total_cost
from threadviz.frontends.python.syntax import HANDLERS
from threadviz.frontends.python.values import VARIABLE, Code, Items, Scalar, Value, View, own_axes
from threadviz.frontends.python.variables import StartOver, bind_parameter
from threadviz.model.errors import KernelError, LimitError, UnsupportedError
from threadviz.model.kernel import (
    RNG_STATE,
    ArgumentType,
    ArrayType,
    Kernel,
    KernelSource,
    ScalarType,
    Space,
    TupleType,
)
from threadviz.model.source import Span

_FORMS_KEPT = 64  # for each function
_lowered: weakref.WeakKeyDictionary[FunctionType, dict[Hashable, tuple[Kernel, Readings]]] = weakref.WeakKeyDictionary()


def read_python(kernel: object) -> KernelSource:
    """Read a `@cuda.jit` kernel of any flavour of Numba, or a plain function."""
    function = python_function(kernel)
    if function is None:
        if hasattr(kernel, "griddim") and hasattr(kernel, "dispatcher"):
            raise KernelError("Pass the kernel without its `[grid, block]`, and the grid and block after it.")
        what = f"`{kernel.__name__}`" if hasattr(kernel, "__name__") else f"A value of type {type(kernel).__name__}"
        raise KernelError(f"{what} has no source to trace. A kernel is a `@cuda.jit` function or a plain Python one.")
    return PythonSource(kernel, function)


class PythonSource(KernelSource):
    def __init__(self, kernel: object, function: FunctionType) -> None:
        self._kernel, self._function = kernel, function
        self._definition = read_definition(function)
        self.name = function.__name__
        self.language = "python"
        self.listing = self._definition.listing
        code = function.__code__
        self.parameters = code.co_varnames[: code.co_argcount]

    def lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        declared = self._signature(arguments)
        settings = frozenset((name, fingerprint(value)) for name, value in constants.items())
        key = arguments, declared, settings, fingerprint(self._function), self._kernel is self._function
        forms = _lowered.setdefault(self._function, {})
        form = forms.pop(key, None)
        if form is None or not form[1].unchanged():
            form = self._lower_afresh(arguments, declared, constants)
        forms[key] = form
        if len(forms) > _FORMS_KEPT:
            del forms[next(iter(forms))]
        return form[0]

    def _signature(self, arguments: tuple[ArgumentType, ...]) -> Declared | None:
        signatures = declared_signatures(self._kernel)
        costs = {each: cost for each in signatures if (cost := total_cost(arguments, each.parameters)) is not None}
        if signatures and not costs:
            raise KernelError(
                f"`{self.name}` is declared to take {' or '.join(map(str, signatures))}, "
                f"but it is given {_spelled(TupleType(arguments))}.",
                line=self.listing.first_line,
            )
        return min(costs, key=costs.__getitem__, default=None)

    def _lower_afresh(
        self, arguments: tuple[ArgumentType, ...], declared: Declared | None, constants: Mapping[str, Any]
    ) -> tuple[Kernel, Readings]:
        definition = read_definition(self._function)  # a reloader may have replaced its code
        too_deep = LimitError(f"`{self.name}` nests its loops, branches, calls or operators too deeply to trace.")
        traits: dict[Hashable, set[str]] = {}
        while True:
            lowering = Lowering(Span(definition.listing, definition.tree.lineno), HANDLERS, constants, traits)
            lowering.frames.append(Frame(self._function, definition, jitted=self._kernel is not self._function))
            lowering.definitions.append(definition)
            try:
                with suppress(StartOver):
                    _lower_body(lowering, arguments, declared)
                    break
            except RecursionError:
                raise too_deep from None
        _check_constants(self.name, lowering.definitions, constants)
        kernel = lowering.builder.finish(self.name, "python", tuple(each.listing for each in lowering.definitions))
        if not _compiles(kernel.body):
            raise too_deep
        return kernel, lowering.readings


def _spelled(argument: ArgumentType) -> str:
    match argument:
        case ArrayType(dtype, ndim, layout):
            return f"array({dtype}, {ndim}d, {layout})"
        case TupleType(items):
            return f"({', '.join(map(_spelled, items))})"
    return str(argument.dtype)


def _lower_body(lowering: Lowering, arguments: tuple[ArgumentType, ...], declared: Declared | None) -> None:
    builder, frame = lowering.builder, lowering.frame
    prologue: dict[str, str] = {}
    with builder.aside() as body:
        for name, value in _parameters(lowering, arguments, declared, prologue).items():
            bind_parameter(lowering, name, value)
        lowering.run(frame.definition.tree.body)
    used = {name for line in body for name in VARIABLE.findall(line.text)}
    for name, code in prologue.items():
        if name in used:
            builder.emit(f"{name} = {code}")
    builder.place(body)
    builder.emit("pass")  # the body may be all notes


def _parameters(
    lowering: Lowering, arguments: tuple[ArgumentType, ...], declared: Declared | None, prologue: dict[str, str]
) -> dict[str, Value]:
    function = lowering.frame.function
    signature = inspect.signature(function, follow_wrapped=False)
    try:
        given = signature.bind(*arguments).arguments
    except TypeError:
        names = ", ".join(signature.parameters)
        raise KernelError(
            f"`{function.__name__}({names})` takes {len(signature.parameters)} "
            f"argument{'s' * (len(signature.parameters) != 1)}, but it is given {len(arguments)}.",
            line=lowering.builder.span.line,
        ) from None
    values: dict[str, Value] = {}
    for name, argument in given.items():
        values[name] = _argument(lowering, name, TupleType(argument) if type(argument) is tuple else argument, prologue)
    if declared:
        values |= {
            name: convert(lowering, values[name], to) for name, to in zip(given, declared.parameters, strict=False)
        }
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            raise lowering.refusal(f"`**{name}`")
        if name not in values:
            values[name] = lift(lowering, () if parameter.kind is parameter.VAR_POSITIONAL else parameter.default, name)
    return values


def _argument(lowering: Lowering, name: str, argument: ArgumentType, prologue: dict[str, str]) -> Value:
    """Declare an argument. What it needs read at the start goes into `prologue`, by variable."""

    def early(code: str) -> str:
        variable = lowering.builder.variable()
        prologue[variable] = code
        lowering.invariant.add(variable)
        return variable

    if isinstance(argument, TupleType):
        return Items(tuple(_argument(lowering, f"{name}[{n}]", x, prologue) for n, x in enumerate(argument.items)))
    dtype = argument.dtype
    if dtype not in NUMERIC and not (dtype == RNG_STATE and isinstance(argument, ArrayType)):
        what = "A record array" if dtype.names else f"The type {dtype}"
        raise lowering.error(f"{what} is not supported, and `{name}` is one.", UnsupportedError)
    if isinstance(argument, ScalarType):
        return Scalar(early(lowering.builder.scalar(dtype)))
    array = lowering.builder.array(name, Space.GLOBAL, dtype)
    axes = range(argument.ndim)
    shape: tuple[Code, ...] = tuple(early(f"extent({array.handle}, {axis})") for axis in axes)
    strides: list[Code] = [early(f"stride({array.handle}, {axis})") for axis in axes]
    if argument.layout != "A" and strides:
        strides[-1 if argument.layout == "C" else 0] = dtype.itemsize
    return View(dtype, array.handle, shape, tuple(strides), own_axes(len(shape)), contiguous=argument.layout == "C")


def _check_constants(kernel: str, definitions: list[Definition], constants: Mapping[str, Any]) -> None:
    known = {
        node.id
        for definition in definitions
        for statement in definition.tree.body
        for node in ast.walk(statement)
        if isinstance(node, ast.Name) and node.id not in definition.assignments
    }
    for name in constants:
        if name not in known:
            raise KernelError(f"`constants` sets `{name}`, but `{kernel}` uses no global of that name.")


def _compiles(body: str) -> bool:
    """Python limits how deep blocks nest, and inlining adds up the depths of the user's functions."""
    with warnings.catch_warnings(), suppress(SyntaxError, RecursionError, MemoryError):
        warnings.simplefilter("ignore")
        compile(f"def body():\n{textwrap.indent(body, '    ')}", "<kernel>", "exec")
        return True
    return False
