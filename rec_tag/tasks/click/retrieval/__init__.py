"""The graph behind `recommend`: candidates from the whole catalogue, and their features."""
