"""The kernels that a program names, and what it has set for them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from threadviz.backends.arguments import read_arguments
from threadviz.frontends.cuda_c.ctype import CHAR, ArrayOf, CType, Number, Pointer, Record, element_types
from threadviz.frontends.cuda_c.kernel import CKernel, parameter_types
from threadviz.frontends.cuda_c.module import Module
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import KernelName
from threadviz.model.ir import value_type
from threadviz.model.kernel import Kernel, KernelSource


def _any_value(ctype: CType) -> Any:
    match ctype:
        case Number():
            return value_type(np.dtype(ctype.name)).type(0)
        case Pointer():
            return np.zeros(0, next(iter(element_types(ctype)), CHAR).name)
        case ArrayOf(item, count):
            return (_any_value(item),) * (count or 0)
        case Record():
            return tuple(_any_value(member.type) for member in ctype.fields)
    return ()


def for_own_types(source: CKernel) -> Kernel:
    """The kernel for arguments of its own types, for questions that come before any launch."""
    values = tuple(map(_any_value, (parameter_types(source) or {}).values()))
    return source.lower(read_arguments(source.name, source.parameters, values).types, {})


class Kernels:
    """A program's kernels, by the names that its calls have for them; see `ParsedProgram.kernels`."""

    def __init__(self, source: Source, names: Mapping[str, KernelName]) -> None:
        self._source = source
        self._names: dict[str, KernelName] = {}
        self._kernels: dict[str, CKernel] = {}
        for called, name in names.items():
            self.add(called, name)
        self.carveouts: dict[str, int] = {}
        """The share of its cache that each kernel would like as shared memory, which is only a wish."""

    def add(self, called: str, name: KernelName) -> None:
        self._kernels[called], self._names[called] = Module(self._source, name.unit)[name.name], name

    def __contains__(self, name: str) -> bool:
        return name in self._kernels

    def __getitem__(self, name: str) -> KernelSource:
        return self._kernels[name]

    def unit_of(self, name: str) -> int:
        """The position of the translation unit that defines a kernel."""
        return self._names[name].unit

    def opt_in(self, name: str, nbytes: int) -> None:
        self._kernels[name] = self._kernels[name].opted_in(nbytes)

    def lowered(self, name: str) -> Kernel:
        return for_own_types(self._kernels[name])
