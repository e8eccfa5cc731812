"""Mistakes of an exercise's author that would fail every answer. They are errors when the exercise is made."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from threadviz.analysis.options import expected_values
from threadviz.analysis.tolerance import wrong_values
from threadviz.api.problem_spec import evaluate_field
from threadviz.api.running import read_kernel
from threadviz.course.case import Case
from threadviz.model.errors import KernelError, LaunchError, ThreadvizError
from threadviz.model.kernel import ArrayType, Space
from threadviz.model.launch import Launch

_SAME = 1e-6  # a sum may come out a little otherwise each time that a library computes it


def check_passable(case: Case, *, launches: bool) -> None:
    """Refuse a case that no answer can pass. `launches` says whether the exercise's own launch is used."""
    try:
        _check_expect(case)
        _check_argument_types(case)
        if launches:
            Launch.checked(case.problem.grid, case.problem.block, case.problem.shared_bytes)
    except (KernelError, LaunchError) as error:
        raise KernelError(f"The exercise cannot be checked for {case.sizes}: {error}") from None


def _check_expect(case: Case) -> None:
    arrays = zip(case.argument_names(), case.arguments().arrays, strict=False)
    forms = {name: (array.shape, array.dtype) for name, array in arrays}
    if not case.problem.expect.keys() <= forms.keys():
        forms = _device_variables(case) | forms
    again = evaluate_field(case.exercise, "expect", {**case.sizes, "block": case.block}) if case.is_pictured else {}
    for name in forms.keys() & case.problem.expect.keys():
        shape, dtype = forms[name]
        wanted = expected_values(name, case.problem.expect[name], shape)
        if (misfit := _misfit(wanted, dtype)) is not None:
            raise KernelError(f"expect[{name!r}] has the value {misfit}, which `{name}` cannot hold: it is {dtype}.")
        if name in again and wrong_values(1.0 * expected_values(name, again[name], shape), 1.0 * wanted, _SAME).any():
            raise KernelError(f"expect[{name!r}] has other values each time. Give its random numbers a seed.")


def _device_variables(case: Case) -> dict[str, tuple[tuple[int, ...], np.dtype[Any]]]:
    try:
        arrays = case.lowered().arrays
    except ThreadvizError:  # a starter need not compile
        return {}
    variables = (array for array in arrays if array.space == Space.GLOBAL)
    return {array.name: (array.data.shape, array.dtype) for array in variables if array.data is not None}


def _misfit(wanted: NDArray[Any], dtype: np.dtype[Any]) -> Any:
    """A value that no element of this type can come close to, or None."""
    if dtype.kind not in "biuf":
        return None
    with np.errstate(all="ignore"):
        held = wanted.real.astype(dtype)
    fits = np.isfinite(held) == np.isfinite(wanted) if dtype.kind == "f" else held == wanted
    return next(iter(wanted[~fits | (wanted.imag != 0)]), None)


def _check_argument_types(case: Case) -> None:
    """A starter in C says what its pointers point to, and the answers will say the same."""
    if (starter := read_kernel(case.problem.kernel)).language != "c":
        return
    from threadviz.frontends.cuda_c.ctype import Pointer, element_types  # a Python exercise does without these
    from threadviz.frontends.cuda_c.kernel import CKernel, parameter_types

    assert isinstance(starter, CKernel)
    declared = {} if case.problem.constants else parameter_types(starter) or {}
    for (name, ctype), given in zip(declared.items(), case.arguments().types, strict=False):
        allowed = [np.dtype(each.name) for each in element_types(ctype)] if isinstance(ctype, Pointer) else []
        if allowed and isinstance(given, ArrayType) and given.dtype.kind != "V" and given.dtype not in allowed:
            try:
                case.lowered()
            except KernelError:
                raise KernelError(f"`{name}` points to {allowed[0]}, and args gives it {given.dtype}.") from None
