"""Features from hits, beside a NumPy loop and pandas. One core each."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import compare, row, seconds
from junoopt.juno.electronics import add_electronics
from junoopt.juno.feature_names import FEATURE_NAMES
from junoopt.juno.features import compute_features
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hits import Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import simulate
from tests.juno import plain_features

WINDOWS = [75, 125, 175, 250, 500, 750, 1500]
GEOMETRY = builtin_geometry()


def events(count: int, energy: float | None = None) -> Hits:
    sample = EventSample(0, "train", energy)
    return add_electronics(simulate(sample, 0, count)[0], len(GEOMETRY.ids), "tts+dn", sample, 0)


def with_numpy(hits: Hits, feature_set: str) -> np.ndarray:
    definition, names = getattr(plain_features, feature_set), FEATURE_NAMES[feature_set]
    return plain_features.table(hits, GEOMETRY.positions, definition, names, 500)


def with_pandas(hits: Hits, feature_set: str) -> np.ndarray:
    """The paper's features by grouped operations on all events at once, with no Python loop."""
    event = np.repeat(np.arange(hits.events), np.diff(hits.offsets))
    rows = pd.DataFrame({"key": event * len(GEOMETRY.ids) + hits.pmt})
    rows["q"], rows["t"] = hits.charge.astype(float), hits.time.astype(float)
    fired = rows.groupby("key").agg(q=("q", "sum"), t=("t", "min"))
    fired["event"], fired["pmt"] = np.divmod(fired.index.to_numpy(), len(GEOMETRY.ids))
    fired["t"] -= fired.groupby("event")["t"].transform("min")
    fired = fired[fired["t"] < 500].reset_index(drop=True)
    where = GEOMETRY.positions[fired["pmt"]]
    fired["w"], fired["one"], fired["two"] = 1 / (fired["t"] + 20), fired["q"] == 1, fired["q"] == 2
    for weight in "qw":
        fired[[weight + axis for axis in "xyz"]] = where * fired[[weight]].to_numpy()
    grouped = fired.groupby("event")
    sums, count = grouped.sum(), grouped.size()
    found = {"nHits": sums["q"], "nPMTs": count, "npe_max": grouped["q"].max()}
    found |= {"npe_mean": sums["q"] / count, "ht_mean": sums["t"] / count}
    found |= {"entries1": sums["one"] / count, "entries2": sums["two"] / count}
    found |= {"ht_std": grouped["t"].std(ddof=0)}
    for weight, suffix in ("q", "cc"), ("w", "cht"):
        found |= plain_features.centre([sums[weight + a] / sums[weight] for a in "xyz"], suffix)
    found |= plain_features.centre(where[grouped["q"].idxmax()].T, "max")
    percents = plain_features.PAPER_PERCENTS
    quantiles = grouped["t"].quantile(np.array(percents) / 100).unstack().to_numpy().T
    found |= {f"ht_{p}p": values for p, values in zip(percents, quantiles, strict=True)}
    return np.array([found[name] for name in FEATURE_NAMES[feature_set]])


def measure(label: str, hits: Hits, feature_set: str, peer: Callable) -> None:
    name, target = {with_numpy: ("a NumPy loop", 5), with_pandas: ("pandas", 20)}[peer]
    ours = partial(compute_features, hits, GEOMETRY, feature_set, [500])
    np.testing.assert_allclose(ours()[0], peer(hits, feature_set), rtol=1e-4, atol=1e-4)
    work = f"{len(FEATURE_NAMES[feature_set])} features of {hits.events:,} {label}"
    compare(work, name, ours, partial(peer, hits, feature_set), target, repeats=5)


def seven_windows(hits: Hits) -> None:
    runs = [partial(compute_features, hits, GEOMETRY, "paper", w) for w in ([500], WINDOWS)]
    one, seven = np.median([[seconds(run) for run in runs] for _ in range(7)], axis=0)
    times, cost = (f"{seven:.3g} s", f"{one:.3g} s"), seven / one
    row("seven windows", "one window", *times, f"{cost:.3g}x the cost", "at most 3x", cost <= 3)


def main() -> None:
    usual = events(500)
    coarse = np.round(usual.time / 50) * 50
    coarse[::1000] = 1e9
    with threadpool_limits(1):
        measure("events", usual, "paper", with_numpy)
        measure("events", usual, "paper", with_pandas)
        measure("events", usual, "extended", with_numpy)
        measure("events at rest", events(2000, 1.022), "paper", with_numpy)
        measure("events of 50 MeV", events(100, 50), "paper", with_numpy)
        measure("events with tied and far times", usual._replace(time=coarse), "paper", with_numpy)
        seven_windows(usual)


if __name__ == "__main__":
    main()
