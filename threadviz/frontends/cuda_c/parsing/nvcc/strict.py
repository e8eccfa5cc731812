"""What is learnt from further parses, in each of which our headers declare one name as nvcc does.

In the first parse `warpSize` is a constant and `__launch_bounds__` is nothing, so that a kernel runs even where it
misuses them.
"""

import re
from collections.abc import Iterable

from threadviz.frontends.cuda_c.parsing import libclang
from threadviz.frontends.cuda_c.parsing.diagnostics import Diagnostic
from threadviz.frontends.cuda_c.parsing.libclang import Cursor, Kind, kind
from threadviz.frontends.cuda_c.tree import Extent

WITH_BOUNDS = "#define __TV_LAUNCH_BOUNDS\n"
WITH_VARIABLE_WARP_SIZE = "#define __TV_VARIABLE_WARP_SIZE\n"

_BOUND_MARK = "launch bounds"
_BOUND = re.compile(r"__attribute__\(\(launch_bounds\(sizeof\(char\[(\d+)\]\)\)\)\)")


def has_launch_bounds(kernel: Cursor) -> bool:
    """Whether a declaration uses `__launch_bounds__`, even with arguments that do not compile."""
    return any(kind(each) == Kind.ANNOTATION and each.spelling == _BOUND_MARK for each in kernel.get_children())


def written_bound(declarations: Iterable[Cursor]) -> int | None:
    """The first argument of `__launch_bounds__` on the last of a kernel's declarations that has one.

    libclang does not show an attribute's arguments. So our macro makes the number an array's length, which clang works
    out and prints.
    """
    bounds = [int(found[1]) for each in declarations if (found := _BOUND.search(libclang.printed(each)))]
    return bounds[-1] if bounds else None


def lines_that_need_warp_size(errors: list[Diagnostic], used: list[Extent]) -> list[int]:
    """The lines in `used` that have errors. The first parse found none there, so they are due to `warpSize`."""
    return sorted({error.line for error in errors if error.line and error.within(used)})
