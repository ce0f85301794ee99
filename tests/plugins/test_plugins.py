"""Each interface can be met from outside the package, in one short file."""

import ast
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import junoopt, summaries, write_events, write_study

import junoopt as package

OUTSIDE = Path(__file__).with_name("outside")
SOURCE = Path(package.__file__).parent


@pytest.fixture
def installed(tmp_path):
    """The environment of a user who has installed a package of these modules."""
    record = tmp_path / "site" / "outside-1.0.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: outside\nVersion: 1.0\n")
    entries = "".join(f"{file.stem} = {file.stem}\n" for file in OUTSIDE.glob("*.py"))
    (record / "entry_points.txt").write_text(f"[junoopt.plugins]\n{entries}")
    paths = [str(record.parent), str(OUTSIDE), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, paths))}


def test_a_learner_and_a_metric_are_searched_wrapped_and_registered(tmp_path, installed):
    table = write_events(tmp_path / "events.parquet")
    model = {"kind": "stump", "ranges": {"b": [0, 0.5]}, "top_features": 1}
    search = {"space": {"model.quantile": [0.1, 0.5]}}
    write_study(tmp_path, "own", model=model, search=search, objective="worst_error")
    best = summaries("run", "own.yaml", cwd=tmp_path, env=installed)["own"]["best"]
    assert (best["params"], best["features"]) == ({"model.quantile": 0.5}, ["a"])
    assert best["test"]["worst_error"] > best["test"]["rmse"]
    # Neither the model nor the record needs the package.
    prediction = package.load_model("own", tmp_path).predict(table)
    means = table.groupby([table.a < 0.5, table.b < 0.5]).y.transform("mean")
    assert len(set(prediction)) == 4 and np.median(np.abs(prediction - means)) < 0.1
    assert "worst_error" in junoopt("show", "own", cwd=tmp_path).stdout


def test_a_feature_set_is_calibrated_on_training_hits_and_travels_with_the_model(
    tmp_path, installed
):
    code = """
import junoopt, light, numpy as np
from junoopt.juno.hit_outputs import write_simulation
from junoopt.juno.samples import EventSample
from pathlib import Path
write_simulation(Path("hits.root"), 200, EventSample(0, "file"), "none", lambda *_: None)
study = {"data": {"source": "hits", "train": "hits.root"}, "features": "light"}
result = junoopt.run(study, workers=1)
rows = result.predictions("test")
assert rows.row.min() >= 30 and result.predictions("validation").row.min() >= 30
assert 1400 < result.model.predictor.hit_settings["calibration"] < 1600
np.testing.assert_array_equal(result.model.predict_hits("hits.root")[rows.row], rows.prediction)
print(result.best["test"]["mape"])
"""
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=tmp_path,
        env=os.environ | installed,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) < 12


def test_a_source_brings_its_own_keys(tmp_path, installed):
    (tmp_path / "own.yaml").write_text(
        "data: {source: circle, radius: 3, target: r}\nfeatures: [x, y]"
    )
    best = summaries("run", "own.yaml", cwd=tmp_path, env=installed)["own"]["best"]
    assert best["events"] == {"train": 500, "validation": 500, "test": 500}
    assert best["test"]["rmse"] < 0.5


def test_the_manual_shows_the_learner_that_is_tested():
    page = (OUTSIDE.parents[2] / "docs" / "architecture.md").read_text()
    assert (OUTSIDE / "stump.py").read_text().partition('"""\n\n')[2] in page


@pytest.mark.parametrize(
    "folder", ["spec", "data", "metrics", "tasks", "learners", "trial", "runtime", "search", "io"]
)
def test_the_generic_code_names_nothing_of_juno(folder):
    words = re.compile(r"nHits|AccumCharge|true_r\b|true_energy|window_ns|JunoData|a_tilde")
    for file in (SOURCE / folder).rglob("*.py"):
        if file.stem == "format_1":  # it describes what an earlier release stored
            continue
        tree = ast.parse(file.read_text())
        for node in ast.walk(tree):
            if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
                node.value.value = ""  # a docstring may give an example
        assert not words.findall(ast.unparse(tree)), file
