"""What the study loop asks of its data, for all three sources. Importing this is cheap."""

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

from junoopt.data.building import build_dataset
from junoopt.data.dataset import Dataset
from junoopt.data.events import Collector, Piece
from junoopt.data.recipe import Recipe, make_recipe
from junoopt.data.roles import files_by_role, refuse_shared_files
from junoopt.data.table_source import TableSource
from junoopt.io.parallel import OrderedMap, Progress, in_turn
from junoopt.io.table import CHUNK_ROWS
from junoopt.spec.data import TableData
from junoopt.spec.study import Study

if TYPE_CHECKING:
    from junoopt.data.cache import Cache

VERSION = "1"


class Overview(NamedTuple):
    features: list[str]
    events: dict[str, int]
    """By role, as far as is known without reading large files."""


def input_files(study: Study) -> list[Path]:
    """Every file whose content matters."""
    if not isinstance(study.data, TableData):
        return _juno().input_files(study)
    locations = (location for role in files_by_role(study).values() for location in role)
    return list(dict.fromkeys(location.path for location in locations))


def code_version(study: Study) -> str:
    return VERSION


def dataset_key(study: Study) -> str:
    """Equal for studies with the same Dataset, as long as their files are left alone."""
    settings = study.model_dump(mode="json", include={"task", "seed", "features", "data"})
    del settings["data"]["folds"]
    folder = str(study.file.parent.resolve())
    text = json.dumps([settings, study.extra_inputs, folder], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def inspect(study: Study) -> Overview:
    """A quick look, which raises an InputError for what names, headers and first rows reveal."""
    refuse_shared_files(study)
    if isinstance(study.data, TableData):
        source = TableSource(study)
        return Overview(source.recipe.features, source.check())
    return Overview(_juno_recipe(study).features, _juno().inspect(study))


def prepare(
    studies: list[Study], cache: "Cache", ordered_map: OrderedMap, progress: Progress
) -> None:
    """Put the features of all these studies in the cache. Tables need nothing."""
    if with_hits := [study for study in studies if not isinstance(study.data, TableData)]:
        _juno().prepare(with_hits, cache, ordered_map, progress)


def load_dataset(study: Study, cache: "Cache", ordered_map: OrderedMap = in_turn) -> Dataset:
    """The study's events, cut and split. JUNO data must have been prepared."""
    refuse_shared_files(study)
    if isinstance(study.data, TableData):
        return TableSource(study, ordered_map).load()
    recipe, tables = _juno_recipe(study), _juno().load(study, cache)
    marker = "AccumCharge" if "AccumCharge" in _juno().feature_names(study) else "nHits"

    def pieces(role: str) -> Iterator[Piece]:
        table = tables[role]
        for start in range(0, len(table[marker]), CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            columns = {name: table[name][rows] for name in (marker, *recipe.kinds)}
            yield Piece(role, columns, f"the {role} events", len(table[marker]))

    collector = Collector(study, recipe, marker)
    collector.counts.update(_juno().counts(study, cache))
    return build_dataset(collector, pieces, _juno().hit_settings(study))


def _juno_recipe(study: Study) -> Recipe:
    juno = _juno()
    entries = juno.feature_names(study) if isinstance(study.features, str) else study.features
    return make_recipe(study, list(entries), juno.known_columns(study), juno.TRUTH_COLUMNS)


def _juno() -> ModuleType:
    from junoopt.juno.sources import juno_tables

    return juno_tables
