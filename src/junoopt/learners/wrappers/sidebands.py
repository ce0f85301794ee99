"""With `flat_in`, background for the values of the variable at which there is none.

Where the background is only sidebands, features that know the mass would learn that the window is
all signal, and no sideband event would show it. So events are moved into the window from its
neighbourhood, each feature by as much as its quantiles move from one side to the other.
"""

from dataclasses import replace

import numpy as np

from junoopt.data.dataset import Sample, concatenate
from junoopt.errors import InputError
from junoopt.learners.base import Learner
from junoopt.learners.fitting import Fit, Fitter, Job, random_order

FEWEST_EVENTS = 50
"""Of each background class, with a value of the variable."""
NEIGHBOURS = 20
SMALLEST_GAP = 0.02
"""A gap is this much of the variable's range, and as wide as `NEIGHBOURS` values on each side."""
KNOTS = np.linspace(0.01, 0.99, 21)
GOLDEN = (5**0.5 - 1) / 2
"""Its multiples spread evenly over a unit interval."""


def fill_between_sidebands(inner: Fitter, learner: Learner, job: Job) -> Fit:
    if (variable := learner.flat_in) is None:
        return inner(job)
    filled = job.derived(
        "sidebands", (variable, list(job.features)), lambda: _filled(job, variable)
    )
    fit, moved = inner(filled), len(filled.train) - len(job.train)
    return replace(fit, details=fit.details | {"moved_from_sidebands": moved})


def _filled(job: Job, variable: str) -> list[Sample]:
    def background(sample: Sample, place: int) -> Sample:
        is_known = ~np.isnan(sample.inputs[variable]) & (sample.weight != 0)
        return sample.take((sample.target == place) & is_known)

    values = job.train.inputs[variable]
    signal = values[~np.isin(job.train.target, job.backgrounds) & ~np.isnan(values)]
    pieces = {role: [sample] for role, sample in job.samples.items()}
    for place in job.backgrounds:
        train = background(job.train, place)
        if len(train) < FEWEST_EVENTS:
            raise InputError(
                f"model.flat_in: {len(train)} training events of {job.class_names[place]} have a "
                f"value of {variable}, but it needs {FEWEST_EVENTS}."
            )
        for low, high in _gaps(train.inputs[variable], signal):
            morph = _Morph(train, variable, job.features, low, high)
            for role, sample in job.samples.items():
                pieces[role].append(morph.moved(background(sample, place)))
    return [concatenate(it) if len(it) > 1 else it[0] for it in pieces.values()]


def _gaps(values: np.ndarray, signal: np.ndarray) -> list[tuple[float, float]]:
    """Between sidebands, and from a single one to the far side of the signal."""
    distinct = np.unique(values).astype(float)
    if len(distinct) < 2 * NEIGHBOURS + 2:
        return []
    smallest = SMALLEST_GAP * np.ptp(np.quantile(distinct, [0.01, 0.99]))
    reach = distinct[NEIGHBOURS:] - distinct[:-NEIGHBOURS]
    low, high = distinct[NEIGHBOURS : -NEIGHBOURS - 1], distinct[NEIGHBOURS + 1 : -NEIGHBOURS]
    before, after = reach[: -NEIGHBOURS - 1], reach[NEIGHBOURS + 1 :]
    is_gap = high - low > np.maximum(smallest, np.maximum(before, after))
    gaps = list(zip(low[is_gap].tolist(), high[is_gap].tolist(), strict=True))
    if len(signal):
        first, middle, last = np.quantile(signal, [0.01, 0.5, 0.99]).tolist()
        gaps += [(first, distinct[0])] if middle < distinct[0] else []
        gaps += [(distinct[-1], last)] if middle > distinct[-1] else []
    return gaps


class _Morph:
    """How the features of one class change with the variable, around a gap."""

    def __init__(
        self, events: Sample, variable: str, features: list[str], low: float, high: float
    ) -> None:
        self.variable, self.low, self.high = variable, low, high
        values = events.inputs[variable].astype(float)
        distance = np.maximum(low - values, values - high)
        self.reach = max(high - low, float(np.quantile(np.unique(distance), 0.3)))
        near = events.take(distance <= self.reach)
        values = near.inputs[variable].astype(float)
        is_between = values.min() <= low and high <= values.max()
        self.middle = (low + high) / 2 if is_between else float(np.median(np.unique(values)))
        sides = [near.take(values <= self.middle), near.take(values > self.middle)]
        covered = sum(np.ptp(side.inputs[variable]) for side in sides)
        self.share = (high - low) / covered
        """The gap's weight, over that of the events that are moved into it."""
        step = np.diff([side.inputs[variable].mean(dtype=float) for side in sides])[0]
        self.slopes: dict[str, tuple[np.ndarray, np.ndarray]] = {}
        for name in features:
            known = [column[~np.isnan(column)] for column in (it.inputs[name] for it in sides)]
            if all(map(len, known)):
                quantiles = np.array([np.quantile(column, KNOTS) for column in known])
                self.slopes[name] = quantiles, (quantiles[1] - quantiles[0]) / step

    def moved(self, events: Sample) -> Sample:
        values = events.inputs[self.variable].astype(float)
        near = events.take(np.maximum(self.low - values, values - self.high) <= self.reach)
        near = near.take(random_order(near))
        values = near.inputs[self.variable].astype(float)
        places = self.low + (self.high - self.low) * (np.arange(1, len(near) + 1) * GOLDEN % 1)
        inputs = dict(near.inputs)
        for name, (quantiles, slopes) in self.slopes.items():
            column = inputs[name]
            lower, upper = (np.interp(column, side, slopes) for side in quantiles)
            shifted = column + (places - values) * np.where(values <= self.middle, lower, upper)
            is_whole = not (np.nan_to_num(column) % 1).any()
            inputs[name] = (np.rint(shifted) if is_whole else shifted).astype(np.float32)
        inputs[self.variable] = places.astype(np.float32)
        return replace(near, inputs=inputs, weight=near.weight * self.share)
