"""Packs arrays of numbers for an exported page. static/planes.js unpacks them."""

import zlib
from base64 import b64encode
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray


class PlaneEntry(TypedDict):
    """How the viewer finds and unpacks one array."""

    plane: int
    type: str
    length: int


class Planes:
    """The packed arrays of one page, as text. Equal ones are kept once."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    @property
    def texts(self) -> list[str]:
        """The packed arrays, in the order of their numbers."""
        return list(self._numbers)

    def add(self, numbers: NDArray[Any], most_bytes: int | None = None) -> PlaneEntry | None:
        """Keep `numbers`, unless they pack to more than `most_bytes`.

        The first bytes of all numbers come first, then all second bytes, and so on. Each is stored as its difference
        from the one before, so a regular map becomes a few repeats. Deflating those gives bytes that repeat in
        their turn, so they are deflated again.
        """
        numbers = np.ascontiguousarray(numbers, numbers.dtype.newbyteorder("<")).ravel()
        bytes_by_number = numbers.view(np.uint8).reshape(-1, numbers.itemsize)
        if (bytes_by_number == bytes_by_number[:1]).all():
            bytes_by_number = bytes_by_number[:1]  # the viewer repeats it
        packer, data = zlib.compressobj(), b""
        for same_byte in bytes_by_number.T:
            data += packer.compress(np.diff(same_byte, prepend=np.uint8(0)).tobytes())
            if most_bytes and len(data) > most_bytes:
                return None
        data += packer.flush()
        if most_bytes and len(data) > most_bytes:
            return None
        number = self._numbers.setdefault(packed(data), len(self._numbers))
        return {"plane": number, "type": numbers.dtype.name, "length": len(numbers)}


def packed(data: bytes) -> str:
    """Bytes as deflated text."""
    return b64encode(zlib.compress(data)).decode()
