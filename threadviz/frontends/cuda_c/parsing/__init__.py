"""Source text to typed tree. Only this package knows libclang, and it runs only in the child process."""
