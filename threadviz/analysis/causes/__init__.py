"""The usual causes of a fault, worked out from the kernel's index arithmetic. Nothing here compiles or runs it."""
