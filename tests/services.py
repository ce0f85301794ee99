"""The services of docker/compose.yaml as plain processes, with its commands and settings."""

import os
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import requests
from support import wait_until

from junoopt.spec.reading import read_mapping

DOCKER = Path(__file__).resolve().parents[1] / "docker"
SECRETS = ("POSTGRES_PASSWORD", "MLFLOW_PASSWORD", "MLFLOW_SECRET_KEY", "RAY_AUTH_TOKEN")


def postgres_programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).resolve().parent


def is_healthy():
    try:
        return requests.get("http://127.0.0.1:5000/health", timeout=5).ok
    except requests.RequestException:
        return False


def kill_tree(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


class Team(ExitStack):
    """Needs a network of its own: it uses the compose file's ports."""

    def __init__(self):
        super().__init__()
        self.secrets = {name: secrets.token_hex(16) for name in SECRETS}
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        self.folder.chmod(0o755)
        self._services = read_mapping(DOCKER / "compose.yaml")["services"]

    def environment(self, service):
        given = self._services[service]["environment"]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        own = {
            "ARTIFACTS": str(self.folder / "artifacts"),
            "PATH": path,
            "RAY_TMPDIR": str(self.folder),
        }
        return {key: self._filled(value) for key, value in given.items()} | own

    def start(self, service, *options, env=None):
        """Ray's nodes are waited for, since two that start at once on one machine collide."""
        log, ready = self.folder / "log", "Ray runtime started"
        log.touch()
        wanted = log.read_text().count(ready) + service.startswith("ray")
        command = [self._filled(word) for word in self._services[service]["command"]]
        process = self._spawn(
            [DOCKER / "service", *command, *options],
            env=os.environ | self.environment(service) | {"PYTHONUNBUFFERED": "1"} | (env or {}),
        )
        wait_until(lambda: log.read_text().count(ready) >= wanted or process.poll(), service)
        assert process.poll() is None, log.read_text()
        return process

    def start_postgres(self):
        programs, home = postgres_programs(), self.folder / "postgres"
        settings = self.environment("postgres")
        user, password = settings["POSTGRES_USER"], settings["POSTGRES_PASSWORD"]
        home.mkdir()
        (home / "password").write_text(password)
        shutil.chown(home, "nobody")
        options = {"user": "nobody", "cwd": home}  # it refuses to run as root
        login = ["-U", user, "-A", "scram-sha-256", "--pwfile", "password", "--no-sync"]
        subprocess.run([programs / "initdb", "data", *login], check=True, **options)
        self._spawn([programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-k", ""], **options)
        where = ["-h", "127.0.0.1", "-U", user, "-d", "postgres"]
        wait_until(lambda: not subprocess.call([programs / "pg_isready", *where]), "PostgreSQL")
        subprocess.run(
            [programs / "psql", *where, "-f", DOCKER / "databases.sql"],
            env=os.environ | {"PGPASSWORD": password},
            check=True,
        )

    def drop_locks(self):
        """End the connections that hold studies, as a network's fault would."""
        url = self.environment("ray-head")["JUNOOPT_STORAGE"].replace("+psycopg2", "")
        query = "SELECT pg_terminate_backend(pid, 5000) FROM pg_locks WHERE locktype = 'advisory'"
        subprocess.run([postgres_programs() / "psql", url, "-c", query], check=True)

    def _spawn(self, command, cwd=None, **options):
        log = self.enter_context((self.folder / "log").open("a"))
        process = psutil.Popen(command, stdout=log, stderr=log, cwd=cwd or self.folder, **options)
        self.callback(kill_tree, process)
        return process

    def _filled(self, text):
        def variable(match):
            return self.secrets.get(match[1], match[2])

        text = re.sub(r"\$\{(\w+):[-?]([^}]*)\}", variable, text)
        return re.sub(r"\b(postgres|mlflow|ray-head)(?=:\d)", "127.0.0.1", text)
