"""The paper's campaign from hit files: 7 windows, greedy selection, then 30 TPE trials.

The peer is the usual glue with the paper's recipe: uproot, a NumPy loop on every core,
scikit-learn's forward selection, and Ray Tune with MLflow.
"""

import json
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import uproot
from junoopt.juno.features.names import FEATURE_NAMES

from benchmarks import tune_peer
from benchmarks.harness import report
from benchmarks.running import run_from_nothing, timed
from benchmarks.selection_peer import select
from benchmarks.trials import tpe
from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_outputs import FILE_SAMPLE, write_simulation
from junoopt.juno.samples import EventSample
from junoopt.machine import usable_cores
from tests.juno import plain_features

WINDOWS = [75, 125, 175, 250, 500, 750, 1500]
RECIPE = {"max_depth": 9, "learning_rate": 0.08, "n_estimators": 3000, "early_stopping_rounds": 5}
EVENTS_IN_A_FILE, TEST_EVENTS = 5000, 500


def write_hits(folder: Path, events: int) -> None:
    def simulate(name: str, events: int, energy: float | None, seed: int) -> None:
        sample = EventSample(seed, FILE_SAMPLE, energy)
        write_simulation(folder / name, events, sample, "tts+dn", lambda done, total: None)

    for seed in range(events // EVENTS_IN_A_FILE):
        simulate(f"train-{seed}.root", EVENTS_IN_A_FILE, None, seed)
    for energy in REPORTED_ENERGIES:
        simulate(f"test-{energy:.3f}.root", TEST_EVENTS, energy, 100)


def ours(folder: Path) -> tuple[float, list[dict]]:
    data = {"source": "hits", "train": "train-*.root", "test": "test-*.root"}
    return run_from_nothing(
        folder,
        {"name": "window", "data": data, "search": {"space": {"data.window_ns": WINDOWS}}},
        {"name": "features", "start_from": "window", "search": {"method": "greedy"}},
        {"name": "tuned", "start_from": "features", "search": tpe(30)},
    )


def read_features(file: Path) -> tuple[np.ndarray, np.ndarray]:
    """[window, event, feature] and the energies, inside the fiducial radius."""
    positions, names, rows, energies = builtin_geometry().positions, FEATURE_NAMES["paper"], [], []
    for chunk in uproot.iterate({file: "data"}, library="np", step_size=500):
        inside = np.linalg.norm([chunk[f"edep{axis}"] for axis in "XYZ"], axis=0) < 17200
        energies.append(chunk["edep"][inside])
        for ids, charge, time in zip(
            *(chunk[key][inside] for key in ("pmtID", "npe", "hittime")), strict=True
        ):
            fired = ids, charge.astype(float), time.astype(float)
            found = [plain_features.paper(*fired, positions, window) for window in WINDOWS]
            rows.append(np.array([[one[name] for name in names] for one in found], np.float32))
    return np.stack(rows, axis=1), np.concatenate(energies).astype(float)


def peer(folder: Path) -> None:
    from junoopt.data.dataset import Dataset, Sample
    from junoopt.spec.settings import resolve
    from junoopt.trial.scoring import assess

    with ProcessPoolExecutor(usable_cores()) as pool:
        read = {
            role: pool.map(read_features, sorted(folder.glob(f"{role}-*.root")))
            for role in ("train", "test")
        }
        read = {role: list(zip(*parts, strict=True)) for role, parts in read.items()}
    tables = {role: (np.hstack(x), np.concatenate(y)) for role, (x, y) in read.items()}
    features, energy = tables["train"]
    cut = int(0.8 * len(energy))
    tables |= {
        "train": (features[:, :cut], energy[:cut]),
        "validation": (features[:, cut:], energy[cut:]),
    }

    def in_window(place: int, columns: object = slice(None)) -> dict:
        return {role: (x[place][:, columns], y) for role, (x, y) in tables.items()}

    def rmse(place: int) -> float:
        samples = in_window(place)
        booster = tune_peer.train(RECIPE, tune_peer.binned(samples), usable_cores())
        return tune_peer.scores(booster, *samples["validation"])[0]["rmse"]

    place = min(range(len(WINDOWS)), key=rmse)
    columns, _ = select(in_window(place), RECIPE, 0.0002)
    samples = in_window(place, columns)
    with tempfile.TemporaryDirectory() as scratch:
        booster, _ = tune_peer.search(samples, RECIPE, 30, scratch)
    scored = {role: Sample({}, y, np.ones(len(y))) for role, (_, y) in samples.items()}
    predicted = {role: booster.inplace_predict(x).astype(float) for role, (x, _) in samples.items()}
    dataset = Dataset([], {}, {}, **scored, target=["column", "true_energy"])
    study = resolve({}, folder / "study.yaml")
    a_tilde = assess(study, dataset, scored, predicted)[1].test["a_tilde"]
    print(json.dumps({"a_tilde": a_tilde, "features": len(columns)}))


def measure(events: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_hits(folder, events)
        seconds, (results, *_) = zip(*(ours(folder) for _ in range(3)), strict=True)
        peer_seconds, printed = timed("benchmarks.campaign", folder, cwd=folder)
    best, peers = results[-1]["best"], json.loads(printed.splitlines()[-1])
    fits = [round(sum(trial["seconds"] for trial in result["trials"])) for result in results]
    print(
        f"<!-- a_tilde {best['test']['a_tilde']:.3f} with {len(best['features'])} features; "
        f"the peer {peers}; seconds in each study's trials: {fits} -->"
    )
    work = f"the paper's campaign on {events:,} events in hit files"
    work += "" if best["test"]["a_tilde"] <= peers["a_tilde"] else " (**ã is worse**)"
    report(work, "uproot, NumPy, scikit-learn, Ray Tune, MLflow", list(seconds), [peer_seconds], 10)


def main() -> None:
    for events in (40_000, 160_000):
        measure(events)


if __name__ == "__main__":
    peer(Path(sys.argv[1])) if sys.argv[1:] else main()
