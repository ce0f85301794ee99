"""One tree on 750,000 events and 70 variables, half for training, against scikit-learn's."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from benchmarks.harness import peak_megabytes, report, row, seconds
from benchmarks.running import run_from_nothing
from junoopt.data.dataset import Sample
from junoopt.io.writers import write_table
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.tree import GlastTree
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts

PEER = "DecisionTreeClassifier"
STUDY = """
task: classification
data: {source: table, train: events.root, target: good, split: even-odd, validation_fraction: 0.01}
features: ["v*"]
model: {kind: tree, min_events: 100}
"""


def make_events(events: int, variables: int = 70) -> Sample:
    """Like a merit tuple: correlated variables, some long-tailed, whole or mostly zero."""
    random = np.random.default_rng(0)
    causes = random.standard_normal((8, events), np.float32)
    shapes = [np.positive, np.exp, np.positive, partial(np.maximum, 0), np.sinh, np.rint, np.tanh]
    inputs = {}
    for number in range(variables):
        noise = random.uniform(0.3, 2) * random.standard_normal(events, np.float32)
        inputs[f"v{number}"] = shapes[number % 7](causes[number % 8] + noise)
    odds = 2 * causes[0] + causes[1] * causes[2] + 2 * np.sin(2 * causes[3]) + causes[4] ** 2 - 1
    return Sample(inputs, (odds > random.logistic(size=events)).astype(float), np.ones(events))


def time_and_auc(folder: Path, study: dict | Path, *options: str) -> tuple[float, float]:
    """A whole command's seconds, and its best trial's test AUC."""
    taken, (result,) = run_from_nothing(folder, study, options=options)
    return taken, result["best"]["test"]["auc"]


def main(events: int = 750_000) -> None:
    everything = make_events(events)
    train, test = (everything.take(np.arange(first, events, 2)) for first in (0, 1))
    work = f"one tree, {len(train):,} x {len(train.inputs)}"
    job = Job("classification", list(train.inputs), train, train.take(slice(len(train) // 100)))
    fit_once = partial(fit, GlastTree(), job)
    auc = roc_auc_score(test.target, predict_parts(fit_once().parts, test.inputs))
    ours = [seconds(fit_once) for _ in range(3)]

    # scikit-learn takes minutes, so it runs once. It reads a column at a time.
    peer = DecisionTreeClassifier(min_samples_leaf=100, random_state=0)
    theirs = seconds(partial(peer.fit, np.array([*train.inputs.values()]).T, train.target))
    scores = peer.predict_proba(np.array([*test.inputs.values()]).T)[:, 1]
    peer_auc = roc_auc_score(test.target, scores)

    def report_auc(work: str, auc: float) -> None:
        cells = f"{auc:.4f}", f"{peer_auc:.4f}", f"{auc - peer_auc:+.4f}"
        row(f"{work}: test AUC", PEER, *cells, "-0.003", auc >= peer_auc - 0.003)

    report(f"{work}: binning and fit", PEER, ours, [theirs], 15)
    report_auc(work, auc)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_table(folder / "events.root", [everything.inputs | {"good": everything.target}])
        study = folder / "tree.yaml"
        study.write_text(STUDY)
        command = [sys.executable, "-m", "junoopt", "run", study]
        peak = peak_megabytes(command, cwd=folder, stdout=subprocess.DEVNULL)
        runs = [time_and_auc(folder, study) for _ in range(2)]
    work = "the same as a whole `junoopt run`, from a ROOT file"
    report(work, f"{PEER}, its fit alone", [taken for taken, _ in runs], [theirs], 2)
    report_auc(work, runs[0][1])
    row(f"{work}: peak memory", "", f"{peak:.0f} MB", "", "", "2 GB", peak < 2000)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
