"""The peer for whole studies: Ray Tune with OptunaSearch, logging to MLflow.

It is set up as its experts would: actors reused, data in the object store, binned matrices kept
in each actor, one batch of metrics a trial, native model files, and only the best model logged
through MLflow's slow flavour API, with pinned requirements.

python -m benchmarks.tune_peer FOLDER TRIALS
"""

import json
import os
import secrets
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from junoopt.machine import usable_cores

SPACE = {"max_depth": (3, 9), "gamma": (1e-3, 10), "reg_lambda": (0.1, 1000)}
warm = {}
os.environ.update(TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", MLFLOW_LOG_UV_FILES="false")


def train(parameters, matrices, threads):
    import xgboost

    parameters = dict(parameters, nthread=threads)
    rounds, patience = parameters.pop("n_estimators"), parameters.pop("early_stopping_rounds")
    booster = xgboost.train(
        parameters,
        matrices[0],
        rounds,
        evals=[(matrices[1], "validation")],
        early_stopping_rounds=patience,
        verbose_eval=False,
    )
    return booster[: booster.best_iteration + 1]


def binned(samples):
    import xgboost

    first = xgboost.QuantileDMatrix(*samples["train"])
    return first, xgboost.QuantileDMatrix(*samples["validation"], ref=first)


def scores(booster, features, target):
    residual = booster.inplace_predict(features) - target
    sizes = np.abs(residual)
    return {
        "rmse": np.sqrt(np.mean(sizes**2)),
        "mae": sizes.mean(),
        "mape": np.mean(sizes / target),
    }, residual


def trial(config, samples, fixed, uri, experiment):
    from mlflow import MlflowClient
    from mlflow.entities import Metric, Param

    if not warm:
        warm.update(matrices=binned(samples), client=MlflowClient(uri))
    client, booster = warm["client"], train(fixed | config, warm["matrices"], 1)
    validation, _ = scores(booster, *samples["validation"])
    test, residual = scores(booster, *samples["test"])
    now, target = int(time.time() * 1000), samples["test"][1]
    metrics = [Metric(f"validation_{key}", float(validation[key]), now, 0) for key in validation]
    metrics += [Metric(f"test_{key}", float(test[key]), now, 0) for key in test]
    for rows in np.array_split(np.argsort(target), 20):
        energy = float(target[rows].mean())
        for key, value in ("resolution", residual[rows].std()), ("bias", residual[rows].mean()):
            metrics.append(Metric(key, 100 * float(value) / energy, now, round(energy * 1000)))
    run_id = client.create_run(experiment).info.run_id
    client.log_batch(run_id, metrics, [Param(key, str(config[key])) for key in config])
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(f"{folder}/model.ubj")
        client.log_artifacts(run_id, folder)
    client.set_terminated(run_id)
    return {"rmse": float(validation["rmse"]), "run_id": run_id}


@contextmanager
def private_ray():
    """On loopback, with no usage report and no call to cloud-metadata addresses."""
    with tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as home:
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        os.environ.update(
            HOME=home,
            RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
            RAY_USAGE_STATS_ENABLED="0",
            RAY_AUTH_MODE="token",
            RAY_AUTH_TOKEN=secrets.token_hex(32),
        )
        import ray

        options = {"include_dashboard": False, "log_to_driver": False, "_temp_dir": f"{home}/r"}
        with ray.init(address="local", num_cpus=usable_cores(), **options):
            yield


def search(samples, fixed, trials, folder, gamma_unit=1.0):
    """Returns the best booster and its validation RMSE."""
    with private_ray():
        import mlflow
        import xgboost
        from ray import tune
        from ray.tune.search.optuna import OptunaSearch

        uri = f"sqlite:///{folder}/mlflow.db"
        mlflow.set_tracking_uri(uri)
        experiment = mlflow.create_experiment("peer", f"{folder}/artifacts")
        results = tune.Tuner(
            tune.with_parameters(
                trial, samples=samples, fixed=fixed, uri=uri, experiment=experiment
            ),
            param_space={
                "max_depth": tune.randint(SPACE["max_depth"][0], SPACE["max_depth"][1] + 1),
                "gamma": tune.loguniform(*(gamma_unit * end for end in SPACE["gamma"])),
                "reg_lambda": tune.loguniform(*SPACE["reg_lambda"]),
            },
            tune_config=tune.TuneConfig(
                metric="rmse",
                mode="min",
                search_alg=OptunaSearch(seed=0),
                num_samples=trials,
                max_concurrent_trials=usable_cores(),
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=f"{folder}/tune", verbose=0),
        ).fit()
        assert not results.errors, results.errors[0]
        best = results.get_best_result().metrics
        file = f"{folder}/artifacts/{best['run_id']}/artifacts/model.ubj"
        booster = xgboost.Booster(model_file=file)
        with mlflow.start_run(best["run_id"]):
            mlflow.xgboost.log_model(
                booster,
                name="model",
                registered_model_name="peer",
                pip_requirements=[f"xgboost=={xgboost.__version__}"],
            )
        return booster, best["rmse"]


def as_arrays(table, features):
    return table[features].to_numpy(np.float32), table["true_energy"].to_numpy()


def main(folder: Path, trials: int) -> None:
    """On the events that junoopt's split gave, so that the scores compare."""
    tables = {
        role: pd.read_parquet(folder / f"{role}.parquet")
        for role in ("train", "validation", "test")
    }
    features = [name for name in tables["train"] if name != "true_energy"]
    samples = {role: as_arrays(table, features) for role, table in tables.items()}
    fixed = json.loads((folder / "fixed.json").read_text())
    variance = float(samples["train"][1].var())  # junoopt's gamma is for a target of variance 1
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps({"rmse": search(samples, fixed, trials, scratch, variance)[1]}))


if __name__ == "__main__":
    from benchmarks import tune_peer  # by name, so that the actors keep its module between trials

    tune_peer.main(Path(sys.argv[1]), int(sys.argv[2]))
