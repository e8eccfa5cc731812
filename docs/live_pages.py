"""Writes the live page that site.md embeds, into the built manual."""

from pathlib import Path

from mkdocs.exceptions import PluginError

from threadviz.model.errors import ThreadvizError
from threadviz.site.writing import write_site


def on_post_build(config):
    try:
        write_site(Path(config["site_dir"], "live"), ["grid-rounded-down", "missing-guard", "round-up"], print)
    except ThreadvizError as error:
        raise PluginError(str(error)) from None
