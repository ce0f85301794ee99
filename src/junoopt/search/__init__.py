"""Which trial comes next, and the record of those that ended. The only home of Optuna."""
