"""Every layout holds the same photons, so each must give the features of those photons."""

from collections import Counter

import awkward as ak
import h5py
import numpy as np
import pandas as pd
import pytest
import uproot
from support import junoopt

from junoopt.errors import InputError
from junoopt.io.parallel import in_threads
from junoopt.io.paths import Location
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.features import compute_features
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_features import feature_chunks, holds_hits, open_hit_files
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hitfiles import reader
from junoopt.juno.hits import Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate

GEOMETRY = builtin_geometry()
RANDOM = np.random.default_rng(5)
COUNTS = np.array([0, 300, 1, 700, 0, 0, 150, 400, 0])
IDS = np.arange(len(COUNTS)) * 3 + 10
PHOTONS = pd.DataFrame(
    {
        "event": np.repeat(IDS, COUNTS),
        "pmtID": RANDOM.choice(np.arange(0, 17612, 37), COUNTS.sum()).astype(np.int32),
        "hitTime": RANDOM.integers(64, 64 * 700, COUNTS.sum()) / 64,
        "isDN": RANDOM.random(COUNTS.sum()) < 0.1,
    }
)
ENERGY = RANDOM.uniform(1, 10, len(IDS))
PLACES = RANDOM.uniform(-9000, 9000, (3, len(IDS)))
TRUTH = pd.DataFrame({"evtID": IDS, "E": ENERGY, **dict(zip("xyz", PLACES, strict=True))})
EDEP = {"edep": ENERGY, **dict(zip(("edepX", "edepY", "edepZ"), PLACES, strict=True))}


