import re
from pathlib import Path

import pytest

import threadviz as tv

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

ROOT = Path(__file__).parents[1]
NOTEBOOKS = {path.name: nbformat.read(path, as_version=4) for path in sorted(ROOT.glob("notebooks/*.ipynb"))}
LESSONS = sorted((name for name in NOTEBOOKS if name[0].isdigit()), key=lambda name: int(name.partition("-")[0]))

# Binder gives 2 GB to the kernel and the server together. A GPU's driver needs memory too, and Binder has none.
FITS_BINDER = """
import pathlib, re
from threadviz.backends.choice import gpu_problem
if (status := pathlib.Path("/proc/self/status")).exists() and gpu_problem():
    assert int(re.search(r"VmHWM:\\s*(\\d+) kB", status.read_text())[1]) < 1_500_000
"""


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """Each notebook's cells after a run. One kernel, cleared in between, saves importing Numba for each."""
    cells = {name: nbformat.from_dict(notebook).cells for name, notebook in NOTEBOOKS.items()}
    # The start notebook comes last, since it turns emulation on.
    joined = [cell for name in cells for cell in (nbformat.v4.new_code_cell("%reset -f"), *cells[name])]
    notebook = nbformat.v4.new_notebook()
    notebook.cells = [*joined, nbformat.v4.new_code_cell(FITS_BINDER)]
    nbclient.execute(notebook, cwd=str(tmp_path_factory.mktemp("notebook")), timeout=300)
    return cells


def code_cells(cells):
    return [cell for cell in cells if cell.cell_type == "code"]


def test_every_cell_that_explores_shows_a_widget(executed):
    cells = [cell for name in NOTEBOOKS for cell in code_cells(executed[name])]
    exploring = [cell for cell in cells if re.search(r"tv\.explore\(|%%threadviz", cell.source)]
    assert exploring
    for cell in exploring:
        assert "application/vnd.jupyter.widget-view+json" in cell.outputs[-1].data


@pytest.mark.parametrize("name", LESSONS)
def test_every_step_of_a_lesson_shows_a_picture_and_no_warning(executed, name):
    for cell in code_cells(executed[name])[1:]:
        assert all(output.get("name") != "stderr" for output in cell.outputs), cell.source
        shown = [output.data for output in cell.outputs if "data" in output]
        if shown and not cell.source.endswith(".hint()"):
            assert re.search("image/png|widget-view", str(shown[-1])), cell.source


def test_each_starter_in_a_lesson_runs_and_fails(executed):
    answers = [cell for name in LESSONS for cell in code_cells(executed[name]) if ".check(" in cell.source]
    assert answers
    for cell in answers:
        assert cell.outputs[-1].data["text/plain"].startswith("Not yet")
        assert "Yours:" in cell.outputs[-1].data["text/html"]


def test_the_start_notebook_shows_the_faults_that_it_promises(executed):
    printed = {
        cell.id: "".join(output.get("text", "") for output in cell.get("outputs", []))
        for cell in executed["start.ipynb"]
    }
    assert "error:" in printed["trace"]
    assert "threadviz: double[2, 8]" in printed["emulate"]


def test_the_start_notebook_leads_to_every_lesson_and_each_to_the_next():
    def links(name):
        return re.findall(r"\]\(([^)]+\.ipynb)\)", "".join(cell.source for cell in NOTEBOOKS[name].cells))

    assert set(links("start.ipynb")) == set(LESSONS)
    assert [link for name in LESSONS for link in links(name)] == LESSONS[1:]


def test_notebooks_are_kept_without_outputs():
    assert not any(cell.outputs for notebook in NOTEBOOKS.values() for cell in code_cells(notebook.cells))


def test_the_teaching_page_names_every_lesson_and_exercise():
    page = (ROOT / "docs/teaching.md").read_text(encoding="utf-8")
    assert [name for name in (*LESSONS, *tv.exercises) if f"`{name.removesuffix('.ipynb')}`" not in page] == []
