"""Every kind of figure, by name. Each function yields those that its argument has the data for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from junoopt.report import (
    classification,
    coverage,
    cuts,
    residuals,
    resolution,
    searches,
    shares,
    spectators,
    stress,
    tails,
    tree,
)
from junoopt.report.drawing import Drawing
from junoopt.report.juno import positions, radius, terms
from junoopt.report.shown import ShownTrial, shown_conditions, some_conditions

if TYPE_CHECKING:
    from junoopt.results import RoundResult


def _compare(result: "RoundResult") -> Iterator[Drawing]:
    conditions = shown_conditions(result)
    trials = [ShownTrial.of(result, each.best, each.label) for each in conditions if each.best]

    def caption(shown: int) -> str:
        return f"Each condition's model, on its own test events.{some_conditions(result, shown)}"

    yield from resolution.compared_resolutions(trials, caption)
    yield from classification.compared_rocs(trials, caption)


def _for_each_target(
    find: Callable[[ShownTrial], Iterator[Drawing]], trial: ShownTrial
) -> Iterator[Drawing]:
    if not trial.record.targets:
        yield from find(trial)
    for target, shown in zip(trial.record.targets, trial.each_target, strict=True):
        word, name = target["output"].removeprefix("prediction_"), target["name"]
        for each in find(shown):
            caption = f"For {name}. {each.caption}"
            yield replace(
                each, name=f"{each.name}-{word}", caption=caption, about=each.about or name
            )


OF_A_TASK: dict[str, Callable[[ShownTrial], Iterator[Drawing]]] = {
    "resolution": resolution.resolution,
    "residuals": residuals.residuals,
    "predicted-against-true": residuals.predicted_against_true,
    "coverage": coverage.coverage,
    "bias-against-radius": radius.bias_against_radius,
    "bias-against-spectator": spectators.bias_against_spectator,
    "resolution-terms": terms.resolution_terms,
    "tails": tails.tails,
    "resolution-against-radius": partial(positions.resolution_against, "radius"),
    "resolution-against-theta": partial(positions.resolution_against, "theta"),
    "confusion": classification.confusion,
    "roc": classification.roc,
    "efficiency": cuts.efficiency,
    "scores": classification.scores,
    "merit": cuts.merit,
    "efficiency-against-spectator": spectators.efficiency_against_spectator,
}
"""`Task.figures` chooses among these."""
OF_A_MODEL = {"stress": stress.stress, "ranking": shares.ranking, "tree": tree.tree}
OF_A_TRIAL = {
    kind: partial(_for_each_target, find) for kind, find in OF_A_TASK.items()
} | OF_A_MODEL
OF_A_STUDY: dict[str, Callable[["RoundResult"], Iterator[Drawing]]] = {
    "objective": searches.objective,
    "compare": _compare,
    "greedy": searches.greedy,
    "history": searches.history,
    "importance": shares.importance,
}


def trial_drawings(trial: ShownTrial, most_of_a_kind: int | None = None) -> list[Drawing]:
    kinds = [*trial.curves.get("figures", OF_A_TASK), *OF_A_MODEL]  # format 1 names none
    most = most_of_a_kind and max(most_of_a_kind, len(trial.record.targets))
    return [each for kind in kinds for each in islice(OF_A_TRIAL[kind](trial), most)]


def study_drawings(result: "RoundResult") -> list[Drawing]:
    return [drawing for find in OF_A_STUDY.values() for drawing in find(result)]
