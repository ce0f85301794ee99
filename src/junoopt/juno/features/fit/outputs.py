"""From hits and a stored calibration to the fit's features."""

from functools import lru_cache

import numpy as np

from junoopt.errors import InputError
from junoopt.juno.features.fit.energy import energies_of
from junoopt.juno.features.fit.fitting import fit_events
from junoopt.juno.features.fit.response import Response
from junoopt.juno.features.fit.tables import Tables, tables_of
from junoopt.juno.hits import Geometry, Hits

_COMPARED = slice(None, None, 37)
"""The PMTs whose positions are checked, for each chunk of events."""


@lru_cache(maxsize=8)
def unpacked(calibration: str) -> tuple[Response, Tables]:
    response = Response.from_text(calibration)
    return response, tables_of(response)


def fit_features(hits: Hits, geometry: Geometry, calibration: str) -> np.ndarray:
    """float32 [feature, event], in the order of NAMES."""
    response, tables = unpacked(calibration)
    known, given = response.positions[_COMPARED] + response.centre, geometry.positions[_COMPARED]
    if len(geometry.ids) != len(response.positions) or abs(known - given).max() > 0.01:
        raise InputError(
            f"the fit was calibrated on {len(response.positions)} PMTs, and these "
            f"{len(geometry.ids)} are not in the same places. Train on hits of this detector."
        )
    fits = fit_events(hits, tables)
    x, y, z = (fits["vertex"] + response.centre).T
    rho = np.hypot(x, y)
    return np.array(
        [
            *(fits["status"], x, y, z, np.hypot(rho, z), rho, np.arctan2(rho, z), np.arctan2(y, x)),
            *(energies_of(response, fits), fits["photons"], fits["error"], fits["radial_error"]),
            *(fits["charge_chi2"], fits["sharpness"], fits["charge"], *fits["windows"].T),
        ],
        np.float32,
    )
