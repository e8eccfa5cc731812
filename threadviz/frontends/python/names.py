"""Names and attributes. Whatever comes from outside the kernel is known by its identity, never by its name."""

import ast
import enum
import functools
import operator
import re
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

import numpy as np

from threadviz.frontends.python import arrays
from threadviz.frontends.python.cuda_calls import CUDA_CALLS, INDICES
from threadviz.frontends.python.dtypes import AS_WIDE_AS_A_POINTER, NUMERIC
from threadviz.frontends.python.lowering import Lowering
from threadviz.frontends.python.methods import ARRAY_METHODS, NUMBER_METHODS
from threadviz.frontends.python.outside import MISSING, array_contents
from threadviz.frontends.python.values import (
    ArrayRef,
    Const,
    CudaName,
    Items,
    Method,
    Scalar,
    Value,
    as_value,
    describe,
    intrinsic,
    is_number,
    multiply,
)
from threadviz.frontends.python.variables import read_variable
from threadviz.model import ir
from threadviz.model.kernel import MAX_AXES, Space

_CUDA_MODULES = ("numba.cuda", "numba_cuda_mlir.cuda")
_CUDA_NUMBERS: dict[str, Value] = {
    **{spelled: Scalar(register) for spelled, register in INDICES.items()},
    "laneid": Scalar(ir.SpecialRegister("lane")),
    "warpsize": Const(np.int32(32)),
}
_GRID_SYNC = "Grid sync (`cuda.cg`)", "Split the kernel into two launches."
_CUDA_REFUSALS = {
    "cg": _GRID_SYNC,
    "cg.this_grid": _GRID_SYNC,
    "bf16": ("`cuda.bf16`", "A kernel in CUDA C may use bfloat16."),
}
CUDA_PATHS = {
    prefix for path in (*_CUDA_NUMBERS, *CUDA_CALLS, *_CUDA_REFUSALS) for prefix in (path, path.partition(".")[0])
}


def _cuda_modules() -> list[ModuleType]:
    return [sys.modules[name] for name in _CUDA_MODULES if name in sys.modules]


@functools.cache
def _paths_in(module: ModuleType) -> dict[int, str]:
    """The kernel-side names by identity, for those who import them one by one. The simulator has none."""
    found = {}
    for path in CUDA_PATHS:
        with suppress(AttributeError):
            found[id(operator.attrgetter(path)(module))] = path
    return found


def _letters(name: str) -> str:
    return re.sub(r"[_.]", "", name).lower()


def _advice(name: str) -> str:
    """Numba's spelling of an unknown name that lacks `cuda.`, is CUDA C's, or differs only in case and underscores."""
    if name == "cuda":
        return "Import it: `from numba import cuda`."
    paths = [path for path in sorted(CUDA_PATHS - _CUDA_REFUSALS.keys()) if _letters(path) == _letters(name)]
    return f"In Numba, write `cuda.{paths[0]}`." if paths else ""


def _cuda_value(lowering: Lowering, path: str) -> Value:
    if path in _CUDA_REFUSALS:
        raise lowering.refusal(*_CUDA_REFUSALS[path])
    if re.fullmatch(r"fp16\.(__\w+|atomicAdd|htanh_approx)", path):  # numba-cuda passes on these names of C's
        raise lowering.refusal(f"`cuda.{path}`", "A kernel in CUDA C may use it.")
    if path not in CUDA_PATHS:
        raise lowering.error(f"There is no `cuda.{path}`. {_advice(path)}".strip())
    return _CUDA_NUMBERS.get(path, Const(CudaName(path)))


def lift(lowering: Lowering, thing: Any, name: str) -> Value:
    """A Python object as a value of the kernel."""
    if isinstance(thing, enum.Enum):
        return lift(lowering, thing.value, name)
    if isinstance(thing, tuple):
        items = tuple(lift(lowering, item, f"{name}[{position}]") for position, item in enumerate(thing))
        return Items(items, getattr(thing, "_fields", ()))
    if id(thing) in lowering.allocations:
        return lowering.allocations[id(thing)]
    if (data := array_contents(thing)) is not None:
        lowering.kept.append(thing)
        return lowering.allocations.setdefault(id(thing), _constant_array(lowering, data, name))
    if isinstance(thing, np.generic) and not isinstance(thing, str) and thing.dtype not in NUMERIC:
        raise lowering.refusal(f"`{name}`, a {thing.dtype},")
    if hasattr(type(thing), "__cuda_array_interface__"):
        raise lowering.refusal(f"Using the GPU array `{name}` as a global", "Pass it as an argument.")
    for module in _cuda_modules():
        if path := _paths_in(module).get(id(thing)):
            return _cuda_value(lowering, path)
    return Const(_plain(thing))


