"""A TTree's plain branches, straight from their baskets: uproot's arrays take several copies."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import uproot

from junoopt.io.columns import jagged
from junoopt.runtime.expressions import Column


def is_plain(branch: Any) -> bool:
    """Whether each entry is one bare number, or a header and then bare numbers."""
    form = branch.interpretation
    numbers = form.content if isinstance(form, uproot.AsJagged) else form
    return type(numbers) is uproot.AsDtype and numbers.from_dtype.kind in "iuf"


def read_plain(branch: Any, start: int, stop: int) -> Column:
    form, rows = branch.interpretation, []
    if not isinstance(form, uproot.AsJagged):
        for basket, entries in _baskets(branch, start, stop):
            values = basket.data.view(form.from_dtype)
            if len(values) != basket.num_entries:
                raise ValueError(f"a basket of {branch.name} does not hold a number for each row")
            rows.append(values[entries])
        return np.concatenate(rows, dtype=form.to_dtype)
    dtype = form.content.from_dtype
    for basket, entries in _baskets(branch, start, stop):
        data, places = basket.data, basket.byte_offsets
        if places is None:  # ROOT may leave them out, as the counting branch gives them
            places = np.cumsum([0, *basket.counts]) * dtype.itemsize
        places = places[entries.start : entries.stop + 1].tolist()
        rows += [data[low + form.header_bytes : high].view(dtype) for low, high in pairwise(places)]
    values = np.concatenate(rows, dtype=form.content.to_dtype)
    return jagged(values, np.fromiter(map(len, rows), np.int64))


def _baskets(branch: Any, start: int, stop: int) -> Iterator[tuple[Any, slice]]:
    """Each basket that holds some of these entries, and which of its own they are."""
    edges = branch.entry_offsets
    for number in range(bisect_right(edges, start) - 1, bisect_left(edges, stop)):
        yield branch.basket(number), slice(max(start - edges[number], 0), stop - edges[number])
