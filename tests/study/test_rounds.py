"""Running the same command again is always right."""

import shutil
import subprocess

import pytest
from support import (
    COMMAND,
    junoopt,
    mlflow_client,
    scores,
    summaries,
    wait_until,
    write_events,
    write_study,
)

import junoopt as package


@pytest.fixture
def copy(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "moved here")


def run_ids(summary):
    return [trial["run_id"] for trial in summary["trials"]]


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_a_copied_workspace_is_finished_and_uses_its_own_files(finished, copy):
    before = summaries("list", cwd=finished)
    after = summaries("run", "window.yaml", "greedy.yaml", "compare.yaml", cwd=copy)
    client = mlflow_client(copy)
    for name, summary in after.items():
        assert run_ids(summary) == run_ids(before[name])
        assert summary["model_version"] == before[name]["model_version"]
        source = client.get_model_version_by_alias(name, "champion").source
        assert source.startswith(copy.as_uri())
    events = write_events(copy / "more.parquet", seed=5)
    assert (package.load_model("greedy", copy).predict(events) - events.y).std() < 0.3


def test_growth_runs_only_new_trials_and_any_other_change_starts_a_round(copy):
    before = summaries("list", cwd=copy)
    edit(copy / "tpe.yaml", '"trials": 14', '"trials": 17')
    edit(copy / "compare.yaml", "[1, 3]", "[2, 1, 3]")
    edit(copy / "tree.yaml", '"min_events": 30', '"min_events": 40')
    client = mlflow_client(copy)
    client.delete_experiment(before["greedy"]["experiment_id"])
    write_study(copy, "next", start_from="greedy", model={"max_depth": 2})
    edit(copy / "next.yaml", '"features": ["a", "b", "c", "d", "e", "f", "g", "h"], ', "")
    names = ["tpe", "compare", "tree", "greedy", "next"]
    after = summaries("run", *[f"{name}.yaml" for name in names], "--workers", 1, cwd=copy)

    for name, trials in {"tpe": 17, "compare": 6}.items():
        assert (after[name]["round"], len(after[name]["trials"])) == (1, trials)
        assert set(run_ids(before[name])) < set(run_ids(after[name]))
    assert after["tree"]["round"] == 2
    assert not set(run_ids(before["tree"])) & set(run_ids(after["tree"]))
    assert client.get_run(run_ids(before["tree"])[0]).info.lifecycle_stage == "active"
    champion = client.get_model_version_by_alias("tree", "champion")
    assert champion.run_id == after["tree"]["best"]["run_id"]
    assert after["greedy"]["round"] == 2
    assert scores(after["greedy"]) == scores(before["greedy"])  # on one worker as on all
    assert after["next"]["best"]["features"] == ["a", "b", "c"]
    assert after["next"]["settings"]["model"]["n_estimators"] == 40

    write_events(copy / "events.parquet", seed=1)
    assert summaries("run", "next.yaml", cwd=copy)["next"]["round"] == 2
    assert summaries("run", "next.yaml", "--fresh", cwd=copy)["next"]["round"] == 3


def test_a_failed_trial_is_recorded_and_with_no_other_nothing_is_registered(copy):
    space = {"model.transform": ["none", "log"]}  # log needs a positive target
    write_study(copy, "some", data={"target": "y - 5", "folds": 3}, search={"space": space})
    write_study(copy, "none", data={"target": "y - 5"}, model={"transform": "log"})
    done = junoopt("run", "some.yaml", "none.yaml", cwd=copy, status=1)
    assert "no trial gave a model" in done.stderr
    good, bad = summaries("show", "some", cwd=copy)["some"]["trials"]
    assert (good["state"], bad["state"]) == ("complete", "failed")
    assert 0.2 < good["validation"]["rmse"] < 0.3  # out of fold, it cannot beat the noise
    assert "positive" in bad["error"]
    client = mlflow_client(copy)
    assert client.get_run(bad["run_id"]).info.status == "FAILED"
    assert not client.search_registered_models("name = 'none'")
    parent = summaries("show", "none", cwd=copy)["none"]["run_id"]
    assert client.get_run(parent).info.status == "FAILED"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"features": ["a", "missing_column"]}, "missing_column"),
        ({"data": {"train": "absent.root"}}, "absent.root"),
        ({"objectiv": "mae"}, "Did you mean 'objective'"),
    ],
)
def test_bad_input_in_any_study_stops_all_before_anything_is_written(tmp_path, change, message):
    write_events(tmp_path / "events.parquet")
    files = write_study(tmp_path, "good"), write_study(tmp_path, "bad", **change)
    before = set(tmp_path.iterdir())
    assert message in junoopt("run", *files, cwd=tmp_path, status=2).stderr
    assert set(tmp_path.iterdir()) == before


def test_a_newer_workspace_is_refused(copy):
    (copy / ".junoopt" / "format").write_text("3\n")
    assert "Upgrade junoopt" in junoopt("list", cwd=copy, status=2).stderr


def test_the_cache_is_listed_and_cleared(copy):
    assert "3,000" in junoopt("cache", cwd=copy).stdout
    junoopt("cache", "--clear", cwd=copy)
    assert "\n0 tables" in junoopt("cache", cwd=copy).stdout


def test_two_studies_share_a_new_workspace_and_a_second_driver_is_told(tmp_path):
    write_events(tmp_path / "events.parquet")
    search = {"method": "random", "minutes": 10, "space": {"model.gamma": {"low": 0, "high": 1}}}
    endless = write_study(tmp_path, "endless", search=search)
    quick = write_study(tmp_path, "quick")
    holder = subprocess.Popen([*COMMAND, "run", endless, "--workers", "1"], cwd=tmp_path)
    try:
        assert summaries("run", quick, "--workers", 1, cwd=tmp_path)["quick"]["state"] == "finished"
        wait_until(lambda: summaries("list", cwd=tmp_path).get("endless", {}).get("best"), "trials")
        assert summaries("show", "endless", cwd=tmp_path)["endless"]["state"] == "running"
        client, run_id = (
            mlflow_client(tmp_path),
            summaries("list", cwd=tmp_path)["endless"]["run_id"],
        )
        ended = client.get_run(run_id).info.end_time
        wait_until(lambda: client.get_run(run_id).info.end_time > ended, "its duration to grow")
        assert f"process {holder.pid} " in junoopt("run", endless, cwd=tmp_path, status=1).stderr
        assert "in use" in junoopt("cache", "--clear", cwd=tmp_path, status=1).stderr
    finally:
        holder.terminate()
        assert holder.wait(60) == 130
    summary = summaries("show", "endless", cwd=tmp_path)["endless"]
    assert summary["state"] == "interrupted"
    runs = mlflow_client(tmp_path).search_runs([summary["experiment_id"]])
    assert {run.info.status for run in runs} == {"FINISHED", "KILLED"}
