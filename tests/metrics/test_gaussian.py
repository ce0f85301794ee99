import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.stats import norm

from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.metrics.resolution import fit_resolution
from junoopt.metrics.gaussian import GroupedValues


def fit_rows(rows, weight=None):
    group = np.repeat(np.arange(len(rows)), rows.shape[1])
    weight = np.ones(rows.size) if weight is None else weight.ravel()
    return GroupedValues(rows.ravel(), group, weight).fit(weight)


def papers_fit(values):
    density, edges = np.histogram(values, 150, density=True)
    return curve_fit(norm.pdf, (edges[1:] + edges[:-1]) / 2, density, p0=(0, 1))[0]


SHAPES = {
    "normal": lambda rng, size: rng.normal(0.2, 1, size),
    "wide tails": lambda rng, size: rng.standard_t(6, size),
    "a low tail": lambda rng, size: (
        rng.normal(size=size) - rng.exponential(2, size) * (rng.random(size) < 0.1)
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_many_events_give_the_papers_histogram_fit(shape):
    rows = SHAPES[shape](np.random.default_rng(0), (4, 10_000))
    fits = fit_rows(rows)
    mean, sigma = np.transpose([papers_fit(row) for row in rows])
    assert fits.mean == pytest.approx(mean, abs=0.005)
    assert fits.sigma == pytest.approx(sigma, rel=0.005)


@pytest.mark.parametrize("events", [12, 30, 200, 1000])
def test_the_fit_is_unbiased_and_its_errors_are_its_scatter(events):
    fits = fit_rows(np.random.default_rng(1).normal(5, 2, (1000, events)))
    assert np.isnan(fits.sigma).mean() < 0.01
    assert np.nanmean(fits.mean) == pytest.approx(5, abs=0.05)
    assert np.nanmean(fits.sigma) == pytest.approx(2, rel=0.025)
    assert np.nanmean(fits.mean_error) == pytest.approx(np.nanstd(fits.mean), rel=0.15)
    assert np.nanmean(fits.sigma_error) == pytest.approx(np.nanstd(fits.sigma), rel=0.15)


def test_a_wild_event_among_a_few_dozen_does_not_widen_the_fit():
    rows = np.random.default_rng(2).normal(size=(200, 40))
    rows[:, 0] = 1e4
    assert fit_rows(rows).sigma.mean() == pytest.approx(1, abs=0.05)


def test_negative_weights_subtract_events_whatever_their_scale():
    rng = np.random.default_rng(3)
    background = rng.normal(2, 1, (2, 5000))
    values = np.concatenate([rng.normal(0, 1, 20_000), *background])[None]
    fits = fit_rows(values, np.repeat([1e-9, -1e-9], [25_000, 5000]))
    assert (fits.mean[0], fits.sigma[0]) == pytest.approx((0, 1), abs=0.03)


def test_each_failed_fit_says_why_and_spares_the_others():
    values = np.concatenate([np.arange(5.0), np.ones(50), norm.ppf(np.arange(1, 100) / 100)])
    fits = GroupedValues(values, np.repeat([0, 1, 2], [5, 50, 99]), np.ones(154)).fit(np.ones(154))
    assert fits.failure == ["fewer than 8 effective events", "most residuals are equal", None]
    assert np.isnan(fits.sigma).tolist() == [True, True, False]


def law(energy, a, b, c):
    return np.sqrt(a**2 / energy + b**2 + c**2 / energy**2)


def test_the_resolution_curve_and_its_error_match_scipy():
    energy = np.array(REPORTED_ENERGIES)
    published = np.array([2.83, 2.54, 2.19, 1.98, 1.63, 1.46, 1.35, 1.25, 1.18, 1.12, 1.09, 1.04])
    error = published / 100
    curve = fit_resolution(energy, published, error)
    found, covariance = curve_fit(law, energy, published, (2, 1, 1), error, absolute_sigma=True)
    assert (curve.a, curve.b, curve.c) == pytest.approx(found, rel=1e-3)
    assert curve.a_tilde == pytest.approx(2.84, abs=0.01)
    slopes = found * [1, 1.6**2, 1.6**-2] / curve.a_tilde
    assert curve.a_tilde_error == pytest.approx(np.sqrt(slopes @ covariance @ slopes), rel=1e-3)


def test_a_term_that_would_be_imaginary_is_zero():
    energy = np.arange(1.0, 11)
    resolution = np.sqrt(9 / energy + 1 - 0.5 / energy**2)
    curve = fit_resolution(energy, resolution, resolution / 100)
    assert curve.c == 0
    assert curve.at(energy) == pytest.approx(resolution, rel=0.01)
    assert 0 < curve.a_tilde_error < 0.1
