import gc
import weakref

import pytest

from threadviz.model.collector import making_lasting_objects


class Circle:
    def __init__(self):
        self.itself = self


def test_the_collector_resumes_after_a_failure_and_still_frees_what_was_made():
    with pytest.raises(ImportError), making_lasting_objects():  # noqa: PT012 - the failure must follow the garbage
        garbage = weakref.ref(Circle())
        raise ImportError
    assert gc.isenabled()
    gc.collect()
    assert garbage() is None


def test_a_collector_that_the_user_has_paused_stays_paused():
    gc.disable()
    try:
        with making_lasting_objects():
            pass
        assert not gc.isenabled()
    finally:
        gc.enable()


def test_what_the_user_has_frozen_stays_frozen():
    garbage = weakref.ref(circle := Circle())
    gc.freeze()
    try:
        del circle
        with making_lasting_objects():
            pass
        gc.collect()
        assert garbage() is not None
    finally:
        gc.unfreeze()
