"""`flat_in` against hep_ml's flatness loss, on candidates whose features know their mass.

hep_ml trades AUC for flatness by a coefficient. As its users do, this raises the coefficient until
the background is as flat as ours or gets no flatter, and compares there. Every step is printed.
Both train on one thread, and are timed by the processor time that they take.
python -m benchmarks.flatness [EVENTS]
"""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from hep_ml.gradientboosting import UGradientBoostingClassifier
from hep_ml.losses import BinFlatnessLossFunction
from hep_ml.metrics import BinBasedCvM
from sklearn.metrics import roc_auc_score

from benchmarks.harness import report, row
from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Job
from junoopt.learners.kinds.xgboost import XGBoost
from junoopt.learners.learning import fit
from junoopt.runtime.parts import predict_parts

FEATURES = ["p1", "p2", "angle", "length", "impact", "corrected_mass"]
COEFFICIENTS = (3, 10, 30, 100, 300)
PEAK, WIDTH = 1.869, 0.012
Score = Callable[[pd.DataFrame], np.ndarray]


class Judged(NamedTuple):
    seconds: float
    auc: float
    auc_in_peak: float
    """Against the background under the peak, which gains nothing from sculpting."""
    cvm: float
    """hep_ml's own measure of the background's unevenness."""


def make_candidates(events: int, seed: int) -> pd.DataFrame:
    """Two-body decays: the momenta and the angle give the mass, and two more features follow it."""
    random = np.random.default_rng(seed)
    signal = random.integers(2, size=events)
    falling = 1.7 - 0.3 * np.log1p(random.random(events) * np.expm1(-0.35 / 0.3))
    mass = np.where(signal, random.normal(PEAK, WIDTH, events), falling)
    p1, p2 = random.lognormal(0.15 * signal, 0.25, (2, events))
    columns = {
        "p1": p1,
        "p2": p2,
        "angle": mass / np.sqrt(p1 * p2),
        "length": mass * random.exponential(1 + 2 * signal),
        "impact": np.abs(random.normal(0, 1 + 1.5 * signal)),
        "corrected_mass": mass + random.exponential(np.where(signal, 0.05, 0.075)),
        "mass": mass,
    }
    return pd.DataFrame(columns, dtype=np.float32).assign(signal=signal)


def ours(train: pd.DataFrame, flat_in: str | None = "mass") -> Score:
    """On one thread, as hep_ml runs. Its validation events come out of the training events."""

    def columns(table: pd.DataFrame) -> dict[str, np.ndarray]:
        return {name: table[name].to_numpy() for name in [*FEATURES, "mass"]}

    events = Sample(columns(train), train.signal.to_numpy(float), np.ones(len(train)))
    cut = len(train) * 85 // 100
    job = Job("classification", FEATURES, events.take(slice(cut)), events.take(slice(cut, None)))
    parts = fit(XGBoost(flat_in=flat_in), job).parts
    return lambda table: predict_parts(parts, columns(table))


def theirs(train: pd.DataFrame, coefficient: float) -> Score:
    """A strong coefficient overshoots unless the steps shorten with it."""
    model = UGradientBoostingClassifier(
        BinFlatnessLossFunction(["mass"], uniform_label=0, n_bins=15, fl_coefficient=coefficient),
        n_estimators=300,
        learning_rate=min(0.15, 3 / coefficient),
        max_depth=5,
        min_samples_leaf=50,
        subsample=0.6,
        train_features=FEATURES,
        random_state=0,
    ).fit(train, train.signal)
    return lambda table: model.predict_proba(table)[:, 1]


def judged(name: str, train: Callable[[], Score], test: pd.DataFrame) -> Judged:
    start = time.process_time()
    model = train()
    seconds, score = time.process_time() - start, model(test)
    measure = BinBasedCvM(["mass"], uniform_label=0, n_bins=20).fit(test, test.signal)
    in_peak = (test.mass - PEAK).abs() < 2 * WIDTH
    result = Judged(
        seconds,
        roc_auc_score(test.signal, score),
        roc_auc_score(test.signal[in_peak], score[in_peak]),
        measure(test.signal, np.column_stack([1 - score, score]), None),
    )
    figures = ", ".join(f"{key} {value:.4g}" for key, value in result._asdict().items())
    print(f"{name}: {figures}", file=sys.stderr, flush=True)
    return result


def main(events: int = 100_000) -> None:
    train, test = make_candidates(events, 0), make_candidates(4 * events, 1)
    judged("without flat_in", lambda: ours(train, None), test)
    runs = [judged("flat_in", lambda: ours(train), test) for _ in range(3)]
    flattest = None
    for coefficient in COEFFICIENTS:
        name = f"hep_ml, fl_coefficient {coefficient}"
        result = judged(name, lambda strength=coefficient: theirs(train, strength), test)
        if flattest and result.cvm >= flattest[1].cvm:
            break
        flattest = name, result
        if result.cvm <= runs[0].cvm:
            break
    (peer, best), own, work = flattest, runs[0], f"flat in mass, {events:,} events"
    report(work, peer, [run.seconds for run in runs], [best.seconds], 10)
    cells = f"{own.cvm:.2e}", f"{best.cvm:.2e}", f"{own.cvm / best.cvm:.2g}x"
    row(f"{work}: Cramér-von Mises", peer, *cells, "no higher", own.cvm <= best.cvm)
    for label, mine, other in (
        ("test AUC", own.auc, best.auc),
        ("test AUC under the peak", own.auc_in_peak, best.auc_in_peak),
    ):
        cells = f"{mine:.4f}", f"{other:.4f}", f"{mine - other:+.4f}"
        row(f"{work}: {label}", peer, *cells, "no lower", mine >= other)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
