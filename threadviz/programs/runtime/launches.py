"""`kernel<<<...>>>(...)`: turns C's arguments into those of a trace."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.options import Options
from threadviz.analysis.result import ArrayResult, Result
from threadviz.api.running import run_launch
from threadviz.backends.arguments import read_arguments
from threadviz.frontends.cuda_c.ctype import CHAR, ArrayOf, CType, Number, Pointer, Record, element_types
from threadviz.frontends.cuda_c.refusal import refusal
from threadviz.model.errors import LaunchError, UnsupportedError
from threadviz.model.ir import value_type
from threadviz.model.kernel import NULL_POINTER, Array, KernelSource, Space
from threadviz.model.launch import Launch
from threadviz.model.marks import Mark, has
from threadviz.model.mask import Bools
from threadviz.programs.causes.arguments import host_pointers
from threadviz.programs.launching import Launched, launch_in_place
from threadviz.programs.runtime import errors
from threadviz.programs.runtime.footprint import Footprint
from threadviz.programs.runtime.heap import ON_DEVICE, Bytes
from threadviz.programs.runtime.host_uses import tell_of_managed_uses
from threadviz.programs.runtime.ordering import Work
from threadviz.programs.runtime.process import LAUNCH_PREFIX, DeviceVariable, Process
from threadviz.programs.runtime.streams import stream_of
from threadviz.programs.runtime.uses import AccessKind

_VARIABLES: Final = ("symbol", "managed")
_STREAM_POSITION = 3  # after the grid, the block and the shared bytes, and before the kernel's own arguments


def _refusal(process: Process, what: str) -> UnsupportedError:
    return refusal(what, process.call.span)


def _typed(data: Bytes, dtype: np.dtype[Any]) -> NDArray[Any]:
    return data[: data.size - data.size % dtype.itemsize].view(dtype)


class _LaunchArguments:
    """The arguments of one launch. `values` is what a trace takes, and `pointers` are C's, one for each array.

    With `keeps_nulls`, a null pointer stays null. Without, it becomes an empty array, which findings can name.
    """

    def __init__(self, process: Process, given: Sequence[Any], *, keeps_nulls: bool) -> None:
        self._process, self._keeps_nulls = process, keeps_nulls
        self.has_nulls = False
        self.pointers: list[int] = []
        types = (argument.type for argument in process.call.arguments[_STREAM_POSITION + 1 :])
        self.values = tuple(
            self._value(ctype, iter(value if isinstance(value, tuple) else (value,)))
            for ctype, value in zip(types, given, strict=True)
        )

    def _value(self, ctype: CType, words: Iterator[Any]) -> Any:
        match ctype:
            case Number():
                return value_type(np.dtype(ctype.name)).type(next(words))
            case Pointer():
                return self._array(ctype, next(words))
            case ArrayOf(item, count):
                return tuple(self._value(item, words) for _ in range(count or 0))
            case Record(union=False):
                return tuple(self._value(member.type, words) for member in ctype.fields)
        raise _refusal(self._process, "a union as a kernel's argument")

    def _array(self, ctype: Pointer, pointer: int) -> Any:
        """The array for a pointer: all of its allocation, with the offset if there is one.

        An allocation that a GPU cannot reach is copied, so that the map shows what the kernel tried.
        """
        if pointer == 0 and self._keeps_nulls:
            self.has_nulls = True
            return NULL_POINTER
        allocation, offset = self._process.heap.find(pointer)
        data = np.zeros(0, np.uint8) if allocation is None else allocation.data
        is_reachable = allocation is not None and allocation.space in ON_DEVICE
        self._process.heap.fetch(pointer - offset, data.size, is_store=is_reachable)
        unit = next(iter(element_types(ctype)), CHAR)
        array = _typed(data if is_reachable else data.copy(), np.dtype(unit.name))
        self.pointers.append(pointer)
        if allocation is None or offset == 0:
            return array
        if offset % unit.size:
            raise _refusal(self._process, "a kernel's argument that is not aligned for its type")
        return array, offset // unit.size


@dataclass
class _DeviceVariables:
    """The `__device__` and `__constant__` variables that one launch uses."""

    pointers: dict[str, int] = field(default_factory=dict)
    memory: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The program's own memory. This and `pointers` go by the names of the kernel's arrays."""
    values: dict[str, NDArray[Any]] = field(default_factory=dict)
    """Their contents before the launch, by their names in C."""


