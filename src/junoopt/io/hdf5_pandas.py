"""Where pandas keeps a DataFrame's columns in HDF5, in its `fixed` and `table` formats.

Names and text are pickles there. pandas would run them; here only their plain values are read.
"""

import io
import pickle
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from junoopt.io.columns import kind_of


class Place(NamedTuple):
    """Where a column is: a dataset, perhaps one field of it, perhaps one column of that."""

    dataset: Any
    kind: str
    rows: int
    field: str | None = None
    position: int | None = None
    decode: Callable[[np.ndarray], np.ndarray] | None = None
    is_index: bool = False


class Pickled(NamedTuple):
    """In place of a dataset: a block of text columns, which can only be read whole."""

    dataset: Any

    def load(self) -> np.ndarray:
        _, shape, _, _, cells = _plain(self.dataset[0].tobytes()).state
        if not all(isinstance(cell, str | _Inert | None) or cell != cell for cell in cells):
            raise ValueError("a column of Python objects holds more than text")
        texts = [cell if isinstance(cell, str) else "" for cell in cells]
        return np.array(texts, object).reshape(shape)


class _Inert:
    """Stands for every class and function that a pickle names, so that none is looked up."""

    def __init__(self, *_: object) -> None:
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _PlainValues(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return _Inert


def _plain(pickled: bytes) -> Any:
    return _PlainValues(io.BytesIO(pickled)).load()


def _attribute(node: Any, name: str) -> Any:
    """PyTables stores text and numbers as they are, and all else as a pickle."""
    if not isinstance(value := node.attrs.get(name), bytes | str):
        return value
    raw = value if isinstance(value, bytes) else value.encode(errors="surrogateescape")
    if raw == b"N." or (raw.startswith(b"(") and raw.endswith(b".") and b"\n" in raw):
        return _plain(raw)
    return raw.decode(errors="replace")


def pandas_places(group: Any) -> dict[str, Place]:
    encoding = _attribute(group, "encoding") or "utf-8"
    return _table(group, encoding) if "table" in group else _fixed(group, encoding)


def _fixed(group: Any, encoding: str) -> dict[str, Place]:
    """Blocks of columns of one type, each beside a dataset of their names."""
    if "axis0" not in group:
        return {}
    levels = range(group.attrs.get("axis1_nlevels", 0))
    index = group["axis1_label0" if levels else "axis1"]
    rows = 0 if "shape" in index.attrs else len(index)  # an empty array is stored as its shape
    places = {}
    for block in range(group.attrs["nblocks"]):
        values = group[f"block{block}_values"]
        kind = "unsupported" if _is_time(values, "value_type") else kind_of(values.dtype)
        if values.dtype == object:
            values, kind = Pickled(values), "text"
        for position, name in enumerate(_values(group[f"block{block}_items"][:], encoding)):
            places[str(name)] = Place(values, kind, rows, None, position)
    for level in levels:
        labels = group[f"axis1_level{level}"]
        kind, decode = _categories(_values(labels[:], encoding))
        codes = Place(group[f"axis1_label{level}"], kind, rows, decode=decode, is_index=True)
        places.setdefault(_attribute(labels, "name"), codes)
    if not levels:
        place = Place(index, kind_of(index.dtype), rows, is_index=True)
        places.setdefault(_attribute(index, "name"), place)
    order = [str(name) for name in _values(group["axis0"][:], encoding)]
    return {name: places[name] for name in (*order, *places) if isinstance(name, str)}


def _table(group: Any, encoding: str) -> dict[str, Place]:
    """One dataset of records: the index, and then a field for each block of columns."""
    table, places = group["table"], {}
    levels = _attribute(group, "levels")
    for field in table.dtype.names[1:]:
        kind, decode = kind_of(table.dtype[field].base), None
        if _is_time(table, f"{field}_dtype"):
            kind = "unsupported"
        elif _attribute(table, f"{field}_meta") == "category":
            labels = group.get(f"meta/{field}/meta/table")
            kind, decode = _categories(
                _values(labels["values"], encoding) if labels else np.empty(0)
            )
        elif kind == "text":
            absent = _attribute(table, f"{field}_nan_rep") or _attribute(group, "nan_rep") or "nan"
            decode = partial(_values, encoding=encoding, absent=absent)
        names = _attribute(table, f"{field}_kind")
        for position, name in enumerate(names if isinstance(names, list) else ()):
            is_index = isinstance(levels, list) and name in levels
            places[_name(name)] = Place(table, kind, len(table), field, position, decode, is_index)
    name = (_attribute(group, "info") or {}).get("index", {}).get("index_name")
    if isinstance(name, str):
        index = Place(table, kind_of(table.dtype[0]), len(table), "index", is_index=True)
        places.setdefault(name, index)
    return places


def _name(label: Any) -> str:
    return ".".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _is_time(node: Any, attribute: str) -> bool:
    return str(_attribute(node, attribute)).startswith(("datetime", "timedelta"))


def _values(array: np.ndarray, encoding: str, absent: str = "") -> np.ndarray:
    if array.dtype.kind != "S":
        return array
    texts = np.char.decode(array, encoding, "replace")
    return np.where(texts == absent, "", texts).astype(object)


def _categories(labels: np.ndarray) -> tuple[str, Callable[[np.ndarray], np.ndarray]]:
    """The kind of a column of codes, and what turns them into its values. -1 is missing."""
    is_text = labels.dtype == object

    def decode(codes: np.ndarray) -> np.ndarray:
        has_gaps = codes.min(initial=0) < 0
        return (np.append(labels, "" if is_text else np.nan) if has_gaps else labels)[codes]

    return "text" if is_text else kind_of(labels.dtype), decode
