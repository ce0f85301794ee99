"""The files that a model is applied to: tables, or PMT hits."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from junoopt.errors import InputError
from junoopt.io.parallel import Progress, in_threads
from junoopt.io.paths import Location, expand

if TYPE_CHECKING:
    from junoopt.juno.hit_settings import HitSettings
    from junoopt.runtime.predictor import Predictor
    from junoopt.serving.loading import OnnxPredictor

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

    return hit_features.holds_hits(location, _hit_settings(settings))


class HitInputs:
    """Hit files, opened with the settings that a model carries."""

    def __init__(
        self,
        locations: list[Location],
        settings: dict[str, Any] | None,
        geometry: str | Path | None,
        layout: Mapping[str, str] | None,
        truth: Sequence[Location] = (),
    ) -> None:
        if settings is None:
            cause = "the model was trained on a table, so it takes no hits."
            raise InputError(f"{locations[0]}: {cause}")
        from junoopt.juno.hit_features import open_hit_files
        from junoopt.juno.layout_settings import parse_layout

        keys = parse_layout([f"{key}={value}" for key, value in (layout or {}).items()])
        self.settings = _hit_settings(settings)
        self.files = open_hit_files(locations, self.settings, geometry, truth, keys)

    def kinds(self) -> dict[str, str]:
        """Of the columns of `chunks`."""
        truth = (name for file in self.files for name in file.events.truth)
        names = ["event_id", *self.settings.variant.feature_set.names, *truth]
        return dict.fromkeys(names, "number")

    def refuse_other_settings(self) -> None:
        from junoopt.juno.hit_settings import refuse_other_electronics

        refuse_other_electronics(self.files, self.settings)

    def chunks(
        self, progress: Progress | None = None, counts: Counter[str] | None = None
    ) -> Iterator[dict[str, np.ndarray]]:
        """The features of each event, computed as in training."""
        from junoopt.juno.hit_features import feature_chunks

        return feature_chunks(
            self.files, self.settings, in_threads(), progress=progress, counts=counts, maps=True
        )


def feature_settings(model: "Predictor | OnnxPredictor") -> dict[str, Any]:
    """Models of format 1 have them only among their hit settings."""
    if model.feature_settings or model.hit_settings is None:
        return model.feature_settings
    return _hit_settings(model.hit_settings).feature_settings()


def _hit_settings(stored: dict[str, Any]) -> "HitSettings":
    from junoopt.juno.hit_settings import HitSettings

    return HitSettings.from_json(stored)