class HostLauncher:
    """Serves the launches of one program."""

    def __init__(self) -> None:
        self._changed_statics: set[str] = set()

    def launch(self, process: Process, *arguments: Any) -> int:
        """Make the launch being served, and give its error code."""
        return errors.attempt(process, self._launch, *arguments)

    def _launch(self, process: Process, grid: Any, block: Any, shared_bytes: int, handle: int, *given: Any) -> None:
        if process.lasting_error:
            raise errors.CudaError(process.lasting_error)
        stream = stream_of(process, handle, _STREAM_POSITION)
        process.pending.catch_up()
        kernel = process.kernels[process.call.name.removeprefix(LAUNCH_PREFIX)]
        arguments, passed, variables = self._inputs(process, kernel, given, keeps_nulls=True)
        if arguments.has_nulls and _follows_null(process, kernel, (grid, block, shared_bytes), arguments, variables):
            arguments, passed, variables = self._inputs(process, kernel, given, keeps_nulls=False)
        pointers = passed | variables.pointers
        before = {name: _contents(process, pointer) for name, pointer in pointers.items()}
        for pointer in pointers.values():
            tell_of_managed_uses(process, pointer)
        try:
            launched = launch_in_place(
                kernel,
                Launch.checked(grid, block, shared_bytes),
                arguments.values,
                process.journal.backend,
                process.host_call,
                constants=variables.values,
                variables=variables.memory,
            )
        except LaunchError as error:
            process.journal.refused(kernel.name, error, grid, block, process.call.span)
            raise errors.CudaError(errors.INVALID_VALUE) from None
        launched = _without_guesses(process, launched, passed)
        process.journal.launched(launched, process.call.span)
        process.launched()
        result = launched.result
        work = process.pending.ordering.submit(stream, process.call.span)
        process.pending.printed(work, result.output)
        self._changed_statics |= {
            array.name for array in result.global_arrays if array.name not in pointers and array.count(Mark.WRITTEN)
        }
        if any(finding.kind == "assertion" for finding in result.findings):
            process.lasting_error = errors.ASSERT
        _check_pointers(process, result, passed)
        _note_uses(process, work, result, pointers, before)

    def _inputs(
        self, process: Process, kernel: KernelSource, given: Sequence[Any], *, keeps_nulls: bool
    ) -> tuple[_LaunchArguments, dict[str, int], _DeviceVariables]:
        """A launch's arguments, the pointers among them by the names of the kernel's arrays, and its variables."""
        arguments = _LaunchArguments(process, given, keeps_nulls=keeps_nulls)
        arrays = kernel.lower(read_arguments(kernel.name, kernel.parameters, arguments.values).types, {}).arrays
        passed = {array.name: pointer for array, pointer in zip(arrays, arguments.pointers, strict=False)}
        return arguments, passed, self._variables(process, arrays[len(passed) :])

    def _variables(self, process: Process, arrays: Sequence[Array]) -> _DeviceVariables:
        """The program's variables among those of a kernel's `arrays` that are no arguments."""
        variables = _DeviceVariables()
        for array in arrays:
            if array.data is not None and (symbol := self._symbol(process, array)):
                data = process.heap.rest(symbol.pointer, _VARIABLES)
                variables.pointers[array.name] = symbol.pointer
                variables.memory[array.name] = _typed(data, array.dtype)
                variables.values[symbol.name] = _typed(data, array.data.dtype).copy()
        return variables

    def _symbol(self, process: Process, array: Array) -> DeviceVariable | None:
        """The program's own copy of a `__device__` or `__constant__` variable that a kernel uses."""
        name = array.name.partition("#")[0]
        found = [each for each in process.variables if each.name == name]
        if len(found) > 1:  # each unit has its own, such as of one that a header defines
            unit = process.kernels.unit_of(process.call.name.removeprefix(LAUNCH_PREFIX))
            found = [each for each in found if each.unit == unit]
            if len(found) != 1:
                raise _refusal(process, f"two device variables that are both named `{name}`")
        if not found:
            if array.space == Space.GLOBAL and array.name in self._changed_statics:
                raise _refusal(process, f"a kernel's `static` variable `{name}` in a second launch")
            return None
        if found[0].holds_pointers and process.heap.rest(found[0].pointer, _VARIABLES).any():
            raise _refusal(process, f"a pointer that is kept in the device variable `{name}`")
        return found[0]


