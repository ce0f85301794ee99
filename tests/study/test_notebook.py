"""The manual's notebook, in a real kernel, whose cells' functions must reach Ray's workers."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).resolve().parents[2] / "docs" / "notebook.ipynb"
CHECKS = """
import os, time
from sklearn.metrics import brier_score_loss

assert list(frame.mass.iloc[test.row]) == list(test.mass)
assert np.isclose(brier_score_loss(test.target, test.prediction), result.best["test"]["brier"])
assert result.best["features"] == ["decay_length", "pt"] and result.best["test"]["auc"] > 0.8
assert later.predictions("test").equals(test)


def on_ray(target, prediction, weight, kernel=os.getpid()):
    if os.getpid() == kernel:  # which stands in while Ray starts, and must not finish the search
        time.sleep(0.03)
    return brier(target, prediction, weight) + 10 * (os.getpid() != kernel)


search = {"space": {"model.gamma": range(20)}}
spread = study | {"name": "spread", "search": search, "model": {"n_estimators": 5}}
objective = junoopt.Metric.of(on_ray, "minimise")
table = junoopt.run(spread, data=frame, features={"pt": pt}, objective=objective, workers=2).trials
assert set(table.state) == {"complete"}
assert (table["validation.on_ray"] > 10).any() or junoopt.machine.usable_cores() == 1
"""


def test_the_notebook_runs_and_shows_tables_and_a_figure(tmp_path):
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    notebook.cells.append(nbformat.v4.new_code_cell(CHECKS))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", ())]
    tables = [data["text/html"] for data in shown if "<table" in data.get("text/html", "")]
    assert "validation.brier" in tables[0] and "prediction" in tables[1]
    assert any("image/png" in data for data in shown)
