"""Source text to typed tree. Only this package knows libclang, and it runs only in the child process.

`kernels` and `program` parse a source, and hand clang's cursors to a `TreeReader`. `syntax` has its handlers, for
device code and for host code. `text` and `files` make what clang is given, and `diagnostics` words what it has to say.
"""
