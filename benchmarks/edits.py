"""From Ctrl+Enter in the explorer's editor until the new map is painted, with an empty compile cache.

Each edit adds a test that no thread passes, so it is a kernel that nothing has seen. The one before it is being
compiled meanwhile. EXAMPLES can name a few slugs.
"""

import itertools
import os
import statistics
from tempfile import TemporaryDirectory
from unittest.mock import patch

import threadviz as tv
from benchmarks.browser import LAPTOP, LATENCY
from benchmarks.measuring import goal, jupyter_lab

EDITS, PAUSE_MS, GOAL_MS = 3, 1500, 500
LARGE = ("short-copy", "thread-census")  # half a million threads and more, which are compiled first
RUN = ["keydown", {"key": "Enter", "ctrlKey": True}, ".tv-probe"]
unreached = itertools.count(2000)


def edited(text, language):
    if language == "python":
        return f"{text.rstrip()}\n    if cuda.threadIdx.x == {next(unreached)}:\n        return\n"
    return f"{text.rstrip().removesuffix('}')}    if (threadIdx.x == {next(unreached)}) return;\n}}\n"


def milliseconds(notebook, slug, language):
    notebook.run(f"e = tv.explore(tv.examples[{slug!r}], backend='cpu')\ne._state.set_language({language!r})\ne")
    notebook.page.locator(".tv-tab-array").click()  # one entry opens on another tab
    editor = notebook.page.get_by_role("textbox", name="Kernel source")
    original, times = editor.input_value(), []
    for _ in range(EDITS):
        editor.fill(edited(original, language))
        notebook.page.wait_for_timeout(PAUSE_MS)
        times.append(editor.evaluate(LATENCY, RUN)[0])
        notebook.settle()
        assert notebook.python("print(e.error)") == "None"
    notebook.python("e.close()")
    return statistics.median(times)


def main():
    slugs = os.environ.get("EXAMPLES", "").split() or [slug for slug in tv.examples if slug not in LARGE]
    with TemporaryDirectory() as cache, patch.dict(os.environ, THREADVIZ_CACHE_DIR=cache), jupyter_lab() as notebook:
        notebook.page.set_viewport_size(LAPTOP)
        notebook.python("import threadviz as tv")
        for language in ("python", "c"):
            times = {slug: milliseconds(notebook, slug, language) for slug in slugs}
            print(*(f"{slug}: {ms:.0f} ms" for slug, ms in times.items()), sep="\n")
            slowest = max(times, key=times.get)
            said = (
                f"{statistics.median(times.values()):.0f} ms for the median entry, {times[slowest]:.0f} for {slowest}"
            )
            print(f"all edits in {language}: {said}", goal(times[slowest] <= GOAL_MS, f"{GOAL_MS} ms"), flush=True)
