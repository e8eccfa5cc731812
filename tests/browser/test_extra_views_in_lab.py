import numpy as np
import pytest

UPDATED = (0xBB, 0xA4, 0xF0)
PLAIN, ATOMIC = "counts[values[i]] += 1", "cuda.atomic.add(counts, values[i], 1)"


@pytest.fixture
def expect():
    check = pytest.importorskip("playwright.sync_api").expect
    check.set_options(timeout=90_000)
    return check


def press(page, name):
    page.locator(".tv").get_by_role("button", name=name, exact=True).click()


def test_stepping_and_playing_grow_a_reductions_tree(notebook, expect):
    page = notebook.page
    notebook.run("tv.explore(tv.examples['tree-reduction'].variants['fixed'])")
    press(page, "Time")
    caption = page.locator(".tv-caption")
    expect(caption).to_contain_text("before any barrier")

    def updated():
        notebook.settle()
        which = page.locator(".tv-plot").evaluate_all("plots => plots.findIndex(plot => plot.closest('.tv-shared'))")
        return np.count_nonzero((np.abs(notebook.pixels(which).astype(int) - UPDATED) <= 3).all(axis=2))

    assert updated() < 50
    press(page, "Next")
    expect(caption).to_contain_text("8 of 16 threads")
    eight = updated()
    page.get_by_role("slider", name="Step").press("ArrowRight")
    expect(caption).to_contain_text("4 of 16 threads")
    assert updated() / eight == pytest.approx(12 / 8, abs=0.15)
    press(page, "Play")
    expect(caption).to_contain_text("after barrier 5")
    expect(page.locator(".tv-now")).to_contain_text("sums[cuda.blockIdx.x]")
    expect(page.locator(".tv-stepper")).to_contain_text("Play")


def test_a_syntax_error_shows_at_its_line_and_the_edit_survives(notebook, expect):
    page = notebook.page
    notebook.run("explorer = tv.explore(); explorer.problem = 'histogram'; explorer")
    press(page, "Edit")
    area = page.get_by_role("textbox", name="Kernel source")
    original = area.input_value()
    broken = original.replace(PLAIN, ATOMIC).replace("size:", "size  # <img src=x onerror=alert(1)>")
    area.fill(broken)
    area.press("Shift+Enter")
    expect(page.locator(".tv-edit .tv-edit-row.tv-error")).to_contain_text("if i < values.size")
    expect(page.locator(".tv-verdict")).to_contain_text("expected ':'")
    expect(page.locator(".tv-map-after")).to_contain_text("Out of date")
    expect(area).to_have_value(broken)

    mended = broken.replace("size ", "size: ")
    area.fill(mended)
    page.locator(".tv-kernel select").select_option(index=0)
    expect(area).not_to_have_value(mended)
    page.locator(".tv-kernel select").select_option(label="Histogram")
    expect(area).to_have_value(mended)
    press(page, "Run")
    expect(page.locator(".tv-verdict")).to_contain_text("No faults found")
    expect(page.locator(".tv-edit .tv-edit-row.tv-error")).to_have_count(0)

    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(page, "Copy")
    assert page.evaluate("navigator.clipboard.readText()") == mended
    area.press("Escape")
    page.keyboard.press("Tab")
    expect(page.locator(".tv-edit .tv-swap")).to_be_focused()


def test_a_sweep_shows_its_map_and_opens_the_smallest_failure(notebook, expect):
    page = notebook.page
    notebook.run("tv.sweep(tv.examples['grid-rounded-down'], n=range(16, 40))")
    expect(page.locator(".tv-sweep-map")).to_contain_text("21 of 24 cases failed")
    press(page, "Open the smallest failing case")
    expect(page.locator(".tv-explorer .tv-verdict")).to_contain_text("out[16]")
    expect(page.locator(".tv-size-n-box input")).to_have_value("17")
