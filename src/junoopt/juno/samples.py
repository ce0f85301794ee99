"""Which events a simulation draws."""

from hashlib import blake2b
from typing import NamedTuple


class EventSample(NamedTuple):
    """An endless, numbered series of positrons. Different samples share no random numbers."""

    seed: int
    name: str
    """Such as "train", "validation" or "test"."""
    energy: float | None = None
    """Visible energy in MeV; None follows the spectrum."""
    spectrum: str | tuple[float, ...] = "uniform"
    """Or "reactor", or equally likely lines. It changes the energies, and no random number."""

    @property
    def key(self) -> int:
        """64 bits from which all the sample's random numbers follow."""
        energy = None if self.energy is None else float(self.energy)
        text = repr((int(self.seed), str(self.name), energy))
        return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), "little")
