"""Runs a page's examples as a notebook would, for the tests and for the script that makes the pictures."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]

_EXAMPLE = re.compile(r"^```python\n(.*?)^```\n*(?:!\[[^\]]*\]\(([^)]+)\))?", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Example:
    code: str
    picture: str
    """The path of the picture that directly follows the code, or ""."""


def examples_of(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    examples = [Example(*found) for found in _EXAMPLE.findall(text)]
    assert len(examples) == text.count("```python"), f"an example in {page} is indented, or not closed"
    return examples


def run_examples(page, folder):
    """Give each example after it has run, with the page's variables. Each is a file, so its lines count from 1."""
    variables = {"__name__": "__main__"}
    for number, example in enumerate(examples_of(page), 1):
        cell = folder / f"example_{number}.py"
        cell.write_text(example.code, encoding="utf-8")
        exec(compile(example.code, cell, "exec"), variables)
        yield example, variables
