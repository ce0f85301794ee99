"""Simulated events, written in the paper's `data` layout: a row for each fired PMT."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from junoopt.io.atomic import atomic_write
from junoopt.juno.hitfiles.stored import Origin, trees_to_store
from junoopt.juno.hits import Geometry, Hits, checked
from junoopt.juno.kernels import kernel

TREE = "data"
HIT_BRANCHES = {"pmtID": np.int32, "npe": np.int32, "hittime": np.float32}
TRUTH_BRANCHES = {
    "edep": ("true_energy", 1),
    **{f"edep{axis.upper()}": (f"true_{axis}", 1000) for axis in "xyz"},
    "truePE": ("true_npe", 1),
}
"""Each with its source, and the factor to the file's units: MeV and mm."""


def to_branches(
    hits: Hits, truth: dict[str, np.ndarray], geometry: Geometry, first_id: int
) -> dict[str, Any]:
    """Some events, as `write_hit_file` takes them. Their charges are whole numbers."""
    hits, pmts = checked(hits, len(geometry.ids)), len(geometry.ids)
    rows = len(hits.pmt) + 1
    offsets, charge, time = np.zeros_like(hits.offsets), np.zeros(pmts), np.full(pmts, np.inf)
    fired = {name: np.empty(rows, kind) for name, kind in HIT_BRANCHES.items()}
    _merge(hits, geometry.ids, charge, time, offsets, *fired.values())
    columns = {name: values[: offsets[-1]] for name, values in fired.items()}
    return {
        "evtID": first_id + np.arange(hits.events),
        "hits": ak.unflatten(ak.zip(columns), np.diff(offsets)),
        **{name: truth[source] * factor for name, (source, factor) in TRUTH_BRANCHES.items()},
    }


def write_hit_file(
    path: Path, chunks: Iterable[dict[str, Any]], origin: Origin, geometry: Geometry
) -> None:
    """A TTree basket for each chunk, and then the geometry; or, after an error, nothing."""
    with (
        atomic_write(path) as draft,
        draft.open("w+b") as stream,
        uproot.recreate(stream, compression=uproot.ZSTD(1)) as file,
    ):
        tree = None
        for chunk in chunks:
            if tree is None:
                tree = file.mktree(
                    TREE,
                    {name: ak.type(column).content for name, column in chunk.items()},
                    title="junoopt's own simulation, which is not JUNO's official one",
                    counter_name=lambda _: "nFired",
                    field_name=lambda _, name: name,
                )
            tree.extend(chunk)
        for name, columns in trees_to_store(origin, geometry).items():
            file.mktree(name, {key: column.dtype for key, column in columns.items()}).extend(
                columns
            )


@kernel
def _merge(
    hits: Hits,
    ids: np.ndarray,
    charge: np.ndarray,
    time: np.ndarray,
    offsets: np.ndarray,
    fired_id: np.ndarray,
    fired_charge: np.ndarray,
    fired_time: np.ndarray,
) -> None:
    """Each PMT's summed charge and earliest time, in order of id."""
    end = np.uint64(0)
    for event in range(len(offsets) - 1):
        for row in range(np.uint64(hits.offsets[event]), np.uint64(hits.offsets[event + 1])):
            pmt = np.uint32(hits.pmt[row])
            charge[pmt] += hits.charge[row]
            time[pmt] = min(time[pmt], hits.time[row])
        for index in range(len(ids)):  # writing always is quicker than asking first
            fired_id[end], fired_charge[end], fired_time[end] = (
                ids[index],
                charge[index],
                time[index],
            )
            end += np.uint64(charge[index] > 0)
            charge[index], time[index] = 0, np.inf
        offsets[event + 1] = end
