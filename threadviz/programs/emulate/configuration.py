"""What stands in the brackets of `kernel[...]`, and Numba's checks of it."""

from dataclasses import dataclass
from numbers import Number
from typing import Any

from threadviz.model.errors import LaunchError
from threadviz.model.launch import Launch, whole_number
from threadviz.programs.emulate.exceptions import both

LaunchTypeError = both(LaunchError, TypeError)
LaunchValueError = both(LaunchError, ValueError)

FORMS = "A launch is [grid, block], [grid, block, stream] or [grid, block, stream, shared bytes]."


@dataclass(frozen=True)
class Configuration:
    """A launch as the program wrote it."""

    grid: Any
    block: Any
    stream: Any = 0
    shared_bytes: Any = 0

    def checked(self) -> Launch:
        """The launch, or a `LaunchError`. That is of Numba's type too, if Numba would refuse it before the driver."""
        for name, size in ("grid", self.grid), ("block", self.block):
            if isinstance(size, list) or getattr(size, "ndim", 0) > 0:
                raise LaunchTypeError(f"The {name} is a whole number or a tuple of them. Write `tuple(...)` round it.")
        if isinstance(self.stream, Number) and self.stream:
            raise LaunchTypeError(
                f"The third item of a launch is a stream, not {self.stream}. "
                "Shared memory comes fourth: [grid, block, 0, shared bytes]."
            )
        is_whole_float = isinstance(self.shared_bytes, float) and self.shared_bytes.is_integer()
        try:
            return Launch.checked(
                self.grid, self.block, int(self.shared_bytes) if is_whole_float else self.shared_bytes
            )
        except LaunchError as error:
            raise self._error_type()(str(error)) from None

    def _error_type(self) -> type[LaunchError]:
        sizes = [size if isinstance(size, tuple) else (size,) for size in (self.grid, self.block)]
        if self.grid is None or self.block is None or any(len(size) > 3 for size in sizes):
            return LaunchValueError
        sides = [whole_number(side) for size in sizes for side in size]
        if None in sides or whole_number(self.shared_bytes) is None:
            return LaunchTypeError
        return LaunchValueError if any(side is not None and side < 1 for side in sides) else LaunchError
