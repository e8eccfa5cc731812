"""The explorer and its parts. A `State` holds what is shown, and each part is a widget that follows one."""
