"""Guesses the arguments and the launch of a kernel that comes without them."""