def _plain(thing: Any) -> Any:
    """A number of a subclass as one of Python's own, since a subclass may spell itself in any way."""
    for plain in (int, float, complex):
        if issubclass(type(thing), plain) and not isinstance(thing, bool | np.generic):
            return plain(thing)
    return thing


def _constant_array(lowering: Lowering, data: np.ndarray[Any, Any], name: str) -> ArrayRef:
    if data.dtype not in NUMERIC or data.ndim > MAX_AXES:
        raise lowering.refusal(f"`{name}`, a {data.ndim}D array of {data.dtype},")
    array = lowering.builder.array(name, Space.CONSTANT, data.dtype, data=np.array(data, order="C"))
    return arrays.packed_view(array, data.shape)


def lower_name(lowering: Lowering, node: ast.Name) -> Value:
    frame = lowering.frame
    if node.id in frame.definition.assignments:
        return lowering.leaf(node, read_variable(lowering, node))
    thing = lowering.outside.name(frame.function, node.id, {} if frame.stands_for else lowering.constants)
    if thing is MISSING:
        raise lowering.error(f"`{node.id}` is not defined. {_advice(node.id)}".strip())
    return lowering.leaf(node, lift(lowering, thing, node.id))


def lower_attribute(lowering: Lowering, node: ast.Attribute) -> Value:
    owner, name = lowering.value(node.value), node.attr
    value: Value | None = None
    match owner:
        case ArrayRef():
            value = _of_array(lowering, owner, name)
        case Items(items, fields) if name in fields:
            value = items[fields.index(name)]
        case _ if is_number(owner):
            value = _of_number(lowering, owner, name)
        case Const(CudaName(path)):
            value = _cuda_value(lowering, f"{path}.{name}")
        case Const(ModuleType() as module) if name in CUDA_PATHS and module in _cuda_modules():
            value = _cuda_value(lowering, name)
        case Const(ModuleType() as module) if module is np and name in AS_WIDE_AS_A_POINTER and hasattr(np, name):
            value = Const(AS_WIDE_AS_A_POINTER[name])
        case Const(ModuleType() | type() | np.dtype() as known):
            thing = lowering.outside.attribute(known, name)
            if thing is MISSING:
                advice = _advice(name) if any(known is module for module in _cuda_modules()) else ""
                raise lowering.error(f"There is no `{lowering.text(node)}`. {advice}".strip())
            value = lift(lowering, thing, name)
    if value is None:
        raise lowering.refusal(f"`.{name}` of `{lowering.text(node.value)}`, which is {describe(owner)},")
    return lowering.leaf(node, value)


def _of_number(lowering: Lowering, number: Value, name: str) -> Value | None:
    if name in ("real", "imag"):
        return Scalar(intrinsic(name, lowering.code(number)))
    if name == "value":  # a member of an enum is lowered as its value
        return number
    return Method(number, name) if name in NUMBER_METHODS else None


def _of_array(lowering: Lowering, view: ArrayRef, name: str) -> Value | None:
    match name:
        case "shape" | "strides":
            return Items(tuple(map(as_value, getattr(view, name))))
        case "size":
            return as_value(arrays.size_of(view.shape))
        case "nbytes":
            return as_value(multiply(arrays.size_of(view.shape), view.dtype.itemsize))
        case "ndim" | "dtype":
            return Const(getattr(view, name))
        case "itemsize":
            return Const(view.dtype.itemsize)
        case "T":
            return arrays.transposed(view, range(view.ndim)[::-1])
        case "flat":
            return arrays.reshaped(lowering, view, (arrays.size_of(view.shape),))
    return Method(view, name) if name in ARRAY_METHODS else None
