"""`printf`'s formats, applied on the host to the values that a run logged."""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from threadviz.model.pointers import unpacked

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diuoxXcspfFeEgGaA%])")
_WIDEST = 1000
_BITS = {None: 32, "hh": 8, "h": 16}


def conversions(template: str) -> Iterator[str]:
    """The letter that each argument is printed with; `d` for a `*`."""
    for _, width, precision, _, letter in _CONVERSION.findall(template):
        yield from "d" * [width, precision].count("*") + letter.strip("%")


def _integer(value: Any, bits: int, signed: bool) -> int:
    """A wrong conversion prints the bits that it finds, as on a GPU."""
    whole = struct.unpack("q", struct.pack("d", value))[0] if isinstance(value, float) else int(value)
    lowest = -(1 << bits - 1) if signed else 0
    return int((whole - lowest) % (1 << bits) + lowest)


def _real(value: Any) -> float:
    return value if isinstance(value, float) else struct.unpack("d", struct.pack("Q", _integer(value, 64, False)))[0]


def _size(text: str, pending: Iterator[Any]) -> int:
    size = _integer(next(pending, 0), 32, True) if text == "*" else int(text[:9] or 0)
    return max(min(size, _WIDEST), -_WIDEST)


@dataclass(frozen=True)
class PrintfFormat:
    template: str
    strings: Mapping[int, bytes]
    """The string literals that `%s` may be given, by handle."""

    def __call__(self, values: Sequence[Any]) -> str:
        pending = iter(values)
        return _CONVERSION.sub(lambda found: self._convert(found, pending), self.template)

    def _convert(self, found: re.Match[str], pending: Iterator[Any]) -> str:
        flags, width_text, precision_text, length, letter = found.groups()
        if letter == "%":
            return "%"
        width = _size(width_text, pending)
        precision = -1 if precision_text is None else _size(precision_text, pending)
        flags, value = flags + "-" * (width < 0), next(pending, 0)
        if letter in "fFeEgG":
            return f"%{flags}{abs(width) or ''}{f'.{precision}' if precision >= 0 else ''}{letter}" % _real(value)
        if letter in "diuoxX":
            number = _integer(value, _BITS.get(length, 64), letter in "di")
            text = _whole_number(number, letter, flags, abs(width), precision)
        elif letter == "s":
            handle, offset = unpacked(_integer(value, 64, True))
            missing = b"(a string made by the kernel)" if handle else b"(null)"
            data = self.strings[handle][offset:].partition(b"\0")[0] if handle in self.strings else missing
            text = data[: precision if precision >= 0 else None].decode(errors="replace")
        elif letter in "aA":
            text = re.sub(r"\.?0*p", "p", _real(value).hex())
            text = text.upper() if letter == "A" else text
        else:
            text = chr(_integer(value, 8, False)) if letter == "c" else hex(_integer(value, 64, False))
        return text.ljust(abs(width)) if "-" in flags else text.rjust(width)


def _whole_number(number: int, letter: str, flags: str, width: int, precision: int) -> str:
    """Python's own `%` differs from C's in signs, prefixes and precision."""
    digits = format(abs(number), letter if letter in "oxX" else "d") if number or precision else ""
    digits = digits.zfill(precision)
    if letter in "di":
        prefix = "-" if number < 0 else "+" if "+" in flags else " " * (" " in flags)
    elif letter == "o":
        prefix = "0" * ("#" in flags and not digits.startswith("0"))
    else:
        prefix = f"0{letter}" if "#" in flags and number and letter != "u" else ""
    padded = "0" in flags and "-" not in flags and precision < 0
    return prefix + digits.zfill(width - len(prefix) if padded else 0)
