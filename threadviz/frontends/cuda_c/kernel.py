"""One CUDA C kernel, lowered on demand for each set of argument types and constants."""

import copy
import math
import re
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from threadviz.frontends.cuda_c.ctype import CType
from threadviz.frontends.cuda_c.device.entry import lower_kernel
from threadviz.frontends.cuda_c.process import read
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import KernelRequest, ParsedKernel, Unit
from threadviz.model.errors import KernelError
from threadviz.model.halves import as_array, dtype_name
from threadviz.model.kernel import ArgumentType, Kernel, KernelSource, TupleType

_FORMS_KEPT = 32  # lowered forms of one kernel; a slider over a macro makes one for each of its values
_LONGEST_MACRO = 1000  # letters of a macro that is given as text
C_NAMES = {
    **{"bool": "bool", "float32": "float", "float64": "double", "int8": "signed char", "uint8": "unsigned char"},
    **{"float16": "__half", "bfloat16": "__nv_bfloat16"},
    **{"int16": "short", "int32": "int", "int64": "long long"},
    **{"uint16": "unsigned short", "uint32": "unsigned", "uint64": "unsigned long long"},
}


def _macro_text(name: str, value: Any) -> str:
    """The body of the macro that a constant sets."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isnan(value):
        return "NAN"
    if isinstance(value, float) and math.isinf(value):
        return "INFINITY" if value > 0 else "(-INFINITY)"
    if isinstance(value, int | float):
        text = repr(int(value) if isinstance(value, bool) else value)
        return f"({text})" if text.startswith("-") else text
    is_one_line = isinstance(value, str) and value.isprintable() and len(value) < _LONGEST_MACRO
    if is_one_line and not re.search(r"/[/*]|\\$", value):  # a comment or a splice would swallow the code after it
        return str(value)
    raise KernelError(f'The macro `{name}` can be set to a number or to one line of C, such as "double".')


@dataclass(frozen=True)
class _ConstantsKey:
    """The caller's constants, which compare by the contents that they had when this was made."""

    contents: Hashable
    values: Mapping[str, Any] = field(compare=False)


def _contents(value: Any) -> Hashable:
    try:
        array = as_array(value)
    except ValueError:  # ragged, which lowering refuses
        return None
    return array.dtype.str, array.shape, array.tobytes()


