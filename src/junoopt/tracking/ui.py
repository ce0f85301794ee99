"""The MLflow UI on a workspace, on loopback."""

import os
import socket
import sys
from typing import NoReturn

from junoopt.errors import InputError
from junoopt.tracking import database
from junoopt.workspace import Workspace

HOST = "127.0.0.1"


def runs_link(server: str, experiment_id: str) -> str:
    return f"{server.rstrip('/')}/#/experiments/{experiment_id}/runs"


def check_port(port: int) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise InputError(f"--port {port}: {os.strerror(error.errno or 0)}. Try another.") from None


def serve(workspace: Workspace, port: int) -> NoReturn:
    """Become the server, so that a signal to this process ends it."""
    database.follow_move(workspace)
    command = [sys.executable, "-m", "mlflow", "server", "--host", HOST, "--port", str(port)]
    command += ["--workers", "1", "--no-serve-artifacts", "--uvicorn-opts", "--log-level warning"]
    command += ["--default-artifact-root", workspace.artifacts.as_uri()]
    settings = {
        "MLFLOW_BACKEND_STORE_URI": database.tracking_uri(workspace),  # may hold a password
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # processes that only language models need
        "MLFLOW_MODEL_CATALOG_URI": "",  # their price list, which it would download
    }
    sys.stdout.flush()
    os.execve(sys.executable, command, os.environ | settings)
