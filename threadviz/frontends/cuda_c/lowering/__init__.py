"""What C means, written out as a lowered body. Nothing here is particular to device code or to host code.

`syntax` has a handler for each kind of node. Each is a function of a `CLowering`, which is made of an `Emitter` for the
output, the `Storage` of the variables, the `Notes` for the views, and a `Target`. The packages `device` and `host` each
have a target, which says where memory lives and what the built-in functions do.
"""
