"""A block of events, from the simulation or a file, and the task that turns it into features."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from junoopt.juno.detector import Response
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
FACTS = (*TRUTH_COLUMNS, *LEFT_OUT)
"""What is kept of each event besides its features."""


class Variant(NamedTuple):
    """One way to turn hits into features."""

    electronics: Electronics
    feature_set: FeatureSet
    window_ns: float
    response: Response | None = None
    """None is the usual detector."""


class HitBatch(NamedTuple):
    """A few events: so few that their hits stay in the processor's cache."""

    place: slice
    """Where they go in their block."""
    hits: Hits
    facts: dict[str, np.ndarray]
    sample: EventSample
    """With `first`, the index of the first event in it, what the electronics draw from."""
    first: int
    more_light: Callable[[float], Hits] | None = None
    """For simulated events: further photo-electrons, as a share of the usual ones."""

    def recorded(self, pmts: int, electronics: Electronics, response: Response | None) -> Hits:
        from junoopt.juno.response import record

        return record(
            self.hits, pmts, electronics, response, self.sample, self.first, self.more_light
        )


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
    events, geometry = block.stop - block.start, block.geometry
    pmts = len(geometry.ids)
    facts = np.full((len(FACTS), events), np.nan)
    facts[len(TRUTH_COLUMNS) :] = 0
    features = {
        variant: np.empty((len(variant.feature_set.names), events), variant.feature_set.dtype)
        for variant in variants
    }
    passes: dict[tuple[Electronics, Response | None], dict[FeatureSet, list[float]]] = {}
    for electronics, feature_set, window, response in features:
        passes.setdefault((electronics, response), {}).setdefault(feature_set, []).append(window)

    for chunk in block.chunks():
        for name, values in chunk.facts.items():
            facts[FACTS.index(name), chunk.place] = values
        for (electronics, response), feature_sets in passes.items():
            hits = chunk.recorded(pmts, electronics, response)
            for feature_set, windows in feature_sets.items():
                tables = feature_set.compute(hits, geometry, windows)
                for window, table in zip(windows, tables, strict=True):
                    variant = Variant(electronics, feature_set, window, response)
                    features[variant][:, chunk.place] = table
    return facts, [features[variant] for variant in variants]
