"""The explorer's tabs. `registry` lists them."""
