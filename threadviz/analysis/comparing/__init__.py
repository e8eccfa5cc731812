"""Versions of one kernel side by side: which arrays correspond, whether the results agree, and what each costs."""
