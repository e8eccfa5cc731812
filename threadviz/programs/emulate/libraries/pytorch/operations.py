"""What an extension's C++ asks of PyTorch, done with the real objects. include/torch.h has the other side."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import torch

from threadviz.model.errors import UnsupportedError


class Options(dict[str, Any]):
    """A `TensorOptions`, as the keywords that it stands for."""

    def __getattr__(self, name: str) -> Any:
        return {"dtype": torch.get_default_dtype(), "device": torch.device("cpu"), **self}[name]


_DTYPES = {
    0: (torch.uint8, "Byte"),
    1: (torch.int8, "Char"),
    2: (torch.int16, "Short"),
    3: (torch.int32, "Int"),
    4: (torch.int64, "Long"),
    5: (torch.float16, "Half"),
    6: (torch.float32, "Float"),
    7: (torch.float64, "Double"),
    9: (torch.complex64, "ComplexFloat"),
    10: (torch.complex128, "ComplexDouble"),
    11: (torch.bool, "Bool"),
    15: (torch.bfloat16, "BFloat16"),
}
ENUMERATORS: dict[str, dict[int, Any]] = {
    "ScalarType": {number: dtype for number, (dtype, _) in _DTYPES.items()},
    "DeviceType": {0: torch.device("cpu"), 1: torch.device("cuda")},
    "Layout": {0: torch.strided},
    "MemoryFormat": dict(enumerate((torch.contiguous_format, torch.preserve_format, torch.channels_last))),
}
_OPERATORS = ("add", "sub", "mul", "truediv", "lt", "le", "gt", "ge", "eq", "ne", "getitem")
_KEYWORDS = {torch.dtype: "dtype", torch.device: "device", torch.layout: "layout", torch.memory_format: "memory_format"}


def as_integer(value: Any) -> int:
    """A result as C++ takes it, for which a dtype is an enumerator."""
    if not isinstance(value, torch.dtype):
        return int(value)
    for number, (dtype, _) in _DTYPES.items():
        if dtype == value:
            return number
    raise UnsupportedError(f"threadviz's emulation does not cover `{value}` in an extension.")


def text(*parts: Any) -> str:
    """The parts, as a stream of C++ prints them."""
    return "".join(map(_printed, parts))


def _printed(value: Any) -> str:
    match value:
        case torch.dtype():
            return _DTYPES[as_integer(value)][1]
        case Options():
            return f"TensorOptions({', '.join(f'{name}={_printed(each)}' for name, each in value.items())})"
        case tuple():
            return str(list(value))
        case bool():
            return str(int(value))
        case float():
            return f"{value:g}"
    return str(value)


def _keywords(*values: Any) -> Options:
    """C++ passes a dtype, a device and their like by position, and Python by name."""
    options = Options()
    for value in values:
        options.update(value if isinstance(value, Options) else {_KEYWORDS[type(value)]: value})
    return options


def _called(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    named = [each for each in arguments if isinstance(each, Options) or type(each) in _KEYWORDS]
    return function(*(each for each in arguments if not any(each is other for other in named)), **_keywords(*named))


def _device(kind: Any, index: int = -1) -> torch.device:
    return torch.device(kind) if index < 0 else torch.device(kind.type, index)


def _value(value: Any) -> Any:
    if value is None:
        raise RuntimeError("bad optional access")
    return value


def _check_axes(tensor: torch.Tensor, axes: int) -> bool:
    if tensor.dim() != axes:
        raise RuntimeError(f"TensorAccessor expected {axes} dims but tensor has {tensor.dim()}")
    return True


def _not_dispatched(name: str, dtype: torch.dtype, is_listed: int) -> NoReturn:
    if is_listed:
        raise UnsupportedError(f"threadviz's emulation does not cover `{dtype}` in the dispatch of {name!r}.")
    raise NotImplementedError(f'"{name}" not implemented for {text(dtype)!r}')


_OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, name) for name in _OPERATORS},
    **{each.__name__: each for each in (RuntimeError, ValueError, IndexError, len)},
    "text": text,
    "to_string": lambda number: f"{number:f}" if isinstance(number, float) else text(number),
    "complaint": lambda condition, *parts: text(*parts) or f"Expected {condition} to be true, but got false.",
    "value": _value,
    "tuple": lambda *items: items,
    "same": lambda one, other: tuple(one) == tuple(other) if isinstance(one, list | tuple) else one == other,
    "length_at": operator.getitem,
    "options": _keywords,
    "requires_grad": lambda options, wanted: Options(options, requires_grad=wanted),
    "device": _device,
    "is_cuda": lambda device: device.type == "cuda",
    "index": lambda device: -1 if device.index is None else device.index,
    "check_axes": _check_axes,
    "not_dispatched": _not_dispatched,
    "sort": lambda tensor, axis, descending: tensor.sort(stable=True, dim=axis, descending=descending),
    ".toType": lambda tensor, dtype: tensor.to(dtype),
    ".slice": lambda tensor, axis=0, start=None, end=None, step=1: tensor[
        (*[slice(None)] * (axis % tensor.dim()), slice(start, end, step))
    ],
}


def perform(name: str, arguments: Sequence[Any]) -> Any:
    """Do what the header names: one of the table's operations, `torch.function`, or else `.attribute` of an object."""
    if name in _OPERATIONS:
        return _OPERATIONS[name](*arguments)
    if name.startswith("torch."):
        return _called(getattr(torch, name.removeprefix("torch.")), arguments)
    owner, *rest = arguments
    if owner is None:
        raise RuntimeError(f"`{name}()` is called on a tensor that is not defined")
    found = getattr(owner, name.removeprefix("."))
    return _called(found, rest) if callable(found) else found
