import numpy as np
import pytest

UPDATED = (0xBB, 0xA4, 0xF0)
PLAIN, ATOMIC = "counts[values[i]] += 1", "cuda.atomic.add(counts, values[i], 1)"

CELLS = {
    "c": """%%threadviz
__global__ void copy(float *out, float *a, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a[i];
}
"""
    + "//\n" * 20
    + """__global__ void fill(float *ones, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) ones[i] = 1;
}""",
    "python": """%%threadviz
@cuda.jit
def copy(out, a, n):
    i = cuda.grid(1)
    if i < n:
        out[i] = a[i]
@cuda.jit
def fill(ones, n):
    i = cuda.grid(1)
    if i < n:
        ones[i] = 1""",
}
UNGUARDED = """%%threadviz
__global__ void product(const float *A, const float *B, float *C, int N) {
    int row = blockIdx.y * blockDim.y + threadIdx.y, col = blockIdx.x * blockDim.x + threadIdx.x;
    for (int k = 0; k < N; ++k) C[row * N + col] += A[row * N + k] * B[k * N + col];
}"""


@pytest.fixture
def expect():
    check = pytest.importorskip("playwright.sync_api").expect
    check.set_options(timeout=90_000)
    return check


@pytest.fixture
def laptop(notebook):
    notebook.page.set_viewport_size({"width": 1366, "height": 657})
    notebook.python("%load_ext threadviz")
    return notebook


def editor(page):
    return page.get_by_role("textbox", name="Kernel source")


def retype(page, replacements):
    text = editor(page).input_value()
    for old, new in replacements.items():
        assert old in text
        text = text.replace(old, new)
    editor(page).fill(text)
    return text


def enter(box, text):
    box.fill(text)
    box.press("Enter")


def press(page, name):
    page.locator(".tv").get_by_role("button", name=name, exact=True).click()


def test_each_total_of_the_warps_stands_under_its_label(notebook):
    notebook.run('tv.explore(tv.examples["index-1d"])')
    press(notebook.page, "Warps")
    label, figure = (notebook.page.locator(f".tv-totals {tag}").first.bounding_box() for tag in ("dt", "dd"))
    assert figure["y"] >= label["y"] + label["height"] - 1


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
    area = editor(page.locator(".tv-edit"))
    expect(area).not_to_be_empty()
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


def test_the_source_is_edited_beside_the_map(laptop, expect):
    page = laptop.page
    laptop.run("tv.explore(tv.examples['index-1d'])")
    source, original = page.locator(".tv-source"), editor(page).input_value()
    frame, rows = source.locator(".tv-edit-frame"), source.locator(".tv-edit-row")
    assert "cuda.blockIdx.x * cuda.blockDim.x + cuda.threadIdx.x" in original
    assert frame.evaluate("frame => frame.scrollWidth <= frame.clientWidth")

    editor(page).click()
    page.keyboard.press("Control+End")
    page.keyboard.insert_text("\n" * 30 + "        out[i + 1] = i  # " + "long " * 20)
    expect(source).to_contain_text("Not run yet")
    assert {row.bounding_box()["height"] for row in (rows.first, rows.last)} == {16}
    page.keyboard.press("Control+Home")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".tv-verdict")).to_contain_text("past the end of out")
    expect(source.locator(".tv-error", has_text="long long").locator(".tv-t-mi")).to_have_text("1")
    expect(source.locator(".tv-error").first).to_be_in_viewport()

    edited = editor(page).input_value()
    press(page, "Edit")
    expect(page.locator(".tv-edit textarea")).to_have_value(edited)
    press(page, "Back to the original")
    press(page, "Array")
    expect(source.locator("textarea")).to_have_value(original)
    expect(page.locator(".tv-verdict")).to_contain_text("No faults found")


