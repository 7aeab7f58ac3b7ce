"""Tables to texts with their tags or classes."""
