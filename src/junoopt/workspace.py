"""The folder that holds mlflow.db and, beside it, artifacts, search state and the cache."""

import fcntl
import getpass
import os
import socket
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote

from junoopt.errors import InputError, StudyError
from junoopt.io.atomic import atomic_write

if TYPE_CHECKING:
    from filelock import FileLock

FORMAT = 2
STATE_FOLDER = ".junoopt"
TRACKING_DATABASE = "mlflow.db"


class Workspace:
    """Every format can be read as it is. Only running a study upgrades it."""

    def __init__(self, folder: Path | str | None = None) -> None:
        given = Path(folder or os.environ.get("JUNOOPT_WORKSPACE") or ".")
        self.folder = Path(os.path.expanduser(given)).resolve()  # noqa: PTH111  (never raises)
        self.state = self.folder / STATE_FOLDER
        self.search_database = self.state / "search.db"
        self.artifacts = self.state / "artifacts"
        self.cache = self.state / "cache"
        self.predictions = self.state / "predictions"
        self.team_tracking = os.environ.get("MLFLOW_TRACKING_URI", "")
        self.team_storage = os.environ.get("JUNOOPT_STORAGE", "")
        self._format_file = self.state / "format"
        if self.exists and self._format not in map(str, range(1, FORMAT + 1)):
            raise InputError(
                f"{self.folder}: this workspace has format {self._format}, and this junoopt reads "
                f"up to format {FORMAT}. Upgrade junoopt, or use another --workspace."
            )

    def with_servers(self, tracking: str = "", storage: str = "") -> "Workspace":
        """With these in place of the environment's. Without any, it has only its own databases."""
        other = copy(self)
        other.team_tracking, other.team_storage = tracking, storage
        return other

    @property
    def exists(self) -> bool:
        return self._format_file.is_file()

    @property
    def tracking_database(self) -> Path:
        """It lies aside where the folder had an mlflow.db of the user's own."""
        aside = self.state / TRACKING_DATABASE
        return aside if aside.exists() else self.folder / TRACKING_DATABASE

    def create(self) -> None:
        """Call this before any write."""
        try:
            (self.state / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be a workspace: {error.strerror}.") from None
        if not self.is_writable:
            raise InputError(f"{self.folder}: is read-only. Copy it, or use another --workspace.")
        if not self.exists:
            (self.state / ".gitignore").write_text("*\n")
            self._write_format()

    @property
    def is_writable(self) -> bool:
        return all(os.access(folder, os.W_OK) for folder in (self.folder, self.state))

    def upgrade(self, migrate: Callable[[], None]) -> None:
        """The migration must be safe to repeat, since the format is raised only after it."""
        if self._format == str(FORMAT):
            return
        with self.lock("format"):
            if self._format == str(FORMAT):
                return
            self.refuse_while_running("The workspace must be upgraded")
            if self.search_database.exists():
                self.back_up(self.search_database, f"format-{self._format}")
            migrate()
            self._write_format()

    def back_up(self, database: Path, label: str) -> Path:
        """A backup that exists is kept: a migration may have been cut short since."""
        backup = self.state / "backups" / f"{database.stem}-{label}.db"
        if not backup.exists():
            backup.parent.mkdir(exist_ok=True)
            with atomic_write(backup) as draft:
                copy_database(database, draft)
        return backup

    def lock(self, name: str) -> "FileLock":
        """The system frees it when its holder ends, however that happens."""
        from filelock import FileLock

        return FileLock(self.state / "locks" / f"{quote(name, safe='')}.lock")

    def running_studies(self) -> list[str]:
        running = []
        for holder in (self.state / "locks").glob("study-*.holder"):
            # Not through FileLock, which needs to write.
            with suppress(FileNotFoundError), holder.with_suffix(".lock").open("rb") as lock:
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                except BlockingIOError:
                    running.append(unquote(holder.stem.removeprefix("study-")))
        return running

    def refuse_while_running(self, what: str) -> None:
        if running := self.running_studies():
            raise StudyError(
                f"{what}, but is in use by {', '.join(running)}. Try again afterwards."
            )

    @contextmanager
    def holding(self, study: str) -> Iterator[None]:
        """Be the only driver of this study."""
        lock = self.lock(f"study-{study}")
        holder = Path(lock.lock_file).with_suffix(".holder")
        try:
            lock.acquire(timeout=1)
        except TimeoutError:
            raise StudyError(f"{study} is being run by {holder.read_text()}.") from None
        try:
            holder.write_text(f"process {os.getpid()} of {user_name()} on {socket.gethostname()}")
            yield
        finally:
            lock.release()

    def refuse_mlflow_database(self, storage_url: str) -> None:
        """Optuna would add its tables to MLflow's, after which neither could open the database."""
        from sqlalchemy import NullPool, create_engine, inspect, make_url

        def identity(url: str) -> object:
            parsed = make_url(url)
            if parsed.get_backend_name() == "sqlite":
                return Path(parsed.database or "").resolve()
            return parsed.get_backend_name(), parsed.host, parsed.port, parsed.database

        own = identity(storage_url)
        taken: list[object] = [folder / TRACKING_DATABASE for folder in (self.folder, self.state)]
        if is_sql(self.team_tracking):
            taken.append(identity(self.team_tracking))
        is_shared = own in taken
        if not is_shared and (not isinstance(own, Path) or own.is_file()):
            options = {} if isinstance(own, Path) else {"connect_timeout": 5}
            engine = create_engine(storage_url, poolclass=NullPool, connect_args=options)
            is_shared = inspect(engine).has_table("registered_models")
        if is_shared:
            raise InputError(
                "JUNOOPT_STORAGE and MLflow cannot share one database. Give it one of its own."
            )

    @property
    def _format(self) -> str:
        return self._format_file.read_text(errors="replace").strip()

    def _write_format(self) -> None:
        with atomic_write(self._format_file) as draft:
            draft.write_text(f"{FORMAT}\n")


def sqlite_url(file: Path) -> str:
    """For SQLAlchemy, which takes a while to import and is asked only about unusual names."""
    if not {"%", "?"} & set(str(file)):
        return f"sqlite:///{file}"
    from sqlalchemy import URL, make_url

    url = URL.create("sqlite", database=str(file)).render_as_string()
    if make_url(url).database != str(file):
        raise InputError(f"{file.parent}: a '?' in a workspace's path needs SQLAlchemy 2.1.")
    return url


def is_sql(uri: str) -> bool:
    return uri.startswith(("sqlite", "postgresql", "mysql", "mssql")) and "://" in uri


def copy_database(source: Path, target: Path) -> None:
    """Whole, even while another process writes."""
    try:
        with closing(sqlite3.connect(source)) as old, closing(sqlite3.connect(target)) as new:
            old.execute("BEGIN")
            old.execute("SELECT 1 FROM sqlite_master")  # the copy would wait on a lock for ever
            old.backup(new)
    except sqlite3.Error as error:
        raise StudyError(f"{source}: cannot be copied: {error}.") from None


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"