@pytest.fixture(autouse=True)
def chunks_that_cut_through_events(monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_HITS", 250)
    monkeypatch.setattr(reader, "CHUNKS_IN_A_PART", 2)


def lists(rows=PHOTONS, **names):
    """For each branch, the named column as a list for each event."""
    counts = np.array([(rows.event == event).sum() for event in IDS])
    return {new: ak.unflatten(rows[old].to_numpy(), counts) for new, old in names.items()}


def write_root(path, **trees):
    with uproot.recreate(path) as file:
        for name, columns in trees.items():
            arrays = {key: ak.Array(column) for key, column in columns.items()}
            tree = file.mktree(name, {key: array.type.content for key, array in arrays.items()})
            for rows in (slice(3), slice(3, None)):
                tree.extend({key: array[rows] for key, array in arrays.items()})
    return path


def columns_of(frame):
    return {name: frame[name].to_numpy() for name in frame}


def detsim(folder, rows=PHOTONS, **more):
    hits = lists(rows.assign(q=rows.get("q", 1)), pmtID="pmtID", nPE="q", hitTime="hitTime")
    return write_root(
        folder / "a.root", evt={"evtID": IDS} | hits | EDEP | more, geninfo={"n": IDS}
    )


def pandas_file(folder, rows=PHOTONS, truth=TRUTH, form="table"):
    rows.to_hdf(folder / "lpmt_hits.h5", key="df", format=form)
    truth.to_csv(folder / "true_info.csv", index=False)
    return folder / "lpmt_hits.h5", folder / "true_info.csv"


def paper(folder, pack=0):
    fired = PHOTONS.groupby(["event", "pmtID"]).hitTime.agg(["size", "min"]).reset_index()
    fired["pmtID"] = 0x10000000 + 256 * fired.pmtID if pack else fired.pmtID
    hits = lists(fired, pmtID="pmtID", npe="size", hittime="min")
    return [write_root(folder / "a.root", data=hits | EDEP)]


def calibration(folder):
    pulses = pd.concat([PHOTONS.assign(q=0.25), PHOTONS.assign(q=0.75, hitTime=900.0)])
    hits = lists(pulses.sort_values("event"), PMTID="pmtID", Charge="q", Time="hitTime")
    TRUTH.to_csv(folder / "truth.csv", index=False)
    return write_root(folder / "a.root", calibevt=hits | {"TotalPE": COUNTS}), folder / "truth.csv"


def rntuple(folder):
    with uproot.recreate(folder / "a.root") as file:
        hits = lists(pmtID="pmtID", hitTime="hitTime")
        file.mkrntuple("lpmt_hits", ak.Array(hits | EDEP))
    return [folder / "a.root"]


def hse_trees(folder):
    hits = lists(pmtID="pmtID", hitTime="hitTime", isDN="isDN")
    small = hits | {"pmtID": hits["pmtID"] + 300_000}
    trees = {"spmt_hits": small, "lpmt_hits": hits, "true_info": columns_of(TRUTH)}
    return [write_root(folder / "a.root", **trees)]


def hse_groups(folder):
    with h5py.File(folder / "a.hdf5", "w") as file:
        for name, column in lists(pmtID="pmtID", hitTime="hitTime").items():
            dtype = h5py.vlen_dtype(PHOTONS[name].dtype)
            dataset = file.create_dataset(f"lpmt_hits/{name}", (len(IDS),), dtype)
            for event, values in enumerate(column):
                dataset[event] = values.to_numpy()
        for name, values in columns_of(TRUTH.rename(columns={"E": "edep"})).items():
            file[f"true_info/{name}"] = values
    return [folder / "a.hdf5"]


def ghost_hunter(folder, time="PETime"):
    hits = PHOTONS.drop(columns="isDN").set_axis(["EventID", "ChannelID", time], axis=1)
    truth = TRUTH.rename(columns={"evtID": "EventID", "E": "Evis"}).assign(Ek=0.0)[::-1]
    with h5py.File(folder / "a.h5", "w") as file:
        file.create_dataset("PETruth", data=hits.to_records(index=False), compression="gzip")
        file["ParticleTruth"] = truth.to_records(index=False)
    return [folder / "a.h5"]


def flat_text(folder):
    PHOTONS.to_csv(folder / "hits.csv", index=False)
    return folder / "hits.csv", write_root(folder / "t.root", truth=columns_of(TRUTH))


LAYOUTS = {
    "detector simulation": lambda folder: [detsim(folder)],
    "far time origin": lambda f: [detsim(f, PHOTONS.assign(hitTime=PHOTONS.hitTime + 3e9))],
    "paper": paper,
    "packed ids": lambda folder: paper(folder, pack=1),
    "calibration": calibration,
    "RNTuple": rntuple,
    "pandas table": lambda folder: pandas_file(folder, truth=TRUTH.sample(frac=1, random_state=0)),
    "pandas fixed": lambda folder: pandas_file(folder, form="fixed"),
    "HSE trees": hse_trees,
    "HSE groups": hse_groups,
    "Ghost Hunter": ghost_hunter,
    "Ghost Hunter, HitTime": lambda folder: ghost_hunter(folder, "HitTime"),
    "text": flat_text,
}


def features(hits, truth=None, settings=None, geometry=None, layout=None, **options):
    settings = settings or HitSettings(geometry=GEOMETRY)
    truth = [Location(truth)] if truth else []
    files = open_hit_files([Location(hits)], settings, geometry, truth, layout)
    chunks = feature_chunks(files, settings, in_threads(2), **options)
    return pd.concat(map(pd.DataFrame, chunks), ignore_index=True)


def assert_right(table):
    offsets, ones = np.cumsum([0, *COUNTS]), np.ones(len(PHOTONS))
    hits = Hits(offsets, PHOTONS.pmtID.to_numpy(), ones, PHOTONS.hitTime.to_numpy())
    [expected] = compute_features(hits, GEOMETRY, "paper", [500])
    np.testing.assert_allclose(table[list(FEATURE_NAMES["paper"])].T, expected, rtol=1e-6)
    assert table.nHits.isna().tolist() == (COUNTS == 0).tolist()
    np.testing.assert_allclose(table.true_energy, ENERGY)
    np.testing.assert_allclose(table[["true_x", "true_y", "true_z"]].T, PLACES / 1000)
    np.testing.assert_allclose(table.true_r, np.linalg.norm(PLACES, axis=0) / 1000)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_table(tmp_path, name):
    files = LAYOUTS[name](tmp_path)
    assert_right(features(*files))
    assert holds_hits(Location(files[0]), HitSettings())
    assert not any(holds_hits(Location(truth), HitSettings()) for truth in files[1:])


def test_own_names_and_units(tmp_path):
    hits = lists(PHOTONS.assign(t=PHOTONS.hitTime / 1000, w=1.0), ch="pmtID", t="t", w="w")
    truth = {"gev": ENERGY / 1000, **dict(zip("abc", PLACES / 10, strict=True))}
    path = write_root(tmp_path / "a.root", readout=hits, mc=truth)
    with pytest.raises(InputError, match="none of readout, mc holds PMT ids"):
        features(path)
    layout = {"pmt": "ch", "time": "t", "charge": "w", "time_unit": "us", "truth_table": "mc"}
    layout |= {"energy": "gev", "energy_unit": "GeV", "x": "a", "y": "b", "z": "c"}
    layout |= {"length_unit": "cm"}
    assert_right(features(path, layout=layout))

    of_model = HitSettings(geometry=GEOMETRY, layout=layout)
    assert_right(features(path, settings=of_model))
    without_truth = write_root(tmp_path / "b.root", readout=hits)
    pd.testing.assert_series_equal(
        features(without_truth, settings=of_model).ht_mean, features(path, layout=layout).ht_mean
    )
    assert_right(features(*paper(tmp_path), settings=of_model))


def test_a_charge_under_another_name_is_not_taken_for_one(tmp_path):
    hits = lists(PHOTONS.assign(q=2.0), pmtID="pmtID", hitTime="hitTime", pmtCharge="q")
    path = write_root(tmp_path / "a.root", hits=hits | EDEP)
    with pytest.raises(InputError, match="'pmtCharge' may be the hits' charge"):
        features(path)
    single = features(path, layout={"charge": "none"})
    assert_right(single)
    np.testing.assert_equal(
        features(path, layout={"charge": "pmtCharge"}).nHits.values, 2 * single.nHits.values
    )


def test_other_pmts_and_empty_rows_are_left_out_and_counted(tmp_path):
    others = {"event": [10, 13, 13, 31, 31], "pmtID": [300_000, 325_599, 32_399, 300_001, 5]}
    others = pd.DataFrame(others | {"hitTime": -50.0, "q": [1, 1, 1, 1, 0]})
    rows = pd.concat([others, PHOTONS.assign(q=1)]).sort_values("event", kind="stable")
    assert_right(features(detsim(tmp_path, rows), counts=(counts := Counter())))
    assert counts == {
        "small PMT hits left out": 3,
        "water-pool PMT hits left out": 1,
        "rows with no charge left out": 1,
        "events with no hits": 4,
    }


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        *(("pmtID", id, f"event 19: PMT id {id} is not") for id in (17612, -1, 325600, 2**28 + 1)),
        ("pmtID", 1.5, "1.5 is not a whole number"),
        ("hitTime", np.nan, "event 19: a hit has the time nan"),
        ("hitTime", -np.inf, "event 19: a hit has the time -inf"),
        ("q", np.nan, "event 19: a hit has the charge nan"),
        ("q", np.inf, "event 19: a hit has the charge inf"),
    ],
)
def test_a_bad_hit_is_named(tmp_path, column, value, message):
    rows = PHOTONS.assign(q=1)
    rows[column] = np.where(rows.index == 301, value, rows[column])
    with pytest.raises(InputError, match=rf"a\.root:evt.*{message}"):
        features(detsim(tmp_path, rows))


