"""Reads a launch's arguments, without copying them: their types, and which arrays share memory."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from threadviz.model.errors import KernelError, UnsupportedError
from threadviz.model.halves import as_array, as_numbers, dtype_name
from threadviz.model.ir import BFLOAT16, RNG_STATE
from threadviz.model.kernel import MAX_AXES, ArgumentType, ArrayType, ScalarType, TupleType

NUMBERS = int | float | complex | np.number | np.bool_


class EmulatedInterface(dict[str, Any]):
    """The `__cuda_array_interface__` of an emulated device array, whose elements are really in `memory`."""

    memory: NDArray[Any]


class AddressRange(NamedTuple):
    """The first address of some memory, and the one past its last."""

    start: int
    end: int


class NumberArgument(NamedTuple):
    """A number that was passed to a kernel. One inside a tuple has a name such as `shape[0]`."""

    name: str
    value: np.generic


@dataclass(frozen=True, eq=False)
class ArrayArgument:
    """An array where its owner keeps it. Strides are in bytes."""

    name: str
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype[Any]
    on_gpu: bool
    owner: Any

    @property
    def span(self) -> AddressRange:
        """The memory from the array's lowest element to its highest, gaps included."""
        if 0 in self.shape:
            return AddressRange(self.address, self.address)
        reach = [(length - 1) * stride for length, stride in zip(self.shape, self.strides, strict=True)]
        below, above = sum(min(nbytes, 0) for nbytes in reach), sum(max(nbytes, 0) for nbytes in reach)
        return AddressRange(self.address + below, self.address + above + self.dtype.itemsize)

    @property
    def regular(self) -> bool:
        """Whether the elements lie a whole number of elements apart. Those of a record array's field may not."""
        axes = zip(self.shape, self.strides, strict=True)
        return all(length < 2 or stride % self.dtype.itemsize == 0 for length, stride in axes)


@dataclass(frozen=True)
class Arguments:
    """A type for each parameter, and the arrays and the scalars in them, left to right and into tuples."""

    types: tuple[ArgumentType, ...]
    arrays: tuple[ArrayArgument, ...]
    scalars: tuple[NumberArgument, ...]


def c_strides(shape: Sequence[int], itemsize: int) -> tuple[int, ...]:
    """The strides, in bytes, of an array that lies in C order with no gaps."""
    return tuple(itemsize * int(math.prod(shape[axis + 1 :])) for axis in range(len(shape)))


def host_array(name: str, array: Any) -> ArrayArgument:
    return ArrayArgument(name, array.ctypes.data, array.shape, array.strides, array.dtype, on_gpu=False, owner=array)


def _array(name: str, value: Any) -> ArrayArgument | None:
    """`value` as an array on the host or on a GPU, or None if it is no array."""
    if hasattr(value, "detach"):  # a tensor that tracks gradients will not show its memory
        value = value.detach()
    if not isinstance(value, np.ndarray) and (interface := getattr(value, "__cuda_array_interface__", None)):
        if isinstance(interface, EmulatedInterface):
            return host_array(name, interface.memory)
        shape = tuple(interface["shape"])
        known = getattr(value, "dtype", None)  # the interface has no name for a record type
        dtype = known if isinstance(known, np.dtype) else np.dtype(interface["typestr"])
        dtype = BFLOAT16 if dtype_name(dtype) == dtype_name(BFLOAT16) else dtype
        strides = tuple(interface.get("strides") or c_strides(shape, dtype.itemsize))
        return ArrayArgument(name, int(interface["data"][0] or 0), shape, strides, dtype, on_gpu=True, owner=value)
    if not hasattr(value, "__array__"):
        return None
    try:
        return host_array(name, as_array(value))
    except TypeError as error:
        raise KernelError(f"`{name}` cannot be read as an array: {error}") from None


def check_dtype(name: str, dtype: np.dtype[Any]) -> None:
    """Refuse an argument whose elements a kernel cannot take, or threadviz cannot trace."""
    if dtype.names and dtype != RNG_STATE:
        raise UnsupportedError(f"`{name}` is a record array, which cannot be traced. Pass one array for each field.")
    if not dtype.isnative:
        order, native = "big" if dtype.byteorder == ">" else "little", dtype.newbyteorder("=")
        raise KernelError(
            f"`{name}` has the dtype {dtype}, whose byte order is {order}-endian, and a kernel cannot take that. "
            f"Convert it on the host first, with `.astype(np.{native})`."
        )
    numeric = dtype.kind in "biufc" and dtype.itemsize <= (16 if dtype.kind == "c" else 8)
    if not (numeric or dtype in (RNG_STATE, BFLOAT16)):
        raise KernelError(f"`{name}` has the dtype {dtype}. A kernel takes booleans, integers, floats and complexes.")


