"""The errors that threadviz raises on purpose."""


class ThreadvizError(Exception):
    """Base of every threadviz error. `line` is the line of the user's source at fault, if there is one.

    Where C does not compile or is refused, `file` is the file that `line` counts in.
    """

    def __init__(self, message: str, *, line: int | None = None, file: str | None = None) -> None:
        super().__init__(message)
        self.line = line
        self.file = file


class LaunchError(ThreadvizError):
    """CUDA would refuse this grid, block or amount of shared memory."""


class KernelError(ThreadvizError):
    """The kernel does not compile, or its arguments are wrong."""


class UnsupportedError(ThreadvizError):
    """The kernel uses something that cannot be traced."""


class LimitError(ThreadvizError):
    """The run is larger than `threadviz.limits` allows."""


class BackendError(ThreadvizError):
    """The backend that was asked for does not work here."""
