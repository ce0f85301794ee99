import numpy as np
import pytest
from scipy.optimize import curve_fit
from scipy.stats import norm

from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.metrics.positions import against_position
from junoopt.juno.metrics.resolution import fit_resolution, resolution_at
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.regression_curves import tails
from junoopt.metrics.scored import Scored


def scored(true, percent, group=None, **spectators):
    group = np.arange(len(true)) if group is None else group
    ones = np.ones(len(true))
    return Scored(true, true * (1 + percent / 100), ones, group, 0 * group, spectators)


def test_the_terms_have_scipys_errors_and_chi2():
    energy = np.array(REPORTED_ENERGIES)
    true = resolution_at(energy, 2.4, 0.7, 1.5)
    error = 0.004 * true
    measured = np.random.default_rng(0).normal(true, error)
    found = fit_resolution(energy, measured, error)
    terms, covariance = curve_fit(resolution_at, energy, measured, (2, 1, 1), error, True)
    errors = found.a_error, found.b_error, found.c_error
    assert errors == pytest.approx(np.sqrt(np.diag(covariance)), rel=1e-3)
    chi2 = (((measured - resolution_at(energy, *terms)) / error) ** 2).sum()
    assert (found.abc_chi2, found.abc_ndf) == (pytest.approx(chi2, rel=1e-3), 9)


def test_a_term_of_zero_has_a_finite_error():
    energy = np.array(REPORTED_ENERGIES)
    found = fit_resolution(energy, np.sqrt(6 / energy + 0.5 - 0.3 / energy**2), 0.01 + 0 * energy)
    assert found.c == 0 < found.c_error < 1


def test_copies_of_an_event_do_not_shrink_the_errors_of_a_fit():
    true, percent = np.repeat([1.0, 2.0], 3000), np.random.default_rng(0).normal(size=6000)
    copies = scored(true.repeat(4), percent.repeat(4), np.arange(6000).repeat(4))
    once, copied = (EnergyGroups(it).fit(it.weight) for it in (scored(true, percent), copies))
    assert copied.mean_error == pytest.approx(once.mean_error, rel=0.05)
    assert copied.sigma_error == pytest.approx(once.sigma_error, rel=0.05)


def test_the_tails_hold_what_was_put_there():
    random, true = np.random.default_rng(0), np.repeat([1.0, 2.0], 50_000)
    is_far = (true == 2) & (random.random(len(true)) < 0.02)
    groups = EnergyGroups(events := scored(true, random.normal(1, true) - 40 * is_far))
    found, usual = tails(groups, groups.fit(events.weight)), 100 * norm.sf(3)
    assert found["below"] == pytest.approx([usual, 2 + usual], abs=0.15)
    assert found["above"] == pytest.approx([usual, usual], abs=0.05)
    assert found["share_error"] == pytest.approx(np.sqrt(found["share"] / 1000), rel=0.1)
    assert (found["counts"][0], sum(found["counts"])) == pytest.approx((is_far.sum(), 100_000))


def test_resolution_follows_the_radius_and_bias_the_angle():
    random, true = np.random.default_rng(0), np.repeat([1.0, 4.0, 9.0], 20_000)
    radius, cosine = 17 * random.random(len(true)) ** (1 / 3), random.uniform(-1, 1, len(true))
    percent = random.normal(0.1 * cosine, (1 + radius / 17) / np.sqrt(true))
    found = against_position(scored(true, percent, true_r=radius, true_z=radius * cosine), True)
    assert [(band["low"], band["high"]) for band in found["radius"]] == [(1, 1), (4, 4), (9, 9)]
    for band in found["radius"]:
        expected = (1 + np.array(band["value"]) / 17) / np.sqrt(band["low"])
        assert band["resolution"] == pytest.approx(expected, rel=0.09)
    band = found["theta"][2]
    assert band["bias"] == pytest.approx(0.1 * np.cos(np.radians(band["value"])), abs=0.05)
