"""`@cuda.jit(launch_bounds=...)`: the most threads that a block of the kernel may have."""

from threadviz.model.errors import KernelError
from threadviz.model.launch import whole_number

_MOST_BOUNDS = 3  # threads in a block, blocks on a multiprocessor, and blocks in a cluster


def launch_bound(dispatcher: object) -> int | None:
    """The first of the bounds. The others only steer the compiler."""
    given = getattr(dispatcher, "targetoptions", {}).get("launch_bounds")
    if given is None:
        return None
    bounds = [whole_number(each) for each in (given if isinstance(given, tuple | list) else (given,))]
    if len(bounds) > _MOST_BOUNDS or any(bound is None or bound < 1 for bound in bounds):
        raise KernelError(f"launch_bounds is a whole number above 0, or a tuple of up to three, not {given!r}.")
    return bounds[0] if bounds else None
