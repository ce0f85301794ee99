"""The facts of a metric, in the form that a round keeps."""

from typing import TYPE_CHECKING

from junoopt.records import MetricFacts

if TYPE_CHECKING:
    from junoopt.metrics.metric import Metric


def facts_of(metric: "Metric") -> MetricFacts:
    is_minimised = metric.direction == "minimise"
    return MetricFacts(
        metric.name, metric.label, metric.unit, is_minimised, metric.ideal, metric.is_training_loss
    )
