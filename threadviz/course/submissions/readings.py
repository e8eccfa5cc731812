"""Decides how a submission is run: by its own launcher, with the launch of its own test, or by the exercise."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from threadviz.course.attempt import OneLaunch, Reading
from threadviz.course.case import LAUNCHER, Case
from threadviz.course.submissions.launcher_calls import LauncherCall
from threadviz.course.submissions.matching import Matching, exercise_name, matchings
from threadviz.course.submissions.submission import Launcher, Parameter, Submission
from threadviz.course.submissions.written_launches import follows_sizes, with_written_launch
from threadviz.model.errors import KernelError
from threadviz.model.kernel import KernelSource

_MAKE_DATA = frozenset({"rand", "srand", "mt19937", "random", "randn", "default_rng", "arange", "linspace", "ones"})


def readings_of(submission: Submission, case: Case, launcher_rule: str, chosen: KernelSource | None) -> list[Reading]:
    """`launcher_rule` is "refused", "allowed" or "required". `chosen` is the kernel, if the caller has picked one."""
    launchers = [each for each in submission.launchers if _is_offered(each, case)]
    if chosen:
        launchers = [each for each in launchers if _plain(chosen.name) in each.mentions]
    if launchers and launcher_rule == "refused":
        raise KernelError(f"This exercise launches the kernel itself, so it cannot use {launchers[0]}. Leave that out.")
    if launchers:
        launcher = _the_launcher(launchers, case)
        if launcher.name != LAUNCHER and case.kernel_name in submission.kernels.keys() - launcher.mentions:
            raise KernelError(
                f"`{launcher.name}` does not launch `{case.kernel_name}`, so either could be the answer. Delete the "
                f"other, or launch your answer in {case.launcher}."
            )
        return [LauncherCall(submission, launcher, matching) for matching in _usable(launcher, case)]
    if launcher_rule == "required":
        raise KernelError(f"The answer has no launcher. Add a host function {case.launcher}.")
    return _kernel_readings(submission, case, chosen, takes_launch=launcher_rule == "allowed")


def _plain(kernel: str) -> str:
    """A kernel's name without its namespaces and template arguments."""
    return kernel.partition("<")[0].rpartition("::")[2]


def _is_offered(launcher: Launcher, case: Case) -> bool:
    """Whether a function is meant to be given the arrays. One that makes its own is the student's test."""
    required = [each for each in launcher.parameters if not each.is_optional and each.kind != "number"]
    names = [exercise_name(each.name, case) for each in required]
    if launcher.name == LAUNCHER or any(name in case.array_names for name in names):
        return True
    may_be_arrays = any(each.kind == "array" for each in required) or names.count(None) >= len(case.array_names)
    return may_be_arrays and not launcher.mentions & _MAKE_DATA


def _usable(launcher: Launcher, case: Case) -> list[Matching]:
    """The matchings that give a launcher every array, but for outputs that it may return."""
    needed = {name for name in case.parameters if name in case.array_names or isinstance(case.values[name], tuple)}
    if not all(isinstance(case.values.get(name), np.ndarray) for name in (*needed, *case.problem.expect)):
        return []
    if launcher.may_return_arrays:
        needed -= {name for name in case.problem.expect if not case.is_input(name)}
    return [each for each in matchings(launcher.parameters, case) if needed <= set(each.values())]


def _the_launcher(launchers: Sequence[Launcher], case: Case) -> Launcher:
    def takes_all_arrays(each: Launcher) -> bool:
        return any(set(case.array_names) <= set(matching.values()) for matching in _usable(each, case))

    named = [each for each in launchers if each.name == LAUNCHER]
    usable = [each for each in named or launchers if _usable(each, case)]
    if not usable:
        raise KernelError(
            f"The exercise cannot call {(named or launchers)[0]}. A launcher takes the kernel's arguments, "
            f"as in {case.launcher}."
        )
    usable = list(filter(takes_all_arrays, usable)) or usable
    callers = [each for each in usable if not any(each.name in other.mentions for other in usable if other is not each)]
    usable = callers or usable
    usable = [each for each in usable if case.kernel_name in each.mentions] or usable
    if len(usable) > 1:
        names = " and ".join(f"`{each.name}`" for each in usable)
        raise KernelError(f"{names} could each be the launcher. Name the right one `{LAUNCHER}`.")
    return usable[0]


def _kernel_readings(
    submission: Submission, case: Case, chosen: KernelSource | None, *, takes_launch: bool
) -> list[Reading]:
    written = submission.written_launches() if submission.has_launch else []
    name = chosen.name if chosen else _the_kernel(submission, case, {each.kernel for each in written})
    own = [each for each in written if each.kernel == _plain(name)]
    kernel = chosen or submission.kernel(name, own[0] if own else None)
    parameters = [Parameter(each) for each in kernel.parameters]
    orders = [list(each.values()) for each in matchings(parameters, case)] if own else []
    if launch := next((each for each in own if takes_launch and orders and follows_sizes(each)), None):
        note = f"`{name}` gets the exercise's arguments, and the grid and block that line {launch.line} would give it."
        return [OneLaunch(partial(with_written_launch, kernel, launch, order), note) for order in orders]
    note = f"Of the kernels, `{name}` is checked. " if len(submission.kernels) > 1 else ""
    if submission.has_launch:
        note += "The exercise launches the kernel, and your own launch is not run"
        note += f": it does not follow the sizes. To bring one, write {case.launcher}." if takes_launch else "."
    return [OneLaunch(lambda each: each.with_kernel(kernel), note.strip() or case.remark_on_order(kernel))]


def _the_kernel(submission: Submission, case: Case, launched: set[str]) -> str:
    """Of several: one that has enough parameters, that the text launches, and that has the starter's name."""
    names = list(submission.kernels)
    if not names:
        raise KernelError("The file has no kernel. Write one with `@cuda.jit`.")
    names = [name for name in names if len(submission.kernels[name]) >= len(case.array_names)] or names
    names = [name for name in names if _plain(name) in launched] or names
    names = [name for name in names if _plain(name) == case.kernel_name] or names
    if len(names) > 1:
        listed = " and ".join(f"`{name}`" for name in names)
        raise KernelError(f"{listed} could each be the answer. Name the right one `{case.kernel_name}`.")
    return names[0]
