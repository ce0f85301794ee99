"""The MLflow UI on a workspace, on loopback."""

import json
import os
import socket
import sys
from typing import NoReturn

from junoopt.errors import InputError
from junoopt.records import Round
from junoopt.tracking import database
from junoopt.workspace import Workspace

HOST = "127.0.0.1"
VIEW = "trials"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
MOST_SETTINGS = 8


def runs_link(server: str, experiment_id: str) -> str:
    query = f"viewStateShareKey={VIEW}&workflowType=machine_learning"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"


def trials_view(round_: Round) -> str:
    """The experiment's VIEW_TAG: this round's runs from the best, with their settings and scores.

    The UI's own view folds the trials away under the study's run, and shows no score.
    """
    search, score = round_.search, f"metrics.`validation_{round_.objective}`"
    varied = [*search["compare"], *search["space"]][:MOST_SETTINGS]
    columns = [score, *(f"metrics.`test_{name}`" for name in round_.headline)]
    columns += [f"params.`{path}`" for path in varied]
    columns += ["tags.`junoopt.state`", "tags.`ties_with_best`"]
    return json.dumps(
        {
            "searchFilter": f"tags.`junoopt.round` = '{round_.id}'",
            "orderByKey": score,
            "orderByAsc": round_.objective_facts.sign > 0,
            "selectedColumns": columns,
        }
    )


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}. Try another.") from None


def serve(workspace: Workspace, port: int) -> NoReturn:
    """Become the server, so that a signal to this process ends it."""
    import gunicorn

    from junoopt.tracking.client import connect

    with connect(workspace):  # or the server would migrate an older database, with no backup
        pass
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    # Under its default server, uvicorn, MLflow adds an assistant that runs commands for whoever
    # reaches the port, and that looks for Docker's socket at each start.
    options = "--threads 4 --log-level warning"
    if gunicorn.version_info >= (25, 1):
        options += " --no-control-socket"
    command += ["--workers", "1", "--gunicorn-opts", options]
    command += ["--no-serve-artifacts", "--default-artifact-root", workspace.artifacts.as_uri()]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": database.tracking_uri(workspace),  # may hold a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # processes that only language models need
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
        "MLFLOW_MODEL_CATALOG_URI": "",  # their price list, which it would download
        "PYTHONWARNINGS": "ignore",  # its advice to use uvicorn
    }
    sys.stdout.flush()
    os.execve(sys.executable, command, os.environ | settings)
