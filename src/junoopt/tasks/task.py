"""A task: a model's outputs, and the metrics, assessment and figures that suit them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from junoopt.metrics.curves import Curves
from junoopt.metrics.metric import Metric
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import number
from junoopt.plugins import METRICS
from junoopt.records import Findings, RangeScores, Scores
from junoopt.spec import Study


@dataclass(kw_only=True)
class Assessment(Findings):
    curves: Curves = field(default_factory=Curves)


Assessor = Callable[[Study, dict[str, Scored], Assessment], None]
"""Adds to an assessment, from the events of each role."""


@dataclass(frozen=True)
class Task:
    name: str
    default_objective: str
    has_classes: bool
    """If so, splits are stratified, and training scores are checked against test scores."""
    outputs: Callable[[Study], list[str]]
    """The names of a model's outputs, but for its quantiles."""
    assessor: Assessor
    figures: tuple[str, ...]

    def metrics(self) -> tuple[Metric, ...]:
        """In the order of a table's columns, with those that every study has first."""
        suited = (metric for metric in METRICS.values() if self.name in metric.tasks)
        return tuple(sorted(suited, key=lambda each: (each.needs_yields, bool(each.assessment))))

    def assess(self, study: Study, events: dict[str, Scored]) -> Assessment:
        """`events` has the roles validation and test, and perhaps train."""
        scores = partial(measure, study.metrics, study.metric.name)
        validation, test = scores(events["validation"], events["test"])
        result = Assessment(validation=validation, test=test)
        result.curves["figures"] = list(self.figures)
        for variable, edges in (study.model.ranges or {}).items():
            for place, (low, high) in enumerate(zip(edges, [*edges[1:], None], strict=True)):
                inside = {role: events[role].in_range(place) for role in ("validation", "test")}
                validation, test = scores(*inside.values())
                result.ranges.append(
                    RangeScores(
                        variable=variable,
                        low=low,
                        high=high,
                        events={role: len(each) for role, each in inside.items()},
                        validation=validation,
                        test=test,
                        working_point=None,
                    )
                )
        assessors = [self.assessor, study.metric.assessment, *study.data.extra_assessments()]
        for assessor in filter(None, assessors):
            assessor(study, events, result)
        return result


def one_output(study: Study) -> list[str]:
    return ["prediction"]


def metrics_of(study: Study, events: Scored) -> list[Metric]:
    """Without those whose yields are unknown."""
    return [metric for metric in study.metrics if metric.applies_to(events)]


def watched_spectators(study: Study, events: Scored) -> dict[str, np.ndarray]:
    """Those that the study names. A source may add others for itself."""
    named = [*study.data.spectators, study.model.flat_in]
    return {
        name: column.astype(np.float64)
        for name, column in events.spectators.items()
        if name in named
    }


def measure(
    metrics: Iterable[Metric], objective: str, validation: Scored, test: Scored
) -> tuple[Scores, Scores]:
    on_validation: Scores = {}
    on_test: Scores = {}
    for metric in (each for each in metrics if each.applies_to(validation)):
        name = metric.name
        is_meaningless = metric.is_relative and not validation.quantity.is_relative
        if name == objective or not (metric.assessment or is_meaningless):
            on_validation[name], on_test[name] = map(number, metric.measure(validation, test))
        else:
            on_validation[name] = on_test[name] = None
    return on_validation, on_test
