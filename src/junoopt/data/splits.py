"""Which events train, validate and test. A group's rows all get the same role."""

import numpy as np

from junoopt.data.collecting import TO_SPLIT, Events
from junoopt.data.dataset import ROLES, Sample
from junoopt.spec.data import DataSettings, FileData

TRAIN, VALIDATION, TEST = range(len(ROLES))
LEFT_OUT = len(ROLES)


def assign_roles(
    events: Events, leaders: np.ndarray, data: DataSettings, by_class: bool
) -> np.ndarray:
    """Each row's place in ROLES. It is LEFT_OUT if its group also lies in held-out files."""
    roles = events.role.copy()
    if (leaders != np.arange(len(leaders))).any():
        np.maximum.at(roles, leaders, events.role)
    given = {sample.role for sample in data.all_samples().values()}
    order = np.flatnonzero((leaders == np.arange(len(leaders))) & (roles == TO_SPLIT))
    order = order[np.argsort(events.random[order])]
    roles[order] = TRAIN
    if isinstance(data, FileData):
        strata = _strata(events, leaders, by_class)
        if "test" not in given:
            if data.split == "random":
                is_test = _places(strata[order]) < data.test_fraction
            else:
                is_test = _is_odd(events, leaders)[order]
            roles[order[is_test]], order = TEST, order[~is_test]
        if "validation" not in given:
            roles[order[_places(strata[order]) < data.validation_fraction]] = VALIDATION
    is_overruled = np.zeros(len(roles), bool)
    for role in (VALIDATION, TEST):
        is_held_out = np.zeros(len(roles), bool)
        is_held_out[leaders[events.role == role]] = True
        is_overruled |= is_held_out[leaders] & (events.role < role)
    return np.where(is_overruled, LEFT_OUT, roles[leaders])


def first_events(sample: Sample, count: int, by_class: bool) -> Sample:
    """This many events at random, in their own order. Fewer are always a subset of more."""
    if count >= len(sample):
        return sample
    order = np.argsort(sample.group_numbers(), kind="stable")
    classes = sample.target[order] if by_class else np.zeros(len(order))
    return sample.take(np.sort(order[np.argsort(_places(classes), kind="stable")][:count]))


def _is_odd(events: Events, leaders: np.ndarray) -> np.ndarray:
    """Groups of several rows take turns, since all their first rows could be even."""
    is_odd = events.is_odd.copy()
    groups = np.flatnonzero(np.bincount(leaders) > 1)
    is_odd[groups] = np.arange(len(groups)) % 2 == 1
    return is_odd


def _strata(events: Events, leaders: np.ndarray, by_class: bool) -> np.ndarray:
    """At each group's first row, a bit for each sample and class that the group has rows of."""
    kinds = events.sample.astype(np.uint64)
    if by_class:
        classes = events.target.astype(np.uint64)
        kinds = kinds * (classes.max(initial=0) + np.uint64(1)) + classes
    strata = np.uint64(1) << kinds % np.uint64(64)
    followers = np.flatnonzero(leaders != np.arange(len(leaders)))
    np.bitwise_or.at(strata, leaders[followers], strata[followers])
    return strata


def _places(strata: np.ndarray) -> np.ndarray:
    """How far into its own stratum each comes, between 0 and 1."""
    places = np.empty(len(strata))
    for stratum in np.unique(strata):
        count = np.count_nonzero(members := strata == stratum)
        places[members] = (np.arange(count) + 0.5) / count
    return places
