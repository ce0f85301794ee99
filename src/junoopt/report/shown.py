"""The trials and conditions that a report shows, and the units of their scores."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from junoopt.errors import InputError
from junoopt.metrics.curves import Curves
from junoopt.metrics.measured import StressTable
from junoopt.metrics.metric import TARGET_UNIT
from junoopt.records import MetricFacts, TrialDetails
from junoopt.report.format_1 import current_curves
from junoopt.spec.settings import with_values

if TYPE_CHECKING:
    from junoopt.report.explaining.influence import Explanation
    from junoopt.results import ConditionResult, RoundResult, TrialResult

MOST_CONDITIONS = 8
"""As many as we have colours."""


@dataclass(frozen=True)
class ShownTrial:
    record: "TrialResult"
    details: TrialDetails
    curves: Curves
    label: str
    """What a legend calls it."""
    stress: StressTable | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    """The study's `units`."""
    explanation: "Explanation | None" = None

    @classmethod
    def of(cls, result: "RoundResult", trial: "TrialResult", label: str = "") -> "ShownTrial":
        details = result.details(trial)
        label = label or result.study + ("" if trial is result.best else f", trial {trial.number}")
        stress = next((each.stress for each in result.conditions if each.best is trial), None)
        units = {name: str(it) for name, it in (result.round.given.get("units") or {}).items()}
        return cls(
            trial, details, _with_units(current_curves(details), units), label, stress, units
        )

    def axis_label(self, name: str) -> str:
        """For a target, an input or a spectator."""
        return with_unit(name, self.unit(name))

    def unit(self, name: str) -> str:
        of_each = self.curves.get("by_target", [self.curves])
        known = {it["target"]["name"]: it["target"]["unit"] for it in of_each if "target" in it}
        return self.units.get(name) or known.get(name, "")

    @property
    def prediction_unit(self) -> str:
        """Of a regression's target, or the one that all its targets share."""
        if self.details.settings["task"] != "regression":
            return ""
        target = self.details.settings["data"]["target"]
        first, *others = map(self.unit, [target] if isinstance(target, str) else target)
        return first if set(others) <= {first} else ""

    @property
    def each_target(self) -> list["ShownTrial"]:
        """For each of several targets, the trial as if that were its only one."""
        shown = []
        for target, curves in zip(
            self.record.targets, self.curves.get("by_target", []), strict=True
        ):
            record = replace(
                self.record,
                test=target["test"],
                per_energy=target["per_energy"],
                resolution_of=target["resolution_of"],
                coverage=target["coverage"],
                targets=[],
            )
            settings = with_values(self.details.settings, {"data.target": target["name"]})
            details = replace(self.details, settings=settings)
            shown.append(ShownTrial(record, details, curves, self.label, units=self.units))
        return shown

    @property
    def resolutions(self) -> list[dict[str, Any]]:
        """A row for each true value: in percent, or else in the target's unit."""
        return self.record.per_energy or self.curves.get("absolute_resolution", [])

    @property
    def is_cross_applied(self) -> bool:
        return bool(self.details.settings["model"].get("cross_apply"))

    @property
    def ranges(self) -> list[str]:
        """Such as `pt from 2 to 4`, for each of `model.ranges`."""
        return [
            f"{variable} from {low:g} {end}"
            for variable, edges in (self.details.settings["model"].get("ranges") or {}).items()
            for low, end in zip(edges, [*(f"to {high:g}" for high in edges[1:]), "up"], strict=True)
        ]


def _with_units(curves: Curves, units: Mapping[str, str]) -> Curves:
    curves = curves.copy()
    if (target := curves.get("target")) and not target["unit"] and target["name"] in units:
        curves["target"] = {**target, "unit": units[target["name"]], "is_unit_given": True}
    if "by_target" in curves:
        curves["by_target"] = [_with_units(each, units) for each in curves["by_target"]]
    return curves


def chosen_trial(result: "RoundResult", number: int | None) -> "TrialResult | None":
    """By default the best, if there is one yet."""
    trial = result.best if number is None else result.trial(number)
    if trial and trial.error:
        raise InputError(f"Trial {number} has no figures, as it failed. {trial.error}")
    if trial and trial.state == "small":
        raise InputError(f"Trial {number} has no figures: it was a small one, with no model.")
    return trial


def shown_conditions(result: "RoundResult") -> list["ConditionResult"]:
    """The first that have a best trial, with the champion among them."""
    scored = [condition for condition in result.conditions if condition.best]
    first = sorted(scored, key=lambda condition: not condition.is_champion)[:MOST_CONDITIONS]
    return [condition for condition in scored if condition.alias in {it.alias for it in first}]


def some_conditions(result: "RoundResult", shown: int | None = None) -> str:
    """For a caption."""
    shown, total = shown or len(shown_conditions(result)), len(result.conditions)
    return f" It shows {shown} of {total:,} conditions." if shown < total else ""


def unit_of(score: MetricFacts, result: "RoundResult") -> str:
    """The target's own is known only where the data name it, and all trials share the target."""
    if score.unit != TARGET_UNIT:
        return score.unit
    best, may_differ = result.best, {"data", "data.source", "data.target"} & {*result.round.varied}
    if best is None or may_differ:
        return ""
    return ShownTrial.of(result, best).prediction_unit


def with_unit(label: str, unit: str) -> str:
    return f"{label} [{unit}]" if unit else label


def score_label(score: MetricFacts, result: "RoundResult") -> str:
    return with_unit(score.label, unit_of(score, result))
