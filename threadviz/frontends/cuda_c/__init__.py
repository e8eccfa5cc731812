"""CUDA C source to `Kernel`.

`parsing` has libclang parse and type the text, in a child process, and gives the plain `tree`. `lowering` knows what C
means. `device` adds what only a kernel has: parameters, memory spaces and CUDA's built-in functions. `host` does the
same for a program's `main`.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from threadviz.frontends.cuda_c.module import Module

__all__ = ["cuda_c"]


def cuda_c(source: str) -> "Module":
    """Read CUDA C text. Index the result with a kernel's name, or with `"name<float, 16>"` for a template.

    >>> import numpy as np, threadviz as tv
    >>> kernels = tv.cuda_c("__global__ void fill(int *out) { out[threadIdx.x] = 7; }")
    >>> list(kernels)
    ['fill']
    >>> tv.trace(kernels["fill"], 1, 3, (np.zeros(4, np.int32),))["out"].values.tolist()
    [7, 7, 7, 0]
    """
    # The child process imports this package too, and starts twice as fast without NumPy.
    from threadviz.frontends.cuda_c.headers import string_source
    from threadviz.frontends.cuda_c.module import Module

    return Module(string_source(source))
