"""What a program can ask of a compiled kernel, where the answer follows from its source."""

from typing import Any

import numba
import numpy as np

from threadviz.frontends.python.dtypes import dtype_of, element_dtype, numba_class
from threadviz.model.kernel import ArgumentType, ArrayType, Kernel, ScalarType, Space, TupleType
from threadviz.model.resources import static_bytes


def shared_mem_per_block(kernel: Kernel) -> int:
    return static_bytes(kernel, Space.SHARED)


def numba_type(ours: ArgumentType) -> Any:
    """An argument's type as it stands in Numba's signatures."""
    match ours:
        case ArrayType(dtype, ndim, layout):
            return numba.types.Array(numba.from_dtype(dtype), ndim, layout)
        case TupleType(items):
            return numba.types.BaseTuple.from_types([numba_type(item) for item in items])
    return numba.from_dtype(ours.dtype)


def argument_type(declared: Any) -> ArgumentType:
    """The inverse of `numba_type`."""
    if numba_class(declared) == "Array":
        return ArrayType(np.dtype(element_dtype(declared)), declared.ndim, declared.layout)
    if "Tuple" in numba_class(declared):
        return TupleType(tuple(map(argument_type, declared.types)))
    return ScalarType(np.dtype(dtype_of(declared)))
