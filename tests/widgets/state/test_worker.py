import asyncio
import time
from threading import Event

import pytest

from threadviz.backends import progress
from threadviz.widgets.state.worker import StoppedError, Worker


@pytest.fixture
def worker():
    made = Worker()
    made.attach()
    yield made
    made.detach()


def endless(log, ended):
    def action():
        try:
            while True:
                progress.report(0.5)
                time.sleep(0.01)
        except StoppedError:
            log.append("stopped")
            ended.set()

    return action


def in_a_notebook(clicks):
    async def loop():
        clicks()

    asyncio.run(loop())


def test_a_long_action_shows_progress_until_it_is_stopped(worker):
    log, shown, ended = [], [], Event()
    worker.on_progress = shown.append

    def clicks():
        worker.act(endless(log, ended))
        worker.act(lambda: log.append("waited"))
        assert (log, shown[-1]) == ([], 0.5)
        worker.stop()
        ended.wait()
        worker.act(lambda: log.append("last"))

    in_a_notebook(clicks)
    assert (log, shown[-1]) == (["stopped", "waited", "last"], None)


def test_a_new_launch_ends_the_one_under_way(worker):
    log = []

    def clicks():
        worker.act(endless(log, Event()), launches=True)
        worker.act(lambda: log.append(worker.superseded), launches=True)

    in_a_notebook(clicks)
    assert log == ["stopped", False]


def test_a_caller_that_holds_the_lock_does_not_wait_for_itself(worker):
    log = []

    def clicks():
        with worker.lock:
            worker.act(lambda: log.append("done"))

    in_a_notebook(clicks)
    assert log == ["done"]
