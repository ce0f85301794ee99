from functools import partial

import numpy as np
import pytest
from made_up import assessed, events
from sklearn import metrics

from junoopt.errors import InputError
from junoopt.metrics.custom import as_metric
from junoopt.metrics.metric import Metric
from junoopt.trial.bootstrap import resampled_scores


def spread(target, prediction, weight):
    return np.subtract(*np.percentile(prediction / target, [84, 16]))


def bias(target, prediction, weight):
    return np.average(prediction - target, weights=weight)


def scored(weight=None):
    random = np.random.default_rng(0)
    target = random.uniform(1, 2, 2000)
    return assessed(events(target, random.normal(target, 0.1), weight)).events["test"]


@pytest.mark.parametrize(
    "function, task, classes, direction",
    [
        (metrics.median_absolute_error, "regression", 0, "minimise"),
        (metrics.r2_score, "regression", 0, "maximise"),
        (spread, "regression", 0, "minimise"),
        (lambda y, p: -np.abs(y - p).max(), "regression", 0, "maximise"),
        (metrics.average_precision_score, "binary", 2, "maximise"),
        (metrics.brier_score_loss, "binary", 2, "minimise"),
        (lambda y, p, w: w[(y == 0) & (p > 0.5)].sum(), "binary", 2, "minimise"),
        (metrics.log_loss, "multiclass", 3, "minimise"),
        (partial(metrics.roc_auc_score, multi_class="ovo"), "multiclass", 3, "maximise"),
    ],
)
def test_a_functions_direction_is_found(function, task, classes, direction):
    assert as_metric(function, task, classes).direction == direction


@pytest.mark.parametrize(
    "function, words",
    [
        (bias, "not clear whether bias is better low or high"),
        (lambda y, p: (p / y).mean(), "not clear"),
        (lambda y, p: 1, "not clear"),
        (lambda y, p: p, "failed on the made-up events"),
        (metrics.get_scorer("r2"), "not a scikit-learn scorer"),
        (3, "should be a function"),
    ],
)
def test_a_function_with_no_clear_direction_is_refused(function, words):
    with pytest.raises(InputError, match=words):
        as_metric(function, "regression", 0)


def test_a_stated_direction_is_taken_and_checked():
    assert as_metric(Metric.of(bias, "maximise"), "regression", 0).sign == -1
    with pytest.raises(InputError, match="should be 'minimise' or 'maximise'"):
        Metric.of(bias, "up")


def test_a_function_does_not_take_the_name_of_one_of_ours():
    def rmse(target, prediction):
        return 0

    assert Metric.of(rmse, "maximise").name == "user_rmse"


def test_weights_reach_the_function_or_it_is_refused():
    sample = scored(np.linspace(1, 9, 2000))
    expected = np.average(np.abs(sample.target - sample.prediction), weights=sample.weight)
    assert Metric.of(metrics.mean_absolute_error, "minimise").score(sample) == pytest.approx(
        expected
    )
    with pytest.raises(InputError, match="the events have weights, but max_error takes none"):
        Metric.of(metrics.max_error, "minimise").score(sample)


def test_a_function_that_ignores_weights_has_its_bootstrap_error():
    sample = scored()
    scorer = Metric.of(lambda y, p, w: (p - y).mean(), "minimise").scorer(sample)
    error = np.std(resampled_scores(scorer, sample.weight, sample.group))
    assert error == pytest.approx(0.1 / np.sqrt(2000), rel=0.2)
