"""The smooth function of the features that corrects the straight line of `relative_to`."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners import smooth
from junoopt.learners.fitting import Job, thinned
from junoopt.learners.range_ends import End, bias_ramp, is_inside, robust_width, sharp_ends
from junoopt.runtime.expressions import Node, evaluate, evaluate_input

EVENTS_TO_SELECT = 30_000
PASSES = 3
OUTLIER_SIGMAS = 8
INVERSE, LOG_LINE = " 1/line", " log(line)"
"""Columns of our own, kept beside the features."""


@dataclass
class Correction:
    factor: Node
    terms: int
    ends: list[End]
    gains: dict[str, float]


def fit_correction(job: Job, column: str, line_node: Node) -> Correction:
    """Fit log(target / line), with weights proportional to the line."""
    variables: dict[str, Node] = {name: ["column", name] for name in job.features}
    # An offset in the column, such as dark noise, changes the ratio as 1 / line.
    variables[INVERSE] = ["div", ["number", float(job.train.target.min())], line_node]
    ratios = _ratios(job.train, line_node, variables[INVERSE])
    chosen, first = _choose_terms(thinned(ratios, EVENTS_TO_SELECT, job.seed), list(variables))

    wanted, weight, ends = _next_pass(ratios, first)
    sums = smooth.solve(list(chosen), ratios.inputs, wanted, weight)
    held = thinned(
        _ratios(job.validation, line_node, variables[INVERSE]), EVENTS_TO_SELECT, job.seed
    )
    final = smooth.shortened(sums, held.inputs, *_next_pass(held, sums[-1], ends)[:2])
    fitted = final.values(ratios.inputs)
    # Ramps that never rose together in training must not add up to a wild value later.
    low, high = (["number", float(edge)] for edge in (fitted.min(), fitted.max()))
    exponent: Node = ["min", ["max", final.node(variables), low], high]
    log_target, log_line = np.log(job.train.target), ratios.inputs[LOG_LINE]
    for end in ends:
        ramp = bias_ramp(end, log_target, log_line, wanted - fitted, ratios.weight)
        if ramp:
            exponent = ["add", exponent, ramp.node({"": ["log", line_node]})]
    gains: dict[str, float] = defaultdict(float)
    for term in final.terms:
        for name, *_ in term:
            gains[column if name == INVERSE else name] += chosen[term] / len(term)
    return Correction(["exp", exponent], len(final.terms), ends, gains)


def _ratios(events: Sample, line_node: Node, inverse: Node) -> Sample:
    line = evaluate(line_node, events.inputs, len(events))
    own = {INVERSE: evaluate_input(inverse, events.inputs, len(events)), LOG_LINE: np.log(line)}
    return Sample(events.inputs | own, np.log(events.target / line), np.abs(events.weight) * line)


def _choose_terms(ratios: Sample, names: list[str]) -> tuple[dict[smooth.Term, float], smooth.Sum]:
    """Single ramps first; each later pass also offers products of those that were chosen."""
    ramps = {name: smooth.ramps_of(name, ratios.inputs[name]) for name in names}
    candidates: list[smooth.Term] = [(ramp,) for each in ramps.values() for ramp in each]
    whole_ranges = [(ramp,) for each in ramps.values() for ramp in each[:1]]
    fitted = smooth.Sum([], 0.0, np.zeros(0))
    for _ in range(PASSES):
        wanted, weight, _ends = _next_pass(ratios, fitted)
        chosen = smooth.select(candidates, ratios.inputs, wanted, weight)
        fitted = smooth.solve(list(chosen), ratios.inputs, wanted, weight)[-1]
        candidates = [*chosen, *whole_ranges, *smooth.products(list(chosen), ramps[INVERSE][:1])]
    return chosen, fitted


def _next_pass(
    ratios: Sample, last: smooth.Sum, ends: list[End] | None = None
) -> tuple[np.ndarray, np.ndarray, list[End]]:
    """What to fit, with wild events drawn in, and the weights, which are 0 at sharp ends."""
    fitted, log_line = last.values(ratios.inputs), ratios.inputs[LOG_LINE]
    if ends is None:
        ends = sharp_ends(log_line + ratios.target, log_line + fitted)
    residual = ratios.target - fitted
    centre, limit = np.median(residual), OUTLIER_SIGMAS * robust_width(residual)
    wanted = fitted + np.clip(residual, centre - limit, centre + limit)
    return wanted, ratios.weight * is_inside(ends, log_line + fitted), ends
