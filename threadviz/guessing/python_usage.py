"""Reads a `Usage` from a Numba kernel's text.

Unless the kernel declares a signature, only the way that a parameter is used says whether it is an array, how many axes
it has and whether it holds integers. So the text is walked three times, each time with what the walk before has found.
"""

import numpy as np

from threadviz.analysis.causes.symbolic.polynomials import Atom
from threadviz.frontends.python.dtypes import dtype_of, element_dtype
from threadviz.frontends.python.kernel import PythonSource
from threadviz.frontends.python.signatures import declared_signatures
from threadviz.guessing.lengths import name_lengths
from threadviz.guessing.python_walk import PythonWalk
from threadviz.guessing.roles import is_called
from threadviz.guessing.usage import ArrayUsage, KernelUsage, Usage


def python_usage(source: PythonSource) -> KernelUsage:
    # The first walk finds the arrays and their axes. The second finds which of their lengths are one size.
    arrays = PythonWalk(source, axes={}, length_names={}).usage.arrays
    axes = {name: array.axes for name, array in arrays.items()}
    names = name_lengths(PythonWalk(source, axes, length_names={}).usage)
    walk = PythonWalk(source, axes, names.of_lengths)
    usage = walk.usage
    usage.axis_names = names.of_axes
    _guess_types(usage, source.parameters, walk.integer_atoms)
    _take_declared_types(usage, source)
    return KernelUsage(usage, source.parameters)


def _guess_types(usage: Usage, parameters: tuple[str, ...], integer_atoms: set[Atom]) -> None:
    """Make an integer of each parameter that goes into `integer_atoms`, a subscript or a guard. The rest are floats."""
    atoms = set(integer_atoms)
    for array in (*usage.arrays.values(), *usage.shared.values()):
        atoms.update(*(subscript.leaves for subscript in array.subscripts))
    atoms.update(*(limits[0].leaves for index, limits in usage.bounds.items() if not index.names("data")))
    integers = {atom.array if atom.kind == "data" else atom.text for atom in atoms}
    for name in parameters:
        if name in usage.arrays:
            usage.arrays[name].dtype = "int32" if name in integers else "float32"
        else:
            unused_size = name not in usage.mentioned and any(is_called(name, role) for role in ("length", "x", "y"))
            usage.scalars[name] = "int32" if name in integers or unused_size else "float32"


def _take_declared_types(usage: Usage, source: PythonSource) -> None:
    """Let the first signature that `cuda.jit` was given, if any, overrule the guesses."""
    signatures = declared_signatures(source._kernel)  # noqa: SLF001 - the front end has no public name for it
    usage.declared = bool(signatures)
    if not signatures:
        return
    for name, declared in zip(source.parameters, signatures[0].parameters, strict=False):
        if hasattr(declared, "ndim"):
            array = usage.arrays.setdefault(name, ArrayUsage(""))
            array.dtype, array.axes = np.dtype(element_dtype(declared)).name, declared.ndim
            usage.scalars.pop(name, None)
        elif name in usage.scalars:
            usage.scalars[name] = np.dtype(dtype_of(declared)).name
