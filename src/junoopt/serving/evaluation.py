"""Scoring a frozen model on tables or hit files that have the truth."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.data.building import balanced
from junoopt.data.formulas import StudyFormulas
from junoopt.data.groups import group_leaders
from junoopt.data.paired_events import as_sample, gather, own_numbers
from junoopt.errors import InputError
from junoopt.io.parallel import Progress
from junoopt.io.paths import Location
from junoopt.serving.inputs import Files, locate
from junoopt.serving.loading import explaining
from junoopt.serving.model import Model, load_model
from junoopt.serving.own_outputs import SEEN
from junoopt.serving.predicted_rows import PredictedRows, Reading, own_column
from junoopt.serving.scoring_study import BARE, scoring_study, truth_of
from junoopt.trial.scorecard import Scorecard
from junoopt.trial.scoring import frozen_events, has_prediction
from junoopt.trial.stress import NO_PREDICTION

LEFT_OUT = (
    "rows left out as the model was trained on them",
    "rows left out as they helped to choose the model",
)


def evaluate(
    model: str | Path | Model,
    inputs: Any,
    *,
    target: str | Sequence[str] | None = None,
    classes: Mapping[str, Any] | None = None,
    select: str | None = None,
    weight: str | None = None,
    columns: list[str] | None = None,
    geometry: str | Path | None = None,
    layout: Mapping[str, str] | None = None,
    truth: Files = (),
    join: Files = (),
    on: Sequence[str] = (),
    join_name: str | None = None,
    workspace: str | Path | None = None,
    progress: Progress = lambda done, total: None,
) -> dict[str, Any]:
    """Score a model as `junoopt evaluate` does, and return what `--json` prints.

    Args:
        model: A study's name, a `models:/` URI, a model's folder, an export, or a loaded model.
        inputs: A path, a glob, a list of them, or a table in memory. A dict of these, by the
            names of the study's samples, gives each its sample's class, cut and weight.
        target: In place of the study's; so are `select` and `weight`.
        classes: The target's value for each of the model's classes.
        columns: The names for text files without a header.
        geometry: PMT positions for hit files, which `layout` and `truth` describe too.
        join: Files with further columns, joined by `on` and prefixed by `join_name`.
        workspace: The folder with mlflow.db.

    Raises:
        InputError: An argument or an input is bad, or no event is left to score.
    """
    loaded = model if isinstance(model, Model) else load_model(model, workspace)
    name = "the model" if isinstance(model, Model) else str(model)
    known = truth_of(loaded.predictor)
    skipped: list[Location] = []
    files = _by_sample(inputs, known["samples"], skipped)
    given = {"target": target, "classes": classes, "select": select, "weight": weight}
    study, files = scoring_study(name, loaded.predictor, files, given)
    reading = Reading(columns, geometry, layout, locate(truth), locate(join), on, join_name)
    source = PredictedRows(study, loaded, files, reading, progress)
    for sample_name in files:
        source.columns(sample_name)  # a file's own faults are not the study's
    try:
        formulas = StudyFormulas(source)
    except InputError as error:
        raise InputError(f"{error} --target, --select and --weight replace the study's.") from None
    with explaining():
        collector, events = gather(formulas, list(files))

    counts = source.counts + collector.counts
    counts["files left out, as they lack the tree"] = len(skipped)
    seen = [events.spectators[own_column(mark)] for mark in SEEN]
    counts.update({what: int(marks.sum()) for what, marks in zip(LEFT_OUT, seen, strict=True)})
    groups = own_numbers(events)[group_leaders(collector, events)]
    sample = as_sample(events, groups).take(np.flatnonzero(~np.any(seen, axis=0)))
    outputs = np.column_stack([sample.spectators[own_column(each)] for each in loaded.outputs])
    counts[NO_PREDICTION] = int(np.count_nonzero(~has_prediction(outputs)))
    if not (has_prediction(outputs) & (sample.weight != 0)).any():
        raise _nothing_left(files, +counts)
    prediction = outputs if loaded.outputs[1:] else outputs[:, 0]
    sample = balanced(sample) if study.data.balance else sample
    scored = frozen_events(formulas, sample, prediction, known["is_relative"])
    if known["signal"]:
        scored = replace(scored, signal=study.classes.index(known["signal"]))
    card = Scorecard(study, scored, known["scores"], known["cut"])
    measured = card.measured(card.draws(scored))
    return {
        "model": name,
        "events": len(scored),
        **measured,
        "headings": [it for it in card.headings() if measured["scores"][it["name"]] is not None],
        "cut": known["cut"],
        "counts": dict(+counts),
        "notes": source.notes,
    }


def _by_sample(
    inputs: Any, samples: Mapping[str, Any], skipped: list[Location]
) -> dict[str, list[Location]]:
    """On the command line, `NAME=FILE` names a sample."""
    from junoopt.io import memory

    is_named = isinstance(inputs, Mapping) and inputs.keys() <= samples.keys()
    entries = [
        (sample, entry)
        for sample, own in (inputs.items() if is_named else [(BARE, inputs)])
        for entry in (own if isinstance(own, list | tuple) else [own])
    ]
    files: dict[str, list[Location]] = {}
    for number, (sample, entry) in enumerate(entries, 1):
        if not isinstance(entry, str | os.PathLike):
            found = [memory.locate(entry, f"table {number}" if entries[1:] else "the table")]
        elif (named := os.fspath(entry).partition("="))[1] and named[0] in samples:
            sample, found = named[0], locate(named[2], skipped)
        else:
            found = locate(os.fspath(entry), skipped)
        files.setdefault(sample, []).extend(found)
    if not files:
        raise InputError("evaluate: give at least one input.")
    return files


def _nothing_left(files: Mapping[str, list[Location]], counts: Counter[str]) -> InputError:
    causes = "".join(f" {count:,} {what}." for what, count in counts.items())
    return InputError(f"{next(iter(files.values()))[0]}: no event is left to score.{causes}")
