"""A Python function as a `KernelSource`: its arguments, and the cache of its lowered forms."""

import ast
import weakref
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import replace
from types import FunctionType
from typing import Any, NamedTuple

from threadviz.frontends.python.definition import Definition, python_function, read_definition
from threadviz.frontends.python.inference import with_types
from threadviz.frontends.python.launch_bounds import launch_bound
from threadviz.frontends.python.lowering import Lowering, PythonFrame, variables_in
from threadviz.frontends.python.outside import OutsideValues, fingerprint
from threadviz.frontends.python.signatures import SignatureError, converted_type, declared_signatures, total_cost
from threadviz.frontends.python.syntax import HANDLERS
from threadviz.frontends.python.values import ArrayRef, Code, Items, Scalar, Value, own_axes
from threadviz.frontends.python.variables import StartOver, bind_parameter
from threadviz.model import ir
from threadviz.model.errors import KernelError, LimitError
from threadviz.model.kernel import (
    ArgumentType,
    ArrayType,
    Kernel,
    KernelSource,
    ScalarType,
    Space,
    TupleType,
)
from threadviz.model.recent import Recent
from threadviz.model.source import Span

_FORMS_KEPT = 64  # for each function


class _Lowered(NamedTuple):
    """A function as it was lowered for some arguments, and the values from outside it that went into that."""

    kernel: Kernel
    outside: OutsideValues


_forms: weakref.WeakKeyDictionary[FunctionType, Recent[_Lowered]] = weakref.WeakKeyDictionary()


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
        self._kernel, self.function = kernel, function
        self._definition = read_definition(function)
        self._launch_bound = launch_bound(kernel)
        self.name = function.__name__
        self.language = "python"
        self.listing = self._definition.listing
        code = function.__code__
        self.parameters = code.co_varnames[: code.co_argcount]

    def lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        arguments = self._as_declared(arguments)
        settings = frozenset((name, fingerprint(value)) for name, value in constants.items())
        key = arguments, settings, fingerprint(self.function), self._kernel is self.function, self._launch_bound
        forms = _forms.setdefault(self.function, Recent(_FORMS_KEPT))
        form = forms.get(key, lambda: self._lower_afresh(arguments, constants), lambda kept: kept.outside.unchanged())
        return form.kernel

    def _as_declared(self, arguments: tuple[ArgumentType, ...]) -> tuple[ArgumentType, ...]:
        """The arguments, with their numbers as the nearest explicit signature has them."""
        signatures = declared_signatures(self._kernel)
        if not signatures:
            return arguments
        costs = {each: cost for each in signatures if (cost := total_cost(arguments, each.parameters)) is not None}
        if not costs:
            raise SignatureError(
                f"`{self.name}` is declared to take {' or '.join(map(str, signatures))}, "
                f"but it is given {_spelled(TupleType(arguments))}.",
                line=self.listing.first_line,
            )
        return tuple(map(converted_type, arguments, min(costs, key=costs.__getitem__).parameters))

    def _lower_afresh(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> _Lowered:
        definition = read_definition(self.function)  # a reloader may have replaced its code
        try:
            kernel, lowering = self._lowered(definition, arguments, constants, has_complex=False)
            if any(isinstance(node, ir.Expr) and node.type.kind == "c" for node in ir.walk(*kernel.body)):
                kernel, lowering = self._lowered(definition, arguments, constants, has_complex=True)
        except RecursionError:
            raise LimitError(
                f"`{self.name}` nests its loops, branches, calls or operators too deeply to trace."
            ) from None
        _check_constants(self.name, lowering.definitions, constants)
        warned = tuple(lowering.warnings.values())
        return _Lowered(replace(kernel, warnings=warned, launch_bound=self._launch_bound), lowering.outside)

    def _lowered(
        self,
        definition: Definition,
        arguments: tuple[ArgumentType, ...],
        constants: Mapping[str, Any],
        *,
        has_complex: bool,
    ) -> tuple[Kernel, Lowering]:
        """Lower the body, as often as it takes for each variable's cell to fit all the arrays that it holds."""
        traits: dict[Hashable, set[str]] = {}
        while True:
            lowering = Lowering(Span(definition.listing, definition.tree.lineno), HANDLERS, constants, traits)
            lowering.has_complex = has_complex
            lowering.frames.append(PythonFrame(self.function, definition, jitted=self._kernel is not self.function))
            lowering.definitions.append(definition)
            with suppress(StartOver):
                _lower_body(lowering, arguments)
                listings = tuple(each.listing for each in lowering.definitions)
                return with_types(lowering.builder.finish(self.name, "python", listings)), lowering


def _spelled(argument: ArgumentType) -> str:
    match argument:
        case ArrayType(dtype, ndim, layout):
            return f"array({dtype}, {ndim}d, {layout})"
        case TupleType(items):
            return f"({', '.join(map(_spelled, items))})"
    return str(argument.dtype)


def _lower_body(lowering: Lowering, arguments: tuple[ArgumentType, ...]) -> None:
    builder, tree = lowering.builder, lowering.frame.definition.tree
    if tree.args.vararg or tree.args.kwarg or tree.args.kwonlyargs:
        raise lowering.refusal("`*` among a kernel's parameters", "Name each one, or take a tuple.")
    names = [parameter.arg for parameter in (*tree.args.posonlyargs, *tree.args.args)]
    if len(names) != len(arguments):
        raise lowering.error(f"`{tree.name}` takes ({', '.join(names)}), but is given {len(arguments)} arguments.")
    prologue: list[ir.Let] = []
    with builder.aside() as body:
        for name, argument in zip(names, arguments, strict=True):
            bind_parameter(lowering, name, _argument(lowering, name, argument, prologue))
        lowering.run(tree.body)
    used = variables_in(*body)
    for statement in prologue:
        if statement.target.name in used:
            builder.emit(statement)
    builder.place(body)


def _argument(lowering: Lowering, name: str, argument: ArgumentType, prologue: list[ir.Let]) -> Value:
    """Declare an argument. What it needs read at the start goes into `prologue`."""

    def early(code: ir.Expr) -> ir.Expr:
        variable = lowering.builder.variable()
        prologue.append(ir.Let(variable, code))
        lowering.invariant.add(variable.name)
        return variable

    if isinstance(argument, TupleType):
        return Items(tuple(_argument(lowering, f"{name}[{n}]", x, prologue) for n, x in enumerate(argument.items)))
    if isinstance(argument, ScalarType):
        return Scalar(early(lowering.builder.scalar(argument.dtype)))
    array = lowering.builder.array(name, Space.GLOBAL, argument.dtype)
    handle, axes = ir.integer(array.handle), range(argument.ndim)
    shape = tuple(early(ir.ArrayProperty("extent", handle, axis)) for axis in axes)
    strides: list[Code] = [early(ir.ArrayProperty("stride", handle, axis)) for axis in axes]
    if argument.layout != "A" and strides:
        strides[-1 if argument.layout == "C" else 0] = array.dtype.itemsize
    root = own_axes(argument.ndim)
    return ArrayRef(array.dtype, array.handle, shape, tuple(strides), root, contiguous=argument.layout == "C")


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
