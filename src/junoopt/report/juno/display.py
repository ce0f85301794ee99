"""From a hit file to its event display."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from junoopt.errors import InputError
from junoopt.io.atomic import atomic_write
from junoopt.juno.hitfiles.reader import HitFile
from junoopt.juno.hits import Hits
from junoopt.juno.merging import merge_by_pmt
from junoopt.report.axes import shortened
from junoopt.report.drawing import files_of
from junoopt.report.juno.event import event_display

FORMATS = ("png", "pdf", "svg")
DPI = 150
EVENTS_AVERAGED = 300
SHELLS = 5


def write_display(
    file: HitFile, index: int, output: Path, window_ns: float, percentiles: Sequence[float]
) -> None:
    kind = output.suffix.lower().lstrip(".")
    if kind not in FORMATS:
        raise InputError(f"{output}: should end in .png, .pdf or .svg.")
    if not window_ns > 0:
        raise InputError(f"--window {window_ns:g}: should be more than 0.")
    for percent in percentiles:
        if not 0 <= percent <= 100:
            raise InputError(f"--percentile {percent:g}: should be from 0 to 100.")
    event = file.event(index)
    ((pmts, charge, time),) = _fired_pmts(event.hits, file)
    if not len(pmts):
        raise InputError(f"{file.location}: event {index} has no hit on a large PMT.")
    title = f"{shortened(file.location.path.name, 50)}, event {index}: "
    title += f"{charge.sum():,.0f} p.e. on {len(pmts):,} PMTs"
    truth = {name: value for name, value in event.truth.items() if np.isfinite(value)}
    if "true_energy" in truth:
        title += f"; true energy {truth['true_energy']:.3f} MeV"
    vertex = None
    if truth.get("true_r"):
        title += f"; true radius {truth['true_r']:.2f} m"
        vertex = np.array([truth.get(f"true_{axis}", np.nan) for axis in "xyz"])
    shown = pmts, charge, time, vertex
    with atomic_write(output) as draft:
        figure = event_display(title, *shown, window_ns, percentiles, _shells(file))
        draft.write_bytes(files_of(figure, [kind], DPI)[kind])


def _fired_pmts(hits: Hits, file: HitFile) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each event: their positions, summed charges, and first-hit times from the earliest."""
    positions = file.geometry.positions
    merged = merge_by_pmt(hits, len(positions))
    for start, stop in pairwise(merged.offsets):
        pmts, charge, time = (column[start:stop] for column in merged[1:])
        yield positions[pmts], charge.astype(float), time - time.min(initial=np.inf)


def _shells(file: HitFile) -> dict[str, list[np.ndarray]]:
    """The first events' first-hit times, by true radius or else that of the centre of charge."""
    part = file.part(0, min(EVENTS_AVERAGED, len(file.events)))
    true_radii = part.events.truth.get("true_r", np.empty(0))
    has_truth = np.isfinite(true_radii).any()
    events = []
    for start, hits, _ in part.chunks():
        for event, (pmts, charge, time) in enumerate(_fired_pmts(hits, file)):
            if charge.sum() > 0:
                centre = charge @ pmts / charge.sum()
                radius = true_radii[start + event] if has_truth else np.linalg.norm(centre)
                events.append((float(radius), time))
    events = [(radius, time) for radius, time in events if np.isfinite(radius)]
    outermost = np.floor(max((radius for radius, _ in events), default=0)) + 1
    edges = np.unique((outermost * np.linspace(0, 1, SHELLS + 1) ** 0.5).round())  # few are central
    name = "" if has_truth else "R_cc "
    shells = {
        f"{name}{low:g}–{high:g} m": [time for radius, time in events if low <= radius < high]
        for low, high in pairwise(edges)
    }
    return {label: times for label, times in shells.items() if times}
