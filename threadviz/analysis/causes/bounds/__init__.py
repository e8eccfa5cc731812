"""Which part of an index leaves its room, and what that says of the guards around it."""
