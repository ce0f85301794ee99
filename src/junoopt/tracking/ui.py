"""The MLflow UI on a workspace, on loopback."""

import json
import os
import socket
import sys
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from typing import NoReturn

from junoopt.errors import InputError, StudyError
from junoopt.records import Round
from junoopt.tracking import database
from junoopt.workspace import Workspace

HOST = "127.0.0.1"
VIEW = "trials"
VIEW_TAG = f"mlflow.sharedViewState.{VIEW}"
MOST_SETTINGS = 8
CHAMPION = "champion"
"""The metric that marks it. As a tag, its column would lie off the screen."""
RANK = "rank"
"""The metric that puts the champion first, whose score need not be the best of its round."""


def runs_link(server: str, experiment_id: str) -> str:
    query = f"viewStateShareKey={VIEW}&workflowType=machine_learning"
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs?{query}"


def pointer(experiment_id: str) -> str:
    """The experiment's description, for those who come to it by the UI's own links."""
    return f"[Show the trials, best first]({runs_link('', experiment_id).removeprefix('/')})"


def trials_view(round_: Round, is_ranked: bool) -> str:
    """The experiment's VIEW_TAG: this round's runs from the best, with their settings and scores.

    The UI's own view folds the trials away under the study's run, and shows no score.
    """
    search, score = round_.search, f"metrics.`validation_{round_.objective}`"
    varied = [*search["compare"], *search["space"]][:MOST_SETTINGS]
    columns = [score, *(f"metrics.`test_{name}`" for name in round_.headline)]
    columns += [f"metrics.`{name}`" for name in (CHAMPION, RANK) if is_ranked]
    columns += [f"params.`{path}`" for path in varied]
    columns += ["tags.`junoopt.state`", "tags.`ties_with_best`"]
    return json.dumps(
        {
            "searchFilter": f"tags.`junoopt.round` = '{round_.id}'",
            "orderByKey": f"metrics.`{RANK}`" if is_ranked else score,
            "orderByAsc": is_ranked or round_.objective_facts.sign > 0,
            "selectedColumns": columns,
        }
    )


def while_served(port: int, work: Callable[[], None]) -> None:
    """Repeat the work in a child process, from when the server answers until this process ends."""
    server = os.getpid()
    sys.stdout.flush()
    if os.fork():
        return
    try:
        while os.getppid() == server and not _answers(port):
            time.sleep(0.1)
        while os.getppid() == server:
            with suppress(InputError, StudyError):
                work()
            time.sleep(1)
    finally:
        os._exit(0)


def _answers(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection(HOST, port, timeout=1)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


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
