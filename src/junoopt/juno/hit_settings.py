"""How hits become features, in the form that a stored model carries."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from junoopt.data import provenance
from junoopt.errors import InputError
from junoopt.juno.hits import Geometry
from junoopt.juno.sources.blocks import Variant
from junoopt.plugins import FEATURE_SETS

if TYPE_CHECKING:
    from junoopt.juno.hitfiles.reader import HitFile


@dataclass(frozen=True)
class HitSettings:
    window_ns: float = 500.0
    feature_set: str = "paper"
    geometry: Geometry | None = None
    """For files that store none."""
    layout: dict[str, str] = field(default_factory=dict)
    """The keys of `data.layout` that the training files needed."""
    electronics: str | None = None
    """That of the training hits, if they all came from junoopt's simulation and had the same."""
    version: str | None = None
    """Of the feature set; None is the installed one."""
    calibration: Any = None

    @classmethod
    def of(
        cls, variant: Variant, geometry: Geometry, layout: dict[str, str], electronics: str | None
    ) -> "HitSettings":
        name, version, calibration = variant.feature_set.key
        return cls(variant.window_ns, name, geometry, layout, electronics, version, calibration)

    @property
    def variant(self) -> Variant:
        """For hits as they were recorded."""
        name = self.feature_set
        if name not in FEATURE_SETS:
            cause = f"there is no feature set {name}, only {', '.join(FEATURE_SETS)}."
            raise InputError(f"{cause} Install the package that brings it, or register it.")
        feature_set = FEATURE_SETS[name]
        if self.version not in (None, feature_set.version):
            cause = f"the model needs version {self.version} of the features {name}"
            raise InputError(f"{cause}, and this is version {feature_set.version}.")
        if feature_set.calibration_events and self.calibration is None:
            raise InputError(f"the features {name} are calibrated in a study, so need its model.")
        return Variant("none", feature_set.with_calibration(self.calibration), self.window_ns)

    def feature_settings(self) -> provenance.Settings:
        known = FEATURE_SETS.get(self.feature_set)
        definition: dict[str, Any] = {"feature_set": self.feature_set}
        definition["version"] = self.version or (known and known.version)
        if known is None or known.has_window:
            definition["window_ns"] = self.window_ns
        conditions = {"electronics": self.electronics} if self.electronics else {}
        return {"definition": definition, "conditions": conditions}

    def to_json(self) -> dict[str, Any]:
        """The geometry is base64 of zlib of little-endian float64: all ids, then all x, y and z."""
        assert self.geometry is not None
        columns = np.vstack([self.geometry.ids, self.geometry.positions.T]).astype("<f8")
        packed = base64.b64encode(zlib.compress(columns.tobytes(), 1)).decode()
        return vars(self) | {"geometry": packed}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "HitSettings":
        unpacked = zlib.decompress(base64.b64decode(stored["geometry"]))
        ids, *axes = np.frombuffer(unpacked, "<f8").reshape(4, -1)
        geometry = Geometry(ids.astype(np.int64), np.column_stack(axes))
        unversioned: dict[str, Any] = {"version": "1"}  # as in models of format 1
        return cls(**unversioned | stored | {"geometry": geometry})


def electronics_of(files: Sequence["HitFile"], added: str = "none") -> str | None:
    """That of all these files, with what a study adds; None if it differs or is not known."""
    found = {name for file in files for name in _simulated_with(file, added)}
    return found.pop() if len(found) == 1 and all(file.origins for file in files) else None


def refuse_other_electronics(files: Iterable["HitFile"], settings: HitSettings) -> None:
    for file in files:
        for name in _simulated_with(file):
            found = {"conditions": {"electronics": name}}
            provenance.refuse_other_settings(file.location, found, settings.feature_settings())


def _simulated_with(file: "HitFile", added: str = "none") -> list[str]:
    return [
        "+".join(name for name in ("tts", "dn") if getattr(origin, name) or name in added) or "none"
        for origin in file.origins
    ]
