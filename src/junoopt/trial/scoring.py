"""From samples and their predictions to their assessment."""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Dataset, Sample, each_target
from junoopt.data.formulas import StudyFormulas
from junoopt.metrics.quantity import Quantity
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import BLOCKS, bin_numbers, effective_events
from junoopt.metrics.yields import ExpectedYields
from junoopt.spec import Study
from junoopt.spec.scoring import Yields
from junoopt.tasks.task import Assessment


def assess(
    study: Study,
    dataset: Dataset,
    samples: dict[str, Sample],
    predictions: dict[str, np.ndarray],
    is_baseline: bool = False,
) -> tuple[dict[str, Scored], Assessment]:
    """For each role of `predictions`, the events that have one; and how good they are."""
    notes = [
        f"{missing:,} of {len(prediction):,} {role} events have no prediction, "
        "and are left out of the scores."
        for role, prediction in predictions.items()
        if role != "train" and (missing := (~has_prediction(prediction)).sum())
    ]
    scored = scored_roles(study, dataset, samples, predictions)
    events = {role: replace(each, is_baseline=is_baseline) for role, each in scored.items()}
    assessment = study.task_kind.assess(study, events)
    assessment.notes[:0] = notes
    return events, assessment


def scored_roles(
    study: Study, dataset: Dataset, samples: dict[str, Sample], predictions: dict[str, np.ndarray]
) -> dict[str, Scored]:
    quantities = []
    if dataset.targets and not dataset.classes:
        values = each_target(np.concatenate([sample.target for sample in samples.values()]))
        pairs = zip(dataset.targets.items(), values, strict=True)
        quantities = [Quantity.of(*target, own) for target, own in pairs]
    quantity = quantities[0] if len(quantities) == 1 else Quantity()
    return {
        role: replace(
            scored_events(study, dataset, samples[role], prediction),
            quantity=quantity,
            quantities=quantities,
        )
        for role, prediction in predictions.items()
    }


def has_prediction(prediction: np.ndarray) -> np.ndarray:
    return np.isfinite(prediction).all(axis=tuple(range(1, prediction.ndim)))


def effective_counts(sample: Sample, classes: list[str]) -> dict[str, float]:
    weights = {name: sample.weight[sample.target == place] for place, name in enumerate(classes)}
    return {
        name: effective_events(own) for name, own in (weights or {"all": sample.weight}).items()
    }


def frozen_events(
    formulas: StudyFormulas,
    sample: Sample,
    prediction: np.ndarray,
    is_relative: bool | list[bool] | None,
) -> Scored:
    """For a `Scorecard`. `is_relative` is the model's study's, as these events may span little."""
    assert sample.identity is not None
    study, group = formulas.study, (sample.identity.group % BLOCKS).astype(np.intp)
    events = _events(study, study.classes, sample, prediction, group)
    if study.classes or not len(sample):
        return events
    labels = next(iter(formulas.samples.values())).labels
    quantities = list(map(Quantity.of, study.data.targets, labels, each_target(sample.target)))
    if is_relative is not None:
        known = zip(quantities, np.broadcast_to(is_relative, len(labels)).tolist(), strict=True)
        quantities = [replace(quantity, is_relative=it) for quantity, it in known]
    return replace(
        events, quantity=Quantity() if labels[1:] else quantities[0], quantities=quantities
    )


def _events(
    study: Study, classes: list[str], sample: Sample, prediction: np.ndarray, group: np.ndarray
) -> Scored:
    """Those that have a prediction and a weight."""
    range_number = np.zeros(len(sample), np.intp)
    for variable, edges in (study.model.ranges or {}).items():
        range_number = bin_numbers(np.array(edges, np.float32), sample.inputs[variable])
    point, quantiles = _without_quantiles(study, sample, np.asarray(prediction, np.float64))
    events = Scored(
        sample.target,
        point,
        sample.weight,
        group,
        range_number,
        sample.spectators,
        classes=classes,
        signal=(study.yields or Yields()).signal_among(classes),
        quantiles=quantiles,
    )
    counts = has_prediction(prediction) & (sample.weight != 0)
    return events if counts.all() else events.take(np.flatnonzero(counts))


def _without_quantiles(
    study: Study, sample: Sample, outputs: np.ndarray
) -> tuple[np.ndarray, dict[float, np.ndarray]]:
    """They follow the predictions, target by target. A baseline has none."""
    shares, shape = study.model.quantiles, sample.target.shape
    if not shares or outputs.shape == shape:
        return outputs, {}
    point, rest = np.split(outputs, [len(each_target(sample.target))], axis=1)
    rest = rest.reshape(*shape, len(shares))
    return point.reshape(shape), {share: rest[..., place] for place, share in enumerate(shares)}


def scored_events(study: Study, dataset: Dataset, sample: Sample, prediction: np.ndarray) -> Scored:
    events = _events(study, dataset.classes, sample, prediction, sample.group_numbers())
    if study.yields is None and not study.metric.needs_yields:
        return events
    yields = study.yields or Yields()
    ranges = max(map(len, (study.model.ranges or {}).values()), default=1)
    shape = len(dataset.classes), ranges
    cell = events.target.astype(np.intp) * ranges + events.range_number
    weights = np.bincount(cell, events.weight, np.prod(shape)).reshape(shape)
    # The summed weights include events outside every range, which can pass no cut.
    summed = [
        total * weights[place].sum() / sample.weight[sample.target == place].sum()
        for place, total in enumerate(dataset.class_weights)
    ]
    return replace(events, yields=ExpectedYields.of(yields, dataset.classes, weights, summed))
