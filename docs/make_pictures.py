"""Make the pictures in docs/images from the product, in real JupyterLab. It needs Chromium on the PATH.

python docs/make_pictures.py
"""

import sys
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image, ImageOps

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "tests" / "browser"))

from jupyter_lab import open_notebook  # noqa: E402


def explorer(notebook):
    """A 2D launch that is one row of blocks short."""
    notebook.run(
        "import threadviz as tv\n"
        "explorer = tv.explore()\n"
        "explorer.problem = 'index-2d'\n"
        "explorer.grid = explorer.grid.x, explorer.grid.y - 1\n"
        "explorer"
    )
    return Image.open(BytesIO(notebook.page.locator(".tv-explorer").screenshot())).convert("RGB")


def main():
    with TemporaryDirectory() as folder, open_notebook(Path(folder), width=1400, scale=2) as notebook:
        ImageOps.expand(explorer(notebook), 20, "white").save(DOCS / "images" / "explorer.png", optimize=True)
        if notebook.errors:
            sys.exit("\n".join(notebook.errors))


if __name__ == "__main__":
    main()
