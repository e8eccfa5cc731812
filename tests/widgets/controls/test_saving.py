import json

import pytest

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


def test_a_download_is_what_is_on_show(explore):
    from threadviz.widgets.controls.save_menu import download

    explorer = explore(tv.examples["border-fill"])
    explorer.problem, explorer.sizes, explorer.color = "fixed", {"cols": 5}, "warp"
    name, content = download(explorer._state, "json")
    (launch,) = json.loads(content)["launches"]
    assert (name, launch["variant"], launch["sizes"]) == ("border-fill.json", "fixed", {"cols": 5, "rows": 17})
    assert b">warps 0 to 7<" in download(explorer._state, "svg")[1]
    explorer.block = 2000
    with pytest.raises(tv.ThreadvizError, match="did not run"):
        download(explorer._state, "png")
