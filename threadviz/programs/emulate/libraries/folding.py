"""Reductions and scans whose operation is a line of C. The user writes no indexing for them, so no launch is shown."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.frontends.cuda_c.kernel import C_NAMES
from threadviz.model.errors import UnsupportedError
from threadviz.model.host_call import LAUNCH
from threadviz.model.ir import HALVES
from threadviz.model.launch import Launch
from threadviz.programs.emulate.libraries.compiled import CompiledModule
from threadviz.programs.emulate.sessions import host_call
from threadviz.programs.launching import launch_in_place

BLOCK = 128
EACH_ELEMENT = (
    "for (long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x; i < {size}; i += gridDim.x * blockDim.x)"
)
_MOST_BLOCKS = 1 << 16


@lru_cache(maxsize=64)
def generated_module(code: str, options: tuple[str, ...]) -> CompiledModule:
    """The module for a text that was put together here."""
    return CompiledModule(with_complex_numbers(code), options)


def c_name(dtype: Any) -> str:
    dtype = np.dtype(dtype)
    if dtype.kind == "c":
        return f"complex<{c_name(np.finfo(dtype).dtype)}>"
    if dtype.name not in C_NAMES or dtype in HALVES:  # the libraries compute with those otherwise than C does
        raise UnsupportedError(f"A kernel that is made from an expression cannot take the dtype {dtype}.")
    return C_NAMES[dtype.name]


def with_complex_numbers(code: str) -> str:
    """Generated code, with the names that either library gives complex numbers there, if it needs them."""
    return f"#include <cupy/complex.cuh>\n#include <pycuda-complex.hpp>\n{code}" if "complex<" in code else code


def grid_for(size: int) -> tuple[int]:
    """The grid for a kernel that loops over `EACH_ELEMENT`, in blocks of `BLOCK` threads."""
    return (min(max(-(-size // BLOCK), 1), _MOST_BLOCKS),)


def _as_reals(array: NDArray[Any]) -> NDArray[Any]:
    return array.reshape(-1).view(array.real.dtype)


class Fold:
    """A function of `a` and `b`, whose body is C, with the neutral value of that if it has one."""

    def __init__(
        self, dtype: Any, body: str, neutral: str | None, preamble: str, options: tuple[str, ...] = ()
    ) -> None:
        name, each = c_name(dtype), EACH_ELEMENT.format(size="n")
        self._module = generated_module(
            f"{preamble}\n__device__ {name} fold_two({name} a, {name} b) {{ {body}; }}\n"
            f"__global__ void fold({name} *a, const {name} *b, long long n) {{ {each} a[i] = fold_two(a[i], b[i]); }}\n"
            f"__global__ void start({name} *a, const {name} *b, long long n) {{ {each} a[i] = {neutral or 'b[i]'}; }}",
            options,
        )

    def _run(self, kernel: str, first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
        result, launch = np.array(first, order="C"), Launch.checked(grid_for(first.size), BLOCK)
        args = _as_reals(result), _as_reals(np.ascontiguousarray(second)), result.size
        launch_in_place(self._module.kernel(kernel), launch, args, "cpu", host_call(LAUNCH))
        return result

    def neutral(self, shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
        return self._run("start", np.zeros(shape, dtype), np.zeros(shape, dtype))

    def reduce(self, values: NDArray[Any]) -> NDArray[Any]:
        """Combine along the last axis, in pairs as a GPU would, and then with the neutral value."""
        values = np.concatenate([self.neutral((*values.shape[:-1], 1), values.dtype), values], axis=-1)
        while (count := values.shape[-1]) > 1:
            pairs = self._run("fold", values[..., 0 : count - 1 : 2], values[..., 1::2])
            values = np.concatenate([pairs, values[..., count - count % 2 :]], axis=-1)
        return values[..., 0]

    def scan(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each element of a flat array, combined with all those before it."""
        values, step = values.copy(), 1
        while step < values.size:
            values[step:] = self._run("fold", values[:-step], values[step:])
            step *= 2
        return values
