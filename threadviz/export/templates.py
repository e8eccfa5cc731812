"""The files in static/, and their filling-in. Every value is escaped."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from threadviz.analysis.wording.report import printable


@cache
def package_text(path: str) -> str:
    """A file, by its path in the package `threadviz`."""
    return (files("threadviz") / path).read_text(encoding="utf-8")


def static(name: str) -> str:
    return package_text(f"export/static/{name}")


_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.FunctionLoader(static),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


def render(name: str, **values: Any) -> str:
    return printable(_ENVIRONMENT.get_template(name).render(values))


def render_text(template: str, **values: Any) -> str:
    """The same for a template from another package. It can include those here."""
    return printable(_ENVIRONMENT.from_string(template).render(values))
