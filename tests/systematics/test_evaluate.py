import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from support import junoopt as command
from support import write_events, write_study

import junoopt
from junoopt.serving import export_model
from junoopt.serving.evaluation import LEFT_OUT


def run(folder, name, **sections):
    return junoopt.run(write_study(folder, name, **sections), workspace=folder, workers=1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    write_events(folder / "events.parquet")
    data = {"target": "log10(y)", "select": "half < 0.4", "weight": "1 + e"}
    run(folder, "energy", data=data, features=["a", "b", "c", {"half": "d / 2"}])
    return folder


@pytest.fixture
def new(folder):
    return write_events(folder / "new.parquet", seed=1)


def test_training_rows_are_left_out_so_the_scores_are_the_studys(folder):
    found = junoopt.evaluate("energy", folder / "events.parquet", workspace=folder)
    best = junoopt.load_study("energy", folder).best
    assert [*(found["counts"][what] for what in LEFT_OUT), found["events"]] == [
        *best["events"].values()
    ]
    for name in ("rmse", "mae", "mape"):
        assert found["scores"][name] == pytest.approx(best["test"][name])
    for key in ("energy", "resolution", "bias"):
        own, studys = ([row[key] for row in each["per_energy"]] for each in (found, best))
        assert own == pytest.approx(studys)


def test_the_command_uses_the_studys_target_cut_and_weight_unless_told_otherwise(folder, new):
    model = junoopt.load_model("energy", folder)
    errors, kept = np.abs(model.predict(new) - np.log10(new.y)), new.d < 0.8
    found = json.loads(command("evaluate", "energy", "new.parquet", "--json", cwd=folder).stdout)
    assert found["scores"]["mae"] == pytest.approx(
        np.average(errors[kept], weights=1 + new.e[kept])
    )
    assert found["counts"]["rows cut by select"] == (~kept).sum()

    renamed = new.rename(columns={"y": "truth"})
    plain = junoopt.evaluate(model, renamed, target="log10(truth)", select="1", weight="1")
    assert plain["scores"]["mae"] == pytest.approx(errors.mean())
    assert plain["errors"]["mae"] == pytest.approx(errors.std() / np.sqrt(len(new)), rel=0.25)
    text = command("evaluate", "energy", "new.parquet", "--select", "d < 0.5", cwd=folder).stdout
    assert f"energy on {(new.d < 0.5).sum():,} events" in text


def test_truth_can_be_joined_and_one_true_value_keeps_its_percentages(folder, new):
    new.drop(columns="y").to_parquet(folder / "no-truth.parquet")
    new[["y"]].assign(y=5.0).to_parquet(folder / "truth.parquet")
    found = junoopt.evaluate(
        "energy", folder / "no-truth.parquet", join=folder / "truth.parquet", workspace=folder
    )
    assert [row["energy"] for row in found["per_energy"]] == [5]
    assert found["headings"][0] == {"name": "bias", "label": "bias", "unit": "%"}


def test_an_export_without_its_study_needs_a_target(folder, new):
    pytest.importorskip("onnxruntime")
    export_model("energy", "onnx", folder / "energy.onnx", folder)
    with pytest.raises(junoopt.InputError, match="Give --target"):
        junoopt.evaluate(folder / "energy.onnx", new)
    given = {"target": "log10(y)", "select": "1", "weight": "1"}
    exported, own = (
        junoopt.evaluate(model, new, workspace=folder, **given)["scores"]["rmse"]
        for model in (folder / "energy.onnx", "energy")
    )
    assert exported == pytest.approx(own, rel=1e-4)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda table: table.drop(columns="y"), {}, "the table.*data.target.*y.*--target"),
        (lambda table: table.drop(columns="a"), {}, "lacks columns that the model needs: a"),
        (lambda table: table.assign(d=2), {}, "no event is left.*3,000 rows cut by select"),
        (lambda table: table.iloc[:0], {}, "no (event|rows)"),
        (lambda table: table, {"weight": "w"}, "data.weight.*w"),
        (lambda table: table, {"classes": {"a": 1}}, "no classifier"),
        (lambda table: [], {}, "at least one input"),
    ],
)
def test_bad_input_is_refused(folder, new, change, options, message):
    with pytest.raises(junoopt.InputError, match=message):
        junoopt.evaluate("energy", change(new), workspace=folder, **options)


def test_classes_that_came_from_files_are_named_with_the_inputs(folder, new):
    table = write_events(folder / "events.parquet")
    for name, rows in (("s", table.y > 5), ("b", table.y <= 5)):
        table[rows].to_parquet(folder / f"{name}.parquet")
    new[new.y > 5].to_parquet(folder / "new-s.parquet")
    new[new.y <= 5].to_parquet(folder / "new-b.parquet")
    data = {"train": None, "target": None, "signal": "s.parquet", "background": "b.parquet"}
    yields = {"signal": 10, "background": 100}
    result = run(folder, "files", task="classification", data=data, yields=yields)
    scores, cut = result.model.predict(new), result.best["working_point"]["cut"]
    named = [f"signal={folder}/new-s.parquet", f"background={folder}/new-b.parquet"]
    labelled = new.assign(kind=np.where(new.y > 5, "e", "pi"))
    for inputs, options in (
        (named, {}),
        ({"background": new[new.y <= 5], "signal": new[new.y > 5]}, {}),
        (new, {"target": "y > 5"}),
        (labelled, {"target": "kind", "classes": {"signal": "e", "background": "pi"}}),
    ):
        found = junoopt.evaluate(result.model, inputs, **options)["scores"]
        assert found["auc"] == pytest.approx(roc_auc_score(new.y > 5, scores))
        assert found["kept_signal"] == pytest.approx(100 * (scores[new.y > 5] >= cut).mean())
    alone = junoopt.evaluate(result.model, named[0])["scores"]
    assert (alone["auc"], alone["kept_signal"]) == (None, found["kept_signal"])
    with pytest.raises(junoopt.InputError, match="signal=FILE background=FILE"):
        junoopt.evaluate(result.model, new)


def test_samples_that_share_a_table_share_the_input_and_functions_are_called(folder, new):
    cuts = {"low": "y < 4", "high": "y > 6", "middle": "y >= 4 && y <= 6"}
    samples = {name: {"class": name, "select": cut} for name, cut in cuts.items()}
    table = write_events(folder / "events.parquet")
    result = junoopt.run(
        {
            "name": "three",
            "task": "classification",
            "data": {"samples": samples},
            "features": ["a"],
            "model": {"n_estimators": 10},
            "yields": {"signal_class": "high", "low": 1, "high": 1, "middle": 1},
        },
        data=table,
        features={"square": lambda frame: frame.b**2},
        workspace=folder,
        workers=1,
    )
    found = junoopt.evaluate(result.model, table)["scores"]
    for name in ("auc", "efficiency_0.1"):
        assert found[name] == pytest.approx(result.best["test"][name])
    kept = result.best["working_point"]["signal_efficiency"]
    assert found["kept_high"] == pytest.approx(100 * kept)
