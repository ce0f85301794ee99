"""Finding, comparing, reproducing, promoting and deleting what has run."""

import json
import re
import shutil
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from killing import killed_at
from old_searches import results_then, unpack
from support import command, mlflow_client, write_events, write_study

import junoopt
from junoopt.study.stored import Stored

QUICK = {"n_estimators": 8, "learning_rate": 0.5, "max_depth": 3}
DEPTHS = {"space": {"model.max_depth": [1, 3]}}


@pytest.fixture(scope="module", autouse=True)
def no_figures():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("junoopt.study.registration.figure_jobs", lambda _: [])  # which are slow
        yield


def run(folder, name, **sections):
    file = write_study(folder, name, **{"model": QUICK} | sections)
    return junoopt.run(file, workspace=folder, workers=1)


@pytest.fixture(scope="module")
def original(tmp_path_factory, no_figures):
    """`depth` has two rounds, `follower` starts from it, and `other` has other events."""
    folder = tmp_path_factory.mktemp("books")
    write_events(folder / "events.parquet", rows=1500)
    write_events(folder / "more.parquet", rows=1500, seed=1)
    run(folder, "depth", search=DEPTHS)
    run(folder, "depth", search=DEPTHS, features=["a", "c"])
    (folder / "follower.yaml").write_text("{start_from: depth, model: {reg_lambda: 5}}")
    junoopt.run(folder / "follower.yaml", workspace=folder, workers=1)
    run(folder, "other", data={"train": "more.parquet"})
    return folder


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "copy"))
    return tmp_path / "copy"


def table(text):
    """The rows of the first table, by heading."""
    heading, rule, *lines = text.partition("\n\n")[0].splitlines()
    spans = [slice(*match.span()) for match in re.finditer("-+", rule)]
    return [{heading[it].strip(): line[it].strip() for it in spans} for line in lines]


def shown(*arguments):
    return json.loads(command("show", *arguments, "--json"))


