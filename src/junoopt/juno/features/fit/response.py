"""What calibration learns of a detector, and how a model stores it.

An event of N photo-electrons, at radius r and time t0, lights a PMT at distance d at the rate

    N * efficiency * (prompt(r, chord) * f_prompt(τ) + late(r, chord) * f_late(τ)) + dark rate,

where τ = t - t0 - slowness * d - delay(r, chord). The chord, from 0 to 2, joins the unit vectors
towards the event and the PMT. Each class of PMTs has its own two densities f. Every table is
linear between its nodes.
"""

import base64
import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

PROMPT, LATE, DELAY = range(3)
TIME_NODES = 257


@dataclass(frozen=True)
class Response:
    centre: np.ndarray
    """Of the PMTs' sphere. All other positions here count from it."""
    positions: np.ndarray
    efficiency: np.ndarray
    dark_rate: np.ndarray
    """Per ns, for each PMT."""
    pmt_class: np.ndarray
    unit_charge: float
    """That of one photo-electron."""
    slowness: float
    """In ns/m."""
    readout: float
    """The usual time from an event's first hit to its last, in ns."""
    width: float
    """Of the peak in τ, in ns. The time nodes are evenly spaced in τ / (width + |τ|)."""
    radii: np.ndarray
    maps: np.ndarray
    """[PROMPT | LATE | DELAY, radius, chord]. At each radius, the light summed over the PMTs and
    averaged over the event's direction is 1."""
    shapes: np.ndarray
    """[class, PROMPT | LATE, time node]: the share of the light that is nearest each node."""
    start: np.ndarray
    """[4, 3]: takes the centre of charge and a 1 to the vertex where a fit starts."""
    start_error: float
    """How far that usually is from the true one."""
    light_yield: np.ndarray
    """log(N / MeV) at each radius; NaN if the calibration had no true energies."""
    non_linearity: np.ndarray
    """Rows of log E, and of log N less the light yield."""

    @property
    def radius(self) -> float:
        return float(np.linalg.norm(self.positions, axis=1).mean())

    def to_text(self) -> str:
        """Base64 of a NumPy .npz file."""
        np.savez_compressed(packed := io.BytesIO(), allow_pickle=False, **vars(self))
        return base64.b64encode(packed.getvalue()).decode()

    @classmethod
    def from_text(cls, text: str) -> "Response":
        with np.load(io.BytesIO(base64.b64decode(text))) as stored:
            return cls(**{name: values[()] for name, values in stored.items()})


def time_edges(width: float) -> np.ndarray:
    """The τ half-way between each node and the next."""
    warped = (2 * np.arange(TIME_NODES - 1) + 1) / (TIME_NODES - 1) - 1
    return width * warped / (1 - abs(warped))


def delayed(shapes: np.ndarray, width: float, cumulative: Callable[..., np.ndarray]) -> np.ndarray:
    """The shapes after a random delay, which has this cumulative distribution."""
    edges = time_edges(width)
    times = (edges[1:] + edges[:-1]) / 2
    return shapes[..., 1:-1] @ np.diff(cumulative(edges - times[:, None]), prepend=0, append=1)


def densities(shapes: np.ndarray, width: float) -> tuple[np.ndarray, np.ndarray]:
    """At each time node: f, and the share of the light that is still to come."""
    spans = np.diff(time_edges(width), prepend=-np.inf, append=np.inf)
    return shapes / spans, shapes[..., ::-1].cumsum(-1)[..., ::-1] - shapes / 2


def hat_weights(nodes: np.ndarray, places: np.ndarray) -> np.ndarray:
    """[place, node]: times a table's values, these interpolate it."""
    return np.column_stack([np.interp(places, nodes, unit) for unit in np.eye(len(nodes))])
