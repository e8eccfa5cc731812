"""The built-in examples: ordinary kernels, each with its story.

A module holds one entry, with its kernels first, because messages quote their line numbers.

>>> import threadviz as tv
>>> tv.examples["border-fill"].sizes
{'cols': 7, 'rows': 17}
>>> list(tv.examples["border-fill"].variants)
['fixed']
"""

from importlib import import_module

from threadviz.api.problem import Problem

__all__ = ["examples"]

# In the order of a course. The explorer opens on the first.
_SLUGS = (
    "index-1d",
    "grid-rounded-down",
    "missing-guard",
    "forgotten-offset",
    "index-2d",
    "swapped-xy",
    "index-3d",
    "grid-stride",
    "short-copy",
    "thread-census",
    "comma-dim3",
    "count-blocks",
    "border-fill",
    "histogram",
    "tree-reduction",
    "dropped-term",
    "warp-reduction",
    "stencil-halo",
    "tiled-transpose",
    "tiled-matmul",
    "scan",
    "coalesced-copy",
    "array-of-structs",
    "bank-conflicts",
)

examples: dict[str, Problem] = {slug: import_module(f"{__name__}.{slug.replace('-', '_')}").problem for slug in _SLUGS}
