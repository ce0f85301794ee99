import numpy as np
import pytest
from made_up import assessed, events
from sklearn import metrics

from junoopt.juno.constants import REPORTED_ENERGIES, TEST_ENERGIES

JUNO = {"source": "simulation", "target": "true_energy"}
A_TILDE = np.sqrt(2.5**2 + (1.6 * 0.7) ** 2 + (1.2 / 1.6) ** 2)


def smeared(energy, seed=0):
    width = np.sqrt(2.5**2 / energy + 0.7**2 + 1.2**2 / energy**2) / 100
    return energy * np.random.default_rng(seed).normal(1, width)


def uniform(size):
    return np.random.default_rng(1).uniform(1.022, 11.022, size)


def of_juno(target, prediction, **columns):
    return assessed(events(target, prediction, **columns), data=JUNO)


def column(rows, key):
    return np.array([row[key] for row in rows])


def test_mean_errors_match_scikit_learn():
    target = uniform(500)
    prediction, weight = target + np.sin(target), np.linspace(0, 2, 500)
    found = assessed(events(target, prediction, weight)).test
    for name, peer, factor in [
        ("rmse", metrics.root_mean_squared_error, 1),
        ("mae", metrics.mean_absolute_error, 1),
        ("mape", metrics.mean_absolute_percentage_error, 100),
    ]:
        assert found[name] == pytest.approx(factor * peer(target, prediction, sample_weight=weight))


def test_fixed_energies_give_back_the_resolution_and_bias_put_in():
    target = np.repeat(np.float32(TEST_ENERGIES), 4000).astype(float)
    result = of_juno(target, smeared(target) + 0.003 * target)
    assert column(result.per_energy, "energy") == pytest.approx(TEST_ENERGIES, abs=1e-12)
    for row in result.per_energy:
        assert row["bias"] == pytest.approx(0.3, abs=4 * row["bias_error"])
    assert result.test["a_tilde"] == pytest.approx(A_TILDE, abs=3 * result.test["a_tilde_error"])
    assert result.notes == []


def test_a_tilde_rests_on_the_reported_energies_alone():
    target = np.repeat(TEST_ENERGIES, 300)
    prediction = smeared(target)
    spoilt = np.where(np.isin(target, REPORTED_ENERGIES), prediction, 2 * prediction)
    assert of_juno(target, spoilt).test["a_tilde"] == of_juno(target, prediction).test["a_tilde"]


def test_a_continuous_target_is_binned_and_gives_the_same_a_tilde():
    target = uniform(100_000)
    result = of_juno(target, smeared(target))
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
    honest, tricked = (of_juno(target, p) for p in (smeared(target), trick(smeared(target))))
    assert tricked.validation["a_tilde"] > honest.validation["a_tilde"]


def test_tables_have_an_a_tilde_only_as_their_objective():
    sample = events(target := uniform(2000), smeared(target))
    assert assessed(sample).test["a_tilde"] is None
    chosen = assessed(sample, objective="a_tilde")
    assert chosen.validation["a_tilde"] == pytest.approx(A_TILDE, rel=0.15)
    assert chosen.test == assessed(sample, data=JUNO).test


def test_a_true_value_of_zero_fails_its_fit_and_says_so():
    target = np.repeat([0.0, 1], 50)
    result = of_juno(target, target + np.random.default_rng(0).normal(0, 0.1, 100))
    assert [row["resolution"] is None for row in result.per_energy] == [True, False]
    assert result.per_energy[0]["failure"] == "the true value is not positive"
    assert result.test["mape"] is None and result.test["a_tilde"] is None
    for words in ("failed at 0", "mape is undefined", "a, b, c fit failed"):
        assert any(words in note for note in result.notes)


@pytest.mark.parametrize(
    "text, forward",
    [
        ("log10(E)", np.log10),
        ("log(E)", np.log),
        ("TMath::Log2(E)", np.log2),
        ("log(E) / log(10)", np.log10),
        ("log10(E) - 3", lambda e: np.log10(e) - 3),
        ("20 - 2.5 * log10(E)", lambda e: 20 - 2.5 * np.log10(e)),
        ("-log(1 + E)", lambda e: -np.log1p(e)),
        ("(E + 1000) / 7", lambda e: (e + 1000) / 7),
        ("E - 5", lambda e: e - 5),
        ("sqrt(E)", np.sqrt),
        ("E^(1/3)", np.cbrt),
    ],
)
def test_the_resolution_is_of_what_lies_inside_logarithms_and_offsets(text, forward):
    prediction = smeared(target := uniform(2000))
    plain = assessed(events(target, prediction))
    result = assessed(events(forward(target), forward(prediction)), data={"target": text})
    assert (result.resolution_of, plain.resolution_of) == ("E", None)
    for key in ("energy", "resolution", "bias"):
        assert column(result.per_energy, key) == pytest.approx(column(plain.per_energy, key))
    assert result.test["mape"] == pytest.approx(plain.test["mape"])
    assert result.test["mae"] == pytest.approx(np.abs(forward(target) - forward(prediction)).mean())


