"""The likelihood fit, on a detector that shares nothing with junoopt's simulation."""

import numpy as np
import pytest
from juno.plain_fit import PlainEvent, collected_by_all_pmts
from juno.toy_detector import Toy

from junoopt.errors import InputError
from junoopt.juno.features.fit.fitting import fit_events
from junoopt.juno.features.fit.names import FITTED, NAMES, TOO_FEW_HITS
from junoopt.juno.features.fit.outputs import unpacked
from junoopt.juno.hits import Geometry, Hits
from junoopt.plugins import FEATURE_SETS

TOY = Toy()


def calibrated(toy, events):
    fit = FEATURE_SETS["fit"]
    return fit.with_calibration(fit.calibrate([toy.events(events, seed=0)], toy.geometry))


def features(fit, hits, toy=TOY):
    return dict(zip(NAMES, fit.compute(hits, toy.geometry, [500])[0], strict=True))


def misses(found, truth):
    return np.array([found[f"{axis}_fit"] - truth[f"true_{axis}"] for axis in "xyz"])


@pytest.fixture(scope="module")
def fit():
    return calibrated(TOY, 1000)


def test_calibration_finds_the_detector(fit):
    response, alive = unpacked(fit.calibration)[0], TOY.efficiency > 0
    np.testing.assert_allclose(response.centre, TOY.centre, atol=1e-6)
    assert abs(np.corrcoef(response.pmt_class[alive], TOY.kinds[alive])[0, 1]) > 0.99
    ratio = response.efficiency[alive] / TOY.efficiency[alive]
    assert ratio.std() < 0.04 * ratio.mean()
    assert response.efficiency[~alive].max() < 0.05
    assert response.dark_rate[alive].mean() == pytest.approx(TOY.dark_rate, rel=0.15)
    assert response.unit_charge == pytest.approx(1, abs=0.03)


def test_the_fit_is_as_good_as_it_says_and_counts_the_light(fit):
    hits, truth = TOY.events(600, seed=1, energy=3.0)
    found = features(fit, hits)
    assert (found["status_fit"] == FITTED).all()
    miss = misses(found, truth)
    assert miss.std() < 0.03
    assert abs(miss.mean(axis=1)).max() < 0.005
    assert (miss / found["error_fit"]).std() == pytest.approx(1, abs=0.15)
    assert found["E_fit"].mean() == pytest.approx(3, rel=0.005)
    assert found["E_fit"].std() / 3 < 1.15 * np.mean(truth["true_npe"] ** -0.5)
    assert np.mean(found["Q_fit"] / truth["true_npe"]) == pytest.approx(1, abs=0.02)
    assert np.median(found["charge_chi2_fit"]) == pytest.approx(1, abs=0.1)


def test_the_version_still_gives_its_recorded_features(fit):
    """Caches and stored models go by it. A fit may end a step sooner on another processor."""
    found = features(fit, TOY.events(200, seed=4)[0])
    place = [2.589, 2.535, 2.845, 5.327, 3.977, 1.774, 1.363]
    quality, charges = [0.02513, 0.02659, 1.036, 0.07363], [2170, 1534, 2040, 2143, 2168, 2170]
    recorded = {"1": [*place, 3.466, 2143, *quality, *charges]}
    means = [abs(found[name]).mean() for name in NAMES[1:]]
    np.testing.assert_allclose(means, recorded[fit.version], rtol=3e-3)


def test_the_kernels_find_the_maximum_that_minuit_does(fit):
    response, tables = unpacked(fit.calibration)
    hits, _ = TOY.events(12, seed=2)
    collected, behind = collected_by_all_pmts(response), []
    for event, found in enumerate(fit_events(hits, tables)):
        plain = PlainEvent(response, hits, event)
        ours = np.array([*found["vertex"], found["time"], found["photons"]])
        theirs = plain.fit(ours + np.array([0.1, 0.1, 0.1, -0.5, -30]), collected)
        behind.append(plain.cost(collected, *ours) - plain.cost(collected, *theirs))
    # One standard error in one parameter costs 0.5. The tables' noise makes bumps of that size.
    assert abs(np.median(behind)) < 0.1
    assert max(behind) < 1


@pytest.mark.parametrize("seed", range(3))
def test_neither_the_clock_nor_the_order_of_rows_changes_a_feature(fit, seed):
    random, (hits, _) = np.random.default_rng(seed), TOY.events(50, seed)
    event = np.arange(hits.events).repeat(np.diff(hits.offsets))
    # Times and shifts on one grid add up without rounding.
    hits = hits._replace(time=np.round(hits.time * 16) / 16)
    shifts = np.float32(random.integers(-20_000, 20_000, hits.events))
    before = features(fit, hits)
    np.testing.assert_equal(features(fit, hits._replace(time=hits.time + shifts[event])), before)
    order = np.lexsort([random.random(len(event)), event])
    after = features(fit, Hits(hits.offsets, *(column[order] for column in hits[1:])))
    for name in ("x_fit", "y_fit", "z_fit"):  # sums in another order may end a fit a step sooner
        assert (abs(after[name] - before[name]) < 0.3 * before["error_fit"]).all()
    np.testing.assert_allclose(after["E_fit"], before["E_fit"], rtol=1e-3)


@pytest.mark.parametrize(
    ("toy", "width"),
    [
        (Toy(dark_rate=0, readout=(0, 100)), 0.04),
        (Toy(dark_rate=1e-3, charge=(160, 0.4), clock=(1e6, 1e5)), 0.04),
        (Toy(pmts=300, radius=2.0, index=1.6, photons_per_mev=100, transit_spreads=(1.5,)), 0.05),
    ],
    ids=["a short, quiet readout", "noisy, in ADC counts", "small"],
)
def test_it_calibrates_itself_on_other_detectors(toy, width):
    hits, truth = toy.events(200, seed=1, energy=3.0)
    found = features(calibrated(toy, 200), hits, toy)
    assert np.mean(found["status_fit"] == FITTED) > 0.98
    assert np.nanstd(misses(found, truth)) < width
    assert np.nanmean(found["E_fit"]) == pytest.approx(3, rel=0.02)


def test_events_without_light_are_marked_and_have_no_vertex(fit):
    dark, _ = TOY.events(100, seed=3, energy=0.0)
    # Then one event of three hits, and one of none.
    offsets = np.append(dark.offsets, [dark.offsets[-1] + 3] * 2)
    found = features(fit, Hits(offsets, *(np.append(each, each[:3]) for each in dark[1:])))
    assert found["status_fit"][-2] == TOO_FEW_HITS
    assert np.isnan([found[name] for name in fit.required]).all()
    counts = fit.count_faults(found)
    assert counts["events with no hits"] == 1
    assert sum(counts.values()) == 102


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda name, values: values * np.nan, "they have no true_x, true_y and true_z"),
        (lambda name, values: values * 1000, "Check the units"),
        (lambda name, values: values[::-1], "does not find the true positions"),
        (lambda name, values: np.where(np.arange(120) < 20, values, np.nan), "but has 20"),
    ],
)
def test_useless_truth_is_refused(change, cause):
    hits, truth = TOY.events(120, seed=0)
    truth = {name: change(name, values) for name, values in truth.items()}
    with pytest.raises(InputError, match=cause):
        FEATURE_SETS["fit"].calibrate([(hits, truth)], TOY.geometry)


def test_another_geometry_is_refused(fit):
    other = Geometry(TOY.geometry.ids, TOY.geometry.positions * 1.1)
    with pytest.raises(InputError, match="not in the same places"):
        fit.compute(TOY.events(1, seed=0)[0], other, [500])
