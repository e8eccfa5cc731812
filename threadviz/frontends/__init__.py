"""The user's code, in either language, lowered to one `Kernel`."""
