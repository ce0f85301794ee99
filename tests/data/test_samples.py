"""Samples, classes, sentinels, defaults, joins and the list of features, against pandas."""

import numpy as np
import pandas as pd
import pytest
from support import dataset_in, study_in

from junoopt.data import sources
from junoopt.data.dataset import concatenate
from junoopt.errors import InputError
from junoopt.spec import Attachments


@pytest.fixture
def mc(tmp_path):
    random = np.random.default_rng(0)
    mc = pd.DataFrame(random.normal(size=(600, 3)), columns=["a", "b", "m"])
    mc = mc.assign(origin=random.integers(1, 4, 600), w=random.uniform(0.5, 2, 600))
    mc = mc.assign(
        event=2**60 + np.arange(600) // 2, particle=random.choice(["e", "mu", "pi"], 600)
    )
    mc.to_parquet(tmp_path / "mc.parquet")
    pd.DataFrame(random.normal(size=(400, 3)), columns=["a", "b", "m"]).to_csv(
        tmp_path / "data.csv"
    )
    return mc


SAMPLES = {
    "prompt": {"files": "mc.parquet", "class": "prompt", "select": "origin == 1", "weight": "w"},
    "feed": {"files": "mc.parquet", "class": "feed_down", "select": "origin == 2", "scale": 0.25},
    "sideband": {"files": "data.csv", "class": "background", "select": "abs(m) > 0.5"},
}


def analysis(features=("a", "b"), changes=None, **data):
    samples = {name: SAMPLES.get(name, {}) | (changes or {}).get(name, {}) for name in SAMPLES}
    return {
        "task": "classification",
        "features": list(features),
        "data": {"samples": samples} | data,
    }


def regression(features=("a",), **data):
    return {"features": list(features), "data": {"train": "mc.parquet", "target": "b"} | data}


def in_order(dataset):
    events = concatenate([dataset.train, dataset.validation, dataset.test])
    return events.take(np.lexsort((events.identity.row, events.identity.sample)))


def test_each_sample_has_its_own_class_cut_and_weight(tmp_path, mc):
    dataset = dataset_in(tmp_path, **analysis(["*"], select="a > -1", spectators=["m", "origin"]))
    data = pd.read_csv(tmp_path / "data.csv").assign(origin=np.nan)
    parts = [
        mc.query("a > -1 and origin == 1").assign(label=0),
        mc.query("a > -1 and origin == 2").assign(label=1, w=0.25),
        data.query("a > -1 and abs(m) > 0.5").assign(label=2, w=1.0),
    ]
    expected, events = pd.concat(parts), in_order(dataset)
    assert dataset.classes == ["prompt", "feed_down", "background"]
    assert dataset.features == ["a", "b"]
    assert [file.name for file in dataset.files] == ["mc.parquet", "data.csv"]
    np.testing.assert_array_equal(events.identity.row, expected.index)
    np.testing.assert_array_equal(events.identity.file, expected.label == 2)
    np.testing.assert_array_equal(events.target, expected.label)
    np.testing.assert_array_equal(events.weight, expected.w)
    np.testing.assert_allclose(events.spectators["m"], expected.m)
    np.testing.assert_array_equal(events.spectators["origin"], expected.origin)
    for counts, part, read in zip(dataset.sample_counts, parts, (600, 600, 400), strict=True):
        assert (counts.read, counts.cut, counts.kept) == (read, read - len(part), len(part))
        assert counts.weight == pytest.approx(part.w.sum())
        assert counts.effective == pytest.approx(part.w.sum() ** 2 / (part.w**2).sum())


def test_a_sample_can_be_given_a_role(tmp_path, mc):
    mc.assign(a=mc.a + 1, event=mc.event + 999).to_parquet(tmp_path / "other.parquet")
    samples = {"one": {"files": "mc.parquet"}, "two": {"files": "other.parquet", "role": "test"}}
    dataset = dataset_in(tmp_path, features=["a"], data={"samples": samples, "target": "b"})
    assert set(dataset.test.identity.sample) == {1} and len(dataset.test) == 600
    assert (len(dataset.train), len(dataset.validation)) == (480, 120)


@pytest.mark.parametrize(
    ("target", "classes", "names"),
    [
        ("origin", [3, 1, 2], ["3", "1", "2"]),
        ("particle", ["pi", "e", "mu"], ["pi", "e", "mu"]),
        ("origin", {"c": 3, "a": 1, "b": 2}, ["c", "a", "b"]),
    ],
)
def test_classes_are_the_values_of_the_target(tmp_path, mc, target, classes, names):
    dataset = dataset_in(
        tmp_path, task="classification", **regression(target=target, classes=classes)
    )
    values = list(classes.values()) if isinstance(classes, dict) else classes
    assert dataset.classes == names
    np.testing.assert_array_equal(in_order(dataset).target, mc[target].map(values.index))


