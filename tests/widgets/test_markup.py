import pytest

pytest.importorskip("pygments")

from threadviz.model.source import Listing
from threadviz.widgets import markup

TAG = "<img src=x onerror=alert(1)>"


def test_backticks_become_code_and_nothing_else_becomes_markup():
    assert markup.prose("`a<b` & `") == "<code>a&lt;b</code> &amp; `"
    assert "<img" not in markup.message("error", f"{TAG} `{TAG}`\n{TAG}", TAG)


@pytest.mark.parametrize(("language", "comment"), [("python", "#"), ("c", "//")])
def test_source_stays_text_and_keeps_its_line_numbers(language, comment):
    html = markup.listing(Listing("k", f"\n{comment} {TAG}\nx = 1\n", 10), language, {12: "tv-error"})
    assert "<img" not in html
    assert 'tv-error"><span class="tv-number">12</span>' in html
    assert "x" in html.split("tv-error")[1].split("tv-text")[1]
