"""The explorer's views, in the order of their tabs."""

from threadviz.widgets.linked import ARRAY, THREADS
from threadviz.widgets.picture_view import PictureView, images
from threadviz.widgets.strip import View

VIEWS = (
    ARRAY,
    THREADS,
    View("Picture", "The arrays as images", PictureView, offered=lambda state: images(state.result)),
)  # fmt: skip
