"""Timing side by side, and the table row that each comparison prints."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from statistics import median

import psutil


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def row(work: str, peer: str, ours: str, theirs: str, ratio: str, target: str, met: bool) -> None:
    verdict = "met" if met else "**missed**"
    print(f"| {work} | {peer} | {ours} | {theirs} | {ratio} | {target}: {verdict} |", flush=True)


def report(work: str, peer: str, ours: list[float], theirs: list[float], target: float) -> None:
    """Print how many times faster we are: the median of paired times, and their range.

    A peer that takes minutes may have run only once.
    """
    theirs = theirs * len(ours) if len(theirs) == 1 else theirs
    ratios = [slow / fast for fast, slow in zip(ours, theirs, strict=True)]
    spread = f"({min(ratios):.3g} to {max(ratios):.3g})" if len(ratios) > 1 else "(one run)"
    times = f"{median(ours):.3g} s", f"{median(theirs):.3g} s"
    ratio = median(ratios)
    row(work, peer, *times, f"{ratio:.3g}x {spread}", f"{target:.3g}x", ratio >= target)


def compare(
    work: str,
    peer: str,
    ours: Callable[[], object],
    theirs: Callable[[], object],
    target: float,
    repeats: int = 3,
) -> None:
    """Time both in turn, so that a busy moment slows both. Callers first check that they agree."""
    pairs = [(seconds(ours), seconds(theirs)) for _ in range(repeats)]
    report(work, peer, [pair[0] for pair in pairs], [pair[1] for pair in pairs], target)


def peak_megabytes(command: list[str], **options: object) -> float:
    """Run a command; return the peak memory of it and its children, shared pages counted once."""
    process = psutil.Popen(command, **options)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_full_info().pss for member in family))
        time.sleep(0.1 + peak / 5e9)  # reading the page tables costs more the larger they are
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak / 1e6
