"""`features: fit`, beside the same likelihood in NumPy and iminuit. One core each.

The peer is spared two jobs that ours does: it starts 10 cm from the answer, and it looks up the
light on all PMTs in our table.
"""

from functools import partial

import numpy as np
from scipy.ndimage import map_coordinates
from threadpoolctl import threadpool_limits

from benchmarks.features import GEOMETRY, events
from benchmarks.harness import compare, row, seconds
from junoopt.juno.features.fit.fitting import fit_events
from junoopt.juno.features.fit.outputs import unpacked
from junoopt.juno.features.fit.tables import Tables
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate
from junoopt.plugins import FEATURE_SETS
from tests.juno.plain_fit import PlainEvent

MOST_MICROSECONDS = 150


def collected(tables: Tables, vertex: np.ndarray) -> float:
    (x, y, z), steps = vertex, (len(tables.collected) - 1) / np.pi
    angles = np.arctan2(np.hypot(x, y), z), np.arctan2(y, x) + np.pi
    node = np.interp(np.linalg.norm(vertex), tables.radii, range(len(tables.radii)))
    place = [[steps * angles[0]], [steps * angles[1]], [node]]
    return map_coordinates(tables.collected, place, order=1, mode="nearest")[0]


def main() -> None:
    fit = FEATURE_SETS["fit"]
    count = fit.calibration_events
    chunks = [(events(count), simulate(EventSample(0, "train"), 0, count)[1])]
    fit = fit.with_calibration(fit.calibrate(chunks, GEOMETRY))
    response, tables = unpacked(fit.calibration)
    light = partial(collected, tables)

    for label, energy in ("events", None), ("events at rest", 1.022):
        hits = events(100, energy)
        found = fit_events(hits, tables)
        starts = np.column_stack([found["vertex"] + 0.1 / 3**0.5, found["time"], found["photons"]])

        def peer(hits=hits, starts=starts) -> np.ndarray:
            plain = (PlainEvent(response, hits, event) for event in range(hits.events))
            return np.array([it.fit(at, light) for it, at in zip(plain, starts, strict=True)])

        pulls = (peer()[:, :3] - found["vertex"]) / found["error"][:, None]
        assert np.median(abs(pulls)) < 0.25
        ours = partial(fit.compute, hits, GEOMETRY, [500])
        compare(f"fit {hits.events} {label}", "NumPy and iminuit", ours, peer, 10)

    hits = events(1000)
    time = 1000 * np.median([seconds(lambda: fit.compute(hits, GEOMETRY, [500])) for _ in range(7)])
    target = f"{MOST_MICROSECONDS} µs"
    row("fit one event", "", f"{time:.0f} µs", "", "", target, time <= MOST_MICROSECONDS)
    time = seconds(lambda: fit.calibrate(chunks, GEOMETRY))
    print(f"| calibrate the fit on {count:,} events | | {time:.3g} s | | | |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
