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
