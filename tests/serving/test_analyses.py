"""Models of whole analyses: classes, folds, sentinels, defaults and users' functions."""

import os
import shutil
import subprocess
from dataclasses import replace

import awkward as ak
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import uproot
import xgboost
from other_runtimes import cpp_loop, run_cpp, run_onnx
from trained_models import train, train_study

from junoopt import InputError, load_model
from junoopt.runtime.parts import predict_parts
from junoopt.serving import export_model, predict_files

CLOSE = {"rtol": 2e-6, "atol": 2e-6}
KEYS = {
    "int64": ("event", lambda rows: (2**62 + rows) * np.where(rows % 2, 1, -1)),
    "uint64": ("event", lambda rows: np.uint64(2**63) + rows.astype(np.uint64)),
    "two columns": ("run * 100000000000000000 + event", lambda rows: rows),
}


def events(rows=1500):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(y=table.a + table.b + random.normal(size=rows))


def in_every_runtime(model, table, folder):
    """What Python predicts, once MLflow, ONNX and C++ are seen to agree."""
    expected = load_model(model).predict(table)
    served = mlflow.pyfunc.load_model(str(model)).predict(table)
    assert type(served) is type(expected)
    np.testing.assert_array_equal(served, expected)
    export_model(model, "onnx", folder / "m.onnx")
    np.testing.assert_allclose(run_onnx(folder / "m.onnx", table), expected, **CLOSE)
    np.testing.assert_allclose(load_model(folder / "m.onnx").predict(table), expected, **CLOSE)
    columns = export_model(model, "cpp", folder / "m.hpp")
    found = run_cpp(folder, ["m.hpp"], cpp_loop("m", table[columns]))
    np.testing.assert_allclose(found, np.ravel(expected), rtol=1e-13)
    return expected


@pytest.mark.parametrize("key", KEYS)
def test_each_row_goes_to_its_own_fold_by_every_digit_of_its_key(tmp_path, key):
    by, numbers = KEYS[key]
    table = events().assign(run=7, event=numbers(np.arange(1500)))
    keys = [int(event) + 7 * 10**17 * ("run" in by) for event in table.event]
    fold = np.array([abs(number) % 3 for number in keys])
    model, _ = train(tmp_path, table, ["a", "b"], model={"cross_apply": {"folds": 3, "by": by}})
    found = in_every_runtime(model, table.head(90), tmp_path)
    parts = load_model(model).predictor.parts
    assert len(parts) == 3
    inputs = {name: table[name].to_numpy(np.float32)[:90] for name in "ab"}
    for number, part in enumerate(parts):
        alone = predict_parts([replace(part, when=None)], inputs)
        np.testing.assert_array_equal(found[fold[:90] == number], alone[fold[:90] == number])
    predict_files(model, tmp_path / "events.parquet", tmp_path / "out.parquet")
    assert list(pd.read_parquet(tmp_path / "out.parquet")) == ["prediction", "in_domain"]


def test_a_key_that_has_lost_digits_is_refused(tmp_path):
    table = events().assign(event=2**25 + np.arange(1500))
    model, _ = train(tmp_path, table, ["a", "b"], model={"cross_apply": {"by": "event"}})
    loaded, served = load_model(model), mlflow.pyfunc.load_model(str(model))
    exact = loaded.predict(table)
    np.testing.assert_array_equal(loaded.predict(table.astype(float)), exact)
    np.testing.assert_array_equal(loaded.predict(table.convert_dtypes()), exact)
    for spoilt in (table.astype("float32"), table.assign(event=table.event + 2.0**60)):
        with pytest.raises(InputError, match=r"column event .* digits are lost"):
            loaded.predict(spoilt)
    with pytest.raises(ValueError, match="digits are lost"):
        served.predict(spoilt)


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("classes"), events()
    table["y"] = np.array(["low", "mid", "top"])[np.digitize(table.y, [0, 2])]
    data = {"classes": ["low", "mid", "top"]}
    return train(folder, table, ["a", "b"], data=data, task="classification")[0], table


def test_several_classes_give_a_score_for_each_everywhere(classes, tmp_path):
    model, table = classes[0], classes[1].iloc[100::-1]
    scores = in_every_runtime(model, table, tmp_path)
    assert list(scores) == ["score_low", "score_mid", "score_top"]
    assert scores.index.equals(table.index)
    np.testing.assert_allclose(scores.sum(axis=1), 1)
    assert (scores.idxmax(axis=1) == "score_" + table.y).mean() > 0.6
    export_model(model, "xgboost", tmp_path / "m.json")
    booster = xgboost.Booster(model_file=tmp_path / "m.json")
    np.testing.assert_allclose(booster.inplace_predict(table[["a", "b"]]), scores, **CLOSE)
    pd.testing.assert_frame_equal(load_model(tmp_path / "m.json").predict(table), scores, **CLOSE)


def test_name_renames_the_outputs_and_lets_a_second_model_add_its_own(classes, tmp_path):
    model, table = classes
    table.head(50).to_parquet(tmp_path / "0.parquet")
    predict_files(model, tmp_path / "0.parquet", tmp_path / "1.parquet", keep=["a", "b"])
    with pytest.raises(InputError, match="--name"):
        predict_files(model, tmp_path / "1.parquet", tmp_path / "2.parquet", keep=["*"])
    predict_files(model, tmp_path / "1.parquet", tmp_path / "2.parquet", keep=["*"], name="bdt")
    found = pd.read_parquet(tmp_path / "2.parquet")
    assert list(found)[-5:] == ["in_domain", "bdt_low", "bdt_mid", "bdt_top", "bdt_in_domain"]
    np.testing.assert_array_equal(found.bdt_mid, load_model(model).predict(found).score_mid)


