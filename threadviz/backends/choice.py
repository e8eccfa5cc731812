"""Picks a backend. The GPU is trusted only after a real launch has worked on it."""

import warnings
from functools import cache

import numpy as np

from threadviz.backends.cpu.device import CPU
from threadviz.backends.device import Device
from threadviz.backends.jobs import uploaded
from threadviz.backends.python.device import Interpreter
from threadviz.model.errors import BackendError

_OLDEST_GPU = (7, 0)  # before it, a warp's threads cannot wait at different places

_only_interpreter = False


def interpret_everything() -> None:
    """From now on, "auto" and "cpu" mean the interpreter. This is for a browser, which has no Numba."""
    global _only_interpreter
    _only_interpreter = True


@cache
def _gpu() -> tuple[Device | None, str]:
    """The GPU backend and the card's name, or None and the reason."""
    import numba

    if numba.config.ENABLE_CUDASIM:
        return None, "NUMBA_ENABLE_CUDASIM is set, and Numba's simulator is not a GPU"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Numba's built-in CUDA target says that it is deprecated
            from threadviz.backends.caller_gpu import cuda

            if not cuda.is_available():
                return None, "Numba finds no NVIDIA GPU, or no driver or CUDA compiler for it"
            card = cuda.get_current_device()
            name = card.name.decode() if isinstance(card.name, bytes) else str(card.name)
            if tuple(card.compute_capability) < _OLDEST_GPU:
                return None, f"the {name} is older than compute capability 7.0"

            from threadviz.backends.gpu.device import Gpu

            gpu = Gpu()
            sent = np.arange(64, dtype=np.uint8)
            if not np.array_equal(gpu.download(uploaded(gpu, sent), 0, 64), sent):
                return None, f"a test launch on the {name} gave a wrong result"
            return gpu, name
    except Exception as error:  # whatever is wrong with the driver or the toolkit, the CPU still works
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        return None, f"a test launch failed with NumPy {np.__version__} and Numba {numba.__version__} ({cause})"


def gpu_problem() -> str | None:
    """Why kernels cannot run on a GPU here, or None if they can."""
    device, text = _gpu()
    return None if device else text


def gpu_name() -> str:
    """The name of the GPU that kernels run on, or nothing if there is none."""
    device, text = _gpu()
    return text if device else ""


def choose(backend: str) -> tuple[Device, str]:
    """The backend to run on, with the GPU's name or the reason for the CPU."""
    if backend not in ("auto", "cpu", "cuda", "python"):
        raise BackendError(f'backend is "auto", "cpu", "cuda" or "python", not {backend!r}.')
    if _only_interpreter and backend == "cuda":
        raise BackendError("A page has no GPU.")
    if _only_interpreter or backend == "python":
        return Interpreter(), "the interpreter was asked for"
    import numba  # only the interpreter does without it

    if numba.config.DISABLE_JIT:
        raise BackendError('NUMBA_DISABLE_JIT is set, so no kernel can be compiled. Unset it, or use backend="python".')
    if backend == "cpu":
        return CPU, "the CPU was asked for"
    device, text = _gpu()
    if device is None and backend == "cuda":
        raise BackendError(f"The kernel cannot run on a GPU: {text}. `threadviz doctor` says what to install.")
    return device or CPU, text
