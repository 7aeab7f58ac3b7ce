"""Where a model does well and badly, for each task."""
