"""The trials and conditions that a report shows, and the units of their scores."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from junoopt.errors import InputError
from junoopt.metrics.curves import Curves
from junoopt.metrics.measured import StressTable
from junoopt.metrics.metric import TARGET_UNIT
from junoopt.records import MetricFacts, TrialDetails
from junoopt.report.format_1 import current_curves
from junoopt.spec.settings import with_values

if TYPE_CHECKING:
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

    @classmethod
    def of(cls, result: "RoundResult", trial: "TrialResult", label: str = "") -> "ShownTrial":
        details = result.details(trial)
        label = label or result.study + ("" if trial is result.best else f", trial {trial.number}")
        stress = next((each.stress for each in result.conditions if each.best is trial), None)
        return cls(trial, details, current_curves(details), label, stress)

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
            shown.append(
                ShownTrial(record, replace(self.details, settings=settings), curves, self.label)
            )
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


def chosen_trial(result: "RoundResult", number: int | None) -> "TrialResult | None":
    """By default the best, if there is one yet."""
    trial = result.best if number is None else result.trial(number)
    if trial and trial.error:
        raise InputError(f"Trial {number} has no figures, as it failed. {trial.error}")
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
    if best is None or best.resolution_of or best.targets or may_differ:
        return ""
    return ShownTrial.of(result, best).curves["target"]["unit"]


def with_unit(label: str, unit: str) -> str:
    return f"{label} [{unit}]" if unit else label


def score_label(score: MetricFacts, result: "RoundResult") -> str:
    return with_unit(score.label, unit_of(score, result))
