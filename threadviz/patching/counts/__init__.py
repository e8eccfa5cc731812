"""How a text works out its counts of blocks, threads and tiles. This is read from the text alone, with no run."""
