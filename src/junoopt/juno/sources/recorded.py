"""`source: hits`: PMT hits from files, which are opened only when they must be."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Annotated, Any, Literal, NamedTuple

import numpy as np

from junoopt.data.cache import Cache
from junoopt.data.dataset import InputFile
from junoopt.data.refusals import blaming, refusal
from junoopt.io.fingerprint import signature
from junoopt.io.paths import Location
from junoopt.juno.hit_settings import HitSettings, electronics_of
from junoopt.juno.hits import Geometry
from junoopt.juno.layout_settings import HitLayout
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics, JunoData
from junoopt.juno.sources.blocks import TRUTH_COLUMNS, Block
from junoopt.juno.sources.filling import EventSeries
from junoopt.juno.sources.hit_source import HitSource
from junoopt.plugins import SOURCES
from junoopt.spec.base import AnyCase, Paths
from junoopt.spec.data import FileData

if TYPE_CHECKING:
    from junoopt.juno.hitfiles.reader import HitFile

SIGNATURE_FEATURES = 8
LayoutItems = tuple[tuple[str, str], ...]


class HitData(JunoData, FileData):
    """PMT hits from files; features are computed as for the simulation."""

    source: Literal["hits"]
    geometry: str | None = None
    """A PMT position file. Files written by `junoopt simulate` carry their own."""
    truth: Paths | None = None
    """Truth kept apart from the hits: one file for each hit file, joined by event id."""
    electronics: Annotated[Electronics, AnyCase] = "none"
    """Transit time spread and dark noise to add to the recorded hits."""
    layout: HitLayout | None = None
    """Branch names and units, for files in none of the known layouts."""

    @classmethod
    def with_defaults(cls, study: dict[str, Any]) -> dict[str, Any]:
        samples = study["data"].get("samples")
        listed = samples.values() if isinstance(samples, dict) else ()
        if "signal" in study["data"] or any("class" in (own or ()) for own in listed):
            study = study | {"data": {"target": None} | study["data"]}
        return super().with_defaults(study)

    def check_inputs(self) -> None:
        super().check_inputs()
        if self.detector.light_scale > 1:
            raise ValueError("detector.light_scale: recorded hits can only lose light")
        for part, key in (("tts", "tts_scale"), ("dn", "dark_scale")):
            if getattr(self.detector, key) != 1 and part not in self.electronics:
                raise ValueError(f"detector.{key}: scales what `electronics: {part}` would add")
        if any(sample.join for sample in self.all_samples().values()):
            raise ValueError("`join` is for tables. Hit files take their truth from `truth`")


class Inputs(NamedTuple):
    """All that decides one hit file's events."""

    hits: Location
    truth: Location | None
    geometry: Location | None
    layout: LayoutItems

    @property
    def locations(self) -> list[Location]:
        return [location for location in (self.hits, self.truth, self.geometry) if location]

    def open(self) -> "HitFile":
        return _open(self, tuple(map(signature, self.locations)))


@dataclass(frozen=True)
class RecordedEvents:
    inputs: Inputs
    seed: int
    cache: Cache
    version: str

    @property
    def name(self) -> str:
        return self.inputs.hits.path.name

    @cached_property
    def key(self) -> Any:
        *locations, layout = self.inputs
        return [*(at and [self.cache.pinned_digest(at), at.inner] for at in locations), layout]

    @cached_property
    def events(self) -> int:
        note = ["events", self.version, self.key]
        if (events := self.cache.recall(note)) is None:
            self.cache.remember(note, events := len(self.inputs.open().events))
        return events

    def blocks(self) -> Iterator[Block]:
        from junoopt.juno.hit_features import file_blocks

        # Named by content, so that each file has noise of its own, wherever it is moved to.
        file = self.inputs.open()
        sample = EventSample(self.seed, f"{self.key[0][0]}:{file.location.inner}")
        return iter(file_blocks(file, sample))

    def verify(self) -> None:
        for location in self.inputs.locations:
            self.cache.pinned_digest(location)


