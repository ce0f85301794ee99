"""XGBoost's forms of the training and validation events, kept between trials."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import xgboost

from junoopt.data.dataset import Sample
from junoopt.learners.binning import bin_edges
from junoopt.learners.fitting import Job
from junoopt.runtime.expressions import Node, evaluate_input

BATCH_ROWS = 500_000
"""Events are binned in batches, so that no second copy of a large table is made."""
CACHED_ROWS = 2048
PROBES_FOR_A_BIN = 256


@dataclass
class Matrices:
    key: tuple[object, ...]
    train: xgboost.DMatrix
    validation: xgboost.DMatrix


def matrices(job: Job, inputs: list[Node], max_bin: int, is_binned: bool) -> Matrices:
    """These depend on no label, so trials that differ in other settings share them."""
    cache = {} if job.cache is None else job.cache
    key = inputs, max_bin, is_binned
    if "matrices" in cache and cache["matrices"].key == key:
        return cache["matrices"]
    cache.pop("matrices", None)
    if is_binned:
        edges = xgboost.QuantileDMatrix(_edges(job.train, inputs, max_bin), max_bin=max_bin)
        train: xgboost.DMatrix = xgboost.QuantileDMatrix(
            _Batches(job.train, inputs), ref=edges, max_bin=max_bin, nthread=job.threads
        )
    else:
        train = xgboost.DMatrix(stack(job.train, inputs), nthread=job.threads)
    validation = xgboost.DMatrix(stack(job.validation, inputs), nthread=job.threads)
    cache["matrices"] = Matrices(key, train, validation)
    return cache["matrices"]


def stack(sample: Sample, inputs: list[Node]) -> np.ndarray:
    """One float32 row for each event."""
    columns = [evaluate_input(node, sample.inputs, len(sample)) for node in inputs]
    table = np.empty((len(sample), len(inputs)), np.float32)
    for start in range(0, len(sample), CACHED_ROWS):
        rows = slice(start, start + CACHED_ROWS)
        table[rows] = np.array([column[rows] for column in columns]).T
    return table


def _edges(sample: Sample, inputs: list[Node], max_bin: int) -> np.ndarray:
    """A small table whose values XGBoost takes as its cuts: its own sketch is ten times slower."""
    probe = _probe(np.abs(sample.weight), PROBES_FOR_A_BIN * max_bin)
    columns = []
    for node in inputs:
        column = evaluate_input(node, sample.inputs, len(sample))
        ends = np.fmin.reduce(column), np.fmax.reduce(column)
        columns.append(np.concatenate([ends, bin_edges(column, probe, max_bin)]))
    table = np.full((max(map(len, columns)), len(inputs)), np.nan, np.float32)
    for place, column in enumerate(columns):
        table[: len(column), place] = column
    return table


def _probe(weight: np.ndarray, size: int) -> np.ndarray | slice:
    """Rows drawn in proportion to their weights, one from each equal slice of the total."""
    if len(weight) <= size and not np.ptp(weight):
        return slice(None)
    size, summed = min(size, 4 * len(weight)), weight.cumsum()
    shares = (np.arange(size) + np.random.default_rng(0).random(size)) / size
    return np.searchsorted(summed, shares * summed[-1])


class _Batches(xgboost.DataIter):
    def __init__(self, sample: Sample, inputs: list[Node]) -> None:
        super().__init__()
        self.sample, self.inputs, self.start = sample, inputs, 0
        self.held: tuple[int, np.ndarray] | None = None

    def reset(self) -> None:
        self.start = 0

    def next(self, input_data: Callable[..., None]) -> bool:
        if self.start >= len(self.sample):
            return False
        rows = slice(self.start, self.start + BATCH_ROWS)
        if self.held is None or self.held[0] != self.start:
            self.held = self.start, stack(self.sample.take(rows), self.inputs)
        input_data(data=self.held[1])
        self.start = rows.stop
        return True
