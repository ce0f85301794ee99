import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import uproot

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.errors import InputError, StudyError
from junoopt.io.parallel import in_threads
from junoopt.juno.constants import TEST_ENERGIES
from junoopt.juno.electronics import add_electronics
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.features import compute_features
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_outputs import write_simulation
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hitfiles import reader
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate
from junoopt.juno.sources import simulated
from junoopt.spec.study import Study


def quiet(done, total):
    assert 0 <= done <= total


def never(function, tasks):
    raise AssertionError("everything should be cached")


class Recorder:
    """Runs tasks as a cluster would, on copies, and notes their events and variants."""

    def __init__(self, fail_after=None):
        self.tasks, self.fail_after = [], fail_after

    def __call__(self, function, tasks):
        for task in tasks:
            if len(self.tasks) == self.fail_after:
                raise KeyboardInterrupt
            copy, (block, variants) = pickle.loads(pickle.dumps((function, task)))
            self.tasks.append((block.start, block.stop, len(variants)))
            yield copy(block, variants)


def simulation(seed=3, features="paper", **data):
    sizes = {"train_events": 50, "validation_events": 10, "test_events": 2}
    return Study.model_validate({"seed": seed, "features": features, "data": sizes | data})


def on_files(folder, seed=0, **data):
    study = Study.model_validate({"seed": seed, "data": {"source": "hits"} | data})
    study._file = folder / "study.yaml"
    return study


def tables(study, folder, ordered_map=None):
    """Every column of each sample, before any cut."""
    sources.prepare([study], Cache(folder), ordered_map or in_threads(2), quiet)
    source, found = sources.open_source(study, Cache(folder)), {}
    for sample in source.samples:
        names = list(source.columns(sample))
        chunks = [rows.columns for rows in source.chunks(sample, names)]
        found[sample] = {name: np.concatenate([each[name] for each in chunks]) for name in names}
    return found


def inspected(study):
    return sources.inspect(study).events


def assert_as_simulated(table, rows, sample, electronics="tts+dn", kind="paper", window=500):
    geometry = builtin_geometry()
    hits, truth = simulate(sample, 0, len(table["true_r"][rows]))
    hits = add_electronics(hits, len(geometry.ids), electronics, sample, 0)
    [features] = compute_features(hits, geometry, kind, [window])
    for name, values in (dict(zip(FEATURE_NAMES[kind], features, strict=True)) | truth).items():
        np.testing.assert_allclose(table[name][rows], values, rtol=2e-7, err_msg=name)


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(simulated, "BLOCK_EVENTS", 20)
    monkeypatch.setattr(simulated, "CHUNK_EVENTS", 7)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, events, seed, electronics in [
        ("a", 150, 1, "none"), ("b", 20, 2, "none"), ("c", 20, 3, "tts+dn"), ("d", 5, 1, "none"),
    ]:  # fmt: skip
        sample = EventSample(seed, "file")
        write_simulation(folder / f"{name}.root", events, sample, electronics, quiet)
    return folder


def test_one_pass_gives_every_variant_as_the_simulation_does(tmp_path, small_blocks):
    variants = [("none", "paper", 75), ("dn", "paper", 500), ("dn", "extended", 500)]
    studies = [simulation(features=kind, electronics=e, window_ns=ns) for e, kind, ns in variants]
    recorder, cache = Recorder(), Cache(tmp_path)
    sources.prepare(studies, cache, recorder, quiet)
    assert sum(stop - start for start, stop, _ in recorder.tasks) == 50 + 10 + 40
    for study, variant in zip(studies, variants, strict=True):
        loaded = tables(study, tmp_path, never)
        assert {role: len(t["true_r"]) for role, t in loaded.items()} == inspected(study)
        for role in ("train", "validation"):
            assert_as_simulated(loaded[role], slice(None), EventSample(3, role), *variant)
        for energy in TEST_ENERGIES[::6]:
            rows = np.flatnonzero(loaded["test"]["true_energy"] == energy)
            assert len(rows) == 2
            assert_as_simulated(loaded["test"], rows, EventSample(3, "test", energy), *variant)