@SOURCES.add
class HitFileSource(HitSource):
    name = "hits"
    settings = HitData
    version = "1"

    def input_files(self) -> list[Location]:
        every = [inputs for sample in self._inputs.values() for inputs in sample]
        own = dict.fromkeys(at for inputs in every for at in inputs.locations)
        return [*own, *super().input_files()]

    @property
    def geometry(self) -> Geometry:
        return next(iter(self._inputs.values()))[0].open().geometry

    def series(self, sample: str) -> list[EventSeries]:
        assert self.cache is not None
        seed, files = self.study.seed, self._inputs[sample]
        return [RecordedEvents(inputs, seed, self.cache, self.version) for inputs in files]

    def describe_series(self, series: RecordedEvents) -> InputFile:
        return self.describe(series.inputs.open().location, series.events)

    def event_signatures(self) -> list[list[str]]:
        """The truth also finds an event that was simulated again with other electronics."""
        return [list(TRUTH_COLUMNS[:4]), list(self.uncalibrated.names[:SIGNATURE_FEATURES])]

    def settings_for_hits(self) -> HitSettings:
        files = [
            inputs.open()
            for name, sample in self.samples.items()
            for inputs in (self._inputs[name] if sample.role in (None, "train") else ())
        ]
        electronics = electronics_of(files, self.data.electronics)
        return HitSettings.of(self.variant, self.geometry, self._layout, electronics)

    def inspect(self, sample: str, columns: list[str]) -> int:
        """It opens every file, and reads the sample's first hits."""
        key = self.data.key_of(sample, "files")
        with blaming(self.study, key):
            files = [each.open() for each in self._inputs[sample]]
            next(files[0].chunks(), None)
        if not (events := sum(len(file.events) for file in files)):
            raise refusal(self.study, key, f"{files[0].location} holds no events.")
        self._check_truth(sample, files)
        if sample == list(self.samples)[-1]:
            self._check_files_agree()
            _ = self.response
        return events

    @property
    def _hit_data(self) -> HitData:
        assert isinstance(self.data, HitData)
        return self.data

    @property
    def _layout(self) -> dict[str, str]:
        layout = self._hit_data.layout
        return layout.model_dump(exclude_none=True) if layout else {}

    @cached_property
    def _inputs(self) -> dict[str, list[Inputs]]:
        data, count = self._hit_data, sum(map(len, self.files.values()))
        truth = self.find(data.truth or [], "data.truth")
        geometries = self.find([data.geometry] if data.geometry else [], "data.geometry")
        if len(geometries) > 1:
            raise refusal(self.study, "data.geometry", f"matches {len(geometries)} files, not one.")
        if truth and len(truth) != count:
            cause = (
                f"give one file for each hit file, in the order of {' and then '.join(self.files)}"
            )
            raise refusal(self.study, "data.truth", f"{cause}: there are {len(truth)} for {count}.")
        truths, positions = iter(truth), next(iter(geometries), None)
        keys = tuple(self._layout.items())
        return {
            sample: [Inputs(at, next(truths, None), positions, keys) for at in locations]
            for sample, locations in self.files.items()
        }

    def _check_truth(self, sample: str, files: list["HitFile"]) -> None:
        data, own = self.data, self.samples[sample]
        texts = {
            "data.target": None if own.class_name else " ".join(data.targets),
            "data.weight": None if own.weight else data.weight,
            "data.select": data.select,
            data.key_of(sample, "weight"): own.weight or data.weight,
            data.key_of(sample, "select"): own.select or data.select,
            **{each.key: each.text for each in self.study.baselines},
            "data.fiducial_radius_m": " ".join(data.own_cuts()),
        }
        for key, text in texts.items():
            used = {name for name in TRUTH_COLUMNS if name in (text or "").lower()}
            for file in files:
                if lacking := sorted(used - file.events.truth.keys()):
                    way_out = ", or set this key to null" if key == "data.fiducial_radius_m" else ""
                    raise refusal(
                        self.study,
                        key,
                        f"needs {lacking[0]}, but {file.location} has no such truth. Name a file "
                        f"of it under `data.truth`, or its columns under `data.layout`{way_out}.",
                    )

    def _check_files_agree(self) -> None:
        """Files from `junoopt simulate` say which events they hold, and with what electronics."""
        every = dict.fromkeys(inputs for sample in self._inputs.values() for inputs in sample)
        files = [inputs.open() for inputs in every]
        holders: dict[tuple[int, float], Location] = {}
        for file in files:
            if not all(map(np.array_equal, file.geometry, files[0].geometry)):
                cause = f"{files[0].location} and {file.location} store different PMT positions."
                raise refusal(self.study, "data.geometry", cause)
            for origin in file.origins:
                added = self.data.electronics.split("+")
                if twice := [name for name in added if getattr(origin, name, False)]:
                    cause = f"{file.location} was simulated with {' and '.join(twice)} already."
                    advice = "Leave this key out, or simulate with --electronics none."
                    raise refusal(self.study, "data.electronics", f"{cause} {advice}")
                if other := holders.get((origin.seed, origin.energy)):
                    cause = (
                        f"{other} and {file.location} share events: both have seed {origin.seed}."
                    )
                    advice = "Simulate each with a --seed of its own."
                    raise refusal(self.study, "data", f"{cause} {advice}")
                holders[origin.seed, origin.energy] = file.location


@lru_cache(maxsize=2**14)
def _open(inputs: Inputs, signatures: tuple) -> "HitFile":
    """Each file is opened once in a process, unless it changes."""
    from junoopt.juno.hitfiles.reader import open_hit_file

    keys, given = dict(inputs.layout), None
    if inputs.geometry:
        given = _read_geometry(inputs.geometry, keys.get("geometry_unit"), signatures[-1])
    return open_hit_file(inputs.hits, given, inputs.truth, keys)


@lru_cache(maxsize=4)
def _read_geometry(location: Location, unit: str | None, version: tuple) -> Geometry:
    from junoopt.juno.hitfiles.positions import read_geometry

    return read_geometry(location, unit)
