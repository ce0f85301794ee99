"""Reading tables, beside uproot and pandas used directly, and the memory that a Dataset takes."""

import sys
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import uproot

from benchmarks.harness import compare, peak_megabytes, row
from junoopt.io.formats import Table, open_table
from junoopt.io.parallel import in_threads
from junoopt.io.paths import Location, expand
from junoopt.io.writers import write_table
from junoopt.machine import usable_cores

Columns = dict[str, np.ndarray]
LOAD = """
import sys
from junoopt.data.sources import load_dataset
from junoopt.spec.study import Study
data = {"source": "table", "train": sys.argv[1], "target": "x0"}
load_dataset(Study(data=data, features=["x*"]), None)
"""


def names(count: int) -> list[str]:
    return [f"x{index}" for index in range(count)]


def write(path: Path, columns: int, rows: int, block: int = 20_000) -> Path:
    """A column's values depend on its name alone, and compress about as well as measured ones."""
    streams = {name: np.random.default_rng(seed) for seed, name in enumerate(names(columns))}
    size = min(block, rows)
    chunks = (
        {name: stream.standard_normal(size, np.float32) for name, stream in streams.items()}
        for _ in range(rows // size)
    )
    write_table(path, chunks)
    return path


def ours(pattern: Path, columns: list[str]) -> Columns:
    return read(map(open_table, expand([pattern.name], pattern.parent)), columns)


def read(tables: Iterable[Table], columns: list[str]) -> Columns:
    chunks = []
    for table in tables:
        table.ordered_map = in_threads()  # as a study reads them
        chunks += table.chunks(columns)
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in columns}


def with_uproot(pattern: Path, columns: list[str]) -> Columns:
    files = dict.fromkeys(sorted(pattern.parent.glob(pattern.name)), "events")
    uproot.compression._DecompressZLIB.library = "deflate"  # for the whole process, so only here
    try:
        with ThreadPoolExecutor(usable_cores()) as threads:
            options = {"filter_name": columns, "decompression_executor": threads}
            return uproot.concatenate(files, library="np", **options)
    finally:
        uproot.compression._DecompressZLIB.library = "zlib"


def with_pandas(path: Path, columns: list[str]) -> Columns:
    frame = pd.read_csv(path, usecols=columns, engine="pyarrow")
    return {name: frame[name].to_numpy() for name in columns}


def race(
    work: str, peer: str, mine: Callable[[], Columns], theirs: Callable[[], Columns], target: float
) -> None:
    np.testing.assert_equal(mine(), theirs())
    compare(work, peer, mine, theirs, target)


def speed(folder: Path) -> None:
    wide, narrow = (write(folder / f"{count}.root", count, 200_000) for count in (200, 3))
    long = write(folder / "long.root", 3, 4_000_000)
    for index in range(100):
        write(folder / f"small{index:03}.root", 20, 1000)
    text = write(folder / "table.csv", 20, 200_000)
    three = names(3)

    few = "3 branches of 200, 200,000 rows"
    race(few, "a file of those 3", partial(ours, wide, three), partial(ours, narrow, three), 0.8)
    opened = [open_table(Location(path)) for path in (wide, narrow)]
    race(
        f"{few}, once open", "a file of those 3", *(partial(read, [t], three) for t in opened), 0.8
    )
    for work, peer, reader, path, columns in [
        (few, "uproot", with_uproot, wide, three),
        ("200 branches, 200,000 rows", "uproot", with_uproot, wide, names(200)),
        ("3 branches, 4 million rows", "uproot", with_uproot, long, three),
        ("100 files of 1,000 rows", "uproot", with_uproot, folder / "small*.root", names(10)),
        ("CSV, 20 columns, 200,000 rows", "pandas", with_pandas, text, names(20)),
    ]:
        race(work, peer, partial(ours, path, columns), partial(reader, path, columns), 2)


def memory(folder: Path, rows: int = 5_000_000, features: int = 78) -> None:
    path = write(folder / "large.parquet", features + 1, rows, block=100_000)
    peak = peak_megabytes([sys.executable, "-c", LOAD, str(path)])
    table = 4 * features * rows / 1e6
    figures = f"{peak:.0f} MB", f"{table:.0f} MB", f"{peak / table:.2f}x"
    work = f"peak memory, Dataset of {rows:,} x {features}"
    row(work, "the features alone", *figures, "under 2x", peak < 2 * table)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        speed(Path(folder))
        memory(Path(folder))


if __name__ == "__main__":
    main()
