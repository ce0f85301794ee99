"""A frozen model's scores on any events, with errors that are paired between sets of events."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from math import nan
from typing import Any

import numpy as np

from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.gaussian import Gaussians, GroupedValues
from junoopt.metrics.measured import Cut, Heading, Measured
from junoopt.metrics.metric import Scorer
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import bin_numbers, number
from junoopt.runtime.parts import PREDICTION
from junoopt.spec import Study
from junoopt.spec.outputs import target_outputs
from junoopt.trial.bootstrap import resampled_weights, resamples_for

FITTED = ("bias", "resolution")


@dataclass(frozen=True)
class Draws:
    """Along each first axis: the events as they are, and then each resample of them."""

    scores: dict[str, np.ndarray]
    fitted: dict[str, np.ndarray]
    """For a regression, each of `FITTED` at each true value; as `bias_x` for one of several."""

    def __sub__(self, other: "Draws") -> "Draws":
        return Draws(
            {name: values - other.scores[name] for name, values in self.scores.items()},
            {name: values - other.fitted[name] for name, values in self.fitted.items()},
        )


class Scorecard:
    """What is measured, and in which bins. Events with one `group` are resampled alike."""

    def __init__(
        self, study: Study, reference: Scored, known: Collection[str], cut: Cut | None
    ) -> None:
        """`known` names the metrics that are wanted though they are computed only on request."""
        self._objective, self._cut = study.metric.name, cut
        self._metrics = [
            metric
            for metric in study.metrics
            if not metric.needs_yields
            and (metric.name in known or not metric.assessment)
            and (reference.quantity.is_relative or not metric.is_relative)
        ]
        self._reference, self._resamples = reference, resamples_for(len(reference))
        outputs = [] if reference.classes else target_outputs(study.data.targets)
        targets = zip(outputs, reference.each_target(), strict=False)
        self._bins = {name.removeprefix(PREDICTION): _Bins(own) for name, own in targets}
        """For each target, by what follows the names of its scores."""

    def headings(self, is_brief: bool = False) -> list[Heading]:
        """A brief list leaves out the mean errors, which bias and resolution tell more than."""
        covered = {"coverage": "%"} if len(self._reference.quantiles) > 1 else {}
        headings = [
            Heading(name=name + suffix, label=name + suffix.replace("_", " ", 1), unit=unit)
            for suffix, bins in self._bins.items()
            for name, unit in (dict.fromkeys(FITTED, bins.unit) | covered).items()
        ]
        for metric in self._metrics:
            is_usual = metric.in_tables and not (self._bins and not metric.of_resolutions)
            if is_usual or metric.name == self._objective or not is_brief:
                unit = "%" if metric.unit == "%" else ""
                headings.append(Heading(name=metric.name, label=metric.label, unit=unit))
        for name in self._reference.classes if self._cut else ():
            headings.append(Heading(name=f"kept_{name}", label=f"{name} kept", unit="%"))
        return headings

    def draws(self, events: Scored, more: dict[str, Scorer] | None = None) -> Draws:
        """`more` are further scorers."""
        direct = [each for each in self._metrics if len(events) and not each.of_resolutions]
        scorers = {metric.name: metric.scorer(events) for metric in direct} | (more or {})
        if self._cut:
            passes = events.score_of(events.signal) >= self._cut["value"]
            for place, name in enumerate(events.classes):
                scorers[f"kept_{name}"] = partial(_kept, events.target == place, passes)
        fitters = {}
        for (suffix, bins), own in zip(self._bins.items(), events.each_target(), strict=False):
            if len(own):
                fitters[suffix] = bins.fitter(own)
            if len(ends := list(own.quantiles.values())) > 1:
                is_inside = (ends[0] <= own.target) & (own.target <= ends[-1])
                scorers[f"coverage{suffix}"] = partial(_kept, np.ones(len(own), bool), is_inside)
        names = dict.fromkeys([*(metric.name for metric in self._metrics), *scorers])
        draws = Draws(
            {name: np.full(1 + self._resamples, nan) for name in names},
            {
                name + suffix: np.full((1 + self._resamples, len(bins.energies)), nan)
                for suffix, bins in self._bins.items()
                for name in FITTED
            },
        )
        resampled = resampled_weights(events.weight, events.group, self._resamples)
        with np.errstate(all="ignore"):
            for draw in range(1 + self._resamples):
                weight = next(resampled) if draw else events.weight
                for name, score in scorers.items():
                    draws.scores[name][draw] = score(weight)
                for suffix, fit in fitters.items():
                    self._add_fits(draws, draw, suffix, fit(weight))
        return draws

    def measured(self, draws: Draws) -> Measured:
        """`bias` and `resolution` are means over the true values, by the reference's weights."""
        scores = {
            name + suffix: bins.mean(draws.fitted[name + suffix])
            for suffix, bins in self._bins.items()
            for name in FITTED
        } | draws.scores
        rows: list[dict[str, Any]] = (
            [{"energy": energy} for energy in self._bins[""].energies] if "" in self._bins else []
        )
        for name in FITTED if rows else ():
            for row, own in zip(rows, draws.fitted[name].T, strict=True):
                row |= {name: number(own[0]), f"{name}_error": _error(own)}
        return Measured(
            scores={name: number(values[0]) for name, values in scores.items()},
            errors={name: _error(values) for name, values in scores.items()},
            per_energy=rows,
        )

    def _add_fits(self, draws: Draws, draw: int, suffix: str, fits: Gaussians) -> None:
        bins = self._bins[suffix]
        for name, values in zip(FITTED, (fits.mean, fits.sigma), strict=True):
            draws.fitted[name + suffix][draw] = values
        for metric in self._metrics:
            if metric.of_resolutions:
                draws.scores[metric.name][draw] = metric.of_resolutions(
                    np.array(bins.energies), fits, bins.is_binned
                )


