"""The facts of a study's metrics, in the form that a round keeps."""

from junoopt.records import HEADLINE_SCORES, MetricFacts, sign
from junoopt.spec import Study


def objective_facts(study: Study) -> MetricFacts:
    return named_facts(study.objective)


def headline_facts(study: Study) -> list[MetricFacts]:
    return [named_facts(name) for name in HEADLINE_SCORES[study.task]]


def named_facts(name: str) -> MetricFacts:
    unit = "%" if name in ("mape", "a_tilde") else ""
    return MetricFacts(name, name, unit, sign(name) > 0, 1.0 if name == "auc" else None)