def test_lists_of_different_lengths_are_refused(tmp_path):
    with pytest.raises(InputError, match="event 19: 'pmtID' and 'hitTime' have different lengths"):
        features(detsim(tmp_path, **lists(PHOTONS.drop(400), hitTime="hitTime")))


@pytest.mark.parametrize(
    ("rows", "truth", "message"),
    [
        (PHOTONS.sort_values("hitTime"), TRUTH, "rows of event 13 are not together"),
        (pd.concat([PHOTONS, PHOTONS]), TRUTH, "rows of event 13 are not together"),
        (PHOTONS, TRUTH.drop(3), "lacks 1 of the 5 events.*first event 19"),
        (PHOTONS, pd.concat([TRUTH, TRUTH[:1]]), "has event 10 twice"),
        (PHOTONS, TRUTH.drop(columns="evtID"), "no column of event ids"),
        (PHOTONS, TRUTH[["evtID"]].assign(other=1), "no energy or position"),
        (PHOTONS, TRUTH * [1, 1, 1e-3, 1e-3, 1e-3], "within .* mm of the centre.*length_unit"),
        (PHOTONS, TRUTH * [1, 1, 10, 10, 10], "outside the PMTs.*length_unit"),
        (PHOTONS.drop(columns="event"), TRUTH, "no column says of which event"),
    ],
)
def test_a_join_in_doubt_is_refused(tmp_path, rows, truth, message):
    with pytest.raises(InputError, match=message):
        features(*pandas_file(tmp_path, rows, truth))