def bytes_in(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def test_list_has_the_date_the_data_the_scores_and_who_shares_events(folder):
    rows = {row["study"]: row for row in table(command("list"))}
    assert [rows[name]["events"] for name in ("depth", "follower", "other")] == ["A", "A", ""]
    for name, row in rows.items():
        best = shown(name)["best"]
        assert row["validation"] == f"rmse {best['validation']['rmse']:#.5g}"
        assert row["test"] == f"{best['test']['rmse']:#.5g}"
        assert row["data"] == ("more.parquet" if name == "other" else "events.parquet")
        assert (
            timedelta() < datetime.now() - datetime.fromisoformat(row["date"]) < timedelta(0, 1800)
        )
    assert [row["version"] for row in table(command("list", "depth"))] == ["1", "2 (champion)"]
    assert len(shown("depth", "--round", 1)["best"]["features"]) == 8


def test_the_quick_reader_gives_what_optuna_gives(folder):
    stored = Stored(folder)
    assert stored.reader.rounds() == stored.trial_storage.rounds()
    for round_ in stored.reader.rounds():
        assert stored.reader.trials(round_) == stored.trial_storage.trials(round_)
        assert round_.standing == stored.result(round_).standing


def test_diff_names_what_differs_and_its_error_is_that_of_the_paired_events(folder):
    found = json.loads(command("diff", "depth", "follower", "--json"))
    assert found["settings"]["model.reg_lambda"] == [None, 5]
    assert (found["inputs"], found["versions"]) == ({}, {})
    squares = []
    for name in ("depth", "follower"):
        events = junoopt.load_study(name).predictions("validation")
        squares.append(np.square(events.prediction - events.target).to_numpy())
    rmse = np.sqrt(np.mean(squares, axis=1))
    influence = squares[1] / (2 * rmse[1]) - squares[0] / (2 * rmse[0])
    assert found["difference"]["is_paired"]
    assert found["difference"]["value"] == pytest.approx(rmse[1] - rmse[0])
    assert found["difference"]["error"] == pytest.approx(influence.std() / 240**0.5, rel=0.25)

    assert re.search(r"depth:2 is worse than depth:1.* paired on", command("diff", "depth"))
    text = command("diff", "depth:1", "other")
    assert "unpaired" in text and re.search(r"more.parquet +- +\w{8}", text)


@pytest.mark.parametrize(
    "sections",
    [
        {"search": {"method": "greedy", "epsilon": 0.3}, "features": ["c", "a", "floor(9 * b)"]},
        {
            "search": {"space": {"features": [["floor(9 * a)", "floor(9 * b)"], ["c", "d"]]}},
            "data": {"target": "floor(y)", "train": "repeats.parquet"},
        },
        {
            "task": "classification",
            "data": {"target": "y > 5", "weight": "1e-4 * (1 + d)", "select": "e < 0.9"},
            "model": QUICK | {"subsample": 0.7, "top_features": 3},
            "search": {
                "method": "random",
                "trials": 2,
                "space": {"model.gamma": {"low": 1e-3, "high": 1, "log": True}},
                "compare": {"data.select": ["e < 0.9", None]},
            },
        },
        {"model": {"n_estimators": 8}, "search": {"method": "auto", "trials": 2}},
    ],
    ids=["greedy", "features", "sampled", "auto"],
)
def test_the_yaml_gives_the_same_model_bit_for_bit(folder, tmp_path, sections):
    events = pd.read_parquet("events.parquet")
    pd.concat([events, events[:300].assign(c=events.h)]).to_parquet("repeats.parquet")
    first = run(folder, "first", **sections)
    (tmp_path / "again.yaml").write_text(command("show", "first", "--yaml"))
    again = junoopt.run(tmp_path / "again.yaml", workers=1)
    assert again.best["test"] == first.best["test"]
    assert again.model.predict(events).tobytes() == first.model.predict(events).tobytes()


def test_a_folder_for_a_colleague_predicts_and_retrains_with_no_workspace(folder, tmp_path):
    command("export", "models:/depth/1", "--format", "junoopt", "-o", given := tmp_path / "given")
    events = pd.read_parquet(shutil.copy("events.parquet", given))
    wanted = junoopt.load_model("models:/depth/1").predict(events)
    again = junoopt.run(given / "study.yaml", workers=1)
    np.testing.assert_array_equal(again.model.predict(events), wanted)
    shutil.rmtree(folder / ".junoopt")
    np.testing.assert_array_equal(junoopt.load_model(given).predict(events), wanted)
    assert json.loads((given / "scores.json").read_text())["test"] == again.best["test"]


def test_promote_moves_the_alias_the_mark_and_the_description(folder):
    client, runs = mlflow_client(folder), [shown("depth", "--round", n)["best"] for n in (1, 2)]
    assert [row["version"] for row in table(command("promote", "depth", "--version", 1))] == [*"21"]
    assert [client.get_run(it["run_id"]).data.metrics["champion"] for it in runs] == [1, 0]
    assert "@champion is version 1" in command("show", "depth")
    assert table(command("list"))[0]["version"] == "2 (champion is 1)"
    lines = client.get_registered_model("depth").description.splitlines()
    assert f"sqlite:///{folder}/mlflow.db" in lines[1]  # though the workspace has moved
    assert lines[2].strip() == 'model = mlflow.pyfunc.load_model("models:/depth/1")'
    junoopt.run("depth.yaml")
    assert len(junoopt.load_model("depth").columns) == 8


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ("diff depth folower", "Did you mean 'follower'"),
        ("delete dept --yes", "Did you mean 'depth'"),
        ("push depht --to http://127.0.0.1:1", "Did you mean 'depth'"),
        ("show depth --round 9", "nearest is round 2"),
        ("delete depth --round 0 --yes", "nearest is round 1"),
        ("diff depth:3 other", "nearest is round 2"),
        ("promote depth --version 5", "nearest is version 2"),
        ("export models:/depth/5 --format junoopt -o out", "nearest is version 2"),
        ("export depth@champoin --format junoopt -o out", "Did you mean 'champion'"),
    ],
)
def test_a_wrong_name_round_or_version_gets_the_nearest(folder, arguments, hint):
    with pytest.raises(junoopt.InputError, match=hint):
        command(*arguments.split())


