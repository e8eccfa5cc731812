"""A bar for work that takes many runs, shown only where a person is waiting for it."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from threadviz.backends import progress

_PATIENCE = 0.5  # seconds before a bar appears

ShowProgress = Callable[[float], object]


def in_notebook() -> bool:
    """Whether this code runs in a Jupyter kernel. Asking does not import IPython."""
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")


@contextmanager
def _notebook_bar(title: str) -> Iterator[ShowProgress]:
    handle = import_module("IPython.display").display({"text/plain": ""}, raw=True, display_id=True)

    def show(fraction: float) -> None:
        bar = f'<progress aria-label="{title}" value="{fraction:.3f}"></progress> {fraction:.0%}'
        handle.update({"text/html": bar, "text/plain": f"{fraction:.0%}"}, raw=True)

    try:
        yield show
    finally:
        handle.update({"text/plain": ""}, raw=True)


@contextmanager
def _terminal_bar(title: str) -> Iterator[ShowProgress]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=1)
        yield lambda fraction: bar.update(task, completed=fraction)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float], None]]:
    """A context that gives a function to call with the fraction done. Whoever is `watching` takes the bar's place."""
    show: ShowProgress | None = progress.watcher()
    due = time.monotonic() + (0 if show else _PATIENCE)
    with ExitStack() as stack:

        def report(fraction: float) -> None:
            nonlocal show, due
            if time.monotonic() < due:
                return
            if show is None and in_notebook():
                show = stack.enter_context(_notebook_bar(title))
            elif show is None and sys.stderr and sys.stderr.isatty():
                show = stack.enter_context(_terminal_bar(title))
            if show:
                show(fraction)
            due = time.monotonic() + progress.INTERVAL

        yield report
