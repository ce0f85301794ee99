"""Regression: one number for each event."""

from junoopt.metrics.coverage import coverages
from junoopt.metrics.energies import EnergyGroups
from junoopt.metrics.regression_curves import (
    bias_against,
    predicted_against_true,
    residual_histograms,
    tails,
)
from junoopt.metrics.scored import Scored
from junoopt.plugins import TASKS
from junoopt.spec import Study
from junoopt.tasks.task import Assessment, Task, one_output, watched_spectators


def _assess(study: Study, events: dict[str, Scored], result: Assessment) -> None:
    test, curves = events["test"], result.curves
    quantity = test.quantity
    curves["target"] = {"name": quantity.name, "unit": "", "is_relative": quantity.is_relative}
    result.resolution_of = None if quantity.is_target else quantity.name
    if quantity.is_relative:
        for role in ("validation", "test"):
            if not events[role].true_and_predicted[0].all():
                result.notes.append(f"The {role} mape is undefined, as some true values are zero.")
    else:
        result.notes.append(
            f"There is no resolution in percent: {quantity.name} is a logarithm, or has "
            "negative values or a large offset. The figures show residuals in its own unit."
        )
    if not len(test):
        return
    result.coverage = coverages(test)
    if result.coverage:
        result.test["coverage"] = result.coverage[0]["all"]["share"]
    groups = EnergyGroups(test)
    fits = groups.fit(test.weight)
    rows = groups.rows(fits)
    if quantity.is_relative:
        result.per_energy = rows
    else:
        curves["absolute_resolution"] = rows
    for failure in dict.fromkeys(filter(None, fits.failure)):
        where = [f"{row['energy']:g}" for row in rows if row.get("failure") == failure]
        result.notes.append(f"The Gaussian fit failed at {', '.join(where)}: {failure}.")
    curves["residuals"] = residual_histograms(groups, fits)
    if found := tails(groups, fits):
        curves["tails"] = found
    curves["predicted_against_true"] = predicted_against_true(test)
    for name, values in watched_spectators(study, test).items():
        if profile := bias_against(values, test):
            curves.setdefault("bias_against_spectators", {})[name] = profile


REGRESSION = TASKS.add(
    Task(
        "regression",
        default_objective="rmse",
        has_classes=False,
        outputs=one_output,
        assessor=_assess,
        figures=(
            "resolution",
            "resolution-terms",
            "residuals",
            "tails",
            "predicted-against-true",
            "coverage",
            "bias-against-radius",
            "resolution-against-radius",
            "resolution-against-theta",
            "bias-against-spectator",
        ),
    )
)
