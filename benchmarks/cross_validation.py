"""From a ROOT file to a cross-applied friend tree, as whole commands, against TMVA.

    python -m benchmarks.cross_validation [EVENTS]

TMVA needs ROOT's `root` on PATH. Both sides use every core, the same features and the same folds.
"""

import json
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import uproot
from sklearn.metrics import roc_auc_score

from benchmarks.harness import report, row, seconds
from junoopt.machine import usable_cores

MACRO = Path(__file__).resolve().with_suffix(".C")
FOLDS, FEATURES = 5, 12
BDT = (
    "!H:!V:BoostType=Grad:NTrees=100:Shrinkage=0.3:MinNodeSize=1%:nCuts=100:"
    "UseBaggedBoost:BaggedSampleFraction=0.5"
)
DEPTHS = (3, 5)
"""Of five settings tried on 50,000 events, this at depth 3 was the quickest to reach the best AUC.
More events can bear deeper trees."""
STUDY = {
    "task": "classification",
    "data": {"source": "table", "train": "events.root", "target": "label"},
    "features": ["v*"],
    "model": {"cross_apply": {"folds": FOLDS, "by": "event"}},
}


def write_events(path: Path, events: int) -> np.ndarray:
    """Classes that differ in means, widths and correlations; some features have long tails."""
    random = np.random.default_rng(0)
    label = random.integers(0, 2, events, np.int32)
    values = random.normal(size=(FEATURES, events))
    values[:4] += label * np.array([[0.8], [0.5], [0.3], [0.2]])
    values[4:6] *= 1 + 0.4 * label
    values[6:8] += 0.5 * label * values[:2]
    values[::3] = np.exp(values[::3] / 2)
    columns = {f"v{number}": column.astype(np.float32) for number, column in enumerate(values)}
    # TMVA holds the key as a float32, so it stays below 2^24.
    columns |= {"event": random.permutation(events), "label": label}
    with uproot.recreate(path) as file:
        tree = file.mktree("events", {name: column.dtype for name, column in columns.items()})
        for start in range(0, events, 100_000):
            tree.extend({name: column[start:][:100_000] for name, column in columns.items()})
    return label


def measure(
    folder: Path, label: np.ndarray, output: str, *commands: list[str]
) -> tuple[float, float]:
    """The commands' seconds, and the AUC of the friend tree that they write."""
    run = partial(subprocess.run, cwd=folder, capture_output=True, check=True)
    taken = seconds(lambda: [run(command) for command in commands])
    with uproot.open({folder / output: "events"}) as tree:
        return taken, roc_auc_score(label, tree["prediction"].array(library="np"))


def main(events: int = 1_000_000) -> None:
    if not shutil.which("root"):
        print("Left out: this benchmark needs `root` on PATH.", file=sys.stderr)
        return
    work = f"{events:,} events to a cross-applied friend tree"
    with tempfile.TemporaryDirectory() as scratch:
        folder, junoopt = Path(scratch), [sys.executable, "-m", "junoopt"]
        label = write_events(folder / "events.root", events)
        (folder / "study.yaml").write_text(json.dumps(STUDY))
        train = [*junoopt, "run", "study.yaml"]
        apply = [*junoopt, "predict", "study", "events.root", "-o", "friend.root"]
        ours, auc = measure(folder, label, "friend.root", train, apply)
        for depth in DEPTHS:
            workers = min(FOLDS, usable_cores())
            macro = f'{MACRO}("events.root", {FOLDS}, {workers}, "{BDT}:MaxDepth={depth}")'
            theirs, their_auc = measure(
                folder, label, "tmva.root", ["root", "-l", "-b", "-q", macro]
            )
            peer = f"TMVA's `CrossValidation`, depth {depth}"
            report(work, peer, [ours], [theirs], target=2)
            cells = f"{auc:.4f}", f"{their_auc:.4f}", f"{auc - their_auc:+.4f}"
            row(f"{work}: AUC", peer, *cells, "no lower", auc >= their_auc)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
