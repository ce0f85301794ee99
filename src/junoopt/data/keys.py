"""Rows' keys as 64-bit numbers, and the rows that share one."""

from collections.abc import Mapping, Sequence

import numpy as np
import xxhash

from junoopt.runtime.expressions import Column, Node, evaluate, evaluate_key

NO_KEY = np.uint64(0)


def key_part(node: Node, columns: Mapping[str, Column], rows: int) -> tuple[np.ndarray, np.ndarray]:
    """uint64 that are equal just for equal values, whatever their type; and which are known."""
    column = columns[node[1]] if node[0] == "column" else None
    if isinstance(column, np.ndarray) and column.dtype.kind in "OUT":
        hashes = (xxhash.xxh3_64_intdigest(text.encode()) for text in column.tolist())
        return np.fromiter(hashes, np.uint64, rows), column != ""
    values, is_whole = evaluate_key(node, columns, rows)
    if is_whole.all():
        return values.view(np.uint64), is_whole
    real = evaluate(node, columns, rows)
    return np.where(is_whole, values, real.view(np.int64)).view(np.uint64), ~np.isnan(real)


def hash_keys(nodes: Sequence[Node], columns: Mapping[str, Column], rows: int) -> np.ndarray:
    """One number for all the parts of each row's key; NO_KEY where a part is missing."""
    hashes, is_known = np.zeros(rows, np.uint64), np.full(rows, bool(nodes))
    for node in nodes:
        values, is_there = key_part(node, columns, rows)
        hashes, is_known = mix(hashes, values), is_known & is_there
    return np.where(is_known, hashes, NO_KEY)


def mix(hashes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The hashes with one more value in each, by the finaliser of SplitMix64."""
    mixed = (hashes + np.uint64(0x9E3779B97F4A7C15)) ^ values
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def is_repeated(keys: np.ndarray) -> np.ndarray:
    """Quick where no key is, as it then takes only one sort."""
    ordered = np.sort(keys)
    repeats = ordered[1:][ordered[1:] == ordered[:-1]]
    if not len(repeats):
        return np.zeros(len(keys), bool)
    _, inverse, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[inverse] > 1


def first_with_key(keys: np.ndarray) -> np.ndarray:
    """For each row, the first that has its key."""
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return first[inverse]
