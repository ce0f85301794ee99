"""Models that depended on a scale or a shape that should not matter."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from junoopt.data.cache import Cache
from junoopt.data.sources import load_dataset, prepare
from junoopt.errors import InputError
from junoopt.io.parallel import in_turn
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts
from junoopt.spec.settings import resolve
from junoopt.trial.jobs import make_job
from junoopt.trial.scoring import assess

ROWS = 20_000
KINDS = [{}, {"kind": "tree"}, {"kind": "tree", "boost": 10, "max_depth": 3}]
LINES = [1.022, 2.22, 2.5, 4.44, 6.13]


class Trained:
    def __init__(self, folder, settings):
        self.study, cache = resolve(settings, folder / "study.yaml"), Cache(folder / "cache")
        prepare([self.study], cache, in_turn, lambda done, total: None)
        self.data = load_dataset(self.study, cache)
        self.job = make_job(self.data, 1, None, self.study, self.data.features)
        self.fit, self.test = fit(self.study.model, self.job), self.data.test
        self.prediction = self(**self.test.inputs)

    def __call__(self, **columns):
        inputs = {name: np.float32(values) for name, values in columns.items()}
        return predict_parts(self.fit.parts, inputs, 1)

    def again(self, change):
        """The test events' predictions, with this change to all events, split as they were."""
        job = self.job.on_events(*map(change, self.job.samples.values()))
        return predict_parts(fit(self.study.model, job).parts, change(self.test).inputs, 1)


def backwards(sample):
    return sample.take(slice(None, None, -1))


@pytest.fixture
def trained(tmp_path):
    """On a table of the target y, the weight w, and features."""

    def train(y, w=1.0, model=None, task="regression", data=None, **features):
        table = pd.DataFrame(features | {"y": y, "w": w})
        table.to_parquet(tmp_path / "events.parquet")
        data = {"train": "events.parquet", "target": "y", "weight": "w"} | (data or {})
        settings = {"task": task, "features": list(features), "model": model or {}}
        return Trained(tmp_path, settings | {"data": data | {"source": "table"}})

    return train


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rms(values):
    return np.sqrt(np.mean(values**2))


def biases(model, energy):
    """At each energy, from 2,000 events whose q is spread by 10%."""
    spread = np.exp(0.1 * norm.ppf(np.arange(0.5, 2000) / 2000))
    return np.array([model(q=each * spread).mean() / each - 1 for each in energy])


@pytest.mark.parametrize("model", KINDS)
def test_a_classs_total_weight_only_moves_the_odds(trained, random, model):
    label = random.integers(2, size=ROWS)
    a = random.normal(2 * label)
    areas = []
    for weight in (1e-10, 1e-4, 1, 1e4, 1e10):
        found = trained(label, np.where(label, weight, 1), model, "classification", a=a)
        areas.append(roc_auc_score(found.test.target, found.prediction))
        if not model:
            # Between the two classes, the odds are exp(2 a - 2) times those of their weights.
            probability = found(a=[0, 1, 2])
            log_odds = np.log(probability / (1 - probability) / weight)
            assert log_odds == pytest.approx([-2, 0, 2], abs=0.45)
    assert areas == pytest.approx([norm.cdf(2**0.5)] * 5, abs=0.012)
    assert np.ptp(areas) < 0.003


def test_scale_pos_weight_trains_as_balance_does(trained, random):
    label = random.random(10_000) < 0.05
    columns = {f"x{number}": random.normal(0.4 * label) for number in range(5)}
    balanced = trained(label, task="classification", data={"balance": True}, **columns)
    for class_weight in ("balanced", None):
        model = {"scale_pos_weight": 19, "class_weight": class_weight}
        scaled = trained(label, 1.0, model, "classification", **columns)
        assert scaled.fit.details["trees"] < 30
        assert scaled.prediction.mean() == pytest.approx(balanced.prediction.mean(), abs=0.03)
        areas = [roc_auc_score(it.test.target, it.prediction) for it in (scaled, balanced)]
        assert areas[0] == pytest.approx(areas[1], abs=1e-3 if class_weight else 0.03)


