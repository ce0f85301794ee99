import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import uproot

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.errors import InputError
from junoopt.io.parallel import in_threads
from junoopt.io.writers import write_table
from junoopt.spec.study import Study

ROWS = 1000
ROLES = ("train", "validation", "test")


@pytest.fixture
def frame():
    random = np.random.default_rng(1)
    x = random.normal(size=ROWS)
    return pd.DataFrame(
        {
            "row": np.arange(ROWS),
            "x": x,
            "y": 3 + x + random.normal(size=ROWS),
            "w": random.uniform(1, 2, ROWS),
            "label": np.where(np.arange(ROWS) < 100, "g", "h"),
        }
    )


@pytest.fixture
def study(tmp_path, frame):
    """Writes `frame` as it then is, and makes a study of it."""

    def study(features=("row", "x"), task="regression", seed=0, model=None, **data):
        frame.to_parquet(tmp_path / "a.parquet")
        given = {"source": "table"} | data
        if "signal" not in data and given["source"] == "table":
            target = "y" if task == "regression" else 'label == "g"'
            given = {"train": "a.parquet", "target": target} | given
        made = Study(task=task, seed=seed, features=list(features), data=given, model=model)
        made._file = tmp_path / "study.yaml"
        return made

    return study


@pytest.fixture
def load(study):
    return lambda *args, **keys: sources.load_dataset(study(*args, **keys), None)


def rows_of(dataset):
    return {role: getattr(dataset, role).inputs["row"].astype(int).tolist() for role in ROLES}


def test_values_agree_with_pandas_and_samples_share_no_event(load, frame):
    dataset = load(["row", "x^2"], target="2 * y", weight="w", select="x > -1")
    rows = rows_of(dataset)
    assert sorted(np.concatenate(list(rows.values()))) == list(frame.row[frame.x > -1])
    assert dataset.counts == {"rows cut by select": (frame.x <= -1).sum()}
    assert dataset.column_kinds == {"row": "number", "x": "number"}
    for role in ROLES:
        sample, expected = getattr(dataset, role), frame.iloc[rows[role]]
        assert sample.identity.row.tolist() == rows[role]
        np.testing.assert_array_equal(sample.inputs["x^2"], np.float32(expected.x**2))
        np.testing.assert_array_equal(sample.target, 2 * expected.y)
        np.testing.assert_array_equal(sample.weight, expected.w)


def test_format_and_division_into_files_change_nothing(load, frame, tmp_path):
    for part, suffix in enumerate(["root", "csv", "parquet"]):
        rows = frame[333 * part : 333 * (part + 1) + (part == 2)]
        write_table(tmp_path / f"part{part}.{suffix}", [{n: rows[n].to_numpy() for n in rows}])
    for split in ("random", "even-odd"):
        keys = {"task": "classification", "select": "x < 1", "split": split}
        assert rows_of(load(train="part*", **keys)) == rows_of(load(**keys))


def test_the_random_split_is_stratified_and_follows_the_seed(load):
    dataset = load(task="classification")
    samples = [getattr(dataset, role) for role in ROLES]
    assert [(len(s), s.target.sum()) for s in samples] == [(640, 64), (160, 16), (200, 20)]
    assert rows_of(load(task="classification", seed=1)) != rows_of(dataset)


def test_even_odd_counts_rows_before_the_cut_and_within_each_class(load, frame, tmp_path):
    rows = rows_of(load(split="even-odd", select="x > 0"))
    assert rows["test"] == list(frame.row[(frame.x > 0) & (frame.row % 2 == 1)])
    frame[:101].to_parquet(tmp_path / "s.parquet")
    frame[101:].to_parquet(tmp_path / "b.parquet")
    dataset = load(task="classification", signal="s.*", background="b.*", split="even-odd")
    assert rows_of(dataset)["test"] == [*range(1, 101, 2), *range(102, ROWS, 2)]
    assert (dataset.test.target == (dataset.test.inputs["row"] < 101)).all()


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_fewer_training_events_are_nested_and_scored_on_the_same_events(task, load):
    small, large = (rows_of(load(task=task, train_events=events)) for events in (50, 300))
    whole = rows_of(load(["w", "row"], task=task))
    assert [len(small["train"]), len(large["train"])] == [50, 300]
    assert set(small["train"]) < set(large["train"]) < set(whole["train"])
    assert small | {"train": 0} == large | {"train": 0} == whole | {"train": 0}
    assert task == "regression" or sum(row < 100 for row in small["train"]) == 5


