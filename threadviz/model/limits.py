"""How much one trace may take."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from threadviz.model import tesla_t4
from threadviz.model.errors import LimitError

_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def _affordable_bytes() -> int:
    """4 GiB, or less in a small machine or container: a widget holds one trace while it makes the next."""
    sizes = []
    with suppress(AttributeError, ValueError):  # Windows has no sysconf
        sizes.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or "max"
            sizes.append(int(Path(path).read_text()))
    return min([4 << 30, *(size // 3 for size in sizes)])


@dataclass(slots=True)
class Limits:
    """The limits of every trace. Change them on `threadviz.limits`.

    >>> import threadviz as tv
    >>> tv.limits.threads >= 2**28
    True
    """

    threads: int = 2**30
    """Threads in one launch. Thread IDs are recorded in 32 bits, so 2**31 is the most."""
    recorded_bytes: int = field(default_factory=_affordable_bytes)
    """Host memory for one trace's copies of the arrays and its records. A GPU is limited by its free memory."""
    loop_steps: int = 50_000_000
    """Loop trips of one thread, over all its loops, before the run is stopped as a runaway."""
    barrier_waits: int = 250_000
    """Barriers and warp operations of one thread before the run is stopped as a runaway. At most 2**24 - 2."""
    gpu_seconds: float = 10.0
    """Time on a GPU before the run is stopped. Its threads all loop at once, so trips alone do not bound it."""
    log_length: int = 100_000
    """Entries in a list of accesses, out-of-bounds stores on a map, and values that a kernel prints."""
    source_bytes: int = 200_000
    """Size of a kernel's source."""
    shared_bytes: int = 48 * 1024
    """Shared memory of one block. CUDA gives more only to a kernel that asks for it."""
    launches: int = 100_000
    """Launches of one whole program."""
    script_seconds: float = 30.0
    """Time that a script's own Python may take between two launches."""
    host_seconds: float = 15.0
    """Processor time that a C program's host code may take between two launches."""
    program_bytes: int = field(default_factory=_affordable_bytes)
    """Memory that a C program has allocated at one time, on the host and on the device."""
    sweep_cases: int = 50_000
    """Combinations in one sweep."""
    exported_launches: int = 1000
    """Launches in one saved file."""
    exported_elements: int = 2**25
    """Elements in one HTML file, over all its arrays and launches."""
    json_elements: int = 2**21
    """The same for a JSON file, which spells each element out."""
    python_seconds: float = 15.0
    """Time that one block may take with `backend="python"`, before the run is stopped. `loop_steps` allows minutes."""
    interpret_seconds: float = 1.0
    """Time that the CPU spends interpreting a new kernel, before it compiles it instead. With 0 it always compiles."""
    followed_accesses: int = 2**18
    """The most threads, elements and accesses to global memory for which `trace` follows values unasked."""
    flow_accesses: int = 2**30
    """The same for `check`, exercises and the explorer. Neither holds for a launch that reads unset global memory."""
    flow_nodes: int = 2**22
    """Steps, each an operation on an input, that are kept for one block or for one question. At most 2**24 - 1."""
    flow_stops: int = 5000
    """Elements of arrays that the Flow view follows one by one. Beyond that it shows only the two ends."""
    patch_seconds: float = 60.0
    """Time that one search for patches may take. It then gives those that it has checked."""


limits = Limits()


def most_shared_bytes() -> int:
    """The shared memory that a block can have if its kernel opts in, which is all that a multiprocessor has."""
    return max(tesla_t4.SHARED_BYTES, int(limits.shared_bytes))


def require_within(name: str, amount: int, what: str) -> None:
    """Refuse an `amount` over the limit called `name`. `what` says what is counted, with {} for the number."""
    allowed = getattr(limits, name)
    if amount > allowed:
        raise LimitError(
            f"{what.format(f'{amount:,}')}, and the limit is {allowed:,}. Use less, or raise `threadviz.limits.{name}`."
        )