@pytest.mark.parametrize("language", CELLS)
def test_edits_guesses_and_kernels_of_a_cell_keep_each_others_work(laptop, expect, language):
    page = laptop.page
    laptop.run(CELLS[language])
    verdict, note, original = page.locator(".tv-verdict"), page.locator(".tv-edit-note"), editor(page).input_value()

    typed = retype(page, {"i < n": "i <= n"})
    press(page, "Run")
    expect(verdict).to_contain_text("past the end")
    editor(page).fill(typed := f"{typed}\n")
    page.get_by_role("button", name="Guesses").click()
    enter(page.get_by_label("shape of a"), "n + 1")
    expect(page.locator(".tv-fold-line")).to_contain_text("a: 21 elements")
    expect(editor(page)).to_have_value(typed)
    press(page, "Back to the original")
    expect(editor(page)).to_have_value(original)
    expect(verdict).to_contain_text("No faults found")

    in_c = {"float *a, int n": "double *a, int n, float gain"}
    in_python = {"@cuda.jit": "@cuda.jit('void(f4[:], f8[:], i8, f4)')", "a, n": "a, n, gain"}
    retype(page, {**(in_c if language == "c" else in_python), "= a[i]": "= gain * a[i]"})
    editor(page).press("Control+Enter")
    expect(note).to_contain_text("gain = 2.0; a is converted to float64")
    expect(page.get_by_label("shape of a")).to_have_value("n + 1")
    expect(verdict).to_contain_text("No faults found")

    size, block = page.locator(".tv-size-n-box input"), page.locator(".tv-block-x-box input")
    enter(size, "30")
    enter(block, "16")
    expect(page.locator(".tv-launch-code")).to_contain_text("2 blocks")
    page.locator(".tv-kernel select").select_option(label="fill")
    expect(page.locator(".tv-launch-code")).to_contain_text("ones has 30 elements")
    expect(page.locator(".tv-edit-row", has_text="fill(")).to_be_in_viewport()
    assert (size.input_value(), block.input_value()) == ("30", "16")


@pytest.mark.parametrize(
    ("subject", "replacements"),
    [
        ("tv.examples['index-1d']", {"(out)": "(out, gain)", "] = i": "] = gain * i"}),
        (
            "tv.cuda_c('__global__ void k(int *a) { a[threadIdx.x] = 1; }')['k'], 1, 8, (np.zeros(8, np.int32),)",
            {"int *a": "double *a, float gain", "= 1": "= gain"},
        ),
    ],
)
def test_a_parameter_that_is_added_to_a_problems_kernel_is_guessed(laptop, expect, subject, replacements):
    page = laptop.page
    laptop.run(f"tv.explore({subject})")
    retype(page, replacements)
    press(page, "Run")
    expect(page.locator(".tv-edit-note")).to_contain_text("gain = 2.0")
    expect(page.locator(".tv-verdict")).to_contain_text("No faults found")


def test_a_pasted_kernel_fits_with_its_first_finding_and_its_tags_move_nothing(laptop, expect):
    page = laptop.page
    laptop.run(UNGUARDED)
    expect(page.locator(".tv-verdict")).to_contain_text("The guessed N = 10 ends inside a block")
    page.wait_for_timeout(1000)  # for the offer of a fix, which narrows the sentence
    laptop.settle()
    assert page.locator(".tv-workspace").bounding_box()["height"] <= 520
    launch = page.locator(".tv-launch")
    before = launch.locator(".widget-slider:visible").evaluate_all("all => all.map(s => [s.offsetTop, s.offsetWidth])")
    enter(page.locator(".tv-size-N-box input"), "8")
    expect(page.locator(".tv-verdict")).to_contain_text("No guard on N was seen")
    expect(page.locator(".tv-guessed-sizes")).to_have_count(0)
    after = launch.locator(".widget-slider:visible").evaluate_all("all => all.map(s => [s.offsetTop, s.offsetWidth])")
    assert after == before


def test_a_sweep_shows_its_map_and_opens_the_smallest_failure(notebook, expect):
    page = notebook.page
    notebook.run("tv.sweep(tv.examples['grid-rounded-down'], n=range(16, 40))")
    expect(page.locator(".tv-sweep-map")).to_contain_text("21 of 24 cases failed")
    press(page, "Open the smallest failing case")
    expect(page.locator(".tv-explorer .tv-verdict")).to_contain_text("out[16]")
    expect(page.locator(".tv-size-n-box input")).to_have_value("17")
