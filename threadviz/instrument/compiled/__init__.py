"""The target of both of Numba's compilers: the primitives as LLVM, and a kernel as text that Numba types rightly."""
