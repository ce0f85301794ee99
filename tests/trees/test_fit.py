import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import tree_cases
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from tree_cases import cached, matrix, noisy_sample, predicted, sample_of

from junoopt.errors import InputError
from junoopt.learners.tree.bins import bin_features
from junoopt.learners.tree.leaves import leaf_purities

fitted = partial(tree_cases.fitted, class_weight=None)
"""On the classes as they are weighted, as scikit-learn and GLAST train."""


def scikit_tree(sample, weight=None, **settings):
    weight = sample.weight if weight is None else weight
    return DecisionTreeClassifier(random_state=0, **settings).fit(
        matrix(sample), sample.target, weight
    )


def test_a_cut_worked_by_hand():
    # Gini is 2*5*3/8 = 3.75 at the root. Cutting at 3.5 leaves 2*1*3/4 and 0.
    train = sample_of([1, 2, 3, 4, 5], [0, 1, 0, 1, 1], [2, 1, 1, 3, 1])
    model = fitted(train, min_events=2)
    assert model.details["top"] == {
        "events": 5,
        "purity": 0.625,
        "feature": "x0",
        "cut": 3.5,
        "left": {"events": 3, "purity": 0.25},
        "right": {"events": 2, "purity": 1.0},
    }
    assert model.ranking["x0"] == pytest.approx((3.75 - 1.5) / train.weight.mean())
    asked = sample_of([3.4, 3.5, np.nan], [0, 0, 0])
    assert predicted(model, asked).tolist() == [0.25, 1, 1]
    json.dumps(model.details)


def test_the_best_allowed_cut_is_taken_when_a_better_one_leaves_too_few_events():
    model = fitted(sample_of(range(6), [1, 0, 0, 0, 0, 0]), min_events=2)
    assert model.details["top"]["cut"] == 1.5


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("max_depth", [None, 3])
def test_small_samples_give_scikit_learns_tree(criterion, max_depth):
    train, test = noisy_sample(3000, weighted=True), noisy_sample(2000, seed=1)
    model = fitted(train, criterion=criterion, min_events=40, max_depth=max_depth)
    peer = scikit_tree(train, criterion=criterion, min_samples_leaf=40, max_depth=max_depth)
    assert predicted(model, test) == pytest.approx(peer.predict_proba(matrix(test))[:, 1], abs=1e-6)
    shares = [model.ranking[name] / sum(model.ranking.values()) for name in train.inputs]
    assert shares == pytest.approx(peer.feature_importances_)
    assert list(model.ranking.values()) == sorted(model.ranking.values(), reverse=True)


@pytest.mark.parametrize("alpha", [2e-4, 2e-3, 2e-2, 1])
def test_pruning_is_scikit_learns(alpha):
    train = noisy_sample(3000, weighted=True)
    model = fitted(train, min_events=10, ccp_alpha=alpha)
    peer = scikit_tree(train, min_samples_leaf=10, ccp_alpha=alpha)
    assert model.details["leaves"] == peer.get_n_leaves()
    assert predicted(model, train) == pytest.approx(
        peer.predict_proba(matrix(train))[:, 1], abs=1e-6
    )


def test_binned_trees_are_as_good_as_exact_ones():
    train, test = noisy_sample(30_000), noisy_sample(30_000, seed=1)
    peer = scikit_tree(train, min_samples_leaf=100).predict_proba(matrix(test))[:, 1]
    ours = predicted(fitted(train), test)
    assert roc_auc_score(test.target, ours) > roc_auc_score(test.target, peer) - 0.003


def test_a_rare_value_of_a_large_sample_can_be_cut_off():
    values = np.arange(100_000) % 10 * 2.0
    values[[5, 50_005]] = 7
    bins = bin_features(sample_of(values, values > 9), ["x0"], None)
    assert bins.lowest[:-1].tolist() == np.unique(values).tolist()


def test_a_common_value_leaves_the_bins_to_the_others():
    values = np.random.default_rng(0).uniform(1, 2, 50_000) * (np.arange(50_000) % 50 == 0)
    bins = bin_features(sample_of(values, np.arange(50_000) < 25_000), ["x0"], None)
    assert 240 < len(bins.lowest) <= 257
    assert bins.highest[0] == 0


