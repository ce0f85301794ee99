"""`model.quantiles`, counted on fresh events."""

import numpy as np
import pytest
from made_up import assessed, events
from scipy.stats import norm

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.fitting import Job
from junoopt.learners.learning import fit
from junoopt.plugins import LEARNERS
from junoopt.runtime.parts import predict_parts

ONE_SIGMA = [0.16, 0.84]


def calorimeter(energy, seed=0):
    """The resolution is 3% / sqrt(energy), times 1 to 2."""
    random = np.random.default_rng(seed)
    side = random.random(len(energy))
    charge = 1000 * energy * random.normal(1, 0.03 * (1 + side) / np.sqrt(energy))
    inputs = {"charge": np.float32(charge), "side": np.float32(side)}
    return Sample(inputs, energy, 1e-6 * random.uniform(0.5, 1.5, len(energy)))


def uniform(size, seed=0):
    return calorimeter(np.random.default_rng(seed + 10).uniform(1, 8, size), seed)


def predicted(sample, fresh, kind="xgboost", quantiles=ONE_SIGMA, **settings):
    half = len(sample) // 2
    job = Job(
        "regression", list(sample.inputs), *map(sample.take, (slice(half), slice(half, None)))
    )
    parts = fit(LEARNERS[kind](quantiles=quantiles, **settings), job).parts
    return predict_parts(parts, fresh.inputs).T


def by_quarter(values, is_inside):
    return [is_inside[rows].mean() for rows in np.array_split(np.argsort(values), 4)]


@pytest.mark.parametrize(
    "settings",
    [{"relative_to": "charge"}, {"kind": "forest", "n_estimators": 5, "min_samples_leaf": 1}],
    ids=["unbiased", "learnt by heart"],
)
def test_68_percent_are_covered_in_every_quarter(settings):
    fresh = uniform(40_000, 1)
    _, low, high = predicted(uniform(20_000), fresh, **settings)
    is_inside = (low <= fresh.target) & (fresh.target <= high)
    for values in fresh.target, high - low, fresh.inputs["side"]:
        assert by_quarter(values, is_inside) == pytest.approx([0.68] * 4, abs=0.03)


@pytest.mark.parametrize("spectrum", ["uniform", "lines"])
def test_neither_the_ends_nor_the_lines_of_the_spectrum_are_learnt(spectrum):
    lines = np.random.default_rng(0).choice([1, 2.2, 4.4, 8], 16_000)
    sample = uniform(16_000) if spectrum == "uniform" else calorimeter(lines)
    fresh = calorimeter(np.repeat([1.0, 3, 6, 8], 5000), 1)
    _, low, high = predicted(sample, fresh, relative_to="charge")
    is_inside = (low <= fresh.target) & (fresh.target <= high)
    # The width stays level beyond the events that it is learnt from, so the lowest end gets more.
    lowest, *others = by_quarter(fresh.target, is_inside)
    assert 0.64 < lowest < 0.78 and others == pytest.approx([0.68] * 3, abs=0.04)


def test_close_quantiles_never_cross_even_for_wild_inputs():
    fresh = uniform(3000, 1)
    fresh.inputs["charge"][::3] *= -1e4
    fresh.inputs["side"][::5] = np.nan
    _, *found = predicted(uniform(1000), fresh, quantiles=[0.1, 0.49, 0.5, 0.51, 0.9])
    assert (np.diff(found, axis=0) >= 0).all()


def test_a_constant_target_has_an_interval_of_no_width():
    sample = calorimeter(np.full(400, 2.0))
    np.testing.assert_allclose(predicted(sample, sample), 2, atol=1e-6)


def test_too_few_validation_events_are_a_clear_error():
    with pytest.raises(InputError, match="takes 500 validation events, but there are 200"):
        predicted(uniform(400), None, quantiles=[0.01, 0.5])


def test_the_reported_coverage_is_the_weighted_share_inside():
    random = np.random.default_rng(0)
    centre, pull = random.uniform(5, 9, 40_000), random.normal(size=40_000)
    half = 0.01 * random.uniform(0, 2, len(pull))
    outputs = np.column_stack([centre, centre - half, centre + half])
    weight = 1 + (pull > 0)
    test = events(centre + 0.01 * pull, outputs, weight)
    (found,) = assessed(test, model={"quantiles": ONE_SIGMA}).coverage
    expected = [np.mean(2 * norm.cdf(np.linspace(at, at + 0.5)) - 1) for at in (0, 0.5, 1, 1.5)]
    assert [it["share"] for it in found["by_width"]] == pytest.approx(expected, abs=0.015)
    assert found["all"]["share"] == pytest.approx(
        np.average(0.01 * abs(pull) <= half, weights=weight)
    )
