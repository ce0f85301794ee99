"""`push` to a real server with a login, and two people on one PostgreSQL."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import requests
from killing import killed_at
from services import Team, is_healthy, postgres_programs
from support import command, mlflow_client, scores, wait_until, write_study

import junoopt
from junoopt.study.reporting import figure_jobs as jobs
from junoopt.study.stored import Stored

SERVER = "http://127.0.0.1:5000"
QUICK = {"n_estimators": 8, "learning_rate": 0.5}
DEPTHS = {"space": {"model.max_depth": [1, 3]}}


def unpack(folder):
    shutil.unpack_archive(Path(__file__).parents[1] / "study" / "format-1.tar.xz", folder)
    return folder


@pytest.mark.own_network
@pytest.mark.skipif(not postgres_programs(), reason="needs PostgreSQL's programs")
def test_a_study_is_pushed_through_kills_and_then_shared(tmp_path, monkeypatch):
    """Its first round is of format 1."""
    from mlflow import MlflowClient

    laptop, colleague = unpack(tmp_path / "laptop"), tmp_path / "colleague"
    monkeypatch.chdir(laptop)
    monkeypatch.setattr("junoopt.study.registration.figure_jobs", lambda it: jobs(it)[1:])
    write_study(laptop, "stored", model=QUICK, features=["a", "b"], search=DEPTHS)
    local = junoopt.run("stored.yaml", workers=1)
    name, own = "stored", mlflow_client(laptop)
    with Team() as team:
        team.start_postgres()
        team.start("mlflow", "--workers", "1")
        wait_until(is_healthy, "the MLflow server", 300)
        with pytest.raises(junoopt.StudyError, match="wants a login"):
            command("push", name, "--to", SERVER)
        settings = team.environment("ray-head")
        env = {key: it for key, it in settings.items() if key.startswith(("MLFLOW", "JUNOOPT"))}
        admin = "admin", env["MLFLOW_TRACKING_PASSWORD"]
        for user in ("reader", "author"):
            login = {"username": user, "password": admin[1]}
            assert requests.post(f"{SERVER}/api/2.0/mlflow/users/create", json=login, auth=admin).ok
        env["MLFLOW_TRACKING_USERNAME"] = "author"
        for key, value in env.items():
            monkeypatch.setenv(key, value)
        server, kills = MlflowClient(SERVER, SERVER), 0

        while killed_at(5 + 9 * kills, "push", name, "--workspace", laptop, env=env):
            kills += 1
            for version in server.search_model_versions():
                assert junoopt.load_model(f"models:/{name}/{version.version}", colleague)
            command("list", "--workspace", colleague)
        assert kills > 3
        assert command("push", name).startswith("Sent 0 of")
        assert_same_runs(own, server, name)
        events = pd.read_parquet("events.parquet")
        theirs = junoopt.load_study(name, colleague)
        assert scores(theirs.summary) == scores(local.summary)
        np.testing.assert_array_equal(theirs.model.predict(events), local.model.predict(events))
        assert f'set_tracking_uri("{SERVER}")' in server.get_registered_model(name).description
        assert junoopt.run("stored.yaml", workspace=colleague).best == theirs.best

        with monkeypatch.context() as other_user:
            other_user.setenv("MLFLOW_TRACKING_USERNAME", "reader")
            with pytest.raises(junoopt.StudyError, match="permission"):
                command("delete", name, "--yes", "--workspace", colleague)
            assert junoopt.load_study(name, colleague).summary == theirs.summary

        # What the team has promoted stays, and another's study of this name is left alone.
        command("promote", name, "--version", 1, "--workspace", colleague)
        assert "@champion is version 1" in command("push", name)
        with monkeypatch.context() as alone:
            for key in env:
                alone.delenv(key)
            junoopt.run("stored.yaml", workspace=(stranger := tmp_path / "stranger"), workers=1)
        with pytest.raises(junoopt.InputError, match="another study there"):
            command("push", name, "--workspace", stranger, "--to", SERVER)
        command("push", name, "--as", "copy")
        assert junoopt.load_study("copy", colleague).summary["version_uri"] == "models:/copy/2"
        command("delete", "copy", "--yes", "--workspace", colleague)
        assert [model.name for model in server.search_registered_models()] == [name]
        assert len(Stored(colleague).reader.rounds()) == 2

        assert_two_people_are_kept_apart(team, laptop, colleague)
        files = (
            file for place in (team.folder / "artifacts", tmp_path) for file in place.rglob("*")
        )
        contents = [file.read_bytes() for file in files if file.is_file()]
        assert not any(it.encode() in text for it in team.secrets.values() for text in contents)


def assert_same_runs(own, server, name):
    def runs(client):
        experiment = client.get_experiment_by_name(name).experiment_id
        return client.search_runs([experiment])

    def curves(client, run):
        histories = (client.get_metric_history(run.info.run_id, key) for key in run.data.metrics)
        return {(it.key, it.step, it.value) for history in histories for it in history}

    def files(client, run):
        folders = ("", "model", "figures")
        return {it.path for at in folders for it in client.list_artifacts(run.info.run_id, at)}

    copies = runs(server)
    assert len(copies) == len(runs(own))
    for copy in copies:
        run = own.get_run(copy.data.tags["junoopt.pushed_from"])
        for key in ("run_name", "status", "start_time", "end_time"):
            assert getattr(copy.info, key) == getattr(run.info, key)
        assert copy.data.params == run.data.params
        assert {"champion": 0} | copy.data.metrics == {"champion": 0} | run.data.metrics
        assert files(server, copy) == files(own, run)
        if parent := copy.data.tags.get("mlflow.parentRunId"):
            assert parent in [it.info.run_id for it in copies]
    (best,) = (it for it in copies if it.data.metrics.get("champion"))
    assert server.get_model_version_by_alias(name, "champion").run_id == best.info.run_id
    assert curves(server, best) == curves(own, own.get_run(best.data.tags["junoopt.pushed_from"]))


def assert_two_people_are_kept_apart(team, laptop, colleague):
    one, other = Stored(laptop), Stored(colleague)
    with one.holding("stored"):
        for attempt in ("run stored.yaml --fresh --workers 1", "delete stored --yes"):
            with pytest.raises(junoopt.StudyError, match=r"being run by process \d+ of"):
                command(*attempt.split(), "--workspace", colleague)
        with other.holding("another"):
            assert one.trial_storage.is_held("another")

        round_ = one.round("stored")
        team.drop_locks()
        one.trial_storage.save(round_)
        assert other.trial_storage.is_held("stored"), "a lost lock is taken again"
        team.drop_locks()
        with other.holding("stored"), pytest.raises(junoopt.StudyError, match="being run by"):
            one.trial_storage.save(round_)
    assert not other.trial_storage.is_held("stored")
