"""`trace`: one launch of a kernel."""

from collections.abc import Iterable, Mapping
from typing import Any

from threadviz.analysis.options import Allowed, Options
from threadviz.api.problem import trace_of
from threadviz.api.running import run_launch
from threadviz.api.trace import Trace
from threadviz.model.launch import Launch


def trace(  # noqa: PLR0913 - a released signature
    kernel: Any,
    grid: Any,
    block: Any,
    args: Any = (),
    *,
    shared_bytes: int = 0,
    constants: Mapping[str, Any] | None = None,
    expect: Mapping[str, Any] | None = None,
    tolerance: float | None = None,
    allow: Allowed = (),
    unset: Iterable[str] = (),
    backend: str = "auto",
) -> Trace:
    """Run `kernel[grid, block](*args)` on copies of the arrays, and record which thread touched each element.

    Args:
        kernel: A `@cuda.jit` kernel, a plain function, or a CUDA C kernel.
        grid: An int, or 1 to 3 ints, x first.
        block: Likewise.
        args: Scalars, NumPy arrays, CPU tensors and device arrays. They are never changed.
        shared_bytes: Dynamic shared memory for each block.
        constants: Values, by name, for Python globals, C macros and `__constant__` variables.
        expect: The right result, by array name.
        tolerance: How far a float may be from `expect`, relatively. The default follows the narrowest float that the
            kernel touches: 1e-9 for `float64`, 1e-4 for `float32`, 1e-2 for `float16` and 5e-2 for `bfloat16`.
        allow: Kinds of finding, or `(kind, array)` pairs, that are intended. They become notes.
        unset: The names of arrays that start as memory which nothing has set, like that from `cudaMalloc`.
        backend: `"auto"`, `"cpu"` or `"cuda"`; or `"python"`, which only interprets, and needs no Numba.

    >>> import numpy as np, threadviz as tv
    >>> from numba import cuda
    >>> def number(out):
    ...     out[cuda.grid(1)] = cuda.threadIdx.x
    >>> tv.trace(number, 2, 2, (np.zeros(5),))["out"].writer
    array([ 0,  1,  2,  3, -1])
    """
    options = Options({} if expect is None else expect, tolerance, allow)
    launch = Launch.checked(grid, block, shared_bytes)
    return trace_of(run_launch(kernel, launch, args, constants, options, backend, unset=unset))
