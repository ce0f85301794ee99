from dataclasses import replace

import h5py
import numpy as np
import pytest

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.estimate.range_ends import sharp_ends
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts

RELATIVE = XGBoost(relative_to="charge")


def sample_of(target, **columns):
    inputs = {name: np.asarray(column, np.float32) for name, column in columns.items()}
    return Sample(inputs, np.asarray(target, float), np.ones(len(target)))


def split(sample, features=None):
    cut = len(sample) * 4 // 5
    train, validation = sample.take(slice(cut)), sample.take(slice(cut, None))
    return Job(
        "regression", list(sample.inputs) if features is None else features, train, validation
    )


def calorimeter(energy, seed=0):
    """Counts that depend on depth, are not linear in energy, and sit on a pedestal."""
    rng = np.random.default_rng(seed)
    depth, noise = rng.random((2, len(energy)))
    response = (1 + 0.06 * np.sin(4 * depth)) * (1 - 0.2 / np.maximum(energy, 2.3))
    charge = rng.poisson(700 * energy * response + 100)
    return sample_of(energy, charge=charge, depth=depth, noise=noise)


@pytest.fixture(scope="module")
def job():
    return split(calorimeter(np.random.default_rng(1).uniform(2, 20, 50_000)))


@pytest.fixture(scope="module")
def model(job):
    return fit(RELATIVE, job)


def percent_errors(model, energy):
    events = calorimeter(np.full(4000, float(energy)), seed=2)
    return 100 * (predict_parts(model.parts, events.inputs) / energy - 1)


@pytest.mark.parametrize("energy", [2, 2.2, 3, 10, 19.5, 20])
def test_no_bias_and_the_poisson_limit_hold_to_both_ends(model, energy):
    errors = percent_errors(model, energy)
    signal = 700 * 1.025 * (energy - 0.2)
    assert abs(errors.mean()) < 0.5
    assert errors.std() == pytest.approx(100 * np.sqrt(signal + 100) / signal, rel=0.12)


def test_the_plain_target_is_pulled_in_at_the_ends(job):
    plain = fit(XGBoost(), job)
    assert percent_errors(plain, 2).mean() > 2
    assert percent_errors(plain, 20).mean() < -0.5


def test_it_extrapolates_along_the_line_and_stays_positive(model):
    assert abs(percent_errors(model, 60).mean()) < 3
    wild = sample_of(np.ones(3), charge=[-1e6, 7000, 7000], depth=[0.5, 1e30, -1e30], noise=[0] * 3)
    prediction = predict_parts(model.parts, wild.inputs)
    assert prediction == pytest.approx([1, 10, 10], rel=0.15)


def test_only_a_missing_column_gives_a_missing_prediction(model):
    events = sample_of([10, 10], charge=[np.nan, 7000], depth=[0.5, np.nan], noise=[0, np.nan])
    prediction = predict_parts(model.parts, events.inputs)
    assert prediction == pytest.approx([np.nan, 10], rel=0.1, nan_ok=True)


def test_the_ranking_counts_what_the_first_estimate_learnt(model):
    assert list(model.ranking) == ["charge", "depth", "noise"]
    assert model.ranking["depth"] > 30 * model.ranking["noise"]


@pytest.mark.parametrize("first_estimate", ["smooth", "line"])
@pytest.mark.parametrize("features", [[], ["charge"]])
def test_a_straight_line_is_found_exactly(features, first_estimate):
    charge = np.random.default_rng(0).integers(1, 1000, 2000)
    job = split(sample_of(3 + 0.5 * charge, charge=charge), features)
    result = fit(RELATIVE.model_copy(update={"first_estimate": first_estimate}), job)
    prediction = predict_parts(result.parts, {"charge": np.float32([10, 5000])})
    assert prediction == pytest.approx([8, 2503])


def test_a_rare_large_effect_is_still_learnt():
    rng = np.random.default_rng(0)
    energy, is_dim = rng.uniform(2, 20, 10_000), rng.random(10_000) < 0.02
    job = split(
        sample_of(energy, charge=rng.poisson(np.where(is_dim, 300, 700) * energy), dim=is_dim)
    )
    ratio = predict_parts(fit(RELATIVE, job).parts, job.validation.inputs) / job.validation.target
    assert ratio[is_dim[8000:]].mean() == pytest.approx(1, abs=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(60))
def test_awkward_tables_give_finite_predictions_that_match_the_curve(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([3, 10, 200, 3000])
    targets = [
        np.ones(size),
        rng.integers(1, 4, size),
        1 + rng.pareto(1, size),
        1 + rng.random(size),
    ]
    target = targets[rng.integers(4)] * 10.0 ** rng.integers(-9, 9)
    kinds = [
        np.zeros(size),
        target,
        -target * rng.lognormal(0, 0.01, size),
        target * rng.lognormal(0, 1, size),
        rng.integers(0, 2, size),
        rng.standard_cauchy(size) * 1e25,
        np.where(np.arange(size) % 3 == 1, np.nan, target),
        np.full(size, np.nan),
    ]
    picked = {f"x{number}": kinds[kind] for number, kind in enumerate(rng.integers(0, 8, 4))}
    events = sample_of(target, charge=kinds[rng.integers(7)], **picked)
    job = split(replace(events, weight=rng.lognormal(0, rng.integers(3), size)))
    result = fit(RELATIVE.model_copy(update={"n_estimators": 5}), job)
    is_known = ~np.isnan(job.validation.inputs["charge"])
    error = (predict_parts(result.parts, job.validation.inputs) - job.validation.target)[is_known]
    rmse = np.sqrt(np.average(error**2, weights=job.validation.weight[is_known]))
    assert np.isfinite(rmse)
    if len(result.parts) == 1:
        at_best_round = result.curve[result.details["trees"] - 1]
        assert rmse == pytest.approx(at_best_round, rel=1e-5, abs=1e-9 * target.max())


def test_unusable_events_are_a_clear_error():
    with pytest.raises(InputError, match="charge is missing"):
        fit(RELATIVE, split(sample_of([1] * 5, charge=[np.nan] * 5)))


def test_a_cut_is_a_sharp_end_and_a_tail_or_a_few_strays_are_not():
    rng = np.random.default_rng(0)
    target = np.log(1 + rng.pareto(0.7, 100_000))
    target[:50] = -3 * rng.random(50)
    (end,) = sharp_ends(target, target + rng.normal(0, 0.03, len(target)))
    assert end == pytest.approx((0, 0.075), abs=0.01)


def test_it_beats_the_plain_target_on_a_small_telescope_sample(shared_data):
    names = ["size", "length", "width", "num_islands", "leakage1", "concentration_cog"]
    with h5py.File(shared_data / "fact" / "gamma.hdf5") as file:
        columns = {name: file["events"][name][:] for name in names}
        events = sample_of(file["events/corsika_event_header_total_energy"][:], **columns)
    errors = {None: 0.0, "size": 0.0}
    for fold in range(5):
        is_test = np.arange(len(events)) % 5 == fold
        test = events.take(is_test)
        for column in errors:
            result = fit(XGBoost(relative_to=column), split(events.take(~is_test)))
            errors[column] += np.abs(predict_parts(result.parts, test.inputs) - test.target).sum()
    assert errors["size"] < errors[None]
