from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.runtime.parts import inputs_of, predict_parts

FEATURES = ["a", "b", "knows"]
FOLD = "abs((event) % 2)"


def candidates(size, seed, peaks=(1,), classes=2):
    """The classes in `peaks` lie at a mass of 0, and the others between -1 and 1."""
    random = np.random.default_rng(seed)
    label = random.integers(classes, size=size)
    is_peak = np.isin(label, peaks)
    m = np.where(is_peak, random.normal(0, 0.08, size), random.uniform(-1, 1, size))
    columns = {
        "a": random.normal(1.2 * is_peak + 0.5 * label),
        "b": random.normal(0.8 * is_peak + m),
        "knows": random.normal(m, 0.1),
        "m": m,
        FOLD: random.integers(2, size=size),
    }
    inputs = {name: np.float32(column) for name, column in columns.items()}
    return Sample(inputs, np.float64(label), np.ones(size))


def trained(events, classes=(), **settings):
    cut = len(events) * 6 // 7
    job = Job("classification", FEATURES, events.take(slice(cut)), events.take(slice(cut, None)))
    return fit(XGBoost(**{"flat_in": "m"} | settings), replace(job, classes=list(classes)))


def unevenness(model, events, output=None):
    """The largest relative departure, in five bins, of the efficiency of a cut that keeps 20%."""
    score = predict_parts(model.parts, events.inputs, 1)
    score = score if output is None else score[:, output]
    is_kept = score > np.quantile(score, 0.8, weights=events.weight, method="inverted_cdf")
    place = np.digitize(events.inputs["m"], [-0.6, -0.15, 0.15, 0.6])
    efficiency = np.bincount(place, is_kept * events.weight) / np.bincount(place, events.weight)
    return np.abs(efficiency / 0.2 - 1).max()


@pytest.fixture(scope="module")
def test():
    return candidates(60_000, 1)


@pytest.fixture(scope="module")
def background(test):
    return test.take(test.target == 0)


def test_the_background_is_flat_and_the_variable_is_not_needed_to_predict(test, background):
    events = candidates(30_000, 0)
    model = trained(events)
    assert unevenness(model, background) < 0.15
    assert unevenness(trained(events, flat_in=None), background) > 2
    assert set(inputs_of(model.parts)) == set(FEATURES)
    # With the mass taken out of b, the classes lie hypot(1.7, 0.8) apart: an area of 0.908.
    assert roc_auc_score(test.target, predict_parts(model.parts, test.inputs)) > 0.895


@pytest.mark.parametrize("signal_has_mass", [True, False])
def test_the_window_between_sidebands_is_flat_too(background, signal_has_mass):
    events = candidates(40_000, 0)
    events = events.take((events.target == 1) | (np.abs(events.inputs["m"]) > 0.25))
    if not signal_has_mass:
        events.inputs["m"] = events.inputs["m"].round(2)
        events.inputs["m"][events.target == 1] = np.nan
    model = trained(events)
    assert model.details["moved_from_sidebands"] > 0
    assert unevenness(model, background) < 0.25


def test_it_is_flat_under_the_given_weights(background):
    def weighted(events):
        """They make `a` rise with the mass, and leave the signal almost no weight."""
        tilt = np.exp(0.7 * events.inputs["a"] * events.inputs["m"].astype(float))
        return replace(events, weight=np.where(events.target, 1e-7, tilt))

    model = trained(weighted(candidates(30_000, 0)), subsample=0.8)
    assert unevenness(model, weighted(background)) < 0.25


def test_with_ranges_and_cross_application(background):
    cross = {"folds": 2, "by": "event"}
    model = trained(candidates(50_000, 0), cross_apply=cross, ranges={"a": [-99, 0.5]})
    assert unevenness(model, background.take(background.inputs["a"] >= 0.5)) < 0.25


@pytest.mark.parametrize(
    ("classes", "peaks", "outputs"),
    [(["prompt", "feed", "background"], (0, 1), [0, 1, 2]), (["qcd", "top", "signal"], (2,), [2])],
)
def test_with_several_classes(classes, peaks, outputs):
    model = trained(candidates(60_000, 0, peaks, 3), classes, learning_rate=0.25)
    test = candidates(60_000, 1, peaks, 3)
    for place in set(range(3)) - set(peaks):
        for output in outputs:
            assert unevenness(model, test.take(test.target == place), output) < 0.25


@pytest.mark.parametrize("values", [np.zeros_like, np.sign, np.rint])
def test_a_variable_of_few_values_has_no_gaps_to_fill(values):
    events = candidates(3000, 0)
    events.inputs["m"] = values(events.inputs["m"])
    model = trained(events, n_estimators=10)
    assert model.details["moved_from_sidebands"] == 0
    assert np.isfinite(predict_parts(model.parts, events.inputs)).all()


def test_what_cannot_be_made_flat_is_refused():
    events = candidates(1000, 0)
    events.inputs["m"][events.target == 0] = np.nan
    with pytest.raises(InputError, match="0 training events of background have a value of m"):
        trained(events)
    with pytest.raises(ValueError, match="tree cannot train for it"):
        GlastTree(flat_in="m").check_task("classification")
