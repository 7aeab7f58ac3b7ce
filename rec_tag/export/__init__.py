"""What is saved: the SavedModel and its manifest."""
