"""Whole commands for the benchmarks of studies, and the events that they share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

from junoopt.data import sources
from junoopt.data.cache import Cache
from junoopt.data.dataset import Dataset
from junoopt.io.parallel import in_threads
from junoopt.spec import Study
from junoopt.spec.settings import resolve

ROOT = Path(__file__).resolve().parents[1]


def timed(module: str, *arguments: object, cwd: Path) -> tuple[float, str]:
    """Seconds and stdout of `python -m module`."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT), *sys.path])}
    start = time.perf_counter()
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return time.perf_counter() - start, done.stdout


def run_from_nothing(
    folder: Path, *studies: dict | Path, options: tuple = ()
) -> tuple[float, list[dict]]:
    """Seconds and results of one `junoopt run` in a new workspace."""
    files = [write_study(folder, each) if isinstance(each, dict) else each for each in studies]
    with tempfile.TemporaryDirectory() as workspace:
        arguments = ("run", *files, "--json", "--workspace", workspace, *options)
        seconds, printed = timed("junoopt", *arguments, cwd=folder)
    return seconds, [json.loads(line) for line in printed.splitlines()]


def write_study(folder: Path, study: dict) -> Path:
    file = folder / f"{study.setdefault('name', 'study')}.yaml"
    file.write_text(json.dumps(study))
    return file


def dataset_of(study: Study, cache: Path) -> Dataset:
    sources.prepare([study], Cache(cache), in_threads(), lambda done, total: None)
    return sources.load_dataset(study, Cache(cache))


def as_table(dataset: Dataset, role: str) -> pd.DataFrame:
    sample = getattr(dataset, role)
    features = {name: sample.inputs[name] for name in dataset.features}
    return pd.DataFrame(features | {"true_energy": sample.target})


def simulated_table(folder: Path, events: int, features: object = "paper") -> dict:
    """Write simulated features to events.parquet, and return a study of that table."""
    data = {"train_events": events, "validation_events": 20, "test_events": 2}
    study = resolve(
        {"data": data | {"fiducial_radius_m": None}, "features": features}, folder / "study.yaml"
    )
    dataset = dataset_of(study, folder / "cache")
    as_table(dataset, "train").to_parquet(folder / "events.parquet")
    data = {"source": "table", "train": "events.parquet", "target": "true_energy"}
    return {"data": data, "features": dataset.features}


def write_splits(folder: Path, study: dict) -> None:
    """The study's own training, validation and test events, for a peer."""
    dataset = dataset_of(resolve(study, folder / "study.yaml"), folder / "cache")
    for role in ("train", "validation", "test"):
        as_table(dataset, role).to_parquet(folder / f"{role}.parquet")
