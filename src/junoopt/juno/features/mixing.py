"""Several feature sets as one, with users' own expressions over an event's fired PMTs."""

import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import filter as matching
from itertools import combinations
from typing import Any, Self

import numpy as np

from junoopt.errors import InputError
from junoopt.juno.features.base import FeatureSet, Truth
from junoopt.juno.hits import Geometry, Hits
from junoopt.plugins import FEATURE_SETS
from junoopt.runtime.expressions import Column, Jagged, Node, columns_of, evaluate_input

HIT_COLUMNS = ("hit_q", "hit_t", "hit_x", "hit_y", "hit_z")
_WORD = re.compile(r"[A-Za-z_*?][\w*?]*")


class Mixture(FeatureSet):
    def __init__(self, sets: Sequence[FeatureSet], expressions: Mapping[str, Node]) -> None:
        for one, other in combinations(sets, 2):
            if shared := [name for name in one.names if name in other.names]:
                cause = f"{one.name} and {other.name} each have their own {shared[0]}"
                raise InputError(f"{cause}, so they cannot be mixed.")
        self.sets, self.expressions = list(sets), dict(expressions)
        self.name = "+".join(each.name for each in sets)
        self.version = "+".join(each.version for each in sets)
        self.names = [*(name for each in sets for name in each.names), *expressions]
        self.required = [name for each in sets for name in each.required]
        self.has_window = any(each.has_window for each in sets)
        self.calibration_events = max(each.calibration_events for each in sets)

    @property
    def key(self) -> list[Any]:
        return [*super().key, self.expressions]

    def calibrate(self, chunks: Iterable[tuple[Hits, Truth]], geometry: Geometry) -> Any:
        needy = [each for each in self.sets if each.calibration_events]
        chunks = list(chunks) if needy[1:] else chunks
        return {each.name: each.calibrate(chunks, geometry) for each in needy}

    def with_calibration(self, calibration: Any) -> Self:
        mixture = super().with_calibration(calibration)
        mixture.sets = [it.with_calibration((calibration or {}).get(it.name)) for it in self.sets]
        return mixture

    def count_faults(self, features: Mapping[str, np.ndarray]) -> dict[str, int]:
        counts = [each.count_faults(features) for each in reversed(self.sets)]
        return {what: number for each in counts for what, number in each.items()}

    def compute(self, hits: Hits, geometry: Geometry, windows: Sequence[float]) -> np.ndarray:
        table = np.concatenate(
            [each.compute(hits, geometry, windows) for each in self.sets], axis=1
        )
        if not self.expressions:
            return table
        lists = _fired_pmts(hits, geometry, columns_of(*self.expressions.values()))
        own = np.empty((len(windows), len(self.expressions), hits.events), np.float32)
        for features, values in zip(table, own, strict=True):
            columns = dict(zip(self.names, features, strict=False)) | lists
            for row, node in zip(values, self.expressions.values(), strict=True):
                row[:] = evaluate_input(node, columns, hits.events)
        return np.concatenate([table, own], axis=1)


def mixed(names: Sequence[str], expressions: Mapping[str, Node]) -> FeatureSet:
    for name in names:
        if name not in FEATURE_SETS:
            cause = f"there is no feature set {name}, only {', '.join(FEATURE_SETS)}."
            raise InputError(f"{cause} Install the package that brings it, or register it.")
    sets = [FEATURE_SETS[name] for name in names]
    return Mixture(sets, expressions) if sets[1:] or expressions else sets[0]


def sets_for(first: str, texts: Iterable[str]) -> list[str]:
    """The first set, and each other that these texts name, or name a feature of."""
    names = [first]
    for word in (word for text in texts if text[:1] != "!" for word in _WORD.findall(text)):
        known = [name.lower() for each in names for name in FEATURE_SETS[each].names]
        if matching(known, word.lower()) or word.lower() in names:
            continue
        for name, other in FEATURE_SETS.items():
            own = [feature.lower() for feature in other.names]
            is_apart = not set(own) & set(known)
            if name not in names and (
                word.lower() == name or (is_apart and matching(own, word.lower()))
            ):
                names.append(name)
    return names


def hit_expressions(texts: Iterable[str], sets: Sequence[str]) -> dict[str, Node]:
    """Those of the texts that read hits, parsed. They may use the sets' features too."""
    from junoopt.expressions.parsing import parse

    known = dict.fromkeys(mixed(sets, {}).names, "number") | dict.fromkeys(HIT_COLUMNS, "jagged")
    reads_hits = re.compile(rf"\b({'|'.join(HIT_COLUMNS)})\b", re.IGNORECASE).search
    return {text: parse(text, known) for text in texts if reads_hits(text)}


def _fired_pmts(hits: Hits, geometry: Geometry, used: list[str]) -> dict[str, Column]:
    """Times count from each event's earliest hit, as those of the paper's features do."""
    from junoopt.juno.merging import merge_by_pmt

    offsets, pmt, charge, time = merge_by_pmt(hits, len(geometry.ids))
    counts = np.diff(offsets)
    earliest = np.minimum.reduceat(time, offsets[:-1][counts > 0]) if len(time) else time
    columns = {"hit_q": charge, "hit_t": time - earliest.repeat(counts[counts > 0])}
    for name, axis in zip(HIT_COLUMNS[2:], geometry.positions.T, strict=True):
        columns |= {name: axis[pmt]} if name in used else {}
    return {name: Jagged(values, offsets) for name, values in columns.items()}
