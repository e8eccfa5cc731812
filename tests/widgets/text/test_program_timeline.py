import threadviz as tv
from threadviz.widgets.state.explorer_state import State
from threadviz.widgets.tabs.program_view import ProgramView, program_of


def descendants(widget):
    for child in getattr(widget, "children", ()):
        yield child
        yield from descendants(child)


def text_of(widget):
    return " ".join(child.value for child in descendants(widget) if isinstance(getattr(child, "value", 0), str))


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
    assert '<div class="tv-line tv-warning">' in text_of(view)
    view.close()


def test_a_program_whose_launch_is_refused_shows_the_line(tmp_path):
    (tmp_path / "a.cu").write_text("__global__ void k() {}\nint main() {\n    k<<<1, 2048>>>();\n}")
    timeline = tv.explore(tv.run(tmp_path / "a.cu"))
    assert text_of(timeline).count("is not launched") == 1
    assert '<div class="tv-line tv-error"><span class="tv-number">3<' in text_of(timeline)
    timeline.close()
