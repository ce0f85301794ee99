"""Kill drivers and workers at seeded random moments, and check that every study ends whole.

python -m benchmarks.faults [KILLS] [SEED]
"""

import json
import os
import random
import signal
import sys
import tempfile
import time
import uuid
from collections import Counter
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import junoopt
from junoopt.study.stored import Stored

FAULTS = (
    "kill -9 the driver",
    "kill -9 the driver",
    *["kill -9 a worker"] * 3,
    "SIGTERM",
    "Ctrl-C",
)
TPE_TRIALS = 40
TABLE = "data: {source: table, train: events.parquet, target: y}\nfeatures: ['x*']\n"
# The grid is large enough to wait for Ray. The others begin in the driver, and move there.
STUDIES = {
    "grid": """
data: {train_events: 8000, validation_events: 2000, test_events: 200}
model: {n_estimators: 20}
search: {space: {data.window_ns: [125, 500], model.max_depth: [2, 3, 4], model.gamma: [0, 1]}}
""",
    "tpe": TABLE
    + f"""
model: {{n_estimators: 60}}
search:
  method: tpe
  trials: {TPE_TRIALS}
  space: {{model.max_depth: {{low: 2, high: 5}}, model.learning_rate: {{low: 0.01, high: 0.5}}}}
""",
    "greedy": TABLE + "model: {n_estimators: 100}\nsearch: {method: greedy}",
}


class Attempt:
    """One `junoopt run`. A variable marks its processes, so that orphans can be found."""

    def __init__(self, study: Path, workspace: Path) -> None:
        self.mark = uuid.uuid4().hex
        self.log = workspace.with_suffix(".log")
        command = [sys.executable, "-m", "junoopt", "run", study, "--workspace", workspace]
        with self.log.open("a") as log:
            self.driver = psutil.Popen(
                command,
                env=os.environ | {"JUNOOPT_FAULT_MARK": self.mark},
                stdout=log,
                stderr=log,
                start_new_session=True,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def has_ended(self, seconds: float) -> bool:
        with suppress(psutil.TimeoutExpired):
            self.driver.wait(seconds)
            return True
        return False

    def strike(self, fault: str, chance: random.Random) -> bool:
        """False if there was nothing to strike."""
        with suppress(psutil.Error, ProcessLookupError):
            if fault == "Ctrl-C":
                os.killpg(self.driver.pid, signal.SIGINT)
            elif fault == "SIGTERM":
                self.driver.terminate()
            elif fault == "kill -9 the driver":
                self.driver.kill()
            elif workers := [
                child
                for child in self.driver.children(recursive=True)
                if child.name().startswith("ray::") and "Agent" not in " ".join(child.cmdline())
            ]:
                chance.choice(workers).kill()
            else:
                return False
            return True
        return False

    def check_no_process_is_left(self) -> None:
        def is_ours(process: psutil.Process) -> bool:
            with suppress(psutil.Error):
                return process.environ().get("JUNOOPT_FAULT_MARK") == self.mark
            return False

        deadline = time.monotonic() + 10
        while left := list(filter(is_ours, psutil.process_iter())):
            assert time.monotonic() < deadline, f"outlived the driver: {left}"
            time.sleep(0.1)


def recorded(name: str, workspace: Path) -> dict:
    stored = Stored(workspace)
    return (
        stored.result(stored.round(name)).summary() if name in stored.rounds() else {"trials": []}
    )


def check_whole(name: str, workspace: Path, undisturbed: dict, ever_recorded: set[str]) -> None:
    from mlflow import MlflowClient

    summary = recorded(name, workspace)
    trials = summary["trials"]
    assert (summary["state"], summary["round"]) == ("finished", 1)
    assert {trial["state"] for trial in trials} <= {"complete", "pruned"}
    assert ever_recorded <= {trial["run_id"] for trial in trials}, "a trial was lost or repeated"
    if name == "tpe":
        assert [trial["number"] for trial in trials] == list(range(TPE_TRIALS))
        assert len({json.dumps(trial["params"]) for trial in trials}) == TPE_TRIALS
    else:
        keys = ("number", "params", "features", "validation", "test", "per_energy", "ties")
        for trial, expected in zip(trials, undisturbed["trials"], strict=True):
            assert [trial[key] for key in keys] == [expected[key] for key in keys]
        assert summary["best"]["number"] == undisturbed["best"]["number"]
    client = MlflowClient(summary["tracking_uri"], summary["tracking_uri"])
    runs = client.search_runs([summary["experiment_id"]])
    expected_runs = {summary["run_id"], *(trial["run_id"] for trial in trials)}
    statuses = {run.info.run_id: run.info.status for run in runs}
    wrong = statuses.items() ^ dict.fromkeys(expected_runs, "FINISHED").items()
    assert not wrong, (wrong, summary["run_id"], workspace.with_suffix(".log").read_text())
    (version,) = client.search_model_versions(f"name = '{name}'")
    assert version.run_id == summary["best"]["run_id"]
    ones = pd.DataFrame(1.0, index=[0], columns=summary["best"]["features"])
    assert np.isfinite(junoopt.load_model(name, workspace).predict(ones)).all()


def disturb(folder: Path, kills: int, seed: int, kills_for_a_study: int = 6) -> Counter:
    """Run the studies in turn, each in a new workspace, until `kills` faults have struck."""
    chance, struck, references = random.Random(seed), Counter(), {}
    inputs = np.random.default_rng(seed).uniform(size=(6000, 12))
    target = np.sin(3 * inputs) @ 0.6 ** np.arange(12) + 0.05 * np.cos(1e4 * inputs[:, 0])
    table = pd.DataFrame(inputs).add_prefix("x").assign(y=target)
    table.to_parquet(folder / "events.parquet")
    turns = enumerate(cycle(STUDIES))
    while struck.total() < kills:
        number, name = next(turns)
        study = folder / f"{name}.yaml"
        if name not in references:
            study.write_text(STUDIES[name])
            start, attempt = time.monotonic(), Attempt(study, folder / name)
            assert attempt.driver.wait() == 0, attempt.log.read_text()
            references[name] = recorded(name, folder / name), time.monotonic() - start
        undisturbed, duration = references[name]
        workspace, ever_recorded = folder / f"{name}-{number}", set()
        enough = min(kills, struck.total() + kills_for_a_study)
        while True:
            attempt, is_doomed = Attempt(study, workspace), False
            moment = 0.0
            while not is_doomed and struck.total() < enough:
                step = chance.uniform(0, duration - moment)
                if attempt.has_ended(step):
                    break
                moment, fault = moment + step, chance.choice(FAULTS)
                if attempt.strike(fault, chance):
                    struck[name, fault] += 1
                    is_doomed = fault != "kill -9 a worker"
            assert attempt.has_ended(300), f"hung: {attempt.log.read_text()}"
            attempt.check_no_process_is_left()
            so_far = recorded(name, workspace)["trials"]
            ever_recorded |= {trial["run_id"] for trial in so_far if trial["state"] != "lost"}
            if not is_doomed:
                assert attempt.driver.wait() == 0, attempt.log.read_text()
                if all(trial["state"] != "lost" for trial in so_far):
                    break
        check_whole(name, workspace, undisturbed, ever_recorded)
        print(f"{name}: whole; {struck.total()} of {kills} kills so far", flush=True)
    return struck


def main(kills: int = 100, seed: int = 0) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for (name, fault), times in sorted(disturb(Path(folder), kills, seed).items()):
            print(f"{name}: {fault}: {times}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
