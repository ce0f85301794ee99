"""Hit files straight to features, without the cache: for the commands `features` and `predict`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

import numpy as np

from junoopt.data.maps import unpacked
from junoopt.errors import InputError
from junoopt.io.parallel import OrderedMap, Progress
from junoopt.io.paths import Location, expand
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hitfiles.layouts import Layout, NoLayoutFits, open_hits
from junoopt.juno.hitfiles.positions import read_geometry
from junoopt.juno.hitfiles.reader import HitFile, open_hit_file
from junoopt.juno.hits import Geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.sources.blocks import (
    FACTS,
    LEFT_OUT,
    TRUTH_COLUMNS,
    HitBatch,
    compute_block,
)

HIT_KEYS = ("pmt", "time", "charge", "event", "time_unit")
"""The layout's keys that say nothing of truth or geometry."""


@dataclass(frozen=True)
class FileBlock:
    part: HitFile
    start: int
    stop: int
    sample: EventSample

    @property
    def geometry(self) -> Geometry:
        return self.part.geometry

    def chunks(self) -> Iterator[HitBatch]:
        for first, hits, left_out in self.part.chunks():
            place = slice(first, first + hits.events)
            facts = {name: values[place] for name, values in self.part.events.truth.items()}
            facts.update(zip(LEFT_OUT, left_out, strict=True))
            yield HitBatch(place, hits, facts, self.sample, self.start + first)


def file_blocks(file: HitFile, sample: EventSample) -> list[FileBlock]:
    return [FileBlock(file.part(start, stop), start, stop, sample) for start, stop in file.spans()]


def geometry_from(name: str | Path, folder: Path, layout: Layout) -> Geometry:
    location, *others = expand([str(name)], folder)
    if others:
        raise InputError(f"{name}: matches {len(others) + 1} files, but there is one geometry.")
    return read_geometry(location, layout.get("geometry_unit"))


def holds_hits(location: Location, settings: HitSettings) -> bool:
    """Whether the file has PMT ids and times, in a known layout or that of the settings."""
    for layout in (_hit_keys(settings), {}):
        try:
            open_hits(location, layout)[0].close()
        except NoLayoutFits:
            continue
        return True
    return False


def open_hit_files(
    locations: Sequence[Location],
    settings: HitSettings,
    geometry: str | Path | None = None,
    truth: Sequence[Location] = (),
    layout: Layout | None = None,
) -> list[HitFile]:
    """The settings' geometry and layout serve where the caller and the files give none."""
    if truth and len(truth) != len(locations):
        raise InputError(
            f"Give one truth file for each hit file, in the same order: "
            f"there are {len(truth)} for {len(locations)}."
        )
    given = geometry_from(geometry, Path(), layout or {}) if geometry else None

    def opened(location: Location, its_truth: Location | None) -> HitFile:
        if settings.layout and not layout:
            with suppress(InputError):  # this file may lack the training files' truth
                return open_hit_file(location, given, its_truth, settings.layout, settings.geometry)
            with suppress(NoLayoutFits):  # or be in a known layout
                keys = _hit_keys(settings)
                return open_hit_file(location, given, its_truth, keys, settings.geometry)
        return open_hit_file(location, given, its_truth, layout, settings.geometry)

    return [opened(*pair) for pair in zip_longest(locations, truth)]


def feature_chunks(
    files: Sequence[HitFile],
    settings: HitSettings,
    ordered_map: OrderedMap,
    *,
    counts: Counter[str] | None = None,
    progress: Progress | None = None,
    maps: bool = False,
) -> Iterator[dict[str, np.ndarray]]:
    """A row for each event, in order, of hits as recorded. `counts` gathers what was left out.

    The columns are `file_index` if there are several files, `event_id`, the features, and the
    truth that any of the files has. With `maps`, those of the settings follow the features.
    """
    known_truth = [name for name in TRUTH_COLUMNS if any(name in f.events.truth for f in files)]
    unused = EventSample(0, "no electronics")
    blocks = [(at, block) for at, file in enumerate(files) for block in file_blocks(file, unused)]
    variants = [settings.variant, *settings.map_variants * maps]
    feature_set = variants[0].feature_set
    results = ordered_map(compute_block, ((block, variants) for _, block in blocks))
    done, total = 0, sum(len(file.events) for file in files)
    for (facts, [features, *mapped]), (index, block) in zip(results, blocks, strict=True):
        ids = block.part.events.ids
        done += len(ids)
        columns = dict(zip(feature_set.names, features, strict=True))
        if progress:
            progress(done, total)
        if counts is not None:
            found = {name: int(facts[FACTS.index(name)].sum()) for name in LEFT_OUT}
            found |= feature_set.count_faults(columns)
            counts.update({name: count for name, count in found.items() if count})
        columns |= {name: unpacked(it) for name, (it,) in zip(settings.maps, mapped, strict=False)}
        yield {
            **({"file_index": np.full(len(ids), index, np.int32)} if len(files) > 1 else {}),
            "event_id": ids,
            **columns,
            **{name: facts[FACTS.index(name)] for name in known_truth},
        }


def _hit_keys(settings: HitSettings) -> Layout:
    return {key: name for key, name in settings.layout.items() if key in HIT_KEYS}
