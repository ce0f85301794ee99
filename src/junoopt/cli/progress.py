"""Moved to junoopt.progress; import it from there."""

from junoopt.progress import progress_bar, say

__all__ = ["progress_bar", "say"]
