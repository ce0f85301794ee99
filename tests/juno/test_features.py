import numpy as np
import pytest
from juno import plain_features

from junoopt.errors import InputError
from junoopt.juno.electronics import add_electronics
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.features import compute_features
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hits import Geometry, Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate

both_sets = pytest.mark.parametrize("feature_set", ["paper", "extended"])
AXES = Geometry(np.arange(6), 10 * np.vstack([np.eye(3), -np.eye(3)]))


def hits_of(*events):
    """Each event is a list of rows: PMT, charge, time."""
    rows = np.array([row for event in events for row in event], float).reshape(-1, 3)
    offsets = np.cumsum([0, *map(len, events)])
    return Hits(offsets, rows[:, 0].astype(np.int32), *rows[:, 1:].T.astype(np.float32))


def named(hits, feature_set="paper", window=500):
    [found] = compute_features(hits, AXES, feature_set, [window])
    return dict(zip(FEATURE_NAMES[feature_set], found[:, 0], strict=True))


def assert_matches_numpy(hits, geometry, feature_set, windows):
    names, definition = FEATURE_NAMES[feature_set], getattr(plain_features, feature_set)
    positions = geometry.positions.astype(np.float32).astype(float)
    found = compute_features(hits, geometry, feature_set, windows)
    assert found.dtype == np.float32
    for window, ours in zip(windows, found, strict=True):
        expected = plain_features.table(hits, positions, definition, names, window)
        for name, got, wanted in zip(names, ours, expected, strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-6, atol=1e-6, err_msg=name)


def test_the_sets_have_their_published_sizes():
    assert {key: len(set(names)) for key, names in FEATURE_NAMES.items()} == {
        "paper": 78,
        "extended": 91,
    }


@both_sets
def test_simulated_events_match_numpy(feature_set):
    sample = EventSample(1, "train")
    hits = add_electronics(simulate(sample, 0, 30)[0], 17612, "tts+dn", sample, 0)
    assert_matches_numpy(hits, builtin_geometry(), feature_set, [500, 75, 1500, 0.001])


@both_sets
@pytest.mark.parametrize("seed", range(12))
def test_awkward_hits_match_numpy(feature_set, seed):
    random = np.random.default_rng(seed)
    pmts = random.choice([3, 40, 3000, 70_000])
    geometry = Geometry(np.arange(pmts), random.normal(0, 10, (pmts, 3)))
    offsets = np.cumsum([0, *random.choice([0, 1, 2, 5, 70, 900, 40_000], 12)])
    rows = offsets[-1]
    charge = random.integers(1, 3, rows) if seed % 2 else random.integers(-9, 200, rows) / 64
    time = [
        random.integers(-2, 6, rows) * 25,  # ties, also with the windows' edges
        random.normal(300, 80, rows) * random.choice([1, 1e9], rows, p=[0.99, 0.01]),
        random.normal(1e6, 30, rows),
    ][seed % 3]
    hits = Hits(offsets, random.integers(0, pmts, rows), charge, time.astype(np.float32))
    assert_matches_numpy(hits, geometry, feature_set, [25, 100, 1e12])


def test_a_kept_pmt_brings_its_late_charge():
    found = named(hits_of([(0, 1, 900), (0, 1, 100), (1, 2, 120), (2, 9, 600)]))
    assert (found["nHits"], found["nPMTs"], found["ht_50p"]) == (4, 2, 10)
    assert (found["x_cc"], found["x_cht"]) == pytest.approx((5, 20 / 3))


def test_a_tie_for_the_brightest_pmt_goes_to_the_lowest_id():
    found = named(hits_of([(4, 2, 1), (1, 1, 2), (2, 2, 3), (1, 1, 4), (0, 1, 5)]))
    assert (found["x_max"], found["y_max"], found["z_max"]) == (0, 10, 0)


@both_sets
def test_an_event_with_no_hits_is_missing_and_leaves_its_neighbours_alone(feature_set):
    event = [(0, 1, 5), (1, 2, 9), (2, 1, 30)]
    [found] = compute_features(hits_of([], event, [], event), AXES, feature_set, [500])
    assert np.isnan(found[:, [0, 2]]).all()
    assert np.isfinite(found[:, 1]).all()
    np.testing.assert_array_equal(found[:, 1], found[:, 3])


@both_sets
def test_no_events_give_an_empty_table(feature_set):
    found = compute_features(hits_of(), AXES, feature_set, [1, 2])
    assert found.shape == (2, len(FEATURE_NAMES[feature_set]), 0)


@both_sets
@pytest.mark.parametrize(
    "rows", [[(2, 1, 5)], [(0, 0, 5)], [(0, 1, 5), (1, -1, 5)], [(0, 3e38, 1), (1, 3e38, 3e38)] * 2]
)
def test_what_is_undefined_is_missing_and_never_infinite(feature_set, rows):
    values = list(named(hits_of(rows), feature_set).values())
    assert np.isnan(values).any()
    assert not np.isinf(values).any()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((6, 1, 1), "none of the 6 PMTs"),
        ((-1, 1, 1), "none of the 6 PMTs"),
        ((0, np.nan, 1), "not a finite number"),
        ((0, 1, np.inf), "not a finite number"),
    ],
)
def test_impossible_hits_are_refused(row, cause):
    with pytest.raises(InputError, match=cause):
        named(hits_of([(0, 1, 1)], [(1, 1, 1), row]))


def test_offsets_beyond_the_rows_are_refused():
    with pytest.raises(InputError, match="offsets"):
        named(hits_of([(0, 1, 1)])._replace(offsets=np.array([0, 2])))
