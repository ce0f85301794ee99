"""A study's model as a folder, without the cost of a workspace."""

from junoopt.data.cache import Cache
from junoopt.data.sources import load_dataset, prepare
from junoopt.io.parallel import in_turn
from junoopt.records import TrialRecord
from junoopt.spec.attachments import Attachments
from junoopt.spec.settings import resolve
from junoopt.tracking.model_folder import write_model_folder
from junoopt.trial.training import run_trial

QUICK = {"n_estimators": 25, "max_depth": 4, "learning_rate": 0.3}


def train(folder, table, features, *, data=None, model=None, functions=None, **sections):
    """Train on `table`, as events.parquet with the target y. Returns the folder and the dataset."""
    return train_table(
        folder,
        table,
        features,
        data,
        QUICK | (model or {}),
        Attachments(features=functions or {}),
        **sections,
    )


def train_table(folder, table, features, data, model, attachments=None, **sections):
    folder.mkdir(exist_ok=True)
    table.to_parquet(folder / "events.parquet")
    data = {"source": "table", "train": "events.parquet", "target": "y"} | (data or {})
    settings = {"data": data, "features": features, "model": model} | sections
    return train_study(folder, settings, attachments)


def train_study(folder, settings, attachments=None):
    study, cache = (
        resolve(settings, folder / "study.yaml", "", attachments),
        Cache(folder / "cache"),
    )
    prepare([study], cache, in_turn, lambda done, total: None)
    dataset = load_dataset(study, cache)
    outcome = run_trial(dataset, 1, {}, study, TrialRecord(0, "", "", {}, {}), None)
    write_model_folder(folder / "model", outcome.model_files, "0" * 32)
    return folder / "model", dataset
