"""Folds, the bootstrap and the comparison with a constant all go by groups."""

import numpy as np
import pytest
from made_up import assessed, events
from scipy.stats import spearmanr

from junoopt.errors import InputError
from junoopt.metrics.skill import skill
from junoopt.plugins import METRICS
from junoopt.trial.bootstrap import resampled_scores
from junoopt.trial.folds import deal_folds


def grouped(seed, size=600):
    random = np.random.default_rng(seed)
    group = random.integers(2**60, size=size // 3)[random.integers(size // 3, size=size)]
    return events(group % 5 == 0, np.zeros(size), group=group)[0]


@pytest.mark.parametrize("folds", [2, 5])
@pytest.mark.parametrize("by_class", [False, True])
def test_folds_share_no_group_and_hold_out_each_event_once(folds, by_class):
    pool = grouped(folds)
    dealt = list(deal_folds(pool, folds, by_class))
    assert sorted(np.concatenate([fold.held_out for fold in dealt])) == list(range(len(pool)))
    for fold in dealt:
        assert sorted(np.concatenate(fold)) == list(range(len(pool)))
        train, stopping, held_out = (set(pool.identity.group[rows]) for rows in fold)
        assert stopping and not (train & stopping or train & held_out or stopping & held_out)
    if by_class:
        signal = [
            len(set(pool.identity.group[f.held_out][pool.target[f.held_out] == 1])) for f in dealt
        ]
        assert np.ptp(signal) <= 1


def test_folds_are_blind_to_the_order_of_rows():
    pool = grouped(0)
    shuffled = pool.take(np.random.default_rng(0).permutation(len(pool)))
    for first, second in zip(deal_folds(pool, 3, True), deal_folds(shuffled, 3, True), strict=True):
        for own, other in zip(first, second, strict=True):
            assert set(pool.identity.row[own]) == set(shuffled.identity.row[other])


def test_too_few_groups_are_refused():
    pool = events(np.zeros(90), np.zeros(90), group=np.arange(90) % 9)[0]
    with pytest.raises(InputError, match="9 groups of events are too few for 5 folds"):
        list(deal_folds(pool, 5, False))


@pytest.mark.parametrize("copies", [1, 9])
def test_copies_of_an_event_do_not_shrink_errors(copies):
    random, rows = np.random.default_rng(0), np.arange(2000).repeat(copies)
    target, prediction = random.uniform(size=(2, 2000))
    scored = assessed(events(target[rows], prediction[rows], group=rows)).events["test"]
    resampled = resampled_scores(METRICS["mae"].scorer(scored), scored.weight, scored.group)
    assert np.std(resampled) == pytest.approx(np.sqrt(1 / 18 / 2000), rel=0.2)
    found = skill(scored, scored)
    assert found["correlation"] == pytest.approx(spearmanr(target, prediction).statistic)
    assert found["error"] == pytest.approx(1 / np.sqrt(2000), rel=0.05)


@pytest.mark.parametrize("classes", [[], ["background", "signal"], ["a", "b", "c"]])
def test_noise_and_constants_do_not_beat_a_constant_but_a_weak_model_does(classes):
    random = np.random.default_rng(0)

    def beats(knowledge, noise):
        def sample():
            level = random.integers(len(classes), size=500) if classes else random.normal(size=500)
            known = np.eye(3)[level] if len(classes) == 3 else level
            prediction = random.normal(knowledge * known, noise)
            weight = random.uniform(size=500) * np.where(level == 1, 1e-6, 1)
            if classes:
                return events(level, prediction, weight)
            return events(np.exp(5 * level), np.exp(5 * prediction), weight)

        scored = assessed(sample(), sample(), classes=classes).events
        return skill(scored["validation"], scored["test"])["beats_constant"]

    assert not beats(0, 0)
    assert sum(beats(0, 1) for _ in range(40)) <= 3
    assert all(beats(0.5, 1) for _ in range(10))
