"""What a model's inputs look like, and how much each matters to it. Nothing here draws."""
