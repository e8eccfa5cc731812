import logging

import pytest


@pytest.fixture(autouse=True)
def no_rule_fails(caplog):
    """A rule that raises is only logged, and would pass for one that has nothing to say."""
    caplog.set_level(logging.DEBUG, "threadviz")
    yield
    assert not [record.exc_info for record in caplog.get_records("call") if record.name.startswith("threadviz")]
