"""`source: simulation`: simulated samples, as blocks of events."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

from pydantic import Field

from junoopt.data.dataset import ROLES, InputFile
from junoopt.juno.constants import ANNIHILATION_ENERGY, TEST_ENERGIES
from junoopt.juno.geometry import builtin_geometry
from junoopt.juno.hit_settings import HitSettings
from junoopt.juno.hits import Geometry
from junoopt.juno.samples import EventSample
from junoopt.juno.settings import Electronics, JunoData
from junoopt.juno.sources.blocks import HitBatch
from junoopt.juno.sources.filling import EventSeries
from junoopt.juno.sources.hit_source import HitSource
from junoopt.plugins import SOURCES
from junoopt.spec.base import AnyCase, Count, Number
from junoopt.spec.plan import show
from junoopt.spec.samples import SampleSettings
from junoopt.spec.study import word

BLOCK_EVENTS = 2000
CHUNK_EVENTS = 25
Energies = Annotated[
    list[Annotated[Number, Field(ge=ANNIHILATION_ENERGY, le=100)]],
    Field(min_length=1, max_length=50),
]


class SimulationData(JunoData):
    """Positrons from junoopt's own simulation, which is not JUNO's official one."""

    source: Literal["simulation"] = "simulation"
    train_events: Count = 200_000
    """Uniform in volume, and counted before the fiducial cut."""
    validation_events: Count = 30_000
    """Alike, and separate; the same events for every trial."""
    test_events: Count = 10_000
    """At each of the test energies, or in all if `test_sample` is uniform."""
    test_sample: Annotated[Literal["fixed", "uniform"], AnyCase] = "fixed"
    """Fixed energies, or events like the training ones (the default for classification)."""
    test_energies: Energies | None = None
    """The fixed energies, in place of the paper's 20."""
    spectrum: Annotated[Literal["uniform", "reactor"], AnyCase] | Energies = "uniform"
    """Of the events that have no fixed energy. A list gives equally likely lines."""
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
    can_gain_light = True

    @property
    def geometry(self) -> Geometry:
        return builtin_geometry()

    def series(self, sample: str) -> list[EventSeries]:
        data = self.data
        assert isinstance(data, SimulationData)
        events = getattr(data, f"{sample}_events")
        if sample == "train" and (data.folds or self.study.model.cross_apply):
            # These score the training events too, and rivals must be scored on the same.
            events = max([events, *map(int, self.study.varied.get("data.train_events", ()))])
        is_fixed = sample == "test" and data.test_sample == "fixed"
        energies = sorted(set(data.test_energies or TEST_ENERGIES)) if is_fixed else []
        return [simulated_events(self.study.seed, sample, events, energies, data.spectrum)]

    def inspect(self, sample: str, columns: list[str]) -> int:
        _ = self.response
        return self.series(sample)[0].events

    def describe_series(self, series: "SimulatedEvents") -> InputFile:
        return InputFile(series.name, None, None, series.events)

    def event_signatures(self) -> list[list[str]]:
        """No two of its events are the same."""
        return []

    def settings_for_hits(self) -> HitSettings:
        return HitSettings.of(self.variant, self.geometry, {}, self.data.electronics)


@dataclass(frozen=True)
class SimulatedBlock:
    samples: tuple[EventSample, ...]
    start: int
    stop: int

    @property
    def geometry(self) -> Geometry:
        return builtin_geometry()

    def chunks(self) -> Iterator[HitBatch]:
        from junoopt.juno.simulation import further_light, simulate

        turns = len(self.samples)
        start, stop = self.start // turns, self.stop // turns
        for turn, sample in enumerate(self.samples):
            for first in range(start, stop, CHUNK_EVENTS):
                last = min(first + CHUNK_EVENTS, stop)
                place = slice((first - start) * turns + turn, (last - start) * turns, turns)
                further = partial(further_light, sample, first, last)
                yield HitBatch(place, *simulate(sample, first, last), sample, first, further)


@dataclass(frozen=True)
class SimulatedEvents:
    """One event of each sample in turn, so that fewer events are always a prefix of more."""

    name: str
    samples: tuple[EventSample, ...]
    events: int

    @property
    def key(self) -> Any:
        return self.samples

    @property
    def seed(self) -> int:
        return self.samples[0].seed

    def blocks(self) -> Iterator[SimulatedBlock]:
        step = BLOCK_EVENTS - BLOCK_EVENTS % len(self.samples)
        for start in range(0, self.events, step):
            yield SimulatedBlock(self.samples, start, min(start + step, self.events))

    def verify(self) -> None:
        return None


def simulated_events(
    seed: int, role: str, events: int, energies: list[float], spectrum: str | list[float]
) -> SimulatedEvents:
    """`events` at each of the energies or, with none, in all from the spectrum."""
    lines = spectrum if isinstance(spectrum, str) else tuple(spectrum)
    samples = tuple(EventSample(seed, role, energy) for energy in energies)
    name = f"simulation, seed {seed}, {role}"
    name += " at fixed energies" if samples else "" if lines == "uniform" else f", {show(spectrum)}"
    samples = samples or (EventSample(seed, role, None, lines),)
    return SimulatedEvents(name, samples, events * len(samples))
