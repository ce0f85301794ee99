"""A predicted vertex, or some of its coordinates, in mm against the true energy and radius."""

from dataclasses import replace
from typing import Any

import numpy as np

from junoopt.juno.settings import COORDINATES, ENERGY
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.gaussian import GroupedValues
from junoopt.metrics.quantity import Quantity
from junoopt.metrics.scored import Scored
from junoopt.metrics.weighted import number
from junoopt.tasks.task import Assessment

AGAINST = {"energy": ENERGY, "radius": "true_r"}


def assess_vertex(targets: list[str], test: Scored, result: Assessment) -> None:
    pairs = zip((name.lower() for name in targets), test.each_target(), strict=True)
    own = {name.removeprefix("true_"): each for name, each in pairs if name in COORDINATES}
    if not (own and len(test)):
        return
    misses = {axis: 1000 * (each.prediction - each.target) for axis, each in own.items()}
    if own.keys() == set("xyz"):
        vertices = [[each.prediction, each.target] for each in own.values()]
        misses["r"] = 1000 * np.subtract(*np.linalg.norm(vertices, axis=0))
    for name, column in AGAINST.items():
        if column in test.spectators and np.isfinite(test.spectators[column]).any():
            result.vertex[name] = _rows(test, test.spectators[column], misses)
    for axis, values in misses.items():
        fit = GroupedValues(values, np.zeros(len(test), int), test.weight).fit(test.weight)
        result.test[f"sigma_{axis}_mm"] = number(fit.sigma[0])
    result.curves["figures"][:0] = [f"vertex-against-{name}" for name in result.vertex]


def leave_to_the_vertex(result: Assessment) -> None:
    """For x, y or z, whose resolution against their own value tells nothing."""
    result.curves["target"]["unit"] = "m"
    result.curves.pop("absolute_resolution", None)
    result.curves.pop("residuals", None)
    result.notes[:] = [note for note in result.notes if "no resolution in percent" not in note]


def _rows(test: Scored, values: np.ndarray, misses: dict[str, np.ndarray]) -> list[dict[str, Any]]:
    known = np.flatnonzero(np.isfinite(values))
    events, values = test.take(known), values[known].astype(float)
    absolute = Quantity(is_relative=False)
    groups = EnergyGroups(replace(events, target=values, prediction=values, quantity=absolute))
    rows: list[dict[str, Any]] = [
        {"value": value, "events": int(size)}
        for value, size in zip(groups.energies(), groups.residuals.sizes, strict=True)
    ]
    for axis, miss in misses.items():
        fit = GroupedValues(miss[known], groups.group, events.weight, events.group)
        found = fit.fit(events.weight)
        for key, column in {
            f"sigma_{axis}": found.sigma,
            f"sigma_{axis}_error": found.sigma_error,
            f"bias_{axis}": found.mean,
            f"bias_{axis}_error": found.mean_error,
        }.items():
            for row, value in zip(rows, column, strict=True):
                row[key] = number(value)
    return rows
