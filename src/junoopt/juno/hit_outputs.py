"""The work of the commands `simulate` and `features`."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.data import provenance
from junoopt.errors import InputError
from junoopt.io.atomic import refuse_overwriting
from junoopt.io.parallel import Progress, in_threads
from junoopt.io.paths import expand, format_of
from junoopt.io.writers import write_table
from junoopt.juno.detector import Detector, Response, response_of
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_features import feature_chunks, open_hit_files
from junoopt.juno.hit_settings import HitSettings, electronics_of
from junoopt.juno.hitfiles.layouts import Layout
from junoopt.juno.hitfiles.stored import Origin
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics

FILE_SAMPLE = "file"
"""Not a study's own sample, so that a written file can test a model trained on the simulation."""
BASKET_EVENTS = 64
BASKET_MEV = 700
"""Bright events come in smaller baskets, which bounds the memory."""


def write_simulation(
    path: Path,
    events: int,
    sample: EventSample,
    electronics: Electronics,
    progress: Progress,
    detector: Detector | None = None,
) -> None:
    from junoopt.juno.hitfiles.writer import write_hit_file

    if path.suffix.lower() != ".root":
        raise InputError(f"{path}: the name should end in .root.")

    response = None
    if detector is not None:
        file = expand([detector.efficiency_file], Path())[0] if detector.efficiency_file else None
        response = response_of(detector, builtin_geometry(), file, can_gain_light=True)

    def chunks() -> Iterator[dict[str, Any]]:
        step = int(max(1, min(BASKET_EVENTS, BASKET_MEV / (sample.energy or 1))))
        tasks = (
            (sample, electronics, response, at, min(at + step, events))
            for at in range(0, events, step)
        )
        for chunk in in_threads()(_simulate_branches, tasks):
            yield chunk
            progress(int(chunk["evtID"][-1]) + 1, events)

    origin = Origin(sample.seed, sample.energy or 0.0, "tts" in electronics, "dn" in electronics)
    write_hit_file(path, chunks(), origin, builtin_geometry())


def _simulate_branches(
    sample: EventSample, electronics: Electronics, response: Response | None, start: int, stop: int
) -> dict[str, Any]:
    from junoopt.juno.hitfiles.writer import to_branches
    from junoopt.juno.response import record
    from junoopt.juno.simulation import further_light, simulate

    geometry = builtin_geometry()
    hits, truth = simulate(sample, start, stop)
    further = partial(further_light, sample, start, stop)
    hits = record(hits, len(geometry.ids), electronics, response, sample, start, further)
    is_counted = not (response and response.settings.charge_spread)
    return to_branches(hits, truth, geometry, start, is_counted)


def write_features(
    output: Path,
    hits: list[str],
    settings: HitSettings,
    geometry: str | None,
    truth: list[str],
    layout: Layout,
    progress: Progress,
) -> tuple[int, Counter[str]]:
    """The number of events, and the counts of what was left out."""
    locations, truths = expand(hits, Path()), expand(truth, Path())
    inputs = [*locations, *truths, *expand([geometry] if geometry else [], Path())]
    refuse_overwriting(output, [source.local for source in inputs])
    files = open_hit_files(locations, settings, geometry, truths, layout)
    made_with = replace(settings, electronics=electronics_of(files)).feature_settings()
    counts: Counter[str] = Counter()
    chunks: Iterator[dict[str, Any]] = feature_chunks(
        files, settings, in_threads(), counts=counts, progress=progress
    )
    if format_of(output) == "text":
        text = json.dumps(made_with, separators=(",", ":"))
        chunks = (
            it | {provenance.KEY: np.full(len(it["event_id"]), text, object)} for it in chunks
        )
    return write_table(output, chunks, metadata={provenance.KEY: made_with}), counts
