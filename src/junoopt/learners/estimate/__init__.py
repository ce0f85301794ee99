"""The first estimate of `relative_to`."""
