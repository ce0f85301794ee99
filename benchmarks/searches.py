"""Searches beside FLAML, Ray Tune with ASHA and the default model, scored on held-out events.

All of it takes about 100 minutes. Each result is added to FOLDER/results.jsonl, and what is there
already is not run again, so it can be run in parts. With no sides it only prints the table.

python -m benchmarks.searches --folder FOLDER --sides flaml-30 auto-15 --problems magic --seeds 0
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

import pandas as pd

import junoopt
from benchmarks.harness import row
from benchmarks.problems import DATA, PROBLEMS, score
from benchmarks.running import timed, write_study
from benchmarks.trials import tpe

PAIRS = [
    ("auto-15", "flaml-30", 2),
    ("auto-60", "flaml-120", 2),
    ("auto-15", "default", None),
    ("auto-60", "default", None),
    ("ladder", "asha", 4),
    ("auto-15", "asha", 4),
    ("auto-25", "asha", 4),
]
"""Our side, its peer, and how many times faster it should reach the peer's score."""
SIDES = list(dict.fromkeys(side for ours, peer, _ in PAIRS for side in (peer, ours)))
ON_ENERGY_ALONE = ("ladder", "asha", "auto-25")


def run_side(side: str, folder: Path, task: str, seed: int) -> dict:
    """The seconds of the whole command, and its model's score."""
    name, _, budget = side.partition("-")
    if name in ("flaml", "asha"):
        arguments = (task, budget, seed) if name == "flaml" else (seed,)
        seconds, printed = timed(f"benchmarks.{name}_peer", folder, *arguments, cwd=folder)
        return {"seconds": seconds} | json.loads(printed.splitlines()[-1])
    data = {"source": "table", "train": "train.parquet", "test": "test.parquet", "target": "target"}
    study = {"task": task, "seed": seed, "data": data, "features": ["*"]}
    if name == "auto":
        study["search"] = {"method": "auto", "minutes": int(budget) / 60}
    elif name == "ladder":
        study["search"] = tpe(30, ladder=True)
    with tempfile.TemporaryDirectory() as workspace:
        arguments = ("run", write_study(folder, study), "--json", "--workspace", workspace)
        seconds, printed = timed("junoopt", *arguments, cwd=folder)
        result, test = json.loads(printed), pd.read_parquet(folder / "test.parquet")
        prediction = junoopt.load_model(result["model_uri"], workspace).predict(test)
    found = {"seconds": seconds, "score": score(task, test["target"], prediction)}
    trials = [[it["name"], it["state"], it["share"], it["seconds"]] for it in result["trials"]]
    return found | {"best": result["best"]["params"], "trials": trials}


def read_results(file: Path) -> dict[tuple[str, str, int], dict]:
    results = map(json.loads, file.read_text().splitlines() if file.exists() else [])
    return {(it["problem"], it["side"], it["seed"]): it for it in results}


def print_table(results: dict[tuple[str, str, int], dict]) -> None:
    """Means over the seeds that both sides have, which give them the same events."""
    for ours, peer, target in PAIRS:
        for problem, about in PROBLEMS.items():
            seeds = sorted(key[2] for key in results if key[:2] == (problem, ours))
            seeds = [seed for seed in seeds if (problem, peer, seed) in results]
            if not seeds:
                continue
            sides = [[results[problem, side, seed] for seed in seeds] for side in (ours, peer)]
            scores = [mean(it["score"] for it in side) for side in sides]
            times = [mean(it["seconds"] for it in side) for side in sides]
            sign = -1 if about.task == "regression" else 1
            gains = [sign * (a["score"] - b["score"]) for a, b in zip(*sides, strict=True)]
            cells = [f"{s:.4g} in {t:.1f} s" for s, t in zip(scores, times, strict=True)]
            ratio = times[1] / times[0]
            outcome = f"{ratio:.2f}x, better in {sum(gain > 0 for gain in gains)} of {len(seeds)}"
            aim = f"its score, {target}x" if target else "its score"
            met = mean(gains) >= 0 and ratio >= (target or 0)
            row(f"{problem}, {ours}", peer, *cells, outcome, aim, met)


def main(folder: Path, given: argparse.Namespace) -> None:
    file = folder / "results.jsonl"
    for problem in given.problems:
        sides = [it for it in given.sides if problem == "energy" or it not in ON_ENERGY_ALONE]
        for seed in given.seeds:
            if due := [it for it in sides if (problem, it, seed) not in read_results(file)]:
                PROBLEMS[problem].write(folder, given.data, seed)
            for side in due:
                found = run_side(side, folder, PROBLEMS[problem].task, seed)
                line = json.dumps({"problem": problem, "seed": seed, "side": side} | found)
                with file.open("a") as results:
                    print(line, file=results)
    print_table(read_results(file))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="default: a temporary one")
    parser.add_argument("--data", type=Path, default=DATA, help="holds magic/ and higgs/")
    parser.add_argument("--sides", nargs="*", default=SIDES)
    parser.add_argument("--problems", nargs="*", choices=PROBLEMS, default=list(PROBLEMS))
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (folder := (given.folder or Path(scratch)).resolve()).mkdir(exist_ok=True)
        main(folder, given)
