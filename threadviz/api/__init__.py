"""Everything that runs a kernel, or runs it again."""
