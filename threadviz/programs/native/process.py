"""What the runtime needs to know of a native program, and the calls that only such a program makes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from threadviz.frontends.cuda_c.ctype import CType, Number, leaves
from threadviz.frontends.cuda_c.kernel import CKernel, parameter_types
from threadviz.frontends.cuda_c.refusal import refusal
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import KernelName
from threadviz.model.halves import as_numbers
from threadviz.programs.native.channel import Channel, Kind
from threadviz.programs.native.heap import NativeHeap
from threadviz.programs.native.lines import Lines
from threadviz.programs.runtime.allocations import report_wrong_free
from threadviz.programs.runtime.errors import INVALID_VALUE, CudaError, cuda_serves
from threadviz.programs.runtime.heap import Allocation
from threadviz.programs.runtime.process import Process, serves


def kernel_name(inside: str) -> str:
    """A kernel's name with its template arguments, from the name of a struct that is declared in it.

    >>> kernel_name("(anonymous namespace)::sum<Pair<int>, 16u>(Pair<int>*, Row<2> (*) [4])::__tv_inside")
    'sum<Pair<int>, 16u>'
    """
    name = inside.replace("(anonymous namespace)::", "").removeprefix("void ").removesuffix("::__tv_inside")
    depth = 0
    for position, letter in enumerate(name):
        depth += (letter == "<") - (letter == ">")
        if letter == "(" and depth == 0:
            return name[:position]
    return name


@dataclass(kw_only=True)
class NativeProcess(Process):
    heap: NativeHeap
    channel: Channel
    lines: Lines
    slide: int
    """What the program's addresses are above those in its file."""
    source: Source
    units: Mapping[str, int]
    """The position of each translation unit in `source`, by the name that the program has for it."""
    _keys: dict[tuple[str, str], str] = field(default_factory=dict)

    def kernel_key(self, unit: str, inside: str) -> str:
        """Have `kernels` hold the kernel that the program names so, and give its key there."""
        if (unit, inside) not in self._keys:
            name, position = kernel_name(inside), self.units[unit]
            if "{" in name or "&" in name:
                raise refusal(
                    f"a lambda or an address as a template argument of `{name.partition('<')[0]}`", self.call.span
                )
            file = self.source.unit_name(position)
            key = self._keys[unit, inside] = f"{name} of {file}" if name in self.kernels else name
            self.kernels.add(key, KernelName(unit=position, name=name))
        return self._keys[unit, inside]

    def kernel_at(self, pointer: int) -> str:
        if not self.lines.frames([pointer - self.slide]):  # the program would call it to find out
            return ""
        reply = self.channel.ask(Kind.IDENTIFY, pointer)
        return self.kernel_key(*reply.texts(2)[0]) if reply.data else ""

    def parameter_types(self, key: str) -> list[CType]:
        kernel = self.kernels[key]
        assert isinstance(kernel, CKernel)
        if (types := parameter_types(kernel)) is None:
            self.kernels.lowered(key)  # this raises the error
        return list((types or {}).values())


def _words(ctype: CType, data: bytes) -> Iterator[int | float]:
    for offset, leaf in leaves(ctype):
        yield as_numbers(np.frombuffer(data, leaf.name if isinstance(leaf, Number) else "int64", 1, offset)).item()


def kernel_arguments(
    process: NativeProcess, types: Sequence[CType], sizes: Sequence[int], data: bytes
) -> Iterator[tuple[int | float, ...]]:
    """The scalars of each of a launch's arguments, from their bytes. One with no name in the kernel has none."""
    if len(sizes) != len(types) or any(size not in (0, ctype.size) for size, ctype in zip(sizes, types, strict=True)):
        raise refusal("a kernel whose parameters are not the same for the host as for the device", process.call.span)
    for ctype, size in zip(types, sizes, strict=True):
        yield tuple(_words(ctype, data[:size].ljust(ctype.size, b"\0")))
        data = data[size:]


@serves("__tv_free")
def _free(process: NativeProcess, pointer: int) -> None:
    report_wrong_free(process, pointer)


@cuda_serves("cudaHostRegister")
def _register(process: NativeProcess, pointer: int, size: int, _flags: int) -> None:
    process.heap.assumed_size = size
    if not size or process.heap.rest(pointer, ("variable", "heap")).size < size:
        raise CudaError(INVALID_VALUE)
    allocation = Allocation("pinned", np.zeros(size, np.uint8), f"from line {process.place}", process.host_call)
    process.heap.add_at(pointer, allocation)


@cuda_serves("cudaHostUnregister")
def _unregister(process: NativeProcess, pointer: int) -> None:
    allocation, offset = process.heap.find(pointer)
    if allocation is None or allocation.space != "pinned" or offset or process.heap.in_arena(pointer):
        raise CudaError(INVALID_VALUE)
    process.pending.forget(pointer)
    process.heap.release(pointer)
