"""Files in, and a file of predictions out, chunk by chunk."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from junoopt.errors import InputError
from junoopt.io.atomic import refuse_overwriting
from junoopt.io.parallel import Progress, in_threads
from junoopt.io.paths import Location
from junoopt.io.table import Chunk
from junoopt.io.writers import write_table
from junoopt.machine import usable_cores
from junoopt.runtime.expressions import Column
from junoopt.runtime.parts import PREDICTION
from junoopt.serving.inputs import Files, locate
from junoopt.serving.kept_columns import KeptColumns
from junoopt.serving.loading import explaining, open_predictor
from junoopt.serving.marked_rows import MarkedRows
from junoopt.serving.own_outputs import IN_DOMAIN, METADATA, SEEN, refuse_unless_predictions

NO_PREDICTION = "rows with no prediction (outside the ranges, or no first estimate)"


class Written(NamedTuple):
    rows: int
    counts: dict[str, int]
    """What users should know of, such as rows with no prediction. No zeros."""
    notes: list[str]


def predict_files(
    model: str | Path,
    inputs: Files,
    output: str | Path,
    *,
    keep: Sequence[str] = (),
    columns: list[str] | None = None,
    geometry: str | Path | None = None,
    layout: Mapping[str, str] | None = None,
    join: Files = (),
    on: Sequence[str] = (),
    join_name: str | None = None,
    name: str | None = None,
    force: bool = False,
    workspace: str | Path | None = None,
    progress: Progress = lambda done, total: None,
) -> Written:
    """Write the `keep` columns and the outputs, with a row for each input row or event, in order.

    `columns` names those of text files without a header. `geometry` and `layout` are for hits.
    `join`, `on` and `join_name` are the keys of `data.join`.
    """
    skipped: list[Location] = []
    locations, output = locate(inputs, skipped), Path(output)
    friends, joined = locate(join), None
    refuse_overwriting(output, [model, geometry, *(each.local for each in locations + friends)])
    if friends:
        from junoopt.serving.joined import make_join

        joined = make_join(friends, on, join_name, locations)
    elif on or join_name:
        raise InputError("--on and --join-name need --join.")
    predictor = open_predictor(model, workspace)
    names = _output_names(predictor.outputs, name)
    refuse_unless_predictions(output, names if predictor.domain is None else [PREDICTION], keep)
    kept = KeptColumns(keep)
    reader = MarkedRows(predictor, locations, kept, columns, geometry, layout, joined, force)
    reader.counts["files left out, as they lack the tree"] = len(skipped)
    rows, threads = 0, usable_cores()

    def predict(inputs: Mapping[str, Column], kept: Chunk, marks: Chunk) -> Chunk:
        values = predictor.predict(inputs, threads).reshape(-1, len(names))
        new: Chunk = dict(zip(names, np.ascontiguousarray(values.T), strict=True))
        # An earlier output may be the input, with the marks of its own model.
        new |= {f"{name}_{key}" if name and key in kept else key: marks[key] for key in marks}
        if taken := new.keys() & kept.keys():
            raise InputError(f"'{min(taken)}' cannot be kept; it is a new column. Give --name.")
        return kept | new

    def results() -> Iterator[Chunk]:
        nonlocal rows
        # The model works on one chunk while this thread reads the next.
        for chunk in in_threads(1)(predict, reader.pieces()):
            rows += len(chunk[names[0]])
            reader.counts[NO_PREDICTION] += int(np.isnan(chunk[names[0]]).sum())
            progress(rows, reader.total if reader.total >= rows else 0)
            yield chunk

    with explaining():
        write_table(output, _unless_empty(results(), names[0]), metadata=METADATA)
    return Written(rows, dict(+reader.counts), reader.notes)


def _output_names(outputs: list[str], name: str | None) -> list[str]:
    """`name` replaces the word that they all begin with: `prediction`, or `score`."""
    if name is None:
        return outputs
    if not name.isidentifier():
        raise InputError(f"--name: '{name}' should be one word of letters, digits and _.")
    if name in (IN_DOMAIN, *SEEN):
        raise InputError(f"--name: '{name}' is the name of another new column.")
    return [name + "".join(own.partition("_")[1:]) for own in outputs]


def _unless_empty(chunks: Iterator[Chunk], column: str) -> Iterator[Chunk]:
    """An empty chunk's types are a guess, so it is written only if there is no other."""
    last, has_rows = None, False
    for last in chunks:
        if len(last[column]):
            has_rows = True
            yield last
    if last and not has_rows:
        yield last
