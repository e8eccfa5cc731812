from pathlib import Path

import pytest

nbclient = pytest.importorskip("nbclient")
nbformat = pytest.importorskip("nbformat")

NOTEBOOKS = sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb"))


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    notebooks = {path.name: nbformat.read(path, as_version=4) for path in NOTEBOOKS}
    for notebook in notebooks.values():
        nbclient.execute(notebook, cwd=str(tmp_path_factory.mktemp("notebook")), timeout=300)
    return notebooks


@pytest.mark.parametrize("name", [path.name for path in NOTEBOOKS])
def test_every_cell_that_explores_shows_a_widget(executed, name):
    for cell in executed[name].cells:
        if cell.cell_type == "code" and "tv.explore(" in cell.source:
            assert "application/vnd.jupyter.widget-view+json" in cell.outputs[-1].data


def test_the_start_notebook_shows_the_faults_that_it_promises(executed):
    printed = {
        cell.id: "".join(output.get("text", "") for output in cell.get("outputs", []))
        for cell in executed["start.ipynb"].cells
    }
    assert "error:" in printed["trace"]
    assert "threadviz: double[2, 8]" in printed["emulate"]
