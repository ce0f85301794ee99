"""One driver for each study of a team's PostgreSQL, whichever machines they are on."""

import os
import socket
import threading
from hashlib import blake2b
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, text
from sqlalchemy.exc import DBAPIError

from junoopt.errors import StudyError
from junoopt.workspace import user_name

APPLICATION = 0x6A756E6F
"""The first half of our advisory locks' keys, which tells them from another program's."""
_HOLDERS = (
    "SELECT objid, application_name FROM pg_locks JOIN pg_stat_activity USING (pid) "
    f"WHERE locktype = 'advisory' AND granted AND classid = {APPLICATION} "
    "AND datname = current_database()"
)
# By default, a machine that vanishes would hold its study for two hours.
_KEEPALIVE = {"tcp_keepalives_idle": 60, "tcp_keepalives_interval": 10, "tcp_keepalives_count": 6}


class TeamLocks:
    """Advisory locks: the server frees one when its connection ends, however that happens."""

    def __init__(self, url: str) -> None:
        who = f"process {os.getpid()} of {user_name()} on {socket.gethostname()}"
        self._engine = create_engine(
            url,
            poolclass=NullPool,
            isolation_level="AUTOCOMMIT",
            connect_args={"connect_timeout": 5, "application_name": who},
        )
        self._held: dict[str, Connection] = {}
        self._one_at_a_time = threading.Lock()

    def acquire(self, study: str) -> None:
        connection = self._engine.connect()
        for name, value in _KEEPALIVE.items():
            _ask(connection, f"SET {name} = {value}")
        if not _ask(connection, f"SELECT pg_try_advisory_lock({APPLICATION}, {_key(study)})")[0][0]:
            connection.close()
            raise StudyError(f"{study} is being run by {self.holder(study) or 'someone else'}.")
        self._held[study] = connection

    def confirm(self, study: str) -> None:
        """Before a write. A lock that went with its connection is taken again, if it is free."""
        with self._one_at_a_time:
            if study in self._held:
                try:
                    _ask(self._held[study], "SELECT 1")
                except DBAPIError:
                    self._held[study].rollback()
                    self.acquire(study)

    def release(self, study: str) -> None:
        self._held.pop(study).close()

    def holder(self, study: str) -> str | None:
        with self._engine.connect() as connection:
            return dict(_ask(connection, _HOLDERS)).get(_key(study))


def _key(study: str) -> int:
    return int.from_bytes(blake2b(study.encode(), digest_size=4).digest()) >> 1


def _ask(connection: Connection, statement: str) -> list[Any]:
    answer = connection.execute(text(statement))
    return list(answer) if answer.returns_rows else []
