import numpy as np
import pytest
from made_up import assessed, events
from scipy.stats import kstest

from junoopt.metrics.flatness import BackgroundCuts
from junoopt.metrics.scored import Scored

TWO = ["background", "signal"]


def flatness(target, score, mass, weight=None, model=None, classes=TWO, **columns):
    sample = events(target, score, weight, m=mass, **columns)
    data = {"spectators": ["m"]}
    return assessed(sample, train=sample, classes=classes, data=data, model=model or {})


@pytest.mark.parametrize(
    "kind", ["plain", "steep weights", "negative weights", "groups", "sidebands", "few leaves"]
)
def test_probabilities_are_uniform_on_flat_samples(kind):
    random, size, found = np.random.default_rng(0), 2000, []
    for _ in range(150):
        group = np.arange(size) // (4 if kind == "groups" else 1)
        mass, score = random.uniform(size=size)[group], random.normal(size=size)[group]
        weight = {
            "steep weights": np.exp(2 * mass - score),
            "negative weights": np.where(random.random(size) < 0.2, -1.0, 1),
        }.get(kind, np.ones(size))
        mass = mass + (kind == "sidebands") * (mass > 0.43)
        score = score.round() if kind == "few leaves" else score
        zeros = np.zeros(size, int)
        cuts = BackgroundCuts(Scored(zeros, score, weight, group, zeros, classes=TWO), [0])
        found.append(cuts.against(mass, 0)[1].probability)
    assert kstest(found, "uniform").pvalue > 0.01


def test_efficiencies_are_numpys_and_no_bin_spans_the_gap():
    random = np.random.default_rng(0)
    target, mass = np.arange(20_000) % 2, random.uniform(1.7, 2, 20_000)
    mass += 0.08 * (mass > 1.83) * (target == 0)
    score, weight = random.normal(target + mass), random.uniform(0.5, 2, 20_000)
    curves = flatness(target, score, mass, weight).curves["efficiency_against_spectators"]["m"]
    assert curves["signal"]["background_efficiency"] == pytest.approx([0.5, 0.2, 0.05, 0.01], 0.02)
    for place, name in enumerate(TWO):
        curve = curves[name]
        for at, (low, high) in enumerate(zip(curve["low"], curve["high"], strict=True)):
            rows = (target == place) & (mass >= low) & (mass <= high)
            kept = [np.average(score[rows] >= cut, weights=weight[rows]) for cut in curve["cuts"]]
            assert np.array(curve["efficiency"])[:, at] == pytest.approx(kept, rel=1e-5)
            assert name == "signal" or not low < 1.87 < high


@pytest.mark.parametrize("slope, sculpts", [(0, False), (0.06, False), (0.6, True)])
def test_the_departure_is_the_relative_spread_of_the_efficiency(slope, sculpts):
    """Every cut's efficiency goes as 1 + slope * mass, whose RMS is slope / √3."""
    random = np.random.default_rng(0)
    target, mass = np.arange(120_000) % 2, random.uniform(-1, 1, 120_000)
    score = -random.random(120_000) / (1 + slope * mass)
    background, signal = flatness(target, score, mass).flatness
    assert background["departure"] == pytest.approx(slope / np.sqrt(3), abs=0.015)
    assert (background["probability"] < 1e-3) == (slope > 0)
    assert (background["sculpts"], signal["sculpts"]) == (sculpts, False)


def test_ranges_that_are_each_flat_are_flat_together():
    random = np.random.default_rng(0)
    target, pt = np.arange(20_000) % 2, random.choice([1.0, 5], 20_000)
    mass, score = random.normal(pt, 4), random.normal(pt)
    ranges = {"ranges": {"pt": [0, 4]}}
    assert flatness(target, score, mass).flatness[0]["sculpts"]
    assert flatness(target, score, mass, model=ranges, pt=pt).flatness[0]["probability"] > 0.01


def test_only_the_class_named_background_can_be_sculpted():
    random = np.random.default_rng(0)
    target, mass = np.arange(9000) % 3, random.normal(size=9000)
    score = random.normal(mass[:, None], size=(9000, 3))
    result = flatness(target, score, mass, classes=["prompt", "feed_down", "background"])
    assert [each["sculpts"] for each in result.flatness] == [False, False, True]


@pytest.mark.parametrize(
    "size, mass, score", [(20, 1, 1), (999, 0, 1), (999, np.nan, 1), (999, 1, 0)]
)
def test_what_cannot_be_measured_is_said(size, mass, score):
    values = np.random.default_rng(0).normal(size=(2, size))
    result = flatness(np.arange(size) % 2, score * values[0], mass * values[1])
    assert result.flatness == [] and "Flatness in m is not measured" in result.notes[-1]
