import builtins
import weakref

import pytest
from widget_tree import text


@pytest.fixture
def shell(monkeypatch):
    pytest.importorskip("bqplot")
    from IPython.core.interactiveshell import InteractiveShell

    monkeypatch.delattr(builtins, "_", raising=False)  # a doctest leaves one, and IPython then sets no `_` of its own
    shell = InteractiveShell.instance()
    shell.display_formatter.active_types = shell.display_formatter.format_types
    shell.run_cell("import threadviz as tv")
    yield shell
    shell.reset()
    InteractiveShell.clear_instance()


def run(shell, cell, code):
    ran = shell.run_cell(code, store_history=True, cell_id=cell)
    ran.raise_error()
    return ran.result


def test_an_old_explorer_and_its_run_are_freed(shell):
    first = run(shell, "a", "tv.explore()")
    gone = weakref.ref(first), weakref.ref(first.trace)
    del first
    last = run(shell, "a", "tv.explore()")
    assert [each() for each in gone] == [None, None]
    assert shell.user_ns["_"] is last
    last.close()


def test_it_stays_while_another_cell_shows_it(shell):
    explorer = run(shell, "a", "explorer = tv.explore(); explorer")
    run(shell, "b", "explorer")
    run(shell, "a", "pass")
    assert explorer.comm is not None
    run(shell, "b", "pass")
    assert explorer.comm is None


@pytest.mark.parametrize("again", ["explorer", "import ipywidgets; ipywidgets.VBox([explorer])"])
def test_one_that_was_kept_in_a_variable_works_and_can_be_shown_again(shell, again):
    explorer = run(shell, "a", "explorer = tv.explore(); explorer")
    run(shell, "a", "explorer.grid = 2")
    assert int(explorer.trace["out"].unwritten.sum()) == 4
    run(shell, "a", again)
    assert explorer.comm is not None
    assert "number[2, 8]" in text(explorer, "tv-launch-code")
    explorer.close()
