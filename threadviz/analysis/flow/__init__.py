"""Where the value of one element comes from, and where it goes."""
