"""The files that a model is applied to: tables, or PMT hits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from junoopt.errors import InputError
from junoopt.io.parallel import Progress, in_threads
from junoopt.io.paths import Location, expand
from junoopt.juno.hit_settings import HitSettings

Files = str | Path | Sequence[str | Path]
"""A path, a glob or a list. `file.root:tree` picks a tree."""


def locate(files: Files, skipped: list[Location] | None = None) -> list[Location]:
    listed = [files] if isinstance(files, str | Path) else files
    return expand([str(file) for file in listed], Path(), skipped)


def holds_hits(location: Location, settings: dict[str, Any] | None) -> bool:
    """Whether this is a hit file, and the model one that can use it."""
    if settings is None:
        return False
    from junoopt.juno import hit_features

    return hit_features.holds_hits(location, HitSettings.from_json(settings))


def hit_chunks(
    locations: list[Location],
    settings: dict[str, Any] | None,
    geometry: str | Path | None,
    layout: Mapping[str, str] | None,
    progress: Progress | None = None,
    counts: Counter[str] | None = None,
) -> Iterator[dict[str, np.ndarray]]:
    """The features of each event, computed as in training."""
    if settings is None:
        raise InputError(f"{locations[0]}: the model was trained on a table, so it takes no hits.")
    from junoopt.juno.hit_features import feature_chunks
    from junoopt.spec.layout import parse_layout

    keys = parse_layout([f"{key}={value}" for key, value in (layout or {}).items()])
    stored = HitSettings.from_json(settings)
    return feature_chunks(
        locations,
        stored,
        in_threads(),
        geometry=geometry,
        layout=keys,
        progress=progress,
        counts=counts,
    )


def own_settings(location: Location, table: Any, settings: dict[str, Any] | None) -> list[str]:
    return []  # TEMPORARY
