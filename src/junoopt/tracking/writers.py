"""Two ways to write runs: MLflow's client, and plain SQL for the workspace's own database.

The client spends 20 ms on a trial, in a dozen transactions, which would cap a study at 40 trials a
second. A test holds the rows that the two write equal.
"""

import sqlite3
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from junoopt.errors import StudyError
from junoopt.tracking.entries import Entries, now


class NewRun(NamedTuple):
    id: str
    artifact_uri: str


class ClientWriter:
    def __init__(self, client: MlflowClient) -> None:
        self._client = client

    def create(
        self, experiment: str, name: str, start: int, params: Mapping[str, str], entries: Entries
    ) -> NewRun:
        run = self._client.create_run(experiment, start, entries.tags, name).info
        metrics = [Metric(*point) for point in entries.metrics]
        self._client.log_batch(run.run_id, metrics, [Param(*item) for item in params.items()])
        return NewRun(run.run_id, run.artifact_uri)

    def add(self, by_run: Mapping[str, Entries]) -> None:
        for run_id, entries in by_run.items():
            metrics = [Metric(*point) for point in entries.metrics]
            tags = [RunTag(*item) for item in entries.tags.items()]
            self._client.log_batch(run_id, metrics, tags=tags)

    def set_status(self, run_id: str, status: str) -> None:
        self._client.set_terminated(run_id, status)


class SqliteWriter:
    """Each call is one transaction. MLflow must have opened the file, which checks its schema."""

    def __init__(self, file: Path) -> None:
        self._file, self._lock = file, threading.Lock()
        self._database = sqlite3.connect(file, timeout=60, check_same_thread=False)

    def create(
        self, experiment: str, name: str, start: int, params: Mapping[str, str], entries: Entries
    ) -> NewRun:
        run_id = uuid.uuid4().hex
        with self._transaction() as database:
            found = database.execute(
                "SELECT artifact_location FROM experiments "
                "WHERE experiment_id = ? AND lifecycle_stage = 'active'",
                [experiment],
            ).fetchone()
            if found is None:
                raise StudyError(f"{self._file}: the experiment was deleted while its study ran.")
            uri = f"{found[0]}/{run_id}/artifacts"
            database.execute(
                "INSERT INTO runs (run_uuid, name, user_id, start_time, artifact_uri, "
                "experiment_id, status, lifecycle_stage, source_type, source_name, source_version, "
                "entry_point_name) "
                "VALUES (?, ?, ?, ?, ?, ?, 'RUNNING', 'active', 'UNKNOWN', '', '', '')",
                (run_id, name, entries.tags["mlflow.user"], start, uri, experiment),
            )
            database.executemany(
                "INSERT INTO params (key, value, run_uuid) VALUES (?, ?, ?)",
                [(*item, run_id) for item in params.items()],
            )
            self._insert(run_id, entries._replace(tags=entries.tags | {"mlflow.runName": name}))
        return NewRun(run_id, uri)

    def add(self, by_run: Mapping[str, Entries]) -> None:
        with self._transaction():
            for run_id, entries in by_run.items():
                self._insert(run_id, entries)

    def set_status(self, run_id: str, status: str) -> None:
        with self._transaction() as database:
            update = "UPDATE runs SET status = ?, end_time = ? WHERE run_uuid = ?"
            database.execute(update, (status, now(), run_id))

    def _insert(self, run_id: str, entries: Entries) -> None:
        self._database.executemany(
            "INSERT OR REPLACE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)",
            [(*item, run_id) for item in entries.tags.items()],
        )
        points = [(*point, run_id) for point in entries.metrics]
        values = "(key, value, timestamp, step, run_uuid, is_nan) VALUES (?, ?, ?, ?, ?, 0)"
        self._database.executemany(f"INSERT OR IGNORE INTO metrics {values}", points)
        self._database.executemany(
            f"INSERT INTO latest_metrics {values} ON CONFLICT (key, run_uuid) DO UPDATE "
            "SET (step, timestamp, value) = (excluded.step, excluded.timestamp, excluded.value) "
            "WHERE (step, timestamp, value) < (excluded.step, excluded.timestamp, excluded.value)",
            points,
        )

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.Error as error:
            raise StudyError(f"{self._file}: {error}.") from None
