"""Putting a newly trained model live, unless it is clearly worse than the one that it replaces."""
