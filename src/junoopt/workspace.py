"""The folder that holds mlflow.db and, beside it, artifacts, search state and the cache."""

import getpass
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from filelock import FileLock, Timeout

from junoopt.errors import InputError, StudyError
from junoopt.io.atomic import atomic_write

FORMAT = 1
STATE_FOLDER = ".junoopt"


class Workspace:
    def __init__(self, folder: Path | str | None = None) -> None:
        self.folder = Path(folder or os.environ.get("JUNOOPT_WORKSPACE") or ".").resolve()
        self.state = self.folder / STATE_FOLDER
        self.tracking_database = self.folder / "mlflow.db"
        self.search_database = self.state / "search.db"
        self.artifacts = self.state / "artifacts"
        self.cache = self.state / "cache"
        self._format_file = self.state / "format"
        if self.exists and (found := self._format_file.read_text().strip()) != str(FORMAT):
            raise InputError(
                f"{self.folder}: this workspace has format {found}, and this junoopt reads only "
                f"format {FORMAT}. Upgrade junoopt, or use another --workspace."
            )

    @property
    def exists(self) -> bool:
        return self._format_file.is_file()

    def create(self) -> None:
        if self.exists:
            return
        try:
            (self.state / "locks").mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be a workspace: {error.strerror}.") from None
        (self.state / ".gitignore").write_text("*\n")
        with atomic_write(self._format_file) as draft:
            draft.write_text(f"{FORMAT}\n")

    def lock(self, name: str) -> FileLock:
        """The system frees it when its holder ends, however that happens."""
        return FileLock(self.state / "locks" / f"{quote(name, safe='')}.lock")

    def running_studies(self) -> list[str]:
        running = []
        for holder in (self.state / "locks").glob("study-*.holder"):
            try:
                FileLock(holder.with_suffix(".lock")).acquire(blocking=False).lock.release()
            except Timeout:
                running.append(unquote(holder.stem.removeprefix("study-")))
        return running

    @contextmanager
    def holding(self, study: str) -> Iterator[None]:
        """Be the only driver of this study."""
        lock = self.lock(f"study-{study}")
        holder = Path(lock.lock_file).with_suffix(".holder")
        try:
            lock.acquire(timeout=1)
        except Timeout:
            raise StudyError(f"{study} is being run by {holder.read_text()}.") from None
        try:
            holder.write_text(f"process {os.getpid()} of {user_name()} on {socket.gethostname()}")
            yield
        finally:
            lock.release()


def user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return f"user {os.getuid()}"