def test_test_files_are_kept_whole(load, frame, tmp_path):
    frame[:30].assign(x=frame.x + 1, y=frame.y + 1).to_csv(tmp_path / "test.csv")
    dataset = load(test="test.csv")
    assert [len(getattr(dataset, role)) for role in ROLES] == [800, 200, 30]


def test_balance_gives_equal_totals_and_keeps_ratios_within_a_class(load, frame):
    dataset = load(task="classification", weight="w", balance=True)
    for role, rows in rows_of(dataset).items():
        sample, given = getattr(dataset, role), frame.w[rows].to_numpy()
        for members in (sample.target == 0, sample.target == 1):
            expected = given[members] / given[members].sum() * given.sum() / 2
            np.testing.assert_allclose(sample.weight[members], expected)


def test_all_that_is_left_out_or_changed_is_counted(load, frame):
    frame.loc[0:1, "y"] = [np.nan, np.inf]
    frame.loc[2:4, "w"] = np.nan
    frame.loc[5:8, "w"] = -0.1
    frame.loc[9:11, "x"] = [np.inf, 1e300, np.nan]
    frame.loc[12, "row"] = 2**24 + 1
    frame["quality"] = np.where(frame.row == 13, np.nan, 1)
    dataset = load(weight="w", select="quality > 0")
    assert dataset.counts == {
        "rows left out for a missing target": 2,
        "rows left out for a missing weight": 3,
        "rows left out as select met a missing value": 1,
        "events with a negative weight": 4,
        "infinite values taken as missing": 2,
        "large integers rounded to 7 digits": 1,
    }
    x = np.concatenate([getattr(dataset, role).inputs["x"] for role in ROLES])
    assert (len(x), np.isnan(x).sum()) == (ROWS - 6, 3)


def test_an_empty_label_is_not_background(load, frame):
    frame.loc[500:502, "label"] = None
    assert load(task="classification").counts == {"rows left out for a missing target": 3}


def test_patterns_skip_the_target_and_the_weight(load):
    assert load(["*"], target="abs(y)", weight="w").features == ["row", "x"]


CLASSIFY = {"task": "classification"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"features": ["x", "y"]}, "features: 'y' is the target itself"),
        ({"features": ["x", "copy"]}, "features: 'copy' is the target under another name"),
        ({"features": ["sign"], **CLASSIFY}, "features: 'sign' is the target under another"),
        ({"model": {"relative_to": "copy"}}, "model.relative_to: 'copy' is the target"),
        ({"features": ["stamp"]}, r"features: .* last digits.* stamp - 17000"),
        ({"features": ["ex"]}, "features: there is no column 'ex'"),
        ({"weight": "ww"}, "data.weight: there is no column 'ww'"),
        ({"weight": "-w"}, "data.weight: .* must be positive"),
        ({"target": "sign", **CLASSIFY}, "data.target: a label is 0 or 1, but 'sign' gives -1"),
        ({"target": 'label == "x"', **CLASSIFY}, "data.target: .* one class: no event is signal"),
        (
            {"target": "row < 2", "features": ["x"], **CLASSIFY},
            "data.target: too few signal events",
        ),
        ({"target": 'label == "G"', **CLASSIFY}, 'data: .* holds "g", but is compared with "G"'),
        ({"target": "0 * y"}, "data.target: is 0 for every training event"),
        ({"select": "row < 8"}, "data: too few events: .* 992 rows cut by select"),
        ({"select": "row < 0"}, "data: too few events: 0 train"),
        ({"train_events": 641}, "data.train_events: asks for 641, but only 640"),
        ({"train": "b*.root"}, "data.train: .* no file matches"),
        ({"test": "*.parquet"}, r"data.test: .*a\.parquet is also under `data.train`"),
        ({"signal": "a.parquet", "background": "./a.parquet", **CLASSIFY}, "data.background"),
    ],
)
def test_bad_input_is_refused_before_any_work_with_its_key(keys, message, study, frame):
    frame["copy"], frame["stamp"] = np.float32(frame.y), 1_700_000_000 + frame.row
    frame["sign"] = np.where(frame.label == "g", 1, -1)
    with pytest.raises(InputError, match=rf"study\.yaml: {message}"):
        sources.inspect(study(**keys))


