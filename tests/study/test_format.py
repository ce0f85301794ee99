"""A workspace of each format must open, whole, for good. Never regenerate the samples."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from support import junoopt, summaries


@pytest.mark.parametrize("number", [1, 2])
def test_a_workspace_of_each_format_opens_whole(tmp_path, number):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{number}.tar.xz"), tmp_path)
    stored = json.loads((tmp_path / "result.json").read_text())
    junoopt("predict", "stored", "events.parquet", "-o", "now.csv", cwd=tmp_path)
    now, then = (pd.read_csv(tmp_path / name) for name in ("now.csv", "predictions.csv"))
    pd.testing.assert_frame_equal(now, then)
    junoopt("report", "stored", cwd=tmp_path)
    again = summaries("run", "stored.yaml", cwd=tmp_path)["stored"]
    assert (again["round"], again["model_version"]) == (1, stored["model_version"])
    for trial, stored_trial in zip(again["trials"], stored["trials"], strict=True):
        assert trial.items() >= stored_trial.items()