class _Bins:
    """The reference's true values, or its bins of them."""

    def __init__(self, reference: Scored) -> None:
        groups = EnergyGroups(reference)
        self.energies, self.is_binned = groups.energies(), groups.is_binned
        self.unit = "%" if reference.quantity.is_relative else ""
        edges = groups.lower_edges
        self._inner_edges = edges[1:] if groups.is_binned else (edges[1:] + edges[:-1]) / 2
        self._is_usable = (edges > 0) | (not reference.quantity.is_relative)
        self._weights = np.bincount(groups.group, np.abs(reference.weight))

    def fitter(self, events: Scored) -> Callable[[np.ndarray], Gaussians]:
        place = bin_numbers(self._inner_edges, events.true_and_predicted[0]) + 1
        filled, group = np.unique(place, return_inverse=True)
        residuals = GroupedValues(events.residuals, group, events.weight)

        def fit(weight: np.ndarray) -> Gaussians:
            found, values = residuals.fit(weight), np.full((4, len(self.energies)), nan)
            values[:, filled] = found.mean, found.mean_error, found.sigma, found.sigma_error
            mean, mean_error, sigma, sigma_error = np.where(self._is_usable, values, nan)
            return Gaussians(mean, mean_error, sigma, sigma_error, [])

        return fit

    def mean(self, values: np.ndarray) -> np.ndarray:
        weights = self._weights * (np.isfinite(values) & np.isfinite(values[0]))
        with np.errstate(all="ignore"):
            return (np.nan_to_num(values) * weights).sum(axis=1) / weights.sum(axis=1)


def _kept(is_own: np.ndarray, passes: np.ndarray, weight: np.ndarray) -> float:
    total = weight @ is_own
    return 100 * float(weight @ (is_own & passes) / total) if total > 0 else nan


def _error(draws: np.ndarray) -> float | None:
    known = draws[1:][np.isfinite(draws[1:])]
    return float(known.std(ddof=1)) if np.isfinite(draws[0]) and len(known) > 1 else None
