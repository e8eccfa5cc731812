"""One CUDA C kernel, lowered on demand for each set of argument types and constants."""

import copy
import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from threadviz.frontends.cuda_c.ctype import CType
from threadviz.frontends.cuda_c.device.entry import lower_kernel
from threadviz.frontends.cuda_c.process import read
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import KernelRequest, ParsedKernel, Unit
from threadviz.model.errors import KernelError
from threadviz.model.kernel import ArgumentType, Kernel, KernelSource, TupleType

_MOST_KEPT = 32
_C_NAMES = {
    **{"bool": "bool", "float32": "float", "float64": "double", "int8": "signed char", "uint8": "unsigned char"},
    **{"int16": "short", "int32": "int", "int64": "long long"},
    **{"uint16": "unsigned short", "uint32": "unsigned", "uint64": "unsigned long long"},
}


def _macro_text(name: str, value: Any) -> str:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and not math.isfinite(value):
        return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "(-INFINITY)"
    if isinstance(value, int | float):
        text = repr(int(value) if isinstance(value, bool) else value)
        return f"({text})" if text.startswith("-") else text
    if isinstance(value, str) and value.isprintable() and len(value) < 1000 and not re.search(r"/[/*]|\\$", value):
        return value
    raise KernelError(f'The macro `{name}` can be set to a number or to one line of C, such as "double".')


def _frozen(value: Any) -> Hashable:
    try:
        array = np.asarray(value)
    except ValueError:  # ragged, which lowering refuses
        return None
    return array.dtype.str, array.shape, array.tobytes()


class CKernel(KernelSource):
    """A `__global__` function, to pass to `trace`, `explore`, `Problem` or `sweep`."""

    language = "c"

    def __init__(self, source: Source, name: str, unit: Unit) -> None:
        plain, _, instance = name.partition("<")
        self.source, self._unit, self._signature = source, unit, unit.signatures[plain]
        self._lowered: dict[Hashable, Kernel] = {}
        self.name = name
        self.shared_opt_in: int | None = None
        self._declared = source.for_kernel(name, self._signature.line).span(self._signature.line)
        self.listing = self._declared.listing
        self.file_position = source.file_at(self._signature.line)
        self.parameters = tuple(parameter for parameter, _ in self._signature.parameters)
        self._deduces = self._signature.template is not None and not instance
        if instance and self._signature.template is None:
            raise KernelError(f'`{plain}` is no template, so ask for it as `["{plain}"]`.', line=self._declared.line)
        if self._deduces:
            self._deciding_parameters()
        elif (reading := self._read(name, ())[1]).error and not reading.lacks_macro:
            raise copy.copy(reading.error)

    def __repr__(self) -> str:
        return f"<CUDA C kernel {self.name}({', '.join(self.parameters)})>"

    def opted_in(self, nbytes: int | None) -> "CKernel":
        """The same kernel, with the limit of dynamic shared memory that `cudaFuncSetAttribute` has given it."""
        if nbytes == self.shared_opt_in:
            return self
        twin = copy.copy(self)
        twin.shared_opt_in, twin._lowered = nbytes, {}
        return twin

    def _read(self, name: str, macros: tuple[tuple[str, str], ...]) -> tuple[Unit, ParsedKernel]:
        unit = (
            self._unit if name in self._unit.kernels and not macros else read(KernelRequest(self.source, macros, name))
        )
        gone = ParsedKernel(
            error=unit.stray_error or KernelError(f"With these constants, the source has no kernel `{name}`.")
        )
        return unit, unit.kernels.get(name, gone)

    def _deciding_parameters(self) -> list[int]:
        """For each template parameter `T`, a parameter that is a `T *`, or else a `T`."""
        types = [re.sub(r"\b(const|volatile|__restrict)\b|\s", "", spelt) for _, spelt in self._signature.parameters]
        needed, found = self._signature.template or (), []
        for name in needed:
            found += [types.index(form) for form in (f"{name}*", f"{name}[]", name) if form in types][:1]
        if len(found) < len(needed):
            raise KernelError(
                f'`{self.name}` is a template. Ask for it as `["{self.name}<{", ".join(needed)}>"]`, with a type or a '
                "number in place of each name.",
                line=self._declared.line,
            )
        return found

    def _instance(self, arguments: tuple[ArgumentType, ...]) -> str:
        """A template takes its types from the arguments, as it does in a launch."""
        deciding = [arguments[position] for position in self._deciding_parameters()]
        names = [None if isinstance(each, TupleType) else _C_NAMES.get(each.dtype.name) for each in deciding]
        if not all(names):
            raise KernelError(
                f'These arguments do not tell the types of `{self.name}`. Ask for `["{self.name}<...>"]`.'
            )
        return f"{self.name}<{', '.join(filter(None, names))}>"

    def lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        key = (arguments, frozenset((name, _frozen(value)) for name, value in constants.items()))
        if key not in self._lowered:
            kernel = replace(self._lower(arguments, constants), shared_opt_in=self.shared_opt_in)
            if len(self._lowered) >= _MOST_KEPT:
                del self._lowered[next(iter(self._lowered))]
            self._lowered[key] = kernel
        return self._lowered[key]

    def _lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        words = set(re.findall(r"[^\W\d]\w*", self.source.text))
        for name in constants:
            if name not in words:
                raise KernelError(f"`constants` sets {name!r}, but the source has no macro or variable of that name.")
        variables = {name: value for name, value in constants.items() if name in self._unit.settable}
        macros = tuple(
            sorted((name, _macro_text(name, constants[name])) for name in constants.keys() - variables.keys())
        )
        if self._deduces:
            self._check_count(len(self.parameters), arguments)
        unit, reading = self._read(self._instance(arguments) if self._deduces else self.name, macros)
        if reading.function is None:
            assert reading.error is not None
            raise copy.copy(reading.error)
        self._check_count(len(reading.function.parameters), arguments)
        return lower_kernel(
            self.name, self.source.for_kernel(self.name, self._signature.line), unit.text, reading, arguments, variables
        )

    def _check_count(self, wanted: int, arguments: tuple[ArgumentType, ...]) -> None:
        if len(arguments) != wanted:
            raise KernelError(
                f"`{self.name}` takes {wanted} argument{'s' * (wanted != 1)} ({', '.join(self.parameters)}), "
                f"but it was given {len(arguments)}.",
                line=self._declared.line,
            )


def parameter_types(kernel: CKernel) -> dict[str, CType] | None:
    """For threadviz's own parts. None for a template without its arguments, and where a macro is still lacking."""
    function = None if kernel._deduces else kernel._read(kernel.name, ())[1].function
    if function is None:
        return None
    return {each.name or f"arg{number}": each.type for number, each in enumerate(function.parameters)}
