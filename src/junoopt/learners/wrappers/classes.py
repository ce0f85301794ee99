"""Train on classes of equal weight, and restore their priors in the model.

Trees weigh a split by the weight that it moves, so a light class would not be learnt at all.
"""

from dataclasses import replace
from functools import partial, reduce

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import BINARY, Fit, Fitter, Job, combined
from junoopt.learners.wrappers.weights import check_totals, of_mean_size_one
from junoopt.runtime.expressions import Formula, Node
from junoopt.runtime.forest import Forest, side_by_side
from junoopt.runtime.parts import PREDICTION, Part, class_scores, on_margins
from junoopt.runtime.purity_trees import MEAN_PURITY, final_trees, voting_forest

SMALLEST_SCORE = 1e-12
"""Keeps the classes' scores from all being 0."""
SMALLEST_FOLDED_PRIOR = 1e-3
"""Leaves are float32, which cannot tell purities much closer to 1 apart."""


def balance_classes(inner: Fitter, learner: Learner, job: Job) -> Fit:
    check_totals(job)
    totals = _class_totals(job)
    priors = totals / totals.sum() if learner.class_weight else np.full(len(totals), 0.5)

    def balanced(_: str, sample: Sample) -> Sample:
        weight = sample.weight / priors[sample.target.astype(np.intp)]
        return replace(sample, weight=of_mean_size_one(weight))

    def restore(_: str, scores: np.ndarray) -> np.ndarray:
        if job.is_binary:
            return formula({"": scores}, len(scores))
        scores = scores * priors
        return scores / scores.sum(axis=1, keepdims=True)

    with_prior = partial(_vote_with_prior if learner.gives_a_vote else _with_prior, priors)
    formula = Formula(with_prior(["column", ""]))
    key = "classes", learner.class_weight
    fit = inner(job.restated(key, balanced, restore, priors=priors))
    if not job.is_binary:
        return replace(fit, parts=[_with_priors(part, priors, job.classes) for part in fit.parts])
    fit = fit.composed(with_prior)
    if priors.min() < SMALLEST_FOLDED_PRIOR:
        return fit
    return replace(fit, parts=list(map(_folded_into_leaves, fit.parts)))


def _folded_into_leaves(part: Part) -> Part:
    """Trees that vote with their purity then predict exactly as their export in GLAST's format."""
    if not (trees := final_trees(part)):
        return part
    return replace(part, model=voting_forest(trees), outputs={PREDICTION: MEAN_PURITY})


def _class_totals(job: Job) -> np.ndarray:
    label, names = job.train.target.astype(np.intp), job.class_names
    totals = np.bincount(label, job.train.weight, len(names))
    sizes = np.bincount(label, np.abs(job.train.weight), len(names))
    for name, total, size in zip(names, totals, sizes, strict=True):
        if not total > 1e-12 * size:  # or it is rounding error
            raise InputError(f"the training events hold no {name} of positive total weight")
    return totals


def _with_prior(priors: np.ndarray, score: Node) -> Node:
    """Bayes' rule."""
    odds = float(priors[1] / priors[0])
    if odds == 1:
        return score
    if score[0] == "logistic":
        return ["logistic", ["add", score[1], ["number", float(np.log(odds))]]]
    signal: Node = ["mul", ["number", odds], score]
    return ["div", signal, ["add", signal, ["sub", ["number", 1], score]]]


def _vote_with_prior(priors: np.ndarray, vote: Node) -> Node:
    """The steepest line through (1/2, prior) that stays within 0 and 1.

    Unlike Bayes' rule, it can be folded into each tree's leaves, as GLAST's format needs.
    """
    slope = 2 * float(priors.min())
    if slope == 1:
        return vote
    intercept = 0.0 if priors[1] < priors[0] else 1 - slope
    return ["add", ["number", intercept], ["mul", ["number", slope], vote]]


def _with_priors(part: Part, priors: np.ndarray, classes: list[str]) -> Part:
    if isinstance(part.model, Forest) and part.outputs == class_scores(classes):
        return replace(part, model=replace(part.model, start=part.model.start + np.log(priors)))
    scores = zip(part.outputs.values(), priors.tolist(), strict=True)
    weighted: list[Node] = [["mul", ["number", prior], score] for score, prior in scores]
    return replace(part, outputs=_normalised(weighted, classes))


def _normalised(scores: list[Node], classes: list[str]) -> dict[str, Node]:
    total = reduce(lambda left, right: ["add", left, right], scores)
    names = class_scores(classes)
    return {name: ["div", score, total] for name, score in zip(names, scores, strict=True)}


def one_against_rest(inner: Fitter, learner: Learner, job: Job) -> Fit:
    """For a learner that knows only signal and background."""
    if learner.takes_many_classes or job.is_binary:
        return inner(job)
    fits = []
    for number in range(len(job.classes)):
        train, validation = (
            replace(each, target=(each.target == number).astype(float))
            for each in job.samples.values()
        )
        binary = replace(job.on_events(train, validation), classes=BINARY)
        fits.append(balance_classes(inner, learner, binary))
    parts = [fit.parts[0] for fit in fits]
    forests = [part.model for part in parts if isinstance(part.model, Forest)]
    if len(forests) < len(parts):
        raise InputError(f"`model.kind: {learner.name}` takes only signal and background.")
    scores: list[Node] = [
        ["max", _on_margin(number, part.outputs[PREDICTION]), ["number", SMALLEST_SCORE]]
        for number, part in enumerate(parts)
    ]
    details = {
        "trees": sum(len(forest.roots) for forest in forests),
        "classes": dict(zip(job.classes, (fit.details for fit in fits), strict=True)),
    }
    return replace(
        combined(fits, [1] * len(fits), job.task, details),
        parts=[Part(side_by_side(forests), parts[0].inputs, _normalised(scores, job.classes))],
        curve=[],
    )


def _on_margin(number: int, node: Node) -> Node:
    return on_margins(node, lambda _: ["score", number])
