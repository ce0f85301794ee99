"""Simulated events, written in the paper's `data` layout: a row for each fired PMT."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
import uproot

from junoopt.io.atomic import atomic_write
from junoopt.juno.hitfiles.stored import Origin, trees_to_store
from junoopt.juno.hits import Geometry, Hits
from junoopt.juno.merging import merge_by_pmt

TREE = "data"
HIT_BRANCHES = {"pmtID": np.int32, "npe": np.int32, "hittime": np.float32}
TRUTH_BRANCHES = {
    "edep": ("true_energy", 1),
    **{f"edep{axis.upper()}": (f"true_{axis}", 1000) for axis in "xyz"},
    "truePE": ("true_npe", 1),
}
"""Each with its source, and the factor to the file's units: MeV and mm."""


def to_branches(
    hits: Hits, truth: dict[str, np.ndarray], geometry: Geometry, first_id: int, is_counted: bool
) -> dict[str, Any]:
    """Some events, as `write_hit_file` takes them. If `is_counted`, charges are whole numbers."""
    offsets, pmt, charge, time = merge_by_pmt(hits, len(geometry.ids))
    kinds = HIT_BRANCHES | ({} if is_counted else {"npe": np.float32})
    fired = zip(kinds.items(), (geometry.ids[pmt], charge, time), strict=True)
    columns = {name: values.astype(kind, copy=False) for (name, kind), values in fired}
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
