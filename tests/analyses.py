"""Small studies with samples, several classes, ranges, spectators and an awkward target."""

import numpy as np
import pandas as pd
from support import write_study

import junoopt

CLASSES = {"prompt": (2, 0), "feed_down": (1, 2), "background": (0, 0)}


def run_analyses(folder):
    random, rows = np.random.default_rng(0), 12_000
    origin = random.integers(3, size=rows)
    table = pd.DataFrame(
        np.array(list(CLASSES.values()))[origin] + random.normal(size=(rows, 2)), columns=["a", "b"]
    )
    table["m"], table["pt"] = random.uniform(1.7, 2.0, rows), 1 + random.exponential(3, rows)
    table["a"] += 5 * (table.m - 1.85)  # so the score sculpts the mass
    table["origin"], table["w"] = origin, random.uniform(0.5, 1.5, rows)
    table["shift"] = 1e-5 * (table.a + table.b + random.normal(0, 0.3, rows))
    table.to_parquet(folder / "events.parquet")
    samples = {
        name: {"files": "events.parquet", "class": name, "select": f"origin == {number}"}
        for number, name in enumerate(CLASSES)
    }
    samples["background"] |= {"weight": "w", "scale": 2}
    charm = {"train": None, "target": None, "samples": samples, "select": "pt > 2"}
    files = [
        write_study(
            folder,
            "charm",
            task="classification",
            data=charm | {"spectators": ["m", "pt"]},
            features=["a", "b"],
            model={"n_estimators": 20, "learning_rate": 0.3, "ranges": {"pt": [2, 4]}},
            yields={"prompt": 300, "feed_down": 50, "background": 5000},
            objective="significance",
        ),
        write_study(
            folder,
            "signed",
            data={"target": "shift", "spectators": ["pt", "m / pt"]},
            features=["a", "b"],
            search={"compare": {"model.max_depth": [1, 3]}},
            stress={"columns.a": ["a * 1.1", "a - 0.2"]},
        ),
        write_study(
            folder,
            "intervals",
            data={"target": "shift"},
            features=["a", "b"],
            model={"n_estimators": 5, "quantiles": [0.16, 0.84]},
        ),
    ]
    for file in files:
        junoopt.run(file, workspace=folder, workers=1)
