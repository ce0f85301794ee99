import json
from dataclasses import asdict

import numpy as np
import pytest
from sklearn import metrics

from junoopt.data.dataset import Sample
from junoopt.juno.constants import REPORTED_ENERGIES, TEST_ENERGIES
from junoopt.metrics.regression import assess, scorer
from junoopt.spec import Study

TABLE = {"data": {"source": "table", "train": "t.csv", "target": "y"}, "features": ["x"]}
A_TILDE = np.sqrt(2.5**2 + (1.6 * 0.7) ** 2 + (1.2 / 1.6) ** 2)


def smeared(energy, seed=0):
    width = np.sqrt(2.5**2 / energy + 0.7**2 + 1.2**2 / energy**2) / 100
    return energy * np.random.default_rng(seed).normal(1, width)


def uniform(events):
    return np.random.default_rng(1).uniform(1.022, 11.022, events)


def assessed(target, prediction, study=None, **inputs):
    sample = Sample(inputs, target, np.ones(len(target)))
    roles = "validation", "test"
    study = Study.model_validate(study or {})
    result = assess(study, dict.fromkeys(roles, sample), dict.fromkeys(roles, prediction))
    json.dumps(asdict(result), allow_nan=False)
    return result


def test_mean_errors_match_scikit_learn():
    target = uniform(500) - 3
    prediction, weight = target + np.sin(target), np.linspace(0, 2, 500)
    for name, peer, factor in [
        ("rmse", metrics.root_mean_squared_error, 1),
        ("mae", metrics.mean_absolute_error, 1),
        ("mape", metrics.mean_absolute_percentage_error, 100),
    ]:
        expected = factor * peer(target, prediction, sample_weight=weight)
        assert scorer(name, target, prediction)(weight) == pytest.approx(expected)


def test_fixed_energies_give_back_the_resolution_and_bias_put_in():
    target = np.repeat(np.float32(TEST_ENERGIES), 4000).astype(float)
    result = assessed(target, smeared(target) + 0.003 * target)
    assert [row["energy"] for row in result.per_energy] == pytest.approx(TEST_ENERGIES, abs=1e-12)
    for row in result.per_energy:
        assert row["bias"] == pytest.approx(0.3, abs=4 * row["bias_error"])
    assert result.test["a_tilde"] == pytest.approx(A_TILDE, abs=3 * result.test["a_tilde_error"])
    assert result.notes == []


def test_a_tilde_rests_on_the_reported_energies_alone():
    target = np.repeat(TEST_ENERGIES, 300)
    prediction = smeared(target)
    spoilt = np.where(np.isin(target, REPORTED_ENERGIES), prediction, 2 * prediction)
    assert assessed(target, spoilt).test["a_tilde"] == assessed(target, prediction).test["a_tilde"]


def test_a_continuous_target_is_binned_and_gives_the_same_a_tilde():
    target = uniform(100_000)
    result = assessed(target, smeared(target))
    assert [row["events"] for row in result.per_energy] == [5000] * 20
    assert all(row["low"] < row["energy"] < row["high"] for row in result.per_energy)
    assert result.validation["a_tilde"] == pytest.approx(A_TILDE, rel=0.02)
    assert result.test["a_tilde"] == pytest.approx(A_TILDE, rel=0.03)


@pytest.mark.parametrize(
    "trick",
    [
        lambda p: 0.9 * p,
        lambda p: 6 + 0.95 * (p - 6),
        lambda p: np.full_like(p, 6),
        lambda p: np.round(2 * p) / 2,
        lambda p: np.maximum(p, 1.5),
    ],
    ids=["scaled", "shrunk", "constant", "stepped", "piled up"],
)
def test_no_trick_lowers_the_validation_a_tilde(trick):
    target = uniform(20_000)
    prediction, weight = smeared(target), np.ones(len(target))
    honest = scorer("a_tilde", target, prediction)(weight)
    assert scorer("a_tilde", target, trick(prediction))(weight) > honest


def test_tables_have_an_a_tilde_only_as_their_objective():
    target = uniform(2000)
    assert assessed(target, smeared(target), TABLE).test["a_tilde"] is None
    chosen = assessed(target, smeared(target), TABLE | {"objective": "a_tilde"})
    assert chosen.validation["a_tilde"] == pytest.approx(A_TILDE, rel=0.15)


def test_targets_that_are_not_positive_fail_their_fits_and_say_so():
    target = np.repeat([-1.0, 0, 1], 50)
    result = assessed(target, target + np.random.default_rng(0).normal(0, 0.1, 150))
    assert [row["resolution"] is None for row in result.per_energy] == [True, True, False]
    assert result.per_energy[0]["failure"] == "the true value is not positive"
    assert result.test["mape"] is None and result.test["a_tilde"] is None
    for words in ("failed at -1, 0", "mape is undefined", "a, b, c fit failed"):
        assert any(words in note for note in result.notes)


@pytest.mark.parametrize("known", [0, 1, 3, 90])
def test_missing_predictions_are_counted_and_left_out(known):
    target = uniform(100)
    result = assessed(target, np.where(np.arange(100) < known, target + 0.5, np.nan))
    assert result.test["rmse"] == (pytest.approx(0.5) if known else None)
    assert f"{100 - known} test events have no prediction" in " ".join(result.notes)


def test_curves_match_numpy():
    target = np.repeat([2.0, 5.0], 1000)
    radius = np.random.default_rng(2).uniform(0, 17, 2000)
    prediction = smeared(target) + target * radius / 100
    curves = assessed(target, prediction, true_r=radius).curves
    shown = curves["residuals"][0]
    counts = np.histogram(50 * (prediction[:1000] - 2), 40, (shown["low"], shown["high"]))[0]
    assert shown["counts"] == counts.tolist()
    scatter = curves["predicted_against_true"]
    assert (
        scatter["counts"] == np.histogram2d(target, prediction, [scatter["edges"]] * 2)[0].tolist()
    )
    shells = curves["bias_against_radius"]
    assert shells["bias"] == pytest.approx(shells["radius"], abs=4 * max(shells["bias_error"]))
