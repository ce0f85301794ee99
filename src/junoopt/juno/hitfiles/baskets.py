"""ROOT's compressed blocks, read directly: uproot's own arrays take several copies of each hit."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import uproot

from junoopt.files.columns import jagged
from junoopt.files.errors import reading
from junoopt.files.paths import Location
from junoopt.files.root import open_file
from junoopt.files.table import Chunk, in_steps, side_by_side
from junoopt.files.tables import open_table
from junoopt.runtime.expressions import Jagged


def basket_edges(location: Location, names: list[str]) -> np.ndarray:
    """In entries, for the branch with the largest blocks."""
    with reading(location.path), ExitStack() as resources:
        tree = open_file(location.path, resources)[location.inner]
        if not isinstance(tree, uproot.TTree):
            return np.cumsum([cluster.num_entries for cluster in tree.cluster_summaries])
        edges = [tree[name].entry_offsets for name in names if name in tree]
        return np.array(min(edges, key=len, default=[tree.num_entries]))


def root_chunks(location: Location, names: list[str], steps: range) -> Iterator[Chunk]:
    """As `Table.chunks`, but quicker for a TTree's C arrays and vectors."""
    with reading(location.path), ExitStack() as resources:
        tree = open_file(location.path, resources)[location.inner]
        if isinstance(tree, uproot.TTree) and all(_is_plain(tree.get(name)) for name in names):
            columns = {
                name: in_steps(partial(_lists, tree[name]), tree[name].entry_offsets, steps)
                for name in names
            }
            yield from side_by_side(columns, steps)
            return
    with open_table(location) as table:
        yield from table.chunks(names, steps.step, steps.start, steps.stop)


def _is_plain(branch: Any) -> bool:
    """Whether each entry is a header and then bare numbers."""
    form = getattr(branch, "interpretation", None)
    return (
        isinstance(form, uproot.AsJagged)
        and type(form.content) is uproot.AsDtype
        and form.content.from_dtype.kind in "iuf"
    )


def _lists(branch: Any, start: int, stop: int) -> Jagged:
    form, edges, rows = branch.interpretation, branch.entry_offsets, []
    for number in range(bisect_right(edges, start) - 1, bisect_left(edges, stop)):
        basket, first = branch.basket(number), edges[number]
        data, dtype, places = basket.data, form.content.from_dtype, basket.byte_offsets
        if places is None:  # ROOT may leave them out, as the counting branch gives them
            places = np.cumsum([0, *basket.counts]) * dtype.itemsize
        places = places[max(start - first, 0) : stop - first + 1].tolist()
        rows += [data[low + form.header_bytes : high].view(dtype) for low, high in pairwise(places)]
    values = np.concatenate(rows, dtype=form.content.to_dtype)
    return jagged(values, np.fromiter(map(len, rows), np.int64))
