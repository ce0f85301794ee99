"""`evaluate`'s inputs as a source, with the model's outputs and marks as further columns."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from junoopt.data.dataset import InputFile
from junoopt.data.source import Rows, Source
from junoopt.errors import InputError
from junoopt.io import memory
from junoopt.io.location import InMemory
from junoopt.io.parallel import Progress
from junoopt.io.paths import Location
from junoopt.machine import usable_cores
from junoopt.serving.joined import make_join
from junoopt.serving.kept_columns import KeptColumns
from junoopt.serving.marked_rows import OUTSIDE, SEEN_COUNTS, MarkedRows
from junoopt.serving.model import Model
from junoopt.serving.own_outputs import SEEN
from junoopt.spec import Study
from junoopt.trial.training_rows import find_seen

UNLIKE = "rows unlike the training rows, before any cut"


class Reading(NamedTuple):
    """As the options of the same names."""

    columns: list[str] | None
    geometry: str | Path | None
    layout: Mapping[str, str] | None
    truth: list[Location]
    join: list[Location]
    on: Sequence[str]
    join_name: str | None


def own_column(name: str) -> str:
    """For an output or a mark: an input may be an earlier output, and have these itself."""
    return f"junoopt: {name}"


class PredictedRows(Source):
    def __init__(
        self,
        study: Study,
        model: Model,
        files: Mapping[str, list[Location]],
        reading: Reading,
        progress: Progress,
    ) -> None:
        super().__init__(study)
        self.samples = {name: self.samples[name] for name in files}
        self.notes: list[str] = []
        self._model, self._files, self._reading, self._progress = model, files, reading, progress
        every = list(dict.fromkeys(file for own in files.values() for file in own))
        if reading.truth and len(reading.truth) != len(every):
            found = f"there are {len(reading.truth)} for {len(every)}"
            raise InputError(f"--truth: give one file for each hit file, in their order: {found}.")
        self._truth = dict(zip(every, reading.truth, strict=False))
        if not reading.join and (reading.on or reading.join_name):
            raise InputError("--on and --join-name need --join.")
        self._join = make_join(*reading[-3:], every) if reading.join else None
        self._counted: set[Location] = set()
        self._kinds = cache(lambda file: self._reader(file, []).kinds(file))

    def spectators(self) -> list[str]:
        return [own_column(name) for name in (*self._model.outputs, *SEEN)]

    def event_signatures(self) -> list[list[str]]:
        return []

    def columns(self, sample: str) -> Mapping[str, str]:
        return self._kinds(self._files[sample][0]) | dict.fromkeys(self.spectators(), "number")

    def chunks(self, sample: str, columns: list[str]) -> Iterator[Rows]:
        predictor, own = self._model.predictor, self.spectators()
        for location in self._files[sample]:
            reader, first = self._reader(location, [c for c in columns if c not in own]), 0
            for inputs, kept, marks in reader.pieces():
                values = predictor.predict(inputs, usable_cores())
                values = values.reshape(-1, len(predictor.outputs)).T
                seen = [marks.get(name, np.zeros(values.shape[1], bool)) for name in SEEN]
                added = dict(zip(own, [*values, *seen], strict=True))
                yield Rows(kept | added, InputFile(str(location), None, None, 0), first)
                first += values.shape[1]
                self._progress(first, reader.total if reader.total >= first else 0)
            if location not in self._counted:  # several samples may read it
                self._counted.add(location)
                counts = {what: n for what, n in reader.counts.items() if what not in SEEN_COUNTS}
                self.counts.update({UNLIKE if it == OUTSIDE else it: n for it, n in counts.items()})
                self.notes += reader.notes

    def _reader(self, location: Location, keep: list[str]) -> MarkedRows:
        """An input that is unlike the training data gets a note: the scores say what it costs."""
        model, reading, given = self._model, self._reading, location
        if isinstance(location.path, InMemory) and model.predictor.computed_columns:
            location = memory.locate(model.with_computed(location.path.data), str(location))
        reader = MarkedRows(
            model.predictor, [location], KeptColumns(keep), *reading[:3], self._join, force=True
        )
        reader.truth = [self._truth[given]] if self._truth else []
        if location is not given:
            found = find_seen(model.predictor.training_rows, [given])
            reader.seen = dict(zip([location], found.values(), strict=False))
        return reader
