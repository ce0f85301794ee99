import os
from pathlib import Path

import pytest
from support import junoopt, write_events, write_study

import junoopt as _package  # noqa: F401  (turns MLflow's telemetry off before a test imports it)

STUDIES = Path(__file__).resolve().parents[1] / "studies"

# A developer's own settings must not send test runs to the team's servers.
for variable in ("MLFLOW_TRACKING_URI", "JUNOOPT_STORAGE", "JUNOOPT_WORKSPACE", "RAY_ADDRESS"):
    os.environ.pop(variable, None)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of published sample files, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the published sample files are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """A workspace with finished studies and their files. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("finished") / "a workspace"
    folder.mkdir()
    write_events(folder / "events.parquet")
    window = (STUDIES / "window.yaml").read_text()
    for old, new in {
        "200000": "3000",
        "30000": "1000",
        "10000": "100",
        "[75, 125, 175, 250, 500, 750, 1500]": "[75, 500, 750]",
    }.items():
        assert old in window
        window = window.replace(f": {old}", f": {new}")
    (folder / "window.yaml").write_text(window)
    space = {
        "model.max_depth": {"low": 1, "high": 6},
        "model.learning_rate": {"low": 0.003, "high": 0.5, "log": True},
    }
    files = [
        "window.yaml",
        write_study(folder, "greedy", search={"method": "greedy", "epsilon": 0.002}),
        write_study(folder, "tpe", search={"method": "tpe", "trials": 14, "space": space}),
        write_study(
            folder,
            "compare",
            data={"select": "d < 0.5"},
            search={
                "space": {"model.max_depth": [1, 3]},
                "compare": {"data.select": ["d < 0.5", "a > 0.5"]},
            },
        ),
        write_study(
            folder,
            "tree",
            task="classification",
            data={"target": "y > 5", "split": "even-odd"},
            model={"kind": "tree", "min_events": 30},
            search={"space": {"model.boost": [0, 10]}},
            yields={"signal": 100, "background": 1000},
            baseline="old",
        ),
    ]
    junoopt("run", *files, cwd=folder)
    return folder
