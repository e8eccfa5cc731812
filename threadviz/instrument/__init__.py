"""The recorder and the scheduler, written once for both backends, and the glue that calls them."""
