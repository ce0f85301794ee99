"""`data.detector`: the numbers behind `electronics`, and each PMT's efficiency."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import xxhash
from pydantic import Field

from junoopt.data.keys import is_repeated
from junoopt.errors import InputError
from junoopt.io.paths import Location
from junoopt.juno.hits import Geometry
from junoopt.spec.base import NonNegative, Number, Positive, Section

UNEVEN = "uneven"
# The uneven detector is made up. Its flaws are of a real one's kinds and about their sizes.
CHIMNEY_DEGREES = 6
DEAD_PATCHES = ((60, 40, 7), (115, 200, 9), (150, 300, 5))
"""Each one's polar angle, azimuth and radius, in degrees."""
DIPOLE = (0.04, 0.0, 0.07)
SPREAD = 0.1
"""The standard deviation of the efficiency among PMTs."""
_DEAD, _SPREAD = range(2)


class Detector(Section):
    """How the detector departs from the usual one."""

    tts_scale: Annotated[NonNegative, Field(le=20)] = 1
    """A factor on the transit time spread that `electronics` adds."""
    dark_scale: Annotated[NonNegative, Field(le=20)] = 1
    """A factor on the dark rate that `electronics` adds."""
    light_scale: Annotated[Positive, Field(le=5)] = 1
    """A factor on the number of photo-electrons. Recorded hits can only lose light."""
    charge_spread: Annotated[NonNegative, Field(le=1)] = 0
    """The relative width of one photo-electron's charge."""
    dead_share: Annotated[NonNegative, Field(lt=1)] = 0
    """The share of the PMTs that record nothing. A larger share includes a smaller one's."""
    trigger_offset_ns: Annotated[Number, Field(ge=-500, le=500)] = 0
    """The light comes this much later in the readout."""
    trigger_jitter_ns: Annotated[NonNegative, Field(le=200)] = 0
    """The standard deviation of that offset among events."""
    efficiency: str | None = None
    """`uneven`, or a table with each PMT's id and its efficiency relative to the usual one."""

    @property
    def efficiency_file(self) -> str | None:
        return None if str(self.efficiency).lower() in ("none", UNEVEN) else self.efficiency


@dataclass(frozen=True)
class Response:
    """A detector's settings, with the efficiencies that they give."""

    settings: Detector
    efficiency_bytes: bytes
    """float32 for each PMT, with `light_scale` in it; 0 for a dead one. Bytes can be hashed."""

    @property
    def efficiency(self) -> np.ndarray:
        return np.frombuffer(self.efficiency_bytes, np.float32)

    @property
    def key(self) -> list[Any]:
        numbers = self.settings.model_dump(exclude={"efficiency"}, exclude_defaults=True)
        return [numbers, xxhash.xxh3_64_hexdigest(self.efficiency_bytes)]


def response_of(
    settings: Detector, geometry: Geometry, file: Location | None, can_gain_light: bool
) -> Response:
    pmts = len(geometry.ids)
    efficiency = np.ones(pmts)
    if file is not None:
        efficiency = _read_efficiency(file, geometry)
    elif settings.efficiency is not None:
        efficiency = _uneven_efficiency(geometry)
    if not can_gain_light:
        efficiency /= max(efficiency.max(), 1)
    efficiency *= settings.light_scale * (_fixed_uniforms(pmts, _DEAD) >= settings.dead_share)
    return Response(settings, efficiency.astype(np.float32).tobytes())


def _fixed_uniforms(pmts: int, purpose: int) -> np.ndarray:
    """The same in every study, as they describe one detector."""
    from junoopt.juno.streams import stream_keys, uniforms  # with Numba

    return uniforms(stream_keys(0, 0, pmts, purpose), 1)[0]


def _uneven_efficiency(geometry: Geometry) -> np.ndarray:
    directions = geometry.positions / np.linalg.norm(geometry.positions, axis=1, keepdims=True)
    flat = np.sqrt(12) * (_fixed_uniforms(len(directions), _SPREAD) - 0.5)
    efficiency = (1 + directions @ DIPOLE) * (1 + SPREAD * flat)
    for theta, phi, radius in np.radians([(0, 0, CHIMNEY_DEGREES), *DEAD_PATCHES]):
        centre = np.sin(theta) * np.cos(phi), np.sin(theta) * np.sin(phi), np.cos(theta)
        efficiency[directions @ centre > np.cos(radius)] = 0
    return efficiency


def _read_efficiency(file: Location, geometry: Geometry) -> np.ndarray:
    """PMTs that the table leaves out have the usual efficiency."""
    from junoopt.io.formats import open_table
    from junoopt.juno.hitfiles.columns import read_numbers

    with open_table(file) as table:
        named = [
            [name for name in table.names if name.lower().replace("_", "") in usual]
            for usual in (("pmt", "pmtid", "id", "channel"), ("efficiency", "eff"))
        ]
        if any(len(names) != 1 for names in named):
            raise InputError(f"{file}: needs one column named pmt_id, and one named efficiency.")
        ids, values = read_numbers(table, [names[0] for names in named]).values()
    for is_bad, cause in (
        (~np.isin(ids, geometry.ids), "is not in the geometry"),
        (is_repeated(ids), "is listed twice"),
        (~((values >= 0) & (values <= 3)), "needs an efficiency from 0 to 3, where 1 is the usual"),
    ):
        if is_bad.any():
            raise InputError(f"{file}: PMT {ids[is_bad][0]:.0f} {cause}.")
    efficiency = np.ones(len(geometry.ids))
    efficiency[np.searchsorted(geometry.ids, ids)] = values
    return efficiency
