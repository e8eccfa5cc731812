"""The explorer's views, in the order of their tabs."""

from threadviz.widgets.strip import View

VIEWS = (
    View("Array", "Which thread touched each element", None, ("map", "source")),
)  # fmt: skip
