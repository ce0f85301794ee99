"""Columns that a user's Python functions work out from the others."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from junoopt.data.formulas import StudyFormulas
from junoopt.data.refusals import refusal
from junoopt.data.source import Rows
from junoopt.runtime.columns import length
from junoopt.runtime.expressions import Column, Jagged

TRIAL_ROWS = 50


def computed_chunks(formulas: StudyFormulas, sample: str) -> Iterator[Rows]:
    """The sample's rows, with every column that its formulas need."""
    source, functions = formulas.source, formulas.study.attachments.features
    stored = [name for name in formulas.columns(sample) if name not in functions]
    if not functions:
        yield from source.chunks(sample, stored)
        return
    hidden = {*source.truth_columns, *formulas.samples[sample].target_columns}
    kinds = source.columns(sample)
    offered = [name for name in kinds if kinds[name] != "unsupported" and name not in hidden]
    for rows in source.chunks(sample, list(dict.fromkeys([*stored, *offered]))):
        frame = as_frame({name: rows.columns[name] for name in offered})
        computed = {name: _call(formulas, name, frame) for name in functions}
        yield rows._replace(columns={name: rows.columns[name] for name in stored} | computed)


def as_frame(columns: Mapping[str, Column]) -> Any:
    import pandas as pd

    def cells(column: Column) -> Any:
        if isinstance(column, Jagged):
            return np.split(column.values, column.offsets[1:-1]) if length(column) else []
        return column

    return pd.DataFrame({name: cells(column) for name, column in columns.items()})


def _call(formulas: StudyFormulas, name: str, frame: Any) -> np.ndarray:
    study = formulas.study
    function: Callable[[Any], Any] = study.attachments.features[name]

    def values(rows: Any) -> np.ndarray:
        try:
            result = np.asarray(function(rows.copy(deep=False)), np.float64)
        except Exception as error:  # the user's code
            cause = f"its function failed with {error!r}. It gets a DataFrame, without the target."
            raise refusal(study, f"features: {name}", cause) from error
        if result.shape != (len(rows),):
            cause = f"its function gave the shape {result.shape} for {len(rows):,} rows."
            raise refusal(study, f"features: {name}", f"{cause} It should give one number a row.")
        return result

    whole, some = values(frame), slice(0, 2 * TRIAL_ROWS, 2)
    if not np.allclose(values(frame.iloc[some]), whole[some], 1e-6, 0, equal_nan=True):
        cause = "its function's value for a row depends on the other rows, or on chance"
        raise refusal(study, f"features: {name}", f"{cause}, so a model could not be applied.")
    return whole
