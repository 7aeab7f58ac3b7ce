"""What a saved click model knows of items. It is held in variables, so `refresh` can change it."""
