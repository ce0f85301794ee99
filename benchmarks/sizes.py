"""Each command on a tiny input, a usual one and ten times that: seconds and peak memory."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.harness import peak_megabytes
from benchmarks.running import write_study
from junoopt.io.writers import write_table
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation.events import simulate
from junoopt.runtime.expressions import Jagged

FIXED_ROUNDS = {"n_estimators": 50, "early_stopping_rounds": None}


def cost(folder: Path, arguments: str, **variables: str) -> str:
    """`arguments` are junoopt's, or Python code that starts with "import"."""
    is_code = arguments.startswith("import")
    words = ["-c", arguments] if is_code else ["-m", "junoopt", *arguments.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    peak = peak_megabytes([sys.executable, *words], cwd=folder, env=os.environ | variables, **quiet)
    return f"{time.perf_counter() - start:.1f} s, {peak:,.0f} MB"


def measure(folder: Path, work: str, sizes: tuple[int, ...], command: Callable[[int], str]) -> None:
    cells = [cost(folder, command(size)) for size in sizes]
    print(
        f"| {work} | {' / '.join(f'{size:,}' for size in sizes)} | {' | '.join(cells)} |",
        flush=True,
    )


def events(rows: int, columns: int, levels: int | None = None) -> dict[str, np.ndarray]:
    values = np.random.default_rng(rows).uniform(size=(columns, rows)).astype("float32")
    target = np.sin(3 * values[:4]).sum(0) + values[-1] * values[0]
    values = np.floor(values * levels) if levels else values
    return {f"x{place}": column for place, column in enumerate(values)} | {"y": target}


def table_study(folder: Path, name: str, files: str, target: str = "y", **changes: object) -> str:
    data = {"source": "table", "train": files, "target": target}
    study = {"name": name, "data": data, "features": ["x*"], "model": FIXED_ROUNDS}
    return f"run {write_study(folder, study | changes).name}"


def on_tables(folder: Path) -> None:
    def one_file(name: str, columns: int, levels: int | None = None, **changes: object):
        def command(rows: int) -> str:
            write_table(folder / f"{name}{rows}.root", [events(rows, columns, levels)])
            return table_study(folder, f"{name}{rows}", f"{name}{rows}.root", **changes)

        return command

    def small_files(count: int) -> str:
        for number in range(count):
            write_table(folder / f"part{count}-{number}.root", [events(200 + number, 10)])
        return table_study(folder, f"parts{count}", f"part{count}-*.root")

    rows = (1000, 200_000, 2_000_000)
    tree = {"task": "classification", "target": "y > 3", "model": {"kind": "tree"}}
    measure(folder, "`run`, 5 columns: rows", rows, one_file("narrow", 5))
    measure(folder, "`run`, 500 columns: rows", (300, 3000, 30_000), one_file("wide", 500))
    measure(
        folder, "`run`, a tree, 20 columns of 3 values: rows", rows, one_file("ties", 20, 3, **tree)
    )
    measure(folder, "`run`: small files", (3, 50, 500), small_files)
    for work, command in {
        "`check`": "check narrow{}.yaml",
        "`report`": "report narrow{}",
        "`export` to C++": "export narrow{0} --format cpp -o m{0}.hpp",
        "`predict`": "predict narrow1000 narrow{0}.root -o p{0}.root",
        "`load_model(...).predict`": "import junoopt, numpy as n; "
        "m = junoopt.load_model('narrow1000'); m.predict(dict.fromkeys(m.columns, n.ones({})))",
    }.items():
        measure(folder, f"{work}: rows", rows, command.format)


def write_photons(folder: Path, count: int) -> str:
    def chunk(start: int) -> dict:
        hits, _ = simulate(EventSample(0, "train"), start, start + 50)
        columns = {
            "pmtID": hits.pmt,
            "nPE": hits.charge.astype("int32"),
            "hitTime": hits.time.astype(float),
        }
        return {name: Jagged(values, hits.offsets) for name, values in columns.items()}

    write_table(folder / f"photons{count}.root", map(chunk, range(0, count, 50)))
    geometry = builtin_geometry()
    np.savetxt(folder / "pmts.txt", np.c_[geometry.ids, 1000 * geometry.positions], "%d %f %f %f")
    return f"features photons{count}.root:events --geometry pmts.txt -o f{count}.parquet"


def on_hits(folder: Path) -> None:
    def study(count: int) -> str:
        data = {"train_events": count, "validation_events": 300, "test_events": 10}
        settings = {"name": f"sim{count}", "seed": count, "data": data, "model": FIXED_ROUNDS}
        return f"run {write_study(folder, settings).name}"

    measure(folder, "`run`, simulated: events", (300, 20_000, 200_000), study)
    for work, command in {
        "`simulate`": "simulate h{0}.root --events {0}",
        "`features`": "features h{0}.root -o h{0}.parquet",
        "`predict` on hits": "predict sim300 h{0}.root -o h{0}.csv",
        "`load_model(...).predict_hits`": "import junoopt; "
        "junoopt.load_model('sim300').predict_hits('h{}.root')",
        "`display`": "display h{0}.root --event 5 -o h{0}.png",
    }.items():
        measure(folder, f"{work}: events", (10, 2000, 20_000), command.format)
    sizes = (50, 300, 3000)
    measure(
        folder,
        "`simulate` at 80 MeV: events",
        sizes,
        "simulate e{0}.root --events {0} --energy 80".format,
    )
    measure(
        folder,
        "`features`, a row for each photon: events",
        sizes,
        lambda n: write_photons(folder, n),
    )
    first = cost(folder, study(301), NUMBA_CACHE_DIR=str(folder / "nothing compiled"))
    print(f"| `run`, simulated, with nothing compiled: events | 301 | {first} | | |")


def main() -> None:
    print("\n| work | sizes | tiny | usual | ten times that |\n|-|-|-|-|-|")
    for part in (on_tables, on_hits):
        with tempfile.TemporaryDirectory() as folder:
            part(Path(folder))


if __name__ == "__main__":
    main()
