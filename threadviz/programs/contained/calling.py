"""Runs one host function of a source, with the caller's numbers and with copies of its arrays in device memory."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from threadviz.analysis.wording.words import counted
from threadviz.backends.arguments import ArrayArgument, convert_scalar, read_arguments, sharing_groups
from threadviz.frontends.cuda_c import tree
from threadviz.frontends.cuda_c.ctype import CType, Number, Pointer, Record, element_types, holds_pointers
from threadviz.frontends.cuda_c.process import read_main
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import MainRequest
from threadviz.model.errors import KernelError, UnsupportedError
from threadviz.model.halves import converting_call, dtype_name
from threadviz.model.host_call import HostCall
from threadviz.model.ir import value_type
from threadviz.model.kernel import ArgumentType, ArrayType, ScalarType, TupleType
from threadviz.programs.buffers.device_buffers import allocated
from threadviz.programs.contained.execution import Execution
from threadviz.programs.program_journal import ProgramJournal
from threadviz.programs.report import FunctionCall
from threadviz.programs.runtime.heap import Allocation, Bytes, Heap, MemoryKind


def function_call(source: Source, name: str, args: Sequence[Any]) -> FunctionCall:
    """A call with the arguments as they are now, whatever the caller does to its arrays later."""
    function = read_main(MainRequest(source, name)).main
    given = [() if each is None else each for each in args]  # a null pointer has no parts
    arguments = read_arguments(name, _parameter_names(function), given)
    for array in arguments.arrays:
        if array.on_gpu:
            raise UnsupportedError(f"`{array.name}` is on a GPU, and `call` takes arrays on the host. Copy it there.")
        if not array.owner.flags.c_contiguous:
            raise KernelError(
                f"`{array.name}` takes a C-contiguous array. The elements of this one do not lie row by row without "
                "gaps, as C expects: use `np.ascontiguousarray`."
            )
    copies = zip(arguments.arrays, _copies(arguments.arrays), strict=True)
    arrays = tuple(replace(array, owner=copy, address=copy.ctypes.data) for array, copy in copies)
    return FunctionCall(name, replace(arguments, arrays=arrays))


def run_function(source: Source, call: FunctionCall, journal: ProgramJournal) -> int:
    """Make a call. Gives 0, or the status with which the function has ended the program."""
    journal.read_c(source, (), call=call)
    execution = Execution(MainRequest(source, call.name), journal)
    function, given = execution.function, call.arguments.types
    if len(function.parameters) != len(given):
        wanted = counted(len(function.parameters), "argument")
        raise KernelError(f"`{call.name}` now takes {wanted}, and the call gives it {len(given)}.")
    passing = _Passing(execution.process.heap, call)
    parameters = zip(_parameter_names(function), function.parameters, given, strict=True)
    words = [word for name, parameter, each in parameters for word in passing.words(name, parameter.type, each)]
    status = execution.run(words)
    for memory in passing.memory:  # the caller takes all results
        journal.taken_by_caller(memory)
    return status


def _parameter_names(function: tree.Function) -> list[str]:
    return [each.name or f"arg{position}" for position, each in enumerate(function.parameters)]


def _copies(arrays: Sequence[ArrayArgument]) -> list[Bytes]:
    """The bytes of each array, in new memory. Arrays that overlap still do."""
    copies: dict[int, Bytes] = {}
    for group in sharing_groups(arrays):
        first = min(array.address for array in group.values())
        memory = np.zeros(max(array.span.end for array in group.values()) - first, np.uint8)
        for position, array in group.items():
            copies[position] = memory[array.address - first : array.span.end - first]
            copies[position][:] = array.owner.reshape(-1).view(np.uint8)
    return [copies[position] for position in range(len(arrays))]


class _Passing:
    """Turns a call's arguments, in their order, into the numbers and pointers that the function takes."""

    def __init__(self, heap: Heap, call: FunctionCall) -> None:
        self.memory, self._call = _copies(call.arguments.arrays), call
        self._heap, self._arrays, self._scalars = heap, iter(self.memory), iter(call.arguments.scalars)
        for array, memory in zip(call.arguments.arrays, self.memory, strict=True):
            if array.name in call.unset:
                allocated(memory, HostCall("cudaMalloc", None, "c"))

    def words(self, name: str, ctype: CType, given: ArgumentType) -> Iterator[int | float]:
        match ctype, given:
            case Number(), ScalarType():
                yield convert_scalar(name, next(self._scalars).value, value_type(np.dtype(ctype.name))).item()
            case Number(), _:
                raise KernelError(f"`{name}` takes a number.")
            case Pointer(), _:
                yield self._pointer(name, ctype, given)
            case Record(union=False), _ if "::" not in ctype.name:
                if not isinstance(given, TupleType) or len(given.items) != len(ctype.fields):
                    raise KernelError(f"`{name}` takes a tuple ({', '.join(each.name for each in ctype.fields)}).")
                for member, item in zip(ctype.fields, given.items, strict=True):
                    yield from self.words(f"{name}.{member.name}", member.type, item)
            case _:
                what = f"a `{ctype.name}`" if isinstance(ctype, Record) else "an array inside a struct"
                raise UnsupportedError(f"`call` passes numbers, pointers and structs of those, and `{name}` is {what}.")

    def _pointer(self, name: str, pointer: Pointer, given: ArgumentType) -> int:
        if given == TupleType(()):
            return 0
        if holds_pointers(pointer.to):
            raise UnsupportedError(f"`{name}` points to pointers, which `call` cannot pass.")
        allowed = [np.dtype(number.name) for number in element_types(pointer)]
        wanted = f"an array of {' or '.join(map(dtype_name, allowed))}" if allowed else "an array"
        if not isinstance(given, ArrayType):
            raise KernelError(
                f"`{name}` takes {wanted}, or None for a null pointer. One value is an array of length 1."
            )
        if allowed and given.dtype not in allowed:
            raise KernelError(
                f"`{name}` takes {wanted}, but it was given an array of {dtype_name(given.dtype)}. "
                f"Convert it with `{converting_call(allowed[0])}`."
            )
        space: MemoryKind = "heap" if self._call.on_host else "device"
        return self._heap.add(Allocation(space, next(self._arrays), f"the argument `{name}`"))
