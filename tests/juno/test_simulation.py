import numpy as np
import pytest
from juno import plain_features, plain_tracer
from scipy import stats
from scipy.spatial import KDTree

from junoopt.errors import InputError
from junoopt.juno import constants as c
from junoopt.juno import streams
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import cascade, simulate
from junoopt.juno.simulation.photons import draw_hits

# Published for JUNO's 2021 simulation, with arXiv 2206.09040.
NON_UNIFORMITY = {4: 1.006, 6: 1.018, 8: 1.034, 10: 1.058, 12: 1.090, 14: 1.129, 15: 1.149}
NON_UNIFORMITY |= {15.5: 1.155, 16: 1.145, 16.25: 1.105, 16.5: 1.076, 17: 1.034, 17.2: 1.018}
NON_LINEARITY = {1.022: 0.890, 1.122: 0.892, 1.5: 0.926, 2: 0.958, 3: 0.991, 4: 1.008}
NON_LINEARITY |= {5: 1.018, 6: 1.025, 8: 1.033, 10: 1.038, 11: 1.040}
FIRST_HITS_AT_16_M = [243, 541, 489, 545, 528, 452, 424, 386, 299, 165, 106, 79, 55, 40, 29]


def keys(events, purpose):
    return streams.stream_keys(7, 0, events, purpose)


def spots_at(radius, energy, events):
    vertices = np.tile([0.6 * radius, 0.0, 0.8 * radius], (events, 1))
    return cascade.deposit(np.full(events, float(energy)), vertices, keys(events, streams.CASCADE))


def shine(offsets, sources, light):
    events = len(offsets) - 1
    counts, photons = keys(events, streams.PHOTON_COUNT), keys(events, streams.LIGHT)
    return draw_hits(offsets, sources, light, counts, photons)


def hits_at(radius, energy, events, brightness=1):
    offsets, spots = spots_at(radius, energy, events)
    return shine(offsets, spots[:, :4], brightness * spots[:, cascade.LIGHT])


def truth_of(sample, events):
    chunks = [simulate(sample, start, start + 50)[1] for start in range(0, events, 50)]
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def test_positrons_at_rest_give_about_1300_photoelectrons_per_mev():
    truth = truth_of(EventSample(0, "test", 1.022), 3000)
    inside = truth["true_r"] < 17.2
    assert truth["true_npe"][inside].mean() / 1.022 == pytest.approx(1300, rel=0.02)


def test_light_follows_the_published_non_uniformity():
    centre = len(hits_at(2.5, 3, 300).pmt)
    found = {radius: len(hits_at(radius, 3, 300).pmt) / centre for radius in NON_UNIFORMITY}
    assert found == pytest.approx(NON_UNIFORMITY, rel=0.015)


def test_light_follows_the_published_non_linearity():
    found = {
        energy: spots_at(0, energy, 2000)[1][:, cascade.LIGHT].sum() / 2000 / energy
        for energy in NON_LINEARITY
    }
    assert found == pytest.approx(NON_LINEARITY, rel=0.006)


def test_first_hits_follow_the_published_timing():
    brightness = 1511 / 0.890 / c.PHOTOELECTRONS_PER_MEV  # the 2021 simulation has more light
    events = plain_features.each_event(hits_at(16, 5.022, 40, brightness))
    first = np.concatenate([plain_features.fired(*rows, c.PMTS)[2] for rows in events])
    # The published bins' phase is unknown: its first holds about half of what the next ones do.
    counts = np.histogram(first, 7 + 20 * np.arange(16))[0]
    published = np.cumsum(FIRST_HITS_AT_16_M) / np.sum(FIRST_HITS_AT_16_M)
    np.testing.assert_allclose(np.cumsum(counts) / counts.sum(), published, atol=0.06)


@pytest.mark.parametrize(
    "source", [(0, 0, 0), (3, -8, 5), (0, 0, -15.9), (-12, 11, 5), (0, 17.6, 0)]
)
def test_tables_agree_with_tracing_each_photon(source):
    sources, photons = np.array([[*source, 2.0]]), 400_000
    light = photons * plain_tracer.share_arriving_from_centre() / c.PHOTOELECTRONS_PER_MEV
    ours = shine(np.array([0, 1]), sources, np.array([light]))
    pmt, time = plain_tracer.trace(sources, np.array([photons]), seed=1)
    assert len(ours.pmt) == pytest.approx(len(pmt), rel=0.01)
    assert stats.ks_2samp(ours.time, time).statistic < 0.008
    positions = builtin_geometry().positions
    for axis in positions.T:
        assert stats.ks_2samp(axis[ours.pmt], axis[pmt]).statistic < 0.012
    # A hit's time belongs with its place: this is mostly the decay time.
    flight = np.linalg.norm(positions - source, axis=1) / c.SCINTILLATOR_SPEED
    assert stats.ks_2samp(ours.time - flight[ours.pmt], time - flight[pmt]).statistic < 0.012