@pytest.mark.parametrize(
    "missing", [-999.9, [0, -999.9], {"A": -999.9, "b": -999.9, "jets": -999.9}]
)
def test_sentinels_are_missing_in_features_targets_and_lists(tmp_path, mc, missing):
    mc.loc[:9, "a"], mc.loc[5:14, "b"] = -999.9, -999.9
    mc.astype({"a": "f4"}).assign(jets=[[a, 1.0] for a in mc.a]).to_parquet(tmp_path / "mc.parquet")
    features = ["a", "2 * a", "jets[0]", "Length$(jets)", "a == -999.9"]
    dataset = dataset_in(tmp_path, **regression(features, missing=missing))
    events, kept = in_order(dataset), mc[mc.b > -999]
    assert dataset.counts == {"rows left out for a missing target": 10}
    for name, factor in (("a", 1), ("2 * a", 2), ("jets[0]", 1)):
        np.testing.assert_allclose(events.inputs[name], factor * kept.a.where(kept.a > -999), 1e-6)
    assert (events.inputs["Length$(jets)"] == 2).all()
    assert not np.isnan(events.inputs["a == -999.9"]).any()


def test_a_default_stands_in_only_where_a_file_lacks_the_column(tmp_path, mc):
    dataset = dataset_in(tmp_path, **analysis(["a", "HLT"], defaults={"HLT": 7, "a": 0}))
    assert (in_order(dataset).inputs["HLT"] == 7).all() and dataset.defaults == {"HLT": 7, "a": 0}
    mc[:300].to_parquet(tmp_path / "p1.parquet")
    mc[300:].assign(HLT=1).to_parquet(tmp_path / "p2.parquet")
    dataset = dataset_in(
        tmp_path, **regression(["a", "HLT"], train="p?.parquet", defaults={"HLT": None})
    )
    events = in_order(dataset)
    np.testing.assert_array_equal(events.inputs["HLT"], np.where(events.identity.file, 1, np.nan))


@pytest.fixture
def truth(tmp_path, mc):
    events = mc.event.unique()[::-1]
    truth = pd.DataFrame(
        {"event": events, "E": np.random.default_rng(1).random(len(events)), "a": 5}
    )
    truth.assign(cells=[[e] * (n % 3) for n, e in enumerate(truth.E)]).to_parquet(
        tmp_path / "truth.parquet"
    )
    return truth


def test_a_join_by_key_is_exact_and_many_to_one(tmp_path, mc, truth):
    join = {"files": "truth.parquet", "on": "event", "name": "mc"}
    dataset = dataset_in(
        tmp_path, **regression(["a", "mc.a * b", "Sum$(mc.cells)"], target="mc.E", join=join)
    )
    events = in_order(dataset)
    expected = mc.merge(pd.read_parquet(tmp_path / "truth.parquet"), on="event", how="left")
    np.testing.assert_array_equal(events.target, expected.E)
    np.testing.assert_allclose(events.inputs["mc.a * b"], 5 * mc.b, 1e-6)
    np.testing.assert_allclose(events.inputs["Sum$(mc.cells)"], expected.cells.map(sum), 1e-6)


def test_a_row_that_a_cut_removes_needs_no_partner(tmp_path, mc, truth):
    truth[truth.event.isin(mc.event[mc.m > 0])].to_parquet(tmp_path / "truth.parquet")
    settings = regression(["b"], target="E", join={"files": "truth.parquet", "on": ["event"]})
    with pytest.raises(
        InputError, match=r"data\.join: row \d+ of .*mc\.parquet has event 11529\d+"
    ):
        dataset_in(tmp_path, **settings)
    settings["data"]["select"] = "m > 0"
    assert len(in_order(dataset_in(tmp_path, **settings))) == (mc.m > 0).sum()


def test_friends_go_row_by_row_however_they_are_divided(tmp_path, mc):
    friend = mc[["event"]].assign(score=mc.m + 1)
    friend[:100].to_csv(tmp_path / "f1.csv")
    friend[100:].to_csv(tmp_path / "f2.csv")
    dataset = dataset_in(tmp_path, **regression(["score"], join={"files": "f?.csv"}))
    np.testing.assert_allclose(in_order(dataset).inputs["score"], friend.score, 1e-6)
    own = {"prompt": {"join": {"files": "f?.csv"}, "weight": "abs(score)"}}
    weights = in_order(dataset_in(tmp_path, **analysis(changes=own)))
    np.testing.assert_allclose(
        weights.weight[weights.target == 0], friend.score[mc.origin == 1].abs()
    )


@pytest.mark.parametrize(
    ("change", "on", "message"),
    [
        (lambda it: it[1:], None, r"f\.parquet has 599 rows, but .*mc\.parquet has 600"),
        (
            lambda it: it[::-1],
            None,
            "'event', and it differs at row 0, so their rows do not line up",
        ),
        (lambda it: it.assign(a=0), None, "both have 'a'.* Give the join a `name`"),
        (lambda it: it, "event", r"data\.join: .* has event \d+ more than once"),
        (lambda it: it[::2].astype(float), "event", "'event' has lost its last digits"),
        (lambda it: it[::2], "run", "has no column 'run'"),
    ],
)
def test_a_bad_join_is_refused(tmp_path, mc, change, on, message):
    change(mc[["event"]].assign(score=mc.m)).to_parquet(tmp_path / "f.parquet")
    with pytest.raises(InputError, match=message):
        dataset_in(tmp_path, **regression(["a", "score"], join={"files": "f.parquet", "on": on}))


