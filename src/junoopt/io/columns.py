"""Columns of numbers, text and lists: joining, and conversion from other libraries."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from junoopt.runtime.columns import ArrayKind
from junoopt.runtime.expressions import Column, Jagged

ANY_LENGTH = -1
"""In a shape, the size of a dimension that varies from row to row."""


def join(parts: Sequence[Any]) -> Column:
    if len(parts) == 1:
        return parts[0]
    if not isinstance(parts[0], Jagged):
        return np.concatenate(parts)
    counts = np.concatenate([np.diff(part.offsets) for part in parts])
    return jagged(np.concatenate([part.values for part in parts]), counts)


def jagged(values: np.ndarray, counts: np.ndarray) -> Jagged:
    return Jagged(values, np.concatenate([[0], np.cumsum(counts, dtype=np.int64)]))


def kind_of(dtype: np.dtype, shape: Sequence[int] = ()) -> str:
    """The kind of a column each of whose rows is an array of this type and shape."""
    shape = (*shape, *dtype.shape)
    if dtype.base.kind in "biuf" and ANY_LENGTH not in shape[1:]:
        return ArrayKind.of(shape[1:]) if shape else "number"
    return "text" if dtype.base.kind in "SU" and not shape else "unsupported"


def from_numpy(array: np.ndarray) -> Column:
    """Numbers in this machine's byte order; an array in each row becomes a list, row-major.

    A masked value is missing.
    """
    if np.ma.is_masked(array):
        is_text = array.dtype.kind in "SU"
        array = np.ma.filled(array, "") if is_text else np.ma.filled(array.astype(float), np.nan)
    array = np.asarray(array)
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
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    kind = arrow_kind(array.type)
    if kind == "jagged":
        import pyarrow.compute as pc

        counts = pc.list_value_length(array).fill_null(0).to_numpy()
        inner = from_arrow(array.flatten())
        if isinstance(inner, Jagged):
            return Jagged(inner.values, inner.offsets[np.append(0, np.cumsum(counts))])
        return jagged(inner, counts)
    if kind == "text":
        array = array.cast(pa.string()).fill_null("")
    elif not pa.types.is_floating(array.type) and (
        array.null_count or pa.types.is_decimal(array.type)
    ):
        array = array.cast(pa.float64(), safe=False)
    elif not array.null_count and not pa.types.is_boolean(array.type):
        return np.from_dlpack(array)  # to_numpy would import pandas
    return array.to_numpy(zero_copy_only=False)


def arrow_kind(datatype: Any, shape: Sequence[int] = ()) -> str:
    import pyarrow as pa
    from pyarrow import types

    def is_any(*tests: Any) -> bool:
        return any(test(datatype) for test in tests)

    if types.is_dictionary(datatype):
        return arrow_kind(datatype.value_type, shape)
    order = getattr(datatype, "permutation", None) or []
    if isinstance(datatype, pa.FixedShapeTensorType) and order == sorted(order):
        return arrow_kind(datatype.value_type, (*shape, *datatype.shape))
    if is_any(types.is_list, types.is_large_list, types.is_fixed_size_list):
        return arrow_kind(datatype.value_type, (*shape, getattr(datatype, "list_size", ANY_LENGTH)))
    if is_any(
        types.is_integer, types.is_floating, types.is_boolean, types.is_decimal, types.is_null
    ):
        return kind_of(np.dtype(float), shape)
    is_text = is_any(types.is_string, types.is_large_string, types.is_string_view)
    return kind_of(np.dtype(str), shape) if is_text else "unsupported"


def arrow_index(schema: Any) -> frozenset[str]:
    """The columns in which pandas stored its index."""
    index = json.loads((schema.metadata or {}).get(b"pandas", "{}")).get("index_columns", ())
    return frozenset(name for name in index if isinstance(name, str))


def from_awkward(array: Any) -> Column:
    import awkward as ak

    if array.ndim == 1:
        return from_numpy(ak.to_numpy(array))
    while array.ndim > 2:
        array = ak.flatten(array, axis=2)
    values = np.asarray(from_awkward(ak.flatten(array)))
    return jagged(values, ak.to_numpy(ak.fill_none(ak.num(array), 0)))


def awkward_kind(form: Any) -> str:
    """Records of a single field count as that field."""
    shape: list[int] = []
    while not (form.is_numpy or form.is_unknown):
        if form.parameter("__array__") == "string":
            return kind_of(np.dtype(str), shape)
        if form.is_union or (form.is_record and len(form.contents) != 1):
            return "unsupported"
        if form.is_list:
            shape.append(form.size if form.is_regular else ANY_LENGTH)
        form = form.contents[0] if form.is_record else form.content
    if form.is_unknown:
        return kind_of(np.dtype(float), shape)
    return kind_of(np.dtype(form.primitive), (*shape, *form.inner_shape))
