"""What `check` and `show` print of an analysis with samples, classes, ranges and a spectator."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import junoopt
from junoopt.cli.results import show
from junoopt.cli.studies import check


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder, random, rows = tmp_path_factory.mktemp("terminal"), np.random.default_rng(0), 3000
    for place, name in enumerate(["signal", "feed", "sideband"]):
        mass = random.uniform(1, 2, rows) if name == "sideband" else random.normal(1.5, 0.05, rows)
        table = {"m": mass, "pt": random.uniform(0, 10, rows), "w": random.uniform(1, 2, rows)}
        table |= {"x1": random.normal(place, 1, rows), "x2": mass + random.normal(0, 0.05, rows)}
        pd.DataFrame(table).to_parquet(folder / f"{name}.parquet")
    samples = {
        "mc": {"files": "signal.parquet", "class": "signal", "weight": "w"},
        "feed": {"files": "feed.parquet", "class": "feed_down", "scale": 0.5},
        "data": {"files": "sideband.parquet", "class": "background", "select": "pt > 1"},
    }
    given = {
        "task": "classification",
        "data": {"source": "table", "samples": samples, "spectators": ["m"]},
        "features": ["x*"],
        "model": {"n_estimators": 10, "learning_rate": 0.5, "ranges": {"pt": [0, 5]}},
        "objective": "significance",
        "yields": {"signal": 100, "background": 1000},
    }
    (folder / "charm.yaml").write_text(json.dumps(given))
    return folder / "charm.yaml"


def cells(text, start):
    return re.split(r"\s{2,}", next(line for line in text.splitlines() if line.startswith(start)))


def test_check_lists_the_matches_and_each_samples_rows_and_weights(study, capsys):
    check([study], workspace=study.parent)
    text = capsys.readouterr().out
    assert '"x*" matches: x1, x2' in text
    kept = (pd.read_parquet(study.parent / "sideband.parquet").pt > 1).sum()
    assert cells(text, "data ")[1:5] == ["background", "3,000", f"{3000 - kept}", f"{kept:,}"]
    w = pd.read_parquet(study.parent / "signal.parquet").w
    assert cells(text, "mc ")[-2:] == [f"{w.sum():,.6g}", f"{w.sum() ** 2 / (w**2).sum():,.0f}"]


def test_show_has_the_confusion_matrix_the_cuts_and_the_sculpting(study, capsys):
    best = junoopt.run(study, workspace=study.parent, workers=1).best
    show("charm", workspace=study.parent)
    text = capsys.readouterr().out
    assert '"x*" matches: x1, x2' in text
    assert sum(map(float, cells(text, "feed_down ")[1:])) == pytest.approx(100, abs=0.2)
    for start, scores in zip(["0 to 5", "5 up"], best["ranges"], strict=True):
        point = scores["working_point"]
        efficiencies = [100 * point[f"{name}_efficiency"] for name in ("signal", "background")]
        shown = list(map(float, cells(text, start)[-4:]))
        assert shown == pytest.approx([point["signal"], point["background"], *efficiencies], 1e-3)
        assert f"score_signal >= {point['cut']:.6g}" in text
    assert "The score sculpts m" in text
