"""What a finished study leaves in the terminal, the JSON and MLflow."""

import subprocess
import sys

import numpy as np
import pytest
from support import junoopt, mlflow_client, summaries

import junoopt as package
from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.records import MetricFacts, TrialRecord
from junoopt.results.differences import difference
from junoopt.study.plans import load_plan
from junoopt.trial.bootstrap import resampled_scores


@pytest.fixture(scope="module")
def results(finished):
    return summaries("list", cwd=finished)


def test_the_short_window_loses_and_the_long_ones_are_close(results):
    short, long, longer = results["window"]["trials"]
    assert [t["params"]["data.window_ns"] for t in (short, long, longer)] == [75, 500, 750]
    assert short["ties"] is False
    assert short["distance"] > 5 * max(long["distance"], longer["distance"])
    best = results["window"]["best"]
    assert best["validation"]["rmse"] == min(t["validation"]["rmse"] for t in (long, longer))
    assert len(best["features"]) == 78
    assert len(best["per_energy"]) == 20


def test_each_trial_is_a_child_run_with_its_curves_and_model(finished, results):
    client, summary = mlflow_client(finished), results["window"]
    assert client.get_run(summary["run_id"]).info.status == "FINISHED"
    for trial in summary["trials"]:
        run = client.get_run(trial["run_id"])
        window = trial["params"]["data.window_ns"]
        assert (run.info.run_name, run.info.status) == (f"window_ns={window}", "FINISHED")
        assert run.data.tags["mlflow.parentRunId"] == summary["run_id"]
        assert run.data.tags["ties_with_best"] == str(trial["ties"]).lower()
        assert run.data.params["data.window_ns"] == str(window)
        assert run.data.metrics["test_mape"] == trial["test"]["mape"]
        for name in ("resolution", "bias"):
            curve = {m.step: m.value for m in client.get_metric_history(trial["run_id"], name)}
            assert curve == {round(p["energy"] * 1000): p[name] for p in trial["per_energy"]}
        files = {item.path for item in client.list_artifacts(trial["run_id"])}
        assert {"model", "features.txt", "trial.json"} <= files
    champion = client.get_model_version_by_alias("window", "champion")
    assert champion.run_id == summary["best"]["run_id"]
    assert "not JUNO's official" in champion.description


@pytest.mark.parametrize("name", ["window", "greedy", "tree"])
def test_the_champion_predicts_what_was_scored_without_junoopt(finished, results, name, tmp_path):
    import pandas as pd

    plan = load_plan(finished / f"{name}.yaml", {}, lambda name: None)
    best = results[name]["best"]
    test = sources.load_dataset(plan.trial(best["params"]), Cache(finished / ".junoopt/cache")).test
    pd.DataFrame(test.inputs).to_parquet(tmp_path / "test.parquet")
    script = f"""
import sys
sys.modules["junoopt"] = None
import mlflow, numpy, pandas
mlflow.set_tracking_uri({results[name]["tracking_uri"]!r})
model = mlflow.pyfunc.load_model("models:/{name}@champion")
assert model.metadata.signature is not None
numpy.save("out.npy", model.predict(pandas.read_parquet("test.parquet")))
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    predicted = np.load(tmp_path / "out.npy")
    if name == "tree":
        from sklearn.metrics import roc_auc_score

        assert roc_auc_score(test.target, predicted) == pytest.approx(best["test"]["auc"])
        old = roc_auc_score(test.target, test.inputs["old"])
        assert results[name]["baseline"]["test"]["auc"] == pytest.approx(old)
    else:
        rmse = np.sqrt(np.mean((predicted - test.target) ** 2))
        assert rmse == pytest.approx(best["test"]["rmse"], rel=1e-12)


def test_greedy_finds_the_real_inputs_in_order(results):
    summary = results["greedy"]
    assert summary["best"]["features"] == ["a", "b", "c"]
    assert [step["feature"] for step in summary["steps"]] == ["a", "b", "c"]
    assert summary["steps"][-1]["score"] <= summary["trials"][0]["validation"]["rmse"] + 0.002


def test_each_condition_registers_its_own_best(finished, results):
    summary = results["compare"]
    first, second = summary["conditions"]
    assert (first["alias"], second["alias"]) == ("select-d-0-5", "select-a-0-5")
    assert summary["best"] == first["best"]  # the file's own cut
    client = mlflow_client(finished)
    for condition in (first, second):
        version = client.get_model_version_by_alias("compare", condition["alias"])
        assert version.run_id == condition["best"]["run_id"]
        assert condition["best"]["params"]["data.select"] == condition["values"]["data.select"]


@pytest.mark.parametrize("name", ["greedy", "tpe", "compare"])
def test_the_champion_is_marked_and_ranks_first(finished, results, name):
    summary, query = results[name], "tags.`junoopt.role` = 'trial'"
    runs = mlflow_client(finished).search_runs(
        [summary["experiment_id"]], query, order_by=["metrics.rank"]
    )
    assert [run.data.metrics["rank"] for run in runs] == list(range(1, len(summary["trials"]) + 1))
    marked = [run.info.run_id for run in runs if run.data.metrics.get("champion")]
    assert marked == [runs[0].info.run_id] == [summary["best"]["run_id"]]


def test_show_prints_the_table_and_the_lines_to_copy(finished):
    text = junoopt("show", "window", "--workspace", finished, cwd=finished.parent).stdout
    for part in ("window_ns=75", "best", "±", f"junoopt ui --workspace '{finished}'", "@champion"):
        assert part in text
    assert "Did you mean 'window'" in junoopt("show", "windo", cwd=finished, status=2).stderr


def test_python_returns_the_same_result(finished, results):
    result = package.run(finished / "tpe.yaml", set={"seed": np.int64(0)}, workspace=finished)
    assert result.best == results["tpe"]["best"]
    assert list(result.trials["number"]) == list(range(14))
    assert result.trials["validation.rmse"].min() == result.best["validation"]["rmse"]
    assert "<table" in result._repr_html_()


def test_the_paired_error_is_that_of_the_mean_difference():
    random = np.random.default_rng(1)
    shared, own = random.normal(0, 10, 4000), random.normal(0, 1, (2, 4000))
    trials = []
    for losses in shared + own:
        trial = TrialRecord(0, "", "", {}, {}, state="complete", validation={"mae": losses.mean()})
        trial.resampled = resampled_scores(
            lambda weight, losses=losses: np.average(losses, weights=weight),
            np.ones(4000),
            np.arange(4000),
        )
        trials.append(trial)
    found = difference(*trials, MetricFacts("mae", "MAE", "", is_minimised=True))
    assert found.error == pytest.approx(np.sqrt(2 / 4000), rel=0.2)


def test_quick_commands_load_no_heavy_library(finished, tmp_path):
    def imported(*arguments):
        log = junoopt(*arguments, cwd=finished, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        return {line.rpartition("|")[2].strip() for line in log.splitlines()}

    heavy = {"mlflow", "ray", "xgboost", "numba", "matplotlib"}
    assert "typer" in (for_help := imported("--help"))
    assert not for_help & {*heavy, "numpy", "pandas", "optuna", "pydantic"}
    for reading in (["list"], ["show", "tpe"], ["diff", "tpe", "greedy"]):
        assert not imported(*reading) & {*heavy, "numpy", "optuna", "sqlalchemy"}
    assert not imported("run", "window.yaml", "tpe.yaml") & heavy
    assert "mlflow" not in imported("predict", "tpe", "events.parquet", "-o", tmp_path / "out.csv")
