"""From a study's `data` and `features` to events: sources, expressions, splits and the cache."""
