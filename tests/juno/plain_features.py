"""The features by their definitions, one event at a time: the tests' answer and the speed peer."""

from itertools import pairwise

import numpy as np

PAPER_PERCENTS = [*range(1, 10), *range(10, 95, 5), *range(91, 100)]
EXTENDED_PERCENTS = [2, *range(5, 100, 5)]


def each_event(hits):
    for low, high in pairwise(hits.offsets):
        yield hits.pmt[low:high], hits.charge[low:high], hits.time[low:high]


def fired(pmt, charge, time, pmts):
    """The fired PMTs in order of id, with their summed charges and first times."""
    first = np.full(pmts, np.inf, np.float32)
    np.minimum.at(first, pmt, time)
    ids = np.flatnonzero(first < np.inf)
    return ids, np.bincount(pmt, charge, pmts)[ids], first[ids].astype(float)


def centre(point, suffix):
    x, y, z = point
    radius, rho = np.sqrt(x * x + y * y + z * z), np.hypot(x, y)
    theta, phi = np.arctan2(rho, z), np.arctan2(y, x)
    values = {"x": x, "y": y, "z": z, "R": radius, "rho": rho, "theta": theta, "phi": phi}
    values |= {"gamma_x": x / np.hypot(y, z), "gamma_y": y / np.hypot(x, z), "gamma_z": z / rho}
    values |= {"jacob": radius**2 * np.sin(theta)}
    values |= {"sin_theta": np.sin(theta), "cos_theta": np.cos(theta)}
    values |= {"sin_phi": np.sin(phi), "cos_phi": np.cos(phi)}
    return {f"{name}_{suffix}": value for name, value in values.items()}


def centres(where, q, t, time_offset):
    weights = 1 / (t + time_offset)
    return centre(q @ where / q.sum(), "cc") | centre(weights @ where / weights.sum(), "cht")


def percentiles(values, percents, prefix):
    found = np.percentile(values, percents)
    return {f"{prefix}_{percent}p": value for percent, value in zip(percents, found, strict=True)}


def paper(ids, q, t, positions, window):
    if not len(ids):
        return {}
    t = t - t.min()
    kept = t < window
    where, q, t = positions.take(ids[kept], axis=0), q[kept], t[kept]
    return (
        {"nHits": q.sum(), "nPMTs": len(q), "ht_mean": t.mean(), "ht_std": t.std()}
        | {"npe_max": q.max(), "npe_mean": q.mean()}
        | {"entries1": np.mean(q == 1), "entries2": np.mean(q == 2)}
        | centres(where, q, t, 20)
        | centre(where[q.argmax()], "max")
        | percentiles(t, PAPER_PERCENTS, "ht")
    )


def extended(ids, q, t, positions, window):
    kept = t > 0
    if not kept.any():
        return {}
    q, t = q[kept], t[kept]
    found = {"AccumCharge": q.sum(), "nPMTs": len(q)} | centres(positions[ids[kept]], q, t, 50)
    for prefix, values in ("ht", t), ("pe", q):
        z = (values - values.mean()) / values.std()
        found |= {f"{prefix}_mean": values.mean(), f"{prefix}_std": values.std()}
        found |= {
            f"{prefix}_skew": np.mean(z * z * z),
            f"{prefix}_kurtosis": z @ (z * z * z) / len(z) - 3,
        }
        found |= percentiles(values, EXTENDED_PERCENTS, prefix)
    for low, high in pairwise(EXTENDED_PERCENTS):
        found[f"ht_{high}-{low}p"] = found[f"ht_{high}p"] - found[f"ht_{low}p"]
    return found


def table(hits, positions, definition, names, window):
    """[feature, event], with NaN for whatever is not a finite number."""
    with np.errstate(all="ignore"):
        found = [
            definition(*fired(*rows, len(positions)), positions, window)
            for rows in each_event(hits)
        ]
    values = np.array([[row[name] if row else np.nan for row in found] for name in names])
    return np.where(np.isfinite(values), values, np.nan)