@pytest.mark.parametrize(
    "model",
    [{}, {"transform": "log"}, {"relative_to": "q"}, {"relative_to": "q", "transform": "log"}],
)
def test_five_decades_are_learnt_to_their_resolution(trained, random, model):
    energy = 10 ** random.uniform(0, 5, ROWS)
    found = trained(energy, model=model, q=energy * random.lognormal(0, 0.1, ROWS))
    assert np.abs(found.prediction / found.test.target - 1).mean() < 0.09
    assert np.abs(biases(found, np.geomspace(1.5, 6e4, 12))).max() < 0.03


@pytest.mark.parametrize(
    ("draw", "inside"),
    [
        (lambda u: u ** (-1 / 1.7), [1.5, 3, 10, 20]),
        (lambda u: np.exp(1.5 * norm.ppf(u)), [0.1, 1, 10, 30]),
        (lambda u: -(10 ** (4 * u)), [-2, -30, -5000]),
        (lambda u: np.sinh(14 * u - 7), [-300, -10, 10, 300]),
        (lambda u: np.where(u < 0.05, 0, 10 ** (4 * u)), [5, 100, 5000]),
    ],
    ids=["power law", "log-normal", "negative", "both signs", "some zeros"],
)
def test_other_steep_spectra_are_too(trained, random, draw, inside):
    energy = draw(random.random(ROWS))
    found = trained(energy, q=energy * random.lognormal(0, 0.1, ROWS))
    assert np.abs(biases(found, inside)).max() < 0.05


def test_a_long_tail_of_noise_keeps_its_mean(trained, random):
    a = random.random(ROWS)
    found = trained(np.exp(a + random.normal(size=ROWS)), a=a)
    assert found.prediction.mean() == pytest.approx((np.e - 1) * np.exp(0.5), rel=0.04)


def test_the_log_of_a_target_that_is_not_positive_is_refused(trained, random):
    with pytest.raises(InputError, match="log needs a positive target"):
        trained(random.normal(size=500), model={"transform": "log"}, a=random.random(500))


@pytest.mark.parametrize("model", [{}, {"relative_to": "q"}])
def test_light_regions_of_weights_over_many_decades_are_learnt(trained, random, model):
    energy = 10 ** random.uniform(0, 4, ROWS)
    found = trained(energy, energy**-1.7, model, q=energy * random.lognormal(0, 0.1, ROWS))
    # The weights' spectrum pulls by its slope times the squared resolution, which is 1.7%.
    assert biases(found, np.geomspace(2, 5000, 8)) == pytest.approx([-0.012] * 8, abs=0.03)


def test_a_classifier_learns_the_light_regions_too(trained, random):
    label, x = random.integers(2, size=ROWS), random.random(ROWS)
    a, b = random.normal(2 * label * [np.cos(6 * x), np.sin(6 * x)])
    found = trained(label, 10 ** (-6 * x), task="classification", a=a, b=b, x=x)
    is_light = found.test.inputs["x"] > 0.6
    assert roc_auc_score(found.test.target[is_light], found.prediction[is_light]) > 0.89


@pytest.fixture
def calorimeter(random):
    energy = random.uniform(1, 10, ROWS)
    return energy, 1500 * energy * random.normal(1, 0.04, ROWS)


@pytest.mark.parametrize(("every", "value"), [(1000, 1.5e6), (30, 1.5e6), (1000, -999), (200, 0)])
def test_a_wild_relative_to_column_costs_no_more_than_a_plain_target(
    trained, calorimeter, every, value
):
    energy, q = calorimeter
    q[::every] = value
    plain, relative = (trained(energy, model={"relative_to": it}, q=q) for it in (None, "q"))
    errors = [rms(it.prediction - it.test.target) for it in (plain, relative)]
    assert errors[1] < 1.05 * errors[0]
    assert 1 < relative(q=[value])[0] < 10


