import numpy as np
import pytest
from juno.plain_features import each_event
from scipy import stats

from junoopt.juno.electronics import add_electronics
from junoopt.juno.geometry import is_dynode
from junoopt.juno.hits import Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate

SAMPLE, PMTS = EventSample(0, "train"), 17_612


def flashes(events, rows, time, charge=1.0, pmts=PMTS):
    pmt = np.arange(events * rows, dtype=np.int32) % pmts
    filled = (np.full(len(pmt), value, np.float32) for value in (charge, time))
    return Hits(np.arange(events + 1) * rows, pmt, *filled)


def test_each_pmt_type_has_its_own_gaussian_spread():
    hits = add_electronics(flashes(4, PMTS, 100), PMTS, "tts", SAMPLE, 0)
    assert is_dynode(PMTS).sum() == 5000
    dynode = is_dynode(PMTS)[hits.pmt]
    for chosen, width in (dynode, 2.7), (~dynode, 18):
        assert stats.kstest(hits.time[chosen], "norm", (100, width / 2.355)).statistic < 0.012


def test_a_row_of_several_photoelectrons_is_timed_by_the_earliest():
    hits = add_electronics(flashes(2, PMTS, 100, charge=3), PMTS, "tts", SAMPLE, 0)
    pulls = (hits.time[~is_dynode(PMTS)[hits.pmt]] - 100) / (18 / 2.355)
    assert stats.kstest(pulls, lambda pull: 1 - stats.norm.sf(pull) ** 3).statistic < 0.012
    assert (hits.charge == 3).all()


def test_the_spread_moves_no_hit_to_before_the_readout_opens():
    hits = add_electronics(flashes(1, 1000, 3), PMTS, "tts", SAMPLE, 0)
    assert len(hits.time) == 1000
    assert 0 < hits.time.min() < 0.1


@pytest.mark.parametrize("pmts", [PMTS, 17_739, 300])
def test_dark_noise_is_flat_and_has_each_types_rate(pmts):
    events = 10_000_000 // pmts
    hits = add_electronics(flashes(events, 0, 0), pmts, "dn", SAMPLE, 0)
    kilohertz = np.bincount(hits.pmt, hits.charge) / events * 1e3
    assert len(kilohertz) == pmts
    assert kilohertz[is_dynode(pmts)].mean() == pytest.approx(15, rel=0.02)
    assert kilohertz[~is_dynode(pmts)].mean() == pytest.approx(32, rel=0.01)
    assert stats.kstest(hits.time, "uniform", (0, 1000)).statistic < 0.005
    counts = np.diff(hits.offsets)
    assert counts.var() / counts.mean() == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize(("light", "opening"), [(12, 0), (95, 0), (-400, -400), (50_000, 49_850)])
def test_dark_noise_surrounds_the_light_whatever_the_files_clock(light, opening):
    dark = add_electronics(flashes(1, 5, light), PMTS, "dn", SAMPLE, 0).time[5:] - opening
    assert 0 <= dark.min() < 20
    assert 980 < dark.max() <= 1000


def test_settings_are_paired_and_leave_their_input_alone():
    light = simulate(SAMPLE, 0, 3)[0]
    settings = ["none", "tts", "dn", "tts+dn"]
    recorded = [each_event(add_electronics(light, PMTS, name, SAMPLE, 0)) for name in settings]
    fresh = each_event(simulate(SAMPLE, 0, 3)[0])
    for true, none, tts, dn, both in zip(fresh, *recorded, strict=True):
        rows = len(true[0])
        np.testing.assert_array_equal(none, true)
        np.testing.assert_array_equal(tts[:2], true[:2])
        np.testing.assert_array_equal(np.array(dn)[:, :rows], true)
        np.testing.assert_array_equal(both, np.hstack([tts, np.array(dn)[:, rows:]]))


def test_an_event_does_not_depend_on_its_chunk():
    whole = add_electronics(simulate(SAMPLE, 0, 6)[0], PMTS, "tts+dn", SAMPLE, 0)
    part = add_electronics(simulate(SAMPLE, 4, 6)[0], PMTS, "tts+dn", SAMPLE, 4)
    np.testing.assert_array_equal(np.array(whole[1:])[:, whole.offsets[4] :], part[1:])
