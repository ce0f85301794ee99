"""Five problems for the searches, as plain tables that every side reads alike."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score, root_mean_squared_error

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
MAGIC_COLUMNS = "fLength fWidth fSize fConc fConc1 fAsym fM3Long fM3Trans fAlpha fDist class"


@dataclass(frozen=True)
class Problem:
    task: str
    table: Callable[[Path, Path], pd.DataFrame]
    """From a folder to work in and the folder of published files: the features, and `target`."""
    test_rows: int

    def write(self, folder: Path, data: Path, seed: int) -> None:
        """train.parquet, which each side splits as it likes, and the held-out test.parquet."""
        table = self.table(folder, data).sample(frac=1, random_state=seed)
        table[: self.test_rows].to_parquet(folder / "test.parquet", index=False)
        table[self.test_rows :].to_parquet(folder / "train.parquet", index=False)


def score(task: str, target: np.ndarray, prediction: np.ndarray) -> float:
    measure = root_mean_squared_error if task == "regression" else roc_auc_score
    return float(measure(target, prediction))


def _juno(target: str) -> Callable[[Path, Path], pd.DataFrame]:
    def table(folder: Path, data: Path) -> pd.DataFrame:
        from benchmarks.running import as_table, dataset_of
        from junoopt.spec.settings import resolve

        if not (file := folder / "juno.parquet").exists():
            sizes = {"train_events": 275_000, "validation_events": 20, "test_events": 2}
            study = resolve({"data": sizes | {"spectators": ["true_r"]}}, folder / "study.yaml")
            dataset = dataset_of(study, folder / "cache")
            events = as_table(dataset, "train").assign(true_r=dataset.train.spectators["true_r"])
            events[:250_000].to_parquet(file)
        events = pd.read_parquet(file)
        return events.drop(columns=["true_energy", "true_r"]).assign(target=events[target])

    return table


def _magic(folder: Path, data: Path) -> pd.DataFrame:
    table = pd.read_csv(data / "magic" / "magic04.data", names=MAGIC_COLUMNS.split())
    table = table.drop_duplicates()
    return table.drop(columns="class").assign(target=(table["class"] == "g").astype(int))


def _higgs(folder: Path, data: Path) -> pd.DataFrame:
    import uproot

    with uproot.open(data / "higgs" / "Higgs_data.root") as file:
        trees = [file[tree].arrays(library="np") for tree in ("bkg_tree", "sig_tree")]
    return pd.concat(pd.DataFrame(tree).assign(target=label) for label, tree in enumerate(trees))


def _synthetic(folder: Path, data: Path) -> pd.DataFrame:
    from sklearn.datasets import make_classification

    features, target = make_classification(
        600_000, 30, n_informative=15, n_clusters_per_class=16, flip_y=0.05, random_state=0
    )
    return pd.DataFrame(features.astype(np.float32)).add_prefix("x").assign(target=target)


PROBLEMS = {
    "energy": Problem("regression", _juno("true_energy"), 50_000),
    "radius": Problem("regression", _juno("true_r"), 50_000),
    "synthetic": Problem("classification", _synthetic, 100_000),
    "magic": Problem("classification", _magic, 5000),
    "higgs": Problem("classification", _higgs, 5000),
}
