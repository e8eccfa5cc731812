"""Follows all the values of a launch, for its verdict."""
