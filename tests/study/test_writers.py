"""Plain SQL must leave the workspace's database as MLflow's own client would."""

import random
import sqlite3
from contextlib import closing

import pytest

from junoopt.errors import StudyError
from junoopt.tracking.client import connect
from junoopt.tracking.entries import Entries, Point
from junoopt.tracking.writers import ClientWriter, SqliteWriter
from junoopt.workspace import Workspace

TEXTS = ["", "a'b\"; DROP TABLE runs; --", "ã %s ?", "two\nlines"]


@pytest.fixture
def place(tmp_path):
    workspace = Workspace(tmp_path)
    client = connect(workspace)
    experiment = client.create_experiment("e", (tmp_path / "the artifacts").as_uri())
    return client, workspace.tracking_database, experiment


def write(writer, experiment, seed):
    chance = random.Random(seed)

    def entries():
        points = [
            Point(chance.choice("ab"), chance.choice([0.5, -2.0]), *chance.choices([1, 2], k=2))
            for _ in range(chance.randrange(6))
        ]
        return Entries(points, {chance.choice("xy"): chance.choice(TEXTS)})

    first = entries()
    first.tags["mlflow.user"] = "someone"
    run = writer.create(experiment, TEXTS[1], 1234, {"model.gamma": chance.choice(TEXTS)}, first)
    for _ in range(3):
        writer.add({run.id: entries()})
    if status := chance.choice([None, "FINISHED", "KILLED"]):
        writer.set_status(run.id, status)
    return run


def rows_of(file, run):
    """From every table that mentions the run."""
    with closing(sqlite3.connect(file)) as database:
        database.execute("UPDATE runs SET end_time = end_time > start_time")
        lines = [line for line in database.iterdump() if run.id in line]
    return sorted(line.replace(run.id, "ID") for line in [*lines, run.artifact_uri])


def test_both_writers_leave_the_same_rows(place):
    client, file, experiment = place
    for seed in range(12):
        by_sql, by_client = (
            rows_of(file, write(writer, experiment, seed))
            for writer in (SqliteWriter(file), ClientWriter(client))
        )
        assert by_sql == by_client and len(by_sql) > 5


def test_no_run_is_made_in_a_deleted_experiment(place):
    client, file, experiment = place
    client.delete_experiment(experiment)
    with pytest.raises(StudyError, match="deleted while its study ran"):
        write(SqliteWriter(file), experiment, 0)
