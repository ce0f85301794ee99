"""A study's model as a folder, without the cost of a workspace."""

from junoopt.data.cache import Cache
from junoopt.data.sources import load_dataset
from junoopt.records import TrialRecord
from junoopt.spec.settings import resolve
from junoopt.tracking.model_folder import write_model_folder
from junoopt.trial.training import run_trial

QUICK = {"n_estimators": 25, "max_depth": 4, "learning_rate": 0.3}


def train(folder, table, features, *, data=None, model=None, **sections):
    """Train on `table`, as events.parquet with the target y. Returns the folder and the dataset."""
    table.to_parquet(folder / "events.parquet")
    study = {
        "data": {"source": "table", "train": "events.parquet", "target": "y"} | (data or {}),
        "features": features,
        "model": QUICK | (model or {}),
    }
    study = resolve(study | sections, folder / "study.yaml")
    dataset = load_dataset(study, Cache(folder / "cache"))
    outcome = run_trial(dataset, 1, {}, study, TrialRecord(0, "", "", {}, {}), None)
    write_model_folder(folder / "model", outcome.model_files, "0" * 32)
    return folder / "model", dataset
