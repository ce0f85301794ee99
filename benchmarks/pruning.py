"""What pruning saves, and what it costs in score: whole curves, replayed as searches.

python -m benchmarks.pruning
"""

import tempfile
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.running import ROOT, dataset_of
from junoopt.learners.pruning import is_hopeless
from junoopt.plugins import METRICS
from junoopt.records import TrialRecord
from junoopt.search.objective import facts_of
from junoopt.search.sampled import threshold_margin
from junoopt.spec.reading import read_mapping
from junoopt.spec.settings import resolve
from junoopt.trial.training import run_trial

MAGIC = ROOT.parent / "shared" / "data" / "magic" / "magic04.data"
FEATURES = ["nHits", "nPMTs", "R_cc", "R_cht", "z_cc", "ht_mean", "ht_2p", "ht_20p", "ht_75p"]
FITS, SEARCHES, TRIALS = 60, 200, 30


def studies() -> dict[str, tuple[dict, tuple[str, ...]]]:
    data = {"train_events": 40_000, "validation_events": 20_000, "test_events": 10}
    juno, objectives = {"data": data, "features": FEATURES}, ("rmse", "mae", "a_tilde")
    found = {
        "JUNO, plain target": (juno | {"model": {"relative_to": None}}, objectives),
        "JUNO, relative to a line": (juno | {"model": {"first_estimate": "line"}}, objectives),
    }
    if MAGIC.exists():
        magic = read_mapping(ROOT / "benchmarks" / "studies" / "magic.yaml")
        magic["data"]["train"] = str(MAGIC)
        found["MAGIC"] = magic, ("logloss", "auc")
    return found


def whole_fits(given: dict, folder: Path) -> list[tuple[float, list[float], TrialRecord]]:
    """For random settings: the learning rate, the curve's lowest value so far, and the trial."""
    study, random = resolve(given, folder / "study.yaml"), np.random.default_rng(1)
    dataset, cache, fits = dataset_of(study, folder), {}, []
    for _ in range(FITS):
        ranges = {"gamma": (1e-3, 3), "reg_lambda": (0.1, 300), "learning_rate": (0.02, 0.4)}
        drawn = {key: np.exp(random.uniform(*np.log(ends))) for key, ends in ranges.items()}
        drawn |= {"max_depth": int(random.integers(3, 10)), "subsample": random.uniform(0.5, 1)}
        own = study.model_copy(update={"model": study.model.model_copy(update=drawn)})
        outcome = run_trial(dataset, 1, cache, own, TrialRecord(0, "", "", {}, {}), None)
        lowest = np.minimum.accumulate(outcome.details["validation_curve"]).tolist()
        fits.append((drawn["learning_rate"], lowest, outcome.trial))
    return fits


def replay(fits: list, objective: str) -> tuple[float, np.ndarray]:
    """The share of the fitting time that is left, and how much worse each search ends, in %."""
    facts = facts_of(METRICS[objective])
    costs = np.array([facts.sign * (fit[2].validation[objective] or np.inf) for fit in fits])
    seconds = np.array([fit[2].fit_seconds for fit in fits])

    @cache
    def share_run(place: int, best: int) -> float:
        rate, lowest, _ = fits[place]
        pruning_threshold = fits[best][1][-1] * threshold_margin(facts)
        stops = (
            n for n in range(1, len(lowest)) if is_hopeless(lowest[:n], pruning_threshold, rate)
        )
        return next(stops, len(lowest)) / len(lowest)

    random, spent, whole, losses = np.random.default_rng(0), 0.0, 0.0, []
    for _ in range(SEARCHES):
        best, *others = order = random.permutation(len(fits))[:TRIALS]
        spent, whole = spent + seconds[best], whole + seconds[order].sum()
        for place in others:
            spent += seconds[place] * share_run(place, best)
            if share_run(place, best) == 1 and costs[place] < costs[best]:
                best = place
        losses.append(100 * abs(costs[best] / costs[order].min() - 1))
    return spent / whole, np.array(losses)


def main() -> None:
    print("\n| events | objective | time left | score lost, mean | at most |\n|-|-|-|-|-|")
    for name, (given, objectives) in studies().items():
        with tempfile.TemporaryDirectory() as folder:
            fits = whole_fits(given, Path(folder))
        for objective in objectives:
            left, lost = replay(fits, objective)
            print(f"| {name} | {objective} | {left:.0%} | {lost.mean():.2f}% | {lost.max():.2f}% |")


if __name__ == "__main__":
    main()