class CKernel(KernelSource):
    """A `__global__` function, to pass to `trace`, `explore`, `Problem` or `sweep`."""

    language = "c"

    def __init__(self, source: Source, name: str, unit: Unit, shared_opt_in: int | None = None) -> None:
        plain, _, template_arguments = name.partition("<")
        self._unit, self._signature = unit, unit.signatures[plain]
        self._listed_source = source.for_kernel(name, self._signature.line)
        self._declared = self._listed_source.span(self._signature.line)
        self._lowered = lru_cache(maxsize=_FORMS_KEPT)(self._lower)
        self.source = source
        self.name = name
        self.shared_opt_in = shared_opt_in
        self.listing = self._declared.listing
        self.file_position = source.file_at(self._signature.line)
        """The position in `source.files` of the file that defines it."""
        self.parameters = tuple(parameter.name for parameter in self._signature.parameters)
        self.deduces_types = self._signature.template is not None and not template_arguments
        """Whether it is a template that takes its types from the arguments of each launch."""
        if template_arguments and self._signature.template is None:
            raise KernelError(f'`{plain}` is no template, so ask for it as `["{plain}"]`.', line=self._declared.line)
        if self.deduces_types:
            self._deciding_parameters()  # raises if no arguments could tell them
        elif (parsed := self.parsed({})).error and not parsed.lacks_macro:
            raise copy.copy(parsed.error)

    def __repr__(self) -> str:
        return f"<CUDA C kernel {self.name}({', '.join(self.parameters)})>"

    def opted_in(self, nbytes: int | None) -> "CKernel":
        """The same kernel, with the limit of dynamic shared memory that `cudaFuncSetAttribute` has given it."""
        return self if nbytes == self.shared_opt_in else CKernel(self.source, self.name, self._unit, nbytes)

    def parsed(self, macros: Mapping[str, Any]) -> ParsedKernel:
        """The kernel's tree with these macros set, or the error that it has then."""
        return _kernel_in(self._unit_with(self.name, macros), self.name)

    def _unit_with(self, name: str, macros: Mapping[str, Any]) -> Unit:
        """A parse of the source with these macros, in which the kernel or instance of this name was read."""
        if name in self._unit.kernels and not macros:
            return self._unit
        texts = tuple((macro, _macro_text(macro, macros[macro])) for macro in sorted(macros))
        return read(KernelRequest(self.source, texts, name))

    def _deciding_parameters(self) -> list[int]:
        """For each template parameter `T`, the position of a parameter that is a `T *`, or else a `T`."""
        spelt = (parameter.spelt_type for parameter in self._signature.parameters)
        types = [re.sub(r"\b(const|volatile|__restrict)\b|\s", "", each) for each in spelt]
        needed, positions = self._signature.template or (), []
        for name in needed:
            forms = [form for form in (f"{name}*", f"{name}[]", name) if form in types]
            if not forms:
                raise KernelError(
                    f'`{self.name}` is a template. Ask for it as `["{self.name}<{", ".join(needed)}>"]`, with a type '
                    "or a number in place of each name.",
                    line=self._declared.line,
                )
            positions.append(types.index(forms[0]))
        return positions

    def _instance(self, arguments: tuple[ArgumentType, ...]) -> str:
        """The name of the template's instance for these arguments, as a launch would deduce it."""
        self._check_count(len(self.parameters), arguments)
        deciding = [arguments[position] for position in self._deciding_parameters()]
        names = [None if isinstance(each, TupleType) else C_NAMES.get(dtype_name(each.dtype)) for each in deciding]
        if not all(names):
            raise KernelError(
                f'These arguments do not tell the types of `{self.name}`. Ask for `["{self.name}<...>"]`.'
            )
        return f"{self.name}<{', '.join(filter(None, names))}>"

    def lower(self, arguments: tuple[ArgumentType, ...], constants: Mapping[str, Any]) -> Kernel:
        contents = frozenset((name, _contents(value)) for name, value in constants.items())
        return self._lowered(arguments, _ConstantsKey(contents, constants))

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(re.findall(r"[^\W\d]\w*", self.source.text))

    def _lower(self, arguments: tuple[ArgumentType, ...], constants: _ConstantsKey) -> Kernel:
        for name in constants.values:
            if name not in self._words:
                raise KernelError(f"`constants` sets {name!r}, but the source has no macro or variable of that name.")
        instance = self._instance(arguments) if self.deduces_types else self.name
        # Another unit's variables are known only once a kernel that reaches them has been read.
        settable = (self._unit_with(instance, {}) if self.source.units[1:] else self._unit).settable
        variables = {name: value for name, value in constants.values.items() if name in settable}
        macros = {name: value for name, value in constants.values.items() if name not in variables}
        unit = self._unit_with(instance, macros)
        parsed = _kernel_in(unit, instance)
        if parsed.function is None:
            assert parsed.error is not None
            raise copy.copy(parsed.error)
        self._check_count(len(parsed.function.parameters), arguments)
        kernel = lower_kernel(self.name, self._listed_source, unit.text, parsed, arguments, variables)
        return replace(kernel, shared_opt_in=self.shared_opt_in)

    def _check_count(self, wanted: int, arguments: tuple[ArgumentType, ...]) -> None:
        if len(arguments) != wanted:
            noun = "argument" if wanted == 1 else "arguments"
            raise KernelError(
                f"`{self.name}` takes {wanted} {noun} ({', '.join(self.parameters)}), "
                f"but it was given {len(arguments)}.",
                line=self._declared.line,
            )


def _kernel_in(unit: Unit, name: str) -> ParsedKernel:
    """The kernel of this name, which a macro may have taken out of the source."""
    if name in unit.kernels:
        return unit.kernels[name]
    gone = KernelError(f"With these constants, the source has no kernel `{name}`.")
    return ParsedKernel(error=unit.stray_error or gone)


def parameter_types(kernel: CKernel) -> dict[str, CType] | None:
    """The parameters' types by name. None for a template without its arguments, and where a macro is still lacking."""
    function = None if kernel.deduces_types else kernel.parsed({}).function
    if function is None:
        return None
    return {each.name or f"arg{number}": each.type for number, each in enumerate(function.parameters)}
