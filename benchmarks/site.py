"""A live page: what it loads, how soon it is alive, and how soon a slider's move is painted.

A small launch is an example's own, if it has at most 1,024 threads. The goal must hold for each one's median.
"""

import statistics
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import threadviz as tv
from benchmarks.measuring import ROOT, goal
from threadviz.api.problem_spec import launch_for
from threadviz.model.launch import Launch
from threadviz.site.live.bounds import MOST_THREADS
from threadviz.site.writing import write_site

LATENCY = Path(__file__).with_name("site_latency.js").read_text()
SMALL = 1024
SEARCHING = 800  # milliseconds after a verdict, by when the search has begun
MOVES = (-1, -1, 1, -1, 1, -1, 1)  # never back to the saved launch


def starting(browser, url, live_page):
    """The seconds until the saved map is drawn, and until the first launch has run."""
    began = time.perf_counter()
    live = live_page(browser, url)
    live.page.locator(".map[data-frames]").first.wait_for()
    drawn = time.perf_counter() - began
    live.settle()
    alive = time.perf_counter() - began
    live.page.context.close()
    return drawn, alive


def moving(live, slug):
    """The median milliseconds for a move of an example's first slider, each after the last has its verdict."""
    live.pick(slug)
    slider, times = live.page.get_by_role("slider").first, []
    for steps in MOVES:
        times.append(slider.evaluate(LATENCY, steps))
        live.page.locator(".verdict:not(.stale)").wait_for()
    return statistics.median(times)


def interrupting(live):
    """The median milliseconds for a move that must first break off the search for a patch."""
    live.pick("tiled-matmul")
    slider, times = live.page.get_by_role("slider").first, []
    for steps in MOVES:
        times.append(slider.evaluate(LATENCY, steps))
        live.page.get_by_text("Looking for a fix").wait_for()
        live.page.wait_for_timeout(SEARCHING)
    return statistics.median(times[1:])


def main():
    sys.path.append(str(ROOT / "tests/browser"))
    from live_site import LivePage, chromium, serving

    threads = {slug: Launch.checked(*launch_for(problem)).threads for slug, problem in tv.examples.items()}
    with TemporaryDirectory() as folder, serving(folder) as (url, asked), chromium() as browser:
        write_site(Path(folder), [], print)
        drawn, alive = map(statistics.median, zip(*(starting(browser, url, LivePage) for _ in range(3)), strict=True))
        loaded = sum(Path(folder, path.lstrip("/") or "index.html").stat().st_size for path in set(asked)) / 1e6
        print(f"loaded to come alive: {loaded:.1f} MB", goal(loaded < 12, "under 12 MB"))
        print(f"the saved map after {drawn:.2f} s; alive after {alive:.1f} s")
        live = LivePage(browser, url)
        times = {slug: moving(live, slug) for slug in threads if threads[slug] <= MOST_THREADS}
        print(f"a move of tiled-matmul during the search for its patch: {interrupting(live):.0f} ms")
    for slug, milliseconds in times.items():
        print(f"{slug:20} {threads[slug]:6,} threads {milliseconds:5.0f} ms")
    small = [milliseconds for slug, milliseconds in times.items() if threads[slug] <= SMALL]
    summary = f"{len(small)} small launches: {statistics.median(small):.0f} ms for the median, {max(small):.0f} at most"
    print(summary, goal(max(small) <= 150, "within 150 ms"))