@pytest.mark.parametrize(
    ("model", "every", "value"),
    [
        ({}, 1000, 1e12),
        ({}, 100, -999),
        ({}, 200, 30),
        ({"relative_to": "q"}, 500, 100),
        ({"relative_to": "q"}, 500, 1e-9),
    ],
)
def test_a_few_wild_targets_spoil_no_other_event(trained, calorimeter, model, every, value):
    energy, q = calorimeter
    found = trained(np.where(np.arange(ROWS) % every, energy, value), model=model, q=q)
    assert rms(found(q=q) - energy) < 0.04 * rms(energy)


def test_rare_large_targets_that_a_feature_tells_are_learnt(trained, calorimeter, random):
    energy, q = calorimeter
    is_large = random.random(ROWS) < 0.01
    found = trained(np.where(is_large, 100 * energy, energy), q=q, flag=is_large)
    assert found(q=[7500, 7500], flag=[0, 1]) == pytest.approx([5, 500], rel=0.1)


@pytest.mark.parametrize("model", [{}, {"relative_to": "q"}])
def test_wild_values_of_a_feature_spoil_no_other_event(trained, random, model):
    energy, depth = random.uniform(1, 10, ROWS), random.random(ROWS)
    q = energy * (1 + depth) * random.normal(1, 0.03, ROWS)
    wild = np.where(np.arange(ROWS) % 100, depth, random.choice([-999, 1e30], ROWS))
    found = trained(energy, model=model, q=q, depth=wild)
    assert rms(found(q=q, depth=depth) / energy - 1) < 0.045


def test_hits_at_a_few_lines_give_a_model_for_every_energy(tmp_path):
    sizes = {"train_events": 2500, "validation_events": 500, "test_events": 250}
    energies = {"spectrum": LINES, "test_energies": [1.3, 2.0, 3.3, 8.0]}
    found = Trained(tmp_path, {"data": {"source": "simulation"} | sizes | energies})
    samples = {"validation": found.data.validation, "test": found.test}
    predictions = {role: found(**sample.inputs) for role, sample in samples.items()}
    rows = assess(found.study, found.data, samples, predictions)[1].per_energy
    assert [row["bias"] for row in rows] == pytest.approx([0] * 4, abs=2)
    # On the lines too, no better than the 1,400 photo-electrons for each MeV allow.
    errors = predictions["validation"] / samples["validation"].target - 1
    assert rms(errors * samples["validation"].target ** 0.5) > 1400**-0.5


@pytest.mark.parametrize(
    ("lines", "model", "continuum"),
    [
        (LINES, {}, 0),
        (LINES, {"relative_to": "q"}, 0),
        (LINES, {}, 0.3),
        ([1, 2, 3, 4, 5], {}, 0),
        ([1, 6], {"relative_to": "q"}, 0),
    ],
)
def test_a_table_of_a_few_lines_does_too(trained, random, lines, model, continuum):
    def measured(energy):
        r = random.random(len(energy))
        q = random.poisson((1500 * energy + 200) * (1 + 0.1 * r**2))
        return {"q": q, "r": r, "fired": random.binomial(20_000, 1 - np.exp(-q / 20_000))}

    energy = np.where(
        random.random(8000) < continuum, random.uniform(1, 6, 8000), random.choice(lines, 8000)
    )
    found = trained(energy, model=model, **measured(energy))
    for each in (1.3, 2.0, 2.22, 3.5, 8.0):
        errors = found(**measured(np.full(2000, each))) / each - 1
        assert abs(errors.mean()) < 0.005
        poisson = np.sqrt((1500 * each + 200) / 1.033) / (1500 * each)
        assert errors.std() == pytest.approx(poisson, rel=0.15)


