"""XGBoost's forms of the training and validation events, kept between trials."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xgboost

from junoopt.data.dataset import Sample
from junoopt.learners.binning import bin_edges, tail_edges
from junoopt.learners.fitting import Job, random_order
from junoopt.runtime.expressions import Node, evaluate_input

BATCH_ROWS = 500_000
"""Events are binned in batches, so that no second copy of a large table is made."""
CACHED_ROWS = 2048
PROBES_FOR_A_BIN = 256


class Matrices(NamedTuple):
    train: xgboost.DMatrix
    validation: xgboost.DMatrix


def matrices(job: Job, inputs: list[Node], max_bin: int, is_binned: bool) -> Matrices:
    """Trials that differ only in other settings share these."""

    def make() -> Matrices:
        validation = xgboost.DMatrix(stack(job.validation, inputs), nthread=job.threads)
        if not is_binned:
            train = xgboost.DMatrix(stack(job.train, inputs), nthread=job.threads)
            return Matrices(train, validation)
        edges = xgboost.QuantileDMatrix(_edges(job, inputs, max_bin), max_bin=max_bin)
        batches = _Batches(job.train, inputs)
        train = xgboost.QuantileDMatrix(batches, ref=edges, max_bin=max_bin, nthread=job.threads)
        return Matrices(train, validation)

    return job.remembered("matrices", (inputs, max_bin, is_binned), make)


def stack(sample: Sample, inputs: list[Node]) -> np.ndarray:
    """One float32 row for each event."""
    columns = [evaluate_input(node, sample.inputs, len(sample)) for node in inputs]
    table = np.empty((len(sample), len(inputs)), np.float32)
    for start in range(0, len(sample), CACHED_ROWS):
        rows = slice(start, start + CACHED_ROWS)
        table[rows] = np.array([column[rows] for column in columns]).T
    return table


def _edges(job: Job, inputs: list[Node], max_bin: int) -> np.ndarray:
    """A small table whose values XGBoost takes as its cuts: its own sketch is ten times slower."""
    probe = _probe(job.train, PROBES_FOR_A_BIN * max(max_bin, 256))
    in_each_tail = max_bin // 8 if job.has_long_tails else 0
    columns = []
    for node in inputs:
        column = evaluate_input(node, job.train.inputs, len(job.train))
        ends = np.fmin.reduce(column), np.fmax.reduce(column)
        edges = bin_edges(column, probe, max_bin - 2 * in_each_tail)
        columns.append(np.concatenate([ends, edges, tail_edges(column, in_each_tail)]))
    table = np.full((max(map(len, columns)), len(inputs)), np.nan, np.float32)
    for place, column in enumerate(columns):
        table[: len(column), place] = column
    return table


def _probe(sample: Sample, size: int) -> np.ndarray | slice:
    """Rows drawn in proportion to their weights, one from each equal slice of the total."""
    if len(sample) <= size and not np.ptp(sample.weight):
        return slice(None)
    order = random_order(sample)
    size, summed = min(size, 4 * len(sample)), np.abs(sample.weight[order]).cumsum()
    shares = (np.arange(size) + np.random.default_rng(0).random(size)) / size
    return np.sort(order[np.searchsorted(summed, shares * summed[-1])])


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
