"""Copies of a user's inputs, for whatever runs them again later, when the user's own may have changed."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from threadviz.backends.arguments import NUMBERS, AddressRange, ArrayArgument, read_arguments
from threadviz.backends.host import host_bytes
from threadviz.model.errors import ThreadvizError
from threadviz.model.limits import require_within

_copies: "WeakValueDictionary[int, Any]" = WeakValueDictionary()  # by ID: the arrays that need not be copied again


@dataclass(frozen=True, eq=False)
class _GpuArray:
    """An array in device memory that `owner` keeps alive."""

    __cuda_array_interface__: dict[str, Any]
    dtype: np.dtype[Any]
    owner: Any


def as_own(array: Any) -> Any:
    """The array, marked as a copy that nobody else has, and that nobody can change."""
    if isinstance(array, np.ndarray):
        array.flags.writeable = False
    _copies[id(array)] = array
    return array


def own_copy(value: Any, *, to_host: bool = False) -> Any:
    """`value` with a copy in place of each array and list, however deep in tuples, lists and dicts.

    The copies have the same strides, and overlap as the arrays do. Those of device arrays stay on the GPU, unless they
    are wanted `to_host`. A part in which there is nothing to copy is given back itself.
    """
    arrays = {id(part): array for part in _parts(value) if (array := _as_array(part))}
    copies: dict[int, Any] = {}
    for span, group in _overlapping(arrays):
        try:
            copies |= _copied(span, group, to_host=to_host)
        except ThreadvizError:  # it is too large or out of reach, which its run will say
            continue
    return _rebuilt(value, lambda part: copies.get(id(part), part))


def _parts(value: Any) -> Iterator[Any]:
    """All that is neither a container nor a number."""
    if isinstance(value, tuple | list | Mapping):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts(item)
    elif not isinstance(value, NUMBERS | None):
        yield value


def _rebuilt(value: Any, new_part: Callable[[Any], Any]) -> Any:
    if not isinstance(value, tuple | list | Mapping):
        return new_part(value)
    old = list(value.values() if isinstance(value, Mapping) else value)
    new = [_rebuilt(item, new_part) for item in old]
    if isinstance(value, list):
        return new
    if all(one is other for one, other in zip(old, new, strict=True)):
        return value
    if isinstance(value, Mapping):
        return dict(zip(value, new, strict=True))
    return getattr(value, "_make", tuple)(new)  # a named tuple keeps its names


def _as_array(part: Any) -> ArrayArgument | None:
    """The part as an array that is still to be copied. None also for what a run would refuse."""
    if id(part) in _copies:
        return None
    try:
        return read_arguments("", ["part"], (part,)).arrays[0]
    except Exception:  # it may be anything of the user's
        return None


def _overlapping(arrays: Mapping[int, ArrayArgument]) -> Iterable[tuple[AddressRange, dict[int, ArrayArgument]]]:
    """The arrays in groups whose memory overlaps, each with the memory that it spans."""
    groups: list[tuple[AddressRange, dict[int, ArrayArgument]]] = []
    on_gpu = False
    for key, array in sorted(arrays.items(), key=lambda item: (item[1].on_gpu, item[1].span)):
        span, group = array.span, {key: array}
        if groups and array.on_gpu == on_gpu and span.start < groups[-1][0].end:
            earlier, others = groups.pop()
            span, group = AddressRange(earlier.start, max(earlier.end, span.end)), others | group
        groups.append((span, group))
        on_gpu = array.on_gpu
    return groups


def _copied(span: AddressRange, group: Mapping[int, ArrayArgument], *, to_host: bool) -> dict[int, Any]:
    first = next(iter(group.values()))
    if not first.on_gpu or span.start == span.end:
        memory, view = _host_copy(span), _host_view
    else:
        from threadviz.backends.caller_gpu import gpu_bytes  # which imports Numba's CUDA target

        on_gpu = gpu_bytes(first, *span)
        memory, view = (on_gpu.copy_to_host(), _host_view) if to_host else (_gpu_copy(on_gpu), _gpu_view)
    return {key: as_own(view(memory, array, array.address - span.start)) for key, array in group.items()}


def _host_copy(span: AddressRange) -> Any:
    require_within("recorded_bytes", span.end - span.start, "A copy of these arrays takes {} bytes")
    given = host_bytes(*span)
    return given.copy() if given.any() else np.zeros(given.shape, np.uint8)  # zeros take no memory until written


def _gpu_copy(given: Any) -> Any:
    from threadviz.backends.caller_gpu import cuda

    memory = cuda.device_array(given.shape, np.uint8)
    memory.copy_to_device(given)
    cuda.synchronize()
    return memory


def _host_view(memory: Any, like: ArrayArgument, offset: int) -> Any:
    view: NDArray[Any] = np.ndarray(like.shape, like.dtype, memory, offset, like.strides)
    return view


def _gpu_view(memory: Any, like: ArrayArgument, offset: int) -> Any:
    address = memory.__cuda_array_interface__["data"][0] + offset
    interface = {"shape": like.shape, "strides": like.strides, "typestr": like.dtype.str, "data": (address, True)}
    return _GpuArray(interface | {"version": 2}, like.dtype, memory)
