"""Connecting to MLflow, and riding out a short outage of a team's server."""

import logging
import os
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from requests import HTTPError, RequestException
from sqlalchemy import Engine, event

from junoopt.errors import StudyError, without_password
from junoopt.io.atomic import atomic_write
from junoopt.progress import say
from junoopt.tracking import database
from junoopt.workspace import Workspace

OUTAGE_SECONDS = 300
RETRY_SECONDS = 2
T = TypeVar("T")

# MLflow's own retries make one call to a dead server last four minutes, in silence.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "1")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_TIMEOUT", "30")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
logging.getLogger("mlflow.store").setLevel(logging.CRITICAL)  # its errors reach us as exceptions
logging.getLogger("urllib3").setLevel(logging.ERROR)


def connect(workspace: Workspace) -> MlflowClient:
    uri = database.tracking_uri(workspace)
    try:
        if database.is_own(workspace):
            _create_database(workspace)
            database.follow_move(workspace)
        elif database.is_server(uri):
            _check_answers(uri)
        client = MlflowClient(uri, uri)
        client.search_experiments(max_results=1)
    except Exception as error:  # SQLAlchemy's, Alembic's, MLflow's own, those of requests
        raise fault(uri, error) from None
    return client


def fault(uri: str, error: BaseException) -> StudyError:
    if isinstance(error, StudyError):
        return error
    cause = (str(error).strip() or repr(error)).splitlines()[0]
    return StudyError(without_password(f"MLflow at {uri}: {cause}"))


def retry(uri: str, work: Callable[[], T]) -> T:
    """Repeat the work while the server is away. It must be safe to repeat."""
    deadline = None
    while True:
        try:
            return work()
        except (MlflowException, RequestException, OSError) as error:
            if not (database.is_server(uri) and _is_outage(error)) or time.time() > (
                deadline or 1e18
            ):
                raise fault(uri, error) from None
            if deadline is None:
                deadline = time.time() + OUTAGE_SECONDS
                where = without_password(uri)
                say(f"MLflow at {where} does not answer. Trying for {OUTAGE_SECONDS} s more.")
            time.sleep(RETRY_SECONDS)


def _is_outage(error: Exception) -> bool:
    if isinstance(error, MlflowException):
        return error.get_http_status_code() >= 500
    if isinstance(error, HTTPError) and error.response is not None:
        return error.response.status_code >= 500
    return isinstance(error, RequestException)


def _check_answers(uri: str) -> None:
    """A server that accepts connections and then hangs is named as quickly as an absent one."""
    from mlflow.utils.credentials import get_default_host_creds
    from mlflow.utils.rest_utils import http_request

    try:
        http_request(get_default_host_creds(uri), "/health", "GET", max_retries=0, timeout=5)
    except MlflowException:
        raise StudyError(f"MLflow at {without_password(uri)} does not answer.") from None


def _create_database(workspace: Workspace) -> None:
    """Aside, so that neither a kill nor a second study ever meets half a schema."""
    if workspace.tracking_database.exists():
        return
    workspace.create()
    with workspace.lock("tracking-database"):
        if not workspace.tracking_database.exists():
            with atomic_write(workspace.tracking_database) as draft:
                _write_schema(draft)


def _write_schema(file: Path) -> None:
    """With one wait for the disk, where MLflow's hundreds of migration steps would each wait."""
    thread = threading.current_thread()

    def never_sync(connection: Any, _: object) -> None:
        if threading.current_thread() is thread:  # another's would be to the caller's own database
            connection.executescript("PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY")

    event.listen(Engine, "connect", never_sync)
    try:
        MlflowClient(f"sqlite:///{file}")
    finally:
        event.remove(Engine, "connect", never_sync)
    with file.open("r+b") as written:
        os.fsync(written)
