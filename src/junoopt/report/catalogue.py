"""Every kind of figure, by name. Each function yields those that its argument has the data for."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from junoopt.report import (
    classification,
    correlations,
    coverage,
    cuts,
    influence,
    inputs,
    residuals,
    resolution,
    roc,
    searches,
    shares,
    spectators,
    stress,
    tails,
    training,
    tree,
)
from junoopt.report.drawing import Drawing
from junoopt.report.juno import positions, radius, terms, vertex
from junoopt.report.overlay import Overlay
from junoopt.report.shown import ShownTrial, shown_conditions, some_conditions

if TYPE_CHECKING:
    from junoopt.results import RoundResult


def _compare(result: "RoundResult") -> Iterator[Drawing]:
    conditions = shown_conditions(result)
    trials = [ShownTrial.of(result, each.best, each.label) for each in conditions if each.best]

    def caption(shown: int) -> str:
        return f"Each condition's model, on its own test events.{some_conditions(result, shown)}"

    yield from _compared(trials, caption)


def _compared(trials: list[ShownTrial], caption: Callable[[int], str]) -> Iterator[Drawing]:
    """Of several targets, there is a figure for each that more than one trial has."""
    by_target: dict[str, list[ShownTrial]] = {}
    words = {}
    for trial in trials:
        for target, shown in zip(trial.record.targets, trial.each_target, strict=True):
            by_target.setdefault(target["name"], []).append(shown)
            words[target["name"]] = target["output"].removeprefix("prediction_")
    for name, own in by_target.items():
        own += [it for it in trials if it.details.settings["data"]["target"] == name]
        for each in resolution.compared_resolutions(own, caption):
            yield replace(each, name=f"{each.name}-{words[name]}", about=name)
    yield from resolution.compared_resolutions(trials, caption)
    yield from roc.compared_rocs(trials, caption)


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
    "roc": roc.roc,
    "efficiency": cuts.efficiency,
    "scores": classification.scores,
    "merit": cuts.merit,
    "efficiency-against-spectator": spectators.efficiency_against_spectator,
}
"""`Task.figures` chooses among these."""
OF_A_MODEL = {"stress": stress.stress, "ranking": shares.ranking, "tree": tree.tree}
OF_A_TRIAL: dict[str, Callable[[ShownTrial], Iterator[Drawing]]] = {
    **{kind: partial(_for_each_target, find) for kind, find in OF_A_TASK.items()},
    **{f"vertex-against-{name}": partial(vertex.vertex_against, name) for name in vertex.AXES},
    **OF_A_MODEL,
}
OF_AN_EXPLANATION: dict[str, Callable[[ShownTrial], Iterator[Drawing]]] = {
    "influence": influence.influence,
    "inputs": inputs.inputs,
    "correlations": correlations.correlations,
}
"""These need `ShownTrial.explanation`, which takes too long for a run to work it out."""
EXPLAINING = {"validation-curve": training.validation_curve} | OF_AN_EXPLANATION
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


def explaining_drawings(trial: ShownTrial) -> list[Drawing]:
    return [drawing for find in EXPLAINING.values() for drawing in find(trial)]


def overlay_drawings(overlay: Overlay) -> list[Drawing]:
    def caption(shown: int) -> str:
        some = f" It shows {shown} of {len(overlay.trials)}." * (shown < len(overlay.trials))
        return f"Each study's model, on its own test events.{some}"

    curves = training.compared_curves(overlay.trials) if overlay.has_one_target else ()
    return [*_compared(overlay.trials, caption), *curves]


def study_drawings(result: "RoundResult") -> list[Drawing]:
    return [drawing for find in OF_A_STUDY.values() for drawing in find(result)]
