"""A whole program's explorer, in a laptop's window."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect

PATIENCE = 90_000  # milliseconds; each new text is compiled
PROGRAM = """%%threadviz
#include <stdio.h>
__global__ void fill(int *out, int cols) {
    int x = threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    out[y * cols + x] = 5;
}
int main() {
    int host[64], *dev;
    cudaMalloc(&dev, sizeof host);
    for (int n = 0; n < 30; n++) fill<<<dim3(1, 2), dim3(8, 4)>>>(dev, 8);
    cudaMemcpy(host, dev, 2 * sizeof host, cudaMemcpyDeviceToHost);
    printf("last = %d", host[63]);
}"""


@pytest.fixture
def page(notebook):
    notebook.page.set_viewport_size({"width": 1366, "height": 657})
    notebook.python("%load_ext threadviz")
    notebook.run(PROGRAM)
    return notebook.page


def test_a_launch_fits_with_the_programs_verdict_whether_or_not_the_timeline_is_open(page):
    plot = page.locator(".tv-plot").bounding_box()
    assert plot["width"] >= 500
    assert plot["height"] >= 300
    for part in (".tv-launch", ".tv-plot", ".tv-fold-line .tv-error", ".tv-verdict .tv-error"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    assert page.locator(".tv-workspace").bounding_box()["height"] <= 520
    page.get_by_role("button", name="Timeline").click()
    expect(page.locator(".tv-event-launch")).to_have_count(30)
    expect(page.locator(".tv-printed")).to_be_in_viewport(ratio=0.99)
    assert page.locator(".tv-workspace").bounding_box()["height"] <= 520
    assert page.locator(".tv-plot").bounding_box() == plot


def test_an_edited_program_runs_again_can_be_stopped_and_can_be_had_back(page):
    editor, line = page.locator(".tv-edit-text"), page.locator(".tv-fold-line")
    original = editor.input_value()
    mended = original.replace("2 * sizeof", "sizeof").replace("n < 30", "n < 2")

    def run(text):
        editor.fill(text)
        page.locator(".tv-run").click()

    run(mended.replace("*dev;", "*dev"))
    expect(page.locator(".tv-edit-row.tv-error")).to_contain_text("int host[64]", timeout=PATIENCE)
    run(mended.replace("printf", "while (host[0]) host[1]++; printf"))
    page.get_by_role("button", name="Stop").click()
    expect(line).to_contain_text("was stopped", timeout=PATIENCE)
    run(mended)
    expect(line.locator(".tv-ok")).to_be_visible(timeout=PATIENCE)
    page.get_by_role("button", name="Timeline").click()
    expect(page.locator(".tv-printed")).to_contain_text("last = 5")
    expect(page.locator(".tv-event-launch")).to_have_count(2)
    page.get_by_role("button", name="Back to the original").click()
    expect(page.locator(".tv-event-launch")).to_have_count(30, timeout=PATIENCE)
    expect(editor).to_have_value(original)
    expect(line.locator(".tv-error")).to_be_visible()
