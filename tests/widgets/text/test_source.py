import numpy as np
from numba import cuda
from widget_tree import find, press_in_editor

import threadviz as tv


@cuda.jit(device=True)
def put(out, at):
    out[at + 1] = 1


def test_a_launch_that_changes_no_mark_sends_the_editor_nothing(explore):
    explorer = explore(tv.examples["missing-guard"])
    editor, sent = find(explorer, "tv-editor"), []
    editor.draft = {**editor.draft, "text": editor.draft["text"] + "  # typed"}
    explorer.grid = 5
    editor._send = lambda message, buffers=None: sent.append(message)
    explorer.grid = 6
    assert sent == []
    explorer.grid = 1
    assert [list(message["state"]) for message in sent] == [["shown"]]


def test_a_device_function_is_listed_apart_until_the_text_defines_it(explore):
    def kernel(out):
        put(out, cuda.grid(1))

    explorer = explore(kernel, 1, 4, (np.zeros(4),))
    editor = find(explorer, "tv-editor")
    assert not editor.shown["marks"]
    assert "tv-line tv-error" in editor.shown["others"]

    own = "@cuda.jit(device=True)\ndef put(out, at):\n    out[at + 2] = 1\n"
    press_in_editor(editor, "run", own + editor.draft["text"])
    assert not editor.shown["others"]
    assert editor.shown["marks"][str(editor.texts["first"] + 2)] == "tv-error"
    assert "".join(piece for _, piece in editor.colors).rstrip() == editor.draft["text"]


def test_an_error_with_no_line_reaches_the_editor(explore):
    editor = find(explore(tv.examples["index-1d"]), "tv-editor")
    press_in_editor(editor, "run", "x = 1")
    assert "The text has no kernel" in editor.shown["failure"]
    press_in_editor(editor, "swap")
    assert not editor.shown["failure"]
