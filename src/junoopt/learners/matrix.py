"""Events as the one table that libraries take, and the bins of its columns."""

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.binning import bin_edges, tail_edges
from junoopt.learners.fitting import Job, random_order
from junoopt.runtime.expressions import Node, evaluate_input

CACHED_ROWS = 2048
PROBES_FOR_A_BIN = 256


def stack(sample: Sample, inputs: list[Node]) -> np.ndarray:
    """One float32 row for each event."""
    columns = [evaluate_input(node, sample.inputs, len(sample)) for node in inputs]
    table = np.empty((len(sample), len(inputs)), np.float32)
    for start in range(0, len(sample), CACHED_ROWS):
        rows = slice(start, start + CACHED_ROWS)
        table[rows] = np.array([column[rows] for column in columns]).T
    return table


def edge_table(job: Job, inputs: list[Node], max_bin: int) -> np.ndarray:
    """A small table whose values a library takes as its cuts: its own search is far slower."""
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
