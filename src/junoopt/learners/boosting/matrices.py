"""XGBoost's forms of the training and validation events, kept between trials."""

from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import xgboost

from junoopt.data.dataset import Sample
from junoopt.learners.fitting import Job
from junoopt.learners.matrix import edge_table, stack
from junoopt.runtime.expressions import Node

BATCH_ROWS = 500_000
"""Events are binned in batches, so that no second copy of a large table is made."""


class Matrices(NamedTuple):
    pages: "TemporaryDirectory[str] | None"
    """Where they are, for a table on disk. It comes first, so that it is freed last."""
    train: xgboost.DMatrix
    validation: xgboost.DMatrix


def matrices(job: Job, inputs: list[Node], max_bin: int, is_binned: bool) -> Matrices:
    """Trials that differ only in other settings share these."""

    def make() -> Matrices:
        if not is_binned:
            return Matrices(None, plain(job.train), plain(job.validation))
        edges = xgboost.QuantileDMatrix(edge_table(job, inputs, max_bin), max_bin=max_bin)
        options: dict[str, Any] = {"ref": edges, "max_bin": max_bin, "nthread": job.threads}
        if (folder := job.train.folder) is None:
            train = xgboost.QuantileDMatrix(_Batches(job.train, inputs), **options)
            return Matrices(None, train, plain(job.validation))
        pages = TemporaryDirectory(dir=folder, ignore_cleanup_errors=True)
        batches = (_Batches(it, inputs, f"{pages.name}/{role}") for role, it in job.samples.items())
        return Matrices(pages, *(xgboost.ExtMemQuantileDMatrix(it, **options) for it in batches))

    def plain(sample: Sample) -> xgboost.DMatrix:
        return xgboost.DMatrix(stack(sample, inputs), nthread=job.threads)

    return job.remembered("matrices", (inputs, max_bin, is_binned), make)


class _Batches(xgboost.DataIter):
    def __init__(self, sample: Sample, inputs: list[Node], pages: str | None = None) -> None:
        super().__init__(cache_prefix=pages)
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
