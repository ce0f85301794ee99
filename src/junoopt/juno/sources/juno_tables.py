"""Feature tables for the two JUNO sources: the simulation and hit files."""

from pathlib import Path
from typing import Any

import numpy as np

from junoopt.data.cache import Cache
from junoopt.io.parallel import OrderedMap, Progress
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.sources import recorded
from junoopt.juno.sources.blocks import FACTS, LEFT_OUT, TRUTH_COLUMNS, Variant
from junoopt.juno.sources.filling import Events, Need, fill
from junoopt.juno.sources.simulated import simulated_events
from junoopt.spec.data import HitData, SimulationData
from junoopt.spec.study import Study

__all__ = [
    "TRUTH_COLUMNS", "code_version", "counts", "feature_names", "hit_settings", "input_files",
    "inspect", "known_columns", "load", "prepare",
]  # fmt: skip

VERSION = "1"


def feature_names(study: Study) -> list[str]:
    return list(FEATURE_NAMES[_data(study).feature_set])


def known_columns(study: Study) -> dict[str, str]:
    """The features, then the truth. Truth that a file lacks is missing; `inspect` finds that."""
    return dict.fromkeys([*feature_names(study), *TRUTH_COLUMNS], "number")


def input_files(study: Study) -> list[Path]:
    data = _data(study)
    return recorded.input_files(study, data) if isinstance(data, HitData) else []


def code_version(study: Study) -> str:
    return VERSION


def inspect(study: Study) -> dict[str, int]:
    """The number of events in each role, after checking all that can be checked quickly."""
    data = _data(study)
    if isinstance(data, HitData):
        return recorded.inspect(study, data, known_columns(study))
    return {role: source.events for role, [source] in _simulated(study, data).items()}


def prepare(
    studies: list[Study], cache: Cache, ordered_map: OrderedMap, progress: Progress
) -> None:
    """Fill the cache with all that the studies need, in one pass over each sample or file."""
    distinct = {(study.file, study.seed, repr(study.data)): study for study in studies}.values()
    needs = [
        Need(source, variant, code_version(study), cache)
        for study in distinct
        for sources in _sources(study, cache).values()
        for source in sources
        for variant in (None, _variant(study))
    ]
    fill(needs, ordered_map, progress)


def load(study: Study, cache: Cache) -> dict[str, dict[str, np.ndarray]]:
    """For each role, every event's features and truth, memory-mapped; `prepare` comes first."""
    tables = {}
    for role, sources in _sources(study, cache).items():
        features, facts = (_read(study, cache, sources, kind) for kind in (_variant(study), None))
        columns = [*features, *facts[: len(TRUTH_COLUMNS)]]
        tables[role] = dict(zip(known_columns(study), columns, strict=True))
    return tables


def counts(study: Study, cache: Cache) -> dict[str, int]:
    """The hits that were left out of the features, by cause."""
    if not isinstance(study.data, HitData):
        return {}
    facts = [_read(study, cache, sources, None) for sources in _sources(study, cache).values()]
    totals = {
        name: sum(int(table[FACTS.index(name)].sum()) for table in facts) for name in LEFT_OUT
    }
    return {name: total for name, total in totals.items() if total}


def hit_settings(study: Study) -> dict[str, Any]:
    """What a model needs to turn raw hits into its features, as JSON."""
    data = _data(study)
    if isinstance(data, HitData):
        geometry, layout = recorded.geometry(study, data), recorded.layout(data)
    else:
        geometry, layout = builtin_geometry(), {}
    return HitSettings(float(data.window_ns), data.feature_set, geometry, layout).to_json()


def _read(study: Study, cache: Cache, sources: list[Events], variant: Variant | None) -> np.ndarray:
    """The sources' tables, end to end."""
    needs = [Need(source, variant, code_version(study), cache) for source in sources]
    parts = (need.table.read(need.source.events) for need in needs)
    if len(needs) == 1:
        return next(parts)
    name = f"{sources[0].name} and {len(sources) - 1} more"
    joined = needs[0].table_of([source.key for source in sources], name)
    events = sum(source.events for source in sources)
    if joined.gaps(events):
        joined.fill(events, parts)
    return joined.read(events)


def _sources(study: Study, cache: Cache) -> dict[str, list[Events]]:
    data = _data(study)
    if isinstance(data, HitData):
        return recorded.sources(study, data, cache, code_version(study))
    return _simulated(study, data)


def _simulated(study: Study, data: SimulationData) -> dict[str, list[Events]]:
    is_fixed = data.test_sample == "fixed"
    return {
        "train": [simulated_events(study.seed, "train", data.train_events)],
        "validation": [simulated_events(study.seed, "validation", data.validation_events)],
        "test": [simulated_events(study.seed, "test", data.test_events, is_fixed)],
    }


def _variant(study: Study) -> Variant:
    data = _data(study)
    return Variant(data.electronics, data.feature_set, float(data.window_ns))


def _data(study: Study) -> SimulationData | HitData:
    assert isinstance(study.data, SimulationData | HitData)
    return study.data
