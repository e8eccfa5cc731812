import re
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

testing = pytest.importorskip("typer.testing")
from threadviz import cli  # noqa: E402 - it needs Typer

ROOT = Path(__file__).parents[2]
REPOSITORY = "https://github.com/school/gpu-course"


def run(*arguments):
    return testing.CliRunner().invoke(cli.app, ["links", *arguments])


def links(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0, result.output
    return re.findall(r"^  (http\S+)$", result.output, re.MULTILINE)


def test_the_three_links():
    assert links(REPOSITORY, "--notebook=a/b.ipynb", "--hub=hub.example.edu") == [
        "https://mybinder.org/v2/gh/school/gpu-course/HEAD?urlpath=lab%2Ftree%2Fa%2Fb.ipynb",
        "https://colab.research.google.com/github/school/gpu-course/blob/HEAD/a/b.ipynb",
        "https://hub.example.edu/hub/user-redirect/git-pull"
        "?repo=https%3A%2F%2Fgithub.com%2Fschool%2Fgpu-course&urlpath=lab%2Ftree%2Fgpu-course%2Fa%2Fb.ipynb",
    ]


def test_the_links_open_a_lesson_that_exists_and_binder_opens_the_same():
    lesson = links(REPOSITORY)[1].partition("/HEAD/")[2]
    assert (ROOT / lesson).is_file()
    assert f"/lab/tree/{lesson}" in (ROOT / "binder/postBuild").read_text()


@pytest.mark.parametrize(
    "address",
    [
        f" {REPOSITORY}/ ",
        f"{REPOSITORY}.git",
        f"{REPOSITORY}?tab=readme-ov-file#readme",
        f"{REPOSITORY}/issues/3",
        f"git+{REPOSITORY}",
        "www.GitHub.com/school/gpu-course",
        "git@github.com:school/gpu-course.git",
        "ssh://git@github.com:22/school/gpu-course.git",
        "https://name:secret@github.com/school/gpu-course.git",
    ],
)
def test_every_way_to_write_the_address_prints_the_same(address):
    assert run(address).output == run(REPOSITORY).output


def test_a_notebook_page_gives_the_branch_and_the_notebook():
    page = run(f"{REPOSITORY}/blob/spring/week%201/a.ipynb").output
    assert page == run(REPOSITORY, "--ref=spring", "--notebook=./week 1/a.ipynb").output
    assert "/blob/spring/week%201/a.ipynb" in page
    assert "&branch=spring" in page
    assert f"%pip install git+{REPOSITORY}@spring" in page


def test_another_host_gets_no_colab_link():
    binder, pull = links("https://git.example.edu/cs/gpu/course/-/tree/main", "--notebook=a.ipynb")
    assert binder.startswith("https://mybinder.org/v2/git/https%3A%2F%2Fgit.example.edu%2Fcs%2Fgpu%2Fcourse/main?")
    assert parse_qs(urlsplit(pull).query)["urlpath"] == ["lab/tree/course/a.ipynb"]


@pytest.mark.parametrize("page", ["", "/", "/hub/home", "/user/student/lab"])
def test_any_page_of_the_hub_will_do(page):
    pull = links(REPOSITORY, f"--hub=http://example.edu:8000/jupyter{page}")[2]
    assert pull.startswith("http://example.edu:8000/jupyter/hub/user-redirect/git-pull?")


@pytest.mark.parametrize("address", ["", ".", "/home/me/course", "school/course", "github.com/school", "https://[x"])
def test_what_is_no_repository_is_refused(address):
    result = run(address)
    assert result.exit_code == 2
    assert "https://github.com/OWNER/NAME" in result.output