def test_lines_on_both_sides_of_zero_do_not_snap(trained, random):
    z = random.choice([-10, -5, 0, 5, 10], 5000)
    found = trained(z, centre=0.8 * random.normal(z, 0.3))
    assert found(centre=[1.6, -5.6]) == pytest.approx([2, -7], abs=0.05)
    assert np.isfinite(found(centre=[np.nan])).all()


def test_a_target_of_steps_is_not_taken_for_lines(trained, random):
    a = random.random(5000)
    assert trained(np.floor(4 * a), a=a)(a=[0.3, 0.45, 0.55]) == pytest.approx([1, 1, 2], abs=0.02)


@pytest.mark.parametrize("power", [0.5, 1])
def test_a_spectrum_that_fades_out_is_calibrated_to_its_end(trained, random, power):
    """As a reactor's does at 1.022 MeV, where the response also bends."""

    def charge(energy):
        return random.poisson(1400 * energy * (1 + 0.025 * (1.022 / energy) ** 6))

    energy = 1.022 + random.gamma(1 + power, 1.6, 300_000)
    found = trained(energy, model={"relative_to": "q"}, q=charge(energy))
    assert abs(found(q=charge(np.full(20_000, 1.022))).mean() / 1.022 - 1) < 0.005


def awkward_table(seed):
    random = np.random.default_rng(seed)
    a, b = random.random((2, 3000))
    y = [1 + 3 * a + b, 10 ** (4 * a) * (1 + b), np.float64(random.choice(LINES, 3000))][seed % 3]
    q = y * (1 + 0.1 * b) * random.normal(1, 0.03, 3000)
    return y, [np.ones(3000), 10 ** (-5 * b)][seed % 2], {"q": q, "b": b}


@pytest.mark.parametrize("relative", [{}, {"relative_to": "q"}])
@pytest.mark.parametrize("seed", range(6))
def test_no_regression_depends_on_units_offsets_or_the_order_of_rows(trained, seed, relative):
    y, w, features = awkward_table(seed)
    model = {"n_estimators": 15, "learning_rate": 0.4, "subsample": 0.7} | relative
    found = trained(y, w, model, **features)
    expected = found.prediction
    assert found.again(backwards)[::-1] == pytest.approx(expected, rel=1e-3)

    def refitted(scale=1.0, offset=0.0, weight=1.0, feature=lambda values: values):
        def changed(sample):
            inputs = {name: feature(column) for name, column in sample.inputs.items()}
            target = scale * sample.target + offset
            return replace(sample, inputs=inputs, target=target, weight=weight * sample.weight)

        return (found.again(changed) - offset) / scale

    for factor in (2.0**-40, 2.0**40):
        assert refitted(scale=factor) == pytest.approx(expected, rel=1e-3)
        assert refitted(weight=factor) == pytest.approx(expected, rel=1e-3)
        assert refitted(feature=lambda it, by=factor: it * by) == pytest.approx(expected, rel=1e-3)
    assert rms(refitted(feature=lambda it: it + 8) / expected - 1) < 0.01
    if not relative and seed % 3 < 2:  # a ratio has a natural zero
        assert refitted(offset=-1000.0) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("model", [*KINDS, {"subsample": 0.6, "n_estimators": 10}])
def test_no_classifier_depends_on_the_order_of_rows(trained, random, model):
    label = np.arange(ROWS) < 5000
    features = {"a": random.normal(label), "b": random.normal(0, 1 + label)}
    weight = random.uniform(0.5, 2, ROWS)
    found = trained(label, weight, model, "classification", **features)
    assert found.again(backwards)[::-1] == pytest.approx(found.prediction, abs=1e-5)


def test_a_written_null_keeps_the_papers_plain_target(trained, random):
    energy = 10 ** random.uniform(0, 5, 2000)
    found = trained(energy, model={"relative_to": None}, q=random.normal(energy, 0.1 * energy))
    assert set(found.fit.details) == {"trees", "negative_weights"}
    assert found.study.model.transform == "none"
