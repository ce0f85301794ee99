"""What an electron or positron does as it slows in the scintillator, tabulated by energy.

Collisions that pass on less than HARD_ENERGY are a continuous loss. Harder ones are drawn one by
one, since each new particle changes the light: slow electrons are quenched and give no Cherenkov
light. This is where the non-linearity, and the spread of light at a fixed energy, come from.
"""

from functools import cache

import numpy as np

from junoopt.juno import constants as c

HARD_ENERGY = 0.02
SOFT_GAMMA = 0.08
"""A gamma below this has a few centimetres left to go, and is absorbed on the spot."""
MAX_ENERGY = 100.0
STEPS_PER_ROOT = 400
"""Row i of the table is for the kinetic energy (i / STEPS_PER_ROOT)²."""
LIGHT, GAMMA_LIGHT, DELTA_RATE, RADIATION_RATE, ANNIHILATION_RATE = range(5)


@cache
def stopping_table() -> np.ndarray:
    """Light from the continuous loss down to rest, and hard processes per MeV of that loss."""
    energy = (np.arange(int(MAX_ENERGY**0.5 * STEPS_PER_ROOT) + 2) / STEPS_PER_ROOT) ** 2
    kinetic = np.maximum(energy, 2e-4)  # Bethe's formula fails near the excitation energy
    gamma = 1 + kinetic / c.ELECTRON_MASS
    momentum2 = gamma**2 - 1
    beta2 = momentum2 / gamma**2

    rutherford = 2 * c.ELECTRON_AREA * c.ELECTRON_MASS / beta2
    reach = 2 * c.ELECTRON_MASS * momentum2 * np.minimum(HARD_ENERGY, kinetic / 2)
    density_effect = np.log1p(momentum2 * (c.PLASMA_ENERGY / c.EXCITATION_ENERGY) ** 2 / np.e)
    loss = rutherford * (np.log(reach / c.EXCITATION_ENERGY**2) - beta2 - density_effect)

    cherenkov = c.CHERENKOV_LIGHT * np.maximum(0, 1 - 1 / (beta2 * c.SCINTILLATOR_INDEX**2))
    light = _integral(c.LIGHT_SCALE * (1 / (1 + c.BIRKS * loss) + cherenkov / loss), energy)

    # A soft gamma gives small Compton recoils until the photoelectric effect takes the rest.
    recoil = np.where(energy > c.PHOTOELECTRIC_ENERGY, energy**2 / c.ELECTRON_MASS, 0)
    recoil[recoil == 0] = c.PHOTOELECTRIC_ENERGY
    gamma_light = _integral(np.interp(recoil, energy, light) / recoil, energy)

    # Both rates are upper bounds, of 1/W² and 1/k spectra; the cascade rejects the excess.
    delta_rays = rutherford / HARD_ENERGY * (energy > HARD_ENERGY)
    # The radiation logarithm goes over from that of a bare nucleus to that of a screened one.
    bare = np.log(2 * gamma) - 1 / 3
    screening = -np.logaddexp(-bare, -c.RADIATION_LOGARITHM) / c.RADIATION_LOGARITHM
    radiation = 2 * screening / c.RADIATION_LENGTH * np.log(np.maximum(1, energy / HARD_ENERGY))
    momentum = np.sqrt(momentum2)
    heitler = (gamma**2 + 4 * gamma + 1) / momentum2 * np.log(gamma + momentum)
    annihilation = c.ELECTRON_AREA / (gamma + 1) * (heitler - (gamma + 3) / momentum)
    rates = np.cumsum([delta_rays, radiation, annihilation], axis=0) / loss
    return np.column_stack([light, gamma_light, *rates])


def _integral(values: np.ndarray, energy: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum((values[1:] + values[:-1]) / 2 * np.diff(energy)))
