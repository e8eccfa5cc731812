"""Decides what a call calls."""

import ast
import sys
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, partial
from types import FunctionType, ModuleType
from typing import Any

from threadviz.frontends.python import prelude
from threadviz.frontends.python.arguments import Handler, take, take_numbers
from threadviz.frontends.python.builtin_calls import BUILTIN_CALLS
from threadviz.frontends.python.cuda_calls import CUDA_CALLS
from threadviz.frontends.python.definition import python_function
from threadviz.frontends.python.dtypes import dtype_of, numba_class
from threadviz.frontends.python.inlining import inline_device_function, inline_prelude
from threadviz.frontends.python.lowering import CallArguments, Lowering
from threadviz.frontends.python.mathematics import MATH_CALLS, libdevice_calls
from threadviz.frontends.python.methods import ARRAY_METHODS, NUMBER_METHODS
from threadviz.frontends.python.names import lift
from threadviz.frontends.python.signatures import declared_signatures
from threadviz.frontends.python.values import ArrayRef, Const, CudaName, Items, Method, Scalar, Value, cast, describe
from threadviz.model import ir

_LIBRARIES = {*sys.stdlib_module_names, "numpy", "scipy", "numba", "numba_cuda", "cupy", "torch"}
_ALLOCATORS = ("array", "zeros", "ones", "empty", "full", "arange", "zeros_like", "ones_like", "empty_like")


def spread(lowering: Lowering, nodes: Sequence[ast.expr]) -> tuple[Value, ...]:
    """The values of a call's arguments or a tuple's items, with `*` expanded."""
    values: list[Value] = []
    for node in nodes:
        if not isinstance(node, ast.Starred):
            values.append(lowering.value(node))
        elif isinstance(inner := lowering.value(node.value), Items):
            values += inner.items
        else:
            raise lowering.error(f"`*` needs a tuple, but `{lowering.text(node.value)}` is {describe(inner)}.")
    return tuple(values)


def lower_call(lowering: Lowering, node: ast.Call) -> Value:
    callee, name = lowering.value(node.func), lowering.text(node.func)
    handler = _handler(lowering, callee, name)  # first, so that a refusal names the function and not an argument
    arguments = spread(lowering, node.args)
    if any(keyword.arg is None for keyword in node.keywords):
        raise lowering.refusal("`**` in a call")
    keywords = {str(keyword.arg): lowering.value(keyword.value) for keyword in node.keywords}
    return handler(lowering, CallArguments(node, name, arguments, keywords))


def _handler(lowering: Lowering, callee: Value, name: str) -> Handler:
    match callee:
        case Method(owner, method):
            handler = (ARRAY_METHODS if isinstance(owner, ArrayRef) else NUMBER_METHODS)[method]
            return lambda _, call: handler(lowering, replace(call, arguments=(owner, *call.arguments)))
        case Const(CudaName(path)) if path in CUDA_CALLS:
            return CUDA_CALLS[path]
        case Const(thing) if callable(thing) or python_function(thing) or numba_class(thing):
            return _library_handler(thing) or _user_handler(lowering, thing, name)
    raise lowering.error(f"`{name}` is {describe(callee)}, which cannot be called.")


def _library_handler(thing: Any) -> Handler | None:
    tables = [BUILTIN_CALLS, MATH_CALLS]
    # These take long to import, and a kernel that uses them has done so.
    for module, calls in ("numba.cuda.random", random_calls), ("numba.cuda.libdevice", _libdevice_calls):
        if module in sys.modules:
            tables.append(calls(sys.modules[module]))
    if isinstance(thing, Hashable) and (found := [table[thing] for table in tables if thing in table]):
        return found[0]
    if (dtype := dtype_of(thing)) is not None:
        return lambda lowering, call: Scalar(cast(take_numbers(lowering, call, "x")[0], dtype))
    if isinstance(thing, type) and issubclass(thing, tuple) and (fields := getattr(thing, "_fields", ())):
        return lambda lowering, call: Items(take(lowering, call, *fields), fields)
    return None


_libdevice_calls = cache(libdevice_calls)


@cache
def random_calls(module: ModuleType) -> dict[object, Handler]:
    ours = {name: function for name, function in vars(prelude).items() if name.startswith("xoroshiro128p_")}
    return {getattr(module, name): partial(_random, function) for name, function in ours.items()}


def _random(function: FunctionType, lowering: Lowering, call: CallArguments) -> Value:
    states, index = take(lowering, call, "states", "index")
    if not (isinstance(states, ArrayRef) and states.dtype == ir.RNG_STATE and states.ndim == 1):
        raise lowering.error(f"`{call.name}` needs what `create_xoroshiro128p_states` gives, not {describe(states)}.")
    position = Scalar(cast(lowering.code(index, "the index"), ir.INT64))
    return inline_prelude(function, lowering, CallArguments(call.node, call.name, (states, position), {}))


def _user_handler(lowering: Lowering, thing: Any, name: str) -> Handler:
    function = python_function(thing)
    if function is not None and lowering.frame.stands_for:
        return partial(inline_prelude, function)
    module = sys.modules.get(getattr(function, "__module__", None) or "")
    package = getattr(module, "__name__", "").partition(".")[0]
    jitted = function is not thing
    if function is None or (package in _LIBRARIES and not jitted) or package.startswith("numba"):
        allocates = getattr(thing, "__module__", "") == "numpy" and getattr(thing, "__name__", "") in _ALLOCATORS
        raise lowering.refusal(f"`{name}`", "A kernel gets scratch space from `cuda.local.array`." if allocates else "")
    if lowering.frame.jitted and not jitted:
        raise lowering.refusal(
            f"Calling the plain Python function `{name}`", "Decorate it with `@cuda.jit(device=True)`."
        )
    signatures = declared_signatures(thing)
    return lambda _, call: inline_device_function(
        lowering, call, function, jitted=jitted, signatures=signatures, lift=partial(lift, lowering)
    )