def test_events_in_any_order_keep_it_and_their_truth(tmp_path):
    table = features(*pandas_file(tmp_path, PHOTONS[::-1]))
    assert table.event_id.tolist() == [31, 28, 19, 16, 13, 10, 22, 25, 34]
    assert_right(table.sort_values("event_id"))


@pytest.mark.parametrize(
    ("truth", "message"), [(TRUTH[1:], "has 8 events, but"), (TRUTH[::-1], "do not rise")]
)
def test_a_join_by_order_needs_the_same_rows(tmp_path, truth, message):
    hits, path = calibration(tmp_path)
    truth.to_csv(path, index=False)
    with pytest.raises(InputError, match=message):
        features(hits, path)


def test_centimetres_are_told_from_central_events_by_the_light(tmp_path):
    hits, truth = simulate(EventSample(0, "units"), 0, 5)
    counts = np.diff(hits.offsets)
    places = {f"edep{axis.upper()}": 100 * truth[f"true_{axis}"] for axis in "xyz"}
    for name, pmt in (("cm", hits.pmt), ("central", RANDOM.integers(0, 17612, len(hits.pmt)))):
        columns = {"pmtID": ak.unflatten(pmt, counts), "hitTime": ak.unflatten(hits.time, counts)}
        write_root(tmp_path / f"{name}.root", evt=columns | places)
    with pytest.raises(InputError, match=r"but their light is not.*length_unit"):
        features(tmp_path / "cm.root")
    table = features(tmp_path / "cm.root", layout={"length_unit": "cm"})
    np.testing.assert_allclose(table.true_r, truth["true_r"])
    np.testing.assert_allclose(features(tmp_path / "central.root").true_r, truth["true_r"] / 10)


def test_pickles_and_broken_files_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", a=np.array([[1], [2, 3]], object))
    with pytest.raises(InputError, match="loading a pickle can run any code"):
        features(tmp_path / "a.npz")
    path = detsim(tmp_path)
    with pytest.raises(InputError, match="stores no PMT positions"):
        features(path, settings=HitSettings())
    path.write_bytes(path.read_bytes()[:9000])
    with pytest.raises(InputError, match=r"a\.root.*truncated"):
        features(path)


def test_one_event_is_read_alone(tmp_path):
    file = reader.open_hit_file(Location(*ghost_hunter(tmp_path)), GEOMETRY)
    for index, event_id in enumerate(IDS):
        event = file.event(index)
        assert (event.id, event.truth["true_energy"]) == (event_id, ENERGY[index])
        assert event.hits.time.tolist() == PHOTONS.hitTime[PHOTONS.event == event_id].tolist()
    with pytest.raises(InputError, match="has 9 events"):
        file.event(9)


def test_the_commands_from_simulation_to_table(tmp_path):
    options = ["--events", 70, "--energy", 2.5, "--electronics", "none", "--seed", 4]
    junoopt("simulate", "a b.root", *options, cwd=tmp_path)
    junoopt("features", "a b.root", "--window", 5000, "-o", "f.parquet", cwd=tmp_path)
    table = pd.read_parquet(tmp_path / "f.parquet")
    assert list(table)[:79] == ["event_id", *FEATURE_NAMES["paper"]]
    assert table.event_id.tolist() == list(range(70))
    assert (table.true_energy == 2.5).all()
    assert (table.nHits == table.true_npe).all()

    before = sorted(tmp_path.iterdir())
    done = junoopt("features", "a b.root", "-o", "a b.root", cwd=tmp_path, status=2)
    assert "is also an input" in done.stderr
    done = junoopt("simulate", "c.root", "--events", 1, "--energy", 0.5, cwd=tmp_path, status=2)
    assert "visible energy" in done.stderr
    assert sorted(tmp_path.iterdir()) == before
