"""`list`, `show` and `diff` in a workspace of 100 studies and 5,000 trials, beside MLflow's client.

A folder may be given, to keep the workspace for the next time.
"""

import io
import sys
import tempfile
import uuid
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import junoopt
from benchmarks.harness import compare
from benchmarks.running import timed
from junoopt.cli import results
from junoopt.records import Outcome
from junoopt.results import RoundResult
from junoopt.study.stored import Stored
from junoopt.tracking.entries import Entries, as_metrics, scores
from junoopt.tracking.runs import Tracker

STUDIES, TRIALS = 100, 50


def fill(folder: Path) -> None:
    """Two studies are run. The rest are their trials, recorded again under other names."""
    random = np.random.default_rng(0)
    events = pd.DataFrame(random.uniform(size=(3000, 8)), columns=list("abcdefgh"))
    events["y"] = 2 + 4 * events.a + 2 * events.b**2 + random.normal(0, 0.2, len(events))
    events.to_parquet(folder / "events.parquet")
    study = {
        "data": {"source": "table", "train": str(folder / "events.parquet"), "target": "y"},
        "features": list("abcdefgh"),
        "search": {"space": {"model.reg_lambda": list(range(TRIALS))}},
    }
    real = []
    for depth in (2, 3):
        own = {"name": f"study-{depth - 2}", "model": {"n_estimators": 10, "max_depth": depth}}
        real.append(junoopt.run(study | own, workspace=folder, workers=1).round_result)
    stored = Stored(folder)
    with Tracker(stored.workspace) as tracker:
        for number in range(len(real), STUDIES):
            record_again(real[number % 2], f"study-{number}", stored, tracker)


def record_again(result: RoundResult, name: str, stored: Stored, tracker: Tracker) -> None:
    round_ = replace(result.round, study=name, id=uuid.uuid4().hex, versions={})
    round_.experiment_id = tracker.experiment(name)
    round_.run_id = tracker.start_round(round_)
    trials = stored.reader.trials(result.round)
    for trial in trials:
        trial.run_id = tracker.log_trial(round_, Outcome(trial, result.settings))
    tracker.log({round_.run_id: Entries(as_metrics(scores(vars(result.best)), 0), {})})
    stored.trial_storage.put(round_, trials)


def printed(work: partial) -> str:
    with redirect_stdout(io.StringIO()) as text:
        work()
    return text.getvalue()


def measure(folder: Path) -> None:
    from benchmarks import bookkeeping_peer  # with MLflow, whose telemetry is off by now

    client = bookkeeping_peer.MlflowClient(f"sqlite:///{folder}/mlflow.db")
    best = f"{junoopt.load_study('study-0', folder).best['validation']['rmse']:#.5g}"
    for command, function, names in [
        ("list", results.list_studies, ()),
        ("show", results.show, ("study-0",)),
        ("diff", results.diff, ("study-0", "study-1")),
    ]:
        modules = ("junoopt", "benchmarks.bookkeeping_peer")
        whole = [partial(timed, module, command, *names, cwd=folder) for module in modules]
        assert all(best in each()[1] for each in whole)
        compare(f"`{command}`", "MLflow's client", *whole, target=5, repeats=5)
        ours = partial(printed, partial(function, *names, workspace=folder))
        theirs = partial(printed, partial(bookkeeping_peer.COMMANDS[command], client, *names))
        assert best in ours() and best in theirs()
        compare(f"`{command}`, without start-up", "MLflow's client", ours, theirs, 5, repeats=5)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(sys.argv[1] if sys.argv[1:] else scratch).resolve()
        if len(Stored(folder).rounds()) < STUDIES:
            fill(folder)
        measure(folder)


if __name__ == "__main__":
    main()
