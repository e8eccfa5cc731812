import pytest
from widget_tree import find

import threadviz as tv

WIDGET = "application/vnd.jupyter.widget-view+json"


def shown(thing):
    """The MIME types that IPython would send, under ipywidgets 7 and 8 alike."""
    from IPython.core.formatters import DisplayFormatter

    return DisplayFormatter().format(thing)[0]


@pytest.mark.parametrize(
    ("setting", "extra"), [("", {WIDGET}), ("0", {WIDGET}), ("1", set()), ("true", set()), ("html", {"text/html"})]
)
def test_an_explorer_comes_with_a_picture_and_in_the_static_mode_without_its_widget(
    explore, monkeypatch, setting, extra
):
    monkeypatch.setenv("THREADVIZ_STATIC", setting)
    explorer = explore(tv.examples["border-fill"])
    data = shown(explorer)
    assert data.keys() == {"image/png", "text/plain", *extra}
    assert data["text/plain"] == repr(explorer.trace)


def test_the_picture_of_a_launch_that_did_not_run_is_its_message(explore):
    explorer = explore(tv.examples["border-fill"], block=(64, 64))
    data, metadata = explorer._repr_mimebundle_()
    assert metadata["image/png"]["alt"] == data["text/plain"] == explorer.error


def test_the_menu_forgets_a_refusal_once_the_launch_is_mended(explore):
    explorer = explore(tv.examples["border-fill"], block=2000)
    menu, sent = find(explorer, "tv-save"), []
    menu._menu.send = lambda content, buffers=None: sent.append(content)
    menu._answer({"kind": "png"})
    explorer.block = 8
    explorer.block = 4
    assert sent == [{"kind": "png", "error": "Not saved. This launch did not run."}, {"forget": True}]
