"""The bins that XGBoost is given."""

import numpy as np
import pytest
import xgboost

from junoopt.data.dataset import Sample
from junoopt.learners.boosting.matrices import matrices
from junoopt.learners.fitting import Job


def binned(columns, max_bin, weight=None):
    columns = {str(place): np.float32(column) for place, column in enumerate(columns)}
    rows = len(columns["0"])
    sample = Sample(columns, np.zeros(rows), np.ones(rows) if weight is None else weight)
    job = Job("regression", list(columns), sample, sample)
    return matrices(job, [["column", name] for name in columns], max_bin, True).train


def cuts_of(matrix):
    starts, values = matrix.get_quantile_cut()
    return np.split(values, starts[1:-1].astype(int))


@pytest.mark.parametrize("seed", range(8))
def test_few_distinct_values_get_xgboosts_own_cuts(seed):
    random = np.random.default_rng(seed)
    columns = [random.integers(count, size=20_000) - 3.0 for count in (1, 2, 15, 16)]
    columns[1][random.integers(20_000)] = 99  # too rare for the probe
    columns[2][random.random(20_000) < 0.3] = np.nan
    columns.append(np.full(20_000, np.nan))
    own = xgboost.QuantileDMatrix(np.float32(columns).T, max_bin=16)
    for ours, theirs in zip(cuts_of(binned(columns, 16)), cuts_of(own), strict=True):
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("rows", [3000, 300_000])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_bins_hold_equal_weight_and_span_every_value(rows, is_weighted):
    random = np.random.default_rng(rows)
    column = np.sort(random.lognormal(size=rows)).astype(np.float32)
    weight = np.where(column > 1, -5.0, 1.0) if is_weighted else np.ones(rows)
    (cuts,) = cuts_of(binned([column], 32, weight))
    assert len(cuts) == 33 and cuts[0] < column.min() and column.max() < cuts[-1]
    shares = np.histogram(column, cuts, weights=np.abs(weight))[0] / np.abs(weight).sum()
    assert shares == pytest.approx(np.full(32, 1 / 32), rel=0.15)
