"""The score has never seen the answer: an event is on one side of a split, by whatever route."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import dataset_in, study_in, trial_in

from junoopt.data import sources
from junoopt.errors import InputError
from junoopt.io.writers import write_table

ROLES = ("train", "validation", "test")
FEATURES = list("abcd")
QUICK = {"n_estimators": 60, "max_depth": 8, "learning_rate": 0.3, "early_stopping_rounds": None}
"""A model that learns its training events by heart."""


def noise(rows=2000, seed=0):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.normal(size=(rows, 4)), columns=FEATURES)
    return frame.assign(label=random.integers(0, 2, rows), uid=np.arange(rows))


def candidates(events=500, seed=0):
    """Four near-equal rows for each event, whose target has a noise of 0.5."""
    frame, random = noise(events, seed), np.random.default_rng(seed + 100)
    frame["y"] = frame.a + random.normal(0, 0.5, events)
    frame = frame.loc[frame.index.repeat(4)].reset_index(drop=True)
    frame[FEATURES] += random.normal(0, 1e-3, (len(frame), 4))
    return frame


def write(path, frame):
    write_table(path, [{name: frame[name].to_numpy() for name in frame}])


def classify(**data):
    data = {"train": "*.parquet", "target": "label", "spectators": "uid"} | data
    return {"task": "classification", "features": FEATURES, "data": data}


def assert_disjoint(dataset):
    sides = [set(getattr(dataset, role).spectators["uid"].tolist()) for role in ROLES]
    assert all(sides) and sum(map(len, sides)) == len(set.union(*sides))


@pytest.mark.parametrize("name", ["event", "eventNumber", "evt_id", "EVENTNUMBER", "__event__"])
def test_rows_of_one_event_stay_together_and_the_run_says_so(tmp_path, name):
    frame = candidates().sample(frac=1, random_state=0)
    frame.assign(**{name: frame.uid % 100, "runNumber": frame.uid // 100}).to_parquet(
        tmp_path / "d.parquet"
    )
    dataset = dataset_in(tmp_path, **classify())
    assert_disjoint(dataset)
    assert f"same runNumber and {name}" in dataset.notes[0] and "500 groups" in dataset.notes[0]


@pytest.mark.parametrize("folds", [None, 3])
def test_repeated_events_score_as_new_events_do(tmp_path, folds):
    candidates(1000).assign(event=lambda it: it.uid).to_parquet(tmp_path / "d.parquet")
    data = {"train": "d.parquet", "target": "y", "folds": folds}
    trial = trial_in(tmp_path, data=data, features=FEATURES)
    assert 0.47 < trial.test["rmse"] < 0.6 and 0.47 < trial.validation["rmse"] < 0.6
    leaky = trial_in(tmp_path, data=data | {"group": None}, features=FEATURES)
    assert leaky.test["rmse"] < 0.35


@pytest.mark.parametrize(
    "key",
    [
        lambda uid: np.uint64(2**63) + uid.to_numpy().astype(np.uint64),
        lambda uid: "id-" + uid.astype(str),
        lambda uid: uid / 7,
    ],
    ids=["64 bits", "text", "fractions"],
)
@pytest.mark.parametrize("split", ["random", "even-odd"])
def test_any_column_can_be_the_group(tmp_path, key, split):
    frame = candidates()[1:]
    frame.assign(shower=key(frame.uid)).to_parquet(tmp_path / "d.parquet")
    dataset = dataset_in(tmp_path, **classify(group="shower", split=split))
    assert_disjoint(dataset)
    assert "500 groups" in dataset.notes[0]


@pytest.mark.parametrize("copy", ["d2.parquet", "d2.root", "d2.csv"])
def test_a_copy_of_a_file_is_refused_in_any_format_and_order(tmp_path, copy):
    write(tmp_path / "d.parquet", noise())
    write(tmp_path / copy, noise()[::-1])
    with pytest.raises(InputError, match=rf"{copy}.* is a copy of d\.parquet|is a copy of {copy}"):
        dataset_in(tmp_path, **classify(train="d*"))


ROUTES = {
    "twice in one file": lambda it: {"d": pd.concat([it, it]).sample(frac=1, random_state=0)},
    "a file and its skim": lambda it: {"d": it, "e": it[it.a > 0]},
    "overlapping files": lambda it: {"d": it[:1500], "e": it[400:]},
    "an oversampled class": lambda it: {"d": pd.concat([it, *[it[it.label == 1][:200]] * 60])},
    "another precision": lambda it: {"d": it, "e": it[1:].astype({"a": "f4", "b": "f4"})},
    "whole numbers": lambda it: {"d": pd.concat([(it * [99, 99, 99, 99, 1, 1]).round()] * 2)},
    "test is a skim": lambda it: {"d": it, "test": it[it.a > 0.5]},
    "validation is a skim": lambda it: {"d": it, "validation": it[::3]},
    "both are skims": lambda it: {"d": it, "validation": it[::3], "test": it[::4]},
}


@pytest.mark.parametrize("route", ROUTES)
def test_noise_scores_at_chance_however_its_events_repeat(tmp_path, route):
    files = ROUTES[route](noise())
    for name, frame in files.items():
        frame.to_parquet(tmp_path / f"{name}.parquet")
    held_out = {role: f"{role}.parquet" for role in files if role in ROLES}
    settings = classify(train="?.parquet", **held_out)
    dataset = dataset_in(tmp_path, **settings)
    assert_disjoint(dataset)
    assert "test" not in files or len(dataset.test) == len(files["test"])
    trial = trial_in(tmp_path, model=QUICK, **settings)
    assert abs(trial.test["auc"] - 0.5) < (0.15 if "oversampled" in route else 0.08)


def test_events_of_the_test_files_are_left_out_of_training_by_their_number(tmp_path):
    frame = candidates().assign(event=lambda it: it.uid)
    frame[frame.index % 4 > 0].to_parquet(tmp_path / "d.parquet")
    frame[:800:4].to_parquet(tmp_path / "t.parquet")
    dataset = dataset_in(tmp_path, **classify(train="d.parquet", test="t.parquet"))
    assert_disjoint(dataset)
    assert dataset.counts["rows left out as their event is also in the held-out files"] == 600


def test_files_that_only_number_their_events_alike_lose_nothing(tmp_path):
    for seed in range(40):
        frame = noise(25, seed).sort_values("label").assign(event=np.arange(25))
        frame.to_parquet(tmp_path / f"{'t' if seed < 8 else 'd'}{seed}.parquet")
    dataset = dataset_in(tmp_path, **classify(train="d*", test="t*"))
    assert [len(getattr(dataset, role)) for role in ROLES] == [640, 160, 200]
    assert (dataset.counts, dataset.notes) == ({}, [])


@pytest.mark.parametrize(
    "change",
    [
        lambda it: (it > 0).astype(int),
        lambda it: it.where(np.arange(len(it))[:, None] % 3 > np.zeros(4), -999.0),
        lambda it: pd.DataFrame({n: (it.a * 40).round() // k for k, n in enumerate(FEATURES, 1)}),
    ],
    ids=["flags", "sentinels", "channels"],
)
def test_rows_that_are_equal_by_chance_are_split_like_any_others(tmp_path, change):
    frame = noise()
    frame.to_parquet(tmp_path / "d.parquet")
    usual = dataset_in(tmp_path, **classify()).test.identity.row
    frame.assign(event=0, **change(frame[FEATURES])).to_parquet(tmp_path / "d.parquet")
    np.testing.assert_array_equal(dataset_in(tmp_path, **classify()).test.identity.row, usual)


def test_rival_feature_lists_share_their_split(tmp_path):
    frame = noise()
    frame.loc[1000:, "a"] = frame.a[:1000].to_numpy()
    frame.to_parquet(tmp_path / "d.parquet")
    rivals = [["a"], ["a", "b"], ["c"]]
    tests = [
        dataset_in(
            tmp_path, varied={"features": rivals}, **classify() | {"features": features}
        ).test
        for features in rivals
    ]
    assert all(np.array_equal(test.identity.row, tests[0].identity.row) for test in tests)


@pytest.mark.parametrize("seed", range(3))
def test_the_split_ignores_units_formats_files_and_added_copies(tmp_path, seed):
    random, frame = np.random.default_rng(seed), noise(600, seed)

    def sides(name, *parts):
        for number, part in enumerate(parts):
            write(tmp_path / f"{name}{number}.{random.choice(['root', 'csv', 'parquet'])}", part)
        dataset = dataset_in(tmp_path, seed=seed, **classify(train=f"{name}?.*"))
        return [set(getattr(dataset, role).spectators["uid"].tolist()) for role in ROLES]

    usual, edge = sides("plain", frame), random.integers(100, 290)
    assert sides("units", frame.assign(a=frame.a * 10.0 ** random.integers(-9, 9))) == usual
    assert sides("parts", frame[:edge], frame[edge:]) == usual
    assert sides("copies", frame, frame.sample(frac=0.7, random_state=seed)) == usual


@pytest.mark.parametrize("write_file", ["to_parquet", "to_csv", "to_feather"])
def test_an_index_is_no_feature(tmp_path, write_file):
    frame = noise().sort_values("label", ignore_index=True).drop(columns="uid")
    frame = frame.assign(event=frame.index, entry=frame.index)[frame.a > -1]
    name = f"d.{write_file[3:]}"
    getattr(frame, write_file)(tmp_path / name)
    settings = classify(train=name, spectators=[]) | {"features": ["*"]}
    overview = sources.inspect(study_in(tmp_path, **settings))
    assert overview.matched == {"*": FEATURES}
    assert abs(trial_in(tmp_path, **settings).test["auc"] - 0.5) < 0.08


@pytest.mark.parametrize(
    "column",
    [
        lambda it, u: np.where(it.label, 1e-3 * (1 + u), 1.0),
        lambda it, u: np.where(it.label, 0.5 + u, 1.0),
        lambda it, u: np.where(it.label, np.ceil(3 * u), 0.5 + np.ceil(3 * u)),
        lambda it, u: np.where(it.label, u, np.nan),
        lambda it, u: np.where(it.label, u - 0.5, np.sign(u - 0.5) + u - 0.5),
    ],
    ids=["cross-section", "data weigh 1", "sample ids", "only simulated", "sidebands"],
)
def test_a_pattern_that_matches_a_column_which_gives_the_label_away_is_refused(tmp_path, column):
    frame = noise()
    frame.assign(w=1.0, w2=column(frame, np.random.default_rng(1).random(len(frame)))).to_parquet(
        tmp_path / "d.parquet"
    )
    with pytest.raises(InputError, match=r"features: 'w2' alone tells .*\"!w2\""):
        dataset_in(tmp_path, **classify(weight="w") | {"features": ["*"]})
    assert (
        dataset_in(tmp_path, **classify(weight="w") | {"features": ["*", "!w2"]}).features
        == FEATURES
    )


def test_a_strong_feature_is_not_taken_for_the_answer(tmp_path):
    frame = noise(5000)
    frame["E"] = 10 ** np.random.default_rng(1).uniform(0, 5, len(frame))
    frame.assign(a=frame.a + 5 * frame.label, q=frame.E * np.exp(0.001 * frame.b)).to_parquet(
        tmp_path / "d.parquet"
    )
    assert "a" in dataset_in(tmp_path, **classify() | {"features": ["*"]}).features
    assert (
        "q" in dataset_in(tmp_path, features=["*"], data={"train": "d.*", "target": "E"}).features
    )


@pytest.mark.parametrize(
    ("target", "features", "message"),
    [
        ("log10(E)", ["a", "E"], "worked out from 'E' alone"),
        ("E / b", ["b", "E"], "worked out from 'E' and 'b' alone"),
        ("log10(E)", ["a", "sqrt(E)"], r"'sqrt\(E\)' is the target"),
        ("E", ["*"], "'E_keV' is the target under another name or scale"),
        ("E", ["a", "-1 / E_keV"], "is the target under another name or scale"),
        ("E > 50", ["a", "E"], "worked out from 'E' alone"),
    ],
)
def test_a_function_of_the_target_is_refused(tmp_path, target, features, message):
    frame = noise().assign(E=lambda it: 10 ** (2 + it.d)).drop(columns="d")
    frame.assign(E_keV=np.float32(1000 * frame.E)).to_parquet(tmp_path / "d.parquet")
    task = "classification" if ">" in target else "regression"
    with pytest.raises(InputError, match=message):
        dataset_in(tmp_path, task=task, features=features, data={"train": "d.*", "target": target})


def test_a_copy_under_another_class_is_refused(tmp_path):
    noise().to_parquet(tmp_path / "s.parquet")
    shutil.copy(tmp_path / "s.parquet", tmp_path / "b.parquet")
    data = {"signal": "s.parquet", "background": "b.parquet"}
    with pytest.raises(InputError, match=r"data\.background: b\.parquet is a copy of s\.parquet"):
        dataset_in(tmp_path, task="classification", features=FEATURES, data=data)


@pytest.mark.parametrize("rows", [500, 12_000])
def test_rows_of_one_event_are_found_by_a_value_that_they_share(tmp_path, rows):
    frame = candidates(rows).sample(frac=1, random_state=0)
    frame.assign(b=noise(rows).b[frame.uid].to_numpy()).to_parquet(tmp_path / "d.parquet")
    dataset = dataset_in(tmp_path, **classify())
    assert_disjoint(dataset)
    assert "just the same b seem to be one event" in dataset.notes[0]
    frame.to_parquet(tmp_path / "d.parquet")
    data = {"train": "d.parquet", "target": "y", "spectators": "uid"}
    assert_disjoint(dataset_in(tmp_path, features=FEATURES, data=data))


@pytest.mark.parametrize("order", ["c", "label", "y"])
def test_rounded_values_are_not_taken_for_one_event(tmp_path, order):
    frame = noise(4000).assign(y=lambda it: it.a + 0.01 * it.b, label=lambda it: it.a + it.b > 0)
    rounded = frame.round({"a": 2, "c": 2, "y": 2}).sort_values(order)
    rounded.to_parquet(tmp_path / "d.parquet", index=False)
    assert dataset_in(tmp_path, **classify()).notes == []
    assert dataset_in(tmp_path, features=FEATURES, data={"train": "d.*", "target": "y"}).notes == []
