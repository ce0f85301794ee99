"""What every source of events says of itself."""

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from junoopt.data.cache import Cache
from junoopt.data.dataset import InputFile
from junoopt.data.refusals import blaming, refusal
from junoopt.io.fingerprint import signature
from junoopt.io.parallel import OrderedMap, Progress, in_turn
from junoopt.io.paths import Location, expand
from junoopt.runtime.expressions import Column, Node
from junoopt.spec.data import DataSettings
from junoopt.spec.study import Study


class Unmatched(NamedTuple):
    """Rows for which a join found nothing. That is an error, unless a cut removes them."""

    rows: np.ndarray
    columns: Collection[str]
    """Those that the join gives."""
    cause: Callable[[int], str]
    """The error's text for a row, by its place among these."""


class Rows(NamedTuple):
    """Consecutive rows of one file."""

    columns: Mapping[str, Column]
    file: InputFile
    first: int
    """The place of the first of them in the file."""
    unmatched: Sequence[tuple[str, Unmatched]] = ()
    """With each join's key in the study file."""
    train_until: int = 0
    """The file's rows before this one may only train."""


class Source(ABC):
    """Add a subclass to `SOURCES`, and `data.source: NAME` reads from it."""

    name: ClassVar[str]
    settings: ClassVar[type[DataSettings]]
    version: ClassVar[str] = "1"
    """Trials are compared only while this stays, so raise it when an input reads otherwise."""
    is_ready: ClassVar[bool] = True
    """Whether it can be read with no `prepare`."""
    truth_columns: ClassVar[Collection[str]] = ()
    """Those that real events lack, so that no model may use them."""

    def __init__(
        self, study: Study, cache: Cache | None = None, ordered_map: OrderedMap = in_turn
    ) -> None:
        self.study, self.cache, self.ordered_map = study, cache, ordered_map
        self.samples = study.data.all_samples()
        self.counts: Counter[str] = Counter()
        """What it left out while reading, by cause."""

    @abstractmethod
    def columns(self, sample: str) -> Mapping[str, str]:
        """For each column: "number", "text", "jagged" or "unsupported"."""

    @abstractmethod
    def chunks(self, sample: str, columns: list[str]) -> Iterator[Rows]: ...

    def inspect(self, sample: str, columns: list[str]) -> int | None:
        """The sample's rows, if they are known, after checking all that is quick to check."""
        return None

    def input_files(self) -> list[Location]:
        """Every file whose content matters."""
        return [location for locations in self.files.values() for location in locations]

    def versions(self) -> list[str]:
        """With the content of its files and the study's settings, these decide the events."""
        return [self.version]

    @classmethod
    def prepare(
        cls, studies: list[Study], cache: Cache, ordered_map: OrderedMap, progress: Progress
    ) -> None:
        """Do the work that `chunks` needs done for all these studies, in one pass."""
        return None

    @classmethod
    def prepare_samples(
        cls, wanted: Sequence[tuple[Any, list[str]]], ordered_map: OrderedMap, progress: Progress
    ) -> None:
        """As `prepare`, for sources that are open, each with the samples that will be read."""
        cache = wanted[0][0].cache
        cls.prepare([source.study for source, _ in wanted], cache, ordered_map, progress)

    def follow_model(self, hit_settings: dict[str, Any] | None) -> None:
        """From now on, compute columns as a model's `hit_settings` say, and calibrate nothing."""
        return None

    def required_columns(self) -> Collection[str]:
        """A model that reads one of these gives no prediction where it is missing."""
        return ()

    def feature_entries(self, features: str | list[Any]) -> list[Any]:
        """What stands under `features`, with each word for a set of features spelled out."""
        return list(features)

    def index_columns(self, sample: str) -> Collection[str]:
        """Those that number the rows, which no pattern matches."""
        return ()

    def cuts(self) -> dict[str, Node]:
        """Its own, by their keys under `data`."""
        return {}

    def spectators(self) -> list[str]:
        """Columns that its own assessments need."""
        return []

    def event_signatures(self) -> list[list[str]] | None:
        """Sets of columns that each tell an event from all others; by default, the features."""
        return None

    def feature_settings(self) -> dict[str, dict[str, Any]]:
        """How its columns were made, once they have been read; see `data.provenance`."""
        return {}

    def hit_settings(self) -> dict[str, Any] | None:
        return None

    @cached_property
    def files(self) -> dict[str, list[Location]]:
        """Of each sample that names any."""
        files = {}
        for name, sample in self.samples.items():
            if sample.files:
                files[name] = self.find(sample.files, self.study.data.key_of(name, "files"))
        self._refuse_two_roles(files)
        return files

    def find(self, patterns: list[str], key: str) -> list[Location]:
        empty: list[Location] = []
        with blaming(self.study, key):
            found = expand(patterns, self.study.file.parent, empty)
        self.counts.update({"files with no tree": len(empty)} if empty else {})
        return found

    def describe(self, location: Location, rows: int) -> InputFile:
        digest = self.cache.pinned_digest(location) if self.cache else None
        name, size = name_in_study(self.study, location), signature(location).size
        return InputFile(name, location.inner, digest, rows, size)

    def refuse_changed_files(self) -> None:
        for location in self.input_files() if self.cache else ():
            self.describe(location, 0)

    def _refuse_two_roles(self, files: dict[str, list[Location]]) -> None:
        """Samples may share a file only if their cuts differ. Copies are found by their rows."""
        data = self.study.data
        owners: dict[tuple[object, ...], str] = {}
        for name, locations in files.items():
            for location in locations:
                place = location.local.resolve() if location.local else location.path
                key = place, location.inner, self.samples[name].select
                if (other := owners.setdefault(key, name)) != name:
                    cause = f"{location} is also under `{data.key_of(other)}`."
                    raise refusal(
                        self.study, data.key_of(name), f"{cause} No event may be in both."
                    )


def name_in_study(study: Study, location: Location) -> str:
    """Relative to the study file, so that both can move."""
    if location.local:
        return os.path.relpath(location.local, study.file.parent)
    return str(location._replace(inner=None))
