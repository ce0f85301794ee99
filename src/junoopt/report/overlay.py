"""Several studies' best models, in one table and on the same axes."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from junoopt.errors import InputError
from junoopt.report.shown import MOST_CONDITIONS, ShownTrial

if TYPE_CHECKING:
    from junoopt.records import MetricFacts
    from junoopt.results import RoundResult


@dataclass(frozen=True)
class Overlay:
    results: list["RoundResult"]
    trials: list[ShownTrial]
    """Each one's champion."""

    @classmethod
    def of(cls, results: list["RoundResult"]) -> "Overlay":
        if not 2 <= len(results) <= MOST_CONDITIONS:
            raise InputError(
                f"An overlay takes 2 to {MOST_CONDITIONS} studies, not {len(results)}."
            )
        first, trials = results[0], []
        is_ambiguous = len({each.study for each in results}) < len(results)
        for place, each in enumerate(results):
            if each.best is None:
                raise InputError(f"{each.study} has no best trial to overlay: it is {each.state}.")
            if each.round.id in (other.round.id for other in results[:place]):
                raise InputError(f"{each.study} is named twice.")
            if each.round.task != first.round.task:
                raise InputError(
                    f"{first.study} is a {first.round.task} and {each.study} a {each.round.task}, "
                    "so they share no figure."
                )
            label = each.study + f", round {each.round.number}" * is_ambiguous
            trials.append(ShownTrial.of(each, each.best, label))
        return cls(results, trials)

    @property
    def scores(self) -> list["MetricFacts"]:
        return list({it.name: it for each in self.results for it in each.headline}.values())

    @property
    def has_one_target(self) -> bool:
        """As far as their names tell. Errors in two targets' units cannot be set side by side."""
        targets = [trial.details.settings["data"]["target"] for trial in self.trials]
        is_classified = self.results[0].round.task == "classification"
        return is_classified or all(target == targets[0] for target in targets)
