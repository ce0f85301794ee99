"""A study works, or ends with one clear line. It never hangs, and shows no traceback."""

import json
import os
import shutil
import site
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support import COMMAND, junoopt, write_events, write_study

import junoopt as package
from junoopt import machine
from junoopt.execution.ray_settings import private_instance

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
PARALLEL = pytest.mark.skipif(machine.usable_cores() < 2, reason="one core starts no Ray")
SOURCE = Path(package.__file__).parents[1]


@pytest.fixture
def grid(tmp_path):
    write_events(tmp_path / "events.parquet", rows=300)
    return write_study(tmp_path, "grid", search={"space": {"model.max_depth": [2, 3]}})


def python(script, cwd, executable=sys.executable, **options):
    done = subprocess.run(
        [executable, "-c", script], cwd=cwd, capture_output=True, text=True, timeout=300, **options
    )
    assert done.returncode == 0, done.stderr
    return done


@PARALLEL
def test_rays_workers_find_packages_and_files_in_the_users_home(tmp_path):
    version = "python{}.{}".format(*sys.version_info)
    (packages := tmp_path / ".local" / "lib" / version / "site-packages").mkdir(parents=True)
    (packages / "all.pth").write_text("\n".join([str(SOURCE), *site.getsitepackages()]))
    (tmp_path / "xgboost.py").write_text("raise SystemExit('a script of the user')")
    script = """if True:
        import os, pathlib, sys
        sys.path.remove("")  # as for the command
        from junoopt.execution.executors import Executors
        with Executors(None, 2, ["xgboost"]) as executors:
            executors.start_ray()
            ray = executors.current()
            assert ray.result(ray.submit(os.getpid)) != os.getpid()
            assert ray.result(ray.submit(os.getcwd)) == os.getcwd()
            print(ray.result(ray.submit(lambda: pathlib.Path.home())))
    """
    outside_venv = Path(sys.base_prefix, "bin", version)
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}
    assert python(script, tmp_path, outside_venv, env=env).stdout.strip() == str(tmp_path)


def test_the_object_store_fits_macos(tmp_path, monkeypatch):
    site.getuserbase()
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(machine, "usable_memory", lambda: 64 * 2**30)
    assert private_instance(8, [], tmp_path).options["object_store_memory"] <= 2 * 2**30


@PARALLEL
@pytest.mark.parametrize("limit", ["-u 100", "-v 4000000"])
def test_a_search_runs_without_ray_under_a_ulimit(grid, limit):
    command = ["bash", "-c", f'ulimit {limit} && exec "$@"', "bash", *COMMAND, "run", grid]
    done = subprocess.run(command, cwd=grid.parent, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert f"(ulimit {limit[:2]})" in done.stderr and "2 trials" in done.stdout


def test_usable_memory_knows_the_ulimit(tmp_path):
    script = """if True:
        import resource
        from junoopt.machine import usable_memory
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))
        print(usable_memory())
    """
    assert python(script, tmp_path).stdout == f"{10**9}\n"


@PARALLEL
def test_a_search_goes_on_when_ray_cannot_start(grid, tmp_path, monkeypatch, capsys):
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "ray.py").write_text("import os; os.abort()")
    monkeypatch.syspath_prepend(tmp_path / "broken")
    assert len(package.run(grid, workspace=tmp_path).trials) == 2
    assert "Ray cannot start" in capsys.readouterr().err


@PARALLEL
def test_a_search_goes_on_when_its_function_cannot_leave_the_process(grid, tmp_path, capsys):
    lock = threading.Lock()

    def worst(target, prediction, weight):
        with lock:
            return abs(target - prediction).max()

    result = package.run(grid, objective=package.Metric.of(worst, "minimise"), workspace=tmp_path)
    assert list(result.trials.state) == ["complete"] * 2
    assert "cannot be sent" in capsys.readouterr().err


def test_a_read_only_workspace_and_install_can_be_read(finished, tmp_path):
    if not shutil.which("unshare") or subprocess.call(["unshare", "--mount", "true"]):
        pytest.skip("needs root, to mount folders read-only")
    moved = shutil.copytree(finished, tmp_path / "frozen" / "workspace")
    ignored = shutil.ignore_patterns("*.nb[ic]")
    shutil.copytree(SOURCE / "junoopt", tmp_path / "frozen" / "junoopt", ignore=ignored)
    script = """
        set -e; mount --bind frozen frozen; mount -o remount,bind,ro frozen
        "$@" show greedy --json
        "$@" predict greedy frozen/workspace/events.parquet -o out.csv >&2
        "$@" run frozen/workspace/greedy.yaml --fresh || echo $? >status
    """
    frozen = str(tmp_path / "frozen")
    env = {key: value for key, value in os.environ.items() if "CACHE" not in key}
    env |= {"HOME": frozen, "PYTHONPATH": frozen, "JUNOOPT_WORKSPACE": str(moved)}
    done = subprocess.run(
        ["unshare", "--mount", "sh", "-c", script, "sh", *COMMAND],
        cwd=tmp_path,
        env=env,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    assert json.loads(done.stdout)["state"] == "finished"
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3001
    assert (tmp_path / "status").read_text() == "2\n" and "read-only" in done.stderr.lower()


def test_a_held_database_keeps_no_reader_waiting(finished, tmp_path):
    moved = shutil.copytree(finished, tmp_path / "workspace")
    with closing(sqlite3.connect(moved / "mlflow.db")) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        assert "finished" in junoopt("show", "greedy", cwd=moved).stdout
        assert "finished already" in junoopt("run", "greedy.yaml", cwd=moved).stderr
        events = write_events(tmp_path / "new.parquet", seed=5)
        assert (package.load_model("greedy", moved).predict(events) - events.y).std() < 0.3


def test_an_error_spells_out_escape_codes(tmp_path):
    said = junoopt("show", "a\x1b]0;title\x07\x9b", cwd=tmp_path, status=2).stderr
    assert r"a\x1b]0;title\x07\x9b" in said


def test_a_failed_screening_does_not_end_the_study(tmp_path, monkeypatch, capsys):
    def fail(*_):
        raise MemoryError

    monkeypatch.setattr("junoopt.trial.training.run_screen", fail)
    write_events(tmp_path / "events.parquet", rows=1000)
    search = {"method": "greedy", "epsilon": 0.1, "screen": True}
    result = package.run(write_study(tmp_path, "s", search=search), workspace=tmp_path, workers=1)
    assert result.best["features"][:2] == ["a", "b"]
    assert "Screening failed" in capsys.readouterr().err


def test_a_proxys_refusal_is_not_waited_out(grid, tmp_path, monkeypatch, capsys):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            is_refused = "get-by-name" in self.path
            self.send_response(413 if is_refused else 200)
            self.end_headers()
            self.wfile.write(b"<html>Too large</html>" if is_refused else b"{}")

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Proxy) as server:
        threading.Thread(target=server.serve_forever).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        try:
            with pytest.raises(package.StudyError, match="413"):
                package.run(grid, workspace=tmp_path, workers=1)
        finally:
            server.shutdown()
    assert "does not answer" not in capsys.readouterr().err
