"""Gives PyTorch a GPU: installs the mode, and stand-ins for `torch.cuda` and for what else asks for the device."""

import functools
import inspect
import weakref
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from types import SimpleNamespace
from typing import Any, NoReturn

import torch

from threadviz.model import tesla_t4
from threadviz.model.errors import UnsupportedError
from threadviz.model.launch import WARP_SIZE
from threadviz.model.limits import limits, most_shared_bytes
from threadviz.programs.emulate import device, sessions, streams
from threadviz.programs.emulate.adapters import not_covered, replace_attribute
from threadviz.programs.emulate.callers import caller_is
from threadviz.programs.emulate.libraries.pytorch.mode import DEVICE, OnTheCpu, names_device, tensors_in
from threadviz.programs.emulate.libraries.pytorch.placement import is_on_device, place

_NAME = str(device.DEVICE.name)


class Event(streams.Event):
    def __init__(self, enable_timing: bool = False, *_: Any, **__: Any) -> None:  # noqa: FBT001, FBT002 - PyTorch's
        super().__init__(enable_timing)


class Stream(nullcontext["Stream"]):
    """Every launch and copy is over when its call returns, so all streams are alike."""

    device, cuda_stream = DEVICE, 0

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__(self)

    def query(self) -> bool:
        return True

    def record_event(self, event: Event | None = None) -> Event:
        event = event or Event()
        event.record()
        return event

    def synchronize(self, *_: Any) -> None:
        pass

    wait_event = wait_stream = synchronize


def _properties(_device: Any = None) -> SimpleNamespace:
    return SimpleNamespace(
        name=_NAME,
        major=tesla_t4.COMPUTE_MAJOR,
        minor=tesla_t4.COMPUTE_MINOR,
        total_memory=tesla_t4.GLOBAL_BYTES,
        multi_processor_count=device.DEVICE.MULTIPROCESSOR_COUNT,
        max_threads_per_multi_processor=tesla_t4.THREADS_PER_MULTIPROCESSOR,
        regs_per_multiprocessor=tesla_t4.REGISTERS,
        shared_memory_per_block=limits.shared_bytes,
        shared_memory_per_block_optin=most_shared_bytes(),
        shared_memory_per_multiprocessor=most_shared_bytes(),
        L2_cache_size=tesla_t4.L2_CACHE_BYTES,
        warp_size=WARP_SIZE,
    )


def _giving(value: Any) -> Callable[..., Any]:
    return lambda *_, **__: value


def _refusing(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(not_covered(name))

    return refuse


def _choose(chosen: Any) -> None:
    names_device(chosen)  # raises for any other GPU


def _needs_driver(name: str) -> bool:
    return name in ("CUDAGraph", "graph") or inspect.isfunction(vars(torch.cuda).get(name))


_NOTHING_TO_DO = "init synchronize empty_cache ipc_collect reset_peak_memory_stats reset_max_memory_allocated"
_MEMORY_IN_USE = "memory_allocated max_memory_allocated memory_reserved max_memory_reserved"
_SHARED_WITH_ACCELERATOR: dict[str, Callable[..., Any]] = {
    "is_available": _giving(value=True),
    "device_count": _giving(1),
    "current_stream": _giving(Stream()),
    **dict.fromkeys(_NOTHING_TO_DO.split(), _giving(None)),
    **dict.fromkeys(_MEMORY_IN_USE.split(), _giving(0)),
}
_FUNCTIONS: dict[Any, dict[str, Callable[..., Any]]] = {
    torch.cuda: {
        **{name: _refusing(f"torch.cuda.{name}") for name in torch.cuda.__all__ if _needs_driver(name)},
        **_SHARED_WITH_ACCELERATOR,
        "is_initialized": _giving(value=True),
        "is_bf16_supported": _giving(value=False),
        "current_device": _giving(0),
        "set_device": _choose,
        "get_device_name": _giving(_NAME),
        "get_device_capability": _giving(device.DEVICE.compute_capability),
        "get_device_properties": _properties,
        "mem_get_info": _giving((tesla_t4.GLOBAL_BYTES,) * 2),
        **dict.fromkeys(("manual_seed", "manual_seed_all"), lambda seed: torch.default_generator.manual_seed(seed)),
        "default_stream": _giving(Stream()),
        **dict.fromkeys(("stream", "device"), _giving(nullcontext())),
        **{"Event": Event, "Stream": Stream},
    },
    torch.cuda.nvtx: dict.fromkeys(("range_push", "range_pop", "mark", "range"), _giving(nullcontext())),
    torch.cuda.profiler: dict.fromkeys(("start", "stop", "profile"), _giving(nullcontext())),
    getattr(torch, "accelerator", None): {
        **_SHARED_WITH_ACCELERATOR,
        "current_accelerator": _giving(torch.device("cuda")),
    },
}


def _for_users(original: Any, stand_in: Callable[..., Any]) -> Any:
    """`stand_in`, except for PyTorch's own code, which would go on to call a driver. A class stays a class."""

    def either(*args: Any, **kwargs: Any) -> Any:
        return (original if caller_is("torch") or not sessions.active else stand_in)(*args, **kwargs)

    if not isinstance(original, type):
        return functools.wraps(original)(either)

    class Either(type(original)):  # type: ignore[misc]
        __call__ = staticmethod(either)

        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, (original, stand_in) if isinstance(stand_in, type) else original)

    return Either(original.__name__, (original,), {"__module__": original.__module__})


def _follow_backward_passes(undo: ExitStack, mode: OnTheCpu) -> None:
    """Give a custom function's `backward` the mode, and gradients on the device. Autograd runs inside an operation."""
    function, node = torch.autograd.Function, torch.autograd.function.BackwardCFunction
    forward, backward, on_device = vars(function)["apply"].__func__, node.apply, weakref.WeakSet[Any]()

    def apply_forward(cls: type, *args: Any, **kwargs: Any) -> Any:
        result = forward(cls, *args, **kwargs)
        on_device.update(
            each.grad_fn for each in tensors_in([result]) if is_on_device(each) and isinstance(each.grad_fn, node)
        )
        return result

    def apply_backward(self: Any, *gradients: Any) -> Any:
        for gradient in tensors_in(gradients) if self in on_device else ():
            place(gradient, on_device=True)
        with mode:
            return backward(self, *gradients)

    replace_attribute(undo, function, "apply", classmethod(apply_forward))
    replace_attribute(undo, node, "apply", apply_backward)


def install(undo: ExitStack) -> None:
    _follow_backward_passes(undo, undo.enter_context(OnTheCpu()))
    generator, set_default = torch.Generator, torch.set_default_device

    def new_generator(device: Any = "cpu") -> Any:
        return generator("cpu" if names_device(device) else device)

    def set_default_device(device: Any) -> None:
        if device is not None and names_device(device):
            undo.callback(set_default, None)  # or else nothing could be made once the GPU is gone
        set_default(device)

    of_torch: dict[str, Callable[..., Any]] = {
        "Generator": new_generator,
        "set_default_device": set_default_device,
        "compile": _refusing("torch.compile"),
    }
    for owner, stand_ins in {**_FUNCTIONS, torch: of_torch}.items():
        for name, stand_in in stand_ins.items():
            if hasattr(owner, name):
                replace_attribute(undo, owner, name, _for_users(getattr(owner, name), stand_in))
