"""The stand-in for `cuda.jit`: its launches are traced on the CPU, and then change the caller's arrays."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from numba import void
from numpy.typing import NDArray

from threadviz.api.trace import Trace, read_kernel, result_of, trace
from threadviz.frontends.python.definition import python_function
from threadviz.frontends.python.launch_bounds import launch_bound
from threadviz.frontends.python.signatures import SignatureError, declared_signatures
from threadviz.model.errors import KernelError, LaunchError
from threadviz.model.finding import Finding
from threadviz.model.kernel import ArgumentType, Kernel
from threadviz.model.launch import MAX_BLOCK_THREADS, spelled, whole_number
from threadviz.model.resources import most_block_threads
from threadviz.programs.emulate import queries
from threadviz.programs.emulate.configuration import FORMS, Configuration, LaunchTypeError, LaunchValueError
from threadviz.programs.emulate.exceptions import both, refused_by_driver
from threadviz.programs.emulate.freezing import Jitted, freeze
from threadviz.programs.emulate.reduction import type_in_reduction
from threadviz.programs.emulate.transfers import Transfers

Launcher = Callable[["Dispatcher", Configuration, Sequence[Any]], None]

FORALL_BLOCK = 256
"""Numba asks the driver for a block size that suits the card."""


class Dispatcher(Jitted):
    """A kernel or device function."""

    def __init__(self, given: Any, signatures: tuple[Any, ...], options: Mapping[str, Any], launcher: Launcher) -> None:
        function = python_function(given)
        if function is None:
            raise both(KernelError, TypeError)(f"cuda.jit takes a Python function, not a {type(given).__name__}.")
        functools.update_wrapper(self, function)
        super().__init__(function, signatures, options)
        self._compiled: dict[tuple[ArgumentType, ...] | None, Jitted] = {}
        self._launcher = launcher
        self._specialized_for: tuple[ArgumentType, ...] | None = None

    def __repr__(self) -> str:
        role = "device function" if self.targetoptions["device"] else "kernel"
        return f"<emulated CUDA {role} {self.py_func.__name__}>"

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"An emulated kernel has no `{name}`: under tv.emulate() nothing is compiled for a GPU.")

    @property
    def _numba_type_(self) -> Any:
        return type_in_reduction(self)

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        self._require_kernel(ValueError)
        raise LaunchValueError(
            f"A kernel needs a launch: write {self.py_func.__name__}[blocks, threads_per_block](...)."
        )

    def __getitem__(self, launch: Any) -> Callable[..., None]:
        if not isinstance(launch, tuple):
            raise LaunchTypeError(FORMS)
        if not 2 <= len(launch) <= 4:
            raise LaunchValueError(FORMS)
        return self.configure(*launch)

    def configure(self, griddim: Any, blockdim: Any, stream: Any = 0, sharedmem: Any = 0) -> Callable[..., None]:
        self._require_kernel(RuntimeError)

        def launch(*args: Any) -> None:
            self._launcher(self, Configuration(griddim, blockdim, stream, sharedmem), args)

        return launch

    def forall(self, ntasks: Any, tpb: int = 0, stream: Any = 0, sharedmem: Any = 0) -> Callable[..., None]:
        tasks = whole_number(ntasks)
        if tasks is None or tasks < 0:
            error = LaunchTypeError if tasks is None else LaunchValueError
            raise error(f"forall takes a whole number of tasks, 0 or more, not {spelled(ntasks)}.")
        if tasks == 0:
            return lambda *args: None
        block = tpb or min(FORALL_BLOCK, launch_bound(self) or MAX_BLOCK_THREADS)
        return self.configure((tasks + block - 1) // block, block, stream, sharedmem)

    def specialize(self, *args: Any) -> "Dispatcher":
        special = Dispatcher(self.py_func, self.declared_signatures, self.targetoptions, self._launcher)
        special._specialized_for = Transfers(read_kernel(self), args).arguments.types
        return special

    @property
    def specialized(self) -> bool:
        return self._specialized_for is not None or len(self.declared_signatures) == 1

    @property
    def signatures(self) -> list[tuple[Any, ...]]:
        return [tuple(map(queries.numba_type, types)) for types in self._argument_types()]

    def get_max_threads_per_block(self, signature: Any = None) -> Any:
        return self._answer(most_block_threads, signature)

    def get_shared_mem_per_block(self, signature: Any = None) -> Any:
        return self._answer(queries.shared_mem_per_block, signature)

    def _argument_types(self) -> list[tuple[ArgumentType, ...]]:
        """Those that Numba would have compiled the kernel for by now."""
        if self._specialized_for is not None:
            return [self._specialized_for]
        declared = [tuple(map(queries.argument_type, each.parameters)) for each in declared_signatures(self)]
        return declared or [types for types in self._compiled if types is not None]

    def _answer(self, query: Callable[[Kernel], int], signature: Any) -> Any:
        """As in Numba: a number if it is clear which signature is meant, and else a dictionary by signature."""
        answers = {
            key: query(read_kernel(self._compiled.get(types, self)).lower(types, {}))
            for key, types in zip(self.signatures, self._argument_types(), strict=True)
        }
        if signature is not None:
            return answers[signature.args]
        return next(iter(answers.values())) if self.specialized else answers

    def _require_kernel(self, numbas: type[Exception]) -> None:
        if self.targetoptions["device"]:
            raise both(KernelError, numbas)(
                f"`{self.py_func.__name__}` is a device function: only a kernel can call it."
            )


def jit(
    launcher: Launcher, /, func_or_sig: Any = None, device: bool = False, *_: Any, launch_bounds: Any = None, **__: Any
) -> Any:
    """The other options steer Numba's compiler, and a trace does not depend on them."""
    options = {"device": device, "launch_bounds": launch_bounds}
    if not (func_or_sig is None or isinstance(func_or_sig, str | tuple | list) or hasattr(func_or_sig, "return_type")):
        return Dispatcher(func_or_sig, (), options, launcher)
    signatures = () if func_or_sig is None else tuple(func_or_sig) if isinstance(func_or_sig, list) else (func_or_sig,)
    return lambda function: Dispatcher(function, signatures, options, launcher)


class Launched(NamedTuple):
    trace: Trace
    arrays: dict[str, NDArray[Any]]
    """The caller's arrays in host memory, by parameter name."""
    losses: list[Finding]
    """About stores that did not reach those arrays."""


def run_in_place(kernel: Dispatcher, configuration: Configuration, args: Sequence[Any], backend: str) -> Launched:
    """Trace one launch, and leave its results in the arrays that it stored to."""
    if any(each.result not in (None, void) for each in declared_signatures(kernel)):
        raise both(KernelError, TypeError)(
            f"The signature of `{kernel.py_func.__name__}` has a return type. That of a kernel must be `void`."
        )
    transfers = Transfers(read_kernel(kernel), args)
    key = None if kernel.declared_signatures else transfers.arguments.types  # Numba compiles again for other types
    frozen = kernel._compiled.get(key) or freeze(kernel)
    try:
        launch = configuration.checked()
        traced = trace(
            frozen, launch.grid, launch.block, transfers.args, shared_bytes=launch.shared_bytes, backend=backend
        )
    except (LaunchTypeError, LaunchValueError):
        raise
    except LaunchError as error:
        raise refused_by_driver(error) from None
    except SignatureError as error:
        raise both(KernelError, TypeError)(str(error), line=error.line) from None
    kernel._compiled[key] = frozen
    return Launched(traced, transfers.in_host_memory, transfers.bring_back(result_of(traced)))
