"""`data.detector`, `data.spectrum` and features of the user's own, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from juno.plain_features import each_event, fired
from support import study_in

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.dataset import concatenate
from junoopt.errors import InputError
from junoopt.io.parallel import in_turn
from junoopt.juno.detector import Detector, response_of
from junoopt.juno.electronics import add_electronics
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hits import Hits
from junoopt.juno.response import record
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import further_light, simulate

GEOMETRY, SAMPLE, EVENTS = builtin_geometry(), EventSample(1, "test", 4.022), 40
PMTS = len(GEOMETRY.ids)


def recorded(electronics="none", start=0, **settings):
    response = response_of(Detector(**settings), GEOMETRY, None, True)
    hits, _ = simulate(SAMPLE, start, EVENTS)

    def more(share):
        return further_light(SAMPLE, start, EVENTS, share)

    return record(hits, PMTS, electronics, response, SAMPLE, start, more)


def rows(hits):
    event = np.repeat(np.arange(hits.events), np.diff(hits.offsets))
    return set(zip(event.tolist(), hits.pmt.tolist(), hits.time.tolist(), strict=True))


def test_the_usual_numbers_change_nothing():
    usual = add_electronics(simulate(SAMPLE, 0, EVENTS)[0], PMTS, "tts+dn", SAMPLE, 0)
    np.testing.assert_equal(tuple(recorded("tts+dn")), tuple(usual))


def test_an_events_hits_do_not_depend_on_its_chunk():
    settings = {
        "light_scale": 1.2,
        "efficiency": "uneven",
        "charge_spread": 0.3,
        "trigger_jitter_ns": 9,
    }
    whole, last = (recorded("tts+dn", start, **settings) for start in (0, EVENTS - 1))
    np.testing.assert_equal(list(each_event(last)), list(each_event(whole))[-1:])


@pytest.mark.parametrize("scale", [0.7, 1.3])
def test_light_scales_and_the_dimmer_hits_are_among_the_brighter(scale):
    usual, scaled = rows(recorded()), rows(recorded(light_scale=scale))
    assert len(scaled) / len(usual) == pytest.approx(scale, abs=0.005)
    assert scaled < usual if scale < 1 else usual < scaled


def test_dark_rate_transit_time_and_charge_follow_their_numbers():
    plain = recorded()
    dark = [len(recorded("dn", dark_scale=scale).pmt) - len(plain.pmt) for scale in (1, 2)]
    assert dark[1] / dark[0] == pytest.approx(2, rel=0.02)
    late = plain.time > 100
    moved = [(recorded("tts", tts_scale=scale).time - plain.time)[late] for scale in (1, 2)]
    np.testing.assert_allclose(moved[1], 2 * moved[0], atol=1e-3)
    charge = recorded(charge_spread=0.3).charge
    assert (charge.mean(), charge.std()) == pytest.approx((1, 0.3), abs=0.004)


def test_dead_pmts_give_neither_light_nor_noise():
    few, many = (
        set(range(PMTS)) - set(recorded("dn", dead_share=s).pmt.tolist()) for s in (0.1, 0.2)
    )
    assert len(few) / PMTS == pytest.approx(0.1, abs=0.01)
    assert len(few - many) == 0 and len(many) / PMTS == pytest.approx(0.2, abs=0.01)


def test_the_trigger_moves_the_light_within_a_readout_that_stays():
    def first_times(hits):
        return np.array([time.min() for _, _, time in each_event(hits)])

    shifts = first_times(recorded(trigger_offset_ns=100, trigger_jitter_ns=25)) - first_times(
        recorded()
    )
    assert (shifts.mean(), shifts.std()) == pytest.approx((100, 25), abs=9)
    noisy = recorded("dn", trigger_offset_ns=300)
    assert noisy.time.max() < 1000 and (noisy.time < 100).sum() / EVENTS == pytest.approx(
        48, rel=0.1
    )


def test_a_row_of_several_photo_electrons_is_thinned_binomially():
    size = 20_000
    hits = Hits(np.array([0, size]), np.zeros(size), np.full(size, 4.0), np.ones(size))
    half = response_of(Detector(light_scale=0.5), GEOMETRY, None, False)
    counts = np.bincount(record(hits, PMTS, "none", half, SAMPLE, 0).charge.astype(int))
    np.testing.assert_allclose(counts[1:] / size, np.array([4, 6, 4, 1]) / 16, atol=0.01)


def test_the_reactor_spectrum_peaks_near_3_mev():
    energy = simulate(EventSample(0, "a", None, "reactor"), 0, 600, further=1e-9)[1]["true_energy"]
    assert 3.3 < energy.mean() < 3.7 and (energy < 1.2).mean() < 0.02 and (energy > 8).mean() < 0.01


def events_of(folder, features, **data):
    sizes = {"source": "simulation", "train_events": 20, "validation_events": 4, "test_events": 2}
    data = sizes | {"test_energies": [5, 2], "fiducial_radius_m": None} | data
    study = study_in(folder, features=features, data=data)
    sources.prepare([study], Cache(folder), in_turn, lambda *_: None)
    dataset = sources.load_dataset(study, Cache(folder))
    return dataset, concatenate([dataset.train, dataset.validation, dataset.test])


def test_lines_test_energies_and_an_efficiency_file(tmp_path):
    pd.DataFrame({"PMT_ID": GEOMETRY.ids[::2], "efficiency": 0}).to_csv(tmp_path / "eff.csv")
    keys = {"spectrum": [2.22, 4.44], "electronics": "none"}
    dataset, usual = events_of(tmp_path, ["nHits"], **keys)
    _, halved = events_of(tmp_path, ["nHits"], detector={"efficiency": "eff.csv"}, **keys)
    assert (set(dataset.train.target), set(dataset.test.target)) == ({2.22, 4.44}, {2, 5})
    np.testing.assert_allclose(halved.inputs["nHits"] / usual.inputs["nHits"], 0.5, atol=0.04)
    pd.DataFrame({"id": [5, 5], "eff": 1}).to_csv(tmp_path / "eff.csv")
    with pytest.raises(InputError, match=r"data\.detector\.efficiency: .*PMT 5 is listed twice"):
        events_of(tmp_path, ["nHits"], detector={"efficiency": "eff.csv"})


def test_a_list_mixes_a_set_with_expressions_over_the_fired_pmts(tmp_path):
    early = "Sum$(hit_q * (hit_t < 100))"
    features = ["paper", "!ht_*", early, {"height": "Sum$(hit_q * hit_z) / nHits"}]
    dataset, _ = events_of(tmp_path, features, electronics="none", window_ns=2000)
    assert len(dataset.features) == 78 - 37 + 2
    merged = [
        fired(*event, PMTS) for event in each_event(simulate(EventSample(0, "train"), 0, 20)[0])
    ]
    expected = [charge[time - time.min() < 100].sum() for _, charge, time in merged]
    np.testing.assert_allclose(dataset.train.inputs[early], expected)
    np.testing.assert_allclose(
        dataset.train.inputs["height"], dataset.train.inputs["z_cc"], atol=1e-4
    )
    with pytest.raises(InputError, match="paper and extended each have their own nPMTs"):
        events_of(tmp_path, ["paper", "extended"])
