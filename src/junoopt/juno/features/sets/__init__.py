"""The feature sets that come with junoopt."""
