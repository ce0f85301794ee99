"""PostgreSQL, the MLflow server with its login, and a Ray cluster, all real."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
import requests
from services import DOCKER, SECRETS, Team, is_healthy, kill_tree, postgres_programs
from support import COMMAND, junoopt, scores, summaries, wait_until, write_events, write_study

import junoopt as package

SMALL_NODE = ("--object-store-memory", str(300 * 10**6))
GRID = {"space": {"model.max_depth": [2, 3, 4], "model.reg_lambda": list(range(20))}}


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_the_compose_file_is_valid_private_and_has_no_default_password():
    def config(names):
        command = ["docker-compose", "-f", DOCKER / "compose.yaml", "--env-file", os.devnull]
        env = {"PATH": os.environ["PATH"]} | dict.fromkeys(names, "x")
        return subprocess.run(
            [*command, "config", "--format", "json"], env=env, capture_output=True
        )

    services = json.loads(config(SECRETS).stdout)["services"]
    published = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in published] == ["127.0.0.1"]
    tags = [service["image"] for service in services.values() if {"image", "build"} <= set(service)]
    assert len(tags) == len(set(tags))
    for secret in SECRETS:
        assert secret.encode() in config(set(SECRETS) - {secret}).stderr


@pytest.mark.own_network
@pytest.mark.skipif(not postgres_programs(), reason="needs PostgreSQL's programs")
def test_a_study_outlives_a_node_and_an_outage_of_the_server(tmp_path):
    events = write_events(tmp_path / "events.parquet")
    write_study(tmp_path, "grid", search=GRID)
    (tmp_path / "sim.yaml").write_text(
        "data: {train_events: 2000, validation_events: 500, test_events: 50}"
    )
    alone = summaries("run", "grid.yaml", "sim.yaml", "--workspace", "alone", cwd=tmp_path)
    with Team() as team:
        env = team.environment("ray-head")
        team.start_postgres()
        server = team.start("mlflow", "--workers", "1")
        team.start("ray-head", *SMALL_NODE)
        nodes = [team.start("ray-worker", *SMALL_NODE, "--num-cpus", "1") for _ in range(2)]
        api = "http://127.0.0.1:5000/api/2.0/mlflow"
        login = ("admin", team.secrets["MLFLOW_PASSWORD"])
        wait_until(is_healthy, "the MLflow server")
        assert requests.get(f"{api}/experiments/get?experiment_id=0").status_code == 401

        command = [
            *COMMAND,
            "run",
            "grid.yaml",
            "sim.yaml",
            "--json",
            "--ray-address",
            "127.0.0.1:6379",
        ]
        with (tmp_path / "out").open("w") as out, (tmp_path / "err").open("w") as err:
            driver = subprocess.Popen(
                command, cwd=tmp_path, env=os.environ | env, stdout=out, stderr=err
            )
        team.callback(driver.kill)

        def runs():
            assert driver.poll() in (None, 0), (tmp_path / "err").read_text()
            found = requests.post(f"{api}/runs/search", json={"experiment_ids": ["1"]}, auth=login)
            return found.json().get("runs", [])

        wait_until(lambda: len(runs()) > 3, "the first trials")
        kill_tree(nodes[0])
        kill_tree(server)
        wait_until(lambda: "does not answer" in (tmp_path / "err").read_text(), "the outage", 30)
        team.start("mlflow", "--workers", "1")
        with suppress(subprocess.TimeoutExpired):
            driver.wait(120)
        logs = [file.read_text()[-3000:] for file in (tmp_path / "err", team.folder / "log")]
        assert driver.poll() == 0, "\n".join(logs)

        printed = (tmp_path / "out").read_text()
        for summary in map(json.loads, printed.splitlines()):
            assert scores(summary) == scores(alone[summary["study"]])
        assert [run["info"]["status"] for run in runs()] == ["FINISHED"] * 61
        assert not (tmp_path / "mlflow.db").exists()
        assert not (tmp_path / ".junoopt" / "search.db").exists()

        # A colleague, with nothing but the addresses.
        colleague = ["--workspace", "colleague"]
        again = junoopt("run", "grid.yaml", *colleague, cwd=tmp_path, env=env)
        assert "finished already" in again.stderr
        junoopt(
            "predict", "grid", "events.parquet", "-o", "out.csv", *colleague, cwd=tmp_path, env=env
        )
        predicted = pd.read_csv(tmp_path / "out.csv")["prediction"].to_numpy()
        assert predicted == pytest.approx(
            package.load_model("grid", tmp_path / "alone").predict(events)
        )

        stored = [*(team.folder / "artifacts").rglob("*"), *tmp_path.rglob("*")]
        contents = [file.read_bytes() for file in stored if file.is_file()]
        for secret in team.secrets.values():
            assert not any(secret.encode() in text for text in [*contents, str(runs()).encode()])


@pytest.mark.own_network
def test_a_worker_with_another_version_is_refused(tmp_path):
    write_events(tmp_path / "events.parquet")
    study = write_study(tmp_path, "study")
    other = shutil.copytree(Path(package.__file__).parent, tmp_path / "other" / "junoopt")
    text = (other / "__init__.py").read_text()
    (other / "__init__.py").write_text(text.replace(package.__version__, "0.0.1"))
    with Team() as team:
        team.start(
            "ray-head",
            *SMALL_NODE,
            "--num-cpus",
            "1",
            env={"PYTHONPATH": str(other.parent)},
        )
        env = {"RAY_AUTH_TOKEN": team.secrets["RAY_AUTH_TOKEN"]}
        arguments = ("run", study, "--ray-address", "127.0.0.1:6379")
        assert "junoopt is 0.0.1" in junoopt(*arguments, cwd=tmp_path, env=env, status=1).stderr


LOCAL_AND_THEN_CLUSTER = """
import os, pytest, junoopt
from junoopt.execution.executors import Executors

