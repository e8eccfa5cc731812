"""The slips that only a whole program shows: in its allocations, its copies, and what it passes to a launch."""
