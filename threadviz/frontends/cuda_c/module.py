"""A CUDA C source, and its kernels by name."""

import copy
import re
from collections.abc import Iterator, Mapping

from threadviz.frontends.cuda_c.kernel import CKernel
from threadviz.frontends.cuda_c.process import read
from threadviz.frontends.cuda_c.refusal import printable
from threadviz.frontends.cuda_c.source import Source
from threadviz.frontends.cuda_c.unit import KernelRequest, Signature
from threadviz.model.errors import KernelError

_NAME = re.compile(r"\s*(?P<name>[\w:]+)\s*(?P<arguments><[\w\s,:<>*+\-/().']{0,500}>)?\s*")
_LIKE_CODE = re.compile("global|[#{(]")
_LONGEST_QUOTE = 80  # letters of a wrong name to repeat


def spelt_name(name: object) -> str | None:
    """A function's name, with any template arguments, without spare blanks. None if it is no such name."""
    asked = _NAME.fullmatch(name) if isinstance(name, str) else None
    return asked["name"] + " ".join((asked["arguments"] or "").split()) if asked else None


class Module:
    """A source's kernels. Iterate over it for the kernels' names, and index it with one for the kernel.

    Of a source with several translation units, it has the kernels that the one at the position `unit` defines.
    """

    def __init__(self, source: Source, unit: int = 0) -> None:
        self._source = source.seen_from(unit)
        self._unit = read(KernelRequest(self._source))
        self._kernels: dict[str, CKernel] = {}
        if not self._unit.signatures:
            broken = "global" in self._source.unit_text and self._unit.stray_error
            message = "No kernel could be read." if broken else "The source has no `__global__` function."
            raise self._missing(message, seems_there=bool(_LIKE_CODE.search(source.text)))

    @property
    def source(self) -> Source:
        return self._source

    @property
    def signatures(self) -> Mapping[str, Signature]:
        """How each kernel is declared, by name."""
        return self._unit.signatures

    @property
    def variables(self) -> frozenset[str]:
        """The names of the `__constant__` and `__device__` variables."""
        return self._unit.settable

    def __iter__(self) -> Iterator[str]:
        return iter(self._unit.signatures)

    def __repr__(self) -> str:
        return f"<CUDA C kernels: {', '.join(self)}>"

    def __getitem__(self, name: str) -> CKernel:
        plain, bracket, arguments = (spelt_name(name) or "").partition("<")
        matches = self._matching(plain) if plain else []
        if len(matches) != 1:
            choices = ", ".join(f"`{each}`" for each in self)
            message = f"The source has no kernel {printable(repr(name)[:_LONGEST_QUOTE])}. It has {choices}."
            is_in_text = plain and re.search(rf"{re.escape(plain)}\s*\(", self._source.text)
            raise self._missing(message, seems_there=bool(is_in_text))
        key = matches[0] + bracket + arguments
        if key not in self._kernels:
            self._kernels[key] = CKernel(self._source, key, self._unit)
        return self._kernels[key]

    def _matching(self, name: str) -> list[str]:
        """The kernel that has just this name, or else all that have it inside a namespace."""
        return [name] if name in self._unit.signatures else [each for each in self if each.endswith(f"::{name}")]

    def _missing(self, message: str, *, seems_there: bool) -> Exception:
        """The error for a kernel that clang did not see. Other errors matter only if the text seems to have it."""
        if re.fullmatch(r"[^\n;{]+\.cuh?\s*", self._source.text):
            return KernelError("`cuda_c` takes the source itself, not a file's name. Read the file first.")
        stray = self._unit.stray_error
        if stray is None or not seems_there:
            return KernelError(message)
        error = copy.copy(stray)
        error.args = (f"{message}\n{stray}",)
        return error