def test_a_rare_signal_in_a_tail_is_resolved():
    values = np.random.default_rng(0).normal(size=100_000)
    train = sample_of(values, values > 3.3)
    wrong = (predicted(fitted(train, min_events=1), train) > 0.5) != train.target
    assert wrong.sum() <= 1 < 30 < train.target.sum()


@pytest.mark.parametrize("seed", range(12))
def test_predictions_reach_the_leaves_that_training_filled(seed):
    random = np.random.default_rng(seed)
    events, least = [60, 900, 6000][seed % 3], int(random.integers(1, 25))
    top = np.finfo(np.float32).max
    awkward = [np.nan, top, -top, 0.0, -0.0, 1e-45, 3e-45, 1, np.nextafter(np.float32(1), 2)]
    values = [
        random.choice(awkward, events),
        np.where(random.random(events) < 0.3, np.nan, random.standard_cauchy(events)),
        np.full(events, np.nan),
        np.ones(events),
    ]
    weight = random.normal(1, 1, events)
    train = sample_of(np.column_stack(values), random.random(events) < 0.4, weight)
    model = fitted(train, min_events=least, max_bin=[None, 2, 17, None][seed % 4])
    leaves = leaf_purities(model, train)
    assert all(leaf["test_events"] == leaf["train_events"] >= least for leaf in leaves)
    purities = [leaf["train_purity"] for leaf in leaves]
    assert purities == pytest.approx([leaf["test_purity"] for leaf in leaves], abs=1e-6)
    expected = np.repeat(purities, [leaf["train_events"] for leaf in leaves])
    assert np.sort(predicted(model, train)).tolist() == np.sort(expected).tolist()
    assert 0 <= min(purities) <= max(purities) <= 1


def test_being_missing_can_be_the_cut():
    model = fitted(sample_of([1, 2, np.nan, np.nan], [0, 0, 1, 1]), min_events=1)
    assert predicted(model, sample_of([1e30, np.nan], [0, 0])).tolist() == [0, 1]


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 3, 1e200])
def test_the_scale_of_the_weights_plays_no_part(scale):
    train = noisy_sample(2000, weighted=True)
    plain = fitted(train, min_events=20, boost=4, ccp_alpha=1e-3)
    scaled = replace(train, weight=train.weight * scale)
    model = fitted(scaled, min_events=20, boost=4, ccp_alpha=1e-3)
    assert predicted(model, train) == pytest.approx(predicted(plain, train), abs=1e-6)
    assert model.ranking == pytest.approx(plain.ranking)


def test_negative_weights_cancel_positive_ones():
    train = noisy_sample(1000)
    twice = train.take(np.tile(np.arange(1000), 2))
    extra = np.random.default_rng(1).integers(1, 5, 1000)
    signed = replace(twice, weight=np.concatenate([1.0 + extra, -extra]))
    model = fitted(signed, min_events=40)
    plain = fitted(train, min_events=20)
    assert predicted(model, train) == pytest.approx(predicted(plain, train), abs=1e-6)
    assert model.details["negative_weights"] == 1000


def test_boosting_is_not_thrown_by_many_negative_weights():
    train, test = noisy_sample(8000), noisy_sample(8000, seed=1)
    signed = replace(train, weight=np.where(np.arange(8000) % 10 < 3, -1.0, 1))
    plain, found = (
        roc_auc_score(test.target, predicted(fitted(each, boost=30), test))
        for each in (train, signed)
    )
    assert found > plain - 0.01


def test_boosting_does_not_learn_a_background_that_negative_weights_take_away():
    # Signal lies above 0.5, where two sets of background events cancel each other.
    values = np.random.default_rng(0).random(9000) / 2 + np.repeat([0, 0.5], [1000, 8000])
    label = np.repeat([0, 1, 0], [1000, 2000, 6000])
    train = sample_of(values, label, np.repeat([1, -1], [6000, 3000]))
    kept, dropped = (
        predicted(fitted(each, boost=10, min_events=500), train)[label == 1].mean()
        for each in (train, train.take(train.weight > 0))
    )
    assert dropped < 0.5 and kept > dropped + 0.2


