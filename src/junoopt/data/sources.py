"""What a study asks of its data, whatever the source. Importing this is cheap."""

from dataclasses import dataclass
from itertools import groupby, islice

from junoopt.data.building import build_dataset, pattern_notes
from junoopt.data.cache import Cache, hash_json
from junoopt.data.collecting import Collector
from junoopt.data.computed import computed_chunks
from junoopt.data.dataset import ROLES, Dataset, Sample, SampleCounts
from junoopt.data.formulas import StudyFormulas
from junoopt.data.giveaways import refuse_giveaways
from junoopt.data.memory import refuse_too_large
from junoopt.data.source import Source, name_in_study
from junoopt.io.fingerprint import signature
from junoopt.io.parallel import OrderedMap, Progress, in_turn
from junoopt.plugins import SOURCES
from junoopt.spec.study import Study

VERSION = "1"
"""Of the way from a source's rows to a Dataset. Raise it when the same rows give another."""
SMALL_BYTES = 2**23
"""Input up to this size is always checked by loading it."""


@dataclass(frozen=True)
class Overview:
    features: list[str]
    events: dict[str, int]
    """By role; or by sample, as far as is known, where the rows were not read."""
    matched: dict[str, list[str]]
    """The features that each pattern brought."""
    notes: list[str]
    samples: list[SampleCounts]
    counts: dict[str, int]


def open_source(
    study: Study, cache: Cache | None = None, ordered_map: OrderedMap = in_turn
) -> Source:
    return SOURCES[study.data.source](study, cache, ordered_map)


def input_digests(study: Study, cache: Cache) -> dict[str, str]:
    """By the name that the study gives each file. From now on the file may not change."""
    files = open_source(study).input_files()
    return {name_in_study(study, file): cache.pinned_digest(file) for file in files}


def data_version(study: Study) -> str:
    return "/".join([VERSION, *open_source(study).versions()])


def dataset_key(study: Study) -> str:
    """Equal for studies with the same Dataset, as long as their files are left alone."""
    settings = study.model_dump(
        mode="json", include={"task", "seed", "features", "data", "baseline"}
    )
    settings["data"]["folds"] = bool(
        study.data.train_events and (study.data.folds or study.model.cross_apply)
    )
    rivals = [study.varied.get(path) for path in ("features", "data.feature_set")]
    folder = str(study.file.parent.resolve())
    inputs = [study.extra_inputs, study.model.map_name]
    return hash_json([settings, inputs, rivals, folder, id(study.attachments)])


def inspect(study: Study, whole: bool = False) -> Overview:
    """Raise an InputError for bad data. Unless `whole`, only the start of large files is read."""
    source = open_source(study)
    formulas = StudyFormulas(source)
    is_small = sum(signature(file).size for file in source.input_files()) <= SMALL_BYTES
    rows = {}
    if not (source.is_ready and is_small):
        for name in source.samples:
            stored = [c for c in formulas.columns(name) if c not in study.attachments.features]
            rows[name] = source.inspect(name, stored)
        uncut = [
            n for n, own in formulas.samples.items() if own.cuts.keys() <= source.cuts().keys()
        ]
        refuse_too_large(study, sum(rows[name] or 0 for name in uncut), len(formulas.inputs))
    if source.is_ready and (whole or is_small):
        dataset = build_dataset(formulas)
        events = {role: len(getattr(dataset, role)) for role in ROLES}
        found = dataset.notes, dataset.sample_counts, dataset.counts
        return Overview(formulas.features, events, formulas.patterns, *found)
    if source.is_ready:
        _check_first_rows(formulas)
    return Overview(
        formulas.features,
        {name: count for name, count in rows.items() if count is not None},
        formulas.patterns,
        pattern_notes(formulas),
        [SampleCounts(name, own.class_name, rows[name]) for name, own in source.samples.items()],
        dict(source.counts),
    )


def prepare(
    studies: list[Study], cache: Cache, ordered_map: OrderedMap, progress: Progress
) -> None:
    """Put what these studies need in the cache. Tables need nothing."""
    by_source = sorted(studies, key=lambda study: study.data.source)
    for name, own in groupby(by_source, lambda study: study.data.source):
        SOURCES[name].prepare(list(own), cache, ordered_map, progress)


def is_ready(study: Study) -> bool:
    """Whether its Dataset can be loaded with no `prepare`."""
    return SOURCES[study.data.source].is_ready


def load_dataset(study: Study, cache: Cache | None, ordered_map: OrderedMap = in_turn) -> Dataset:
    """The study's events, cut and split."""
    source = open_source(study, cache, ordered_map)
    source.refuse_changed_files()
    dataset = build_dataset(StudyFormulas(source))
    source.refuse_changed_files()
    return dataset


def _check_first_rows(formulas: StudyFormulas) -> None:
    samples = formulas.source.samples
    firsts = [
        (name, rows) for name in samples for rows in islice(computed_chunks(formulas, name), 1)
    ]
    if firsts:
        events = Collector(formulas).gather(firsts)
        if not formulas.study.classes:  # in a sorted file, the first rows say little of a label
            refuse_giveaways(formulas, Sample(events.inputs, events.target, events.weight))
