"""Features that are the answer in disguise."""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample, each_target
from junoopt.data.formulas import StudyFormulas
from junoopt.data.refusals import refusal

FEWEST_EVENTS = 10
FEWEST_FOR_AN_ORDER = 100
"""With fewer events, a merely precise feature could put them all in order."""
EVENTS_COMPARED = 2000
FEWEST_OF_A_CLASS = 30
MOST_STRAYS = 0.002
"""The share of events that may lie among another class, in a column that still gives it away."""


def refuse_giveaways(formulas: StudyFormulas, sample: Sample) -> None:
    """A function of the target; or, among what patterns matched, one that tells a class apart."""
    for target in each_target(sample.target):
        _refuse_giveaways_of(formulas, replace(sample, target=target))


def _refuse_giveaways_of(formulas: StudyFormulas, sample: Sample) -> None:
    study = formulas.study
    if len(sample) < FEWEST_EVENTS or np.ptp(sample.target) == 0:
        return
    rows = _spread_rows(sample.target, bool(study.classes))
    matched = {name: text for text, names in formulas.patterns.items() for name in names}
    with np.errstate(over="ignore"):
        target = sample.target[rows].astype(np.float32)
    for name, key in formulas.seen_by_model.items():
        values = sample.inputs[name][rows]
        cause = None
        if _is_renamed_class(values, target) if study.classes else _is_function(values, target):
            cause = f"'{name}' is the target under another name or scale, so a model cannot use it."
        elif study.classes and name in matched:
            for place, label in enumerate(study.classes):
                if _tells_apart(values, target == place):
                    cause = (
                        f"'{name}' alone tells {label} from the rest, as a weight or truth does."
                    )
        if cause and name in matched:
            cause += f' The pattern {matched[name]} matched it. Add "!{name}" to leave it out.'
        if cause:
            raise refusal(study, key, cause)


def _spread_rows(target: np.ndarray, by_class: bool) -> np.ndarray:
    """Evenly spaced ones, of each class alike, since a rare class must be seen too."""
    classes = [target == label for label in np.unique(target)] if by_class else [target == target]
    every = (np.flatnonzero(members) for members in classes)
    return np.concatenate([rows[:: -(-len(rows) // EVENTS_COMPARED)] for rows in every])


def _is_renamed_class(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether each class has one value, which is its own."""
    _, first, place = np.unique(target, return_index=True, return_inverse=True)
    is_own = len(np.unique(values[first])) == len(first)
    return is_own and np.array_equal(values, values[first][place], equal_nan=True)


def _is_function(values: np.ndarray, target: np.ndarray) -> bool:
    """Whether it only rises, or only falls, with the target, and takes about as many values."""
    if len(target) < FEWEST_FOR_AN_ORDER:
        return np.array_equal(values, target)
    order = np.lexsort((values, target))
    rises, steps = np.diff(target[order]) > 0, np.diff(values[order])
    # Targets that float32 makes equal may still differ in the feature, by its rounding.
    is_tied = np.abs(steps) <= 1e-5 * np.abs(values[order][1:])
    is_monotonic = (is_tied | (steps > 0)).all() or (is_tied | (steps < 0)).all()
    follows = np.count_nonzero(steps[rises]) >= 0.9 * rises.sum() and is_tied[~rises].all()
    return bool(is_monotonic and follows and rises.any())


def _tells_apart(values: np.ndarray, members: np.ndarray) -> bool:
    """Whether a few intervals of the values hold the members, and nobody else."""
    fewer = min(members.sum(), (~members).sum())
    if fewer < FEWEST_OF_A_CLASS:
        return False
    place = np.unique(values, return_inverse=True)[1]
    inside, outside = (np.bincount(place, each) for each in (members, ~members))
    changes = np.count_nonzero(np.diff(inside > outside))
    # Each stray among the other class makes two changes, or shares a value with it.
    strays = np.minimum(inside, outside).sum() + max(changes - FEWEST_OF_A_CLASS / 3, 0) / 2
    is_few_values = len(inside) < fewer / 10 and not np.minimum(inside, outside).any()
    return bool(is_few_values or strays <= MOST_STRAYS * fewer)
