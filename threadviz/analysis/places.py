"""Not for new code: ask the `PlacedArray`."""

from threadviz.backends.placed_array import PlacedArray
from threadviz.model.kernel import Site


def has_subscripts(view: PlacedArray, site: Site) -> bool:
    return view.has_subscripts_at(site)
