"""`recommender`: the best default for clicks."""
