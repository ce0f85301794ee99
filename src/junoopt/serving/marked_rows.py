"""The rows of `predict`'s inputs, marked; an input that the model does not suit is refused."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from junoopt.data import provenance
from junoopt.errors import InputError
from junoopt.io.columns import jagged
from junoopt.io.formats import Table, open_table
from junoopt.io.paths import Location
from junoopt.io.table import Chunk
from junoopt.runtime.columns import KIND_WORDS, ModelError, match_columns
from junoopt.runtime.expressions import Column
from junoopt.runtime.predictor import Predictor
from junoopt.serving.domain import Survey
from junoopt.serving.inputs import HitInputs, feature_settings, holds_hits
from junoopt.serving.kept_columns import KeptColumns
from junoopt.serving.loading import OnnxPredictor, explaining
from junoopt.serving.own_outputs import IN_DOMAIN, SEEN
from junoopt.trial.training_rows import SeenFile, find_seen

if TYPE_CHECKING:
    from junoopt.data.tables.joins import Joined

OUTSIDE = f"rows unlike the training rows ({IN_DOMAIN} is false)"
SEEN_COUNTS = (
    f"rows that the model was trained on, so its scores are too good there ({SEEN[0]})",
    f"validation rows, which helped to choose the model ({SEEN[1]})",
)
_NO_ROWS: dict[str, Column] = {
    "number": np.empty(0),
    "text": np.empty(0, object),
    "jagged": jagged(np.empty(0), np.empty(0, int)),
}


class Piece(NamedTuple):
    """Some rows of an input."""

    inputs: Mapping[str, Column]
    kept: Chunk
    marks: dict[str, np.ndarray]


@dataclass
class MarkedRows:
    predictor: Predictor | OnnxPredictor
    locations: list[Location]
    select: KeptColumns
    columns: list[str] | None
    geometry: str | Path | None
    layout: Mapping[str, str] | None
    join: "Joined | None"
    force: bool
    truth: list[Location] = field(default_factory=list)
    """For hit files that keep it apart: a file for each location."""
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    total: int = 0
    """The rows in all inputs, if known."""

    def __post_init__(self) -> None:
        self.seen = find_seen(self.predictor.training_rows, self.locations)

    def pieces(self) -> Iterator[Piece]:
        for are_hits, group in groupby(self.locations, self._holds_hits):
            if are_hits:
                yield from self._of_hits(list(group))
                continue
            for location in group:
                with open_table(location, self.columns) as table:
                    yield from self._of_table(location, table)

    def kinds(self, location: Location) -> dict[str, str]:
        """Of the columns that can be kept."""
        if self._holds_hits(location):
            return self._hit_inputs([location]).kinds()
        with open_table(location, self.columns) as table:
            return dict(self._joined(table, location).kinds)

    def _hit_inputs(self, files: list[Location]) -> HitInputs:
        return HitInputs(files, self.predictor.hit_settings, self.geometry, self.layout, self.truth)

    def _joined(self, table: Table, location: Location) -> Table:
        if not self.join:
            return table
        from junoopt.serving.joined import JoinedTable

        return JoinedTable(table, location, self.join, self.counts)

    def _holds_hits(self, location: Location) -> bool:
        if self.geometry or self.layout or self.truth:
            return True
        return not self.columns and holds_hits(location, self.predictor.hit_settings)

    def _of_hits(self, files: list[Location]) -> Iterator[Piece]:
        def note_total(_: int, events: int) -> None:
            self.total = events

        if self.join:
            raise InputError(f"{files[0]}: holds hits, and --join is for tables.")
        hits = self._hit_inputs(files)
        with self._unless_forced():
            hits.refuse_other_settings()
        chunks = hits.chunks(note_total, self.counts)
        for index, own in groupby(chunks, lambda chunk: int(chunk.get("file_index", [0])[0])):
            yield from self._of_features(files[index], own)

    def _of_features(self, location: Location, chunks: Iterator[Any]) -> Iterator[Piece]:
        first = next(chunks)
        kept = self.select(location, [name for name in first if first[name].ndim == 1])
        with explaining(location):
            needed = match_columns(self.predictor.needed(first), first)
        seen = self._seen_file(location, location.inner)
        yield from self._marked(location, chain([first], chunks), needed, kept, seen, True)

    def _of_table(self, location: Location, table: Table) -> Iterator[Piece]:
        predictor = self.predictor
        if len(self.locations) == 1:
            self.total = table.rows or 0
        if isinstance(predictor, Predictor):
            predictor.runner.expect(table.rows or 0)
        if settings := provenance.settings_of(table):
            with self._unless_forced():
                provenance.refuse_other_settings(location, settings, feature_settings(predictor))
        table = self._joined(table, location)
        needed = _needed(table, predictor)
        kept = self.select(table.location, table.names, table.find)
        chunks = table.chunks([*dict.fromkeys([*needed.values(), *kept.values()])])
        if (first := next(chunks, None)) is None:
            kinds = {own: table.kind(own) for own in kept.values()}
            kinds |= {own: predictor.column_kinds[name] for name, own in needed.items()}
            first = {own: _NO_ROWS[kind] for own, kind in kinds.items()}
        else:
            _check_kinds(table, needed, predictor.column_kinds)
        seen = self._seen_file(location, table.location.inner)
        has_own_units = bool(settings and feature_settings(predictor))
        yield from self._marked(location, chain([first], chunks), needed, kept, seen, has_own_units)

    def _seen_file(self, location: Location, tree: str | None) -> SeenFile | None:
        alike = self.seen.get(location, [])
        return next((file for file in alike if not (tree and file.tree) or file.tree == tree), None)

    def _marked(
        self,
        location: Location,
        chunks: Iterator[Mapping[str, Column]],
        needed: dict[str, str],
        kept: dict[str, str],
        seen: SeenFile | None,
        has_own_units: bool,
    ) -> Iterator[Piece]:
        survey, start = Survey(self.predictor, self.predictor.defaults.keys() - needed), 0
        for chunk in chunks:
            with explaining(location):
                inputs, rows = self.predictor.read(_renamed(chunk, needed))
            marks = {}
            if self.predictor.domain is not None:
                marks[IN_DOMAIN] = survey.in_domain(inputs, rows)
                self.counts[OUTSIDE] += rows - int(marks[IN_DOMAIN].sum())
            if self.seen:
                both = seen.marks(start, start + rows) if seen else np.zeros((2, rows), bool)
                marks |= dict(zip(SEEN, both, strict=True))
                self.counts.update(dict(zip(SEEN_COUNTS, both.sum(1).tolist(), strict=True)))
            start += rows
            yield Piece(inputs, _renamed(chunk, kept), marks)
        if causes := list(survey.complaints(has_own_units)):
            more = f"; and {len(causes) - 3} more" * (len(causes) > 3)
            with self._unless_forced():
                raise InputError(f"{location}: {'; '.join(causes[:3])}{more}.")
        self.notes += [f"{location}: {note}." for note in survey.notes()]

    @contextmanager
    def _unless_forced(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if not self.force:
                raise InputError(f"{error} Nothing was written. --force predicts anyway.") from None
            self.notes.append(str(error))


def _needed(table: Table, predictor: Predictor | OnnxPredictor) -> dict[str, str]:
    """For each column that the model takes from this table, the table's name for it."""
    # A reader may know further spellings, such as the short name of a nested branch.
    present = sorted({*table.names, *filter(table.find, predictor.columns)})
    try:
        spellings = match_columns(predictor.needed(present), present)
    except ModelError as error:
        hint = " If it holds hits, name their branches with --layout."
        raise InputError(
            f"{table.location}: {error}{hint if predictor.hit_settings else ''}"
        ) from None
    return {name: table.find(spelling) or spelling for name, spelling in spellings.items()}


def _renamed(chunk: Mapping[str, Column], names: dict[str, str]) -> Chunk:
    return {name: chunk[own] for name, own in names.items()}


def _check_kinds(table: Table, needed: dict[str, str], kinds: dict[str, str]) -> None:
    for name, own in needed.items():
        if (found := table.kind(own)) != kinds[name]:
            raise InputError(
                f"{table.location}: column '{own}' has {KIND_WORDS[found]} in each row, "
                f"but the model needs {KIND_WORDS[kinds[name]]}."
            )
