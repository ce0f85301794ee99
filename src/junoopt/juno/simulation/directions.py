"""Turning unit vectors, inside kernels."""

import math

from junoopt.juno.kernels import helper


@helper
def frame(x: float, y: float, z: float) -> tuple[float, float, float, float, float, float]:
    """Two unit vectors at right angles to a unit vector and to each other (Duff et al., 2017)."""
    sign = math.copysign(1.0, z)
    a = -1 / (sign + z)
    return 1 + sign * x * x * a, sign * x * y * a, -sign * x, x * y * a, sign + y * y * a, -y


@helper
def turned(x: float, y: float, z: float, cosine: float, turns: float) -> tuple[float, float, float]:
    """The direction at an angle to x, y, z, with its azimuth given as a share of a full turn."""
    ux, uy, uz, vx, vy, vz = frame(x, y, z)
    sine, azimuth = math.sqrt(max(0.0, 1 - cosine * cosine)), 2 * math.pi * turns
    u, v = sine * math.cos(azimuth), sine * math.sin(azimuth)
    return cosine * x + u * ux + v * vx, cosine * y + u * uy + v * vy, cosine * z + u * uz + v * vz