@pytest.fixture(scope="module")
def two_trees(tmp_path_factory):
    """A model of two trees of one file, with a cut. Each row's `b` is its own."""
    folder, table = tmp_path_factory.mktemp("trees"), events(1003)
    with uproot.recreate(folder / "events.root") as file:
        for name, rows in {"s": table[table.y > 0], "b": table[table.y <= 0], "c": table}.items():
            file.mktree(name, dict.fromkeys("ab", float)).extend(dict(rows[["a", "b"]].items()))
    data = {"signal": "events.root:s", "background": "events.root:b", "select": "a > -1"}
    study = {"task": "classification", "data": data | {"source": "table"}, "features": ["a", "b"]}
    return folder, train_study(folder, study | {"model": {"n_estimators": 5}})[1]


def test_the_rows_that_a_model_has_seen_are_marked_under_any_name(two_trees, tmp_path):
    folder, dataset = two_trees
    copy = shutil.copy(folder / "events.root", tmp_path / "renamed.root")
    output = tmp_path / "out.parquet"
    written = predict_files(folder / "model", [f"{copy}:b", f"{copy}:s"], output, keep=["b"])
    found = pd.read_parquet(output)
    for column, role in {"trained_on": dataset.train, "validated_on": dataset.validation}.items():
        np.testing.assert_array_equal(found[column], found.b.astype("f4").isin(role.inputs["b"]))
        assert [n for text, n in written.counts.items() if column in text] == [len(role)]
    predict_files(folder / "model", f"{copy}:c", output)
    assert not pd.read_parquet(output).trained_on.any()


def test_root_takes_the_output_as_a_friend(two_trees, tmp_path):
    if not (root := os.environ.get("JUNOOPT_TEST_ROOT") or shutil.which("root")):
        pytest.skip("ROOT is not installed")
    folder, _ = two_trees
    predict_files(folder / "model", f"{folder}/events.root:s", tmp_path / "friend.root")
    (tmp_path / "count.C").write_text(
        "void count() {"
        f'auto t = TFile::Open("{folder}/events.root")->Get<TTree>("s");'
        't->AddFriend("bdt=events", "friend.root");'
        'printf("%lld", t->GetEntries("bdt.prediction > 0.6 && a < 1 && !trained_on")); }'
    )
    printed = subprocess.check_output([root, "-l", "-b", "-q", "count.C"], cwd=tmp_path)
    a = uproot.open({folder / "events.root": "s"})["a"].array(library="np")
    friend = uproot.open({tmp_path / "friend.root": "events"}).arrays(library="np")
    expected = (friend["prediction"] > 0.6) & (a < 1) & ~friend["trained_on"]
    assert int(printed.split()[-1]) == expected.sum() > 0


def test_sentinels_and_defaults_reach_every_copy_of_the_model(tmp_path):
    table = events()
    table = table.assign(a=table.a.where(table.y < 2, -999), flag=(table.y > 0) * 1)
    data = {"missing": -999, "defaults": {"flag": 0}}
    model, _ = train(tmp_path, table, ["a", "b", "flag"], data=data)
    table, loaded = table.head(60), load_model(model)
    found = in_every_runtime(model, table, tmp_path)
    np.testing.assert_array_equal(loaded.predict(table.replace(-999, np.nan)), found)

    lacking, expected = table.drop(columns="flag"), loaded.predict(table.assign(flag=0))
    assert (expected != found).any()
    for each in (loaded, mlflow.pyfunc.load_model(str(model))):
        np.testing.assert_array_equal(each.predict(lacking), expected)
    lacking.to_parquet(tmp_path / "old.parquet")
    predict_files(model, tmp_path / "old.parquet", tmp_path / "out.parquet")
    np.testing.assert_array_equal(pd.read_parquet(tmp_path / "out.parquet").prediction, expected)
    a, b = map(float, table[["a", "b"]].iloc[0])
    body = f'show(junoopt_m::predict_by_name({{{{"a", {a!r}}}, {{"b", {b!r}}}}}));'
    np.testing.assert_allclose(run_cpp(tmp_path, ["m.hpp"], body), expected[:1], rtol=1e-13)


def test_a_model_asks_for_its_users_function_or_that_functions_column(tmp_path):
    def total(frame):
        return frame.a + frame.b

    table = events()
    model, _ = train(tmp_path, table, ["a", "sum"], functions={"sum": total})
    with pytest.raises(InputError, match=r"lacks sum.*features=\{'sum': .*total"):
        load_model(model).predict(table)
    with pytest.raises(InputError, match="lacks sum"):
        predict_files(model, tmp_path / "events.parquet", tmp_path / "out.csv")
    expected = load_model(model).predict(table.assign(sum=total))
    loaded = load_model(model, features={"sum": total})
    for given in (table, table.to_dict("list"), ak.Array(table.to_dict("list"))):
        np.testing.assert_array_equal(loaded.predict(given), expected)
    assert loaded.in_domain(table).all() and loaded.predict(table.head(0)).shape == (0,)
