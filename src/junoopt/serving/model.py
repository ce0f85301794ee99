"""The model that `junoopt.load_model` returns."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from junoopt.errors import InputError
from junoopt.machine import usable_cores
from junoopt.runtime.predictor import Predictor, as_users_get
from junoopt.serving.domain import Survey
from junoopt.serving.inputs import Files, HitInputs, locate
from junoopt.serving.loading import OnnxPredictor, explaining, open_predictor

if TYPE_CHECKING:
    import pandas as pd

Functions = Mapping[str, Callable[["pd.DataFrame"], Any]]


class Model:
    """Predicts the target, the probability of signal, or that of each of several classes."""

    def __init__(
        self, predictor: Predictor | OnnxPredictor, features: Functions | None = None
    ) -> None:
        self.predictor = predictor
        self._outputs = predictor.outputs
        self._threads = usable_cores()
        self._functions = _needed_functions(predictor.computed_columns, features or {})

    def __repr__(self) -> str:
        return f"Model(columns={self.columns})"

    @property
    def columns(self) -> list[str]:
        """The raw columns that `predict` needs."""
        return [name for name in self.predictor.columns if name not in self._functions]

    @property
    def outputs(self) -> list[str]:
        return self.predictor.outputs

    def predict(self, table: Any) -> "np.ndarray | pd.DataFrame":
        """One float64 for each row of a DataFrame, a dict of arrays or an Awkward record array.

        A dict of numbers is one row. Several outputs come as a DataFrame, with a column for each.
        """
        return as_users_get(self._values(table), self._outputs, table)

    def in_domain(self, table: Any) -> np.ndarray:
        """For each row, whether it is like the training rows.

        It is not if an input is far outside its range, or is missing though it never was then.
        """
        if self.predictor.domain is None:
            raise InputError("this model does not know its inputs' ranges. Train it again.")
        with explaining():
            return Survey(self.predictor).in_domain(*self.predictor.read(self.with_computed(table)))

    def predict_hits(
        self,
        files: Files,
        *,
        geometry: str | Path | None = None,
        layout: Mapping[str, str] | None = None,
        force: bool = False,
    ) -> "np.ndarray | pd.DataFrame":
        """As `predict`, for each event of a hit file, a glob or a list, in order.

        The model carries its settings. `geometry` (a position file) and `layout` replace them.
        Hits simulated with other electronics than in training are refused, unless `force`.
        """
        hits = HitInputs(locate(files), self.predictor.hit_settings, geometry, layout)
        if not force:
            hits.refuse_other_settings()
        chunks = hits.chunks()
        none = np.empty((0, len(self.outputs)) if len(self.outputs) > 1 else 0)
        return as_users_get(np.concatenate([none, *map(self._values, chunks)]), self.outputs)

    def _values(self, table: Any) -> np.ndarray:
        with explaining():
            return self.predictor.predict(self.with_computed(table), self._threads)

    def with_computed(self, table: Any) -> Any:
        """With the columns that the user's functions compute."""
        if not self._functions:
            return table
        from junoopt.data.computed import as_frame
        from junoopt.io import memory

        given = memory.MemoryTable(memory.locate(table, "the table"))
        readable = [name for name, kind in given.kinds.items() if kind != "unsupported"]
        columns = next(given.chunks(readable, given.rows or 1), None)
        if columns is None:
            return dict.fromkeys(self.predictor.columns, ())
        frame = as_frame(columns)  # as the functions had it in training
        return columns | {
            name: each(frame.copy(deep=False)) for name, each in self._functions.items()
        }


def _needed_functions(needed: Mapping[str, str], given: Functions) -> Functions:
    """Others may be given too: a study may have tried more than its winner uses."""
    if not isinstance(given, Mapping) or not all(map(callable, given.values())):
        raise InputError("features: should be a dict from each feature's name to its function.")
    return {name: function for name, function in given.items() if name in needed}


def load_model(
    model: str | Path, workspace: str | Path | None = None, *, features: Functions | None = None
) -> Model:
    """Load a study's champion by its name, or a `models:/` URI, a model's folder or an export.

    `features` has the functions that computed features in training, as `junoopt.run` had them.
    """
    return Model(open_predictor(model, workspace), features)
