"""What the simulation and hit files share as sources: features from hits, by way of the cache."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from junoopt.data.cache import Cache
from junoopt.data.dataset import InputFile
from junoopt.data.source import Rows, Source
from junoopt.io.parallel import OrderedMap, Progress
from junoopt.io.table import CHUNK_ROWS
from junoopt.juno.features.base import FeatureSet, Truth
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hits import Hits
from junoopt.juno.settings import JunoData
from junoopt.juno.sources.blocks import FACTS, LEFT_OUT, NO_HITS, TRUTH_COLUMNS, Variant
from junoopt.juno.sources.filling import EventSeries, Need, fill
from junoopt.plugins import FEATURE_SETS
from junoopt.runtime.expressions import Node
from junoopt.spec.study import Study

RADIUS = "true_r"
ELECTRONICS_VERSION = "1"
"""Of `add_electronics`. A test holds this and the other versions to golden outputs."""


class HitSource(Source):
    is_ready = False
    truth_columns = TRUTH_COLUMNS

    @abstractmethod
    def series(self, sample: str) -> list[EventSeries]:
        """The sample's events, as the cache files them."""

    @abstractmethod
    def describe_series(self, series: Any) -> InputFile: ...

    @abstractmethod
    def settings_for_hits(self) -> HitSettings: ...

    @property
    def data(self) -> JunoData:
        assert isinstance(self.study.data, JunoData)
        return self.study.data

    def versions(self) -> list[str]:
        return [self.version, ELECTRONICS_VERSION, FEATURE_SETS[self.data.feature_set].version]

    def default_features(self) -> list[str]:
        return list(FEATURE_SETS[self.data.feature_set].names)

    def columns(self, sample: str) -> Mapping[str, str]:
        """Truth that a file lacks is missing; `inspect` finds that."""
        return dict.fromkeys([*self.default_features(), *TRUTH_COLUMNS], "number")

    def cuts(self) -> dict[str, Node]:
        radius = self.data.fiducial_radius_m
        return (
            {"fiducial_radius_m": ["lt", ["column", RADIUS], ["number", radius]]} if radius else {}
        )

    def spectators(self) -> list[str]:
        return [RADIUS]

    def hit_settings(self) -> dict[str, Any]:
        return self.settings_for_hits().to_json()

    def feature_settings(self) -> dict[str, dict[str, Any]]:
        return self.settings_for_hits().feature_settings()

    @classmethod
    def prepare(
        cls, studies: list[Study], cache: Cache, ordered_map: OrderedMap, progress: Progress
    ) -> None:
        distinct = {(it.file, it.seed, repr(it.data)): it for it in studies}.values()
        needs = [
            source._need(series, variant)
            for source in (cls(study, cache) for study in distinct)
            for sample in source.samples
            for series in source.series(sample)
            for variant in (None, source.variant)
        ]
        fill(needs, ordered_map, progress)

    def chunks(self, sample: str, columns: list[str]) -> Iterator[Rows]:
        for series in self.series(sample):
            features, facts = (
                self._need(series, variant).table.read(series.events)
                for variant in (self.variant, None)
            )
            table = dict(zip([*self.default_features(), *FACTS], [*features, *facts], strict=True))
            self.counts.update({name: int(table[name].sum()) for name in LEFT_OUT})
            self.counts[NO_HITS] += int(np.isnan(features[0]).sum())
            file, calibrated = (
                self.describe_series(series),
                self._calibration_events(sample, series),
            )
            for start in range(0, series.events, CHUNK_ROWS):
                rows = {name: table[name][start : start + CHUNK_ROWS] for name in columns}
                yield Rows(rows, file, start, train_until=calibrated)

    @cached_property
    def variant(self) -> Variant:
        return Variant(self.data.electronics, self.feature_set, float(self.data.window_ns))

    @cached_property
    def feature_set(self) -> FeatureSet:
        """Calibrated, if it has to be, on the first events of each file that may train."""
        feature_set: FeatureSet = FEATURE_SETS[self.data.feature_set]
        if not feature_set.calibration_events:
            return feature_set
        assert self.cache is not None
        used = [
            (series, events)
            for sample in self.samples
            for series in self.series(sample)
            if (events := self._calibration_events(sample, series))
        ]
        origin = [[series.key, series.seed, count] for series, count in used]
        key = ["calibration", feature_set.name, self.versions(), self.data.electronics, origin]
        if (stored := self.cache.recall(key)) is None:
            hits = (pair for series, count in used for pair in self._first_hits(series, count))
            stored = [feature_set.calibrate(hits, next(used[0][0].blocks()).geometry)]
            self.cache.remember(key, stored)
        return feature_set.with_calibration(stored[0])

    def _calibration_events(self, sample: str, series: EventSeries) -> int:
        """As many for every feature set of a search, so that its trials share their split."""
        if self.samples[sample].role not in (None, "train"):
            return 0
        varied = self.study.varied
        named = [
            self.data.feature_set,
            *varied.get("data.feature_set", ()),
            *varied.get("features", ()),
        ]
        sets = [
            FEATURE_SETS[name] for name in named if isinstance(name, str) and name in FEATURE_SETS
        ]
        wanted = max(each.calibration_events for each in sets)
        return wanted and min(-(-wanted // self._series_that_train), series.events // 2)

    @cached_property
    def _series_that_train(self) -> int:
        names = [name for name, own in self.samples.items() if own.role in (None, "train")]
        return sum(len(self.series(name)) for name in names)

    def _first_hits(self, series: EventSeries, events: int) -> Iterator[tuple[Hits, Truth]]:
        from junoopt.juno.electronics import add_electronics

        for block in series.blocks():
            for chunk in block.chunks():
                if (left := events - chunk.first) <= 0:
                    return
                setting, pmts = self.data.electronics, len(block.geometry.ids)
                hits = add_electronics(chunk.hits, pmts, setting, chunk.sample, chunk.first)
                truth = {
                    name: chunk.facts[name][:left] for name in TRUTH_COLUMNS if name in chunk.facts
                }
                yield hits._replace(offsets=hits.offsets[: left + 1]), truth

    def _need(self, series: EventSeries, variant: Variant | None) -> Need:
        assert self.cache is not None
        return Need(series, variant, [self.version, ELECTRONICS_VERSION], self.cache)
