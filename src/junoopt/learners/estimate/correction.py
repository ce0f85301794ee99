"""The smooth function of the features that corrects the straight line of `relative_to`."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from junoopt.data.dataset import Sample
from junoopt.learners.estimate import smooth
from junoopt.learners.estimate.line import Line
from junoopt.learners.estimate.range_ends import End, bias_ramp, is_inside, sharp_ends
from junoopt.learners.fitting import Job, thinned
from junoopt.learners.robust import robust_width
from junoopt.runtime.expressions import Node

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


def fit_correction(job: Job, line: Line, has_lines: bool) -> Correction:
    """Fit log(target / line). If the target `has_lines`, no term may know the line's value."""
    variables: dict[str, Node] = {name: ["column", name] for name in job.features}
    # An offset in the column, such as dark noise, changes the ratio as 1 / line.
    if not has_lines:
        variables[INVERSE] = ["div", ["number", 2 * line.floor], line.node]
    ratios = _ratios(job.train, line)
    known_ends: list[End] | None = [] if has_lines else None
    chosen, first = _choose_terms(thinned(ratios, EVENTS_TO_SELECT), list(variables), known_ends)

    wanted, weight, ends = _next_pass(ratios, first, known_ends)
    sums = smooth.solve(list(chosen), ratios.inputs, wanted, weight)
    held = _ratios(thinned(job.validation, EVENTS_TO_SELECT), line)
    final = smooth.shortened(sums, held.inputs, *_next_pass(held, sums[-1], ends)[:2])
    fitted = final.values(ratios.inputs)
    # Ramps that never rose together in training must not add up to a wild value later.
    low, high = (["number", float(edge)] for edge in (fitted.min(), fitted.max()))
    exponent: Node = ["min", ["max", final.node(variables), low], high]
    log_target, log_line = np.log(job.train.target), ratios.inputs[LOG_LINE]
    for end in ends:
        ramp = bias_ramp(end, log_target, log_line, wanted - fitted, ratios.weight)
        if ramp:
            exponent = ["add", exponent, ramp.node({"": ["log", line.node]})]
    gains: dict[str, float] = defaultdict(float)
    for term in final.terms:
        for name, *_ in term:
            gains[line.column if name == INVERSE else name] += chosen[term] / len(term)
    return Correction(["exp", exponent], len(final.terms), ends, gains)


def _ratios(events: Sample, line: Line) -> Sample:
    values = line.values(events)
    own = {INVERSE: np.float32(2 * line.floor / values), LOG_LINE: np.log(values)}
    return replace(
        events,
        inputs=events.inputs | own,
        target=np.log(events.target / values),
        weight=np.abs(events.weight) * line.precision(values),
    )


def _choose_terms(
    ratios: Sample, names: list[str], ends: list[End] | None
) -> tuple[dict[smooth.Term, float], smooth.Sum]:
    """Single ramps first; each later pass also offers products of those that were chosen."""
    ramps = {name: smooth.ramps_of(name, ratios.inputs[name]) for name in names}
    candidates: list[smooth.Term] = [(ramp,) for each in ramps.values() for ramp in each]
    whole_ranges = [(ramp,) for each in ramps.values() for ramp in each[:1]]
    inverse = ramps.get(INVERSE, [])[:1]
    fitted = smooth.Sum([], 0.0, np.zeros(0))
    for _ in range(PASSES):
        wanted, weight, _ = _next_pass(ratios, fitted, ends)
        chosen = smooth.select(candidates, ratios.inputs, wanted, weight)
        fitted = smooth.solve(list(chosen), ratios.inputs, wanted, weight)[-1]
        candidates = [*chosen, *whole_ranges, *smooth.products(list(chosen), inverse)]
    return chosen, fitted


def _next_pass(
    ratios: Sample, last: smooth.Sum, ends: list[End] | None
) -> tuple[np.ndarray, np.ndarray, list[End]]:
    """What to fit, with wild events drawn in, and the weights, which are 0 at sharp ends."""
    fitted, log_line = last.values(ratios.inputs), ratios.inputs[LOG_LINE]
    if ends is None:
        ends = sharp_ends(log_line + ratios.target, log_line + fitted)
    residual = ratios.target - fitted
    centre, limit = np.median(residual), OUTLIER_SIGMAS * robust_width(residual)
    wanted = fitted + np.clip(residual, centre - limit, centre + limit)
    return wanted, ratios.weight * is_inside(ends, log_line + fitted), ends
