"""A study's hit files, as runs of events for the cache. Files are opened only when they must be."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from junoopt.data.cache import Cache
from junoopt.data.recipe import blaming, refusal
from junoopt.data.roles import files_by_role
from junoopt.expressions.parsing import parse
from junoopt.io.paths import Location, expand
from junoopt.juno.hits import Geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.sources.blocks import TRUTH_COLUMNS, Block
from junoopt.juno.sources.filling import Events
from junoopt.runtime.expressions import columns_of
from junoopt.spec.data import HitData
from junoopt.spec.study import Study

if TYPE_CHECKING:
    from junoopt.juno.hitfiles.reader import HitFile

LayoutItems = tuple[tuple[str, str], ...]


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
        return _open(self, tuple(map(_signature, self.locations)))


@dataclass(frozen=True)
class RecordedEvents:
    inputs: Inputs
    seed: int
    cache: Cache
    code_version: str

    @property
    def name(self) -> str:
        return self.inputs.hits.path.name

    @cached_property
    def key(self) -> Any:
        *locations, layout = self.inputs
        return [*(at and [self.cache.digest(at.path), at.inner] for at in locations), layout]

    @cached_property
    def events(self) -> int:
        note = ["events", self.code_version, self.key]
        if (events := self.cache.recall(note)) is None:
            self.cache.remember(note, events := len(self.inputs.open().events))
        return events

    def blocks(self) -> Iterator[Block]:
        from junoopt.juno.hit_features import file_blocks

        # Named by content, so that each file has noise of its own, wherever it is moved to.
        file = self.inputs.open()
        sample = EventSample(self.seed, f"{self.key[0][0]}:{file.location.inner}")
        return iter(file_blocks(file, sample))


def layout(data: HitData) -> dict[str, str]:
    return data.layout.model_dump(exclude_none=True) if data.layout else {}


def input_files(study: Study, data: HitData) -> list[Path]:
    every = [inputs for role in _inputs(study, data).values() for inputs in role]
    return list(dict.fromkeys(at.path for inputs in every for at in inputs.locations))


def geometry(study: Study, data: HitData) -> Geometry:
    return next(iter(_inputs(study, data).values()))[0].open().geometry


def sources(study: Study, data: HitData, cache: Cache, version: str) -> dict[str, list[Events]]:
    return {
        role: [RecordedEvents(inputs, study.seed, cache, version) for inputs in files]
        for role, files in _inputs(study, data).items()
    }


def inspect(study: Study, data: HitData, known: Mapping[str, str]) -> dict[str, int]:
    """The events in each role. It opens every file, and reads the first hits of each role."""
    events, every = {}, []
    for role, inputs in _inputs(study, data).items():
        with blaming(study, f"data.{role}"):
            files = [each.open() for each in inputs]
            next(files[0].chunks(), None)
        events[role] = sum(len(file.events) for file in files)
        if not events[role]:
            raise refusal(study, f"data.{role}", f"{files[0].location} holds no events.")
        every += files
    _check_truth(study, data, known, every)
    _check_origins(study, data, every)
    for file in every:
        if not all(map(np.array_equal, file.geometry, every[0].geometry)):
            cause = f"{every[0].location} and {file.location} store different PMT positions."
            raise refusal(study, "data.geometry", cause)
    return events


def _check_truth(
    study: Study, data: HitData, known: Mapping[str, str], files: list["HitFile"]
) -> None:
    target = None if data.signal else data.target
    texts = {"data.target": target, "data.weight": data.weight, "data.select": data.select}
    texts |= {
        "baseline": study.baseline,
        "data.fiducial_radius_m": "true_r" if data.fiducial_radius_m else None,
    }
    for key, text in texts.items():
        with blaming(study, key):
            used = set(columns_of(parse(text, known))) & set(TRUTH_COLUMNS) if text else set()
        for file in files:
            if lacking := sorted(used - file.events.truth.keys()):
                way_out = ", or set this key to null" if key == "data.fiducial_radius_m" else ""
                raise refusal(
                    study,
                    key,
                    f"needs {lacking[0]}, but {file.location} has no such truth. Name a file of "
                    f"truth under `data.truth`, or its columns under `data.layout`{way_out}.",
                )


def _check_origins(study: Study, data: HitData, files: list["HitFile"]) -> None:
    """Files from `junoopt simulate` say which events they hold, and with what electronics."""
    holders: dict[tuple[int, float], Location] = {}
    for file in files:
        for origin in file.origins:
            if twice := [name for name in data.electronics.split("+") if getattr(origin, name, 0)]:
                cause = f"{file.location} was simulated with {' and '.join(twice)} already."
                advice = "Leave this key out, or simulate with --electronics none."
                raise refusal(study, "data.electronics", f"{cause} {advice}")
            if other := holders.get((origin.seed, origin.energy)):
                cause = f"{other} and {file.location} share events: both have seed {origin.seed}."
                raise refusal(study, "data", f"{cause} Simulate each with a --seed of its own.")
            holders[origin.seed, origin.energy] = file.location


def _inputs(study: Study, data: HitData) -> dict[str, list[Inputs]]:
    hits = files_by_role(study)
    count = sum(map(len, hits.values()))
    with blaming(study, "data.truth"):
        truth = expand(data.truth or [], study.file.parent)
    with blaming(study, "data.geometry"):
        geometries = expand([data.geometry] if data.geometry else [], study.file.parent)
    if len(geometries) > 1:
        raise refusal(study, "data.geometry", f"matches {len(geometries)} files, not one.")
    if truth and len(truth) != count:
        cause = f"give one file for each hit file, in the order of {' and then '.join(hits)}"
        raise refusal(study, "data.truth", f"{cause}: there are {len(truth)} for {count}.")
    truths, positions, keys = iter(truth), next(iter(geometries), None), tuple(layout(data).items())
    return {
        role: [Inputs(location, next(truths, None), positions, keys) for location in locations]
        for role, locations in hits.items()
    }


def _signature(location: Location) -> tuple[int, ...]:
    status = location.path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=2**14)
def _open(inputs: Inputs, signatures: tuple) -> "HitFile":
    """Each file is opened once in a process, unless it changes."""
    from junoopt.juno.hitfiles.reader import open_hit_file

    keys, given = dict(inputs.layout), None
    if inputs.geometry:
        given = _read_geometry(inputs.geometry, keys.get("geometry_unit"), signatures[-1])
    return open_hit_file(inputs.hits, given, inputs.truth, keys)


@lru_cache(maxsize=4)
def _read_geometry(location: Location, unit: str | None, signature: tuple) -> Geometry:
    from junoopt.juno.hitfiles.positions import read_geometry

    return read_geometry(location, unit)