def test_central_light_falls_evenly_on_all_pmts():
    sources = np.random.default_rng(0).normal(0, 0.01, (200, 4))
    hits = shine(np.array([0, 200]), sources, np.full(200, 5.0))
    counts = np.bincount(hits.pmt)
    assert len(counts) == c.PMTS
    assert counts.var() / counts.mean() == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("mean", [0.3, 6, 11, 2000])
def test_photoelectron_counts_are_poisson(mean):
    events = 4000
    light = np.full(events, mean / c.PHOTOELECTRONS_PER_MEV)
    counts = np.diff(shine(np.arange(events + 1), np.zeros((events, 4)), light).offsets)
    values = np.arange(counts.max())
    below = np.searchsorted(np.sort(counts), values, side="right") / events
    np.testing.assert_allclose(below, stats.poisson.cdf(values, mean), atol=0.03)


@pytest.mark.parametrize("energy", [1.022, 1.05, 11.022, 100])
@pytest.mark.parametrize("radius", [0, 17.69])
def test_all_the_energy_is_deposited_in_the_scintillator(radius, energy):
    offsets, spots = spots_at(radius, energy, 200)
    np.testing.assert_allclose(np.add.reduceat(spots[:, cascade.DEPOSIT], offsets[:-1]), energy)
    assert np.linalg.norm(spots[:, :3], axis=1).max() < c.SCINTILLATOR_RADIUS


def test_annihilation_gammas_travel_their_known_free_path():
    offsets, spots = spots_at(0, 1.022, 4000)
    first_scatter = np.linalg.norm(spots[offsets[:-1] + 1, :3], axis=1)
    klein_nishina, electrons_per_m3 = 0.2865e-28, 2.90e29
    assert first_scatter.mean() == pytest.approx(1 / klein_nishina / electrons_per_m3, rel=0.05)


def test_the_training_sample_is_uniform_in_energy_and_volume():
    truth = truth_of(EventSample(0, "train"), 4000)
    radius = truth["true_r"]
    shares = [(truth["true_energy"] - 1.022) / 10, (radius / 17.7) ** 3]
    shares += [(truth[f"true_{axis}"] / radius + 1) / 2 for axis in "xyz"]
    assert all(stats.kstest(share, "uniform").statistic < 0.03 for share in shares)
    assert np.abs(np.corrcoef(shares) - np.eye(5)).max() < 0.06
    assert np.mean(radius < 17.2) == pytest.approx(0.92, abs=0.015)


def test_hits_lie_inside_the_readout_window():
    hits, truth = simulate(EventSample(0, "train"), 0, 100)
    assert 0 < hits.time.min() < hits.time.max() < c.READOUT_LENGTH
    np.testing.assert_array_equal(np.diff(hits.offsets), truth["true_npe"])


def test_an_event_does_not_depend_on_its_chunk():
    sample = EventSample(3, "train")
    (whole, truth), (part, part_truth) = simulate(sample, 0, 9), simulate(sample, 4, 7)
    rows = slice(whole.offsets[4], whole.offsets[7])
    np.testing.assert_array_equal(whole.pmt[rows], part.pmt)
    np.testing.assert_array_equal(whole.time[rows], part.time)
    for name, column in truth.items():
        np.testing.assert_array_equal(column[4:7], part_truth[name])
    assert simulate(sample, 5, 5)[0].events == 0


def test_samples_share_no_events():
    samples = [(0, "train"), (1, "train"), (0, "validation"), (0, "test", 2.022), (0, "test", 3)]
    places = [truth_of(EventSample(*sample), 50) for sample in samples]
    x, y, z = (np.concatenate([truth[f"true_{axis}"] for truth in places]) for axis in "xyz")
    assert len(KDTree(np.column_stack([x, y, z])).query_pairs(0.5)) < 5


@pytest.mark.parametrize("energy", [1.0, -3, 101, float("nan")])
def test_an_impossible_energy_is_refused(energy):
    with pytest.raises(InputError, match=r"from 1\.022 MeV"):
        simulate(EventSample(0, "test", energy), 0, 1)


def test_pmts_cover_the_sphere_in_rings():
    ids, positions = builtin_geometry()
    assert (len(ids), len(np.unique(positions[:, 2]))) == (17_612, 122)
    np.testing.assert_allclose(np.linalg.norm(positions, axis=1), 19.434)
    np.testing.assert_allclose(positions.mean(axis=0), 0, atol=1e-9)
    gaps = KDTree(positions).query(positions, 2)[0][:, 1]
    assert 0.4 < gaps.min() < gaps.max() < 0.6  # a 20 inch PMT is 0.51 m wide


def test_the_test_energies_are_the_papers():
    assert (len(c.TEST_ENERGIES), c.TEST_ENERGIES[0], c.TEST_ENERGIES[-1]) == (20, 1.022, 11.022)
    assert len(set(c.REPORTED_ENERGIES) & set(c.TEST_ENERGIES[1:-1])) == 12
