"""`list`, `show` and `diff` through MLflow's client, each in as few queries as it allows."""

import sys

from mlflow import MlflowClient

SCORES = ("validation_rmse", "test_rmse")
OF_STUDIES = "tags.`junoopt.role` = 'study'"


def list_studies(client: MlflowClient) -> None:
    experiments = [each.experiment_id for each in client.search_experiments()]
    for run in client.search_runs(experiments, OF_STUDIES):
        scores = [f"{run.data.metrics[name]:#.5g}" for name in SCORES]
        print(run.info.run_name, run.info.end_time, run.data.params["data.train"], *scores)


def _trials(client: MlflowClient, name: str, most: int) -> list:
    experiment = client.get_experiment_by_name(name).experiment_id
    query, order = "tags.`junoopt.role` = 'trial'", ["metrics.validation_rmse"]
    return client.search_runs([experiment], query, max_results=most, order_by=order)


def show(client: MlflowClient, name: str) -> None:
    for run in _trials(client, name, 1000):
        print(run.info.run_name, *(f"{run.data.metrics[score]:#.5g}" for score in SCORES))


def diff(client: MlflowClient, *names: str) -> None:
    one, other = (_trials(client, name, 1)[0].data for name in names)
    for key in one.params.keys() | other.params.keys():
        if one.params.get(key) != other.params.get(key):
            print(key, one.params.get(key), other.params.get(key))
    for score in SCORES:
        print(score, f"{one.metrics[score]:#.5g}", f"{other.metrics[score]:#.5g}")


COMMANDS = {"list": list_studies, "show": show, "diff": diff}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](MlflowClient("sqlite:///mlflow.db"), *sys.argv[2:])
