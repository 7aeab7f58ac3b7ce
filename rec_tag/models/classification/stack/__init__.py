"""`stack`: stacked generalization over any classifiers."""
