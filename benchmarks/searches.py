"""`method: auto` beside FLAML and the default model, as whole commands, on held-out events.

All of it takes about an hour and a half, so each result is added to FOLDER/results.jsonl, and what
is there is not run again:

python -m benchmarks.searches --folder FOLDER --sides flaml-30 auto-15 --problems magic --seeds 0
"""

import argparse
import json
import tempfile
from pathlib import Path

from benchmarks.problems import DATA, PROBLEMS
from benchmarks.running import timed


def run_side(side: str, folder: Path, task: str, seed: int) -> dict:
    name, _, budget = side.partition("-")
    seconds, printed = timed("benchmarks.flaml_peer", folder, task, budget, seed, cwd=folder)
    return {"seconds": seconds} | json.loads(printed.splitlines()[-1])


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--data", type=Path, default=DATA)
    parser.add_argument("--sides", nargs="*")
    parser.add_argument("--problems", nargs="*", default=list(PROBLEMS))
    parser.add_argument("--seeds", nargs="*", type=int, default=[0, 1, 2])
    given = parser.parse_args()
    folder = given.folder
    for problem in given.problems:
        for seed in given.seeds:
            PROBLEMS[problem].write(folder, given.data, seed)
            for side in given.sides:
                found = run_side(side, folder, PROBLEMS[problem].task, seed)
                with (folder / "results.jsonl").open("a") as file:
                    print(json.dumps({"problem": problem, "seed": seed, "side": side} | found), file=file)


if __name__ == "__main__":
    main()
