"""The changes that would remove a cause, as data. `threadviz.patching` makes edits of the user's text from them."""
