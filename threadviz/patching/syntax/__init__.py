"""The user's text as it is written, with macros unexpanded and nothing folded: one kind of tree for both languages."""
