"""The picture of one element's flow: its inputs, its results, and the shared cells and lanes between them.

`route` sorts the stops into stages, `panels` gives each stage its cells, `rows` or `columns` places those, `arrows`
joins them, and `board` holds it all for `painting`.
"""