def _follows_null(
    process: Process,
    kernel: KernelSource,
    sizes: tuple[Any, ...],
    arguments: _LaunchArguments,
    variables: _DeviceVariables,
) -> bool:
    """Whether a launch uses memory through a null pointer. This is a trial, which changes nothing."""
    try:
        launch, backend = Launch.checked(*sizes), process.journal.backend
        result = run_launch(kernel, launch, arguments.values, variables.values, Options(), backend, brief=True)
    except LaunchError:  # the launch itself reports that
        return False
    return bool(result.recording.accesses_to_no_array())


def _without_guesses(process: Process, launched: Launched, passed: Mapping[str, int]) -> Launched:
    """The launch without its findings about host memory of an unknown size. To pass that is a fault of its own."""
    allocations = {name: process.heap.find(pointer)[0] for name, pointer in passed.items()}
    guessed = {name for name, allocation in allocations.items() if allocation and not allocation.is_sized}
    if not guessed:
        return launched
    findings = tuple(finding for finding in launched.result.findings if finding.array not in guessed)
    buffers = {name: memory for name, memory in launched.buffers.items() if name not in guessed}
    return replace(launched, result=replace(launched.result, findings=findings), buffers=buffers)


def _contents(process: Process, pointer: int) -> Bytes | None:
    """A device's allocation before a launch: a copy, where the host may get to see that. None for other memory."""
    allocation, _ = process.heap.find(pointer)
    if allocation is None or allocation.space not in (*ON_DEVICE, "symbol"):
        return None
    return allocation.data.copy() if allocation.space in ("managed", "pinned") else allocation.data


def _note_uses(
    process: Process, work: Work, result: Result, pointers: Mapping[str, int], before: Mapping[str, Bytes | None]
) -> None:
    """Tell which bytes the launch touched, so that the host and other streams are free to use the rest."""
    results = result.arrays
    for name, pointer in pointers.items():
        if (contents := before[name]) is None or name not in results:  # reads of constant memory are not recorded
            continue
        if results[name].stored:  # the host may read pinned memory in place, and then has the results
            process.heap.note_use(pointer, 0, is_store=True)
        marks = results[name].marks.ravel()
        written, atomic = has(marks, Mark.WRITTEN), has(marks, Mark.ATOMIC)
        touched: dict[AccessKind, Bools] = {
            "read": has(marks, Mark.READ) & ~written,
            "write": written & ~atomic,
            "atomic": atomic,
        }
        for access, elements in touched.items():
            if footprint := Footprint.of_elements(elements, results[name].dtype.itemsize):
                process.pending.used(work, pointer, f"`{name}`", access, footprint, contents)


def _check_pointers(process: Process, result: Result, passed: Mapping[str, int]) -> None:
    """Report the pointers that a GPU cannot reach, if the kernel used them: only then does a GPU fault."""
    used = {name: process.heap.find(pointer)[0] for name, pointer in passed.items() if _is_used(result.arrays[name])}
    on_host = [name for name, allocation in used.items() if allocation and allocation.space in ("variable", "heap")]
    for name, allocation in used.items():
        if allocation and allocation.space in ON_DEVICE:
            continue
        process.lasting_error = errors.ILLEGAL_ADDRESS
        hint = "Pass a pointer from `cudaMalloc`, and copy the data there first."
        if allocation and allocation.space == "symbol":
            hint = "Use the variable by its name inside the kernel, or pass what `cudaGetSymbolAddress` gives."
        process.found(
            "invalid-pointer",
            f"{process.subject} gives `{name}` a pointer to {process.heap.describe(passed[name])}. "
            "A GPU stops the kernel with an illegal memory access.",
            hint,
            cause=host_pointers(process.host_call, result, on_host) if name in on_host else None,
        )


def _is_used(array: ArrayResult) -> bool:
    return bool(array.oob_reads or array.oob_writes or array.count(Mark.READ | Mark.WRITTEN))
