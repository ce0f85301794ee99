"""The command `features` beside an uproot and NumPy script, and its memory and `simulate`'s."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import uproot

from benchmarks.harness import compare, peak_megabytes, row
from tests.juno import plain_features

COMMAND = [sys.executable, "-m", "junoopt"]
BRANCHES = ["pmtID", "npe", "hittime"]
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
run = partial(subprocess.run, check=True, **QUIET)


def script(folder: str) -> None:
    """The peer: one process, with libdeflate, and no merging, as each row is a whole PMT."""
    uproot.compression._DecompressZLIB.library = "deflate"
    positions = np.loadtxt(Path(folder, "pmts.txt"))[:, 1:] / 1000
    rows = []
    for path in sorted(Path(folder).glob("hits*.root")):
        for chunk in uproot.iterate({path: "data"}, BRANCHES, step_size="20 MB", library="np"):
            for ids, charge, time in zip(*(chunk[name] for name in BRANCHES), strict=True):
                rows.append(plain_features.paper(ids, charge, time.astype(float), positions, 500))
    np.savez(Path(folder, "peer.npz"), **{name: [row[name] for row in rows] for name in rows[0]})


def write_inputs(source: Path, folder: Path, events: int, files: int, compression: object) -> None:
    """Links to one file in the paper's layout, and a position file in the official form."""
    folder.mkdir()
    with (
        uproot.open(source) as file,
        uproot.recreate(folder / "0.root", compression=compression) as out,
    ):
        tree = None
        for chunk in file["data"].iterate([*BRANCHES, "edep"], step_size=100, entry_stop=events):
            columns = {name: chunk[name] for name in chunk.fields}
            if tree is None:
                tree = out.mktree("data", {name: c.type.content for name, c in columns.items()})
            tree.extend(columns)
        ids, *axes = file["geometry"].arrays(library="np", how=tuple)
    np.savetxt(folder / "pmts.txt", np.column_stack([ids, *np.multiply(axes, 1000)]), "%d %f %f %f")
    for number in range(files):
        (folder / f"hits{number:03}.root").hardlink_to(folder / "0.root")


def measure_speed(folder: Path, work: str, target: float) -> None:
    options = ["--geometry", folder / "pmts.txt", "-o", folder / "ours.root"]
    ours = partial(run, [*COMMAND, "features", folder / "hits*.root", *options])
    code = f"from benchmarks.hit_files import script; script({str(folder)!r})"
    theirs = partial(run, [sys.executable, "-c", code])
    ours(), theirs()
    table, expected = uproot.open(folder / "ours.root")["events"], np.load(folder / "peer.npz")
    for name in table.keys(filter_name=lambda name: name in expected):
        np.testing.assert_allclose(table[name].array(library="np"), expected[name], 2e-3, 1e-4)
    compare(f"`features`, {work}", "uproot and a NumPy loop", ours, theirs, target)


def measure_memory(folder: Path, sizes: tuple[int, int]) -> None:
    peaks: dict[str, list[float]] = {"simulate": [], "features": []}
    for events in sizes:
        hits = str(folder / f"{events}.root")
        options = {"simulate": ["--events", str(events)], "features": ["-o", f"{hits}.parquet"]}
        for command, more in options.items():
            peaks[command].append(peak_megabytes([*COMMAND, command, hits, *more], **QUIET))
    for command, (small, large) in peaks.items():
        work, peer = f"memory of `{command}`, {sizes[1]:,} events", "a tenth of the events"
        figures = f"{large:.0f} MB", f"{small:.0f} MB", f"{large / small:.2f}x"
        row(work, peer, *figures, "flat", large < 1.25 * small)


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        run([*COMMAND, "simulate", folder / "first.root", "--events", "1"])  # compiles the kernels
        run([*COMMAND, "features", folder / "first.root", "-o", folder / "first.csv"])
        measure_memory(folder, (2500, 25_000))
        for work, events, files, compression, target in [
            ("40,000 events in 16 zlib files", 2500, 16, uproot.ZLIB(1), 4),
            ("10,000 events in 200 small zstd files", 50, 200, uproot.ZSTD(1), 2),
        ]:
            write_inputs(folder / "2500.root", folder / str(files), events, files, compression)
            measure_speed(folder / str(files), work, target)


if __name__ == "__main__":
    main()
