"""Who is calling a stand-in. Numba and threadviz use `numba.cuda` too, and must still reach the real thing."""

import sys


def caller_is(*packages: str) -> bool:
    """Whether the function that asks was called by the own code of one of these packages or modules.

    A doctest or an edited kernel runs among a module's globals, and is the user's code all the same. Like all text
    that is compiled at run time, it has a name in angle brackets where a module has its file.
    """
    frame = sys._getframe(2)  # noqa: SLF001 - documented, and `inspect.stack` reads source files
    if frame.f_code.co_filename.startswith("<"):
        return False
    module = f"{frame.f_globals.get('__name__')}."
    return module.startswith(tuple(f"{package}." for package in packages))
