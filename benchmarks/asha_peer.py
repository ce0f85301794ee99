"""Ray Tune with OptunaSearch and ASHA, which stops the trials whose curves lag.

Actors are reused with their binned matrices, a trial reports every tenth round, and nothing is
logged but each finished trial's model file.

python -m benchmarks.asha_peer FOLDER SEED
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.problems import score
from benchmarks.tune_peer import SPACE, binned, private_ray, warm
from junoopt.machine import usable_cores

TRIALS, RATE, MOST_ROUNDS, PATIENCE = 30, 0.15, 3000, 20
REPORT_EVERY, FIRST_RUNG = 10, 30


def trial(config, samples, folder):
    import xgboost
    from ray import tune

    if not warm:
        warm["matrices"] = binned(samples)
    train, validation = warm["matrices"]
    booster = xgboost.Booster(config | {"learning_rate": RATE, "nthread": 1}, [train, validation])
    best, best_round = np.inf, 0
    for rounds in range(1, MOST_ROUNDS + 1):
        booster.update(train, rounds - 1)
        if (rmse := float(booster.eval(validation).rpartition(":")[2])) < best:
            best, best_round = rmse, rounds
        if rounds - best_round == PATIENCE:
            break
        if rounds % REPORT_EVERY == 0:
            tune.report({"rmse": best, "rounds": rounds})
    booster[:best_round].save_model(file := f"{folder}/{tune.get_context().get_trial_id()}.ubj")
    tune.report({"rmse": best, "rounds": rounds, "file": file})


def main(folder: Path, seed: int) -> None:
    def read(name):
        table = pd.read_parquet(folder / f"{name}.parquet")
        return table.drop(columns="target").to_numpy(np.float32), table["target"].to_numpy()

    inputs, target = read("train")
    cut, variance = int(0.8 * len(target)), target.var()  # junoopt's gamma is for a variance of 1
    samples = {"train": (inputs[:cut], target[:cut]), "validation": (inputs[cut:], target[cut:])}
    with tempfile.TemporaryDirectory() as scratch, private_ray():
        import xgboost
        from ray import tune
        from ray.tune.schedulers import ASHAScheduler
        from ray.tune.search.optuna import OptunaSearch

        results = tune.Tuner(
            tune.with_parameters(trial, samples=samples, folder=scratch),
            param_space={
                "max_depth": tune.randint(SPACE["max_depth"][0], SPACE["max_depth"][1] + 1),
                "gamma": tune.loguniform(*(variance * end for end in SPACE["gamma"])),
                "reg_lambda": tune.loguniform(*SPACE["reg_lambda"]),
            },
            tune_config=tune.TuneConfig(
                metric="rmse",
                mode="min",
                search_alg=OptunaSearch(seed=seed),
                scheduler=ASHAScheduler("rounds", max_t=MOST_ROUNDS, grace_period=FIRST_RUNG),
                num_samples=TRIALS,
                max_concurrent_trials=usable_cores(),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=f"{scratch}/tune", verbose=0),
        ).fit()
        assert not results.errors, results.errors[0]
        finished = [each.metrics for each in results if "file" in each.metrics]
        best = min(finished, key=lambda metrics: metrics["rmse"])
        inputs, target = read("test")
        prediction = xgboost.Booster(model_file=best["file"]).inplace_predict(inputs)
    found = {"score": score("regression", target, prediction), "finished": len(finished)}
    print(json.dumps(found | {"best": best["config"]}))


if __name__ == "__main__":
    from benchmarks import asha_peer  # by name, so that the actors keep its module between trials

    asha_peer.main(Path(sys.argv[1]), int(sys.argv[2]))
