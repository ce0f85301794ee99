"""Columns of numbers, text and lists: joining, and conversion from other libraries."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from junoopt.runtime.expressions import Column, Jagged


def join(parts: Sequence[Any]) -> Column:
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], Jagged):
        return np.concatenate(parts)
    counts = np.concatenate([np.diff(part.offsets) for part in parts])
    return jagged(np.concatenate([part.values for part in parts]), counts)


def jagged(values: np.ndarray, counts: np.ndarray) -> Jagged:
    return Jagged(values, np.concatenate([[0], np.cumsum(counts, dtype=np.int64)]))


def kind_of(dtype: np.dtype, dimensions: int = 0) -> str:
    """The kind of a column whose rows have this type, and so many dimensions besides."""
    dimensions += dtype.ndim
    if dtype.base.kind in "biuf":
        return "jagged" if dimensions else "number"
    return "text" if dtype.base.kind in "SU" and not dimensions else "unsupported"


def from_numpy(array: np.ndarray) -> Column:
    """Numbers in this machine's byte order; an array in each row becomes a list, row-major."""
    if array.dtype.kind == "S":
        array = np.char.decode(array, errors="replace")
    if array.dtype.kind == "U":
        return array.astype(object)
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    if array.ndim == 1:
        return array
    return jagged(array.ravel(), np.full(len(array), np.prod(array.shape[1:])))


def from_arrow(array: Any) -> Column:
    """A null becomes NaN, an empty text or an empty list."""
    import pyarrow as pa

    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    kind = arrow_kind(array.type)
    if kind == "jagged":
        import pyarrow.compute as pc

        counts = pc.list_value_length(array).fill_null(0).to_numpy()
        return jagged(np.asarray(from_arrow(array.flatten())), counts)
    if kind == "text":
        array = array.cast(pa.string()).fill_null("")
    elif not pa.types.is_floating(array.type) and (
        array.null_count or pa.types.is_decimal(array.type)
    ):
        array = array.cast(pa.float64(), safe=False)
    elif not array.null_count and not pa.types.is_boolean(array.type):
        return np.from_dlpack(array)  # to_numpy would import pandas
    return array.to_numpy(zero_copy_only=False)


def arrow_kind(datatype: Any) -> str:
    from pyarrow import types

    if types.is_dictionary(datatype):
        return arrow_kind(datatype.value_type)
    kinds = {
        "number": (types.is_integer, types.is_floating, types.is_boolean, types.is_decimal),
        "text": (types.is_string, types.is_large_string, types.is_string_view),
        "jagged": (types.is_list, types.is_large_list, types.is_fixed_size_list),
    }
    for kind, tests in kinds.items():
        is_kind = any(test(datatype) for test in tests)
        if is_kind and (kind != "jagged" or arrow_kind(datatype.value_type) == "number"):
            return kind
    return "unsupported"
