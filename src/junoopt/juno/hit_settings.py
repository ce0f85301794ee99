"""How hits become features, in the form that a stored model carries."""

import base64
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from junoopt.data import provenance
from junoopt.data.cache import hash_json
from junoopt.errors import InputError
from junoopt.juno.features.mixing import mixed
from junoopt.juno.hits import Geometry
from junoopt.juno.maps import Maps
from junoopt.juno.sources.blocks import Variant
from junoopt.plugins import FEATURE_SETS
from junoopt.runtime.expressions import Node

if TYPE_CHECKING:
    from junoopt.juno.hitfiles.reader import HitFile


@dataclass(frozen=True)
class HitSettings:
    window_ns: float = 500.0
    feature_set: str = "paper"
    """Several are joined by +."""
    geometry: Geometry | None = None
    """For files that store none."""
    layout: dict[str, str] = field(default_factory=dict)
    """The keys of `data.layout` that the training files needed."""
    electronics: str | None = None
    """That of the training hits, if they all came from junoopt's simulation and had the same."""
    version: str | None = None
    """Of the feature set; None is the installed one."""
    calibration: Any = None
    expressions: dict[str, Node] = field(default_factory=dict)
    """The user's own, over the fired PMTs."""
    maps: dict[str, str] = field(default_factory=dict)
    """The name and version of each map that the model reads."""

    @classmethod
    def of(
        cls, variant: Variant, geometry: Geometry, layout: dict[str, str], electronics: str | None
    ) -> "HitSettings":
        name, *rest = variant.feature_set.key
        return cls(variant.window_ns, name, geometry, layout, electronics, *rest)

    @property
    def variant(self) -> Variant:
        """For hits as they were recorded."""
        name = self.feature_set
        feature_set = mixed(name.split("+"), self.expressions)
        if self.version not in (None, feature_set.version):
            cause = f"the model needs version {self.version} of the features {name}"
            raise InputError(f"{cause}, and this is version {feature_set.version}.")
        if feature_set.calibration_events and self.calibration is None:
            raise InputError(
                f"the features {name} are calibrated in a study, so name its model with --model."
            )
        return Variant("none", feature_set.with_calibration(self.calibration), self.window_ns)

    @property
    def map_variants(self) -> list[Variant]:
        for name, version in self.maps.items():
            if version != Maps.version:
                cause = f"the model needs version {version} of {name}"
                raise InputError(f"{cause}, and this is version {Maps.version}.")
        return [Variant("none", Maps(name), self.window_ns) for name in self.maps]

    def feature_settings(self) -> provenance.Settings:
        known = [FEATURE_SETS.get(name) for name in self.feature_set.split("+")]
        version = self.version or "+".join(each.version for each in known if each)
        definition: dict[str, Any] = {"feature_set": self.feature_set, "version": version}
        if self.calibration is not None:
            definition["calibration"] = hash_json(self.calibration)[:12]
        if any(each is None or each.has_window for each in known):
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
        # Models of format 1 state no version.
        fields: dict[str, Any] = {"version": "1", **stored, "geometry": geometry}
        return cls(**fields)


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
