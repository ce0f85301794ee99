"""Where a trial's fits keep their progress, until the trial has ended."""

import shutil
from pathlib import Path

from junoopt import __version__
from junoopt.data.cache import hash_json
from junoopt.data.dataset import Dataset
from junoopt.spec import Study


def checkpoint_folder(dataset: Dataset, study: Study, features: list[str]) -> Path | None:
    """The same whenever this trial is run again, whatever its number."""
    key = [__version__, study.model_dump(mode="json"), features, dataset.files]
    return dataset.checkpoints and dataset.checkpoints / hash_json(key)


def drop_checkpoints(folder: Path | None) -> None:
    if folder:
        shutil.rmtree(folder, ignore_errors=True)
