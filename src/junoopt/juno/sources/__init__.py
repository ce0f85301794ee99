"""The sources `simulation` and `hits`, which stream hits into the feature cache."""
