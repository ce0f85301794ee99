"""What a model is asked for, and how its answers are assessed. One module for each kind."""
