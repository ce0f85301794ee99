"""Their MLflow database, their Python process and their files stay as they were."""

import lzma
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import pytest
from support import mlflow_client, write_events, write_study

import junoopt
from junoopt.errors import without_password
from junoopt.workspace import sqlite_url

OLDER_DATABASE = Path(__file__).with_name("mlflow-3.0.db.xz")
"""Made by MLflow 3.0.0: the experiment `thesis`, whose one run has a loss of 0.25."""


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_events(tmp_path / "events.parquet", rows=300)
    return write_study(tmp_path, "study")


@pytest.fixture
def older(tmp_path):
    (file := tmp_path / "mlflow.db").write_bytes(lzma.decompress(OLDER_DATABASE.read_bytes()))
    return file


def execute(file, statement, *values):
    with closing(sqlite3.connect(file)) as database, database:
        return database.execute(statement, values).fetchall()


def predicts(workspace):
    events = write_events(Path("new.parquet"), rows=200, seed=1)
    return (junoopt.load_model("study", workspace).predict(events) - events.y).std() < 0.5


def test_an_older_mlflows_database_is_left_alone(study, older, tmp_path, monkeypatch):
    before = older.read_bytes()
    with pytest.raises(junoopt.InputError, match="no study has run"):
        junoopt.load_model("study")
    for uri in ("sqlite:///mlflow.db", sqlite_url(older)):
        with monkeypatch.context() as patch:
            patch.setenv("MLFLOW_TRACKING_URI", uri)
            with pytest.raises(junoopt.InputError, match="migrates none but its own"):
                junoopt.run(study)
    assert not (tmp_path / ".junoopt").exists()
    assert junoopt.run(study).summary["tracking_uri"].endswith("/.junoopt/mlflow.db")
    assert predicts(tmp_path)
    assert older.read_bytes() == before


def test_this_mlflows_database_is_used_only_when_named(study, tmp_path, monkeypatch):
    client = mlflow_client(tmp_path)
    client.create_experiment("thesis", (tmp_path / "mine").as_uri())
    before = (tmp_path / "mlflow.db").read_bytes()
    junoopt.run(study)
    assert (tmp_path / "mlflow.db").read_bytes() == before
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mlflow.db")
    best = junoopt.run(study).best
    assert client.get_model_version_by_alias("study", "champion").run_id == best["run_id"]


def test_our_own_database_follows_an_upgrade_after_a_backup(study, older, tmp_path):
    ours = (tmp_path / ".junoopt" / "artifacts" / "thesis").as_uri()
    execute(older, "UPDATE experiments SET artifact_location = ? WHERE name = 'thesis'", ours)
    revision = execute(older, "SELECT * FROM alembic_version")
    junoopt.run(study)
    (backup,) = (tmp_path / ".junoopt" / "backups").iterdir()
    assert execute(backup, "SELECT * FROM alembic_version") == revision
    assert execute(backup, "SELECT value FROM metrics") == [(0.25,)]
    (run,) = mlflow_client(tmp_path).search_runs(["1"])
    assert run.data.metrics == {"loss": 0.25}
    assert predicts(tmp_path)

    execute(older, "UPDATE alembic_version SET version_num = 'from_the_future'")
    before = older.read_bytes()
    with pytest.raises(junoopt.StudyError, match="Upgrade MLflow"):
        junoopt.run(study, fresh=True)
    assert predicts(tmp_path) and older.read_bytes() == before


@pytest.mark.parametrize("name", ["mlflow.db", "./folder/../mlflow.db", "theirs.db"])
def test_optuna_is_kept_out_of_mlflows_databases(study, tmp_path, monkeypatch, name):
    (tmp_path / "theirs.db").write_bytes(lzma.decompress(OLDER_DATABASE.read_bytes()))
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setenv("JUNOOPT_STORAGE", f"sqlite:///{name}")
    with pytest.raises(junoopt.InputError, match="cannot share one database"):
        junoopt.run(study)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.skipif(version("sqlalchemy").startswith("2.0"), reason="its URLs cannot hold a ?")
def test_a_workspace_with_an_odd_path_works_and_moves(study, tmp_path):
    (tmp_path / "all").mkdir()
    first, second = tmp_path / "all" / "why?x=1 #ä'", tmp_path / "all" / "100%25 %s"
    junoopt.run(study, workspace=first)
    assert predicts(first)
    first.rename(second)
    assert junoopt.run(study, workspace=second, fresh=True).summary["model_version"] == "2"
    assert predicts(second)
    assert list((tmp_path / "all").iterdir()) == [second]
    assert not list(tmp_path.glob("ml*"))


def test_deleted_models_are_trained_again(study, tmp_path):
    grid = {"search.space": {"model.max_depth": [2, 3]}}
    junoopt.run(study, set=grid, workers=1)
    shutil.rmtree(tmp_path / ".junoopt" / "artifacts")
    with pytest.raises(junoopt.InputError, match="files are gone"):
        junoopt.load_model("study")
    assert junoopt.run(study, set=grid, workers=1).summary["round"] == 2
    assert predicts(tmp_path)

    # The whole workspace, while this process has had its database open.
    shutil.rmtree(tmp_path / ".junoopt")
    (tmp_path / "mlflow.db").unlink()
    assert junoopt.run(study).summary["model_version"] == "1"
    assert predicts(tmp_path)


CALLER = """
import gc, logging, os, signal, sys, mlflow, optuna, psutil, threadpoolctl, xgboost, junoopt

def state():
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
    loggers = map(logging.getLogger, ("", "optuna", "mlflow", "mlflow.store", "urllib3"))
    pools = threadpoolctl.threadpool_info()
    return {
        "environment": dict(os.environ),
        "signals": [signal.getsignal(number) for number in numbers],
        "logging": [(logger.level, list(logger.handlers)) for logger in loggers],
        "threads": {(pool["user_api"], pool["num_threads"]) for pool in pools},
        "xgboost": xgboost.get_config(),
        "gc": (gc.get_threshold(), gc.get_freeze_count()),
        "hook": sys.excepthook,
        "children": psutil.Process().children(recursive=True),
        "ray": "ray" in sys.modules,
    }

before = state()
grid = {"search.space": {"model.max_depth": [2, 3]}}
for options in {}, {"set": grid, "workers": 1}, {"set": grid, "fresh": True}:
    junoopt.run("study.yaml", **options)
    for key, value in state().items():
        assert value == before[key], (key, value, before[key], options)
import sklearn
"""


def test_a_python_callers_process_is_left_as_it_was(study):
    subprocess.run([sys.executable, "-c", CALLER], check=True)


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("postgresql://me:p@ss/w@db/x", "postgresql://me:***@db/x"),
        ("https://TOKEN@host/a.root", "https://***@host/a.root"),
        ('["root://h//a?authz=Bearer%20x&sig=y", "b"]', '["root://h//a?authz=***&sig=***", "b"]'),
        ("root://host:1094//run?.root:tree", "root://host:1094//run?.root:tree"),
    ],
)
def test_secrets_in_addresses_are_hidden(address, shown):
    assert without_password(address) == without_password(shown) == shown
