"""From any source's rows to a Dataset that is fit to learn from."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from junoopt.data.dataset import Dataset, Sample
from junoopt.data.events import Collector, Piece
from junoopt.data.recipe import Recipe, refusal
from junoopt.data.splits import split
from junoopt.runtime.expressions import columns_of
from junoopt.spec.data import FileData
from junoopt.spec.study import Study

FEWEST_EVENTS = {"train": 10, "validation": 2, "test": 2}
FEWEST_STEPS = 256
"""Fewer float32 values than this across a feature's range are coarser than the trees' bins."""
CLASS_NAMES = ("background", "signal")


def build_dataset(
    collector: Collector,
    pieces: Callable[[str], Iterator[Piece]],
    hit_settings: dict[str, Any] | None = None,
) -> Dataset:
    """`pieces` gives the rows of a role: train, validation, test, signal or background."""
    study, recipe = collector.study, collector.recipe
    data = study.data
    if isinstance(data, FileData):
        roles = ["signal", "background"] if data.signal else ["train"]
        events = collector.gather(chain.from_iterable(map(pieces, roles)))
        samples = split(events, data, by_class=study.task == "classification")
        del events
        if data.test:
            samples["test"] = collector.gather(pieces("test")).sample
    else:
        samples = {role: collector.gather(pieces(role)).sample for role in FEWEST_EVENTS}

    _check_sizes(collector, samples)
    _check_targets(study, samples)
    refuse_copies_of_target(study, recipe, samples["train"])
    _check_precision(collector, samples["train"])
    for sample in samples.values() if data.balance else ():
        half = sample.weight.sum() / 2
        for members in (sample.target == 0, sample.target == 1):
            sample.weight[members] *= half / sample.weight[members].sum()
    kinds = {name: recipe.kinds[name] for name in columns_of(*recipe.inputs.values())}
    return Dataset(
        recipe.features,
        recipe.inputs,
        kinds,
        **samples,
        counts=dict(collector.counts),
        hit_settings=hit_settings,
    )


def refuse_copies_of_target(study: Study, recipe: Recipe, sample: Sample) -> None:
    """A copy has the target's values or, for a label, one value for each class."""
    if len(sample) < FEWEST_EVENTS["train"] or np.ptp(sample.target) == 0:
        return
    with np.errstate(over="ignore"):
        target = sample.target.astype(np.float32)
    ends = [target.argmin(), target.argmax()]

    def is_copy(values: np.ndarray, rows: slice) -> bool:
        if study.task == "regression":
            return np.array_equal(values[rows], target[rows])
        low, high = values[ends]
        return low != high and np.array_equal(values[rows], np.where(target[rows], high, low))

    for name, key in recipe.seen_by_model.items():
        if all(is_copy(sample.inputs[name], slice(stop)) for stop in (100, None)):
            cause = f"'{name}' is the target under another name, so a model cannot use it."
            raise refusal(study, key, cause)


def _check_sizes(collector: Collector, samples: dict[str, Sample]) -> None:
    study, data = collector.study, collector.study.data
    if any(len(samples[role]) < fewest for role, fewest in FEWEST_EVENTS.items()):
        found = ", ".join(f"{len(samples[role]):,} {role}" for role in FEWEST_EVENTS)
        needed = ", ".join(map(str, FEWEST_EVENTS.values()))
        lost = [
            f" {n:,} {what}." for what, n in collector.counts.items() if what.startswith("rows")
        ]
        cause = f"too few events: {found}, where at least {needed} are needed.{''.join(lost)}"
        raise refusal(study, "data", cause)
    if isinstance(data, FileData) and (data.train_events or 0) > len(samples["train"]):
        raise refusal(
            study,
            "data.train_events",
            f"asks for {data.train_events:,}, but only {len(samples['train']):,} events "
            "are left after the cuts and the split.",
        )


def _check_targets(study: Study, samples: dict[str, Sample]) -> None:
    key = "data" if getattr(study.data, "signal", None) else "data.target"
    if study.task == "regression":
        if np.ptp(target := samples["train"].target) == 0:
            cause = f"is {target[0]:g} for every training event, so there is nothing to learn."
            raise refusal(study, key, cause)
    else:
        for label, name in enumerate(CLASS_NAMES):
            lacking = [role for role in FEWEST_EVENTS if label not in samples[role].target]
            if len(lacking) == len(samples):
                raise refusal(study, key, f"there is only one class: no event is {name}.")
            if lacking:
                cause = f"too few {name} events: the {lacking[0]} events have only one class."
                raise refusal(study, key, cause)
    for role, sample in samples.items():
        totals = {"events": sample.weight.sum()}
        if study.task == "classification":
            sums = np.bincount(sample.target.astype(np.int8), sample.weight)
            totals = {f"{name} events": sums[label] for label, name in enumerate(CLASS_NAMES)}
        for which, total in totals.items():
            if not 0 < total < np.inf:
                cause = f"the {role} {which} weigh {total:g} in all, but that must be positive."
                raise refusal(study, "data.weight", cause)


def _check_precision(collector: Collector, train: Sample) -> None:
    for name, key in collector.recipe.seen_by_model.items():
        if name in collector.rounded and not np.isnan(values := train.inputs[name]).all():
            low, high = np.nanmin(values), np.nanmax(values)
            if high - low < FEWEST_STEPS * np.spacing(max(-low, high)):
                raise refusal(
                    collector.study,
                    key,
                    f"the values of '{name}' differ only in their last digits, and trees see 7. "
                    f"Leave it out if it is an id or a time stamp, or use {name} - {low:.0f}.",
                )
