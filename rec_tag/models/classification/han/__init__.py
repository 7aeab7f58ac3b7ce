"""`han`: a hierarchical attention network."""