def test_other_sizes_share_work_and_a_stop_loses_no_block(tmp_path, small_blocks):
    with pytest.raises(KeyboardInterrupt):
        tables(simulation(train_events=40), tmp_path, Recorder(fail_after=2))
    small = tables(simulation(train_events=40), tmp_path, resumed := Recorder())
    assert sum(stop - start for start, stop, _ in resumed.tasks) == 10 + 40 + 40 - 10 - 20
    large = tables(simulation(train_events=70, test_events=3), tmp_path, grown := Recorder())
    assert sorted(grown.tasks) == [(40, 60, 1), (40, 60, 1), (60, 70, 1)]
    smallest = tables(simulation(train_events=15, test_events=1), tmp_path, never)
    for role in ("train", "test"):
        for table in (small[role], smallest[role]):
            np.testing.assert_array_equal(table["R_cc"], large[role]["R_cc"][: len(table["R_cc"])])
    other_seed = tables(simulation(seed=4), tmp_path)
    assert not set(other_seed["train"]["true_x"]) & set(large["train"]["true_x"])


def test_a_uniform_test_sample(tmp_path):
    loaded = tables(simulation(test_sample="uniform", test_events=9), tmp_path)
    assert len(loaded["test"]["nHits"]) == 9
    assert_as_simulated(loaded["test"], slice(None), EventSample(3, "test"))


def test_written_files_give_the_features_of_the_simulation(files, tmp_path):
    study = on_files(files, train=["a.root", "b.root"], test="c.root")
    assert inspected(study) == {"train": 170, "test": 20}
    loaded = tables(study, tmp_path, Recorder())
    assert_as_simulated(loaded["train"], slice(150), EventSample(1, "file"), "none")
    assert_as_simulated(loaded["train"], slice(150, None), EventSample(2, "file"), "none")
    assert_as_simulated(loaded["test"], slice(None), EventSample(3, "file"))
    dataset = sources.load_dataset(study, Cache(tmp_path))
    assert dataset.counts.keys() == {"rows cut by fiducial_radius_m"}
    stored = json.loads(json.dumps(dataset.hit_settings))
    assert stored == sources.open_source(simulation(electronics="none")).hit_settings()
    np.testing.assert_equal(
        tuple(HitSettings.from_json(stored).geometry), tuple(builtin_geometry())
    )
    with uproot.open(files / "a.root") as file:
        assert file.classname_of("data") == "TTree"


def test_the_cache_follows_content_and_not_place(files, tmp_path):
    old = shutil.copytree(files, tmp_path / "old")
    noisy = tables(on_files(old, train="b.root", electronics="dn"), old / "cache")["train"]["nHits"]
    tables(on_files(old, train="b.root"), old / "cache")
    new = old.rename(tmp_path / "new")
    (new / "b.root").rename(new / "e.root")
    moved = on_files(new, train="e.root", electronics="dn")
    for cache, runner in ((new / "cache", never), (new / "fresh", None)):
        np.testing.assert_array_equal(tables(moved, cache, runner)["train"]["nHits"], noisy)
    tables(on_files(new, seed=9, train="e.root"), new / "cache", never)
    reseeded = tables(on_files(new, seed=9, train="e.root", electronics="dn"), new / "cache")
    assert (reseeded["train"]["nHits"] != noisy).any()
    shutil.copy(new / "d.root", new / "e.root")
    assert len(tables(moved, new / "cache")["train"]["nHits"]) == 5


