"""Details that the records do not keep, each from a second run of the launch."""
