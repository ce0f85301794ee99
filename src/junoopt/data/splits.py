"""Which events train, validate and test."""

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.data.events import Events
from junoopt.spec.data import FileData


def split(events: Events, data: FileData, by_class: bool) -> dict[str, Sample]:
    """Samples in the input's order. It empties `events` column by column, to hold only one copy."""
    order = np.argsort(events.lot)
    classes = events.sample.target.astype(np.int8) if by_class else np.zeros(len(order), np.int8)
    rows = {}
    if data.split == "even-odd":
        rows["test"], order = np.flatnonzero(events.is_odd), order[~events.is_odd[order]]
    elif data.test is None:
        rows["test"], order = _take_share(order, classes, data.test_fraction)
    rows["validation"], order = _take_share(order, classes, data.validation_fraction)
    if data.train_events is not None:
        order = order[np.argsort(_places(classes[order]), kind="stable")][: data.train_events]
    rows["train"] = order

    rows = {role: np.sort(chosen) for role, chosen in rows.items()}
    whole = events.sample
    samples = {role: Sample({}, whole.target[at], whole.weight[at]) for role, at in rows.items()}
    for name in list(whole.inputs):
        column = whole.inputs.pop(name)
        for role, chosen in rows.items():
            samples[role].inputs[name] = column.take(chosen)
    return samples


def _take_share(
    order: np.ndarray, classes: np.ndarray, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """The first rows of each class in this order, and the rest."""
    is_taken = _places(classes[order]) < share
    return order[is_taken], order[~is_taken]


def _places(classes: np.ndarray) -> np.ndarray:
    """How far into its own class each event comes, between 0 and 1."""
    places = np.empty(len(classes))
    for members in (classes == 0, classes == 1):
        count = int(members.sum())
        places[members] = (np.arange(count) + 0.5) / max(count, 1)
    return places
