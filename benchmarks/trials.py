"""TPE studies from start to end, beside Ray Tune with the same events, model and space."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import report
from benchmarks.running import run_from_nothing, simulated_table, timed, write_splits
from benchmarks.tune_peer import SPACE

PEER = "Ray Tune, Optuna, MLflow"
FEW_FEATURES = ["nHits", "nPMTs", "R_cc", "R_cht", "ht_2p", "ht_75p"]


def tpe(trials: int, **options: object) -> dict:
    space = {
        f"model.{name}": {"low": low, "high": high, "log": name != "max_depth"}
        for name, (low, high) in SPACE.items()
    }
    return {"method": "tpe", "trials": trials, "space": space, **options}


def write_for_peer(folder: Path, study: dict) -> None:
    write_splits(folder, study)
    (folder / "fixed.json").write_text(json.dumps(study["model"]))


def side_by_side(folder: Path, study: dict, search: dict, repeats: int) -> tuple[list, list]:
    ours, theirs = [], []
    for _ in range(repeats):
        seconds, (result,) = run_from_nothing(folder, study | {"search": search})
        peer_seconds, printed = timed("benchmarks.tune_peer", folder, search["trials"], cwd=folder)
        ours.append(seconds)
        theirs.append(peer_seconds)
        own, peers = (
            result["best"]["validation"]["rmse"],
            json.loads(printed.splitlines()[-1])["rmse"],
        )
        assert own < 1.02 * peers, (own, peers)
    training = sum(trial["fit_seconds"] for trial in result["trials"])
    pruned = sum(trial["state"] == "pruned" for trial in result["trials"])
    print(f"<!-- RMSE {own:.5f}, peer {peers:.5f}; {pruned} pruned; {training:.1f} s in fits -->")
    return ours, theirs


def small_trials(folder: Path) -> None:
    model = {"n_estimators": 20, "early_stopping_rounds": 20, "learning_rate": 0.3}
    study = simulated_table(folder, 5000, FEW_FEATURES) | {"model": model}
    study["data"]["validation_fraction"] = 0.5
    # With 2,000 training events the luck of the bin edges is worth 1.4% in RMSE, so both sides
    # get features that are binned already.
    events = pd.read_parquet(file := folder / "events.parquet")
    events[FEW_FEATURES] = np.floor(250 * events[FEW_FEATURES].rank(pct=True))
    events.to_parquet(file)
    write_for_peer(folder, study)
    few = side_by_side(folder, study, tpe(40, prune=False), 3)
    report("40 small logged trials, start to end", PEER, *few, target=2)
    many = side_by_side(folder, study, tpe(240, prune=False), 3)
    further = [
        [(long - short) / 200 for short, long in zip(*side, strict=True)]
        for side in zip(few, many, strict=True)
    ]
    report("each further small trial", PEER, *further, target=1)


def large_trials(folder: Path) -> None:
    model = {"n_estimators": 3000, "early_stopping_rounds": 20, "learning_rate": 0.15}
    study = simulated_table(folder, 200_000) | {"model": model}
    write_for_peer(folder, study)
    report("30 TPE trials on 200,000 events", PEER, *side_by_side(folder, study, tpe(30), 2), 2)


def main() -> None:
    for measure in (small_trials, large_trials):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
