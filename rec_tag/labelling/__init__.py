"""Getting labels and keeping them good: names alone, a pool, `suggest`, `audit` and `drift`."""
