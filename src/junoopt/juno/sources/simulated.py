"""Simulated samples, as blocks of events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from junoopt.juno.constants import TEST_ENERGIES
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hits import Geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.sources.blocks import Chunk

BLOCK_EVENTS = 2000
CHUNK_EVENTS = 25


@dataclass(frozen=True)
class SimulatedBlock:
    samples: tuple[EventSample, ...]
    start: int
    stop: int

    @property
    def geometry(self) -> Geometry:
        return builtin_geometry()

    def chunks(self) -> Iterator[Chunk]:
        from junoopt.juno.simulation import simulate

        turns = len(self.samples)
        start, stop = self.start // turns, self.stop // turns
        for turn, sample in enumerate(self.samples):
            for first in range(start, stop, CHUNK_EVENTS):
                last = min(first + CHUNK_EVENTS, stop)
                place = slice((first - start) * turns + turn, (last - start) * turns, turns)
                yield Chunk(place, *simulate(sample, first, last), sample, first)


@dataclass(frozen=True)
class SimulatedEvents:
    """One event of each sample in turn, so that fewer events are always a prefix of more."""

    name: str
    samples: tuple[EventSample, ...]
    events: int

    @property
    def key(self) -> Any:
        return [[sample.seed, sample.name, sample.energy] for sample in self.samples]

    @property
    def seed(self) -> int:
        return self.samples[0].seed

    def blocks(self) -> Iterator[SimulatedBlock]:
        step = BLOCK_EVENTS - BLOCK_EVENTS % len(self.samples)
        for start in range(0, self.events, step):
            yield SimulatedBlock(self.samples, start, min(start + step, self.events))


def simulated_events(seed: int, role: str, events: int, is_fixed: bool = False) -> SimulatedEvents:
    """Uniform events, or `events` at each of the fixed test energies."""
    energies = [float(energy) for energy in TEST_ENERGIES] if is_fixed else [None]
    samples = tuple(EventSample(seed, role, energy) for energy in energies)
    name = f"simulation, seed {seed}, {role}{' at fixed energies' if is_fixed else ''}"
    return SimulatedEvents(name, samples, events * len(samples))
