"""Files at addresses, on servers that these tests start on loopback."""

import base64
import os
import pickle
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import traceback
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from support import wait_until

import junoopt
from junoopt.errors import InputError
from junoopt.io import remote
from junoopt.io.fingerprint import content_digest, signature
from junoopt.io.formats import open_table
from junoopt.io.paths import expand
from junoopt.io.writers import write_table

COLUMNS = {f"x{at}": row for at, row in enumerate(np.random.default_rng(0).random((20, 20_000)))}
BY_COLUMN = ["a.root", "a.parquet", "a.feather", "a.h5", "a.npz"]
SECRET = "s3cr3t"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    for name in ("a.root", "a.parquet", "a.csv.gz"):
        write_table(folder / name, [COLUMNS])
    pd.DataFrame(COLUMNS).to_feather(folder / "a.feather")
    np.savez(folder / "a.npz", **COLUMNS)
    with h5py.File(folder / "a.h5", "w") as file:
        file.update(COLUMNS)
    (folder / "cut.root").write_bytes((folder / "a.root").read_bytes()[:100_000])
    shutil.copy(folder / "a.root", folder / "ab.root")
    return folder


class Plain(SimpleHTTPRequestHandler):
    """Python's own server sends only whole files."""

    def log_message(self, *_):
        pass


class Ranges(Plain):
    def do_GET(self):
        file = Path(self.translate_path(self.path))
        if not (asked := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))):
            self.server.sent += file.stat().st_size if file.is_file() else 0
            return super().do_GET()
        part = file.read_bytes()[int(asked[1]) : int(asked[2]) + 1]
        self.server.sent += len(part)
        self.send_response(206)
        self.send_header("Content-Length", len(part))
        self.end_headers()
        self.wfile.write(part)


class Guarded(Ranges):
    def parse_request(self):
        super().parse_request()
        login = "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()
        if self.path.endswith(f"?authz=a:{SECRET}") or self.headers["Authorization"] == login:
            return True
        self.send_error(403)


@contextmanager
def serving(handler, folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(handler, directory=folder)) as server:
        server.sent, server.host = 0, f"127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # a client may hang up
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


def assert_reads(pattern):
    locations = pickle.loads(pickle.dumps(expand([pattern], Path(), [])))
    for location in locations:
        with open_table(location) as table:
            found = np.concatenate([chunk["x7"] for chunk in table.chunks(["x7"], 7000)])
        np.testing.assert_array_equal(found, COLUMNS["x7"])
    return locations


@pytest.mark.parametrize("name", BY_COLUMN)
def test_only_a_small_part_is_fetched_for_one_column(folder, name):
    with serving(Ranges, folder) as server:
        [location] = assert_reads(f"http://{server.host}/{name}")
        content_digest(location)
        assert signature(location).size == (folder / name).stat().st_size
        assert server.sent < signature(location).size / 4


@pytest.mark.parametrize("handler", [Plain, Ranges])
@pytest.mark.parametrize("name", ["a.root:events", "a*.root", "a.parquet", "a.csv.gz"])
def test_any_server_will_do(folder, handler, name):
    with serving(handler, folder) as server:
        assert len(assert_reads(f"http://{server.host}/{name}")) == 1 + ("*" in name)


@pytest.mark.parametrize("handler", [Plain, Ranges])
def test_a_change_on_the_server_shows(tmp_path, handler):
    with serving(handler, tmp_path) as server:
        seen = set()
        for value in (1, 2):
            write_table(tmp_path / "a.root", [{"x": np.array([value])}])
            os.utime(tmp_path / "a.root", (value, value))
            [location] = expand([f"http://{server.host}/a.root"], Path())
            seen |= {signature(location), content_digest(location)}
            assert next(open_table(location).chunks(["x"]))["x"] == value
        assert len(seen) == 4


@pytest.mark.parametrize("form", ["http://me:{2}@{0}/{1}", "http://{0}/{1}?authz=a:{2}"])
def test_secrets_reach_the_server_and_no_message(folder, form):
    with serving(Guarded, folder) as server:
        [location] = assert_reads(form.format(server.host, "a.root:events", SECRET))
        assert str(location) == f"http://{server.host}/a.root:events"
        assert SECRET not in repr(location)
        for name, secret, cause in [
            ("a.root", f"{SECRET}x", "answered 403"),
            ("b.root", SECRET, "answered 404"),
            ("cut.root", SECRET, "truncated|cannot be read"),
            ("a.root:jets", SECRET, "has no tree 'jets'"),
        ]:
            with pytest.raises(InputError, match=cause) as raised:
                assert_reads(form.format(server.host, name, secret))
            assert SECRET not in "".join(traceback.format_exception(raised.value))
    with pytest.raises(InputError, match="Cannot connect") as raised:
        assert_reads(form.format(server.host, "a.root", SECRET))
    assert SECRET not in str(raised.value)


def test_a_silent_server_is_given_up(monkeypatch):
    monkeypatch.setattr(remote, "SILENCE_SECONDS", 0.1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}/a.root"
        with pytest.raises(InputError, match="does not answer"):
            assert_reads(address)


def test_a_protocol_that_cannot_be_used_is_named(monkeypatch):
    monkeypatch.setitem(remote.PACKAGES, "root", "not_installed")
    with pytest.raises(InputError, match=r"pip install not-installed$"):
        expand(["root://127.0.0.1//a.root"], Path())
    with pytest.raises(InputError, match="only addresses that start with https://"):
        expand(["ftp://127.0.0.1/a.root"], Path())


def test_xrootd(folder):
    pytest.importorskip("fsspec_xrootd")
    beside_root = Path(os.environ.get("JUNOOPT_TEST_ROOT", "")).parent / "xrootd"
    program = shutil.which("xrootd") or shutil.which(beside_root)
    if not program or len(socket.if_nameindex()) > 1:
        pytest.skip("needs xrootd and, as that listens everywhere, a network with only loopback")
    with tempfile.TemporaryDirectory() as served, socket.socket() as probe:
        shutil.copytree(folder, served, dirs_exist_ok=True)
        Path(served).chmod(0o777)
        user = ["-R", "nobody"] * (os.getuid() == 0)  # it will not run as root
        server = subprocess.Popen([program, *user, "-p", "21094", "-a", served, served], cwd=served)
        try:
            wait_until(lambda: not probe.connect_ex(("127.0.0.1", 21094)), "xrootd", 30)
            base = f"root://127.0.0.1:21094/{served}"
            for name in (*BY_COLUMN, "a.csv.gz", f"a.root:events?authz={SECRET}"):
                [location] = assert_reads(f"{base}/{name}")
                assert signature(location).size == (folder / location.path.name).stat().st_size
            assert len(assert_reads(f"{base}/a*.root")) == 2
            with pytest.raises(InputError, match=r"b\.root: .*[nN]o such file") as raised:
                assert_reads(f"{base}/b.root?authz={SECRET}")
            assert SECRET not in str(raised.value)
        finally:
            server.kill()
            server.wait()


def test_a_study_runs_from_an_address_and_records_no_secret(folder, tmp_path):
    with serving(Guarded, folder) as server:
        address = f"http://me:{SECRET}@{server.host}/a.root?authz=a:{SECRET}"
        data = {"source": "table", "train": address, "target": "1 + x0 + x2"}
        study = {
            "name": "far",
            "data": data,
            "features": ["x0", "x1"],
            "model": {"n_estimators": 3},
        }
        result = junoopt.run(study, workspace=tmp_path, workers=1)
        assert len(result.predictions("test")) == 4000
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert files and [file for file in files if SECRET.encode() in file.read_bytes()] == []
