"""A CUDA C source, and its kernels by name."""

import copy
import re
from collections.abc import Iterator

from threadviz.frontends.cuda_c.kernel import CKernel
from threadviz.frontends.cuda_c.process import read
from threadviz.frontends.cuda_c.refusal import printable
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import KernelRequest
from threadviz.model.errors import KernelError

_NAME = re.compile(r"\s*([\w:]+)\s*(<[\w\s,:<>*+\-/().']{0,500}>)?\s*")


class Module:
    """What `cuda_c` returns. Iterate over it for the kernels' names, and index it with one for the kernel."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._unit = read(KernelRequest(self._source))
        self._kernels: dict[str, CKernel] = {}
        if not self._unit.signatures:
            broken = "global" in source.text and self._unit.stray_error
            raise self._missing("No kernel could be read." if broken else "The source has no `__global__` function.")

    def __iter__(self) -> Iterator[str]:
        return iter(self._unit.signatures)

    def __repr__(self) -> str:
        return f"<CUDA C kernels: {', '.join(self)}>"

    def __getitem__(self, name: str) -> CKernel:
        parts = _NAME.fullmatch(name) if isinstance(name, str) else None
        named = [each for each in self if parts and each == parts[1]]
        named = named or [each for each in self if parts and each.endswith(f"::{parts[1]}")]
        if parts is None or len(named) != 1:
            choices = ", ".join(f"`{each}`" for each in self)
            raise self._missing(
                f"The source has no kernel {printable(repr(name)[:80])}. It has {choices}.", parts and parts[1]
            )
        key = named[0] + " ".join((parts[2] or "").split())
        if key not in self._kernels:
            self._kernels[key] = CKernel(self._source, key, self._unit)
        return self._kernels[key]

    def _missing(self, message: str, name: str | None = "") -> Exception:
        """Errors elsewhere matter only if the text seems to have the kernel that clang did not see."""
        stray = self._unit.stray_error
        if re.fullmatch(r"[^\n;{]+\.cuh?\s*", self._source.text):
            return KernelError("`cuda_c` takes the source itself, not a file's name. Read the file first.")
        if (
            stray is None
            or name is None
            or not re.search(rf"{re.escape(name)}\s*\(" if name else "global|[#{(]", self._source.text)
        ):
            return KernelError(message)
        error = copy.copy(stray)
        error.args = (f"{message}\n{stray}",)
        return error