def _array_type(array: ArrayArgument) -> ArrayType:
    if len(array.shape) > MAX_AXES:
        raise UnsupportedError(f"`{array.name}` has {len(array.shape)} dimensions; at most {MAX_AXES} can be traced.")

    def packed(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
        dense = c_strides(shape, array.dtype.itemsize)
        axes = zip(shape, strides, dense, strict=True)
        return 0 in shape or all(length == 1 or stride == wanted for length, stride, wanted in axes)

    if packed(array.shape, array.strides):
        return ArrayType(array.dtype, len(array.shape), "C")
    return ArrayType(array.dtype, len(array.shape), "F" if packed(array.shape[::-1], array.strides[::-1]) else "A")


def read_arguments(kernel: str, parameters: Sequence[str], args: Any) -> Arguments:
    """Match the caller's `args` to a kernel's parameters, or raise an error that names the one at fault."""
    if not isinstance(args, tuple | list):
        raise KernelError(f"args must be a tuple, not a {type(args).__name__}. Write one argument as `(out,)`.")
    if len(args) != len(parameters):
        wanted = f"{len(parameters)} argument{'' if len(parameters) == 1 else 's'} ({', '.join(parameters)})"
        raise KernelError(f"`{kernel}` takes {wanted}, and was given {len(args)}.")
    arrays: list[ArrayArgument] = []
    scalars: list[NumberArgument] = []
    types = tuple(_read(name, value, arrays, scalars) for name, value in zip(parameters, args, strict=True))
    return Arguments(types, tuple(arrays), tuple(scalars))


def _read(name: str, value: Any, arrays: list[ArrayArgument], scalars: list[NumberArgument]) -> ArgumentType:
    """The type of one argument. The arrays and numbers in it are added to those lists."""
    if isinstance(value, tuple):
        return TupleType(tuple(_read(f"{name}[{n}]", item, arrays, scalars) for n, item in enumerate(value)))
    if isinstance(value, np.generic) and as_array(value).dtype == BFLOAT16:
        value = as_numbers(as_array(value))[()]
    if isinstance(value, NUMBERS):
        number = _as_number(value)
        if number.dtype == object:
            raise KernelError(f"`{name}` is too large for a 64-bit integer.")
        check_dtype(name, number.dtype)
        scalars.append(NumberArgument(name, number.flat[0]))
        return ScalarType(number.dtype)
    array = _array(name, value)
    if array is None:
        advice = " Make it an array with `np.array(...)`." if isinstance(value, list | range) else ""
        raise KernelError(f"`{name}` is a {type(value).__name__}. A kernel takes numbers and arrays.{advice}")
    check_dtype(name, array.dtype)
    arrays.append(array)
    return _array_type(array)


def _as_number(value: Any) -> NDArray[Any]:
    """Python's integer is an `int64` wherever it fits one. On a 32-bit machine, NumPy would make it narrower."""
    number = np.asarray(value)
    return number.astype(np.int64) if isinstance(value, int) and number.dtype.kind == "i" else number


def convert_scalar(name: str, value: np.generic, dtype: np.dtype[Any]) -> np.generic:
    """A scalar as the type that the kernel declares, if it survives that."""
    if value.dtype == dtype:
        return value
    if value.dtype.kind != "c" or dtype.kind == "c":
        with np.errstate(all="ignore"):
            converted: np.generic = value.astype(dtype)
        if dtype.kind not in "iu" or abs(converted.item() - value.item()) < 1:
            return converted
    raise KernelError(f"`{name}` is {value}, which does not fit its type in the kernel, {dtype}.")


def share_memory(one: ArrayArgument, other: ArrayArgument) -> bool:
    """Whether two arrays have a byte in common. On a GPU, it is enough that their spans overlap."""
    first, second = one.span, other.span
    if one.on_gpu != other.on_gpu or max(first.start, second.start) >= min(first.end, second.end):
        return False
    return one.on_gpu or bool(np.shares_memory(one.owner, other.owner))


def sharing_groups(arrays: Sequence[ArrayArgument]) -> Iterator[dict[int, ArrayArgument]]:
    """The arrays, by their position, in groups that must stay in one piece of memory."""
    groups: list[dict[int, ArrayArgument]] = []
    for position, array in enumerate(arrays):
        joined = [group for group in groups if any(share_memory(array, other) for other in group.values())]
        groups = [group for group in groups if group not in joined]
        groups.append({key: other for group in joined for key, other in group.items()} | {position: array})
    for group in groups:
        position, first = next(iter(group.items()))
        if all(_lines_up(array, first) for array in group.values()):
            yield group
        elif len(group) == 1 and not first.on_gpu:
            yield {position: host_array(first.name, np.ascontiguousarray(first.owner))}
        else:
            names = " and ".join(f"`{array.name}`" for array in group.values())
            raise UnsupportedError(f"The elements of {names} do not line up in memory, which cannot be traced.")


def _lines_up(array: ArrayArgument, other: ArrayArgument) -> bool:
    """Whether each element of `array` lies exactly where an element of `other` could."""
    size = other.dtype.itemsize
    return array.regular and array.dtype.itemsize == size and (array.address - other.address) % size == 0
