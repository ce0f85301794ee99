"""A table beyond memory gives what it gives within it."""

import numpy as np
import pytest
from support import dataset_in, run_in, write_events

from junoopt.data import memory, on_disk
from junoopt.data.dataset import ROLES
from junoopt.errors import InputError

ROWS = 6000
TABLE = {
    "train": "events-*.parquet",
    "target": "y",
    "weight": "1 + d",
    "spectators": ["e", "event"],
}
CLASSES = {"task": "classification", "data": TABLE | {"target": "y > 5"}}


@pytest.fixture
def shrink_memory(tmp_path, monkeypatch):
    for seed in range(6):
        table = write_events(file := tmp_path / f"events-{seed}.parquet", ROWS // 6, seed)
        event = (np.arange(len(table)) + seed * ROWS) // 2
        table.assign(event=event).to_parquet(file)

    def shrink(size=ROWS * memory.BYTES_WITH_DISK):
        for module in (memory, on_disk):
            monkeypatch.setattr(module, "usable_memory", lambda: size)

    return shrink


def test_the_same_events_go_to_disk(tmp_path, shrink_memory):
    study = {"data": TABLE, "features": ["a", "b", "log(c)"]}
    held = dataset_in(tmp_path, **study)
    shrink_memory()
    stored = dataset_in(tmp_path, **study)
    assert held.train.folder is None
    for role in ROLES:
        assert getattr(stored, role).folder
        np.testing.assert_equal(vars(getattr(stored, role)), vars(getattr(held, role)))
    assert stored.train.take(np.arange(10)).folder is None


@pytest.mark.parametrize(
    "study",
    [
        {"data": TABLE, "model": {"subsample": 0.8}},
        CLASSES | {"model": {"cross_apply": {"folds": 2, "by": "event"}}},
    ],
    ids=["regression", "cross-applied classes"],
)
def test_the_same_model_is_trained_from_disk(tmp_path, shrink_memory, study):
    study = study | {"features": list("abc"), "model": study["model"] | {"n_estimators": 20}}
    held = run_in(tmp_path, name="held", **study).summary["best"]
    shrink_memory()
    stored = run_in(tmp_path, name="stored", **study).summary["best"]
    score = "auc" if "task" in study else "rmse"
    assert stored["test"][score] == pytest.approx(held["test"][score], rel=0.02)
    assert (tmp_path / ".junoopt/cache/scratch").is_dir()


def test_what_cannot_work_from_disk_is_refused(tmp_path, shrink_memory):
    study = {"data": TABLE, "features": [f"a + {n} * b" for n in range(10)]}
    shrink_memory()
    with pytest.raises(InputError, match="`kind: xgboost` trains larger tables from disk"):
        dataset_in(tmp_path, **study, model={"kind": "lightgbm"})
    shrink_memory(ROWS * memory.BYTES_WITH_DISK // 2)
    with pytest.raises(InputError, match="with their inputs on disk"):
        dataset_in(tmp_path, **study)
