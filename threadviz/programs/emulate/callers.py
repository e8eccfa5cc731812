"""Who is calling a stand-in. Numba and threadviz use `numba.cuda` too, and must still reach the real thing."""

import sys


def caller_is(*packages: str) -> bool:
    """Whether the function that asks was called from one of these packages or modules."""
    module = f"{sys._getframe(2).f_globals.get('__name__')}."
    return module.startswith(tuple(f"{package}." for package in packages))
