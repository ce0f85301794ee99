"""The paper's campaign from hit files: 7 windows, greedy selection, then 30 TPE trials.

The peer is the usual glue with the paper's recipe: uproot, a NumPy loop on every core,
scikit-learn's forward selection, and Ray Tune with MLflow. junoopt runs with that recipe too, and
with its own default model.

python -m benchmarks.campaign [EVENTS [REPEATS]]
"""

import json
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import uproot

from benchmarks import tune_peer
from benchmarks.harness import report
from benchmarks.running import run_from_nothing, timed
from benchmarks.selection_peer import select
from benchmarks.trials import tpe
from junoopt.juno.constants import REPORTED_ENERGIES
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_outputs import FILE_SAMPLE, write_simulation
from junoopt.juno.samples import EventSample
from junoopt.machine import usable_cores
from tests.juno import plain_features

WINDOWS = [75, 125, 175, 250, 500, 750, 1500]
RECIPE = {"max_depth": 9, "learning_rate": 0.08, "n_estimators": 3000, "early_stopping_rounds": 5}
MODELS = {"the same recipe": RECIPE | {"relative_to": None}, "our default model": {}}
EPSILON = 0.0002
EVENTS_IN_A_FILE, TEST_EVENTS = 5000, 500


def write_hits(folder: Path, events: int) -> None:
    def simulate(name: str, events: int, energy: float | None, seed: int) -> None:
        sample = EventSample(seed, FILE_SAMPLE, energy)
        write_simulation(folder / name, events, sample, "tts+dn", lambda done, total: None)

    for seed in range(events // EVENTS_IN_A_FILE):
        simulate(f"train-{seed}.root", EVENTS_IN_A_FILE, None, seed)
    for energy in REPORTED_ENERGIES:
        simulate(f"test-{energy:.3f}.root", TEST_EVENTS, energy, 100)


def ours(folder: Path, model: dict) -> tuple[float, list[dict]]:
    data = {"source": "hits", "train": "train-*.root", "test": "test-*.root"}
    windows, greedy = (
        {"space": {"data.window_ns": WINDOWS}},
        {"method": "greedy", "epsilon": EPSILON},
    )
    return run_from_nothing(
        folder,
        {"name": "window", "data": data, "model": model, "search": windows},
        {"name": "features", "start_from": "window", "search": greedy},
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
    columns, _ = select(in_window(place), RECIPE, EPSILON)
    samples = in_window(place, columns)
    with tempfile.TemporaryDirectory() as scratch:
        booster, _ = tune_peer.search(
            samples, RECIPE, 30, scratch, float(samples["train"][1].var())
        )
    scored = {role: Sample({}, y, np.ones(len(y))) for role, (_, y) in samples.items()}
    predicted = {role: booster.inplace_predict(x).astype(float) for role, (x, _) in samples.items()}
    dataset = Dataset([], {}, {}, **scored, targets={"true_energy": ["column", "true_energy"]})
    study = resolve({}, folder / "study.yaml")
    a_tilde = assess(study, dataset, scored, predicted)[1].test["a_tilde"]
    print(json.dumps({"a_tilde": a_tilde, "features": len(columns)}))


def measure(events: int, repeats: int = 3) -> None:
    times, a_tilde = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as name:
        write_hits(folder := Path(name), events)
        for _ in range(repeats):
            for side, model in MODELS.items():
                seconds, results = ours(folder, model)
                times[side].append(seconds)
                a_tilde[side] = results[-1]["best"]["test"]["a_tilde"]
            seconds, printed = timed("benchmarks.campaign", "--peer", folder, cwd=folder)
            times["peer"].append(seconds)
    peers = json.loads(printed.splitlines()[-1])["a_tilde"]
    for side in MODELS:
        work = f"the campaign on {events:,} events, {side}: ã {a_tilde[side]:.3f}"
        report(work, f"the usual stack: ã {peers:.3f}", times[side], times["peer"], 15)


if __name__ == "__main__":
    if "--peer" in sys.argv:
        peer(Path(sys.argv[2]))
    elif sys.argv[1:]:
        measure(*map(int, sys.argv[1:]))
    else:
        for size in (40_000, 160_000):
            measure(size)
