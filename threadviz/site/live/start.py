"""Sets a process up as a page's worker."""

import gc
import json
import math
import pickle
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from threadviz.backends.choice import interpret_everything
from threadviz.frontends.cuda_c.process import read_kernels_with
from threadviz.model.errors import ThreadvizError, UnsupportedError
from threadviz.site.live import bounds, numba_modules

if TYPE_CHECKING:
    from threadviz.frontends.cuda_c.unit import KernelRequest, Unit

ENTRIES, READINGS = "entries.json", "cuda_c.pickle"
"""The files in a site's course folder, beside those of its authors."""

_UNHEEDED_SECONDS = 0.3  # a launch that is done sooner is never given up, so that a drag is drawn as it goes
_OBJECTS_PER_COLLECTION = 50_000  # Python's own 2,000 has the collector run several times in each launch


class _GivenUp(BaseException):
    """The page wants something else. No handler on the way may take that for a fault of the kernel."""


def do_without_numba() -> None:
    """This must come before anything imports Numba."""
    numba_modules.install()
    interpret_everything()
    bounds.lower_limits()


def to_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), default=int)


class _Listener:
    """Tells the page how far a request has come, and hears whether it is still wanted.

    `tell` gives false, or in a browser that can suspend Python, a promise of whether to give up.
    """

    def __init__(self, tell: Callable[[float], Any]) -> None:
        self._tell, self._due = tell, math.inf

    def begin(self, action: str) -> None:
        self._due = time.monotonic() + (_UNHEEDED_SECONDS if action == "run" else bounds.HEED_SECONDS)

    def heed(self, fraction: float) -> None:
        if time.monotonic() > self._due:
            from pyodide.ffi import run_sync

            if (promise := self._tell(fraction)) and run_sync(promise):
                raise _GivenUp
            self._due = time.monotonic() + bounds.HEED_SECONDS

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        """To import the search for patches takes seconds, in which a slider must still be heard."""
        if name.startswith("threadviz."):
            self.heed(0.0)


def serve(course: str, tell: Callable[[float], Any]) -> Callable[[str], str]:
    """The function that answers a request, both in JSON. The answer to one that was given up is `null`."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    do_without_numba()
    from threadviz.site.live.catalog import Catalog, Entry
    from threadviz.site.live.session import Session

    folder, listener = Path(course), _Listener(tell)
    sys.meta_path.insert(0, listener)
    read_kernels_with(_read_beforehand(folder / READINGS))
    entries = json.loads((folder / ENTRIES).read_text(encoding="utf-8"))
    session = Session(Catalog(Entry(slug, name, script and str(folder / script)) for slug, name, script in entries))

    def answer(request: str) -> str:
        asked = json.loads(request)
        listener.begin(asked["action"])
        try:
            with bounds.within_bounds(listener.heed):
                return to_json(session.answer(**asked))
        except _GivenUp:
            return "null"
        except ThreadvizError as error:
            return to_json({"failure": str(error)})
        except Exception as error:  # a link may hold anything, and a reader does not look at the console
            return to_json({"failure": f"The page could not do that. {type(error).__name__}: {error}"})

    return answer


def _read_beforehand(path: Path) -> "Callable[[KernelRequest], Unit]":
    @cache
    def readings() -> "dict[KernelRequest, bytes]":
        return pickle.loads(path.read_bytes())  # type: ignore[no-any-return]

    def read(request: "KernelRequest") -> "Unit":
        if request not in readings():
            macros = ", ".join(f"`{name}` = {text}" for name, text in request.macros)
            what = f"this kernel with {macros}" if macros else "this CUDA C"
            raise UnsupportedError(
                f"A page has no C compiler, and {what} was not compiled for it. Keep to the values on the sliders, or "
                "run threadviz in a notebook."
            )
        answer: Unit | ThreadvizError = pickle.loads(readings()[request])
        if isinstance(answer, ThreadvizError):
            raise answer
        return answer

    return read
