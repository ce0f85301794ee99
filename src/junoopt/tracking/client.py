"""Connecting to MLflow, and riding out a short outage of a team's server."""

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

import requests
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from sqlalchemy import Connection, Engine, event

from junoopt.errors import InputError, StudyError, root_cause, without_password
from junoopt.progress import say
from junoopt.tracking import database, schema
from junoopt.workspace import Workspace, is_sql

OUTAGE_SECONDS = 300
RETRY_SECONDS = 2
T = TypeVar("T")

_DEFAULTS = {
    # MLflow's own retries make one call to a dead server last four minutes, in silence.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_QUIET_LOGGERS = ("mlflow.store", "urllib3", "alembic")  # their errors reach us as exceptions


@contextmanager
def connect(workspace: Workspace) -> Iterator[MlflowClient]:
    with _quiet_and_impatient(), _closing_connections(workspace):
        uri = database.tracking_uri(workspace)
        try:
            if database.is_own(workspace):
                schema.prepare_own(workspace)
                if workspace.is_writable and not database.follow_move(
                    workspace, schema.LOCK_SECONDS
                ):
                    raise StudyError(f"{workspace.tracking_database}: cannot be written.")
            elif database.is_server(uri):
                _check_answers(uri)
            elif is_sql(uri):
                schema.refuse_other_schema(uri)
            uri = database.tracking_uri(workspace)  # our database may just have been put aside
            client = MlflowClient(uri, uri)
            client.search_experiments(max_results=1)
        except InputError:
            raise
        except Exception as error:  # SQLAlchemy's, Alembic's, MLflow's own, those of requests
            raise fault(uri, error) from None
        yield client


def every_page(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        yield from (page := search(page_token=token))
        if not (token := page.token):
            return


def fault(uri: str, error: BaseException) -> StudyError:
    if isinstance(error, StudyError):
        return error
    cause = root_cause(error)
    if "error code 401" in cause:
        cause = "it wants a login. Check MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD."
    elif "error code 403" in cause:
        cause = "it does not let this user do that. Ask the study's owner for permission."
    return StudyError(without_password(f"MLflow at {uri}: {cause}"))


def retry(uri: str, work: Callable[[], T]) -> T:
    """Repeat the work while the server is away or the file locked. It must be safe to repeat."""
    deadline = None
    while True:
        try:
            return work()
        except (MlflowException, OSError) as error:
            if not _is_outage(uri, error) or (deadline and time.monotonic() > deadline):
                raise fault(uri, error) from None
            if deadline is None:
                deadline = time.monotonic() + OUTAGE_SECONDS
                where = without_password(uri)
                trouble = "does not answer" if database.is_server(uri) else "is locked"
                say(f"MLflow at {where} {trouble}. Trying for {OUTAGE_SECONDS} s more.")
            time.sleep(RETRY_SECONDS)


def _is_outage(uri: str, error: Exception) -> bool:
    if not database.is_server(uri):
        return "database is locked" in str(error)
    if isinstance(error, MlflowException):
        # A proxy's refusal is no JSON, so MLflow calls it an internal error and quotes its status.
        quoted = re.search(r"failed with error code (\d+)", error.message)
        status = int(quoted[1]) if quoted else error.get_http_status_code()
    elif isinstance(error, requests.HTTPError) and error.response is not None:
        status = error.response.status_code
    else:
        return isinstance(error, requests.RequestException)
    return status >= 500 or status in (408, 429)


def _check_answers(uri: str) -> None:
    """A server that accepts connections and then hangs is named as quickly as an absent one."""
    try:
        with suppress(requests.exceptions.SSLError):  # MLflow has its own certificate settings
            requests.get(f"{uri.rstrip('/')}/health", timeout=5, allow_redirects=False)
    except requests.RequestException:
        raise StudyError(f"MLflow at {without_password(uri)} does not answer.") from None


@contextmanager
def _quiet_and_impatient() -> Iterator[None]:
    """Only for so long: a Python caller's own use of MLflow keeps its settings."""
    with ExitStack() as stack:
        for name in _DEFAULTS.keys() - os.environ.keys():
            os.environ[name] = _DEFAULTS[name]
            stack.callback(os.environ.pop, name, None)
        for logger in map(logging.getLogger, _QUIET_LOGGERS):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL)
        yield


@contextmanager
def _closing_connections(workspace: Workspace) -> Iterator[None]:
    """MLflow keeps its connections for good, and would write to a file that was since replaced."""
    engines = set()

    def note(connection: Connection) -> None:
        if (connection.engine.url.database or "").startswith(str(workspace.folder)):
            engines.add(connection.engine)

    event.listen(Engine, "engine_connect", note)
    try:
        yield
    finally:
        event.remove(Engine, "engine_connect", note)
        for engine in engines:
            engine.dispose()
