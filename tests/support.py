"""Running the product as a user does, and small inputs for it."""

import json
import os
import subprocess
import sys
import time

import numpy as np
import pandas as pd

COMMAND = [sys.executable, "-m", "junoopt"]


def junoopt(*arguments, cwd, env=None, status=0):
    """Run a command and check its exit status. No failure may show a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        cwd=cwd,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def command(*arguments, answer=None):
    """What a command prints, run in this process to spare the imports. Its errors are raised."""
    from typer.testing import CliRunner

    from junoopt.cli import app

    return CliRunner().invoke(app, list(map(str, arguments)), answer, catch_exceptions=False).stdout


def summaries(*arguments, **options):
    """The results of a command with --json, by the name of the study."""
    lines = junoopt(*arguments, "--json", **options).stdout.splitlines()
    return {summary["study"]: summary for summary in map(json.loads, lines)}


def write_events(path, rows=3000, seed=0):
    """y depends on a most, then b, then c; d to h are noise. `old` is a poor classifier."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.uniform(size=(rows, 8)), columns=list("abcdefgh"))
    table["y"] = 2 + 4 * table.a + 2 * table.b**2 + table.c + random.normal(0, 0.2, rows)
    table["old"] = table.b
    table.to_parquet(path)
    return table


def write_study(folder, name, **sections):
    """A quick regression on events.parquet, with these sections added or changed."""
    study = {
        "data": {"source": "table", "train": "events.parquet", "target": "y"},
        "features": list("abcdefgh"),
        "model": {"n_estimators": 40, "learning_rate": 0.3, "max_depth": 3},
    }
    for key, value in sections.items():
        study[key] = study[key] | value if key == "data" else value
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps(study))
    return path


def mlflow_client(workspace):
    from mlflow import MlflowClient

    uri = f"sqlite:///{workspace / 'mlflow.db'}"
    return MlflowClient(uri, uri)


def scores(summary):
    """What must not depend on workers, kills or where the workspace is."""
    keys = ("number", "state", "params", "features", "validation", "test", "distance_error")
    return [{key: trial[key] for key in keys} for trial in summary["trials"]]


def wait_until(condition, what, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.05)
    return result


def study_in(folder, attachments=None, varied=None, **settings):
    """One trial's settings, as if from a file in this folder. Its data are a table by default."""
    from junoopt.spec.settings import resolve

    data = {"source": "table"} | settings.pop("data", {})
    return resolve(settings | {"data": data}, folder / "study.yaml", "", attachments, varied)


def dataset_in(folder, **settings):
    from junoopt.data import sources

    return sources.load_dataset(study_in(folder, **settings), None)


def run_in(folder, **settings):
    """Run a study in this process."""
    import junoopt as package

    settings["data"] = {"source": "table"} | settings["data"]
    (folder / "study.yaml").write_text(json.dumps(settings))
    return package.run(folder / "study.yaml", workspace=folder, workers=1)


def trial_in(folder, **settings):
    """The record of one trial, with no workspace."""
    from junoopt.data import sources
    from junoopt.records import TrialRecord
    from junoopt.trial.training import run_trial

    study = study_in(folder, **settings)
    record = TrialRecord(0, "", "", {}, {})
    return run_trial(sources.load_dataset(study, None), 1, {}, study, record, None).trial