def test_added_electronics_are_each_files_own_whatever_the_chunks(files, tmp_path, monkeypatch):
    def hits(name, folder, electronics, runner=None):
        study = on_files(folder, train=name, electronics=electronics, window_ns=5000)
        return tables(study, tmp_path / folder.name, runner)["train"]["nHits"]

    dark = {
        name: hits(name, files, "dn") - hits(name, files, "none") for name in ("a.root", "d.root")
    }
    assert 400 < dark["a.root"].mean() < 550  # 27 kHz on 17,612 PMTs for 1 µs
    assert (dark["a.root"][:5] != dark["d.root"]).any()
    whole = hits("a.root", files, "tts+dn")
    monkeypatch.setattr(reader, "CHUNK_HITS", 20_000)
    monkeypatch.setattr(reader, "CHUNKS_IN_A_PART", 2)
    copy, recorder = shutil.copytree(files, tmp_path / "copy"), Recorder()
    np.testing.assert_array_equal(hits("a.root", copy, "tts+dn", recorder), whole)
    assert [task[:2] for task in recorder.tasks] == [(0, 64), (64, 128), (128, 150)]  # baskets


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"train": "c.root", "electronics": "dn"}, "data.electronics.*simulated with dn already"),
        ({"train": "a.root", "test": "d.root"}, "share events.*--seed"),
        ({"train": "a.root", "geometry": "none.csv"}, "data.geometry.*no such file"),
        ({"train": "a.root", "truth": ["b.root", "c.root"]}, "data.truth.*2 for 1"),
        ({"train": "a.root", "layout": {"charge": "npee"}}, "Did you mean 'npe'"),
    ],
)
def test_inspect_refuses(files, data, message):
    with pytest.raises(InputError, match=message):
        inspected(on_files(files, **data))


def test_missing_truth_is_found_only_where_it_is_needed(files, tmp_path):
    hits = uproot.open(files / "d.root")["data"].arrays(["pmtID", "npe", "hittime"])
    for name in ("s", "b"):
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file["data"] = hits
    classes = {"signal": "s.root", "background": "b.root", "geometry": str(files / "d.root")}
    with pytest.raises(InputError, match=r"data\.target: needs true_energy.*s\.root"):
        inspected(on_files(tmp_path, train="s.root", geometry=classes["geometry"]))

    def classification(**data):
        data = {"source": "hits"} | classes | data
        study = Study.model_validate({"task": "classification", "data": data})
        study._file = tmp_path / "study.yaml"
        return study

    with pytest.raises(InputError, match=r"fiducial_radius_m: needs true_r.*null"):
        inspected(classification())
    study = classification(fiducial_radius_m=None)
    assert inspected(study) == {"signal": 5, "background": 5}
    assert np.isnan(tables(study, tmp_path / "cache")["signal"]["true_r"]).all()


def test_importing_the_tables_is_light():
    code = "import sys, junoopt.plugins as p; list(p.SOURCES); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "uproot", "pandas", "h5py", "pyarrow", "xgboost"} & set(modules)


def test_a_hit_file_replaced_while_it_is_read_stops_the_run_and_spoils_no_cache(files, tmp_path):
    shutil.copy(files / "b.root", tmp_path / "x.root")
    study = on_files(tmp_path, train="x.root")

    def replacing(function, tasks):
        results = [function(*task) for task in tasks]
        shutil.copy(files / "c.root", tmp_path / "x.root")
        return iter(results)

    with pytest.raises(StudyError, match=r"x\.root: changed while the study ran"):
        tables(study, tmp_path / "cache", replacing)
    assert Cache(tmp_path / "cache").entries() == []


def test_a_hit_file_and_its_skim_share_no_event_across_the_split(files, tmp_path):
    branches = ["pmtID", "npe", "hittime", "edep", "edepX", "edepY", "edepZ"]
    with uproot.recreate(tmp_path / "skim.root") as file:
        file["data"] = uproot.open(files / "a.root")["data"].arrays(branches)[::3]
    own = str(files / "a.root")
    study = on_files(tmp_path, train=own, test="skim.root", geometry=own, electronics="dn")
    tables(study, tmp_path / "cache")
    dataset = sources.load_dataset(study, Cache(tmp_path / "cache"))
    assert len(dataset.test) > 40
    assert not set(dataset.test.target) & {*dataset.train.target, *dataset.validation.target}
