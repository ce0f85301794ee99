"""The commands that only read, beside importing MLflow and Ray; and two workers beside one."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.harness import compare, report
from benchmarks.running import run_from_nothing, simulated_table, timed, write_study
from benchmarks.trials import FEW_FEATURES

ONE_STUMP = {"n_estimators": 1, "max_depth": 1, "relative_to": None}


def quick_commands(folder: Path) -> None:
    data = {"train_events": 3000, "validation_events": 1000, "test_events": 100}
    space = {"data.window_ns": [75, 125, 175, 250, 500, 750, 1500]}
    file = write_study(folder, {"name": "window", "data": data, "search": {"space": space}})
    timed("junoopt", "run", file, cwd=folder)
    imports = partial(subprocess.run, [sys.executable, "-c", "import mlflow, ray"], check=True)
    for work, arguments, target in [
        ("a finished study run again", ("run", file), 1),
        ("`show`", ("show", "window"), 1),
        ("`list`", ("list",), 1),
        ("`check`", ("check", file), 1),
        ("`--help`", ("--help",), 5),
    ]:
        ours = partial(timed, "junoopt", *arguments, cwd=folder)
        compare(work, "importing mlflow and ray", ours, imports, target, repeats=5)


def scaling(work: str, folder: Path, tiny: dict, large: dict) -> None:
    """A tiny study's time is taken off. It never waits for Ray, whose start so stays in."""
    times: dict[int, list[float]] = {1: [], 2: []}
    for workers in (1, 2) * 3:
        run = partial(run_from_nothing, folder, options=("--workers", workers))
        times[workers].append(run(large)[0] - run(tiny)[0])
    report(f"two workers: {work}", "one worker", times[2], times[1], target=1.8)


def two_workers(folder: Path) -> None:
    def simulation(events: int) -> dict:
        data = {"train_events": events, "validation_events": 100, "test_events": 5}
        return {"data": data, "features": ["nHits"], "model": ONE_STUMP}

    scaling("simulation and features", folder, simulation(200), simulation(300_000))

    def hits(pattern: str) -> dict:
        return {
            "data": {"source": "hits", "train": pattern},
            "features": ["nHits"],
            "model": ONE_STUMP,
        }

    for seed, events in enumerate([200, *[10_000] * 4]):
        timed("junoopt", "simulate", f"{seed}.root", "--events", events, "--seed", seed, cwd=folder)
    scaling("features of hit files", folder, hits("0.root"), hits("[1-4].root"))

    table = simulated_table(folder, 20_000, FEW_FEATURES)

    def trials(count: int) -> dict:
        model = {"n_estimators": 100, "early_stopping_rounds": None}
        return table | {
            "model": model,
            "search": {"space": {"model.reg_lambda": list(range(count))}},
        }

    scaling("150 small trials", folder, trials(2), trials(152))


def main() -> None:
    for measure in (quick_commands, two_workers):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))


if __name__ == "__main__":
    main()
