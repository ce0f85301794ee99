"""A block of events, from the simulation or a file, and the task that turns it into features."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from junoopt.juno.features.base import FeatureSet
from junoopt.juno.hits import Geometry, Hits
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics

TRUTH_COLUMNS = ("true_energy", "true_x", "true_y", "true_z", "true_r", "true_npe")
LEFT_OUT = (
    "small PMT hits left out",
    "water-pool PMT hits left out",
    "rows with no charge left out",
)
NO_HITS = "events with no hits"
FACTS = (*TRUTH_COLUMNS, *LEFT_OUT)
"""What is kept of each event besides its features."""


class Variant(NamedTuple):
    """One way to turn hits into features."""

    electronics: Electronics
    feature_set: FeatureSet
    window_ns: float


class HitBatch(NamedTuple):
    """A few events: so few that their hits stay in the processor's cache."""

    place: slice
    """Where they go in their block."""
    hits: Hits
    facts: dict[str, np.ndarray]
    sample: EventSample
    """With `first`, the index of the first event in it, what the electronics draw from."""
    first: int


class Block(Protocol):
    """The events of one task. It is picklable, and holds no hits."""

    @property
    def start(self) -> int: ...

    @property
    def stop(self) -> int: ...

    @property
    def geometry(self) -> Geometry: ...

    def chunks(self) -> Iterator[HitBatch]: ...


def compute_block(block: Block, variants: list[Variant]) -> tuple[np.ndarray, list[np.ndarray]]:
    """In one pass over the hits: the facts, and each variant's features. A row is a column."""
    from junoopt.juno.electronics import add_electronics

    events, geometry = block.stop - block.start, block.geometry
    pmts = len(geometry.ids)
    facts = np.full((len(FACTS), events), np.nan)
    facts[len(TRUTH_COLUMNS) :] = 0
    features = {
        variant: np.empty((len(variant.feature_set.names), events), np.float32)
        for variant in variants
    }
    passes: dict[Electronics, dict[FeatureSet, list[float]]] = {}
    for electronics, feature_set, window in features:
        passes.setdefault(electronics, {}).setdefault(feature_set, []).append(window)

    for chunk in block.chunks():
        for name, values in chunk.facts.items():
            facts[FACTS.index(name), chunk.place] = values
        for electronics, feature_sets in passes.items():
            hits = add_electronics(chunk.hits, pmts, electronics, chunk.sample, chunk.first)
            for feature_set, windows in feature_sets.items():
                tables = feature_set.compute(hits, geometry, windows)
                for window, table in zip(windows, tables, strict=True):
                    features[Variant(electronics, feature_set, window)][:, chunk.place] = table
    return facts, [features[variant] for variant in variants]
