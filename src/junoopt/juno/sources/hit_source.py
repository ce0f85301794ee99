"""What the simulation and hit files share as sources: features from hits, by way of the cache."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from junoopt.data.cache import Cache
from junoopt.data.dataset import InputFile
from junoopt.data.maps import cached_maps
from junoopt.data.refusals import blaming
from junoopt.data.source import Rows, Source
from junoopt.errors import InputError
from junoopt.io.parallel import OrderedMap, Progress
from junoopt.io.paths import Location
from junoopt.io.table import CHUNK_ROWS
from junoopt.juno.detector import Detector, Response, response_of
from junoopt.juno.features.base import FeatureSet, Truth
from junoopt.juno.features.mixing import hit_expressions, mixed, sets_for
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hits import Geometry, Hits
from junoopt.juno.maps import Maps
from junoopt.juno.settings import COORDINATES, ENERGY, JunoData, feature_texts
from junoopt.juno.sources.blocks import FACTS, LEFT_OUT, TRUTH_COLUMNS, Variant
from junoopt.juno.sources.filling import EventSeries, Need, fill
from junoopt.plugins import FEATURE_SETS
from junoopt.runtime.expressions import Node
from junoopt.spec.study import Study, word

RADIUS = "true_r"
ELECTRONICS_VERSION = "1"
"""Of `add_electronics` and `record`. A test holds this and the other versions to golden outputs."""


class HitSource(Source):
    is_ready = False
    truth_columns = TRUTH_COLUMNS
    can_gain_light: ClassVar[bool] = False

    @property
    @abstractmethod
    def geometry(self) -> Geometry: ...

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
        return [self.version, ELECTRONICS_VERSION, self.uncalibrated.version]

    def input_files(self) -> list[Location]:
        file = self.data.detector.efficiency_file
        return self.find([file], "data.detector.efficiency")[:1] if file else []

    def feature_entries(self, features: str | list[Any]) -> list[Any]:
        entries: list[Any] = []
        for entry in [features] if isinstance(features, str) else features:
            named = FEATURE_SETS.get(word(entry)) if isinstance(entry, str) else None
            entries += named.names if named else [entry]
        return entries

    def columns(self, sample: str) -> Mapping[str, str]:
        """Truth that a file lacks is missing; `inspect` finds that."""
        return dict.fromkeys([*self.uncalibrated.names, *TRUTH_COLUMNS], "number")

    def cuts(self) -> dict[str, Node]:
        radius, by = self.data.fiducial_radius_m, self.data.fiducial_by
        return {"fiducial_radius_m": ["lt", ["column", by], ["number", radius]]} if radius else {}

    def spectators(self) -> list[str]:
        has_vertex = any(target.lower() in COORDINATES for target in self.data.targets)
        return [RADIUS, "true_z", *[ENERGY] * has_vertex]

    def hit_settings(self) -> dict[str, Any]:
        maps = {it.feature_set.name: it.feature_set.version for it in self._map_variants}
        return replace(self.settings_for_hits(), maps=maps).to_json()

    def follow_model(self, hit_settings: dict[str, Any] | None) -> None:
        assert hit_settings is not None
        self.feature_set = HitSettings.from_json(hit_settings).variant.feature_set
        self.uncalibrated = self.feature_set

    def required_columns(self) -> Collection[str]:
        return self.uncalibrated.required

    def feature_settings(self) -> dict[str, dict[str, Any]]:
        return self.settings_for_hits().feature_settings()

    @classmethod
    def prepare(
        cls, studies: list[Study], cache: Cache, ordered_map: OrderedMap, progress: Progress
    ) -> None:
        distinct = {(it.file, it.seed, repr(it.data), it.model.map_name): it for it in studies}
        opened = [cls(study, cache) for study in distinct.values()]
        cls.prepare_samples([(it, list(it.samples)) for it in opened], ordered_map, progress)

    @classmethod
    def prepare_samples(
        cls, wanted: Sequence[tuple[Any, list[str]]], ordered_map: OrderedMap, progress: Progress
    ) -> None:
        needs = [
            source._need(series, variant)
            for source, samples in wanted
            for sample in samples
            for series in source.series(sample)
            for variant in (None, source.variant, *source._map_variants)
        ]
        fill(needs, ordered_map, progress)

    def chunks(self, sample: str, columns: list[str]) -> Iterator[Rows]:
        for series in self.series(sample):
            features, facts = (
                self._need(series, variant).table.read(series.events)
                for variant in (self.variant, None)
            )
            table = dict(zip([*self.uncalibrated.names, *FACTS], [*features, *facts], strict=True))
            for variant in self._map_variants:
                stored = self._need(series, variant).table
                table[stored.columns[0]] = cached_maps(stored, series.events)
            self.counts.update({name: int(table[name].sum()) for name in LEFT_OUT})
            self.counts.update(self.uncalibrated.count_faults(table))
            self.counts.update(self._leaks(table))
            file, calibrated = (
                self.describe_series(series),
                self._calibration_events(sample, series),
            )
            for start in range(0, series.events, CHUNK_ROWS):
                rows = {name: table[name][start : start + CHUNK_ROWS] for name in columns}
                yield Rows(rows, file, start, train_until=calibrated)

    def _leaks(self, table: Mapping[str, np.ndarray]) -> dict[str, int]:
        """An event without a fit is cut, and one without a true radius is in no count."""
        radius, by = self.data.fiducial_radius_m, self.data.fiducial_by
        if not radius or by == RADIUS:
            return {}
        is_kept, is_inside = table[by].astype(float) < radius, table[RADIUS] < radius
        found = {
            f"events truly within {radius:g} m": is_inside,
            f"of these, cut by {by} (they leak out)": is_inside & ~is_kept,
            f"events truly beyond, but kept by {by} (they leak in)": is_kept
            & (table[RADIUS] >= radius),
        }
        return {what: int(events.sum()) for what, events in found.items()}

    @cached_property
    def variant(self) -> Variant:
        window = float(self.data.window_ns)
        return Variant(self.data.electronics, self.feature_set, window, self.response)

    @property
    def _map_variants(self) -> list[Variant]:
        name = self.study.model.map_name
        return [self.variant._replace(feature_set=Maps(name))] if name else []

    @cached_property
    def response(self) -> Response | None:
        detector = self.data.detector
        if detector == Detector():
            return None
        file = next(iter(HitSource.input_files(self)), None)
        with blaming(self.study, "data.detector.efficiency"):
            return response_of(detector, self.geometry, file, self.can_gain_light)

    @cached_property
    def uncalibrated(self) -> FeatureSet:
        with blaming(self.study, "features"):
            return self._mixed(self.data.feature_set, self.study.features)

    def _mixed(self, first: str, features: str | list[Any]) -> FeatureSet:
        """All that the study's expressions need, so a cut may use another set's feature too."""
        data, own = self.data, self.samples.values()
        given = [*data.targets, data.select, data.weight, *data.spectators, *data.own_cuts()]
        given += self.study.extra_inputs
        given += [text for sample in own for text in (sample.select, sample.weight)]
        texts = [*feature_texts(features), *filter(None, given)]
        names = sets_for(first, texts)
        return mixed(names, hit_expressions(texts, names))

    @cached_property
    def feature_set(self) -> FeatureSet:
        """Calibrated, if it has to be, on the first events of each file that may train."""
        feature_set = self.uncalibrated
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
        conditions = [self.data.electronics, self.response and self.response.key]
        key = ["calibration", feature_set.name, self.versions(), conditions, origin]
        if (stored := self.cache.recall(key)) is None:
            hits = (pair for series, count in used for pair in self._first_hits(series, count))
            with blaming(self.study, "features"):
                stored = [feature_set.calibrate(hits, self.geometry)]
            self.cache.remember(key, stored)
        return feature_set.with_calibration(stored[0])

    def _calibration_events(self, sample: str, series: EventSeries) -> int:
        """As many for every feature set of a search, so that its trials share their split."""
        if self.samples[sample].role not in (None, "train"):
            return 0
        wanted = self._most_calibration_events
        return wanted and min(-(-wanted // self._series_that_train), series.events // 2)

    @cached_property
    def _most_calibration_events(self) -> int:
        varied, sets = self.study.varied, [self.uncalibrated]
        for first in varied.get("data.feature_set", [self.data.feature_set]):
            for features in varied.get("features", [self.study.features]):
                with suppress(InputError):  # its own trial says what is wrong with it
                    sets.append(self._mixed(word(first), features))
        return max(each.calibration_events for each in sets)

    @cached_property
    def _series_that_train(self) -> int:
        names = [name for name, own in self.samples.items() if own.role in (None, "train")]
        return sum(len(self.series(name)) for name in names)

    def _first_hits(self, series: EventSeries, events: int) -> Iterator[tuple[Hits, Truth]]:
        for block in series.blocks():
            for chunk in block.chunks():
                if (left := events - chunk.first) <= 0:
                    return
                hits = chunk.recorded(len(block.geometry.ids), self.data.electronics, self.response)
                truth = {
                    name: chunk.facts[name][:left] for name in TRUTH_COLUMNS if name in chunk.facts
                }
                yield hits._replace(offsets=hits.offsets[: left + 1]), truth

    def _need(self, series: EventSeries, variant: Variant | None) -> Need:
        assert self.cache is not None
        return Need(series, variant, [self.version, ELECTRONICS_VERSION], self.cache)
