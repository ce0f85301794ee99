"""What a study says of itself is so: in the terminal, the JSON and MLflow."""

import json
import shlex
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest
from support import command, mlflow_client, write_events, write_study

import junoopt
from junoopt.cli.results import show
from junoopt.records import MetricFacts, TrialRecord
from junoopt.results.differences import difference
from junoopt.study.plans import load_plans
from junoopt.study.stored import Stored
from junoopt.trial.bootstrap import resampled_scores

QUICK = {"n_estimators": 15, "learning_rate": 0.4, "max_depth": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One workspace for all, since making MLflow's database takes longer than these studies."""
    folder = tmp_path_factory.mktemp("record")
    table = write_events(folder / "events.parquet", rows=1500)
    random = np.random.default_rng(5)
    table["noise"], table["fixed"] = random.normal(size=len(table)), 1.0
    table["weak"] = random.uniform(size=len(table)) < 0.3 + 0.4 * table.a
    table["tiny"] = (10 + table.a + table.b + table.c + random.normal(0, 0.1, len(table))) * 1e-4
    table["lopsided"] = np.where(np.arange(len(table)) % 30 == 0, 1000.0, 1.0)
    table.to_parquet(folder / "events.parquet")
    return folder


@pytest.fixture
def run(folder, capsys, monkeypatch):
    monkeypatch.setattr("junoopt.study.registration.figure_jobs", lambda _: [])  # which are slow

    def run_and_show(name, **sections):
        file = write_study(folder, name, **{"model": QUICK} | sections)
        summary = junoopt.run(file, workspace=folder, workers=1).summary
        capsys.readouterr()
        show(name, workspace=folder)
        return summary, capsys.readouterr().out

    return run_and_show


def test_greedy_selects_the_same_features_for_a_tiny_target(run):
    summary, _ = run("tiny", data={"target": "tiny"}, search={"method": "greedy"})
    assert sorted(summary["best"]["features"]) == ["a", "b", "c"]
    assert summary["epsilon"] == pytest.approx(0.0025 * summary["trials"][0]["validation"]["rmse"])


@pytest.mark.parametrize("wild", [1, 3, 6])
def test_a_trial_ten_times_worse_is_no_tie_though_a_few_events_make_it_so(wild):
    errors = np.random.default_rng(0).normal(0, 0.27, 4000)
    spoilt = errors.copy()
    spoilt[:wild] = 4.39 * np.sqrt(4000 / wild)
    trials = []
    for each in (spoilt, errors, errors * 1.0001 + np.roll(errors, 1) / 100):

        def rmse(weight, each=each):
            return float(np.sqrt(np.average(each**2, weights=weight)))

        trial = TrialRecord(0, "", "", {}, {}, validation={"rmse": rmse(None)})
        trial.resampled = resampled_scores(rmse, np.ones(4000), np.arange(4000))
        trials.append(trial)
    facts = MetricFacts("rmse", "RMSE", "", is_minimised=True, ideal=0.0)
    assert difference(trials[0], trials[1], facts).ties is False
    assert difference(trials[2], trials[1], facts).ties is True


def test_the_settings_show_the_space_and_the_winner(run, folder):
    summary, text = run("depth", search={"space": {"model.max_depth": [1, 3]}})
    assert summary["settings"]["model"]["max_depth"] == 3
    assert summary["settings"]["search"]["space"] == {"model.max_depth": [1, 3]}
    assert "model.max_depth: 3, from 1, 3" in text
    parent = mlflow_client(folder).get_run(summary["run_id"]).data
    assert "model.max_depth" not in parent.params
    assert parent.tags["best.model.max_depth"] == "3"
    assert parent.tags["search.space.model.max_depth"] == "[1, 3]"


def test_a_default_that_follows_a_varied_key_is_not_shown_as_fixed(folder):
    file = write_study(folder, "follows", search={"space": {"model.relative_to": [None, "a"]}})
    (plan,) = load_plans([file], {}, Stored(folder))
    assert plan.varied_paths() == ["model.relative_to", "model.transform"]


def test_a_worse_rerun_shows_both_scores_and_a_way_back_that_works(run, folder):
    good, _ = run("rerun")
    worse, text = run("rerun", features=["b"])
    assert worse["former_champion"]["version"] == "1"
    assert worse["former_champion"]["test"]["rmse"] == good["best"]["test"]["rmse"]
    for summary in (good, worse):
        assert f"{summary['best']['validation']['rmse']:#.5g}" in text
    assert 'load_model("models:/rerun/2"' in text
    client = mlflow_client(folder)
    note = client.get_run(good["run_id"]).data.tags["mlflow.note.content"]
    assert "models:/rerun/1" in note and "@champion" not in note
    assert junoopt.load_model("rerun", folder).columns == ["b"]
    command(*shlex.split(text.split("To go back: junoopt")[1].splitlines()[0]))
    assert len(junoopt.load_model("rerun", folder).columns) == 8


def test_compare_shows_each_condition_and_its_difference(run):
    compare = {"features": [["a"], ["a", "b"]], "data.select": ["d < 0.6", None]}
    summary, text = run("compared", features=["a", "b"], search={"compare": compare})
    *others, champion = summary["conditions"]
    assert champion["is_champion"] and champion["difference"] is None
    assert [each["difference"]["is_paired"] for each in others] == [False, True, False]
    for each in others:
        gap = each["best"]["validation"]["rmse"] - champion["best"]["validation"]["rmse"]
        assert each["difference"]["value"] == pytest.approx(gap)
        assert f"{gap:+.3g} ± {each['difference']['error']:.2g}" in text
        assert each["version_uri"] in text
    assert [each["difference"]["ties"] for each in others] == [False, False, True]
    assert "best" not in text.lower().split("the champion's:")[1].split("registered")[0]
    assert "Best" not in text and " best  " not in text.replace("behind best", "")


@pytest.mark.parametrize(
    "sections",
    [
        {"features": ["fixed"]},
        {"data": {"target": "noise"}},
        {"task": "classification", "data": {"target": "noise > 0"}},
    ],
)
def test_a_model_no_better_than_a_constant_is_not_registered(run, folder, sections):
    name = f"constant-{len(json.dumps(sections))}"
    summary, text = run(name, **sections)
    assert (summary["state"], summary["model_uri"]) == ("finished", None)
    assert "no better than a constant" in text and "Registered" not in text
    assert f"{summary['best']['test'][summary['objective']]:.4g}" in summary["not_registered"]
    assert not mlflow_client(folder).search_registered_models(f"name = '{name}'")
    assert run(name, **sections)[0]["run_id"] == summary["run_id"]


def test_a_useless_rerun_leaves_the_champion_where_it_is(run, folder):
    run("kept")
    run("kept", features=["fixed"])
    assert len(junoopt.load_model("kept", folder).columns) == 8


def test_a_weak_model_is_registered_and_its_overtraining_shown(run):
    model = {"n_estimators": 60, "max_depth": 8, "early_stopping_rounds": None}
    summary, text = run("weak", task="classification", data={"target": "weak"}, model=model)
    assert 0.52 < summary["best"]["test"]["auc"] < 0.65
    assert summary["model_version"] == "1"
    assert "Overtrained: training and test scores differ for signal" in text


def test_the_terminal_shows_how_few_events_carry_the_weight(run):
    summary, text = run("lopsided", data={"weight": "lopsided"})
    effective = {role: each["all"] for role, each in summary["best"]["effective_events"].items()}
    assert sum(effective.values()) == pytest.approx(53, rel=0.05)
    assert f"effective: {effective['train']:.0f} train" in text


def test_a_second_file_of_the_same_name_is_refused_but_a_moved_one_is_not(folder, tmp_path):
    files = {}
    for name, sections in {"energy": {}, "pid": {"data": {"target": "a"}}}.items():
        (folder / name).mkdir()
        shutil.copy(folder / "events.parquet", folder / name)
        files[name] = write_study(folder / name, "study", model=QUICK, **sections)
    first = junoopt.run(files["energy"], workspace=folder, workers=1)
    with pytest.raises(junoopt.InputError, match=r"energy/study.yaml.*name of its own"):
        junoopt.run(files["pid"], workspace=folder)
    load_plans([files["pid"]], {"name": "pid"}, Stored(folder))

    for name in (".junoopt", "mlflow.db"):  # the workspace alone, and the files stay
        (shutil.copytree if name == ".junoopt" else shutil.copy)(folder / name, tmp_path / name)
    assert junoopt.run(files["energy"], workspace=tmp_path).best == first.best
    with pytest.raises(junoopt.InputError, match="name of its own"):
        junoopt.run(files["pid"], workspace=tmp_path)

    moved = (folder / "energy").rename(folder / "calorimeter") / "study.yaml"
    assert junoopt.run(moved, workspace=folder).best == first.best
    write_study(folder / "pid", "study", task="classification", data={"target": "weak"})
    with pytest.raises(junoopt.InputError, match="name of its own"):
        junoopt.run(files["pid"], workspace=folder)


def test_the_next_study_inherits_nothing_that_belongs_to_another_target_or_task(folder):
    model = QUICK | {"relative_to": "a", "first_estimate": "line", "top_features": 3}
    first = write_study(folder, "first", model=model, baseline="old", objective="mae")

    def following(**own):
        (folder / "next.yaml").write_text(json.dumps({"start_from": "first"} | own))
        return load_plans([first, folder / "next.yaml"], {}, Stored(folder))[1].study

    same = following(search={"method": "greedy"})
    assert (same.relative_to, same.baseline, same.model.top_features) == ("a", "old", None)
    other = following(data={"target": "tiny"})
    assert (other.relative_to, other.baseline, other.objective) == (None, None, "mae")
    classifier = following(task="classification", data={"target": "weak"})
    assert (classifier.objective, classifier.model.max_depth) == ("auc", 3)


def test_the_next_study_gets_a_selected_feature_with_its_expression(run, folder):
    features = ["d", {"sum": "4 * a + 2 * b * b + c"}]
    run("selects", features=features, search={"method": "greedy", "epsilon": 0.1})
    (folder / "uses.yaml").write_text("start_from: selects")
    (plan,) = load_plans([folder / "uses.yaml"], {}, Stored(folder))
    assert plan.study.features == features[1:]


def test_a_grid_of_features_that_grows_starts_a_round_since_its_split_may_change(run):
    for number, lists in enumerate([[["a"]], [["a"], ["a", "b"]]], start=1):
        assert run("grows", search={"space": {"features": lists}})[0]["round"] == number


def test_errors_of_different_targets_get_no_difference(run):
    summary, text = run("targets", search={"compare": {"data.target": ["y", "1000 * y"]}})
    assert [each["difference"] for each in summary["conditions"]] == [None, None]
    assert "worse" not in text


def test_an_addresss_login_is_stored_nowhere_and_the_study_still_resumes(folder, tmp_path):
    write_events(tmp_path / "events.parquet", rows=600)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/events.parquet?authz=s3cr3t"
        file = write_study(tmp_path, "remote", model=QUICK, data={"train": address})
        first, again = (junoopt.run(file, workspace=folder, workers=1) for _ in range(2))
        assert again.best == first.best
        assert len(again.predictions()) == first.best["events"]["test"]
        server.shutdown()
    with pytest.raises(junoopt.StudyError, match="logins"):
        junoopt.load_study("remote", folder).predictions()
    assert not [f for f in folder.rglob("*") if f.is_file() and b"s3cr3t" in f.read_bytes()]


def test_escape_codes_in_a_name_stay_text(run, folder):
    table = pd.read_parquet(folder / "events.parquet").rename(columns={"a": "a\x1b[2J"})
    table[["a\x1b[2J", "y"]].to_parquet(folder / "escapes.parquet")
    data = {"train": "escapes.parquet"}
    _, text = run("escapes", data=data, features=["*"], search={"method": "greedy"})
    assert "\x1b" not in text and "[2J" in text