def test_boosting_follows_the_published_steps():
    train, test = noisy_sample(2000, weighted=True), noisy_sample(500, seed=1)
    weight, factors, purities = train.weight, [], []
    for _ in range(8):
        tree = scikit_tree(train, weight, max_depth=2, min_samples_leaf=100)
        wrong = (tree.predict_proba(matrix(train))[:, 1] > 0.5) != train.target
        error = weight[wrong].sum() / weight.sum()
        factors.append(((1 - error) / error) ** 0.5)
        purities.append(tree.predict_proba(matrix(test))[:, 1])
        weight = np.where(wrong, weight * factors[-1], weight)
    model = fitted(train, test, boost=8, max_depth=2)
    assert model.details["tree_weights"] == pytest.approx(factors)
    expected = np.average(purities, axis=0, weights=factors)
    assert predicted(model, test) == pytest.approx(expected, abs=1e-6)
    assert len(model.curve) == 8
    assert model.curve[-1] == pytest.approx(log_loss(test.target, expected))


@pytest.mark.parametrize(("label", "expected"), [([0, 0, 1, 1], [0, 1]), ([0, 1, 0, 1], [0.5] * 2)])
def test_boosting_ends_at_a_perfect_or_useless_tree(label, expected):
    model = fitted(sample_of([0, 0, 1, 1], label), min_events=1, boost=10)
    assert model.details["trees"] == 1
    assert predicted(model, sample_of([0, 1], [0, 0])).tolist() == expected


def test_a_tree_thousands_of_cuts_deep_predicts():
    train = sample_of(np.arange(2000), np.arange(2000) % 2)
    model = fitted(train, min_events=1)
    assert model.details["leaves"] == 2000
    assert (predicted(model, train) == train.target).all()


def test_bins_are_kept_until_they_no_longer_fit():
    train, cache = noisy_sample(500), {}
    fitted(train, cache=cache)
    kept = cached(cache, "tree bins")
    fitted(train, cache=cache, criterion="entropy", boost=3)
    assert cached(cache, "tree bins") is kept
    coarse = fitted(train, cache=cache, max_bin=2, min_events=5)
    assert coarse.details == fitted(train, max_bin=2, min_events=5).details


@pytest.mark.parametrize(("label", "weight"), [([1, 1, 1], [1, 1, 1]), ([0, 0, 1], [1, -2, 1])])
def test_a_class_without_weight_is_refused(label, weight):
    with pytest.raises(InputError, match="positive total weight"):
        fitted(sample_of([1, 2, 3], label, weight))


def test_test_purities_by_range():
    train = sample_of([1, 2, 3, 4, 11, 12, 13, 14], [0, 0, 1, 1, 1, 1, 0, 0])
    train = train.take(np.repeat(np.arange(8), 3))
    test = sample_of([-5, 1, 1, 4, 11], [1, 1, 0, 1, 0], [9, 1, 3, 1, 1])
    leaves = leaf_purities(fitted(train, min_events=2, ranges={"x0": [0, 10]}), test)
    keys = "range", "train_events", "train_purity", "test_events", "test_purity"
    assert [tuple(leaf[key] for key in keys) for leaf in leaves] == [
        (0, 6, 0, 2, 0.25),
        (0, 6, 1, 1, 1),
        (1, 6, 1, 1, 0),
        (1, 6, 0, 0, None),
    ]


@pytest.mark.parametrize("signal_weight", [1e-9, 0.02, 300])
def test_by_default_it_is_the_balanced_tree_with_the_purities_of_the_given_weights(signal_weight):
    train = noisy_sample(3000, weighted=True)
    label = train.target.astype(int)
    balanced = train.weight / np.bincount(label, train.weight)[label]
    train = replace(train, weight=train.weight * np.where(label, signal_weight, 1))
    peer = scikit_tree(train, balanced, min_samples_leaf=100)
    leaf = peer.apply(matrix(train))
    purity = (
        np.bincount(leaf, train.weight * train.target)[leaf] / np.bincount(leaf, train.weight)[leaf]
    )
    assert predicted(tree_cases.fitted(train), train) == pytest.approx(purity, rel=1e-4)
    for boost in (0, 5):
        model = tree_cases.fitted(train, boost=boost)
        leaves = leaf_purities(model, train)
        found = [leaf["train_purity"] for leaf in leaves]
        assert found == pytest.approx([leaf["test_purity"] for leaf in leaves], rel=1e-4)
        prior = np.average(train.target, weights=train.weight)
        assert model.details["top"]["purity"] == pytest.approx(prior)
