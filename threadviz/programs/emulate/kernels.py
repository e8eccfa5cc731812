"""What `cuda.jit` gives under emulation: its launches are traced, and then change the caller's arrays."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from numba import void

from threadviz.api.jit import JitOptions, Jitted
from threadviz.api.running import read_kernel
from threadviz.frontends.python.definition import python_function
from threadviz.frontends.python.launch_bounds import launch_bound
from threadviz.frontends.python.signatures import SignatureError, declared_signatures
from threadviz.model.errors import KernelError, LaunchError
from threadviz.model.host_call import LAUNCH
from threadviz.model.kernel import ArgumentType, Kernel
from threadviz.model.launch import MAX_BLOCK_THREADS, spelled, whole_number
from threadviz.model.resources import most_block_threads
from threadviz.programs.emulate import queries
from threadviz.programs.emulate.configuration import FORMS, Configuration, LaunchTypeError, LaunchValueError
from threadviz.programs.emulate.exceptions import both, refused_by_driver
from threadviz.programs.emulate.freezing import Freezable, freeze
from threadviz.programs.emulate.reduction import type_in_reduction
from threadviz.programs.emulate.sessions import host_call
from threadviz.programs.emulate.transfers import Transfers
from threadviz.programs.launching import Launched, launch_in_place

Launcher = Callable[["Dispatcher", Configuration, Sequence[Any]], None]

FORALL_BLOCK = 256
"""The block of a `forall`, for which Numba would ask the driver."""


class Dispatcher(Freezable):
    """A kernel or a device function, with the methods of Numba's dispatcher."""

    def __init__(self, given: Any, options: JitOptions, launcher: Launcher) -> None:
        function = python_function(given)
        if function is None:
            raise both(KernelError, TypeError)(f"cuda.jit takes a Python function, not a {type(given).__name__}.")
        functools.update_wrapper(self, function)
        super().__init__(function, options)
        self._frozen: dict[tuple[ArgumentType, ...] | None, Jitted] = {}
        """A copy for each time that Numba would have compiled: by argument types, or under None for its signatures."""
        self._launcher = launcher
        self._specialized_for: tuple[ArgumentType, ...] | None = None

    def __repr__(self) -> str:
        role = "device function" if self.jit_options.device else "kernel"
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
        special = Dispatcher(self.py_func, self.jit_options, self._launcher)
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

    def run_in_place(self, configuration: Configuration, args: Sequence[Any], backend: str) -> Launched:
        """Run one launch with Numba's checks, copies and errors. This is for the launcher, and is not Numba's."""
        if any(each.result not in (None, void) for each in declared_signatures(self)):
            raise both(KernelError, TypeError)(
                f"The signature of `{self.py_func.__name__}` has a return type. That of a kernel must be `void`."
            )
        transfers = Transfers(read_kernel(self), args)
        key = None if self.declared_signatures else transfers.arguments.types
        frozen = self._frozen.get(key) or freeze(self)
        try:
            launched = launch_in_place(frozen, configuration.checked(), transfers.args, backend, host_call(LAUNCH))
        except (LaunchTypeError, LaunchValueError):
            raise
        except LaunchError as error:
            raise refused_by_driver(error) from None
        except SignatureError as error:
            raise both(KernelError, TypeError)(str(error), line=error.line) from None
        self._frozen[key] = frozen
        return replace(launched, buffers=transfers.callers_buffers, losses=transfers.copy_back(launched.result))

    def _argument_types(self) -> list[tuple[ArgumentType, ...]]:
        """The argument types that Numba would have compiled the kernel for by now."""
        if self._specialized_for is not None:
            return [self._specialized_for]
        declared = [tuple(map(queries.argument_type, each.parameters)) for each in declared_signatures(self)]
        return declared or [types for types in self._frozen if types is not None]

    def _answer(self, query: Callable[[Kernel], int], signature: Any) -> Any:
        """The answer as Numba gives it: a number if it is clear which signature is meant, or else one for each."""
        answers = {
            key: query(read_kernel(self._frozen.get(types, self)).lower(types, {}))
            for key, types in zip(self.signatures, self._argument_types(), strict=True)
        }
        if signature is not None:
            return answers[signature.args]
        return next(iter(answers.values())) if self.specialized else answers

    def _require_kernel(self, numbas_error: type[Exception]) -> None:
        if self.jit_options.device:
            raise both(KernelError, numbas_error)(
                f"`{self.py_func.__name__}` is a device function: only a kernel can call it."
            )