def test_features_may_be_named_and_left_out(tmp_path, mc):
    features = ["!O*", "*", "!b", {"asymmetry": "(a - m) / (a + m)"}, "abs(asymmetry)"]
    dataset = dataset_in(tmp_path, **regression(features, select="asymmetry > 0"))
    assert dataset.features == ["a", "m", "w", "asymmetry", "abs(asymmetry)"]
    expected = mc.eval("(a - m) / (a + m)")
    np.testing.assert_allclose(in_order(dataset).inputs["asymmetry"], expected[expected > 0], 1e-6)
    assert dataset_in(tmp_path, **regression(["a", "!origin"])).features == ["a", "!origin"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (analysis(changes={"feed": {"select": "origin == 9"}}), "samples.feed: has no events: 600"),
        (analysis(changes={"feed": {"select": "origin < 3"}}), "samples.feed: .* also in another"),
        (analysis(changes={"feed": {"select": "origin == 1"}}), "samples.feed: .* is also under"),
        (
            analysis(changes={"feed": {"weight": "v"}}),
            "samples.feed.weight: there is no column 'v'",
        ),
        (analysis(changes={"feed": {"files": "x.root"}}), "samples.feed.files: .* no such file"),
        (analysis(changes={"feed": {"clas": "x"}}), "samples.feed.clas: .* Did you mean 'class'"),
        (analysis(changes={"feed": {"class": None}}), "the sample feed needs a `class`"),
        (analysis(changes={"feed": {"scale": 0}}), "samples.feed.scale: should be greater than 0"),
        (
            analysis(weight="abs(a)"),
            "samples.prompt.weight: could replace `data.weight`, or multiply",
        ),
        (analysis(select="w > 0"), "data.select, in data.samples.sideband: there is no column 'w'"),
        (analysis(["a", "w"]), "samples.sideband.files: .*data.csv: has no column 'w'"),
        (analysis(["a", "m"], spectators="m"), "features: 'm' is a spectator"),
        (analysis(spectators="mass"), "data.spectators.* there is no column 'mass'"),
        (analysis(group="event"), "data.group, in data.samples.sideband: there is no column"),
        (analysis(missing={"x": 0}), "data.missing: there is no column of numbers 'x'"),
        (analysis(["*", "!wieght"]), "'!wieght' leaves nothing out"),
        (analysis([{"a": "2 * b"}]), "'a' is the name of a column"),
        (analysis() | {"task": "regression"}, "needs `task: classification`"),
        (analysis(train="mc.parquet"), "give one of"),
        (
            regression(target="origin", classes=[1, 2]) | {"task": "classification"},
            "data.classes: 'origin' gives 3 in mc.parquet, which is not listed",
        ),
        (
            regression(target="origin", classes=[1, 2, 3, 4]) | {"task": "classification"},
            "data.classes: no event is 4",
        ),
    ],
)
def test_bad_input_names_the_sample_the_key_and_the_cause(tmp_path, mc, settings, message):
    with pytest.raises(InputError, match=message) as caught:
        sources.inspect(study_in(tmp_path, **settings))
    assert str(caught.value).startswith(str(tmp_path / "study.yaml"))


def test_a_frame_gives_the_dataset_of_its_file(tmp_path, mc):
    on_disk = dataset_in(tmp_path, **regression(["*"]))
    given = {"features": ["*"], "data": {"target": "b"}}
    in_memory = dataset_in(tmp_path, attachments=Attachments(mc), **given)
    np.testing.assert_equal(in_memory.test.inputs, on_disk.test.inputs)
    np.testing.assert_equal(tuple(in_memory.test.identity), tuple(on_disk.test.identity))


def test_a_users_function_makes_a_feature(tmp_path, mc):
    def with_function(function):
        return dataset_in(
            tmp_path, attachments=Attachments(features={"mine": function}), **regression()
        )

    dataset = with_function(lambda rows: rows.a * (rows.particle == "e"))
    np.testing.assert_allclose(in_order(dataset).inputs["mine"], mc.a * (mc.particle == "e"), 1e-6)
    for function, message in [
        (lambda rows: rows.a - rows.a.mean(), "depends on the other rows"),
        (lambda rows: rows["b"], "KeyError.*without the target"),
        (lambda rows: 1.0, "one number a row"),
    ]:
        with pytest.raises(InputError, match=f"features: mine: .*{message}"):
            with_function(function)


def test_several_targets_are_columns_and_no_features(tmp_path, mc):
    mc.loc[3, "m"] = np.nan
    mc.to_parquet(tmp_path / "mc.parquet")
    study = study_in(tmp_path, **regression(["*"]))
    study = study.model_copy(
        update={"data": study.data.model_copy(update={"target": ["b", "2 * m"]})}
    )
    dataset = sources.load_dataset(study, None)
    assert (dataset.features, list(dataset.targets)) == (["a", "origin", "w"], ["b", "2 * m"])
    np.testing.assert_array_equal(in_order(dataset).target, mc.drop(3)[["b", "m"]] * [1, 2])