@pytest.mark.parametrize("text", ["E / 1000", "10^logE", "sqrt(E^2 + z^2)", "E / E0", "1 / E"])
def test_a_positive_quantity_keeps_its_own_resolution(text):
    result = assessed(events(target := uniform(100), smeared(target)), data={"target": text})
    assert result.curves["target"] == {"name": text, "unit": "", "is_relative": True}


@pytest.mark.parametrize(
    "text, shift",
    [("z", -5), ("z", -20), ("z", 1e4), ("logE", 0), ("McLogEnergy", 0), ("log(E) + log(E0)", 0)],
)
def test_where_percent_means_nothing_residuals_are_absolute(text, shift):
    target = uniform(20_000) + shift
    prediction = target + np.random.default_rng(0).normal(0.1, 0.3, len(target))
    result = assessed(events(target, prediction), data={"target": text})
    assert result.per_energy == [] and result.test["mape"] is None
    rows = result.curves["absolute_resolution"]
    assert column(rows, "resolution") == pytest.approx(0.3, rel=0.1)
    assert column(rows, "bias") == pytest.approx(0.1, abs=0.04)


def test_weights_count_as_repeated_rows_and_their_unit_plays_no_part():
    random = np.random.default_rng(0)
    target, counts = np.repeat([2.0, 5], 3000), random.integers(0, 4, 6000)
    prediction = smeared(target) + 0.03 * counts
    repeated = assessed(events(target.repeat(counts), prediction.repeat(counts)))
    weighted = assessed(events(target * 1e-9, prediction * 1e-9, counts * 1e-30))
    assert weighted.test["rmse"] == pytest.approx(repeated.test["rmse"] * 1e-9)
    for key in ("resolution", "bias"):
        expected = column(repeated.per_energy, key)
        assert column(weighted.per_energy, key) == pytest.approx(expected, rel=0.002)
    shapes = [np.array(r.curves["predicted_against_true"]["counts"]) for r in (weighted, repeated)]
    assert shapes[0] / shapes[0].sum() == pytest.approx(shapes[1] / shapes[1].sum())


def test_bins_follow_the_weights_of_a_steep_spectrum():
    target = 10 ** np.random.default_rng(0).uniform(0, 5, 8000)
    weight = target**-2.0
    prediction = target * np.random.default_rng(1).normal(1, 0.1, 8000)
    result = assessed(events(target, prediction, weight))
    for row, shown in zip(result.per_energy, result.curves["residuals"], strict=True):
        inside = (target >= row["low"]) & (target < row["high"])
        mean = np.average(target[inside], weights=weight[inside])
        assert row["energy"] == pytest.approx(mean, rel=1e-3)
        assert row["resolution"] == pytest.approx(10, abs=4 * row["resolution_error"])
        assert sum(shown["counts"]) > 300


def test_a_few_heavy_events_among_many_light_ones_give_their_own_resolution():
    random = np.random.default_rng(0)
    target, is_heavy = uniform(10_000), random.random(10_000) < 0.015
    prediction = target * random.normal(1 + 0.3 * is_heavy, np.where(is_heavy, 0.1, 0.001))
    rows = assessed(events(target, prediction, np.where(is_heavy, 1, 1e-5))).per_energy
    fitted = [row for row in rows if "failure" not in row]
    assert sum(row["events"] for row in fitted) > 9000
    assert column(fitted, "bias").mean() == pytest.approx(30, abs=3)
    assert column(fitted, "resolution").mean() == pytest.approx(10, abs=2)


@pytest.mark.parametrize("known", [0, 1, 3, 90])
def test_missing_predictions_are_counted_and_left_out(known):
    target = uniform(100)
    result = of_juno(target, np.where(np.arange(100) < known, target + 0.5, np.nan))
    assert result.test["rmse"] == (pytest.approx(0.5) if known else None)
    assert f"{100 - known} of 100 test events have no prediction" in " ".join(result.notes)


def test_curves_match_numpy():
    target = np.repeat([2.0, 5.0], 1000)
    radius = np.random.default_rng(2).uniform(0, 17, 2000)
    prediction = smeared(target) + target * radius / 100
    sample = events(target, prediction, true_r=radius, tiny=radius * 1e-12)
    curves = assessed(sample, data=JUNO | {"spectators": ["tiny"]}).curves
    shown = curves["residuals"][0]
    counts = np.histogram(50 * (prediction[:1000] - 2), 40, (shown["low"], shown["high"]))[0]
    assert shown["counts"] == counts.tolist()
    scatter = curves["predicted_against_true"]
    assert (
        scatter["counts"] == np.histogram2d(target, prediction, [scatter["edges"]] * 2)[0].tolist()
    )
    shells = curves["bias_against_radius"]
    assert shells["bias"] == pytest.approx(shells["radius"], abs=4 * max(shells["bias_error"]))
    (profile,) = curves["bias_against_spectators"].values()
    assert np.multiply(profile["value"], 1e12) == pytest.approx(shells["radius"])


def test_each_range_has_its_own_scores():
    target = uniform(1000)
    sample = events(target, target + np.where(target < 4, 0.1, 0.5), E=target)
    low, high = assessed(sample, model={"ranges": {"E": [1, 4]}}).ranges
    assert (low["test"]["rmse"], high["validation"]["mae"]) == pytest.approx((0.1, 0.5))
    assert (low["high"], high["high"], low["events"]["test"]) == (4, None, (target < 4).sum())
