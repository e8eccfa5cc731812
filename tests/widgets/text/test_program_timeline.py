import threadviz as tv
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.tabs.program_view import ProgramView, program_of


def descendants(widget):
    for child in getattr(widget, "children", ()):
        yield child
        yield from descendants(child)


def text_of(widget):
    return " ".join(child.value for child in descendants(widget) if isinstance(getattr(child, "value", 0), str))


def test_a_step_opens_its_launch_with_live_sliders():
    explorer = tv.explore(tv.run(tv.example_programs["count-blocks"], backend="cpu"), backend="cpu")
    assert "count = 16" in text_of(explorer)
    launches = [row for row in descendants(explorer) if "tv-step-launch" in row._dom_classes]
    assert [("tv-step-error" in row._dom_classes) for row in launches] == [True, True, False]
    launches[2].children[1].click()
    assert [("tv-step-open" in row._dom_classes) for row in launches] == [False, False, True]
    explorer.grid = 5
    assert (explorer.trace.ok, explorer.trace["count"].values.tolist()) == (True, [5])
    explorer.close()


def test_a_program_with_no_launch_shows_its_output_as_text(tmp_path):
    (tmp_path / "a.py").write_text("print('<img src=x onerror=alert(1)>')")
    timeline = tv.explore(tv.run(tmp_path / "a.py"))
    assert "launched no kernel" in text_of(timeline)
    assert "&lt;img src=x" in text_of(timeline)
    timeline.close()


def test_a_story_opens_as_its_whole_program():
    assert program_of(State([tv.examples["index-1d"]], "cpu")) is None
    view = ProgramView(State([tv.examples["short-copy"]], "cpu"))
    assert "118336 of 473344" in text_of(view)
    assert "473,344 bytes of <code>c</code>, which has 1,893,376" in text_of(view)
    view.close()
