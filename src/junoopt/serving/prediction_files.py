"""Files in, and a file of predictions out, chunk by chunk."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from junoopt.errors import InputError, did_you_mean
from junoopt.io.atomic import refuse_overwriting
from junoopt.io.columns import jagged
from junoopt.io.formats import Table, open_table
from junoopt.io.parallel import Progress, in_threads
from junoopt.io.paths import Location
from junoopt.io.table import Chunk
from junoopt.io.writers import write_table
from junoopt.runtime.columns import KIND_WORDS, ModelError, match_columns
from junoopt.runtime.expressions import Column, matching_names
from junoopt.serving.inputs import Files, hit_chunks, holds_hits, locate
from junoopt.serving.model import Model, load_model

PREDICTION = "prediction"
NO_PREDICTION = "rows with no prediction (outside the ranges, or no first estimate)"
_NO_ROWS: dict[str, Column] = {
    "number": np.empty(0),
    "text": np.empty(0, object),
    "jagged": jagged(np.empty(0), np.empty(0, int)),
}
_Piece = tuple[Mapping[str, Column], Chunk]
"""Some rows' inputs, and their columns to keep."""


class Written(NamedTuple):
    rows: int
    counts: dict[str, int]
    """What users should know of, such as rows with no prediction. No zeros."""


def predict_files(
    model: str | Path,
    inputs: Files,
    output: str | Path,
    *,
    keep: Sequence[str] = (),
    columns: list[str] | None = None,
    geometry: str | Path | None = None,
    layout: Mapping[str, str] | None = None,
    workspace: str | Path | None = None,
    progress: Progress = lambda done, total: None,
) -> Written:
    """Write the `keep` columns and `prediction`, with a row for each input row or event, in order.

    `columns` names those of text files without a header. `geometry` and `layout` are for hits.
    """
    locations, output = locate(inputs), Path(output)
    refuse_overwriting(output, [model, geometry, *(location.path for location in locations)])
    loaded = load_model(model, workspace)
    settings = loaded.predictor.hit_settings
    select = _Selection(keep)
    counts: Counter[str] = Counter()
    rows = total = 0

    def is_hit_file(location: Location) -> bool:
        return bool(geometry or layout) or (not columns and holds_hits(location, settings))

    def pieces() -> Iterator[_Piece]:
        for are_hits, group in groupby(locations, is_hit_file):
            files = list(group)
            if are_hits:
                for chunk in hit_chunks(files, settings, geometry, layout, note_total, counts):
                    yield chunk, _renamed(chunk, select(files[0], chunk))
                continue
            for location in files:
                with open_table(location, columns) as table:
                    if len(locations) == 1:
                        note_total(0, table.rows or 0)
                    yield from _table_pieces(table, loaded, select)

    def note_total(_: int, rows_in_files: int) -> None:
        nonlocal total
        total = rows_in_files

    def predict(inputs: Mapping[str, Column], kept: Chunk) -> Chunk:
        return kept | {PREDICTION: loaded.predict(inputs)}

    def results() -> Iterator[Chunk]:
        nonlocal rows
        # The model works on one chunk while this thread reads the next.
        for chunk in in_threads(1)(predict, pieces()):
            rows += len(chunk[PREDICTION])
            counts[NO_PREDICTION] += int(np.isnan(chunk[PREDICTION]).sum())
            progress(rows, total if total >= rows else 0)
            yield chunk

    write_table(output, _unless_empty(results()))
    return Written(rows, dict(+counts))


class _Selection:
    """The columns to keep. The first input fixes them, and each later one must have them."""

    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = entries
        self.names: list[str] | None = None

    def __call__(self, location: Location, present: Collection[str]) -> dict[str, str]:
        """For each name in the output, the name in this input."""
        if self.names is None:
            found = (self._expand(entry, location, present) for entry in self.entries)
            self.names = [name for names in found for name in names]
            if PREDICTION in self.names:
                raise InputError(
                    f"{location}: '{PREDICTION}' cannot be kept; it is the new column."
                )
        return {name: self._expand(name, location, present)[0] for name in self.names}

    @staticmethod
    def _expand(entry: str, location: Location, present: Collection[str]) -> list[str]:
        names = matching_names(entry, present)
        if len(names) > 1:
            raise InputError(f"{location}: '{entry}' could be {' or '.join(names)}.")
        if names := names or [name for name in present if fnmatchcase(name, entry)]:
            return names
        hint = did_you_mean(entry, present)
        raise InputError(f"{location}: has no column '{entry}' to keep.{hint}")


def _table_pieces(table: Table, model: Model, select: _Selection) -> Iterator[_Piece]:
    # A reader may know further spellings, such as the short name of a nested branch.
    present = {*table.names, *filter(table.find, model.columns)}
    try:
        needed = match_columns(model.columns, sorted(present))
    except ModelError as error:
        hint = " If it holds hits, name their branches with --layout."
        raise InputError(
            f"{table.location}: {error}{hint if model.predictor.hit_settings else ''}"
        ) from None
    kept = select(table.location, table.names)
    chunks = table.chunks([*dict.fromkeys([*needed.values(), *kept.values()])])
    if (first := next(chunks, None)) is None:
        kinds = {own: table.kind(own) for own in kept.values()}
        kinds |= {own: model.predictor.column_kinds[name] for name, own in needed.items()}
        first = {own: _NO_ROWS[kind] for own, kind in kinds.items()}
    else:
        _check_kinds(table, needed, model)
    for chunk in chain([first], chunks):
        yield _renamed(chunk, needed), _renamed(chunk, kept)


def _renamed(chunk: Mapping[str, Column], names: dict[str, str]) -> Chunk:
    return {name: chunk[own] for name, own in names.items()}


def _check_kinds(table: Table, needed: dict[str, str], model: Model) -> None:
    for name, own in needed.items():
        wanted, found = model.predictor.column_kinds[name], table.kind(own)
        if found != wanted:
            raise InputError(
                f"{table.location}: column '{own}' has {KIND_WORDS[found]} in each row, "
                f"but the model needs {KIND_WORDS[wanted]}."
            )


def _unless_empty(chunks: Iterator[Chunk]) -> Iterator[Chunk]:
    """An empty chunk's types are a guess, so it is written only if there is no other."""
    last, has_rows = None, False
    for last in chunks:
        if len(last[PREDICTION]):
            has_rows = True
            yield last
    if last and not has_rows:
        yield last
