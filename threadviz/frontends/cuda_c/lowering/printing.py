"""`printf`'s formats, applied on the host to the values that a run logged."""

import re
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from threadviz.model.pointers import unpacked

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|z|j|t|L)?([diuoxXcspfFeEgGaA%])")
_WIDEST = 1000  # letters that a width or a precision may ask for, so that no format can fill the memory
_MOST_DIGITS = 9  # of a width to read; Python refuses to convert thousands
_BITS = {None: 32, "hh": 8, "h": 16}  # of an integer, by its length modifier; all others have 64


class _Specifier(NamedTuple):
    """One `%` of a format, with any `*` filled in."""

    flags: str
    width: int
    precision: int | None
    length: str | None
    letter: str


def conversions(template: str) -> Iterator[str]:
    """The letter that each argument is printed with; `d` for a `*`."""
    for _, width, precision, _, letter in _CONVERSION.findall(template):
        yield from ("d" for size in (width, precision) if size == "*")
        if letter != "%":
            yield letter


def _unsigned(value: Any, bits: int) -> int:
    """An argument as an unsigned integer. A wrong conversion prints the bits that it finds, as on a GPU."""
    number = struct.unpack("q", struct.pack("d", value))[0] if isinstance(value, float) else int(value)
    return int(number % (1 << bits))


def _signed(value: Any, bits: int) -> int:
    number = _unsigned(value, bits)
    return number - (1 << bits) if number >> bits - 1 else number


def _real(value: Any) -> float:
    return value if isinstance(value, float) else struct.unpack("d", struct.pack("Q", _unsigned(value, 64)))[0]


def _size(text: str, pending: Iterator[Any]) -> int:
    """A width or a precision, which a `*` takes from the arguments."""
    size = _signed(next(pending, 0), 32) if text == "*" else int(text[:_MOST_DIGITS] or 0)
    return max(min(size, _WIDEST), -_WIDEST)


def _specifier(found: re.Match[str], pending: Iterator[Any]) -> _Specifier:
    flags, width_text, precision_text, length, letter = found.groups()
    width = _size(width_text, pending)
    if width < 0:
        flags += "-"
    precision = None if precision_text is None else _size(precision_text, pending)
    if precision is not None and precision < 0:
        precision = None
    return _Specifier(flags, abs(width), precision, length, letter)


@dataclass(frozen=True)
class PrintfFormat:
    """The format of one `printf`. Call it with the other arguments for the text."""

    template: str
    strings: Mapping[int, bytes]
    """The string literals that `%s` may be given, by handle."""

    def __call__(self, values: Sequence[Any]) -> str:
        pending = iter(values)

        def fill(found: re.Match[str]) -> str:
            if found[0].endswith("%"):
                return "%"
            specifier = _specifier(found, pending)
            text = self._text(specifier, next(pending, 0))
            return text.ljust(specifier.width) if "-" in specifier.flags else text.rjust(specifier.width)

        return _CONVERSION.sub(fill, self.template)

    def _text(self, specifier: _Specifier, value: Any) -> str:
        """One value's text, which may still need padding with spaces."""
        letter = specifier.letter
        if letter in "fFeEgG":
            precision = "" if specifier.precision is None else f".{specifier.precision}"
            return f"%{specifier.flags}{specifier.width or ''}{precision}{letter}" % _real(value)
        if letter in "diuoxX":
            return _integer_text(specifier, value)
        if letter == "s":
            return self._string(_signed(value, 64))[: specifier.precision].decode(errors="replace")
        if letter in "aA":
            text = re.sub(r"\.?0*p", "p", _real(value).hex())
            return text.upper() if letter == "A" else text
        return chr(_unsigned(value, 8)) if letter == "c" else hex(_unsigned(value, 64))

    def _string(self, pointer: int) -> bytes:
        handle, offset = unpacked(pointer)
        if handle in self.strings:
            return self.strings[handle][offset:].partition(b"\0")[0]
        return b"(a string made by the kernel)" if handle else b"(null)"


def _integer_text(specifier: _Specifier, value: Any) -> str:
    """An integer as C prints it. Python's own `%` differs in signs, prefixes and precision."""
    flags, width, precision, length, letter = specifier
    bits = _BITS.get(length, 64)
    number = _signed(value, bits) if letter in "di" else _unsigned(value, bits)
    digits = "" if number == 0 and precision == 0 else format(abs(number), letter if letter in "oxX" else "d")
    digits = digits.zfill(precision or 0)
    prefix = _prefix(specifier, number, digits)
    if "0" in flags and "-" not in flags and precision is None:
        digits = digits.zfill(width - len(prefix))
    return prefix + digits


def _prefix(specifier: _Specifier, number: int, digits: str) -> str:
    """What stands before an integer's digits: its sign, or the mark of its base."""
    flags, letter = specifier.flags, specifier.letter
    if number < 0:
        return "-"
    if letter in "di":
        return next((sign for sign in "+ " if sign in flags), "")
    if "#" in flags and letter == "o" and not digits.startswith("0"):
        return "0"
    return f"0{letter}" if "#" in flags and letter in "xX" and number else ""