def test_delete_asks_first_and_frees_what_it_said(folder):
    size = bytes_in(artifacts := folder / ".junoopt/artifacts")
    assert "Nothing was deleted" in command("delete", "depth", answer="no\n")
    with pytest.raises(junoopt.InputError, match="--yes"):
        command("delete", "depth", answer="")
    assert bytes_in(artifacts) == size

    text = command("delete", "depth", "--round", 2, answer="y\n")
    assert "3 runs, and model version 2" in text and "champion moves to version 1" in text
    assert "stay whole: follower" in text and "they start from round 1" in text
    assert f"{(size - bytes_in(artifacts)) / 1000:.1f} kB" in text
    assert shown("depth")["round"] == 1
    assert len(junoopt.load_model("depth").columns) == 8


def test_a_study_outlives_the_one_that_it_started_from(folder):
    before = shown("follower")
    assert "stay whole: follower" in command("delete", "depth", "--yes")
    assert not (folder / ".junoopt/artifacts/depth").exists()
    assert junoopt.run("follower.yaml").summary == before
    fresh = junoopt.run("follower.yaml", fresh=True, workers=1)
    assert fresh.best["test"] == before["best"]["test"]
    command("delete", "follower", "--yes")
    assert Stored(folder).reader.kept_starts() == {}
    assert run(folder, "depth").summary["version_uri"] == "models:/depth/1"


def test_a_model_that_is_registered_under_another_name_keeps_its_files(folder):
    command("list")
    (client := mlflow_client(folder)).create_registered_model("mine")
    version = client.get_model_version("other", "1")
    client.create_model_version("mine", version.source, version.run_id)
    with pytest.raises(junoopt.InputError, match="models:/mine/1"):
        command("delete", "other", "--yes")


@pytest.mark.parametrize("which", [[], ["--round", 2]], ids=["study", "round"])
def test_a_killed_delete_leaves_each_round_whole_or_gone_and_can_be_finished(folder, which):
    command("list")
    arguments, kills = ("delete", "depth", *which, "--yes", "--workspace", folder), 0
    steps = np.random.default_rng(0).integers(1, 5, 100).cumsum() * 2 // 3
    while killed_at(steps[kills], *arguments):
        kills += 1
        stored, client = Stored(folder), mlflow_client(folder)
        for round_ in stored.reader.rounds():
            assert junoopt.load_model(f"models:/{round_.study}/{round_.versions['champion']}")
            assert command("show", round_.study, "--round", round_.number, "--yaml")
        for version in client.search_model_versions():
            assert junoopt.load_model(f"models:/{version.name}/{version.version}")
        assert which or junoopt.run("follower.yaml").summary["round"] == 1
        assert ("cut short" in command("list")) == bool(stored.reader.rounds(deleted=True))
    assert kills > 4
    assert len(list(folder.glob(".junoopt/artifacts/depth/*"))) == (3 if which else 0)
    assert len(client.search_runs(["1"])) == (3 if which else 0)
    assert len(stored.reader.rounds()) == 2 + bool(which) and "cut short" not in command("list")


def test_a_workspace_of_format_1_takes_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(old := unpack(tmp_path))
    then, rows = results_then(old), {row["study"]: row for row in table(command("list"))}
    assert rows["tpe"]["test"] == f"{then['tpe']['best']['test']['rmse']:#.5g}"
    assert rows["tpe"]["events"] == rows["greedy"]["events"] != ""
    gap = then["tpe"]["best"]["validation"]["rmse"] - then["greedy"]["best"]["validation"]["rmse"]
    found = json.loads(command("diff", "greedy", "tpe", "--json"))["difference"]
    assert (found["value"], found["is_paired"]) == (pytest.approx(gap), True)
    for name in then:
        (old / "again.yaml").write_text(command("show", name, "--round", 1, "--yaml"))
        assert "ready" in command("check", "again.yaml")
    command("export", "tpe", "--format", "junoopt", "-o", "given")
    assert junoopt.load_model(old / "given").columns == junoopt.load_model("tpe").columns
    command("promote", "compare", "--version", 1)
    assert str(mlflow_client(old).get_model_version_by_alias("compare", "champion").version) == "1"
    command("delete", "unfinished", "--round", 2, "--yes")
    command("delete", "greedy", "--yes")
    assert [row["state"] for row in table(command("list"))] == ["finished"] * 3
    assert (old / ".junoopt/format").read_text() == "1\n"
    assert run(old, "greedy").summary["version_uri"] == "models:/greedy/1"
