import re
from dataclasses import asdict
from pathlib import Path

import pytest
from manual_pages import ROOT, run_examples

import threadviz as tv
from threadviz import widgets
from threadviz.analysis.checks import KINDS

PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted(ROOT.glob("docs/*.md")))]
FINDINGS = "docs/findings.md"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.fixture(autouse=True)
def _leave_no_mark(tmp_path, monkeypatch):
    """An example may save files, and change the limits."""
    pytest.importorskip("bqplot")
    monkeypatch.chdir(tmp_path)
    for name, value in asdict(tv.limits).items():
        monkeypatch.setattr(tv.limits, name, value)


@pytest.mark.parametrize("page", [page for page in PAGES if page != FINDINGS and "```python" in text_of(page)])
def test_the_examples_of_a_page_run(page, tmp_path):
    assert list(run_examples(page, tmp_path))


def test_each_kind_of_finding_has_an_example_that_gives_it(tmp_path):
    shown = []
    for example, variables in run_examples(FINDINGS, tmp_path):
        kind = Path(example.picture).stem
        if "t" in variables:
            assert variables.pop("t").findings[0].kind == kind
        shown += [kind] if kind else []
    assert sorted(shown) == sorted(KINDS)


def test_the_fixes_are_quoted_from_the_gallery():
    gallery = {line for module in ROOT.glob("threadviz/gallery/*.py") for line in text_of(module).splitlines()}
    quoted = "".join(re.findall(r"```diff\n(.*?)```", text_of(FINDINGS), re.DOTALL)).splitlines()
    assert quoted
    assert [line for line in quoted if line[1:] not in gallery] == []


def test_the_limits_page_gives_every_limit_with_its_default():
    rows = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", text_of("docs/limits.md"), re.MULTILINE))
    defaults = asdict(tv.Limits())
    assert rows.keys() == defaults.keys()
    del defaults["recorded_bytes"], defaults["program_bytes"]  # these follow the machine
    assert {name: float(rows[name].replace(",", "")) for name in defaults} == defaults


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^(?::::|###) (?:threadviz|tv)[\w.]*\.(\w+)$", text_of("docs/api.md"), re.MULTILINE)
    assert sorted(listed) == sorted([*tv.__all__, *widgets.__all__])


def test_the_readme_lists_every_page():
    assert set(re.findall(r"^\| \[.*?\]\((docs/.*?)\)", text_of("README.md"), re.MULTILINE)) == set(PAGES[1:])
