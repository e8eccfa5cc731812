"""Shows how far a whole program has come, how long it will take, and which of its sizes to lower."""
