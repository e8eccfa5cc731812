import threadviz as tv
from threadviz.api.editing import edited_kernel
from threadviz.api.running import read_kernel


def find(widget, css_class):
    own = [widget] if css_class in getattr(widget, "_dom_classes", ()) else []
    return own + [each for child in getattr(widget, "children", ()) for each in find(child, css_class)]


def test_the_switch_keeps_the_sliders_the_variant_and_the_edits():
    explorer = tv.explore([tv.examples["border-fill"], tv.Problem(None, 1, 1, name="own")])
    (switch,) = find(explorer, "tv-languages")
    explorer.problem = "fixed"
    explorer.sizes, explorer.block = {"cols": 9}, (8, 4)
    kernel = explorer.problem.kernel
    edited = edited_kernel(read_kernel(kernel).listing.text, kernel)
    explorer._state.set_kernel(edited)
    writers = explorer.trace["m"].writer.tolist()

    switch.value = "c"
    assert explorer.trace["m"].writer.tolist() == writers
    assert "fill_guarded&lt;&lt;&lt;dim3(2, 5), dim3(8, 4)" in find(explorer, "tv-launch-code")[0].value
    assert explorer.problem.kernel.listing.text.count("__global__") == 1
    switch.value = "python"
    assert explorer.problem.kernel is edited

    switch.value = "c"
    explorer.problem = "own"
    assert "tv-hidden" in find(explorer, "tv-language")[0]._dom_classes
    explorer.problem = tv.examples["border-fill"].variants["fixed"]
    assert explorer.problem.kernel.language == "c"
    assert len(find(explorer, "tv-kernel")[0].options) == 2
    explorer.close()
