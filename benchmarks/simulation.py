"""Simulation, beside tracing each photon in Numba. One core each."""

import numpy as np
from scipy import stats

from benchmarks.harness import compare
from junoopt.juno.constants import PHOTOELECTRONS_PER_MEV
from junoopt.juno.samples import EventSample
from junoopt.juno.simulation import cascade, streams
from junoopt.juno.simulation.events import simulate, vertices
from tests.juno import plain_tracer

CHUNK = 25


def measure(label: str, sample: EventSample, events: int) -> None:
    starts = range(0, events, CHUNK)
    photons_per_mev = PHOTOELECTRONS_PER_MEV / plain_tracer.share_arriving_from_centre()
    energies = {start: simulate(sample, start, start + CHUNK)[1]["true_energy"] for start in starts}

    def ours(start: int) -> np.ndarray:
        return simulate(sample, start, start + CHUNK)[0].time

    def traced(start: int) -> np.ndarray:
        """The same positrons, through our own cascade, so only the light differs."""
        places = vertices(streams.stream_keys(sample.key, start, CHUNK, streams.POSITION))
        keys = streams.stream_keys(sample.key, start, CHUNK, streams.CASCADE)
        spots = cascade.deposit(energies[start], places, keys)[1]
        photons = np.random.default_rng(start).poisson(photons_per_mev * spots[:, cascade.LIGHT])
        return plain_tracer.trace(spots[:, :4], photons, start)[1]

    drawn, followed = (np.concatenate([way(s) for s in starts[:4]]) for way in (ours, traced))
    assert abs(len(drawn) / len(followed) - 1) < 0.015
    assert stats.ks_2samp(drawn, followed).statistic < 0.01
    compare(
        f"simulate {events:,} events, {label}",
        "tracing each photon in Numba",
        lambda: sum(len(ours(start)) for start in starts),
        lambda: sum(len(traced(start)) for start in starts),
        target=15,
    )


def main() -> None:
    measure("uniform in energy", EventSample(0, "train"), 1000)
    measure("at rest", EventSample(0, "test", 1.022), 2000)
    measure("of 50 MeV", EventSample(0, "test", 50), 100)


if __name__ == "__main__":
    main()
