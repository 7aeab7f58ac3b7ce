"""`din`: the Deep Interest Network."""
