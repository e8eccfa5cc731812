"""A CUDA C source, and its kernels by name."""

import copy
import re
from collections.abc import Iterator

from threadviz.frontends.cuda_c.kernel import CKernel
from threadviz.frontends.cuda_c.process import read
from threadviz.frontends.cuda_c.refusal import printable
from threadviz.frontends.cuda_c.unit import Request
from threadviz.model.errors import KernelError
from threadviz.model.limits import require_within

_NAME = re.compile(r"\s*([\w:]+)\s*(<[\w\s,:<>*+\-/().']{0,500}>)?\s*")


def clean_source(source: str) -> str:
    """With plain line ends and no byte order mark."""
    data = source.encode(errors="replace")
    require_within("source_bytes", len(data), "The source has {} bytes")
    if "\0" in source:
        raise KernelError("The source has NUL characters, so it is not text. Is it a file that was saved as UTF-16?")
    return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))


class Module:
    """What `cuda_c` returns. Iterate over it for the kernels' names, and index it with one for the kernel."""

    def __init__(self, source: str) -> None:
        if not isinstance(source, str):
            raise KernelError(
                f"`cuda_c` takes the source as text, not as {type(source).__name__}. "
                'For a file, pass `Path("kernel.cu").read_text(encoding="utf-8")`.'
            )
        self._source = clean_source(source)
        self._unit = read(Request(self._source))
        self._kernels: dict[str, CKernel] = {}
        if not self._unit.signatures:
            broken = "global" in self._source and self._unit.stray_error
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
        if re.fullmatch(r"[^\n;{]+\.cuh?\s*", self._source):
            return KernelError("`cuda_c` takes the source itself, not a file's name. Read the file first.")
        if (
            stray is None
            or name is None
            or not re.search(rf"{re.escape(name)}\s*\(" if name else "global|[#{(]", self._source)
        ):
            return KernelError(message)
        error = copy.copy(stray)
        error.args = (f"{message}\n{stray}",)
        return error
