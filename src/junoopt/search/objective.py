"""The facts of a study's metrics, in the form that a round keeps."""

from typing import TYPE_CHECKING

from junoopt.plugins import METRICS, TASKS
from junoopt.records import MetricFacts
from junoopt.spec import Study

if TYPE_CHECKING:
    from junoopt.metrics.metric import Metric


def objective_facts(study: Study) -> MetricFacts:
    return facts_of(getattr(study, "metric", None) or METRICS[study.objective])


def headline_facts(study: Study) -> list[MetricFacts]:
    metrics = (
        getattr(study, "metrics", None)
        or TASKS["regression" if study.task == "regression" else "binary"].metrics()
    )
    return [facts_of(metric) for metric in metrics if metric.in_tables]


def facts_of(metric: "Metric") -> MetricFacts:
    return MetricFacts(
        metric.name,
        metric.label,
        metric.unit,
        metric.sign > 0,
        metric.ideal,
        metric.is_training_loss,
    )
