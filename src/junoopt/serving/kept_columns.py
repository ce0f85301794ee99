"""The input columns that `predict --keep` copies."""

from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase

from junoopt.errors import InputError, did_you_mean
from junoopt.io.paths import Location
from junoopt.runtime.expressions import matching_names

Finder = Callable[[str], str | None]
"""A file's own name for a column, such as a nested branch's for its short name."""


class KeptColumns:
    """The first input fixes them, and each later one must have them."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = entries
        self.names: list[str] | None = None

    def __call__(
        self, location: Location, present: Collection[str], find: Finder = lambda name: None
    ) -> dict[str, str]:
        """For each name in the output, the name in this input."""
        if self.names is None:
            found = (_expand(entry, location, present, find) for entry in self.entries)
            self.names = [name for names in found for name in names]
        return {name: _expand(name, location, present, find)[0] for name in self.names}


def _expand(entry: str, location: Location, present: Collection[str], find: Finder) -> list[str]:
    """As for features: a name, else a pattern; each in its own letter case, else in any."""
    names = matching_names(entry, present)
    if len(names) > 1:
        raise InputError(f"{location}: '{entry}' could be {' or '.join(names)}.")
    if names := (
        names
        or [*filter(None, [find(entry)])]
        or [name for name in present if fnmatchcase(name, entry)]
        or [name for name in present if fnmatchcase(name.lower(), entry.lower())]
    ):
        return names
    raise InputError(f"{location}: has no column '{entry}' to keep.{did_you_mean(entry, present)}")