def test_naming_both_spellings_of_a_label_settles_it(load, frame):
    frame.loc[:49, "label"] = "G"
    dataset = load(task="classification", target='label == "g" || label == "G"')
    assert dataset.test.target.sum() == 20


def test_a_copy_of_the_training_file_cannot_test(study, tmp_path):
    made = study(test="copy.parquet")
    shutil.copy(tmp_path / "a.parquet", tmp_path / "copy.parquet")
    with pytest.raises(InputError, match="is a copy of"):
        sources.inspect(made)


def test_large_inputs_are_checked_by_headers_and_first_rows(study, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "SMALL_BYTES", 0)
    frame.drop(columns="x").to_parquet(tmp_path / "b.parquet")
    overview = sources.inspect(study(["row"], train="*.parquet"))
    assert (overview.features, overview.events) == (["row"], {"train": 2 * ROWS})
    with pytest.raises(InputError, match=r"data\.train: .*b\.parquet: has no column 'x'"):
        sources.inspect(study(train="*.parquet"))
    with pytest.raises(InputError, match="another name"):
        sources.inspect(study(["y + 0"]))


def test_the_key_follows_the_data_and_not_the_model(study):
    key = sources.dataset_key(study())
    assert sources.dataset_key(study(model={"max_depth": 3}, folds=3)) == key
    others = [study(["x"]), study(seed=1), study(select="x>0"), study(model={"relative_to": "w"})]
    assert len({key, *map(sources.dataset_key, others)}) == 5


def test_fingerprints_need_no_heavy_library():
    code = (
        "import sys; from junoopt.data import sources; from junoopt.spec.study import Study\n"
        "data = {'source': 'table', 'train': sys.executable, 'target': 'y'}\n"
        "for s in Study(), Study(data=data, features=['x']):\n"
        "    sources.open_source(s).input_files(), sources.data_version(s)\n"
        "    sources.dataset_key(s)\n"
        "print({'numba', 'uproot', 'pandas', 'pyarrow', 'h5py', 'xgboost'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_jagged_branches_agree_with_uproot(load, shared_data):
    path = shared_data / "root-variety" / "uproot-HZZ-lz4.root"
    keys = {"target": "Jet_Px[0]", "weight": "EventWeight", "split": "even-odd"}
    dataset = load(["Sum$(Jet_E)"], train=str(path), **keys)
    odd = uproot.open(path)["events"].arrays(["Jet_Px", "Jet_E", "NJet"])[1::2]
    odd = odd[odd.NJet > 0]
    np.testing.assert_array_equal(dataset.test.target, odd.Jet_Px[:, 0])
    np.testing.assert_allclose(dataset.test.inputs["Sum$(Jet_E)"], np.sum(odd.Jet_E, 1), 1e-6)


def test_simulated_events_get_the_fiducial_cut_and_no_truth_as_a_feature(study, tmp_path):
    keys = {"source": "simulation", "train_events": 60, "validation_events": 30, "test_events": 2}
    cut, whole = (study(["nHits"], fiducial_radius_m=r, **keys) for r in (15, None))
    cache = Cache(tmp_path / "cache")
    sources.prepare([cut, whole], cache, in_threads(1), lambda *_: None)
    cut, whole = (sources.load_dataset(each, cache) for each in (cut, whole))
    assert [len(getattr(whole, role)) for role in ROLES] == [60, 30, 40]
    outside = {role: getattr(whole, role).spectators["true_r"] >= 15 for role in ROLES}
    np.testing.assert_array_equal(cut.train.target, whole.train.target[~outside["train"]])
    assert cut.counts == {"rows cut by fiducial_radius_m": sum(map(np.sum, outside.values()))}
    assert not any("true" in name for name in sources.inspect(study(["*"], **keys)).features)
    with pytest.raises(InputError, match="'true_z' is simulation truth"):
        sources.inspect(study(["nHits", "abs(true_z)"], **keys))
