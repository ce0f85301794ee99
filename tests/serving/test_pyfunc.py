import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
import zipfile
from pathlib import Path

import numpy as np

WITHOUT_JUNOOPT = """
import json, sys
sys.modules["junoopt"] = None  # importing it now fails
sys.modules["xgboost"] = None
import mlflow.pyfunc, pandas
table = pandas.read_parquet(sys.argv[1])
models = [mlflow.pyfunc.load_model(folder) for folder in sys.argv[2:]]
other_types = table.astype({"x": "float32", "n": bool}).iloc[:, ::-1]
many = pandas.concat([table[["x", "y", "n"]]] * 5000, ignore_index=True)
assert not any(name.startswith("junoopt_") and name.endswith(".compiled") for name in sys.modules)
assert models[0].predict(table).tobytes() == models[0].predict(many)[:500].tobytes()
assert any(name.startswith("junoopt_") and name.endswith(".compiled") for name in sys.modules)
print(json.dumps([[model.predict(t).tolist() for t in (table, other_types)] for model in models]))
"""


def as_another_release(folder, copy):
    """The same model, with a runtime of another name that adds 1 to each prediction."""
    shutil.copytree(folder, copy)
    with (
        zipfile.ZipFile(folder / "code.zip") as old,
        zipfile.ZipFile(copy / "code.zip", "w") as new,
    ):
        for name in old.namelist():
            source = old.read(name).replace(b"predict(model_input)", b"predict(model_input) + 1")
            new.writestr(f"old_{name}", source)
    description = (copy / "MLmodel").read_text()
    (copy / "MLmodel").write_text(description.replace("junoopt_runtime", "old_junoopt_runtime"))
    return copy


def test_models_of_two_releases_predict_without_junoopt(models, table, tmp_path):
    table.to_parquet(tmp_path / "table.parquet")
    chosen = [models["relative"], models["lists"]]
    folders = [model.folder for model in chosen]
    folders.append(as_another_release(folders[0], tmp_path / "old"))
    command = [sys.executable, "-c", WITHOUT_JUNOOPT, tmp_path / "table.parquet", *folders]
    no_cache = os.environ | {"XDG_CACHE_HOME": os.devnull, "NUMBA_CACHE_DIR": ""}
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=no_cache)
    assert done.returncode == 0, done.stderr
    assert "mismatch" not in done.stderr
    *answers, older = json.loads(done.stdout)
    other_types = table.astype({"x": "float32", "n": bool})
    for model, (answer, other_answer) in zip(chosen, answers, strict=True):
        np.testing.assert_array_equal(answer, model.predictor.predict(table))
        np.testing.assert_array_equal(other_answer, model.predictor.predict(other_types))
    np.testing.assert_array_equal(older, np.add(answers[0], 1))


def test_mlflow_serves_the_model_on_loopback(models, table, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", models["plain"].folder]
    command += ["--env-manager", "local", "--host", "127.0.0.1", "--port", str(port)]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    server = subprocess.Popen(
        command, cwd=tmp_path, env=os.environ | {"PATH": path}, start_new_session=True
    )
    rows = table[["n", "y", "x"]].convert_dtypes()
    bodies = [
        {"dataframe_split": rows.to_dict("split", index=False)},
        {"dataframe_records": rows.to_dict("records")},
        {"inputs": rows.to_dict("list")},
    ]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        deadline = time.monotonic() + 180
        while not is_listening(port):
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        for body in bodies:
            url, header = (
                f"http://127.0.0.1:{port}/invocations",
                {"Content-Type": "application/json"},
            )
            with direct.open(
                urllib.request.Request(url, json.dumps(body).encode(), header)
            ) as reply:
                np.testing.assert_array_equal(
                    json.load(reply)["predictions"], models["plain"].expected
                )
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
