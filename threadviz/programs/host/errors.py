"""CUDA's error codes, and how a call of the runtime keeps them."""

from collections.abc import Callable
from typing import Any

from threadviz.programs.host.process import SERVICES, F, Process, serves

INVALID_VALUE, INVALID_CONFIGURATION, INVALID_PITCH, INVALID_SYMBOL, INVALID_DIRECTION = 1, 9, 12, 13, 21
INVALID_DEVICE, INVALID_HANDLE, ILLEGAL_ADDRESS, ASSERT = 101, 400, 700, 710

_ERRORS = {
    0: ("cudaSuccess", "no error"),
    INVALID_VALUE: ("cudaErrorInvalidValue", "invalid argument"),
    2: ("cudaErrorMemoryAllocation", "out of memory"),
    3: ("cudaErrorInitializationError", "initialization error"),
    INVALID_CONFIGURATION: ("cudaErrorInvalidConfiguration", "invalid configuration argument"),
    INVALID_PITCH: ("cudaErrorInvalidPitchValue", "invalid pitch argument"),
    INVALID_SYMBOL: ("cudaErrorInvalidSymbol", "invalid device symbol"),
    17: ("cudaErrorInvalidDevicePointer", "invalid device pointer"),
    INVALID_DIRECTION: ("cudaErrorInvalidMemcpyDirection", "invalid copy direction for memcpy"),
    35: ("cudaErrorInsufficientDriver", "CUDA driver version is insufficient for CUDA runtime version"),
    100: ("cudaErrorNoDevice", "no CUDA-capable device is detected"),
    INVALID_DEVICE: ("cudaErrorInvalidDevice", "invalid device ordinal"),
    INVALID_HANDLE: ("cudaErrorInvalidResourceHandle", "invalid resource handle"),
    600: ("cudaErrorNotReady", "device not ready"),
    ILLEGAL_ADDRESS: ("cudaErrorIllegalAddress", "an illegal memory access was encountered"),
    701: ("cudaErrorLaunchOutOfResources", "too many resources requested for launch"),
    ASSERT: ("cudaErrorAssert", "device-side assert triggered"),
    719: ("cudaErrorLaunchFailure", "unspecified launch failure"),
    999: ("cudaErrorUnknown", "unknown error"),
}
_UNKNOWN = ("unrecognized error code",) * 2


def cuda_serves(*names: str) -> Callable[[F], F]:
    """For a call that gives an error code, or None. After a kernel's fault it does nothing, and gives that."""

    def register(function: F) -> F:
        def call(process: Process, *arguments: Any) -> int:
            if process.lasting_error:
                process.pending.wait()
            error = process.lasting_error or function(process, *arguments) or 0
            process.last_error = error or process.last_error
            return error

        SERVICES.update(dict.fromkeys(names, call))
        return function

    return register


@serves("cudaPeekAtLastError")
def _peek(process: Process) -> int:
    return process.last_error


@serves("cudaGetLastError")
def _take(process: Process) -> int:
    """A kernel's fault shows only after a call that waits for it, and cannot be cleared."""
    error = process.last_error
    process.last_error = error if error == process.lasting_error else 0
    return error


@serves("cudaGetErrorName")
def _name(process: Process, error: int) -> int:
    return process.string(_ERRORS.get(error, _UNKNOWN)[0].encode())


@serves("cudaGetErrorString")
def _description(process: Process, error: int) -> int:
    return process.string(_ERRORS.get(error, _UNKNOWN)[1].encode())
