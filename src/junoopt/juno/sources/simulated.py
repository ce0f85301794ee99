"""`source: simulation`: simulated samples, as blocks of events."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from junoopt.data.dataset import ROLES, InputFile
from junoopt.juno.constants import TEST_ENERGIES
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hits import Geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics, JunoData
from junoopt.juno.sources.blocks import HitBatch
from junoopt.juno.sources.filling import EventSeries
from junoopt.juno.sources.hit_source import HitSource
from junoopt.plugins import SOURCES
from junoopt.spec.base import AnyCase, Count
from junoopt.spec.samples import SampleSettings
from junoopt.spec.study import word

BLOCK_EVENTS = 2000
CHUNK_EVENTS = 25


class SimulationData(JunoData):
    """Positrons from junoopt's own simulation, which is not JUNO's official one."""

    source: Literal["simulation"] = "simulation"
    train_events: Count = 200_000
    """Uniform in energy and volume, counted before the fiducial cut."""
    validation_events: Count = 30_000
    """Alike, and separate; the same events for every trial."""
    test_events: Count = 10_000
    """At each of the 20 test energies, or in all if `test_sample` is uniform."""
    test_sample: Annotated[Literal["fixed", "uniform"], AnyCase] = "fixed"
    """Fixed energies, or events like the training ones (the default for classification)."""
    electronics: Annotated[Electronics, AnyCase] = "tts+dn"
    """Transit time spread and dark noise."""

    @classmethod
    def with_defaults(cls, study: dict[str, Any]) -> dict[str, Any]:
        if word(study.get("task")) == "classification":
            study = study | {"data": {"test_sample": "uniform"} | study["data"]}
        return super().with_defaults(study)

    def all_samples(self) -> dict[str, SampleSettings]:
        return {role: SampleSettings.model_validate({"role": role}) for role in ROLES}


@SOURCES.add
class SimulationSource(HitSource):
    name = "simulation"
    settings = SimulationData
    version = "1"

    def series(self, sample: str) -> list[EventSeries]:
        data = self.data
        assert isinstance(data, SimulationData)
        events = getattr(data, f"{sample}_events")
        if sample == "train" and (data.folds or self.study.model.cross_apply):
            # These score the training events too, and rivals must be scored on the same.
            events = max([events, *map(int, self.study.varied.get("data.train_events", ()))])
        is_fixed = sample == "test" and data.test_sample == "fixed"
        return [simulated_events(self.study.seed, sample, events, is_fixed)]

    def inspect(self, sample: str, columns: list[str]) -> int:
        return self.series(sample)[0].events

    def describe_series(self, series: "SimulatedEvents") -> InputFile:
        return InputFile(series.name, None, None, series.events)

    def event_signatures(self) -> list[list[str]]:
        """No two of its events are the same."""
        return []

    def settings_for_hits(self) -> HitSettings:
        return HitSettings.of(self.variant, builtin_geometry(), {}, self.data.electronics)


@dataclass(frozen=True)
class SimulatedBlock:
    samples: tuple[EventSample, ...]
    start: int
    stop: int

    @property
    def geometry(self) -> Geometry:
        return builtin_geometry()

    def chunks(self) -> Iterator[HitBatch]:
        from junoopt.juno.simulation import simulate

        turns = len(self.samples)
        start, stop = self.start // turns, self.stop // turns
        for turn, sample in enumerate(self.samples):
            for first in range(start, stop, CHUNK_EVENTS):
                last = min(first + CHUNK_EVENTS, stop)
                place = slice((first - start) * turns + turn, (last - start) * turns, turns)
                yield HitBatch(place, *simulate(sample, first, last), sample, first)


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

    def verify(self) -> None:
        return None


def simulated_events(seed: int, role: str, events: int, is_fixed: bool = False) -> SimulatedEvents:
    """Uniform events, or `events` at each of the fixed test energies."""
    energies = [float(energy) for energy in TEST_ENERGIES] if is_fixed else [None]
    samples = tuple(EventSample(seed, role, energy) for energy in energies)
    name = f"simulation, seed {seed}, {role}{' at fixed energies' if is_fixed else ''}"
    return SimulatedEvents(name, samples, events * len(samples))