with Executors(None, 2, []) as executors:
    executors.start_ray()
    private = executors.current()
    private.result(private.submit(os.getpid))
# The GPU is only a word to Ray, so the trial that reaches it fails there.
with pytest.raises(junoopt.StudyError, match="no trial gave a model.*XGBoost.*GPU"):
    junoopt.run("study.yaml", set={"model.device": "cuda"}, ray_address="127.0.0.1:6379")

import ray
ray.init("127.0.0.1:6379")

@ray.remote
def their_task():
    import gc, sys, sklearn
    return gc.get_threshold(), "junoopt" in sys.modules

before = ray.get(their_task.remote())
grid = {"search.space": {"model.max_depth": [1, 2, 3]}}
assert len(junoopt.run("study.yaml", set=grid, workers=1).trials) == 3
assert set(ray.get([their_task.remote() for _ in range(4)])) == {before}
"""


@pytest.mark.own_network
def test_one_process_uses_a_private_ray_a_cluster_with_a_small_gpu_node_and_its_own(tmp_path):
    write_events(tmp_path / "events.parquet")
    write_study(tmp_path, "study")
    with Team() as team:
        team.start("ray-head", *SMALL_NODE, "--num-cpus", "2")
        team.start("ray-worker", *SMALL_NODE, "--num-cpus", "1", "--num-gpus", "1")
        env = os.environ | {
            "RAY_AUTH_TOKEN": team.secrets["RAY_AUTH_TOKEN"],
            "RAY_AUTH_MODE": "token",
        }
        command = [sys.executable, "-c", LOCAL_AND_THEN_CLUSTER]
        subprocess.run(command, cwd=tmp_path, env=env, check=True, timeout=300)


@pytest.mark.own_network
def test_dead_servers_are_named_without_their_passwords(tmp_path):
    write_events(tmp_path / "events.parquet")
    study = write_study(tmp_path, "study")
    for options, env in [
        ([], {"MLFLOW_TRACKING_URI": "http://me:hunter2@127.0.0.1:5999"}),
        ([], {"JUNOOPT_STORAGE": "postgresql://me:hunter2@127.0.0.1:5999/optuna"}),
        (["--ray-address", "127.0.0.1:5999"], {}),
    ]:
        said = junoopt("run", study, *options, cwd=tmp_path, env=env, status=1).stderr
        assert "127.0.0.1:5999" in said
        assert "hunter2" not in said
